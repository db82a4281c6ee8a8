// Foundation benchmarks. The same source builds against hotsend and against GNUstep Base.
//
// Runs the benchmarks named in the arguments, or all if there are none. Each output line has a
// benchmark name and its nanoseconds of CPU time per operation: the minimum over BATCHES batches.
//
// Options, which precede the names:
//   --threaded  starts a second thread first, which disables single-threaded optimizations
//   --check     runs one short batch, to verify the results
#import <Foundation/Foundation.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "models.h"
#include "values.h"
#include "services.h"

#define BATCHES 7
#define BATCH_SECONDS 0.02
// Number of operations per autorelease pool.
#define POOL_SIZE 256

@interface Animal : NSObject
@property(nonatomic) long age;
@property(nonatomic, retain) NSString *name;
- (double)scale:(double)factor plus:(long)offset;
@end

@implementation Animal
- (double)scale:(double)factor plus:(long)offset {
  return _age * factor + offset;
}
@end

@interface Mammal : Animal
@end
@implementation Mammal
@end

@interface Dog : Mammal
@end
@implementation Dog
@end

static Dog *dog, *observed;

@interface Redirector : NSObject
@end
@implementation Redirector
- (id)forwardingTargetForSelector:(SEL)sel {
  return dog;
}
@end

@interface InvocationForwarder : NSObject
@end
@implementation InvocationForwarder
- (NSMethodSignature *)methodSignatureForSelector:(SEL)sel {
  return [dog methodSignatureForSelector:sel];
}
- (void)forwardInvocation:(NSInvocation *)invocation {
  [invocation invokeWithTarget:dog];
}
@end

static long last_observed_value;

@interface Observer : NSObject
@end
@implementation Observer
- (void)observeValueForKeyPath:(NSString *)path
                      ofObject:(id)object
                        change:(NSDictionary *)change
                       context:(void *)context {
  last_observed_value = [[change objectForKey:NSKeyValueChangeNewKey] longValue];
}
@end

static id redirector, forwarder;
static Class animal, other;

static void set_up_objects(void) {
  dog = [Dog new], observed = [Dog new];
  dog.age = 3, dog.name = @"Rex the dog";
  redirector = [Redirector new], forwarder = [InvocationForwarder new];
  animal = [Animal class], other = [InvocationForwarder class];
  [observed addObserver:[Observer new]
             forKeyPath:@"age"
                options:NSKeyValueObservingOptionOld | NSKeyValueObservingOptionNew
                context:NULL];
}

// Each function performs one operation and returns YES if its result is correct.

static BOOL check_kind_of_class(long n) {
  return [dog isKindOfClass:n & 1 ? animal : other] == (n & 1);
}

static BOOL forward_to_target(long n) {
  return [redirector scale:2 plus:n] == 6 + n;
}

static BOOL forward_invocation(long n) {
  return [forwarder scale:2 plus:n] == 6 + n;
}

static BOOL get_value_for_key(long n) {
  return n & 1 ? [[dog valueForKey:@"age"] longValue] == 3 : [dog valueForKey:@"name"] == dog.name;
}

static BOOL set_observed_property(long n) {
  observed.age = n;
  return last_observed_value == n;
}

#define OBJECT_BENCHMARKS(ROW) \
  ROW(is_kind, check_kind_of_class(n)) \
  ROW(forwarding_target, forward_to_target(n)) \
  ROW(invocation, forward_invocation(n)) \
  ROW(value_for_key, get_value_for_key(n)) \
  ROW(observed_setter, set_observed_property(n)) \
  ROW(json_to_model, decode_json_via_dictionaries(n)) \
  ROW(archive, archive_users(n)) \
  ROW(unarchive, unarchive_users(n))

#if __has_include(<Foundation/HSModel.h>)
#define HOTSEND_BENCHMARKS(ROW) ROW(json_to_model_direct, decode_json_directly(n))
#else
#define HOTSEND_BENCHMARKS(ROW)
#endif

#define ALL_BENCHMARKS(ROW) \
  OBJECT_BENCHMARKS(ROW) VALUE_BENCHMARKS(ROW) SERVICE_BENCHMARKS(ROW) HOTSEND_BENCHMARKS(ROW)

// Defines a function that performs operations `n` to `end`, and returns YES if all are correct.
#define DEFINE_LOOP(name, ...) \
  static BOOL run_##name(long n, long end) { \
    for (; n < end; n++) \
      if (!(__VA_ARGS__)) \
        return NO; \
    return YES; \
  }
ALL_BENCHMARKS(DEFINE_LOOP)

#define DEFINE_ENTRY(name, ...) {#name, run_##name},
static struct Benchmark {
  char name[32];
  BOOL (*run_operations)(long n, long end);
} benchmarks[] = {ALL_BENCHMARKS(DEFINE_ENTRY)};

static double get_time_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static double time_batch(const struct Benchmark *benchmark, long count) {
  double start = get_time_seconds();
  for (long n = 0; n < count; n += POOL_SIZE)
    @autoreleasepool {
      if (!benchmark->run_operations(n, MIN(n + POOL_SIZE, count))) {
        fprintf(stderr, "%s returned an incorrect result\n", benchmark->name);
        exit(1);
      }
    }
  return get_time_seconds() - start;
}

static BOOL is_check_only;

static void measure_benchmark(const struct Benchmark *benchmark) {
  long count = is_check_only ? ELEMENTS : 1;
  while (!is_check_only && time_batch(benchmark, count) < BATCH_SECONDS / 2)
    count *= 2;
  double best = time_batch(benchmark, count);
  for (int batch = 1; batch < BATCHES && !is_check_only; batch++) {
    double seconds = time_batch(benchmark, count);
    best = MIN(best, seconds);
  }
  printf("%-26s %12.1f\n", benchmark->name, best / count * 1e9);
}

static void *return_immediately(void *unused) {
  return NULL;
}

int main(int argc, char **argv) {
  const struct Benchmark *end = benchmarks + sizeof benchmarks / sizeof *benchmarks;
  // The names on the command line and in the output have hyphens.
  for (struct Benchmark *benchmark = benchmarks; benchmark < end; benchmark++)
    for (char *underscore; (underscore = strchr(benchmark->name, '_'));)
      *underscore = '-';
  for (pthread_t thread; argc > 1 && argv[1][0] == '-'; argc--, argv++) {
    if (!strcmp(argv[1], "--check")) {
      is_check_only = YES;
    } else if (strcmp(argv[1], "--threaded")) {
      fprintf(stderr, "there is no option %s\n", argv[1]);
      return 2;
    } else if (pthread_create(&thread, NULL, return_immediately, NULL) || pthread_join(thread, NULL)) {
      fprintf(stderr, "cannot start a second thread\n");
      return 2;
    }
  }
  @autoreleasepool {
    set_up_objects();
    set_up_models();
    set_up_values();
    set_up_services();
    for (const struct Benchmark *benchmark = benchmarks; argc == 1 && benchmark < end; benchmark++)
      measure_benchmark(benchmark);
    for (int i = 1; i < argc; i++) {
      const struct Benchmark *benchmark = benchmarks;
      while (benchmark < end && strcmp(benchmark->name, argv[i]))
        benchmark++;
      if (benchmark == end) {
        fprintf(stderr, "there is no benchmark named %s\n", argv[i]);
        return 2;
      }
      measure_benchmark(benchmark);
    }
  }
}
