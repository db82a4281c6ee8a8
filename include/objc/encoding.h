/*
 * Type encoding parsers. For a NULL encoding, a size result is 0 and a string result is NULL. A
 * malformed encoding terminates the process with an error message.
 */
#pragma once
#include "runtime.h"

OBJC_BEGIN_DECLS

/**
 * Returns the size of the first type in `type`. A type of unknown size is treated as void: size 0,
 * alignment 1.
 */
size_t objc_sizeof_type(const char *type);

/** Returns the alignment of the first type in `type`. */
size_t objc_alignof_type(const char *type);

/** Returns the size of the first type in `type`, rounded up to its alignment. */
size_t objc_aligned_size(const char *type);

/** Returns the size of the first type in `type`, rounded up to a multiple of the word size. */
size_t objc_promoted_size(const char *type);

/** Returns a pointer past any leading qualifiers in `type`. */
const char *objc_skip_type_qualifiers(const char *type);

/** Returns a pointer past the first type in `type`. */
const char *objc_skip_typespec(const char *type);

/** Returns a pointer past the first type in `type` and its frame offset. */
const char *objc_skip_argspec(const char *type);

/** Returns the leading qualifiers of `type` as a bitwise OR of the _F_* flags. */
unsigned int objc_get_type_qualifiers(const char *type);

#define _F_CONST 0x01
#define _F_IN 0x01
#define _F_OUT 0x02
#define _F_INOUT 0x03
#define _F_BYCOPY 0x04
#define _F_BYREF 0x08
#define _F_ONEWAY 0x10
#define _F_GCINVISIBLE 0x20

/** Alias of method_getNumberOfArguments(). */
unsigned int method_get_number_of_arguments(Method method);

/**
 * An iterator over the members of a struct. The caller allocates it and must not access its fields.
 */
struct objc_struct_layout {
  const char *original_type;
  const char *type;
  const char *prev_type;
  unsigned int record_size;
  unsigned int record_align;
};

/** Initializes `layout` to point before the first member of the struct or union `type`. */
void objc_layout_structure(const char *type, struct objc_struct_layout *layout);

/** Advances `layout` to the next member. Returns NO after the last member. */
BOOL objc_layout_structure_next_member(struct objc_struct_layout *layout);

/** Stores the current member's `offset`, `alignment` and `type`. Each pointer may be NULL. */
void objc_layout_structure_get_info(struct objc_struct_layout *layout, unsigned int *offset,
                                    unsigned int *alignment, const char **type);

OBJC_END_DECLS
