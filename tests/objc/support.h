// Shared by every test program. Compiles as C, Objective-C and Objective-C++, with and without ARC.
// tests/objc.rs documents how programs are run.
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <objc/runtime.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// Assertions. A failure prints the line and exits the process from any thread.

#define FAIL(...)                                                              \
  do {                                                                         \
    fprintf(stderr, "%s:%d: ", __FILE__, __LINE__);                            \
    fprintf(stderr, __VA_ARGS__);                                              \
    fputc('\n', stderr);                                                       \
    _exit(1);                                                                  \
  } while (0)

#define CHECK(...)                                                             \
  do {                                                                         \
    if (!(__VA_ARGS__))                                                        \
      FAIL("%s is false", #__VA_ARGS__);                                       \
  } while (0)

// For integers.
#define CHECK_EQ(actual, expected)                                             \
  do {                                                                         \
    long long actual_ = (long long)(actual);                                   \
    long long expected_ = (long long)(expected);                               \
    if (actual_ != expected_)                                                  \
      FAIL("%s is %lld, not %lld", #actual, actual_, expected_);               \
  } while (0)

#define CHECK_STR(actual, expected)                                            \
  do {                                                                         \
    const char *actual_ = (actual), *expected_ = (expected);                   \
    if (!actual_ || strcmp(actual_, expected_))                                \
      FAIL("%s is \"%s\", not \"%s\"", #actual, actual_ ? actual_ : "(null)",  \
           expected_);                                                         \
  } while (0)

// Runs the statement in a child process and evaluates to its wait status.
#define STATUS_OF_CHILD(...)                                                   \
  ({                                                                           \
    pid_t child_ = fork();                                                     \
    if (child_ == 0) {                                                         \
      __VA_ARGS__;                                                             \
      _exit(0);                                                                \
    }                                                                          \
    int wait_status_;                                                          \
    CHECK(waitpid(child_, &wait_status_, 0) == child_);                        \
    wait_status_;                                                              \
  })

#define CHECK_IN_CHILD(statement)                                              \
  do {                                                                         \
    int status_ = STATUS_OF_CHILD(statement);                                  \
    if (status_)                                                               \
      FAIL("%s failed in a child (status %#x)", #statement, status_);          \
  } while (0)

// Runs `statement` in a child process, which must abort after writing each of
// the strings that follow to stderr.
#define CHECK_ABORTS(statement, ...)                                           \
  do {                                                                         \
    FILE *log_ = tmpfile();                                                    \
    int status_ =                                                              \
        STATUS_OF_CHILD(dup2(fileno(log_), STDERR_FILENO); statement);         \
    char message_[4096] = {0};                                                 \
    CHECK(pread(fileno(log_), message_, sizeof message_ - 1, 0) >= 0);         \
    fclose(log_);                                                              \
    if (!WIFSIGNALED(status_) || WTERMSIG(status_) != SIGABRT)                 \
      FAIL("%s did not abort (status %#x): %s", #statement, status_, message_); \
    const char *substrings_[] = {__VA_ARGS__};                                 \
    for (size_t i_ = 0; i_ < COUNT(substrings_); i_++)                         \
      if (!strstr(message_, substrings_[i_]))                                  \
        FAIL("\"%s\" is missing from: %s", substrings_[i_], message_);         \
  } while (0)

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

// Loop sizes.

static inline bool is_under_valgrind(void) {
  return getenv("HOTSEND_VALGRIND") != NULL;
}

static inline bool is_under_emulator(void) {
  return getenv("HOTSEND_EMULATOR") != NULL;
}

// Returns `rounds`, divided by 10 under an emulator or by 50 under valgrind.
static inline long scale_iterations(long rounds) {
  if (is_under_emulator())
    return (rounds + 9) / 10;
  return is_under_valgrind() ? (rounds + 49) / 50 : rounds;
}

// Threads. Shared variables are not `_Atomic`, so that this compiles as C++.

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value)                                                 \
  __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
// Evaluates to the incremented value.
#define INCREMENT(variable) __atomic_add_fetch(&(variable), 1, __ATOMIC_SEQ_CST)

// If the condition never becomes true, the harness's timeout fails the test.
#define WAIT_UNTIL(...)                                                        \
  while (!(__VA_ARGS__))                                                       \
  sched_yield()

typedef void (*ThreadBody)(long argument);

struct ThreadStart {
  ThreadBody body;
  long argument;
};

static inline void *run_thread_body(void *start_pointer) {
  struct ThreadStart start = *(struct ThreadStart *)start_pointer;
  free(start_pointer);
  start.body(start.argument);
  return NULL;
}

static inline pthread_t spawn_thread(ThreadBody body, long argument) {
  struct ThreadStart *start = (struct ThreadStart *)malloc(sizeof *start);
  start->body = body;
  start->argument = argument;
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, run_thread_body, start), 0);
  return thread;
}

static inline void join_thread(pthread_t thread) {
  CHECK_EQ(pthread_join(thread, NULL), 0);
}

// Runs body(0) to body(count - 1), each on a thread, and waits for them all.
static inline void run_threads(long count, ThreadBody body) {
  pthread_t *threads = (pthread_t *)calloc(count, sizeof *threads);
  for (long i = 0; i < count; i++)
    threads[i] = spawn_thread(body, i);
  for (long i = 0; i < count; i++)
    join_thread(threads[i]);
  free(threads);
}

// A reusable spin barrier, which releases its threads almost simultaneously. `*arrival_count` must
// start at zero.
static inline void barrier_wait(long *arrival_count, long threads) {
  long target_count = (INCREMENT(*arrival_count) + threads - 1) / threads * threads;
  for (int spins = 0; LOAD(*arrival_count) < target_count; spins++)
    if (spins > 2000)
      sched_yield();
}

// Memory.

// An emulator's memory grows with each thread, so there this measures the heap only.
static inline long get_resident_kib(void) {
  if (is_under_emulator()) {
    struct mallinfo2 heap = mallinfo2();
    return (heap.uordblks + heap.hblkhd) / 1024;
  }
  FILE *statm = fopen("/proc/self/statm", "r");
  long pages = 0;
  CHECK(statm && fscanf(statm, "%*d %ld", &pages) == 1);
  fclose(statm);
  return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

// Calls `round` with distinct numbers, first to warm up and then `rounds` times, during which the
// process must grow by less than 1 MiB. Valgrind quarantines freed memory, so there its leak check
// replaces this check.
#define CHECK_FLAT_MEMORY(round, rounds)                                       \
  do {                                                                         \
    long measured_ = scale_iterations(rounds), warmup_ = measured_ / 4, n_ = 0; \
    while (n_ < warmup_)                                                       \
      round(n_++);                                                             \
    long before_ = get_resident_kib();                                         \
    while (n_ < warmup_ + measured_)                                           \
      round(n_++);                                                             \
    long growth_ = get_resident_kib() - before_;                               \
    if (growth_ >= 1024 && !is_under_valgrind())                               \
      FAIL("%ld rounds of %s leaked %ld KiB", measured_, #round, growth_);       \
  } while (0)

// Loads a library that a `plugin` directive built.
static inline void *load_plugin(const char *name) {
  char path[256];
  snprintf(path, sizeof path, "./%s.so", name);
  void *handle = dlopen(path, RTLD_NOW);
  if (!handle)
    FAIL("%s", dlerror());
  return handle;
}

#ifdef __OBJC__
// Substitute for NSObject; the runtime maintains its reference count. Every Objective-C program is
// linked with root.m.
__attribute__((objc_root_class))
@interface Root {
  Class isa;
}
+ (instancetype)alloc;
+ (instancetype)new;
+ (Class)class;
- (instancetype)init;
- (Class)class;
- (instancetype)retain;
- (void)release;
- (instancetype)autorelease;
- (void)dealloc;
@end
#endif
