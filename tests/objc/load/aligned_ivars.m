// An alignment on an ivar's declaration, which the metadata omits, holds in every instance.
// test: with parts/grown.m
#include "parts/grown.h"

static void check_alignment(const char *class_name, size_t alignment) {
  Class cls = objc_getClass(class_name);
  ptrdiff_t offset = ivar_getOffset(class_getInstanceVariable(cls, "value"));
  id objects[8];
  for (size_t i = 0; i < COUNT(objects); i++) {
    objects[i] = class_createInstance(cls, 16 * i);
    if (((uintptr_t)objects[i] + offset) % alignment)
      FAIL("%s.value is at %p + %td, not aligned to %zu", class_name, objects[i], offset, alignment);
  }
  for (size_t i = 0; i < COUNT(objects); i++)
    object_dispose(objects[i]);
}

#define DEFINE_CLASS(name, superclass, alignment, ...)                         \
  @interface name : superclass {                                               \
    __VA_ARGS__;                                                               \
  }                                                                            \
  @end                                                                         \
  @implementation name                                                         \
  @end                                                                         \
  static void check_##name(void) { check_alignment(#name, alignment); }

DEFINE_CLASS(Padded, GrownFrom8, 16, _Alignas(16) float value[4])
DEFINE_CLASS(Unpadded, GrownFrom16, 16, _Alignas(16) float value[4])
DEFINE_CLASS(Wide, GrownFrom16, 32, double value[4] __attribute__((aligned(32))); char last)
DEFINE_CLASS(TailPadded, GrownFrom16, 16, _Alignas(16) int value)
DEFINE_CLASS(CacheLine, GrownFrom8, 64, char first; _Alignas(64) long value; int last)
DEFINE_CLASS(NotGrown, Root, 256, _Alignas(256) char value)

int main(void) {
  check_Padded();
  check_Unpadded();
  check_Wide();
  check_TailPadded();
  check_CacheLine();
  check_NotGrown();
}
