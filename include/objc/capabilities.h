/* Feature detection for the loaded runtime. */
#pragma once
#include "Availability.h"

OBJC_BEGIN_DECLS

/* Language features */
#define OBJC_CAP_EXCEPTIONS 0                        /**< @throw, @try and @catch */
#define OBJC_UNIFIED_EXCEPTION_MODEL 9               /**< C++ exception interoperability */
#define OBJC_CAP_SYNCRONIZE 1                        /**< @synchronized */
#define OBJC_CAP_PROPERTIES 2                        /**< synthesized accessors */
#define OBJC_CAP_OPTIONAL_PROTOCOLS 4                /**< @optional */
#define OBJC_CAP_NONFRAGILE_IVARS 5                  /**< ivar offsets computed at load time */
#define OBJC_CAP_REGISTERED_COMPATIBILITY_ALIASES 10 /**< @compatibility_alias */
#define OBJC_CAP_ARC 11                              /**< objc-arc.h */

/* API features */
#define OBJC_CAP_PROPERTY_INTROSPECTION 3 /**< class_copyPropertyList() */
#define OBJC_DEVELOPER_MODE 8             /**< objc_setDeveloperMode_np() */
#define OBJC_CAP_ASSOCIATED_REFERENCES 13 /**< objc_setAssociatedObject() */
#define OBJC_CAP_SMALL_OBJECTS 14         /**< objc_registerSmallObjectClass_np() */
#define OBJC_CAP_PROTOTYPES 15            /**< object_clone_np() */
#define OBJC_ARC_AUTORELEASE_DEBUG 16     /**< objc_arc_autorelease_count_np() */

/* Capabilities that this runtime does not support */
#define OBJC_CAP_TYPE_DEPENDENT_DISPATCH 6 /**< dispatch by name and type encoding */
#define OBJC_CAP_LOW_MEMORY 7              /**< a build that trades speed for memory */
#define OBJC_CAP_GARBAGE_COLLECTION 12     /**< a tracing collector */
#define OBJC_CAP_TRACING 17                /**< objc_registerTracingHook() */

/** Returns 1 if the runtime supports `capability`, or 0 if it is unsupported or unknown. */
int objc_test_capability(int capability) OBJC_NONPORTABLE;

/**
 * Defines a constructor that exits the process at load time if `capability` is unsupported. Use it
 * at file scope. Requires stdio.h and stdlib.h.
 */
#define OBJC_REQUIRE_CAPABILITY(capability)                                                        \
  __attribute__((constructor)) static void objc_require_##capability(void) {                       \
    if (objc_test_capability(capability))                                                          \
      return;                                                                                      \
    fputs("the Objective-C runtime lacks " #capability "\n", stderr);                              \
    exit(EXIT_FAILURE);                                                                            \
  }

OBJC_END_DECLS
