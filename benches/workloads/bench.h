// The API for built-in and user-defined workloads.
#pragma once

#include <objc/message.h>
#include <objc/runtime.h>

typedef struct Workload {
  const char *name;
  // Runs once, untimed, before any thread starts. Optional.
  void (*setup)(void);
  // Performs `count` operations and checks their results. All threads run it concurrently.
  void (*run)(long count);
  // A mutation that an extra thread runs `writes` times a second while `run` is timed: 10,000
  // unless --writes says otherwise. Optional.
  void (*write)(void);
  struct Workload *next;
} Workload;

// Declares a workload: WORKLOAD("name", .run = function), with any other field above.
#define WORKLOAD(...) WORKLOAD_NUMBERED(__COUNTER__, __VA_ARGS__)
#define WORKLOAD_NUMBERED(number, ...) WORKLOAD_DEFINED(number, __VA_ARGS__)
#define WORKLOAD_DEFINED(number, ...)                                 \
  __attribute__((constructor)) static void declare_##number(void) {   \
    static Workload workload = {.name = __VA_ARGS__};                 \
    bench_declare(&workload);                                         \
  }

// Fails the benchmark if `condition` is false.
#define CHECK(condition) \
  (__builtin_expect(!(condition), 0) ? bench_fail(__FILE__, __LINE__, #condition) : (void)0)

// Returns the parameter `name`: threads, classes, depth, methods, selectors, bodies, skew or
// writes.
double bench_parameter(const char *name);

void bench_declare(Workload *workload);
__attribute__((noreturn)) void bench_fail(const char *file, int line, const char *condition);

// A root class. Every runtime but GCC's counts references to its instances.
#if __has_attribute(objc_root_class)
__attribute__((objc_root_class))
#endif
@interface BenchObject {
  Class isa;
}
+ (id)alloc;
+ (id)new;
- (id)init;
- (void)dealloc;
@end

// Number of instances that this thread has deallocated.
extern __thread long bench_deallocations __attribute__((tls_model("initial-exec")));
