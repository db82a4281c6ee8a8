// objc_test_capability reports exactly the supported capabilities.
#include "support.h"
#include <objc/capabilities.h>

OBJC_REQUIRE_CAPABILITY(OBJC_CAP_ARC)

int main(void) {
  const int present[] = {OBJC_CAP_EXCEPTIONS, OBJC_UNIFIED_EXCEPTION_MODEL,
                         OBJC_CAP_SYNCRONIZE, OBJC_CAP_PROPERTIES,
                         OBJC_CAP_OPTIONAL_PROTOCOLS, OBJC_CAP_NONFRAGILE_IVARS,
                         OBJC_CAP_REGISTERED_COMPATIBILITY_ALIASES,
                         OBJC_CAP_PROPERTY_INTROSPECTION, OBJC_DEVELOPER_MODE,
                         OBJC_CAP_ASSOCIATED_REFERENCES, OBJC_CAP_SMALL_OBJECTS,
                         OBJC_CAP_PROTOTYPES, OBJC_ARC_AUTORELEASE_DEBUG};
  const int absent[] = {OBJC_CAP_TYPE_DEPENDENT_DISPATCH, OBJC_CAP_LOW_MEMORY,
                        OBJC_CAP_GARBAGE_COLLECTION, OBJC_CAP_TRACING,
                        -1, 18, 32, INT_MAX};
  for (size_t i = 0; i < COUNT(present); i++)
    CHECK_EQ(objc_test_capability(present[i]), 1);
  for (size_t i = 0; i < COUNT(absent); i++)
    CHECK_EQ(objc_test_capability(absent[i]), 0);
}
