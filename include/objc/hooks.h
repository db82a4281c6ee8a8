/* Runtime hooks for Foundation implementations. No hook is called with a lock held. */
#pragma once
#include "slot.h"

OBJC_BEGIN_DECLS

/* Loading */

/** Called when objc_getClass() cannot find `name`. Returns the class, or Nil. */
extern Class (*_objc_lookup_class)(const char *name);

/** Called for each loaded class, with a NULL `category`, and for each loaded category. */
extern void (*_objc_load_callback)(Class cls, struct objc_category *category);

/* Hooks for an unrecognized selector, in call order */

/**
 * Returns a replacement receiver, or nil. If set, it is called instead of the method resolvers and
 * -forwardingTargetForSelector:.
 */
extern id (*objc_proxy_lookup)(id receiver, SEL selector);

/** Returns the IMP to call for this message only. */
extern IMP (*__objc_msg_forward2)(id receiver, SEL selector);

/** Like __objc_msg_forward2, but returns a slot, for objc_msg_lookup_sender(). */
extern struct objc_slot *(*__objc_msg_forward3)(id receiver, SEL selector);

/*
 * Returns the IMP for a message whose type encoding differs from its method's, or NULL to use the
 * method's IMP. Set it before the first send. While either hook is set, selector names with several
 * signatures are not cached.
 */

extern IMP (*_objc_selector_type_mismatch2)(Class cls, SEL selector, struct objc_slot2 *slot);

extern struct objc_slot *(*_objc_selector_type_mismatch)(Class cls, SEL selector,
                                                         struct objc_slot *slot);

/* Exceptions */

/** Called with an uncaught exception before the process aborts. */
extern void (*_objc_unexpected_exception)(id exception);

/** Returns the class whose instances box foreign exceptions of `exceptionClass`, or Nil. */
extern Class (*_objc_class_for_boxing_foreign_exception)(int64_t exceptionClass);

/* Weak references */

/**
 * Called on a weak load of an object that implements its own reference counting. Returns `object`,
 * or nil if it is deallocating.
 */
extern id (*_objc_weak_load)(id object);

/* Tracing */

/** The callback that a tracing build of libobjc2 calls before and after each message. */
typedef IMP (*objc_tracing_hook)(id receiver, SEL selector, IMP imp, int returning, void *result);

/** Returns ENOTSUP, because OBJC_CAP_TRACING is unsupported. */
int objc_registerTracingHook(SEL selector, objc_tracing_hook hook) OBJC_NONPORTABLE;

OBJC_END_DECLS
