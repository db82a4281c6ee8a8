/* Class lookup, introspection and creation. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/* Lookup */

/**
 * Returns the class named `name`, calling the lookup hooks if none is registered. Returns Nil if
 * `name` is unknown or NULL.
 */
OBJC_CLASS_OBJECT objc_getClass(const char *name);

/** Returns the metaclass of objc_getClass(name), or Nil. */
OBJC_CLASS_OBJECT objc_getMetaClass(const char *name);

/** Like objc_getClass(), but calls no hook. */
Class objc_lookUpClass(const char *name);

/** Like objc_getClass(), but aborts with an error message instead of returning Nil. */
Class objc_getRequiredClass(const char *name);

/** Stores up to `capacity` classes in `buffer`, which may be NULL. Returns the total count. */
int objc_getClassList(Class *buffer, int capacity);

/** Returns all registered classes, without sending them +initialize. */
Class *objc_copyClassList(unsigned int *outCount);

/** Registers `alias` as a name of `cls`. Returns NO if it names another class, or for NULL. */
BOOL class_registerAlias_np(Class cls, const char *alias) OBJC_NONPORTABLE;

/**
 * Stores the class named `name` in `*outClass` and returns YES, or returns the result of the
 * previous hook.
 */
typedef BOOL (*objc_hook_getClass)(const char *name, Class *outClass);

/** Adds a lookup hook. `*outPrevious` is set before any thread calls `hook`. Either may be NULL. */
void objc_setHook_getClass(objc_hook_getClass hook, objc_hook_getClass *outPrevious);

/* Introspection */

/** Returns the name of `cls`, or "nil" for Nil. A metaclass has the name of its class. */
const char *class_getName(Class cls);

/** Returns the superclass of `cls`, or Nil if `cls` is a root class or Nil. */
Class class_getSuperclass(Class cls);

/** Returns YES if `cls` is a metaclass; NO for Nil. */
BOOL class_isMetaClass(Class cls);

/** Returns the instance size of `cls` in bytes, including inherited ivars, or 0 for Nil. */
size_t class_getInstanceSize(Class cls);

/** Returns the version last set by class_setVersion(), or 0 if none was set or `cls` is Nil. */
int class_getVersion(Class cls);

/* Creation and modification */

/**
 * Allocates a class and its metaclass, each followed by `extraBytes` zeroed bytes. A Nil
 * `superclass` creates a root class. Returns Nil if `name` is in use or NULL.
 */
Class objc_allocateClassPair(Class superclass, const char *name, size_t extraBytes);

/** Finalizes the layout of the allocated class `cls` and registers its name. Ignores Nil. */
void objc_registerClassPair(Class cls);

/**
 * Registers a copy of `original` that has its own copies of the methods. Returns Nil if `name` is
 * in use, or for NULL.
 */
Class objc_duplicateClass(Class original, const char *name, size_t extraBytes);

/**
 * Destroys a class created by objc_allocateClassPair(). The class and its instances must not be
 * used afterwards. Rejects a class that has subclasses, and ignores Nil.
 */
void objc_disposeClassPair(Class cls);

/**
 * Sets the superclass of `cls` and updates its metaclass. Sends +initialize to `superclass` if
 * `cls` has received it. Returns the previous superclass, or Nil for Nil.
 */
Class class_setSuperclass(Class cls, Class superclass);

/** Sets the version number of `cls`, for archivers. Ignores Nil. */
void class_setVersion(Class cls, int version);

/* Tagged pointers */

/** The mask and the width of the tag bits in a pointer. */
#define OBJC_SMALL_OBJECT_MASK 7
#define OBJC_SMALL_OBJECT_SHIFT 3

/**
 * Registers `cls` as the class of pointers with `tag`, from 1 to 7. Returns NO if `tag` is in use
 * or `cls` is Nil.
 */
BOOL objc_registerSmallObjectClass_np(Class cls, uintptr_t tag) OBJC_NONPORTABLE;

OBJC_END_DECLS
