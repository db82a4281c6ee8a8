// Dump a class: ivars, properties, methods, protocols and subclasses. (ARC)
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@interface Book : NSObject <NSCopying> {
    @private
    NSString *_secret;
}
@property (nonatomic, copy) NSString *title;
@property (nonatomic, assign) NSInteger pages;
@property (assign) CGFloat price;
@property (nonatomic, weak) id delegate;
@property (nonatomic, strong, readonly) NSSet<NSString *> *tags;
+ (instancetype)sample;
@end

@implementation Book
+ (instancetype)sample {
    Book *book = [self new];
    book->_secret = @"the butler did it";
    book->_tags = [NSSet setWithObjects:@"crime", @"crime", nil];
    book.title = @"Whodunit";
    book.pages = 320;
    book.price = 9.5;
    return book;
}
- (id)copyWithZone:(NSZone *)zone {
    Book *copy = [[[self class] allocWithZone:zone] init];
    unsigned int count = 0;
    Ivar *ivars = class_copyIvarList([Book class], &count);
    for (unsigned int i = 0; i < count; i++) {
        NSString *key = @(ivar_getName(ivars[i]));
        [copy setValue:[self valueForKey:key] forKey:key];
    }
    free(ivars);
    return copy;
}
@end

@interface Novel : Book
@end
@implementation Novel
@end
@interface Atlas : Book
@end
@implementation Atlas
@end

int main(int argc, const char *argv[]) {
    @autoreleasepool {
        Class cls = [Book class];
        unsigned int count;
        NSLog(@"%s : %s, %zu bytes", class_getName(cls), class_getName(class_getSuperclass(cls)), class_getInstanceSize(cls));

        Ivar *ivars = class_copyIvarList(cls, &count);
        for (unsigned int i = 0; i < count; i++) {
            NSLog(@"ivar %s %s at %td", ivar_getName(ivars[i]), ivar_getTypeEncoding(ivars[i]), ivar_getOffset(ivars[i]));
        }
        free(ivars);

        objc_property_t *properties = class_copyPropertyList(cls, &count);
        for (unsigned int i = 0; i < count; i++) {
            NSString *attributes = [NSString stringWithCString:property_getAttributes(properties[i]) encoding:NSUTF8StringEncoding];
            NSArray *parts = [attributes componentsSeparatedByString:@","];
            NSString *type = [[parts.firstObject substringFromIndex:1]
                stringByTrimmingCharactersInSet:[NSCharacterSet characterSetWithCharactersInString:@"@\""]];
            NSLog(@"property %s: %@ (%@)%@", property_getName(properties[i]), attributes, type.length ? type : @"id",
                  [parts containsObject:@"R"] ? @" read-only" : @"");
        }
        free(properties);

        NSMutableArray<NSString *> *names = [NSMutableArray array];
        Method *methods = class_copyMethodList(cls, &count);
        for (unsigned int i = 0; i < count; i++) [names addObject:NSStringFromSelector(method_getName(methods[i]))];
        free(methods);
        NSArray *sorted = [names sortedArrayUsingSelector:@selector(localizedCaseInsensitiveCompare:)];
        NSLog(@"methods: %@", [sorted componentsJoinedByString:@" "]);

        Method setter = class_getInstanceMethod(cls, @selector(setPrice:));
        char *argument = method_copyArgumentType(setter, 2);
        NSLog(@"setPrice: %s takes %u arguments, the last %s", method_getTypeEncoding(setter), method_getNumberOfArguments(setter), argument);
        free(argument);

        __unsafe_unretained Protocol **protocols = class_copyProtocolList(cls, &count);
        for (unsigned int i = 0; i < count; i++) NSLog(@"protocol %s", protocol_getName(protocols[i]));
        free(protocols);

        NSMutableArray *subclasses = [NSMutableArray array];
        Class *classes = objc_copyClassList(&count);
        for (unsigned int i = 0; i < count; i++) {
            if (class_getSuperclass(classes[i]) == cls) [subclasses addObject:NSStringFromClass(classes[i])];
        }
        free(classes);
        [subclasses sortUsingComparator:^NSComparisonResult(NSString *a, NSString *b) { return [a compare:b]; }];
        NSLog(@"subclasses: %@", subclasses);

        Book *copy = [[Novel sample] copy];
        NSLog(@"%@: %@", [copy className], object_getIvar(copy, class_getInstanceVariable(cls, "_secret")));
        NSLog(@"%@", [copy dictionaryWithValuesForKeys:@[ @"title", @"pages", @"price", @"delegate" ]]);
        NSLog(@"%lu tag: %@", (unsigned long)copy.tags.count, copy.tags.anyObject);
    }
    return 0;
}
