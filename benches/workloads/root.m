#include "bench.h"

#ifdef __clang__
#include <objc/objc-arc.h>
#endif

__thread long bench_deallocations;

@implementation BenchObject
+ (id)alloc { return class_createInstance(self, 0); }
+ (id)new { return [[self alloc] init]; }
- (id)init { return self; }
- (void)dealloc {
  bench_deallocations++;
  object_dispose(self);
}

// Opts in to the runtime's fast paths, as NSObject does.
#ifdef __clang__
+ (void)_TrivialAllocInit {}
- (void)_ARCCompliantRetainRelease {}
- (id)retain { return objc_retain(self); }
- (void)release { objc_release(self); }
- (id)autorelease { return objc_autorelease(self); }
#endif
@end
