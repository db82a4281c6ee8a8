/* Protocols. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/* Lookup */

/** Returns the protocol named `name`, or NULL if `name` is unknown or NULL. */
Protocol *objc_getProtocol(const char *name);

/** Returns all registered protocols. */
Protocol *__unsafe_unretained *objc_copyProtocolList(unsigned int *outCount);

/* Conformance */

/**
 * Returns YES if `cls` or a superclass adopts `protocol` or a protocol that inherits from it; NO
 * for NULL.
 */
BOOL class_conformsToProtocol(Class cls, Protocol *protocol);

/** Returns the protocols that `cls` and its categories adopt directly, or NULL for Nil. */
Protocol *__unsafe_unretained *class_copyProtocolList(Class cls, unsigned int *outCount);

/** Adds `protocol` to `cls`. Returns NO if `cls` already conforms to it, or for NULL. */
BOOL class_addProtocol(Class cls, Protocol *protocol);

/* Introspection. `required` and `instance` select one of a protocol's four member lists. */

/** Returns the name of `protocol`, or "nil" for NULL. */
const char *protocol_getName(Protocol *protocol);

/** Returns YES if `protocol` and `other` are the same protocol; NO if only one is NULL. */
BOOL protocol_isEqual(Protocol *protocol, Protocol *other);

/** Returns YES if `protocol` is `other` or inherits from it; NO for NULL. */
BOOL protocol_conformsToProtocol(Protocol *protocol, Protocol *other);

/** Returns the protocols that `protocol` inherits from directly, or NULL for NULL. */
Protocol *__unsafe_unretained *protocol_copyProtocolList(Protocol *protocol,
                                                         unsigned int *outCount);

/**
 * Returns the method `name` that `protocol` declares or inherits; {NULL, NULL} if there is none, or
 * for NULL.
 */
struct objc_method_description protocol_getMethodDescription(Protocol *protocol, SEL name,
                                                             BOOL required, BOOL instance);

/**
 * Returns the extended type encoding (with class names and block signatures) of the method `name`
 * that `protocol` declares or inherits; NULL if there is none, or for NULL.
 */
const char *_protocol_getMethodTypeEncoding(Protocol *protocol, SEL name, BOOL required,
                                            BOOL instance);

/** Returns the methods in the selected list, excluding inherited ones, or NULL for NULL. */
struct objc_method_description *protocol_copyMethodDescriptionList(Protocol *protocol,
                                                                   BOOL required, BOOL instance,
                                                                   unsigned int *outCount);

/**
 * Returns the property `name` that `protocol` declares or inherits; NULL if there is none, or for
 * NULL.
 */
objc_property_t protocol_getProperty(Protocol *protocol, const char *name, BOOL required,
                                     BOOL instance);

/** Returns the required instance properties, excluding inherited ones, or NULL for NULL. */
objc_property_t *protocol_copyPropertyList(Protocol *protocol, unsigned int *outCount);

/** Returns the properties in the selected list, excluding inherited ones, or NULL for NULL. */
objc_property_t *protocol_copyPropertyList2(Protocol *protocol, unsigned int *outCount,
                                            BOOL required, BOOL instance);

/* Creation. Additions to a registered or NULL protocol are ignored. */

/** Allocates an unregistered protocol. Returns NULL if `name` is in use or NULL. */
Protocol *objc_allocateProtocol(const char *name);

/** Adds a method declaration to `protocol`. */
void protocol_addMethodDescription(Protocol *protocol, SEL name, const char *types, BOOL required,
                                   BOOL instance);

/** Adds a property declaration to `protocol`. */
void protocol_addProperty(Protocol *protocol, const char *name,
                          const objc_property_attribute_t *attributes, unsigned int attributeCount,
                          BOOL required, BOOL instance);

/** Adds `parent`, which must be registered, to the protocols that `protocol` inherits from. */
void protocol_addProtocol(Protocol *protocol, Protocol *parent);

/** Finalizes the allocated `protocol` and registers its name. Ignores NULL. */
void objc_registerProtocol(Protocol *protocol);

OBJC_END_DECLS
