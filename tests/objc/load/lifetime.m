// The runtime works before main, as threads exit, and after main.
#include "constant_methods.h"

static long uses;

static void exercise_runtime(void) {
  Class cls = create_subclass([Root class]), subclass = create_subclass(cls);
  SEL selector = intern_numbered_selector("use", INCREMENT(uses));
  id object = [subclass new];
  add_constant_method(cls, selector, 1);
  replace_repeatedly(object, selector, 12);
  CHECK_RETURNS(object, selector, 1);
  free(class_copyMethodList(cls, NULL));
  free(objc_copyClassList(NULL));
  object_dispose(object);
  objc_disposeClassPair(subclass);
  objc_disposeClassPair(cls);
}

@interface Early : Root
@end
@implementation Early
+ (void)load {
  exercise_runtime();
}
@end

__attribute__((constructor)) static void run_before_main(void) {
  exercise_runtime();
}

static pthread_key_t key;

// Sets the key again, so that this destructor also runs after all the others.
static void run_at_thread_exit(void *rounds_left) {
  exercise_runtime();
  pthread_setspecific(key, (void *)((uintptr_t)rounds_left - 1));
}

enum { THREADS = 8, EXIT_ROUNDS = 3 };

// For half of the threads, the destructor is their first use of the runtime.
static void run_short_lived_thread(long thread) {
  if (thread % 2)
    exercise_runtime();
  pthread_setspecific(key, (void *)EXIT_ROUNDS);
}

int main(void) {
  CHECK_EQ(uses, 2);
  CHECK_EQ(pthread_key_create(&key, run_at_thread_exit), 0);
  run_threads(THREADS, run_short_lived_thread);
  CHECK_EQ(uses, 2 + THREADS / 2 + THREADS * EXIT_ROUNDS);
  atexit(exercise_runtime);
}
