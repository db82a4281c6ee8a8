// Defined by the program and by a plug-in. The dynamic linker binds both to the
// program's copy, so the same class struct is registered twice.
#include "support.h"

long merged_loads;

@interface Merged : Root
@end
@implementation Merged
+ (void)load {
  merged_loads++;
}
+ (long)number {
  return 3;
}
@end
