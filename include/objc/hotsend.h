/*
 * Patches: sets of method changes that are applied atomically and reverted atomically.
 *
 * Patches stack, and can be reverted in any order. A patch affects only the specified class and its
 * subclasses, even if the method is inherited. For a class method, pass the metaclass. Only one
 * thread at a time may use a patch; other threads can send messages concurrently.
 */
#pragma once

#include "runtime-types.h"

OBJC_BEGIN_DECLS

typedef struct hotsend_patch hotsend_patch;

/** Creates an empty patch. */
hotsend_patch *hotsend_patch_create(void);

/**
 * Creates a patch from the categories of the shared library at `path`. Committing it loads the
 * library, whose classes stay registered. Reverting it does not undo the effects of +load methods.
 */
hotsend_patch *hotsend_patch_create_from_plugin(const char *path);

/*
 * The next three functions only record a change; hotsend_patch_commit() reports validation errors.
 * `types`, unless NULL, must match the type encoding of the method that `cls` defines or inherits.
 */

/** Adds a method that `cls` does not define itself. */
void hotsend_patch_add(hotsend_patch *patch, Class cls, SEL name, IMP imp, const char *types);

/** Replaces a method that `cls` defines or inherits. */
void hotsend_patch_replace(hotsend_patch *patch, Class cls, SEL name, IMP imp, const char *types);

/**
 * Like hotsend_patch_replace(), but `wrapper` can call `*next_imp`, which is set before `wrapper`
 * can run. Each call of it resolves to the current next implementation: an earlier patch, the
 * class's own method, or the superclass's. It stays callable after the patch is reverted.
 */
void hotsend_patch_wrap(hotsend_patch *patch, Class cls, SEL name, IMP wrapper, const char *types,
                        IMP *next_imp);

/** Applies all changes atomically, or none on failure. A reverted patch can be committed again. */
BOOL hotsend_patch_commit(hotsend_patch *patch);

/** Returns the error message of the last commit, or NULL. It is valid until the next commit. */
const char *hotsend_patch_error(const hotsend_patch *patch);

/**
 * Reverts all changes atomically. Calls that are running in the patch's methods continue. Returns
 * NO if `patch` is not committed.
 */
BOOL hotsend_patch_revert(hotsend_patch *patch);

/**
 * Blocks until every call that was running in a method of `patch` when it was reverted has returned
 * or thrown. It never returns if called from such a call, or if one was left with longjmp().
 * Ignores NULL.
 */
void hotsend_patch_wait(const hotsend_patch *patch);

/** Frees `patch`. If it is committed, its changes stay applied permanently. Ignores NULL. */
void hotsend_patch_destroy(hotsend_patch *patch);

OBJC_END_DECLS
