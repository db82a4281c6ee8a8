// Exercises each dispatch path to the methods that tests/generate/signatures.rs generates.
#include "generated/values.h"
#include <objc/message.h>

static id last_receiver;
static SEL last_selector;
static long clobber_count;

#define READ_VARIADIC(T, name) T name = va_arg(rest, T)

static void record_call(id receiver, SEL selector) {
  last_receiver = receiver;
  last_selector = selector;
}

// Overwrites every register that can carry an argument, at its full width.
static void clobber_registers(void) {
  clobber_count++;
#if defined(__x86_64__)
#if defined(__AVX512F__)
#define SET_ALL_BITS "vpternlogd $0xff, %%zmm\\n, %%zmm\\n, %%zmm\\n"
#elif defined(__AVX__)
#define SET_ALL_BITS "vcmptrueps %%ymm\\n, %%ymm\\n, %%ymm\\n"
#else
#define SET_ALL_BITS "pcmpeqd %%xmm\\n, %%xmm\\n"
#endif
  __asm__ volatile(".irp n,0,1,2,3,4,5,6,7\n" SET_ALL_BITS "\n.endr\n"
                   ".irp r,rax,rdi,rsi,rdx,rcx,r8,r9\nmov $0, %%\\r\n.endr" ::
                       : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",
                         "xmm7", "rax", "rdi", "rsi", "rdx", "rcx", "r8", "r9");
#elif defined(__aarch64__)
  __asm__ volatile(".irp n,0,1,2,3,4,5,6,7\nmovi v\\n\\().16b, 0xff\n"
                   "mov x\\n, 0\n.endr\nmov x8, 0" ::
                       : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "x0",
                         "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8");
#else
#error "no list of argument registers for this CPU"
#endif
}

// Implements the methods. It is a root class, so class objects respond too.
__attribute__((objc_root_class))
@interface Target {
  Class isa;
}
@end
@implementation Target
+ (void)initialize {
  clobber_registers();
}
@end

@interface TargetSubclass : Target
@end
@implementation TargetSubclass
@end

static id target;

@interface Resolver : Root
@end
@implementation Resolver
+ (BOOL)resolveInstanceMethod:(SEL)selector {
  Method method = class_getInstanceMethod(object_getClass(target), selector);
  CHECK(class_addMethod(self, selector, method_getImplementation(method),
                        method_getTypeEncoding(method)));
  clobber_registers();
  return YES;
}
@end

@interface Forwarder : Root
@end
@implementation Forwarder
- (id)forwardingTargetForSelector:(SEL)selector {
  clobber_registers();
  return target;
}
@end

@interface ForwarderSubclass : Forwarder
@end
@implementation ForwarderSubclass
@end

static id create_instance(const char *name) {
  return class_createInstance(objc_lookUpClass(name), 0);
}

static id create_uninitialized_class(SEL selector) {
  Class cls =
      objc_allocateClassPair(object_getClass(target), sel_getName(selector), 0);
  objc_registerClassPair(cls);
  return cls;
}

// `statement` must call `selector` on `receiver`, after at least `min_clobber_count` methods that
// clobber the registers.
#define CHECK_DISPATCH(name, statement, receiver, min_clobber_count)           \
  dispatch_path = name;                                                        \
  record_call(nil, NULL);                                                      \
  clobber_count = 0;                                                           \
  statement;                                                                   \
  if (last_receiver != (receiver) || clobber_count < (min_clobber_count) ||    \
      (last_receiver && !sel_isEqual(last_selector, selector)))                \
  FAIL("%s was dispatched incorrectly on %s", sel_getName(selector), dispatch_path)

static void check_all_dispatch_paths(SEL selector, void (*send)(Target *),
                             SEL send_to_super) {
  void (*perform)(id, SEL) = (void (*)(id, SEL))objc_msgSend;
  target = create_instance("Target");
  id subclass_instance = create_instance("TargetSubclass"), forwarder_subclass_instance = create_instance("ForwarderSubclass");
  id resolver = create_instance("Resolver"), forwarder = create_instance("Forwarder");
  id cls = create_uninitialized_class(selector);

  CHECK_DISPATCH("a cold send", send(target), target, 0);
  CHECK_DISPATCH("a send that runs +initialize", send(cls), cls, 1);
  CHECK_DISPATCH("a resolved send", send(resolver), resolver, 1);
  // Enough rounds to overflow the x87 stack if each call leaks one value.
  for (int round = 0; round < 9; round++) {
    CHECK_DISPATCH("a warm send", send(target), target, 0);
    CHECK_DISPATCH("a forwarded send", send(forwarder), target, 1);
    CHECK_DISPATCH("a super send", perform(subclass_instance, send_to_super), subclass_instance, 0);
    CHECK_DISPATCH("a forwarded super send", perform(forwarder_subclass_instance, send_to_super), target, 1);
    CHECK_DISPATCH("a send to nil", send(nil), nil, 0);
  }

  id objects[] = {target, subclass_instance, forwarder_subclass_instance, resolver, forwarder};
  for (size_t i = 0; i < COUNT(objects); i++)
    object_dispose(objects[i]);
}
