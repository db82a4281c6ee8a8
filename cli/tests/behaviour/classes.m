// The object model and class introspection.
#import <objc/message.h>

#include "foundation/raises.h"

@protocol Marked
@end

@interface P : NSObject
@property(copy) NSString *name;
@end
@implementation P
@end

@interface P (Extra) <Marked>
@property(readonly) int extra;
@end
@implementation P (Extra)
- (int)extra { return 1; }
+ (int)more { return 2; }
@end

@interface Greeter : NSObject
@end
@implementation Greeter
- (void)hello {}
+ (void)happy {}
+ (id)me { return self; }
@end

@implementation NSObject (Foo)
- (int)foo { return 7; }
@end

static Class get_isa(id object) { return object_getClass(object); }

static void test_isa_and_superclass_pointers_form_hierarchy(void) {
  P *p = [P new];
  Class meta = get_isa(P.class), root_meta = get_isa(NSObject.class);
  CHECK(*(void **)(__bridge void *)p == (__bridge void *)P.class);
  CHECK(objc_getClass("P") == P.class && objc_getMetaClass("P") == meta);
  CHECK(class_isMetaClass(meta) && meta != root_meta);
  CHECK(get_isa(meta) == root_meta && get_isa(root_meta) == root_meta);
  CHECK(class_getSuperclass(meta) == root_meta && class_getSuperclass(root_meta) == NSObject.class);
  CHECK_EQ([NSObject foo] + [[NSObject new] foo], 14);
}

static void test_reflection_lists_class_members(void) {
  unsigned count;
  Ivar *ivars = class_copyIvarList(P.class, &count);
  CHECK_EQ(count, 1);
  CHECK_STR(ivar_getName(ivars[0]), "_name");
  CHECK_STR(ivar_getTypeEncoding(ivars[0]), "@\"NSString\"");
  CHECK_EQ(ivar_getOffset(ivars[0]), 8);
  CHECK_EQ(class_getInstanceSize(P.class), 16);
  free(ivars);
  free(class_copyPropertyList(P.class, &count));
  CHECK_EQ(count, 2);
  free(class_copyProtocolList(P.class, &count));
  CHECK_EQ(count, 1);
  Method *methods = class_copyMethodList(Greeter.class, &count);
  CHECK(count == 1 && sel_isEqual(method_getName(methods[0]), @selector(hello)));
  free(methods);

  CHECK([P instancesRespondToSelector:@selector(name)] && [P instancesRespondToSelector:@selector(setName:)]);
  CHECK_EQ([P new].extra + [P more], 3);
  CHECK([(id)@protocol(Marked) isKindOfClass:NSObject.class]);
  class_setVersion(P.class, 3);
  CHECK_EQ([P version], 3);
}

static long get_doubled_code(NSError *self, SEL _cmd) { return 2 * self.code; }

static void test_runtime_class_accepts_ivars_and_methods(void) {
  Class class = objc_allocateClassPair(NSError.class, "RuntimeError", 0);
  CHECK(class_addIvar(class, "early", 4, 2, "i"));
  CHECK(class_addMethod(class, @selector(report), (IMP)get_doubled_code, "v@"));
  CHECK(class_addMethod(class, @selector(untyped), (IMP)get_doubled_code, NULL));
  objc_registerClassPair(class);
  CHECK(!class_addIvar(class, "late", 4, 2, "i"));
  NSError *error = [[class alloc] initWithDomain:@"domain" code:21 userInfo:nil];
  [error setValue:@5 forKey:@"early"];
  CHECK_OBJECT([error valueForKey:@"early"], @5);
  CHECK_EQ(((long (*)(id, SEL))objc_msgSend)(error, @selector(report)), 42);
  CHECK_EQ(((long (*)(id, SEL))objc_msgSend)(error, @selector(untyped)), 42);
}

static void test_kind_and_member_checks_follow_hierarchy(void) {
  P *p = [P new];
  NSObject *object = [NSObject new];
  CHECK(p.class == get_isa(p) && [P class] == objc_getClass("P") && [Greeter me] == Greeter.class);
  CHECK([(id)NSObject.class isKindOfClass:NSObject.class] && ![(id)NSObject.class isMemberOfClass:NSObject.class]);
  CHECK(![(id)P.class isKindOfClass:P.class] && ![(id)P.class isMemberOfClass:P.class]);
  CHECK([object isKindOfClass:NSObject.class] && [object isMemberOfClass:NSObject.class]);
  CHECK([p isKindOfClass:P.class] && [p isMemberOfClass:P.class]);
  CHECK([P isSubclassOfClass:P.class] && [P isSubclassOfClass:NSObject.class] && ![NSObject isSubclassOfClass:P.class]);
}

static void test_method_lookup_separates_class_and_instance(void) {
  Class class = Greeter.class, meta = get_isa(class);
  SEL hello = @selector(hello), happy = @selector(happy);
  CHECK(sel_isEqual(hello, sel_registerName("hello")) && sel_isEqual(hello, NSSelectorFromString(@"hello")));
  Method instance_method = class_getInstanceMethod(class, hello), class_method = class_getInstanceMethod(meta, happy);
  CHECK(instance_method && class_method && !class_getInstanceMethod(meta, hello) && !class_getInstanceMethod(class, happy));
  CHECK(!class_getClassMethod(class, hello) && !class_getClassMethod(meta, hello));
  CHECK(class_getClassMethod(class, happy) == class_method && class_getClassMethod(meta, happy) == class_method);
  CHECK(class_getMethodImplementation(class, hello) == method_getImplementation(instance_method));
  CHECK(class_getMethodImplementation(meta, happy) == method_getImplementation(class_method));
  IMP forwarder = class_getMethodImplementation(class, happy);
  CHECK(forwarder == (IMP)_objc_msgForward && forwarder == class_getMethodImplementation(meta, hello));
  CHECK(!class_getMethodImplementation(Nil, hello) && !class_getMethodImplementation(class, NULL));
  CHECK_RAISES(NSInvalidArgumentException, "-[Greeter happy]", ((void (*)(id, SEL))forwarder)([Greeter new], happy));
}

int main(void) {
  @autoreleasepool {
    test_isa_and_superclass_pointers_form_hierarchy();
    test_reflection_lists_class_members();
    test_runtime_class_accepts_ivars_and_methods();
    test_kind_and_member_checks_follow_hierarchy();
    test_method_lookup_separates_class_and_instance();
  }
}
