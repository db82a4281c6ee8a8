#include "support.h"
#include <objc/objc-arc.h>

@implementation Root
+ (instancetype)alloc {
  return class_createInstance(self, 0);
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
// Lets the runtime count references without sending the methods below.
- (void)_ARCCompliantRetainRelease {
}
- (instancetype)retain {
  return objc_retain_fast_np(self);
}
- (void)release {
  objc_release_fast_np(self);
}
- (instancetype)autorelease {
  return objc_autorelease(self);
}
- (void)dealloc {
  object_dispose(self);
}
@end
