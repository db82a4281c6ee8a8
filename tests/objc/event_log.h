// An ordered event log, shared by every image.
#pragma once

#include "support.h"

__attribute__((weak)) char event_log[1024];

static inline void log_event(const char *event) {
  size_t length = strlen(event_log);
  snprintf(event_log + length, sizeof event_log - length, "%s%s", length ? " " : "",
           event);
}

// Compares the space-separated events since the last check with `expected`.
#define CHECK_EVENTS(expected)                                                 \
  do {                                                                         \
    CHECK_STR(event_log, expected);                                            \
    event_log[0] = '\0';                                                       \
  } while (0)
