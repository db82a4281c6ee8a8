/* The types and constants that all runtime headers use. */
#pragma once
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#if __STDC_HOSTED__
#include <sys/types.h> /* programs written for libobjc2 rely on this include */
#endif

#include "Availability.h"

/* Defines the include guards of GCC's headers, which would redefine the same types. */
#define __objc_INCLUDE_GNU
#define __objc_api_INCLUDE_GNU

/* Loads this image's classes before its constructors, including those with a priority. Clang's own
 * call of this function has the default priority, and then does nothing. */
#if defined(__OBJC__) && defined(__ELF__) && defined(__OBJC_GNUSTEP_RUNTIME_ABI__)
#if __OBJC_GNUSTEP_RUNTIME_ABI__ >= 20
__asm__(".pushsection .init_array.00100, \"aw\", %init_array\n"
        ".p2align 3\n"
        ".quad .objcv2_load_function\n"
        ".popsection");
#endif
#endif

/** A class or a metaclass. */
typedef struct objc_class *Class;

/** Any object. Read its class with object_getClass(): a tagged pointer has no `isa`. */
typedef struct objc_object {
  Class isa;
} *id;

/** A method selector. One name can have several addresses, so compare with sel_isEqual(). */
#ifdef __clang__
typedef struct objc_selector *SEL;
#else
typedef const struct objc_selector *SEL;
#endif

/** A method implementation. Cast it to the method's actual type before calling it. */
typedef id (*IMP)(id, SEL, ...);

/** A method of one class. Method, Ivar and objc_property_t are valid for the class's lifetime. */
typedef struct objc_method *Method;

/** An instance variable. */
typedef struct objc_ivar *Ivar;

/** A declared property. */
typedef struct objc_property *objc_property_t;

/** A category, as its image defines it. */
typedef struct objc_category *Category;

/** A protocol, which is an object. */
#ifdef __OBJC__
@class Protocol;
#else
typedef struct objc_protocol Protocol;
#endif

/** YES or NO, in one byte. */
#ifdef STRICT_APPLE_COMPATIBILITY
typedef signed char BOOL;
#else
typedef unsigned char BOOL;
#endif

/**
 * The type of a class result that libobjc2 declares as `id` and Apple as `Class`. C converts it
 * implicitly to either.
 */
#if defined(__OBJC__) || defined(__cplusplus)
#define OBJC_CLASS_OBJECT id
#else
#define OBJC_CLASS_OBJECT void *
#endif

/** A method's name and type encoding. */
struct objc_method_description {
  SEL name;
  const char *types;
};

/** One attribute of a property, such as {"T", "i"} or {"N", ""}. */
typedef struct {
  const char *name;
  const char *value;
} objc_property_attribute_t;

#ifndef YES
#if __has_feature(objc_bool)
#define YES __objc_yes /* so that @(YES) is a boolean */
#else
#define YES ((BOOL)1)
#endif
#endif

#ifndef NO
#if __has_feature(objc_bool)
#define NO __objc_no
#else
#define NO ((BOOL)0)
#endif
#endif

/** The null object pointer. */
#ifndef nil
#if defined(__cplusplus) && __cplusplus >= 201103L
#define nil nullptr
#else
#define nil NULL
#endif
#endif

/** The null class pointer. */
#ifndef Nil
#define Nil nil
#endif
