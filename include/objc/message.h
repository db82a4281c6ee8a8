/* Message sending from C. Cast each variadic function to the method's actual type. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

/** Indicates that the runtime provides objc_msgSend(). */
#ifndef __GNUSTEP_MSGSEND__
#define __GNUSTEP_MSGSEND__
#endif

/** The receiver of a message to `super`, and the class where method lookup starts. */
struct objc_super {
  __unsafe_unretained id receiver;
  __unsafe_unretained Class super_class;
};

/** Sends a message. If `self` is nil, does nothing and returns zero. */
id objc_msgSend(id self, SEL selector, ...);

/** Variant of objc_msgSend() for a result that is returned in memory. */
void objc_msgSend_stret(id self, SEL selector, ...);

/** Variant of objc_msgSend() for a `long double` result. */
long double objc_msgSend_fpret(id self, SEL selector, ...);

#ifdef __x86_64__
/** Variant of objc_msgSend() for a `_Complex long double` result. */
__extension__ _Complex long double objc_msgSend_fp2ret(id self, SEL selector, ...);
#endif

/** Sends a message to `super`. */
id objc_msgSendSuper(struct objc_super *target, SEL selector, ...);

/** Variant of objc_msgSendSuper() for a result that is returned in memory. */
void objc_msgSendSuper_stret(struct objc_super *target, SEL selector, ...);

/** Calls `method` on `receiver`, with no lookup. Neither may be NULL. */
id method_invoke(id receiver, Method method, ...);

/** Variant of method_invoke() for a result that is returned in memory. */
void method_invoke_stret(id receiver, Method method, ...);

/* Method lookup */

/** Returns the IMP for a message, never NULL. For a nil `receiver`, the IMP returns zero. */
IMP objc_msg_lookup(id receiver, SEL selector) OBJC_NONPORTABLE;

/** Like objc_msg_lookup(), but a forwarding target may replace `*receiver`. */
IMP objc_msg_lookup2(id *receiver, SEL selector) OBJC_NONPORTABLE;

/** Like objc_msg_lookup(), for a message to `super`. */
IMP objc_msg_lookup_super(struct objc_super *target, SEL selector) OBJC_NONPORTABLE;

/**
 * Sends +initialize to `object` if it is a class, or else to its class, unless it has already been
 * sent. Ignores nil.
 */
void objc_send_initialize(id object) OBJC_NONPORTABLE;

/* Forwarding */

/** Forwards a message as if no method matched. It can be installed as a method's IMP. */
id _objc_msgForward(id receiver, SEL selector, ...);

/** Variant of _objc_msgForward() for a result that is returned in memory. */
void _objc_msgForward_stret(id receiver, SEL selector, ...);

/**
 * Sets the functions that receive forwarded messages with their original arguments. NULL removes a
 * handler. On aarch64, where a result in memory does not shift the arguments, `handler` receives
 * all forwarded messages.
 */
void objc_setForwardHandler(void *handler, void *stretHandler);

OBJC_END_DECLS
