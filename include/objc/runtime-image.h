/* The image (executable or shared library) that defines each class. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/**
 * Returns the path of the image that defines `cls`, or NULL if `cls` is Nil or was created at run
 * time.
 */
const char *class_getImageName(Class cls);

/**
 * Stores the image name of `cls` in `*outName` and returns YES, or returns the result of the
 * previous hook.
 */
typedef BOOL (*objc_hook_getImageName)(Class cls, const char **outName);

/** Adds a hook to class_getImageName(), as objc_setHook_getClass() does to objc_getClass(). */
void objc_setHook_getImageName(objc_hook_getImageName hook, objc_hook_getImageName *outPrevious);

/** Returns the paths of the images that define classes. Free the array, not the paths. */
const char **objc_copyImageNames(unsigned int *outCount);

/**
 * Returns the names of the classes in the image at path `image`, or NULL if `image` is unknown or
 * NULL.
 */
const char **objc_copyClassNamesForImage(const char *image, unsigned int *outCount);

/** Selects the classes created at run time, as the `image` of objc_enumerateClasses(). */
#define OBJC_DYNAMIC_CLASSES ((const void *)-1)

#ifdef __BLOCKS__
/**
 * Calls `block` with each class of `image` that matches `namePrefix`, `conformingTo` and
 * `subclassing`, until it sets `*stop`. `image` is a handle from dlopen(), an image's base address,
 * OBJC_DYNAMIC_CLASSES, or NULL for the caller's image. A class is not its own subclass. A NULL
 * filter matches every class; a NULL `block` is ignored.
 */
void objc_enumerateClasses(const void *image, const char *namePrefix, Protocol *conformingTo,
                           Class subclassing, void (^block)(Class cls, BOOL *stop))
    __attribute__((not_tail_called));
#endif

OBJC_END_DECLS
