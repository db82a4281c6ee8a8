// Measures JSON-to-model decoding at sizes from 1 MB to 100 MB, or to `argv[1]` MB: `hotsend run
// -O2 --no-arc json_sizes.m`. Each measurement is one run, and includes releasing the models.
#import <Foundation/Foundation.h>
#include <time.h>

#include "models.h"

#define RECORD_BYTES 165

static double measure_nanoseconds_per_byte(NSData *json, long count, BOOL is_direct) {
  clock_t start = clock();
  @autoreleasepool {
    if (!validate_users(is_direct ? [User hs_modelsWithJSON:json error:NULL] : decode_users(json), count))
      abort();
  }
  return (clock() - start) * 1e9 / CLOCKS_PER_SEC / json.length;
}

int main(int argc, char **argv) {
  long max_bytes = (argc > 1 ? atol(argv[1]) : 100) * 1000000;
  puts("    MB  direct  by dictionaries (ns per byte)");
  for (long bytes = 1000000; bytes <= max_bytes; bytes *= 10)
    @autoreleasepool {
      long count = bytes / RECORD_BYTES;
      NSData *json = generate_users_json(count);
      double direct = measure_nanoseconds_per_byte(json, count, YES);
      printf("%6.1f %7.1f %7.1f\n", json.length / 1e6, direct, measure_nanoseconds_per_byte(json, count, NO));
    }
}
