// A collection that changes during for...in.
#include "tracked_object.h"

typedef struct {
  unsigned long state;
  id *items;
  unsigned long *mutations;
  unsigned long extra[5];
} Enumeration;

@interface Pair : Root {
@public
  unsigned long mutations;
}
@end
@implementation Pair
- (unsigned long)countByEnumeratingWithState:(Enumeration *)state
                                     objects:(id *)buffer
                                       count:(unsigned long)capacity {
  buffer[0] = buffer[1] = self;
  state->items = buffer;
  state->mutations = &mutations;
  return state->state++ ? 0 : 2;
}
@end

static void mutate_while_enumerating(Pair *pair) {
  for (Pair *item in pair)
    item->mutations++;
}

static void throw_collection(id collection) { @throw collection; }

int main(void) {
  Pair *pair = [Pair new];
  CHECK_ABORTS(mutate_while_enumerating(pair), "<Pair 0x", "mutated while being enumerated");
  objc_setEnumerationMutationHandler(throw_collection);
  id caught = nil;
  @try {
    mutate_while_enumerating(pair);
  } @catch (id thrown) {
    caught = thrown;
  }
  CHECK(caught == pair);
  [pair release];
}
