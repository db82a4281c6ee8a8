// P1: readers finish while a writer is suspended at a random instruction.
//
// A timer interrupts the writer, and the signal handler blocks it until the
// readers finish. A reader that waits for the writer hangs the test.
#include "parts/readers.h"
#include <errno.h>
#include <time.h>

// Set while the writer is in the runtime, but not in the allocator.
static _Thread_local volatile bool is_suspendable;

// Readers may block on the allocator, so the writer is never suspended in it.
#define NON_SUSPENDABLE(Result, name, parameters, arguments)                   \
  Result __libc_##name parameters;                                             \
  Result name parameters {                                                     \
    __attribute__((cleanup(restore_suspendable))) bool previous = is_suspendable; \
    is_suspendable = false;                                                    \
    return __libc_##name arguments;                                            \
  }

static void restore_suspendable(bool *previous) { is_suspendable = *previous; }

NON_SUSPENDABLE(void *, malloc, (size_t size), (size))
NON_SUSPENDABLE(void *, calloc, (size_t count, size_t size), (count, size))
NON_SUSPENDABLE(void *, realloc, (void *old, size_t size), (old, size))
NON_SUSPENDABLE(void *, memalign, (size_t align, size_t size), (align, size))
NON_SUSPENDABLE(void, free, (void *old), (old))

int posix_memalign(void **result, size_t align, size_t size) {
  return (*result = memalign(align, size)) ? 0 : ENOMEM;
}

static timer_t timer;
static int suspended_pipe[2], resume_pipe[2];
static volatile bool was_suspended;

static void signal_pipe(int pipe[2]) { CHECK_EQ(write(pipe[1], "", 1), 1); }
static bool wait_on_pipe(int pipe[2]) { return read(pipe[0], &(char){0}, 1) == 1; }

// From 10 microseconds to about a millisecond, most often short.
static void start_timer(void) {
  static unsigned seed = 1;
  long nanoseconds = 10000 + rand_r(&seed) % (16000 << rand_r(&seed) % 7);
  timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, nanoseconds}},
                NULL);
}

static void suspend_writer(int signal) {
  if (!is_suspendable) {
    start_timer();
    return;
  }
  signal_pipe(suspended_pipe);
  CHECK(wait_on_pipe(resume_pipe));
  was_suspended = true;
}

#define SUSPENDABLE(...)                                                       \
  do {                                                                         \
    is_suspendable = true;                                                     \
    __VA_ARGS__;                                                               \
    is_suspendable = false;                                                    \
  } while (0)

static Class middle, parents[2];

// Records the next mutation's effect for the readers, and warms the cache.
static void expect_effect(int index, SEL selector, long after) {
  effects[index] = (struct Effect){selector, send_message(warm_object, selector), after};
}

// Each method is used for 12 mutations, to cover direct and indirect caching.
static SEL get_or_add_method(const char *prefix, long n, long initial_result) {
  SEL selector = intern_numbered_selector(prefix, n / 12);
  add_constant_method(middle, selector, initial_result);
  return selector;
}

static void add_method(long n) {
  SEL selector = intern_numbered_selector("added", n);
  if (n % 2)
    add_constant_method([Root class], selector, 1);
  expect_effect(0, selector, 2);
  SUSPENDABLE(add_constant_method(middle, selector, 2));
}

static void replace_method(long n) {
  SEL selector = get_or_add_method("replaced", n, 0);
  expect_effect(0, selector, 1 + n % 12);
  SUSPENDABLE(replace_constant_method(middle, selector, 1 + n % 12));
}

static void swap_methods(long n) {
  SEL left = get_or_add_method("left", n, 1), right = get_or_add_method("right", n, 2);
  expect_effect(0, left, send_message(warm_object, right));
  expect_effect(1, right, send_message(warm_object, left));
  SUSPENDABLE(exchange_methods(middle, left, right));
}

static void switch_superclass(long n) {
  expect_effect(0, @selector(parent), n % 2);
  expect_effect(1, @selector(onlyInSecond), n % 2 ? 1 : ABSENT);
  SUSPENDABLE(class_setSuperclass(middle, parents[n % 2]));
}

static void register_selector(long n) {
  const char *name = NUMBERED_NAME("registered", n);
  SUSPENDABLE(sel_registerName(name), sel_registerTypedName_np(name, "v@:"));
}

// Also suspends the writer during a first message and during a cache fill.
static void create_and_dispose_class(long n) {
  long parent = send_message(warm_object, @selector(parent));
  expect_effect(0, @selector(parent), parent);
  SUSPENDABLE({
    Class cls = create_subclass(middle);
    id object = class_createInstance(cls, 0);
    CHECK_EQ(send_message(object, @selector(parent)), parent);
    add_constant_method(cls, @selector(parent), 5);
    object_dispose(object);
    objc_disposeClassPair(cls);
  });
}

static void (*const changes[])(long) = {
    switch_superclass, add_method, replace_method, swap_methods, register_selector, create_and_dispose_class};
enum { SUSPENSIONS_PER_CHANGE = 150 };

static void mask_timer_signal(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGALRM);
  pthread_sigmask(how, &signals, NULL);
}

static void write_until_suspended(void (*change)(long), long *change_count) {
  create_cold_classes();
  memset(effects, 0, sizeof effects);
  was_suspended = false;
  start_timer();
  while (!was_suspended)
    change((*change_count)++);
  // Entries cached during the suspension must be invalidated by the mutation.
  took_effect = true;
  for (long reader = 0; reader < READERS; reader++) {
    run_all_reads(reader);
    objc_disposeClassPair(cold_classes[reader]);
  }
}

static void run_writer(long suspension_count) {
  mask_timer_signal(SIG_UNBLOCK);
  for (size_t kind = 0; kind < COUNT(changes); kind++)
    for (long suspension = 0, change_count = 0; suspension < suspension_count; suspension++)
      write_until_suspended(changes[kind], &change_count);
  close(suspended_pipe[1]);
}

int main(void) {
  set_up_readers();
  middle = [Middle class];
  for (long i = 0; i < 2; i++) {
    parents[i] = create_subclass([Root class]);
    add_constant_method(parents[i], @selector(parent), i);
    CHECK([parents[i] class] == parents[i]);
  }
  add_constant_method(parents[1], @selector(onlyInSecond), 1);

  CHECK(!pipe(suspended_pipe) && !pipe(resume_pipe));
  CHECK(!timer_create(CLOCK_MONOTONIC, NULL, &timer));
  signal(SIGALRM, suspend_writer);
  mask_timer_signal(SIG_BLOCK);
  long suspension_count = scale_iterations(SUSPENSIONS_PER_CHANGE), completed_count = 0;
  pthread_t writer = spawn_thread(run_writer, suspension_count);
  for (; wait_on_pipe(suspended_pipe); completed_count++) {
    run_readers();
    signal_pipe(resume_pipe);
  }
  join_thread(writer);
  CHECK_EQ(completed_count, suspension_count * COUNT(changes));
}
