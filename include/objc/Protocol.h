/* The class of protocol objects. runtime-protocol.h declares their accessors. */
#pragma once
#include "Object.h"

#ifdef __OBJC__
@interface Protocol : Object
@end
#endif
