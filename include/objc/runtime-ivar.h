/* Instance variables. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/** Returns the ivar `name` that `cls` declares or inherits; NULL if there is none, or for NULL. */
Ivar class_getInstanceVariable(Class cls, const char *name);

/** Like class_getInstanceVariable(), on the metaclass of `cls`. */
Ivar class_getClassVariable(Class cls, const char *name);

/** Returns the ivars of `cls`, excluding inherited ones, or NULL for Nil. */
Ivar *class_copyIvarList(Class cls, unsigned int *outCount);

/**
 * Adds an ivar to a class that is allocated and not yet registered. Returns NO if `cls` is in any
 * other state, is a metaclass, already has an ivar named `name`, or is Nil.
 */
BOOL class_addIvar(Class cls, const char *name, size_t size, uint8_t log2Alignment,
                   const char *types);

/** Returns the name of `ivar`, or NULL for NULL. */
const char *ivar_getName(Ivar ivar);

/** Returns the type encoding of `ivar`, or NULL for NULL. */
const char *ivar_getTypeEncoding(Ivar ivar);

/** Returns the byte offset of `ivar` from the start of the object, or 0 for NULL. */
ptrdiff_t ivar_getOffset(Ivar ivar);

/** Returns the value of `ivar` in `object`, or nil for NULL. `ivar` may be weak. */
id object_getIvar(id object, Ivar ivar);

/** Stores `value` with the ownership of `ivar`, or unretained if it declares none. Ignores NULL. */
void object_setIvar(id object, Ivar ivar, id value);

/** Like object_setIvar(), but an ivar that declares no ownership is treated as strong. */
void object_setIvarWithStrongDefault(id object, Ivar ivar, id value);

/*
 * The next two functions link to distinct symbols. The unsuffixed symbols are for programs built
 * against libobjc2, which pass and receive the ivar's address.
 */

/** Reads the ivar `name` into `*outValue`. Returns the ivar; NULL if there is none, or for NULL. */
Ivar object_getInstanceVariable(id object, const char *name, void **outValue)
    __asm__("object_getInstanceVariableByValue_np");

/** Writes the ivar `name` as object_setIvar() does. Returns the ivar, or NULL if there is none. */
Ivar object_setInstanceVariable(id object, const char *name, void *value)
    __asm__("object_setInstanceVariableByValue_np");

/** Like object_setInstanceVariable(), but an ivar that declares no ownership is strong. */
Ivar object_setInstanceVariableWithStrongDefault(id object, const char *name, void *value);

/**
 * Returns the layout of the strong references among the ivars that `cls` declares. In each byte,
 * the high nibble counts words to skip and the low nibble counts references; a zero byte terminates
 * the layout. Returns NULL if there are none or `cls` is Nil.
 */
const uint8_t *class_getIvarLayout(Class cls);

/** Like class_getIvarLayout(), for weak references. */
const uint8_t *class_getWeakIvarLayout(Class cls);

/**
 * Specifies which of the ivars already added to `cls` are strong. Does nothing if `cls` is
 * registered or Nil.
 */
void class_setIvarLayout(Class cls, const uint8_t *layout);

/** Like class_setIvarLayout(), for weak ivars. */
void class_setWeakIvarLayout(Class cls, const uint8_t *layout);

OBJC_END_DECLS
