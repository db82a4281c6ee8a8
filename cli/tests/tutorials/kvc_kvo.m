// Key-value coding, and how key-value observing works underneath. (ARC)
#import <Foundation/Foundation.h>
#import <objc/runtime.h>

@interface Account : NSObject
@property (nonatomic) double balance;
@end
@implementation Account
@end

@interface Person : NSObject {
    BOOL _isAdmin;
}
@property (nonatomic, copy) NSString *firstName, *lastName;
@property (nonatomic, readonly) NSString *fullName;
@property (nonatomic) int age;
@property (nonatomic, strong) Account *account;
@property (nonatomic, strong) NSMutableArray *hobbies;
@end

@implementation Person
+ (NSSet *)keyPathsForValuesAffectingFullName { return [NSSet setWithObjects:@"firstName", @"lastName", nil]; }
- (NSString *)fullName { return [NSString stringWithFormat:@"%@ %@", _firstName, _lastName]; }
- (id)valueForUndefinedKey:(NSString *)key { return [@"no " stringByAppendingString:key]; }
- (void)setNilValueForKey:(NSString *)key { [self setValue:@0 forKey:key]; }
- (void)birthday {
    [self willChangeValueForKey:@"age"];
    _age++;
    [self didChangeValueForKey:@"age"];
}
@end

static void *WatcherContext = &WatcherContext;

@interface Watcher : NSObject
@end
@implementation Watcher
- (void)observeValueForKeyPath:(NSString *)keyPath ofObject:(id)object
                        change:(NSDictionary<NSKeyValueChangeKey, id> *)change context:(void *)context {
    if (context != WatcherContext) {
        [super observeValueForKeyPath:keyPath ofObject:object change:change context:context];
    } else if ([change[NSKeyValueChangeKindKey] unsignedIntegerValue] == NSKeyValueChangeInsertion) {
        NSLog(@"%@ gained %@", keyPath, [change[NSKeyValueChangeNewKey] firstObject]);
    } else {
        NSLog(@"%@: %@ -> %@", keyPath, change[NSKeyValueChangeOldKey], change[NSKeyValueChangeNewKey]);
    }
}
@end

int main(int argc, const char *argv[]) {
    @autoreleasepool {
        Person *ann = [Person new], *bob = [Person new];
        [ann setValuesForKeysWithDictionary:@{@"firstName" : @"Ann", @"lastName" : @"Lee", @"age" : @30, @"account" : [Account new]}];
        [bob setValuesForKeysWithDictionary:@{@"firstName" : @"Bob", @"lastName" : @"Ray", @"age" : @41}];
        ann.hobbies = [NSMutableArray array];
        [ann setValue:@100.5 forKeyPath:@"account.balance"];
        [ann setValue:@YES forKey:@"admin"];
        NSLog(@"%@, admin %@, %@", [ann valueForKeyPath:@"account.balance"], [ann valueForKey:@"admin"], [ann valueForKey:@"salary"]);

        NSArray *people = @[ ann, bob ];
        NSLog(@"%@", [people valueForKeyPath:@"firstName.uppercaseString"]);
        NSLog(@"count %@ sum %@ avg %@ max %@", [people valueForKeyPath:@"@count"], [people valueForKeyPath:@"@sum.age"],
              [people valueForKeyPath:@"@avg.age"], [people valueForKeyPath:@"@max.age"]);
        NSArray *byAge = [people sortedArrayUsingDescriptors:@[ [NSSortDescriptor sortDescriptorWithKey:@"age" ascending:NO] ]];
        NSLog(@"oldest: %@", [byAge[0] fullName]);

        Watcher *watcher = [Watcher new];
        NSArray *paths = @[ NSStringFromSelector(@selector(age)), @"fullName", @"account.balance", @"hobbies" ];
        NSLog(@"before: %s", object_getClassName(ann));
        for (NSString *path in paths) {
            [ann addObserver:watcher forKeyPath:path options:NSKeyValueObservingOptionNew | NSKeyValueObservingOptionOld context:WatcherContext];
        }
        NSLog(@"after: %@, though -class says %@", object_getClass(ann), [ann class]);
        NSLog(@"same setter: %d", [ann methodForSelector:@selector(setAge:)] == [bob methodForSelector:@selector(setAge:)]);

        ann.age = 31;
        [ann birthday];
        [ann setValue:nil forKey:@"age"];
        ann.lastName = @"Kim";
        ann.account.balance += 50;
        [[ann mutableArrayValueForKey:@"hobbies"] addObject:@"chess"];

        for (NSString *path in paths) [ann removeObserver:watcher forKeyPath:path context:WatcherContext];
        ann.age = 99;
        NSLog(@"removed: %s", object_getClassName(ann));
    }
    return 0;
}
