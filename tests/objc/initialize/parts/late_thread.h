// A second thread that sends a message while +initialize is running.
#pragma once

#include "support.h"

static pthread_t late_thread;

static void wait_and_call(long message) {
  static long arrival_count;
  barrier_wait(&arrival_count, 2);
  if (message)
    ((void (*)(void))message)();
}

// Starts a thread that calls `message`, then sleeps so that it can expose a
// missing wait.
static void start_late_thread(void (*message)(void)) {
  late_thread = spawn_thread(wait_and_call, (long)message);
  wait_and_call(0);
  usleep(20000);
}
