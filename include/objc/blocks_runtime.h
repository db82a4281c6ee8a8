/* Block copying and introspection. */
#pragma once
#include <stdbool.h>
#include "Availability.h"

OBJC_BEGIN_DECLS

/** Copies `block` to the heap if it is a stack block, or else retains it. Returns NULL for NULL. */
void *_Block_copy(const void *block);

/** Releases a reference returned by _Block_copy(). Ignores NULL. */
void _Block_release(const void *block);

/**
 * Calls _Block_copy() and preserves the block's type. Variadic, because a block literal can contain
 * commas.
 */
#define Block_copy(...) ((__typeof__(__VA_ARGS__))_Block_copy((const void *)(__VA_ARGS__)))

/** Calls _Block_release() on a block of any type. */
#define Block_release(...) _Block_release((const void *)(__VA_ARGS__))

/** Returns true if the compiler emitted a type encoding for `block`; false for NULL. */
bool _Block_has_signature(void *block);

/** Returns the type encoding of `block`, or NULL if it has none or `block` is NULL. */
const char *_Block_signature(void *block);

/** Alias of _Block_signature(). */
const char *block_getType_np(const void *block) OBJC_NONPORTABLE;

OBJC_END_DECLS
