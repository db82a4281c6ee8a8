#include "support.h"
#include <objc/NXConstStr.h>

void log_event(char event);

@interface Late : Root {
@public
  char first;
}
@end

@interface Late (Overridden)
+ (int)value;
@end
