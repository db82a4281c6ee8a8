#pragma once

#include "constant_methods.h"
#include "event_log.h"

@interface Base : Root
@end
@interface Base (Defined)
- (long)value;
@end
