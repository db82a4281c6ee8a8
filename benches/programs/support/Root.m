#import "Root.h"

#include <objc/objc-arc.h>

#if __has_feature(objc_arc)
#error "Compile the files in support/ with -fno-objc-arc."
#endif

@implementation Root
+ (instancetype)alloc { return class_createInstance(self, 0); }
+ (instancetype)new { return [[self alloc] init]; }
- (instancetype)init { return self; }
- (void)dealloc { object_dispose(self); }

// Opts in to the runtime's fast paths, as NSObject does.
+ (void)_TrivialAllocInit {}
- (void)_ARCCompliantRetainRelease {}
- (id)retain { return objc_retain(self); }
- (void)release { objc_release(self); }
- (id)autorelease { return objc_autorelease(self); }
@end
