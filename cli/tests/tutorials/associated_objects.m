// Adding properties in categories with associated objects. (ARC)
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

typedef NS_ENUM(NSInteger, Priority) { PriorityLow, PriorityHigh = 10 };
typedef void (^DeallocBlock)(void);

@interface DeallocWatcher : NSObject
@property (nonatomic, copy) DeallocBlock block;
@end
@implementation DeallocWatcher
- (void)dealloc { if (_block) _block(); }
@end

@interface NSObject (Extras)
@property (nonatomic, copy) NSString *tag;
@property (nonatomic, assign) Priority priority;
@property (nonatomic, assign) CGPoint position;
@property (nonatomic, weak) id owner;
- (void)onDealloc:(DeallocBlock)block;
@end

static char kTagKey;
static const void *kPositionKey = &kPositionKey;

@implementation NSObject (Extras)
- (NSString *)tag { return objc_getAssociatedObject(self, &kTagKey); }
- (void)setTag:(NSString *)tag { objc_setAssociatedObject(self, &kTagKey, tag, OBJC_ASSOCIATION_COPY_NONATOMIC); }

- (Priority)priority { return [objc_getAssociatedObject(self, _cmd) integerValue]; }
- (void)setPriority:(Priority)priority {
    objc_setAssociatedObject(self, @selector(priority), @(priority), OBJC_ASSOCIATION_RETAIN_NONATOMIC);
}

- (CGPoint)position { return [objc_getAssociatedObject(self, kPositionKey) pointValue]; }
- (void)setPosition:(CGPoint)position {
    objc_setAssociatedObject(self, kPositionKey, [NSValue valueWithPoint:position], OBJC_ASSOCIATION_RETAIN);
}

- (id)owner {
    id (^block)(void) = objc_getAssociatedObject(self, @selector(owner));
    return block ? block() : nil;
}
- (void)setOwner:(id)owner {
    __weak typeof(owner) weakOwner = owner;
    objc_setAssociatedObject(self, @selector(owner), ^{ return weakOwner; }, OBJC_ASSOCIATION_COPY);
}

- (void)onDealloc:(DeallocBlock)block {
    DeallocWatcher *watcher = [DeallocWatcher new];
    watcher.block = block;
    objc_setAssociatedObject(self, (__bridge const void *)watcher, watcher, OBJC_ASSOCIATION_RETAIN);
}
@end

int main(int argc, const char *argv[]) {
    @autoreleasepool {
        NSMutableArray *array = [@[ @3, @1, @2 ] mutableCopy];
        NSMutableString *tag = [@"numbers" mutableCopy];
        array.tag = tag;
        [tag appendFormat:@" %d", 2];
        array.priority = PriorityHigh;
        array.position = NSMakePoint(1.5, 20);
        [array sortUsingSelector:@selector(compare:)];
        NSLog(@"%@ [%@] priority %ld at %@", array.tag, [array componentsJoinedByString:@", "],
              (long)array.priority, NSStringFromPoint(array.position));

        @autoreleasepool {
            NSObject *owner = [NSObject new];
            owner.tag = @"the owner";
            array.owner = owner;
            id token = [[NSNotificationCenter defaultCenter] addObserverForName:@"Ping" object:nil queue:nil
                                                                     usingBlock:^(NSNotification *note) {
                NSLog(@"%@ %@", note.name, note.userInfo[@"n"]);
            }];
            [owner onDealloc:^{
                [[NSNotificationCenter defaultCenter] removeObserver:token];
                NSLog(@"owner is gone");
            }];
            NSLog(@"owned by %@", [array.owner tag]);
            [[NSNotificationCenter defaultCenter] postNotificationName:@"Ping" object:nil userInfo:@{@"n" : @1}];
        }
        [[NSNotificationCenter defaultCenter] postNotificationName:@"Ping" object:nil userInfo:@{@"n" : @2}];
        NSLog(@"owned by %@", array.owner);

        objc_removeAssociatedObjects(array);
        NSLog(@"%@ %ld", array.tag, (long)array.priority);
    }
    return 0;
}
