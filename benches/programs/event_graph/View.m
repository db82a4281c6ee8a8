#import "View.h"

@implementation Event
+ (instancetype)eventWithAmount:(long)amount target:(View *)target {
  return [[self alloc] initWithAmount:amount target:target];
}

- (instancetype)initWithAmount:(long)amount target:(View *)target {
  if ((self = [super init])) {
    _amount = amount;
    _target = target;
  }
  return self;
}
@end

@interface Subscription : Root
// Read-only: a synthesized setter sends -copy, which libobjc2's blocks lack without Foundation.
@property(nonatomic, readonly) EventHandler handler;
@end

@implementation Subscription
- (instancetype)initWithHandler:(EventHandler)handler {
  if ((self = [super init])) _handler = handler;
  return self;
}
@end

@interface SubscriptionReference : Root
@property(nonatomic, weak) Subscription *subscription;
@end

@implementation SubscriptionReference
@end

@interface View ()
@property(nonatomic, weak) View *parent;
@property(nonatomic, readonly) List<SubscriptionReference *> *references;
@end

@implementation View
- (instancetype)init {
  if ((self = [super init])) {
    _children = [List list];
    _references = [List list];
  }
  return self;
}

- (void)addChild:(View *)child {
  [self.children addObject:child];
  child.parent = self;
}

- (void)removeFromParent {
  View *parent = self.parent;
  self.parent = nil;
  [parent.children removeObjectIdenticalTo:self];
}

- (id)subscribeWithHandler:(EventHandler)handler {
  Subscription *subscription = [[Subscription alloc] initWithHandler:handler];
  SubscriptionReference *reference = [SubscriptionReference new];
  reference.subscription = subscription;
  [self.references addObject:reference];
  return subscription;
}

- (void)dispatchEvent:(Event *)event {
  for (long index = self.references.count - 1; index >= 0; index--) {
    Subscription *subscription = self.references[index].subscription;
    if (subscription)
      subscription.handler(event);
    else
      [self.references removeObjectAtIndex:index];
  }
  id<ViewDelegate> delegate = self.delegate;
  if (!delegate || [delegate view:self shouldPropagateEvent:event]) [self.parent dispatchEvent:event];
}
@end

@implementation Counter
- (void)dispatchEvent:(Event *)event {
  _total += event.amount;
  [super dispatchEvent:event];
}
@end
