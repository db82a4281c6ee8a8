// Blocks as method implementations.
// test: flags -fblocks
#include "support.h"
#include <objc/message.h>

typedef struct { long words[4]; } Big;

@interface Root (Blocks)
- (double)scale:(double)x by:(int)factor;
- (Big)big:(long)last;
@end

static void check_no_writable_executable_pages(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  for (char line[512]; fgets(line, sizeof line, maps);)
    CHECK(!strstr(line, " rwx") || is_under_valgrind());
  fclose(maps);
}

static void create_and_remove_block_imp(long number) {
  IMP imp = imp_implementationWithBlock(^long(id self) { return number; });
  CHECK_EQ(((long (*)(id, SEL))imp)(nil, NULL), number);
  CHECK(imp_removeBlock(imp));
}

int main(void) {
  Root *object = [Root new];
  double bias = 0.5;
  id scale = ^(id self, double x, int factor) { return self == object ? x * factor + bias : -1; };
  char *types = block_copyIMPTypeEncoding_np(scale);
  CHECK_STR(types, "d28@0:8d16i24");
  IMP imp = imp_implementationWithBlock(scale);
  class_addMethod([Root class], @selector(scale:by:), imp, types);
  free(types);
  CHECK([object scale:2 by:3] == 6.5);
  CHECK(((double (^)(id, double, int))imp_getBlock(imp))(object, 1, 1) == 1.5);

  IMP big = imp_implementationWithBlock(^(id self, long last) { return (Big){{bias * 2, self == object, 0, last}}; });
  class_addMethod([Root class], @selector(big:), big, NULL);
  Big result = [object big:7];
  CHECK(result.words[0] == 1 && result.words[1] == 1 && result.words[3] == 7);

  enum { IMP_COUNT = 5000 };
  static IMP imps[IMP_COUNT];
  for (long i = 0; i < IMP_COUNT; i++)
    imps[i] = imp_implementationWithBlock(^long(id self) { return i; });
  check_no_writable_executable_pages();
  for (long i = 0; i < IMP_COUNT; i++) {
    CHECK_EQ(((long (*)(id, SEL))imps[i])(nil, NULL), i);
    CHECK(imp_removeBlock(imps[i]) && !imp_removeBlock(imps[i]) && !imp_getBlock(imps[i]));
  }
  CHECK_FLAT_MEMORY(create_and_remove_block_imp, 100000);

  CHECK(!imp_implementationWithBlock(nil) && !imp_getBlock(NULL) && !imp_removeBlock(NULL));
  CHECK(!imp_getBlock((IMP)main) && !imp_removeBlock((IMP)main));
  CHECK(!block_copyIMPTypeEncoding_np(^(int number) {}) && !block_copyIMPTypeEncoding_np(nil));
  CHECK(imp_removeBlock(imp) && imp_removeBlock(big));
  [object release];
}
