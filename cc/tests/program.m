// The input of `generated_code.rs`. It includes no header, so it compiles for any target.
typedef struct { double x, y, z; } Vector;
void consume(id object);

__attribute__((objc_root_class))
@interface Root
+ (instancetype)alloc;
- (instancetype)init;
- (long)externalValue;
@end

@interface Node : Root
@property(nonatomic, strong) Node *next;
@property(strong) Node *atomicNext;
@property(nonatomic, weak) Node *parent;
@property(nonatomic) long value;
@property(nonatomic) Vector position;
@end

@implementation Node
+ (instancetype)nodeWithNext:(Node *)next {
  Node *node = [[self alloc] init];
  node.next = node.atomicNext = next;
  return node;
}
- (instancetype)init {
  if ((self = [super init]))
    _value = _cmd == @selector(init);
  return self;
}
- (id)jumpToLabel:(int)index {
  static void *labels[] = {&&first, &&second};
  goto *labels[index];
first:
  return _parent;
second:
  return _next;
}
@end

@interface Leaf : Node
@end

@implementation Leaf
- (Vector)position { return [super position]; }
@end

long sum_values(Node *node) {
  long sum = 0;
  for (; node; node = node.next)
    sum += node.value;
  return sum;
}

long get_next_value(Node *node) { return node.next.value; }

long sum_external_values(Root *object, long count) {
  long sum = 0;
  while (count--)
    sum += [object externalValue];
  return sum;
}

double send_in_try(Node *node, int index) {
  @try {
    consume([[Leaf nodeWithNext:node.parent] jumpToLabel:index]);
    switch (index) {
    case 1:
    case 2:
      return node.atomicNext.position.z;
    }
  } @catch (Node *caught) {
    return caught.value;
  }
  return 0;
}

unsigned long choose_selector(int index) {
  return (unsigned long)(index ? @selector(next) : @selector(parent)) + (unsigned long)(0, @selector(value));
}
