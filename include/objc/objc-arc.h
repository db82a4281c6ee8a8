/* Reference counting, autorelease pools and weak references. Any object argument may be nil. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/* Reference counting. The functions that return an object return their argument. */

/** Increments the reference count of `object`. */
id objc_retain(id object);

/** Decrements the reference count of `object`, and sends -dealloc if it reaches zero. */
void objc_release(id object);

/** Retains `value`, stores it in `*location`, and releases the previous value. */
id objc_storeStrong(id *location, id value);

/** Returns a heap copy of a stack block; retains any other block. */
id objc_retainBlock(id block);

/*
 * Direct access to the reference count, for a root class's -retain and -release. These functions
 * send neither message.
 */

/** Increments the reference count of `object`. */
id objc_retain_fast_np(id object) OBJC_NONPORTABLE;

/** Decrements the reference count of `object`, and sends -dealloc if it reaches zero. */
void objc_release_fast_np(id object) OBJC_NONPORTABLE;

/**
 * Decrements the reference count. Returns YES if it reaches zero; the caller must then send
 * -dealloc.
 */
BOOL objc_release_fast_no_destroy_np(id object) OBJC_NONPORTABLE;

/** Returns the reference count of `object`, or 0 for nil. */
size_t object_getRetainCount_np(id object) OBJC_NONPORTABLE;

/* Autorelease pools */

/** Pushes an autorelease pool on the calling thread, and returns its token. */
void *objc_autoreleasePoolPush(void);

/** Releases every object that the calling thread autoreleased since `token` was pushed. */
void objc_autoreleasePoolPop(void *token);

/** Transfers one reference to `object` to the innermost autorelease pool. */
id objc_autorelease(id object);

/** Retains `object`, then autoreleases it. */
id objc_retainAutorelease(id object);

/** Returns the number of references in the calling thread's autorelease pools. */
unsigned long objc_arc_autorelease_count_np(void) OBJC_NONPORTABLE;

/** Returns the number of references to `object` in the calling thread's autorelease pools. */
unsigned long objc_arc_autorelease_count_for_object_np(id object) OBJC_NONPORTABLE;

/*
 * Return-value optimization. If both the callee and the caller use these functions, the reference
 * bypasses the autorelease pool.
 */

/** Autoreleases a value that is about to be returned. */
id objc_autoreleaseReturnValue(id object);

/** Retains `object`, then acts as objc_autoreleaseReturnValue(). */
id objc_retainAutoreleaseReturnValue(id object);

/** Retains a value that has just been returned. */
id objc_retainAutoreleasedReturnValue(id object);

/** Claims a value that has just been returned, without retaining it. */
id objc_unsafeClaimAutoreleasedReturnValue(id object);

/* Weak variables. Their representation is private: access them only through these functions. */

/**
 * Initializes a weak variable in uninitialized memory at `location`. Returns `value`, or nil if
 * `value` is deallocating.
 */
id objc_initWeak(id *location, id value);

/**
 * Stores `value` in `*location`, which is an initialized weak variable or contains nil. Returns
 * `value`, or nil if `value` is deallocating.
 */
id objc_storeWeak(id *location, id value);

/** Returns the referent of `*location`, retained, or nil if its deallocation has begun. */
id objc_loadWeakRetained(id *location);

/** Like objc_loadWeakRetained(), but autoreleases the result. */
id objc_loadWeak(id *location);

/** Initializes the weak variable `destination` with the referent of `source`. */
void objc_copyWeak(id *destination, id *source);

/** Like objc_copyWeak(), and sets `source` to nil. */
void objc_moveWeak(id *destination, id *source);

/** Destroys the weak variable at `location`. */
void objc_destroyWeak(id *location);

/** Clears the weak references to a deallocating `object`. Returns NO if it is not deallocating. */
BOOL objc_delete_weak_refs(id object) OBJC_NONPORTABLE;

OBJC_END_DECLS
