/* Deprecated function names, for backward compatibility. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/** Use objc_getClass(). */
id objc_get_class(const char *name) __attribute__((deprecated("use objc_getClass")));

/** Use objc_lookUpClass(). */
id objc_lookup_class(const char *name) __attribute__((deprecated("use objc_lookUpClass")));

/** Use objc_getMetaClass(). */
id objc_get_meta_class(const char *name) __attribute__((deprecated("use objc_getMetaClass")));

/** Use class_getMethodImplementation(). */
IMP class_lookupMethod(Class cls, SEL name)
    __attribute__((deprecated("use class_getMethodImplementation")));

/** Use class_respondsToSelector(). */
BOOL class_respondsToMethod(Class cls, SEL name)
    __attribute__((deprecated("use class_respondsToSelector")));

OBJC_END_DECLS
