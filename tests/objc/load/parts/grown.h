// Superclasses whose size at compile time is 8 and 16, and larger at run time.
#include "support.h"

@interface GrownFrom8 : Root
@end

@interface GrownFrom16 : Root {
  long visible;
}
@end
