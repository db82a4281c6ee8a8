// Propagates events through a view tree whose panels and controllers are replaced continually.
#import "../support/program.h"
#import "View.h"

enum { PanelCount = 16, RowCount = 3, CountersPerRow = 4, MinimumAmount = 10 };

// Owns a panel of counters, and stops events below MinimumAmount from leaving it.
@interface PanelController : Root <ViewDelegate>
@property(nonatomic, readonly) View *panel;
@property(nonatomic, readonly) List *subscriptions;
@property(nonatomic) long panelTotal;
@property(nonatomic) long windowEventCount;
- (instancetype)initWithWindow:(View *)window;
- (void)closePanel;
@end

@implementation PanelController
- (instancetype)initWithWindow:(View *)window {
  if ((self = [super init])) {
    _panel = [View new];
    _panel.delegate = self;
    _subscriptions = [List list];
    __weak PanelController *weakSelf = self;
    for (int rowIndex = 0; rowIndex < RowCount; rowIndex++) {
      View *row = [View new];
      for (int index = 0; index < CountersPerRow; index++) [row addChild:[Counter new]];
      [_panel addChild:row];
      [_subscriptions addObject:[row subscribeWithHandler:^(Event *event) {
        PanelController *controller = weakSelf;
        controller.panelTotal += event.amount;
      }]];
    }
    [_subscriptions addObject:[window subscribeWithHandler:^(Event *event) {
      [weakSelf handleWindowEvent:event];
    }]];
    [window addChild:_panel];
  }
  return self;
}

- (void)handleWindowEvent:(Event *)event {
  if (event.target.parent.parent == self.panel) self.windowEventCount++;
}

- (BOOL)view:(View *)view shouldPropagateEvent:(Event *)event { return event.amount >= MinimumAmount; }

- (void)closePanel {
  long total = 0;
  for (int rowIndex = 0; rowIndex < RowCount; rowIndex++) {
    List<View *> *counters = self.panel.children[rowIndex].children;
    for (long index = 0; index < counters.count; index++) total += ((Counter *)counters[index]).total;
  }
  CHECK(total == self.panelTotal);
  [self.panel removeFromParent];
}
@end

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 2000);
  uint64_t seed = 1;
  long expectedTotal = 0, expectedCount = 0, eventCount = 0;
  @autoreleasepool {
    Counter *window = [Counter new];
    List<PanelController *> *controllers = [List list];
    for (long iteration = 0; iteration < size; iteration++) {
      __weak PanelController *closedController;
      @autoreleasepool {
        while (controllers.count < PanelCount) [controllers addObject:[[PanelController alloc] initWithWindow:window]];
        for (int index = 0; index < 40; index++) {
          View *panel = controllers[generate_random(&seed, PanelCount)].panel;
          View *row = panel.children[generate_random(&seed, RowCount)];
          View *target = row.children[generate_random(&seed, CountersPerRow)];
          long amount = generate_random(&seed, 20);
          [target dispatchEvent:[Event eventWithAmount:amount target:target]];
          if (amount >= MinimumAmount) {
            expectedTotal += amount;
            expectedCount++;
          }
        }
        PanelController *controller = controllers[generate_random(&seed, PanelCount)];
        eventCount += controller.windowEventCount;
        [controller closePanel];
        [controllers removeObjectIdenticalTo:controller];
        closedController = controller;
      }
      CHECK(closedController == nil);
    }
    for (long index = 0; index < controllers.count; index++) eventCount += controllers[index].windowEventCount;
    CHECK(window.total == expectedTotal && eventCount == expectedCount);
    printf("events at the window: %ld\ntotal amount: %ld\n", eventCount, window.total);
  }
}
