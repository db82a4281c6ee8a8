// Checks called by the code that tests/generate/ivars.rs generates.
#include "support.h"

// One ivar, as the code compiled with its class sees it.
struct IvarAccessor {
  const char *name;
  // Sets all bits of the ivar. Returns its address, or NULL for a bit-field.
  char *(*set_all_bits)(void *object);
  size_t align;
};

// A class's own ivars, terminated by an entry whose name is NULL.
struct ClassLayout {
  const char *name;
  size_t size;
  const struct IvarAccessor *ivars;
};

#define DEFINE_SETTER_BYTES(C, ivar)                                           \
  static char *set_##C##_##ivar(void *object) {                                \
    return memset(&((C *)object)->ivar, 0xff, sizeof((C *)object)->ivar);      \
  }
#define DEFINE_SETTER_BITS(C, ivar)                                            \
  static char *set_##C##_##ivar(void *object) {                                \
    ((C *)object)->ivar = -1;                                                  \
    return NULL;                                                               \
  }
#define BYTES(C, ivar, T) {#ivar, set_##C##_##ivar, _Alignof(T)}
#define BITS(C, ivar, T) {#ivar, set_##C##_##ivar, 1}

// GUARD_BYTES after an instance are checked for out-of-bounds writes.
enum { GUARD_BYTES = 1024, MAX_ALIGNMENT = 256 };

// Returns a zeroed buffer of `size + GUARD_BYTES` with the bits of `ivar` set.
static inline char *create_ivar_mask(const struct IvarAccessor *ivar, size_t size) {
  void *mask;
  CHECK_EQ(posix_memalign(&mask, MAX_ALIGNMENT, size + GUARD_BYTES), 0);
  ivar->set_all_bits(memset(mask, 0, size + GUARD_BYTES));
  return mask;
}

// Checks that the runtime's layout, `loaded`, equals clang's static layout,
// `fixed`, bit for bit.
static inline void check_same_layout(const struct ClassLayout *loaded,
                                     const struct ClassLayout *fixed) {
  size_t size = class_getInstanceSize(objc_lookUpClass(loaded->name));
  if (size != fixed->size)
    FAIL("%s has size %zu, not %zu", loaded->name, size, fixed->size);
  for (size_t i = 0; loaded->ivars[i].name; i++) {
    char *actual = create_ivar_mask(&loaded->ivars[i], size);
    char *expected = create_ivar_mask(&fixed->ivars[i], size);
    if (memcmp(actual, expected, size + GUARD_BYTES))
      FAIL("%s.%s is at the wrong offset", loaded->name, loaded->ivars[i].name);
    free(actual);
    free(expected);
  }
}

// Adds the bits of `ivar` to `occupied`, and fails if any is already set.
static inline void mark_occupied_bits(char *occupied, const struct IvarAccessor *ivar, Class cls) {
  size_t size = class_getInstanceSize(cls);
  char *bits = create_ivar_mask(ivar, size);
  for (size_t i = 0; i < size + GUARD_BYTES; i++) {
    if (bits[i] & occupied[i])
      FAIL("in %s, %s overwrites byte %zu of %zu", class_getName(cls),
           ivar->name, i, size);
    occupied[i] |= bits[i];
  }
  free(bits);
}

// In instances of the last class of `chain`, checks that every ivar is aligned,
// is at its reflected offset, and overlaps no other ivar, isa or the heap.
static inline void check_superclass_chain(const struct ClassLayout **chain) {
  Class cls = Nil;
  for (const struct ClassLayout **layout = chain; *layout; layout++)
    cls = objc_lookUpClass((*layout)->name);
  size_t size = class_getInstanceSize(cls);
  char *occupied = memset(malloc(size + GUARD_BYTES), 0xff, size + GUARD_BYTES);
  memset(occupied + sizeof(Class), 0, size - sizeof(Class));
  // Several instances, so that alignment cannot be coincidental.
  id objects[8];
  for (size_t i = 0; i < COUNT(objects); i++)
    objects[i] = class_createInstance(cls, 16 * i);

  for (; *chain; chain++) {
    Class owner = objc_lookUpClass((*chain)->name);
    for (const struct IvarAccessor *ivar = (*chain)->ivars; ivar->name; ivar++) {
      mark_occupied_bits(occupied, ivar, cls);
      Ivar reflected = class_getInstanceVariable(owner, ivar->name);
      CHECK(reflected);
      for (size_t i = 0; i < COUNT(objects); i++) {
        char *address = ivar->set_all_bits(objects[i]);
        if ((uintptr_t)address % ivar->align)
          FAIL("in %s, %s is at %p, not aligned to %zu", class_getName(cls),
               ivar->name, address, ivar->align);
        if (address)
          CHECK_EQ(ivar_getOffset(reflected), address - (char *)objects[i]);
      }
    }
  }
  for (size_t i = 0; i < COUNT(objects); i++)
    object_dispose(objects[i]);
  free(occupied);
}
