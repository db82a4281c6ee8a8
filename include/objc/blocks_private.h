/* The memory layout of blocks, for libraries that access their fields. */
#pragma once
#include <stdbool.h>
#include "Availability.h"

OBJC_BEGIN_DECLS

/**
 * Metadata shared by all copies of a block. If the block has no copy and dispose helpers,
 * `encoding` directly follows `size`.
 */
struct Block_descriptor {
  unsigned long reserved;
  unsigned long size;
  void (*copy_helper)(void *destination, void *source);
  void (*dispose_helper)(void *block);
  const char *encoding;
};

/** The header of a block. The captured variables follow it. */
struct Block_layout {
  void *isa;
  int flags;
  /** Reserved for the runtime. */
  int reserved;
  void (*invoke)(void *block, ...);
  struct Block_descriptor *descriptor;
};

/** A legacy block layout, through which libdispatch reads `Block_invoke`. */
struct Block_basic {
  void *isa;
  int Block_flags;
  int Block_size;
  void (*Block_invoke)(void *block);
  void (*Block_copy)(void *destination, void *source);
  void (*Block_dispose)(void *block);
};

/** Retains the heap block `block` unless it is deallocating. Returns true if it was retained. */
bool _Block_tryRetain(const void *block);

/** Returns true if the last reference to the heap block `block` was released; false for NULL. */
bool _Block_isDeallocating(const void *block);

OBJC_END_DECLS
