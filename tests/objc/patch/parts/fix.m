#include "support.h"

extern int loads;

@protocol Fixed @end
@interface Broken : Root @end
@interface Broken (Fix) <Fixed> @end

@interface Helper : Root @end
@implementation Helper
+ (int)value { return 42; }
@end

@implementation Broken (Fix)
+ (void)load { loads++; }
+ (int)value { return [Helper value]; }
@end
