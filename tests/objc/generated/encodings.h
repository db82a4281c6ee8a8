// Checks called by the code that tests/generate/encodings.rs generates.
#include "support.h"
#include <objc/encoding.h>
#include <stddef.h>

static struct objc_struct_layout layout;
static const char *current_encoding;

static void check_type(const char *type, size_t size, size_t align) {
  if (objc_sizeof_type(type) != size || objc_alignof_type(type) != align)
    FAIL("%s has size %zu and alignment %zu, not %zu and %zu", type, size,
         align, objc_sizeof_type(type), objc_alignof_type(type));
  CHECK_STR(objc_skip_typespec(type), "");
}

static void check_field(size_t offset, size_t size, size_t align) {
  unsigned actual_offset, actual_align;
  const char *type;
  CHECK(objc_layout_structure_next_member(&layout));
  objc_layout_structure_get_info(&layout, &actual_offset, &actual_align, &type);
  if (actual_offset != offset || actual_align != align ||
      objc_sizeof_type(type) != size)
    FAIL("in %s, the field at %zu is reported at %u, aligned to %u, as %s",
         current_encoding, offset, actual_offset, actual_align, type);
}

#define CHECK_TYPE(T) check_type(@encode(T), sizeof(T), _Alignof(T))
#define BEGIN_LAYOUT(T) objc_layout_structure(current_encoding = @encode(T), &layout)
#define CHECK_FIELD(T, field)                                                  \
  check_field(offsetof(T, field), sizeof(((T *)0)->field),                     \
              _Alignof(__typeof__(((T *)0)->field)))
