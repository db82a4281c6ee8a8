/* Linkage and attribute macros that the other headers use. */
#pragma once

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#ifdef __cplusplus
#define OBJC_BEGIN_DECLS extern "C" {
#define OBJC_END_DECLS }
#define OBJC_EXPORT extern "C"
#else
#define OBJC_BEGIN_DECLS
#define OBJC_END_DECLS
#define OBJC_EXPORT extern
#endif

/** Marks a function that Apple's runtime lacks. With STRICT_MACOS_X, calling it is an error. */
#ifdef STRICT_MACOS_X
#define OBJC_NONPORTABLE __attribute__((error("Apple's runtime has no such function")))
#else
#define OBJC_NONPORTABLE
#endif

#if defined(__OBJC__) && defined(__clang__)
/** The caller owns the result, and ARC releases it. */
#define OBJC_RETURNS_RETAINED __attribute__((ns_returns_retained))
/** Declares a class with no superclass. Must precede its @interface. */
#define OBJC_ROOT_CLASS __attribute__((objc_root_class))
#else
#define OBJC_RETURNS_RETAINED
#define OBJC_ROOT_CLASS
#endif

#if !__has_feature(objc_arc) && !defined(__unsafe_unretained)
#define __unsafe_unretained
#endif

/* For sources written against libobjc2's headers. */
#define OBJC_PUBLIC
#define OBJC_DEPRECATED
#ifndef BLOCKS_EXPORT
#define BLOCKS_EXPORT OBJC_EXPORT
#endif
