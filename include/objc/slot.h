/* Method lookups whose results the caller can cache. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/** A method's IMP. It can be cached while objc_method_cache_version is unchanged. */
struct objc_slot2 {
  IMP method;
};

/** The legacy slot struct, which has more fields. */
struct objc_slot {
  /** The class that defines the method. */
  __unsafe_unretained Class owner;
  /** For the caller's use. */
  __unsafe_unretained Class cachedFor;
  const char *types;
  /** 0 if the slot must not be cached. */
  int version;
  IMP method;
  SEL selector;
};

/** Incremented by every change that can alter the result of a lookup. */
#if (defined(__cplusplus) || defined(__OBJC__)) && !defined(__clang__)
extern volatile uint64_t objc_method_cache_version;
#else
__extension__ extern _Atomic(uint64_t) objc_method_cache_version;
#endif

/**
 * Returns the slot for `selector` in instances of `cls`; NULL if there is none, or for NULL. Unless
 * `version` is NULL, stores in it the objc_method_cache_version for which the slot is valid, or 0
 * if the slot must not be cached.
 */
struct objc_slot2 *objc_get_slot2(Class cls, SEL selector, uint64_t *version) OBJC_NONPORTABLE;

/**
 * Like objc_get_slot2(), for a message to `*receiver`, so it never returns NULL. A forwarding
 * target may replace `*receiver`.
 */
struct objc_slot2 *objc_slot_lookup_version(id *receiver, SEL selector,
                                            uint64_t *version) OBJC_NONPORTABLE;

/** Like objc_get_slot2(), but returns a legacy slot. */
struct objc_slot *objc_get_slot(Class cls, SEL selector) OBJC_NONPORTABLE;

/** Like objc_slot_lookup_version(), but returns a legacy slot. `sender` is unused. */
struct objc_slot *objc_msg_lookup_sender(id *receiver, SEL selector, id sender) OBJC_NONPORTABLE;

OBJC_END_DECLS
