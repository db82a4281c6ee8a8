// Helpers for generated programs that pass random values.
#include "support.h"

static const char *dispatch_path;

#define EXPECT(T, actual, expected)                                            \
  if (!are_equal_##T(&(actual), &(expected)))                                  \
  FAIL("%s changed on %s", #actual, dispatch_path)

static void fill_bytes(void *bytes, size_t size) {
  while (size--)
    ((char *)bytes)[size] = random();
}
