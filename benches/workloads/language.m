// Sends, locks and exceptions, as a compiler emits them.
#define _GNU_SOURCE
#include "bench.h"

#include <dlfcn.h>

@interface Counter : BenchObject
@end
@implementation Counter
+ (long)next:(long)n { return n + 1; }
- (long)next:(long)n { return n + 1; }
- (void)fail { @throw self; }
@end

@interface Doubler : Counter
@end
@implementation Doubler
- (long)next:(long)n { return [super next:n] + 1; }
@end

#define EACH_SUBCLASS(X) X(Subclass0) X(Subclass1) X(Subclass2) X(Subclass3) X(Subclass4) X(Subclass5) X(Subclass6) X(Subclass7)
#define DEFINE(name) @interface name : Counter @end @implementation name @end
EACH_SUBCLASS(DEFINE)

static long run_counter(Counter *counter, long count) {
  long n = 0;
  for (long i = 0; i < count; i++) n = [counter next:n];
  [counter dealloc];
  return n;
}

static void send_to_one_class(long count) { CHECK(run_counter([Counter new], count) == count); }
WORKLOAD("send.one", .run = send_to_one_class)

static void send_to_super(long count) { CHECK(run_counter([Doubler new], count) == 2 * count); }
WORKLOAD("send.super", .run = send_to_super)

static void send_class_method(long count) {
  long n = 0;
  for (long i = 0; i < count; i++) n = [Counter next:n];
  CHECK(n == count);
}
WORKLOAD("send.class", .run = send_class_method)

static void send_to_eight_classes(long count) {
#define INSTANCE(name) [name new],
  Counter *counters[] = {EACH_SUBCLASS(INSTANCE)};
  long n = 0;
  for (long i = 0; i < count; i++) n = [counters[i & 7] next:n];
  CHECK(n == count);
  for (int i = 0; i < 8; i++) [counters[i] dealloc];
}
WORKLOAD("send.eight", .run = send_to_eight_classes)

// These loops are in the library that benches/host builds.
#define FROM_RUST(kind)                                                \
  static void send_from_rust_to_##kind(long count) {                   \
    long (*loop)(long) = dlsym(RTLD_DEFAULT, "bench_send_to_" #kind);  \
    CHECK(loop && loop(count) == count);                               \
  }                                                                    \
  WORKLOAD("send.rust." #kind, .run = send_from_rust_to_##kind)
FROM_RUST(function)
FROM_RUST(closure)
FROM_RUST(wrapper)

static void send_from_rust_to_compiled(long count) {
  long (*loop)(id, long) = dlsym(RTLD_DEFAULT, "bench_send_to_compiled");
  Counter *counter = [Counter new];
  CHECK(loop && loop(counter, count) == count);
  [counter dealloc];
}
WORKLOAD("send.rust.compiled", .run = send_from_rust_to_compiled)

static void lock_monitor(long count) {
  // One object per thread, reused: synchronized.life measures monitor creation.
  static __thread Counter *counter;
  if (!counter) counter = [Counter new];
  long entered = 0;
  for (long i = 0; i < count; i++) {
    @synchronized(counter) { entered++; }
  }
  CHECK(entered == count);
}
WORKLOAD("synchronized", .run = lock_monitor)

static void throw_and_catch(long count) {
  Counter *counter = [Counter new];
  long caught = 0;
  for (long i = 0; i < count; i++) {
    @try {
      [counter fail];
    } @catch (Counter *thrown) {
      caught += thrown == counter;
    }
  }
  CHECK(caught == count);
  [counter dealloc];
}
WORKLOAD("throw", .run = throw_and_catch)
