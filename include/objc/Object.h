/* The runtime's built-in root class, which is the superclass of Protocol. */
#pragma once
#include "runtime.h"

#ifdef __OBJC__
OBJC_ROOT_CLASS
@interface Object {
  Class isa;
}
@end
#endif
