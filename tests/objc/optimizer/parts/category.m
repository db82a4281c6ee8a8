#include "support.h"

@interface Extended : Root @end

@implementation Extended (Loaded)
- (long)valueForExtended { return 2; }
@end
