#import "../support/List.h"

@class View;

@interface Event : Root
@property(nonatomic, readonly) long amount;
// The view that received the event first.
@property(nonatomic, readonly, weak) View *target;
+ (instancetype)eventWithAmount:(long)amount target:(View *)target;
@end

typedef void (^EventHandler)(Event *event);

@protocol ViewDelegate
- (BOOL)view:(View *)view shouldPropagateEvent:(Event *)event;
@end

@interface View : Root
@property(nonatomic, readonly, weak) View *parent;
@property(nonatomic, readonly) List<View *> *children;
@property(nonatomic, weak) id<ViewDelegate> delegate;
- (void)addChild:(View *)child;
- (void)removeFromParent;
// Calls `handler` for each event until the returned subscription is deallocated.
- (id)subscribeWithHandler:(EventHandler)handler;
// Delivers `event` to the subscribers, and then to the parent unless the delegate objects.
- (void)dispatchEvent:(Event *)event;
@end

// A view that sums the amounts of its events.
@interface Counter : View
@property(nonatomic, readonly) long total;
@end
