/* Method lookup, introspection and modification. Class methods belong to the metaclass. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/* Lookup */

/**
 * Returns the instance method `name` that `cls` defines or inherits; NULL if there is none, or for
 * NULL.
 */
Method class_getInstanceMethod(Class cls, SEL name);

/** Like class_getInstanceMethod(), on the metaclass of `cls`. */
Method class_getClassMethod(Class cls, SEL name);

/**
 * Returns the methods of `cls` and its categories, excluding inherited ones, or NULL for Nil.
 * Methods that categories override are listed last, newest first.
 */
Method *class_copyMethodList(Class cls, unsigned int *outCount);

/** Returns YES if `cls` defines or inherits the instance method `name`; NO for NULL. */
BOOL class_respondsToSelector(Class cls, SEL name);

/**
 * Returns the IMP for the message `name` to an instance of `cls`, after running +initialize and the
 * method resolver. Returns _objc_msgForward if there is none, and NULL for NULL.
 */
IMP class_getMethodImplementation(Class cls, SEL name);

/**
 * Like class_getMethodImplementation(), for a result that is returned in memory. The fallback is
 * _objc_msgForward_stret.
 */
IMP class_getMethodImplementation_stret(Class cls, SEL name);

/* Modification */

/**
 * Adds a method, or overrides an inherited one. Returns NO if `cls` itself defines `name`, or for
 * NULL. `types` may be NULL.
 */
BOOL class_addMethod(Class cls, SEL name, IMP imp, const char *types);

/**
 * Replaces the method `name` that `cls` itself defines and returns its previous IMP, or adds the
 * method and returns NULL.
 */
IMP class_replaceMethod(Class cls, SEL name, IMP imp, const char *types);

/** Sets the IMP of `method` and returns the previous one. For NULL, only returns NULL. */
IMP method_setImplementation(Method method, IMP imp);

/** Atomically swaps the IMPs of `first` and `second`. Ignores NULL. */
void method_exchangeImplementations(Method first, Method second);

/* Introspection */

/** Returns the selector of `method`, or NULL for NULL. */
SEL method_getName(Method method);

/** Returns the selector of `method`, typed with its encoding, or NULL for NULL. */
SEL method_getTypedSelector_np(Method method) OBJC_NONPORTABLE;

/** Returns the current IMP of `method`, or NULL for NULL. */
IMP method_getImplementation(Method method);

/** Returns the encoding of the return type and argument types of `method`, or NULL for NULL. */
const char *method_getTypeEncoding(Method method);

/** Returns the selector and encoding of `method`, or NULL for NULL. The runtime owns the result. */
struct objc_method_description *method_getDescription(Method method);

/** Returns the argument count of `method`, including `self` and `_cmd`, or 0 for NULL. */
unsigned int method_getNumberOfArguments(Method method);

/** Returns the encoding of the return type of `method`, or NULL for NULL. */
char *method_copyReturnType(Method method);

/**
 * Returns the type encoding of the argument at `index`, where `self` is 0. Returns NULL if `index`
 * is out of range or `method` is NULL.
 */
char *method_copyArgumentType(Method method, unsigned int index);

/**
 * Copies the encoding of the return type to `buffer` as strncpy() does. Writes an empty string if
 * `method` is NULL.
 */
void method_getReturnType(Method method, char *buffer, size_t size);

/**
 * Copies the type encoding of the argument at `index` to `buffer` as strncpy() does. Writes an
 * empty string if `index` is out of range or `method` is NULL.
 */
void method_getArgumentType(Method method, unsigned int index, char *buffer, size_t size);

/* Blocks as methods */

/**
 * Returns an IMP that calls a copy of `block` with `self` and the arguments after `_cmd`, or NULL
 * for nil.
 */
IMP imp_implementationWithBlock(id block);

/** Returns the block that `imp` calls, or nil if `imp` is not a block trampoline or is NULL. */
id imp_getBlock(IMP imp);

/** Releases the block of `imp`, which must not be called again. Returns NO if it has no block. */
BOOL imp_removeBlock(IMP imp);

/**
 * Returns the method type encoding that corresponds to `block`, or NULL if its first parameter is
 * not an object or `block` is nil.
 */
char *block_copyIMPTypeEncoding_np(id block) OBJC_NONPORTABLE;

OBJC_END_DECLS
