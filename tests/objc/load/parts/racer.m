// Built once for each value of NUMBER. If it is odd, +load opens the next
// plug-in.
#include "constant_methods.h"

#define PASTE(prefix, number) prefix##number
#define WITH_NUMBER(prefix, number) PASTE(prefix, number)
#define OWN(prefix) WITH_NUMBER(prefix, NUMBER)

extern long loads[];

@interface Host : Root
@end

@interface OWN(Racer) : Host
@end
@implementation OWN(Racer)
+ (void)load {
  INCREMENT(loads[NUMBER]);
  if (NUMBER % 2)
    load_plugin(NUMBERED_NAME("racer", NUMBER + 1));
}
+ (long)number {
  return NUMBER;
}
@end

@implementation Host (OWN(Racing))
+ (void)load {
  INCREMENT(loads[NUMBER]);
}
- (long)OWN(first) {
  return 1;
}
+ (long)OWN(second) {
  return 1;
}
@end
