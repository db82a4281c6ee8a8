// Runs one workload on request. With no arguments, lists the workloads, as `reads NAME`, or as
// `writes NAME` for one that has a `write` function.
//
//   worker NAME [PARAMETER=NUMBER]...
//
// It first prints `ready LIBRARY`, or `absent` if it was built without that workload. Then each
// input line makes every thread perform COUNT operations, and produces one output line:
//
//   time COUNT      nanoseconds from the first thread's start to the last one's end; write count
//   memory COUNT    bytes by which the process grew; write count
#define _GNU_SOURCE
#include "bench.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

// A runtime that hangs is killed after this many seconds.
enum { TIMEOUT_SECONDS = 120 };

typedef struct {
  long start, end;
} Interval;

static Workload *workloads, *selected_workload;
static char **parameters;
static cpu_set_t allowed_cpus;
static pthread_barrier_t barrier;
static long senders, threads, count, arrived, finished, writes;
static Interval *intervals;

void bench_declare(Workload *workload) {
  Workload **last = &workloads;
  while (*last) last = &(*last)->next;
  *last = workload;
}

void bench_fail(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: check failed: %s\n", basename(file), line, condition);
  _exit(1);
}

double bench_parameter(const char *name) {
  size_t length = strlen(name);
  for (char **parameter = parameters; *parameter; parameter++)
    if (!strncmp(*parameter, name, length) && (*parameter)[length] == '=') return atof(*parameter + length + 1);
  fprintf(stderr, "there is no parameter called %s\n", name);
  _exit(1);
}

static long get_time_nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

// Returns the resident anonymous memory. Unlike /proc/self/status, smaps_rollup is exact.
static long get_resident_bytes(void) {
  FILE *file = fopen("/proc/self/smaps_rollup", "r");
  CHECK(file);
  char line[256];
  long kib = -1;
  while (fgets(line, sizeof line, file)) sscanf(line, "Anonymous: %ld", &kib);
  fclose(file);
  CHECK(kib >= 0);
  return kib * 1024;
}

// Pins the calling thread. Assigns CPUs from the last, because the first handles most interrupts.
static void pin_thread(long thread) {
  long skip = thread % CPU_COUNT(&allowed_cpus);
  int cpu = CPU_SETSIZE - 1;
  while (!CPU_ISSET(cpu, &allowed_cpus) || skip-- > 0) cpu--;
  cpu_set_t cpu_set;
  CPU_ZERO(&cpu_set);
  CPU_SET(cpu, &cpu_set);
  CHECK(sched_setaffinity(0, sizeof cpu_set, &cpu_set) == 0);
}

static void write_until_senders_finish(void) {
  double interval = 1e9 / bench_parameter("writes"), deadline = get_time_nanoseconds();
  long write_count = 0;
  while (write_count == 0 || __atomic_load_n(&finished, __ATOMIC_RELAXED) < senders) {
    if (get_time_nanoseconds() < deadline) {
      if (threads > CPU_COUNT(&allowed_cpus)) sched_yield();
      continue;
    }
    selected_workload->write();
    write_count++;
    deadline += interval;
  }
  writes = write_count;
}

static void *run_worker_thread(void *argument) {
  long thread = (long)argument;
  pin_thread(thread);
  for (;;) {
    pthread_barrier_wait(&barrier);
    // The kernel wakes threads from a barrier one at a time, so they synchronize again by spinning.
    __atomic_add_fetch(&arrived, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < threads) sched_yield();
    if (thread < senders) {
      long start = get_time_nanoseconds();
      selected_workload->run(count);
      intervals[thread] = (Interval){start, get_time_nanoseconds()};
      __atomic_add_fetch(&finished, 1, __ATOMIC_RELAXED);
    } else {
      write_until_senders_finish();
    }
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}

// Even a single sender runs on a new thread, because libc has single-threaded fast paths.
static void start_threads(void) {
  senders = bench_parameter("threads");
  threads = senders + (selected_workload->write && bench_parameter("writes") > 0);
  intervals = calloc(senders, sizeof *intervals);
  CHECK(sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus) == 0);
  pthread_barrier_init(&barrier, NULL, threads + 1);
  for (long thread = 0; thread < threads; thread++) {
    pthread_t handle;
    CHECK(pthread_create(&handle, NULL, run_worker_thread, (void *)thread) == 0);
  }
}

static long run_threads(void) {
  arrived = finished = 0;
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  Interval total = intervals[0];
  for (Interval *interval = intervals; interval < intervals + senders; interval++) {
    if (interval->start < total.start) total.start = interval->start;
    if (interval->end > total.end) total.end = interval->end;
  }
  return total.end - total.start;
}

static long measure_memory_growth(void) {
  // Huge pages would round the measurement to megabytes.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  long before = get_resident_bytes();
  run_threads();
  return get_resident_bytes() - before;
}

int main(int argc, char **argv) {
  // Redirects stdout to stderr, so that a workload's output cannot corrupt the protocol.
  int output_fd = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);

  for (Workload *workload = workloads; workload; workload = workload->next) {
    if (argc == 1) dprintf(output_fd, "%s %s\n", workload->write ? "writes" : "reads", workload->name);
    else if (!strcmp(workload->name, argv[1])) selected_workload = workload;
  }
  if (!selected_workload) {
    if (argc > 1) dprintf(output_fd, "absent\n");
    return 0;
  }

  alarm(TIMEOUT_SECONDS);
  parameters = argv + 2;
  if (selected_workload->setup) selected_workload->setup();
  start_threads();
  Dl_info library;
  CHECK(dladdr(dlsym(RTLD_DEFAULT, "objc_getClass"), &library));
  alarm(0);
  dprintf(output_fd, "ready %s\n", library.dli_fname);

  char request[8];
  while (scanf("%7s %ld", request, &count) == 2) {
    alarm(TIMEOUT_SECONDS);
    long measurement = strcmp(request, "memory") ? run_threads() : measure_memory_growth();
    alarm(0);
    dprintf(output_fd, "%ld %ld\n", measurement, writes);
  }
  _exit(0);
}
