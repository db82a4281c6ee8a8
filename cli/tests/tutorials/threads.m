// Queues, groups and threads, and a dictionary that they can share. (ARC)
#import <Foundation/Foundation.h>

@interface Ledger : NSObject
@property (nonatomic, strong) dispatch_queue_t queue;
@property (nonatomic, strong) NSMutableDictionary *entries;
@end

@implementation Ledger
+ (instancetype)sharedLedger {
    static Ledger *shared;
    static dispatch_once_t onceToken;
    dispatch_once(&onceToken, ^{
        shared = [self new];
        shared.queue = dispatch_queue_create("com.example.ledger", DISPATCH_QUEUE_CONCURRENT);
        shared.entries = [NSMutableDictionary dictionary];
    });
    return shared;
}
- (NSInteger)totalFor:(NSString *)name {
    __block NSNumber *total;
    dispatch_sync(self.queue, ^{ total = self.entries[name]; });
    return total.integerValue;
}
- (void)credit:(NSString *)name {
    dispatch_barrier_async(self.queue, ^{ self.entries[name] = @([self.entries[name] integerValue] + 1); });
}
@end

@interface BoxOffice : NSObject
@property (nonatomic) int tickets;
@property (nonatomic, strong) NSLock *lock;
@property (nonatomic, strong) dispatch_group_t open;
@end

@implementation BoxOffice
- (void)sell {
    for (BOOL sold = YES; sold;) {
        [self.lock lock];
        if ((sold = self.tickets > 0)) self.tickets--;
        [self.lock unlock];
        if (sold) [[Ledger sharedLedger] credit:@"tickets"];
    }
    dispatch_group_leave(self.open);
}
@end

int main(int argc, const char *argv[]) {
    @autoreleasepool {
        NSLog(@"start on %@", [NSThread currentThread]);
        BoxOffice *office = [BoxOffice new];
        office.tickets = 100;
        office.lock = [[NSLock alloc] init];
        office.open = dispatch_group_create();
        for (int i = 1; i <= 3; i++) {
            dispatch_group_enter(office.open);
            NSThread *window = [[NSThread alloc] initWithTarget:office selector:@selector(sell) object:nil];
            window.name = [NSString stringWithFormat:@"window %d", i];
            [window start];
        }

        dispatch_group_notify(office.open, dispatch_get_global_queue(QOS_CLASS_UTILITY, 0), ^{
            NSInteger sold = [[Ledger sharedLedger] totalFor:@"tickets"];
            NSLog(@"counted, main thread: %d", [NSThread isMainThread]);
            dispatch_async(dispatch_get_main_queue(), ^{
                NSLog(@"sold %ld, main thread: %d", (long)sold, [NSThread isMainThread]);
                dispatch_after(dispatch_time(DISPATCH_TIME_NOW, (int64_t)(0.01 * NSEC_PER_SEC)), dispatch_get_main_queue(), ^{
                    NSLog(@"closed");
                    exit(0);
                });
            });
        });
        dispatch_main();
    }
}
