// Sends, +initialize, resolvers and the forwarding hooks.
// test: runtime gcc
#include "support.h"
#include <objc/message.h>

typedef struct {
  long words[5];
} Big;

@interface Root (Unimplemented)
- (long)resolved;
- (long)missing:(long)number;
- (long)missingToo;
- (void)unimplemented;
@end

static int parents_initialized, children_initialized;

@interface Parent : Root
@end
@implementation Parent
+ (void)initialize {
  parents_initialized++;
}
+ (int)generation {
  return 1;
}
- (int)generation {
  return 10;
}
- (Big)big:(double)number {
  return (Big){{1, 2, 3, 4, number}};
}
@end

@interface Child : Parent
@end
@implementation Child
+ (void)initialize {
  CHECK_EQ(parents_initialized, 1);
  children_initialized++;
}
+ (int)generation {
  return [super generation] + 1;
}
- (int)generation {
  return [super generation] + 10;
}
- (long)missing:(long)number {
  return [super missing:number] + 1;
}
@end

// A category finds its superclass by name.
@interface Child (Extra)
+ (int)inherited;
- (int)inherited;
@end
@implementation Child (Extra)
+ (int)inherited {
  return [super generation];
}
- (int)inherited {
  return [super generation];
}
@end

@interface Plain : Parent
@end
@implementation Plain
@end

static long return_seven(id self, SEL _cmd) { return 7; }
static long double_number(id self, SEL _cmd, long number) { return 2 * number; }

@interface InstanceResolver : Root
@end
@implementation InstanceResolver
+ (BOOL)resolveInstanceMethod:(SEL)sel {
  return sel_isEqual(sel, @selector(resolved)) &&
         class_addMethod(self, sel, (IMP)return_seven, "q@:");
}
@end

@interface ClassResolver : Root
@end
@implementation ClassResolver
+ (BOOL)resolveClassMethod:(SEL)sel {
  return class_addMethod(object_getClass(self), sel, (IMP)return_seven, "q@:");
}
@end

static id hook_receiver;
static int hook_calls;

static IMP forward_by_receiver(id receiver, SEL sel) {
  hook_receiver = receiver;
  hook_calls++;
  return sel_isEqual(sel, @selector(missing:)) ? (IMP)double_number : NULL;
}

static IMP forward_by_selector(SEL sel) { return (IMP)return_seven; }

int main(void) {
  CHECK(dlsym(RTLD_DEFAULT, "objc_msgSend")); // GCC's own library has none.

  CHECK_EQ(parents_initialized, 0);
  Child *child = [Child new];
  CHECK_EQ(children_initialized, 1);
  for (int round = 0; round < 2; round++) {
    CHECK_EQ([Child generation], 2);
    CHECK_EQ([child generation], 20);
    CHECK_EQ([Child inherited], 1);
    CHECK_EQ([child inherited], 10);
    CHECK_EQ([child big:5].words[4], 5);
    CHECK_EQ([(Child *)nil generation], 0);
  }

  // class_respondsToSelector initialises the class, and +initialize is
  // inherited.
  CHECK(class_respondsToSelector(objc_getClass("Plain"), @selector(big:)));
  CHECK_EQ(parents_initialized, 2);

  InstanceResolver *resolver = [InstanceResolver new];
  CHECK_EQ([resolver resolved], 7);
  CHECK(!class_getInstanceMethod([InstanceResolver class], @selector(unimplemented)));
  CHECK(class_getClassMethod([ClassResolver class], @selector(resolved)));

  CHECK_ABORTS([child unimplemented], "Child", "unimplemented");
  CHECK_ABORTS(((Class(*)(const char *))dlsym(RTLD_DEFAULT, "objc_get_class"))(
                   "Absent"),
               "Absent");

  // The hooks supply the lookup result, which is never cached.
  __objc_msg_forward2 = forward_by_receiver;
  __objc_msg_forward = forward_by_selector;
  CHECK(objc_msg_lookup(resolver, @selector(missing:)) == (IMP)double_number);
  CHECK(hook_receiver == resolver);
  CHECK_EQ([resolver missing:21], 42);
  CHECK_EQ([child missing:21], 43);
  CHECK(hook_receiver == child);
  CHECK_EQ([resolver missingToo], 7);
  CHECK_EQ(hook_calls, 4);
  CHECK(class_getMethodImplementation([InstanceResolver class], @selector(missing:)) ==
        (IMP)double_number);
  CHECK(hook_receiver == nil);

  method_exchangeImplementations(
      class_getInstanceMethod([Child class], @selector(generation)),
      class_getInstanceMethod([Child class], @selector(inherited)));
  CHECK_EQ([child generation], 10);
  CHECK_EQ([child inherited], 20);
  [child release];
  [resolver release];
  return 0;
}
