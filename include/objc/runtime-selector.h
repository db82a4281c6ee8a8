/* Selectors. They are never freed. Dispatch uses only the name; the types are for reflection. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/** Returns the selector named `name`, registering it if necessary, or NULL for NULL. */
SEL sel_registerName(const char *name);

/** Alias of sel_registerName(). */
SEL sel_getUid(const char *name);

/** Returns the name of `selector`, or "<null selector>" for NULL. */
const char *sel_getName(SEL selector);

/**
 * Returns YES if `selector` and `other` have the same name, even if their addresses differ. NULL
 * equals only NULL.
 */
BOOL sel_isEqual(SEL selector, SEL other);

/** Returns YES if `selector` is registered with the runtime; NO for NULL. */
BOOL sel_isMapped(SEL selector);

/**
 * Returns the selector with `name` and the encoding `types`, which may be NULL. Returns NULL if
 * `name` is NULL.
 */
SEL sel_registerTypedName_np(const char *name, const char *types) OBJC_NONPORTABLE;

/** Returns the type encoding of `selector`, or NULL if `selector` is untyped or NULL. */
const char *sel_getType_np(SEL selector) OBJC_NONPORTABLE;

/**
 * Stores in `types` up to `capacity` encodings registered for `name`. Returns the total count, or 0
 * for NULL. Of ABI-equivalent encodings, only the first is included.
 */
unsigned int sel_copyTypes_np(const char *name, const char **types,
                              unsigned int capacity) OBJC_NONPORTABLE;

/** Like sel_copyTypes_np(), but stores the typed selectors. */
unsigned int sel_copyTypedSelectors_np(const char *name, SEL *selectors,
                                       unsigned int capacity) OBJC_NONPORTABLE;

OBJC_END_DECLS
