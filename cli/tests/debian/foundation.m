// Exercises the parts of GNUstep Base that depend most on the runtime.
#import <Foundation/Foundation.h>

#define PRINT_LINE(...) puts([[NSString stringWithFormat:__VA_ARGS__] UTF8String])

@interface Account : NSObject <NSCoding> {
  NSString *owner;
  int _balance;
  NSRange range;
}
@property(copy) NSString *owner;
@property NSRange range;
- (NSRect)frameAt:(NSPoint)origin scale:(double)scale;
@end

@implementation Account
@synthesize owner, range;
- (NSRect)frameAt:(NSPoint)origin scale:(double)scale {
  return NSMakeRect(origin.x, origin.y, scale, 2 * scale);
}
- (void)encodeWithCoder:(NSCoder *)coder {
  [coder encodeObject:owner];
  [coder encodeValueOfObjCType:@encode(NSRange) at:&range];
}
- (id)initWithCoder:(NSCoder *)coder {
  self.owner = [coder decodeObject];
  [coder decodeValueOfObjCType:@encode(NSRange) at:&range];
  return self;
}
- (void)observeValueForKeyPath:(NSString *)path
                      ofObject:(id)object
                        change:(NSDictionary *)change
                       context:(void *)context {
  PRINT_LINE(@"observed %@ = %@", path, [change objectForKey:NSKeyValueChangeNewKey]);
}
- (void)deposit:(NSConditionLock *)done {
  for (int round = 0; round < 1000; round++) {
    NSAutoreleasePool *pool = [NSAutoreleasePool new];
    self.owner = [self.owner uppercaseString];
    @synchronized(self) {
      _balance++;
    }
    [pool drain];
  }
  [done lock];
  [done unlockWithCondition:[done condition] + 1];
}
@end

@interface Relay : NSProxy {
@public
  id target;
}
@end

@implementation Relay
- (NSMethodSignature *)methodSignatureForSelector:(SEL)selector {
  return [target methodSignatureForSelector:selector];
}
- (void)forwardInvocation:(NSInvocation *)invocation {
  PRINT_LINE(@"relayed %@", NSStringFromSelector([invocation selector]));
  [invocation invokeWithTarget:target];
}
@end

static void test_key_value_coding_and_archiving(Account *account) {
  [account setValue:@"ada" forKey:@"owner"];
  [account setValue:[NSNumber numberWithInt:5] forKey:@"balance"];
  [account setValue:[NSValue valueWithRange:NSMakeRange(2, 3)] forKey:@"range"];
  PRINT_LINE(@"%@ has %@", [account valueForKeyPath:@"owner.capitalizedString"],
             [account valueForKey:@"balance"]);
  Account *copy = [NSUnarchiver
      unarchiveObjectWithData:[NSArchiver archivedDataWithRootObject:account]];
  PRINT_LINE(@"archived %@ %@", copy.owner, NSStringFromRange(copy.range));
}

static void test_observer_receives_changes(Account *account) {
  NSArray *keys = [NSArray arrayWithObjects:@"owner", @"range", nil];
  Account *observer = [[Account new] autorelease];
  for (NSString *key in keys)
    [account addObserver:observer
              forKeyPath:key
                 options:NSKeyValueObservingOptionNew
                 context:NULL];
  account.owner = @"grace";
  account.range = NSMakeRange(4, 5);
  PRINT_LINE(@"%@ is really %s", [account class], object_getClassName(account));
  for (NSString *key in keys)
    [account removeObserver:observer forKeyPath:key];
  account.owner = @"unobserved";
}

static void test_proxy_forwards_invocations(Account *account) {
  Relay *relay = [[Relay alloc] autorelease];
  relay->target = account;
  PRINT_LINE(@"%@", NSStringFromRect([(Account *)relay frameAt:NSMakePoint(1, 2)
                                                  scale:3]));
  NSUndoManager *undo = [[NSUndoManager new] autorelease];
  [undo setGroupsByEvent:NO];
  [undo beginUndoGrouping];
  [[undo prepareWithInvocationTarget:account] setOwner:@"restored"];
  [undo endUndoGrouping];
  [undo undo];
  PRINT_LINE(@"%@, %d", account.owner, [account conformsToProtocol:@protocol(NSCoding)]);
}

static void test_misuse_raises_exceptions(Account *account) {
  NSMutableArray *list = [NSMutableArray arrayWithObjects:@"a", @"b", nil];
  for (int error_case = 0; error_case < 4; error_case++) {
    @try {
      if (error_case == 0)
        [list objectAtIndex:9];
      if (error_case == 1)
        [(NSString *)account length];
      if (error_case == 2)
        [account valueForKey:@"absent"];
      for (id element in list)
        [list addObject:element];
    } @catch (NSException *exception) {
      PRINT_LINE(@"caught %@", [exception name]);
    } @finally {
      PRINT_LINE(@"after %d", error_case);
    }
  }
}

static void test_threads_synchronize_on_account(Account *account) {
  NSConditionLock *done = [[NSConditionLock new] autorelease];
  for (int count = 0; count < 4; count++)
    [NSThread detachNewThreadSelector:@selector(deposit:)
                             toTarget:account
                           withObject:done];
  [done lockWhenCondition:4];
  [done unlock];
  PRINT_LINE(@"%@ has %@", account.owner, [account valueForKey:@"balance"]);
}

int main(void) {
  NSAutoreleasePool *pool = [NSAutoreleasePool new];
  Account *account = [[Account new] autorelease];
  test_key_value_coding_and_archiving(account);
  test_observer_receives_changes(account);
  test_proxy_forwards_invocations(account);
  test_misuse_raises_exceptions(account);
  test_threads_synchronize_on_account(account);
  [pool drain];
  return 0;
}
