/* Object creation, introspection and destruction. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/**
 * Allocates a zeroed instance of `cls` followed by `extraBytes` bytes, and constructs its C++
 * ivars. Returns nil for Nil.
 */
id class_createInstance(Class cls, size_t extraBytes) OBJC_RETURNS_RETAINED;

/** Stores up to `count` new instances in `results`. Returns the number stored; 0 for NULL. */
unsigned int class_createInstances(Class cls, size_t extraBytes, __unsafe_unretained id *results,
                                   unsigned int count);

/**
 * Constructs an instance of `cls` in `bytes`, which is zeroed, aligned memory that the caller owns.
 * Returns nil for NULL.
 */
id objc_constructInstance(Class cls, void *bytes);

/** Destroys the ivars and associations of `object`. Returns its memory, or NULL for nil. */
void *objc_destructInstance(id object);

/**
 * Returns a copy of `object`, with its ivars and the `extraBytes` bytes after them; nil for nil.
 * Logs the ivar and returns nil if one has Rust state, or is a struct that may own its pointers.
 */
id object_copy(id object, size_t extraBytes) OBJC_RETURNS_RETAINED;

/** Destroys and frees `object` without sending -dealloc. Returns nil, and ignores nil. */
id object_dispose(id object);

/** Returns the class of `object`, which is a metaclass if `object` is a class, or Nil for nil. */
Class object_getClass(id object);

/** Sets the class of `object` to `cls`. Returns the previous class, or Nil for nil. */
Class object_setClass(id object, Class cls);

/** Returns the name of object_getClass(object), or "nil" for nil. */
const char *object_getClassName(id object);

/** Returns YES if `object` is a class or a metaclass; NO for nil. */
BOOL object_isClass(id object);

/** Returns a pointer to the extra bytes allocated with an instance or a class, or NULL for nil. */
void *object_getIndexedIvars(id object);

/* Per-object methods */

/**
 * Like class_addMethod(), for `object` only. Its visible class is unchanged. Returns NO for NULL.
 */
BOOL object_addMethod_np(id object, SEL name, IMP imp, const char *types) OBJC_NONPORTABLE;

/** Like class_replaceMethod(), for `object` only. Returns NULL for NULL. */
IMP object_replaceMethod_np(id object, SEL name, IMP imp, const char *types) OBJC_NONPORTABLE;

/**
 * Creates an object that inherits the per-object methods and the associations of `object`. Returns
 * nil for nil.
 */
id object_clone_np(id object) OBJC_RETURNS_RETAINED OBJC_NONPORTABLE;

/** Returns the object that `object` was cloned from, or nil if there is none or `object` is nil. */
id object_getPrototype_np(id object) OBJC_NONPORTABLE;

/* Fast enumeration */

/** Called by for...in when `collection` is mutated. Calls the handler, or aborts if none is set. */
void objc_enumerationMutation(id collection);

/** Sets the handler of objc_enumerationMutation(). NULL removes it. */
void objc_setEnumerationMutationHandler(void (*handler)(id collection));

/* Exceptions; objc-exception.h declares the other exception functions */

/**
 * Sets whether an Objective-C++ catch clause matches a thrown object by its dynamic class, as on
 * Apple's runtime. Returns the previous setting.
 */
int objc_set_apple_compatible_objcxx_exceptions(int enabled) OBJC_NONPORTABLE;

OBJC_END_DECLS
