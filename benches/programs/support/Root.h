#pragma once

#include <objc/runtime.h>

// The root class of the programs that use no Foundation.
__attribute__((objc_root_class))
@interface Root {
  Class isa;
}
+ (instancetype)alloc;
+ (instancetype)new;
- (instancetype)init;
- (void)dealloc;
@end
