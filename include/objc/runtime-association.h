/* Associated objects: key-value storage on an object, independent of its ivars. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/** The ownership of an associated value: an OBJC_ASSOCIATION_* constant. */
typedef uintptr_t objc_AssociationPolicy;

enum {
  /** Not retained. */
  OBJC_ASSOCIATION_ASSIGN = 0,
  /** Retained. */
  OBJC_ASSOCIATION_RETAIN_NONATOMIC = 1,
  /** Copied with -copy. */
  OBJC_ASSOCIATION_COPY_NONATOMIC = 3,
  /** Retained. Reads are safe during a concurrent write. */
  OBJC_ASSOCIATION_RETAIN = 01401,
  /** Copied with -copy. Reads are safe during a concurrent write. */
  OBJC_ASSOCIATION_COPY = 01403
};

/**
 * Returns the value associated with `object` for `key`, or nil if there is none or `object` is nil.
 * Selectors with the same name are the same key.
 */
id objc_getAssociatedObject(id object, const void *key);

/**
 * Associates `value` with `object` for `key` until `object` is deallocated. A nil `value` removes
 * the association. Ignores a nil `object`.
 */
void objc_setAssociatedObject(id object, const void *key, id value, objc_AssociationPolicy policy);

/** Removes all associations of `object`, including those set by other code. Ignores nil. */
void objc_removeAssociatedObjects(id object);

OBJC_END_DECLS
