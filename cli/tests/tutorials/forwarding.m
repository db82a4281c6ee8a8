// The three chances an object gets before "unrecognized selector". (ARC)
#import <Foundation/Foundation.h>
#import <objc/runtime.h>
#import <objc/message.h>

@interface Dog : NSObject
- (void)bark;
- (NSInteger)add:(NSInteger)a to:(NSInteger)b;
- (NSString *)fetch:(NSString *)thing range:(NSRange)range;
@end

@implementation Dog
- (void)bark { NSLog(@"%@ barks", [self class]); }
- (NSInteger)add:(NSInteger)a to:(NSInteger)b { return a + b; }
- (NSString *)fetch:(NSString *)thing range:(NSRange)range {
    return [NSString stringWithFormat:@"%@ %@", [[thing substringWithRange:range] uppercaseString], NSStringFromRange(range)];
}
@end

@interface Person : NSObject
@property (nonatomic, strong) NSString *nickname;
@property (nonatomic, strong) NSDate *birthday;
@end

@interface Person (Unimplemented)
+ (void)species;
- (void)eat:(NSString *)food;
- (void)bark;
- (NSInteger)add:(NSInteger)a to:(NSInteger)b;
- (NSString *)fetch:(NSString *)thing range:(NSRange)range;
- (void)fly;
@end

@implementation Person {
    NSMutableDictionary *_store;
    Dog *_dog;
}
@dynamic nickname, birthday;

- (instancetype)init {
    if ((self = [super init])) {
        _store = [NSMutableDictionary new];
        _dog = [Dog new];
    }
    return self;
}

static id autoGetter(Person *self, SEL _cmd) {
    return [self->_store objectForKey:NSStringFromSelector(_cmd)];
}

static void autoSetter(Person *self, SEL _cmd, id value) {
    NSMutableString *key = [NSStringFromSelector(_cmd) mutableCopy];
    [key deleteCharactersInRange:NSMakeRange(key.length - 1, 1)];
    [key deleteCharactersInRange:NSMakeRange(0, 3)];
    NSString *first = [[key substringToIndex:1] lowercaseString];
    [key replaceCharactersInRange:NSMakeRange(0, 1) withString:first];
    if (value) {
        [self->_store setObject:value forKey:key];
    } else {
        [self->_store removeObjectForKey:key];
    }
}

void eatIMP(id self, SEL _cmd, NSString *food) { NSLog(@"%s %@", sel_getName(_cmd), food); }

+ (BOOL)resolveInstanceMethod:(SEL)sel {
    NSString *name = NSStringFromSelector(sel);
    if (sel == @selector(eat:)) {
        NSLog(@"1. resolving %@", name);
        return class_addMethod(self, sel, (IMP)eatIMP, "v@:@");
    }
    if ([name hasPrefix:@"set"]) return class_addMethod(self, sel, (IMP)autoSetter, "v@:@");
    if (class_getProperty(self, name.UTF8String)) return class_addMethod(self, sel, (IMP)autoGetter, "@@:");
    return [super resolveInstanceMethod:sel];
}

+ (BOOL)resolveClassMethod:(SEL)sel {
    if (sel == @selector(species)) {
        class_addMethod(object_getClass(self), sel, imp_implementationWithBlock(^(id cls) {
            NSLog(@"%@ is Homo sapiens", cls);
        }), "v@:");
        return YES;
    }
    return [super resolveClassMethod:sel];
}

- (id)forwardingTargetForSelector:(SEL)aSelector {
    if (aSelector == @selector(bark)) {
        NSLog(@"2. handing %@ to the dog", NSStringFromSelector(aSelector));
        return _dog;
    }
    return [super forwardingTargetForSelector:aSelector];
}

- (NSMethodSignature *)methodSignatureForSelector:(SEL)aSelector {
    if (aSelector == @selector(add:to:)) return [NSMethodSignature signatureWithObjCTypes:"q@:qq"];
    return [super methodSignatureForSelector:aSelector] ?: [_dog methodSignatureForSelector:aSelector];
}

- (void)forwardInvocation:(NSInvocation *)anInvocation {
    NSLog(@"3. forwarding %@ with %lu arguments, returning %s", NSStringFromSelector(anInvocation.selector),
          anInvocation.methodSignature.numberOfArguments, anInvocation.methodSignature.methodReturnType);
    if (anInvocation.selector == @selector(add:to:)) {
        NSInteger a;
        [anInvocation getArgument:&a atIndex:2];
        a *= 10;
        [anInvocation setArgument:&a atIndex:2];
    }
    if ([_dog respondsToSelector:anInvocation.selector]) {
        [anInvocation invokeWithTarget:_dog];
    } else {
        [super forwardInvocation:anInvocation];
    }
}
@end

int main(int argc, const char *argv[]) {
    @autoreleasepool {
        Person *p = [[Person alloc] init];
        [p eat:@"rice"];
        [p performSelector:@selector(eat:) withObject:@"noodles"];
        ((void (*)(id, SEL, NSString *))objc_msgSend)(p, sel_registerName("eat:"), @"soup");
        [Person species];
        p.nickname = @"Sam";
        p.birthday = [NSDate dateWithTimeIntervalSince1970:475372800];
        NSLog(@"%@ was born on %@", p.nickname, p.birthday.description);
        [p bark];
        NSLog(@"%ld", (long)[p add:4 to:2]);
        NSLog(@"%@", [p fetch:@"the ball" range:NSMakeRange(4, 4)]);
        @try {
            [p fly];
        } @catch (NSException *e) {
            NSLog(@"%@: %@", e.name, e.reason);
        } @finally {
            NSLog(@"done");
        }
    }
    return 0;
}
