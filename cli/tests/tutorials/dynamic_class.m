// Building a class at run time. (manual retain/release)
#import <Foundation/Foundation.h>
#import <objc/runtime.h>
#import <objc/message.h>

@protocol Greeter <NSObject>
- (NSString *)greet:(NSString *)whom;
@end

void ReportFunction(id self, SEL _cmd) {
    NSLog(@"This object is %p.", self);
    NSLog(@"Class is %@, and super is %@.", [self class], [self superclass]);
    Class current = [self class];
    for (int i = 1; i < 4; i++) {
        NSLog(@"Following the isa pointer %d times gives %s (meta: %d)", i, class_getName(current), class_isMetaClass(current));
        current = object_getClass(current);
    }
}

static NSString *nameGetter(id self, SEL _cmd) {
    return object_getIvar(self, class_getInstanceVariable([self class], "_name"));
}

static void nameSetter(id self, SEL _cmd, NSString *name) {
    Ivar ivar = class_getInstanceVariable([self class], "_name");
    id old = object_getIvar(self, ivar);
    object_setIvar(self, ivar, [name copy]);
    [old release];
}

static NSString *describe(id self, SEL _cmd) {
    struct objc_super sup = { .receiver = self, .super_class = class_getSuperclass(object_getClass(self)) };
    NSString *inherited = ((NSString *(*)(struct objc_super *, SEL))objc_msgSendSuper)(&sup, _cmd);
    return [inherited stringByAppendingFormat:@" named %@", [self valueForKey:@"name"]];
}

int main(int argc, const char *argv[]) {
    @autoreleasepool {
        Class errorClass = objc_allocateClassPair([NSError class], "RuntimeErrorSubclass", 0);
        class_addMethod(errorClass, @selector(report), (IMP)ReportFunction, "v@:");
        objc_registerClassPair(errorClass);
        id error = [[errorClass alloc] initWithDomain:@"someDomain" code:7 userInfo:@{NSLocalizedDescriptionKey : @"Oops"}];
        [error performSelector:@selector(report)];
        NSLog(@"%@ %ld %@", [error domain], (long)[error code], [error localizedDescription]);
        [error release];

        Class Robot = objc_allocateClassPair([NSObject class], "Robot", 0);
        class_addIvar(Robot, "_name", sizeof(NSString *), log2(sizeof(NSString *)), @encode(NSString *));
        NSUInteger size, alignment;
        NSGetSizeAndAlignment(@encode(int), &size, &alignment);
        class_addIvar(Robot, "_age", size, log2(alignment), @encode(int));
        objc_property_attribute_t attrs[] = { { "T", "@\"NSString\"" }, { "C", "" }, { "N", "" }, { "V", "_name" } };
        class_addProperty(Robot, "name", attrs, 4);
        class_addMethod(Robot, @selector(name), (IMP)nameGetter, "@@:");
        class_addMethod(Robot, @selector(setName:), (IMP)nameSetter, "v@:@");
        class_addMethod(Robot, @selector(description), (IMP)describe, "@@:");
        class_addMethod(Robot, @selector(greet:), imp_implementationWithBlock(^(id self, NSString *whom) {
            return [NSString stringWithFormat:@"Hello %@, I am %@, aged %@", whom, [self name], [self valueForKey:@"age"]];
        }), "@@:@");
        class_addProtocol(Robot, @protocol(Greeter));
        objc_registerClassPair(Robot);

        id robot = [[NSClassFromString(@"Robot") alloc] init];
        [robot setValue:@"Marvin" forKey:@"name"];
        [robot setValue:[NSNumber numberWithInt:42] forKey:@"age"];
        NSLog(@"%@", robot);
        NSLog(@"%@", [robot greet:@"Arthur"]);
        NSLog(@"conforms to %@: %d", NSStringFromProtocol(@protocol(Greeter)), [robot conformsToProtocol:@protocol(Greeter)]);
        NSLog(@"%s", property_getAttributes(class_getProperty(Robot, "name")));
        NSLog(@"retain count %lu", (unsigned long)[robot retainCount]);
        [robot setName:nil];
        [robot release];

        objc_disposeClassPair(Robot);
        NSLog(@"after disposal: %@", NSClassFromString(@"Robot"));
    }
    return 0;
}
