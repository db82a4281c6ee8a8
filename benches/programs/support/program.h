// Argument parsing, result checks and pseudorandom numbers for every program, in C and C++.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// Exits with status 1 if `condition` is false.
#define CHECK(condition) ((condition) ? (void)0 : report_failure(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void report_failure(const char *file, int line,
                                                            const char *condition) {
  fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
  exit(1);
}

// Returns argv[1], or `default_size` if it is absent. The running time is linear in the size.
static inline long parse_size(int argc, char **argv, long default_size) {
  if (argc < 2) return default_size;
  char *end;
  long size = strtol(argv[1], &end, 10);
  if (*end || size < 1 || size > 1000000) {
    fprintf(stderr, "%s: size must be an integer from 1 to 1000000, not '%s'\n", argv[0], argv[1]);
    exit(2);
  }
  return size;
}

// Advances the linear congruential generator `state` and returns a value in [0, limit).
static inline long generate_random(uint64_t *state, long limit) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return (long)(*state >> 33) % limit;
}
