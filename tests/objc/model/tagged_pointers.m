// A pointer's low three bits select its class.
#include "constant_methods.h"

typedef struct {
  long values[4];
} Large;

static int initializations;

@interface Number : Root
@end
@implementation Number
- (long)payload {
  return (uintptr_t)self >> OBJC_SMALL_OBJECT_SHIFT;
}
@end

@interface SmallNumber : Number
@end
@implementation SmallNumber
+ (void)initialize {
  initializations++;
}
- (long)payload {
  return [super payload] + 1;
}
- (Large)large {
  return (Large){{1, 2, 3, [self payload]}};
}
- (long double)half {
  return [self payload] / 2.0L;
}
@end

@interface SmallString : Root
@end
@implementation SmallString
- (long)length {
  return (uintptr_t)self >> 3 & 0xf;
}
@end

static id make_tagged_pointer(uintptr_t tag, uintptr_t payload) {
  return (id)(payload << OBJC_SMALL_OBJECT_SHIFT | tag);
}

int main(void) {
  Class number = objc_getClass("SmallNumber");
  CHECK(objc_registerSmallObjectClass_np(number, 1));
  CHECK(!objc_registerSmallObjectClass_np([Number class], 1));
  CHECK(!objc_registerSmallObjectClass_np([Number class], 8));

  id ten = make_tagged_pointer(1, 9);
  CHECK(object_getClass(ten) == number);
  CHECK_STR(object_getClassName(ten), "SmallNumber");
  CHECK_EQ(initializations, 0);
  for (int send = 0; send < 3; send++) {
    CHECK_EQ([ten payload], 10);
    CHECK_EQ([ten large].values[3], 10);
    CHECK([ten half] == 5);
  }
  CHECK_EQ(initializations, 1);
  CHECK_RETURNS(make_tagged_pointer(1, 0), @selector(payload), 1);
  for (size_t i = 0; i < COUNT(REPLACEMENT_COUNTS); i++) {
    replace_repeatedly(ten, @selector(payload), REPLACEMENT_COUNTS[i]);
    CHECK_RETURNS(ten, @selector(payload), 10);
  }

  // Clang tags short ASCII literals with 4.
  CHECK(objc_registerSmallObjectClass_np([SmallString class], 4));
  CHECK_EQ([(id) @"short" length], 5);

  const uintptr_t other_tags[] = {2, 3, 5, 6, 7};
  for (size_t i = 0; i < COUNT(other_tags); i++) {
    uintptr_t tag = other_tags[i];
    Class cls = create_subclass([Root class]);
    add_constant_method(cls, @selector(payload), tag);
    CHECK(!object_getClass(make_tagged_pointer(tag, 99)));
    CHECK(objc_registerSmallObjectClass_np(cls, tag));
    CHECK_RETURNS(make_tagged_pointer(tag, 99), @selector(payload), tag);
  }
}
