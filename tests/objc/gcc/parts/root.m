// Root for GCC's ABI. As in Debian's GNUstep Base, it allocates its own objects
// and stores its reference count before them, where the runtime must not write.
#include "support.h"

struct Prefix {
  long guard, retains;
};
enum { GUARD = 0x5afe5afe };

static struct Prefix *get_prefix(id object) {
  struct Prefix *prefix = (struct Prefix *)object - 1;
  CHECK_EQ(prefix->guard, GUARD);
  return prefix;
}

@implementation Root
+ (instancetype)alloc {
  struct Prefix *memory =
      calloc(1, sizeof *memory + class_getInstanceSize(self));
  memory->guard = GUARD;
  object_setClass((id)(memory + 1), self);
  return (id)(memory + 1);
}
+ (instancetype)new {
  return [[self alloc] init];
}
+ (Class)class {
  return self;
}
- (instancetype)init {
  return self;
}
- (Class)class {
  return object_getClass(self);
}
- (instancetype)retain {
  INCREMENT(get_prefix(self)->retains);
  return self;
}
- (void)release {
  if (__atomic_fetch_sub(&get_prefix(self)->retains, 1, __ATOMIC_SEQ_CST) == 0)
    [self dealloc];
}
// There are no autorelease pools: the caller releases the object explicitly.
- (instancetype)autorelease {
  return self;
}
- (void)dealloc {
  free(get_prefix(self));
}
@end
