// The hooks that Foundation libraries use for forwarding. In a non-PIE program,
// these variables are copy-relocated into the executable.
#include "constant_methods.h"
#include <objc/hooks.h>

static int resolutions, redirections, proxy_lookups, forwards;
static id proxy_target;

@interface Plain : Root
@end
@implementation Plain
+ (BOOL)resolveInstanceMethod:(SEL)selector {
  resolutions++;
  return NO;
}
- (id)forwardingTargetForSelector:(SEL)selector {
  redirections++;
  return nil;
}
@end

@interface Plain (Unimplemented)
- (long)missing;
- (long)resolvable;
- (long)proxied;
@end

@interface ProxyTarget : Root
@end
@implementation ProxyTarget
- (long)proxied {
  CHECK(self == proxy_target);
  return 20;
}
@end

// Returns a different IMP on each call, as for a single-use closure.
static IMP get_forwarding_imp(id receiver, SEL selector) {
  CHECK(object_getClass(receiver) == [Plain class]);
  CHECK(sel_isEqual(selector, @selector(missing)));
  CHECK_STR(sel_getType_np(selector), CONSTANT_METHOD_TYPES);
  return get_constant_imp(++forwards);
}

static struct objc_slot *get_forwarding_slot(id receiver, SEL selector) {
  static struct objc_slot slot;
  slot.method = get_forwarding_imp(receiver, selector);
  return &slot;
}

static id find_proxy(id receiver, SEL selector) {
  proxy_lookups++;
  if (sel_isEqual(selector, @selector(proxied)))
    return proxy_target;
  if (!sel_isEqual(selector, @selector(resolvable)))
    return nil;
  add_constant_method(object_getClass(receiver), selector, 21);
  return receiver;
}

static void check_each_send_is_forwarded(Plain *plain) {
  resolutions = redirections = proxy_lookups = forwards = 0;
  for (int send = 1; send <= 3; send++)
    CHECK_EQ([plain missing], send);
}

int main(void) {
  Plain *plain = INSTANCE(Plain);
  proxy_target = INSTANCE(ProxyTarget);

  __objc_msg_forward2 = get_forwarding_imp;
  __objc_msg_forward3 = get_forwarding_slot;
  check_each_send_is_forwarded(plain);
  CHECK(resolutions > 0 && redirections == 3);

  SEL missing = sel_registerTypedName_np("missing", CONSTANT_METHOD_TYPES);
  uint64_t version = 1;
  id receiver = plain;
  IMP imp = objc_slot_lookup_version(&receiver, missing, &version)->method;
  CHECK_EQ(call_imp(imp, receiver, missing), 4);
  CHECK_EQ(version, 0);
  imp = objc_msg_lookup_sender(&receiver, missing, nil)->method;
  CHECK_EQ(call_imp(imp, receiver, missing), 5);
  CHECK_EQ(call_imp(objc_msg_lookup(plain, missing), plain, missing), 6);
  CHECK_EQ(call_imp((IMP)_objc_msgForward, plain, missing), 7);
  CHECK(!class_respondsToSelector([Plain class], missing));

  // The proxy hook replaces the resolver and the forwarding target.
  objc_proxy_lookup = find_proxy;
  check_each_send_is_forwarded(plain);
  CHECK(proxy_lookups == 3 && !resolutions && !redirections);
  for (int send = 0; send < 3; send++) {
    CHECK_EQ([plain proxied], 20);
    CHECK_EQ([plain resolvable], 21);
  }
  CHECK(proxy_lookups == 3 + 3 + 1 && forwards == 3);
}
