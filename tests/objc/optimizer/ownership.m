// ARC code keeps each object alive while it is used and frees it afterwards, whether a send is
// inlined or takes its slow path, and with one thread or several.
// test: arc
// test: with parts/trivial_root.m
#include "tracked_object.h"

enum { ROUND_COUNT = 20, LIST_LENGTH = 8, THREAD_COUNT = 3 };

@interface Node : TrackedObject
@property(nonatomic, strong) Node *next;
@property(strong) Node *atomicNext;
@property(nonatomic, weak) Node *parent;
@property(nonatomic) long value;
@end

@implementation Node
+ (instancetype)nodeWithNext:(Node *)next {
  Node *node = [[self alloc] init];
  node.next = next;
  node.atomicNext = next;
  next.parent = node;
  node.value = next.value + 1;
  return node;
}
- (void)visit {}
- (void)unlink { _next = _atomicNext = nil; }
- (Node *)chooseFirst:(Node *)first second:(Node *)second {
  [self visit];
  CHECK_ALIVE(first);
  return first.value % 2 ? first : second;
}
- (void)detachFromNode:(Node *)parent {
  // A dynamic stack allocation prevents inlining.
  *(volatile char *)__builtin_alloca(_value + 1) = 0;
  parent.next = nil;
  CHECK_ALIVE(self);
}
@end

static Node *create_list(void) {
  Node *head = nil;
  for (int count = 0; count < LIST_LENGTH; count++)
    head = [Node nodeWithNext:head];
  return head;
}

static void traverse_list(Node *head) {
  long sum = 0;
  for (Node *node = head; node; node = node.value % 2 ? node.next : node.atomicNext)
    sum += node.value + (node.parent ? node.parent.value - node.value - 1 : 0);
  CHECK_EQ(sum, LIST_LENGTH * (LIST_LENGTH + 1) / 2);
}

// The only other references to `second` are in `head`, which a swizzled `-visit` unlinks.
static void use_borrowed_objects(long round) {
  Node *head = create_list();
  traverse_list(head);
  Node *second = head.next;
  switch (round % 4) {
  case 0:
    [head visit];
    break;
  case 1:
    head.next = second.next;
    head.atomicNext = nil;
    break;
  case 2:
    second = [head chooseFirst:head.atomicNext second:nil];
    break;
  default:
    head = nil;
  }
  CHECK_ALIVE(second);
  CHECK_EQ(second.value, LIST_LENGTH - 1);
}

// ARC does not retain `self`, so only the sender's temporary keeps the receiver alive.
static void detach_only_child(void) {
  Node *parent = [Node new];
  parent.next = [Node new];
  [parent.next detachFromNode:parent];
}

static void check_rounds(void) {
  for (long round = 0; round < ROUND_COUNT; round++) {
    @autoreleasepool {
      use_borrowed_objects(round);
      detach_only_child();
    }
    CHECK_EQ(live_count, 0);
  }
}

static void exchange_visit_and_unlink(void) {
  method_exchangeImplementations(class_getInstanceMethod([Node class], @selector(visit)),
                                 class_getInstanceMethod([Node class], @selector(unlink)));
}

static Node *shared_list;

static void traverse_shared_list(long index) {
  for (long round = 0; round < scale_iterations(20000); round++)
    @autoreleasepool {
      traverse_list(shared_list);
    }
}

__attribute__((objc_root_class))
@interface TrivialRoot {
  Class isa;
}
+ (instancetype)alloc;
- (instancetype)init;
@end

@interface Initialized : TrivialRoot
@property(nonatomic) long value;
@end

@implementation Initialized
- (instancetype)init {
  if ((self = [super init]))
    _value += 1;
  return self;
}
@end

static void *init_with_ten(void *object, SEL _cmd) {
  ((__bridge Initialized *)object).value = 10;
  return object;
}

static void test_replaced_root_initializer_runs(void) {
  for (long round = 0; round < ROUND_COUNT; round++) {
    if (round == ROUND_COUNT / 2)
      class_replaceMethod(objc_getClass("TrivialRoot"), @selector(init), (IMP)init_with_ten, "@@:");
    CHECK_EQ([[Initialized alloc] init].value, round < ROUND_COUNT / 2 ? 1 : 11);
  }
}

int main(void) {
  test_replaced_root_initializer_runs();
  // The second pass runs after the process has started threads.
  for (int pass = 0; pass < 2; pass++) {
    check_rounds();
    exchange_visit_and_unlink();
    check_rounds();
    exchange_visit_and_unlink();
    @autoreleasepool {
      shared_list = create_list();
      run_threads(THREAD_COUNT, traverse_shared_list);
      CHECK_EQ(live_count, LIST_LENGTH);
      shared_list = nil;
    }
    CHECK_EQ(live_count, 0);
  }
}
