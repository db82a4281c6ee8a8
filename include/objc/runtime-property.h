/* Declared properties. Class properties belong to the metaclass. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/**
 * Returns the property `name` that `cls` declares or inherits; NULL if there is none, or for NULL.
 */
objc_property_t class_getProperty(Class cls, const char *name);

/**
 * Returns the properties of `cls` and its categories, excluding inherited ones, or NULL for Nil.
 */
objc_property_t *class_copyPropertyList(Class cls, unsigned int *outCount);

/** Adds a property, without accessors. Returns NO if the property `name` exists, or for NULL. */
BOOL class_addProperty(Class cls, const char *name, const objc_property_attribute_t *attributes,
                       unsigned int attributeCount);

/**
 * Replaces the attributes of the property `name`, adding it if it does not exist. Ignores a NULL
 * `cls` or `name`.
 */
void class_replaceProperty(Class cls, const char *name, const objc_property_attribute_t *attributes,
                           unsigned int attributeCount);

/** Returns the name of `property`, or NULL for NULL. */
const char *property_getName(objc_property_t property);

/** Returns the attribute string of `property`, such as "Ti,N,V_age", or NULL for NULL. */
const char *property_getAttributes(objc_property_t property);

/** Returns the attributes of `property` as an array, or NULL for NULL. */
objc_property_attribute_t *property_copyAttributeList(objc_property_t property,
                                                      unsigned int *outCount);

/**
 * Returns the value of the attribute `attributeName`, which is empty for a flag. Returns NULL if
 * the attribute is absent, or for NULL.
 */
char *property_copyAttributeValue(objc_property_t property, const char *attributeName);

OBJC_END_DECLS
