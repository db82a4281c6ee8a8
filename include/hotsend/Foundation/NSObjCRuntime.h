/* The types and macros that all Foundation headers use. */
#pragma once
#include <Block.h>
#include <limits.h>
#include <objc/runtime.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
#define FOUNDATION_EXTERN extern "C"
#else
#define FOUNDATION_EXTERN extern
#endif
#define FOUNDATION_EXPORT FOUNDATION_EXTERN
#define NS_INLINE static inline __attribute__((unused))

#define NS_ASSUME_NONNULL_BEGIN _Pragma("clang assume_nonnull begin")
#define NS_ASSUME_NONNULL_END _Pragma("clang assume_nonnull end")
#define NS_DESIGNATED_INITIALIZER __attribute__((objc_designated_initializer))
#define NS_FORMAT_FUNCTION(format, first) __attribute__((__format__(__NSString__, format, first)))
#define NS_NOESCAPE __attribute__((noescape))
#define NS_REPLACES_RECEIVER __attribute__((ns_consumes_self, ns_returns_retained))
#define NS_REQUIRES_NIL_TERMINATION __attribute__((sentinel(0, 1)))
#define NS_REQUIRES_SUPER __attribute__((objc_requires_super))
#define NS_RETURNS_INNER_POINTER __attribute__((objc_returns_inner_pointer))
#define NS_RETURNS_NOT_RETAINED __attribute__((ns_returns_not_retained))
#define NS_RETURNS_RETAINED __attribute__((ns_returns_retained))
#define NS_ROOT_CLASS __attribute__((objc_root_class))
#define NS_UNAVAILABLE __attribute__((unavailable))
#define NS_VALID_UNTIL_END_OF_SCOPE __attribute__((objc_precise_lifetime))
#define DEPRECATED_ATTRIBUTE __attribute__((deprecated))
#define DEPRECATED_MSG_ATTRIBUTE(message) __attribute__((deprecated(message)))
#define NS_STRING_ENUM
#define NS_SWIFT_NAME(name)
#define NS_TYPED_ENUM
#define NS_TYPED_EXTENSIBLE_ENUM

#if __has_feature(objc_arc)
#define NS_AUTOMATED_REFCOUNT_UNAVAILABLE __attribute__((unavailable("ARC counts references")))
#else
#define NS_AUTOMATED_REFCOUNT_UNAVAILABLE
#endif

/*
 * Apple's C library defines `__unused`. The headers that use it as a field name are included first.
 */
#if !defined(__unused) && defined(__OBJC__)
#include <netdb.h>
#include <signal.h>
#include <sys/stat.h>
#define __unused __attribute__((unused))
#endif

/** `typedef NS_ENUM(NSInteger, Colour) { … };`, or with no name and no `typedef`. */
#define NS_ENUM(...) NS_ENUM_PICK(__VA_ARGS__, NS_ENUM_NAMED, NS_ENUM_ANONYMOUS, )(__VA_ARGS__)
#define NS_ENUM_PICK(type, name, macro, ...) macro
#define NS_ENUM_ANONYMOUS(type) enum : type
#ifdef __cplusplus
/* C++ allows no fixed underlying type in a typedef, and its `|` does not return an enum type. */
#define NS_ENUM_NAMED(type, name) type name; enum : type
#else
#define NS_ENUM_NAMED(type, name) enum name : type name; enum name : type
#endif
#define NS_OPTIONS(type, name) NS_ENUM(type, name)
#define NS_CLOSED_ENUM(type, name) NS_ENUM(type, name)

#ifndef MIN
#define MIN(a, b) ({ __typeof__(a) min_a_ = (a); __typeof__(b) min_b_ = (b); min_b_ < min_a_ ? min_b_ : min_a_; })
#endif
#ifndef MAX
#define MAX(a, b) ({ __typeof__(a) max_a_ = (a); __typeof__(b) max_b_ = (b); max_a_ < max_b_ ? max_b_ : max_a_; })
#endif
#ifndef ABS
#define ABS(a) ({ __typeof__(a) abs_a_ = (a); abs_a_ < 0 ? -abs_a_ : abs_a_; })
#endif

typedef long NSInteger;
typedef unsigned long NSUInteger;
typedef double CGFloat;
typedef double NSTimeInterval;

#define NSIntegerMax LONG_MAX
#define NSIntegerMin LONG_MIN
#define NSUIntegerMax ULONG_MAX

/** The index that a search returns if there is no match. */
enum : NSInteger { NSNotFound = NSIntegerMax };

typedef NS_ENUM(NSInteger, NSComparisonResult) {
  NSOrderedAscending = -1,
  NSOrderedSame,
  NSOrderedDescending
};

/** Zones are accepted and ignored. */
typedef struct _NSZone NSZone;

/**
 * Stores the `size` and `alignment` of the first type in `types`, and returns a pointer past that
 * type. `size` and `alignment` may be NULL.
 */
FOUNDATION_EXPORT const char *NSGetSizeAndAlignment(const char *types, NSUInteger *size, NSUInteger *alignment);

@class NSString;
