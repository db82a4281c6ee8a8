// Preloaded into a program to make its process multithreaded, which disables the single-threaded
// fast paths of the C library and the runtime.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void *sleep_forever(void *unused) {
  for (;;) pause();
}

__attribute__((constructor)) static void start_second_thread(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, sleep_forever, NULL) != 0) abort();
}
