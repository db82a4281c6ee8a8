// A root class that lets the runtime skip its +alloc and -init.
#include "support.h"

__attribute__((objc_root_class))
@interface TrivialRoot {
  Class isa;
}
@end

@implementation TrivialRoot
+ (instancetype)alloc { return class_createInstance(self, 0); }
+ (void)_TrivialAllocInit {}
- (instancetype)init { return self; }
- (void)dealloc { object_dispose(self); }
@end
