// Properties, monitors and enumeration, on objects without a hotsend header.
// test: runtime gcc
#include "support.h"

typedef struct {
  long low, high, more;
} Pair;

static long live_count, autoreleases, total;

@interface Value : Root {
  id retained, copied;
  Pair pair;
}
@property(retain) id retained;
@property(copy, nonatomic) id copied;
@property Pair pair;
@end

@implementation Value
@synthesize retained, copied, pair;
- (instancetype)init {
  INCREMENT(live_count);
  return self;
}
- (id)copyWithZone:(void *)zone {
  return [Value new];
}
- (instancetype)autorelease {
  INCREMENT(autoreleases);
  return self;
}
- (void)dealloc {
  __atomic_sub_fetch(&live_count, 1, __ATOMIC_SEQ_CST);
  [super dealloc];
}
// Yields `self` indefinitely, and reports a mutation on every call.
- (unsigned long)countByEnumeratingWithState:(void *)opaque
                                     objects:(id *)objects
                                       count:(unsigned long)count {
  struct {
    unsigned long state;
    id *itemsPtr;
    unsigned long *mutationsPtr;
  } *state = opaque;
  state->state++;
  state->mutationsPtr = &state->state;
  state->itemsPtr = objects;
  objects[0] = self;
  return 1;
}
@end

static Value *shared;

static void race_accessors(long thread) {
  for (long round = 0; round < scale_iterations(20000); round++) {
    Value *value = [Value new];
    shared.retained = value;
    [value release];
    [shared.retained release];
    shared.pair = (Pair){round, round};
    Pair pair = shared.pair;
    CHECK_EQ(pair.low, pair.high);
    @synchronized(shared) {
      total++;
    }
  }
}

id objc_getProperty(id owner, SEL sel, ptrdiff_t offset, BOOL is_atomic);

// Each owner has a new address, and the runtime is not notified of its
// deallocation.
static void use_temporary_owner(long round) {
  static Class addresses[2 * 50000];
  id owner = (id)&addresses[2 * round];
  object_setClass(owner, [Value class]);
  @synchronized(owner) {
    CHECK(!objc_getProperty(owner, NULL, sizeof(Class), YES));
  }
}

static void ignore_mutation(id collection) {}

static void enumerate_shared_value(void) {
  for (id element in shared)
    CHECK(element == shared);
}

int main(void) {
  shared = [Value new];
  run_threads(4, race_accessors);
  CHECK_EQ(total, 4 * scale_iterations(20000));
  CHECK_EQ(autoreleases, total);
  shared.retained = nil;
  CHECK_EQ(live_count, 1);

  shared.copied = shared;
  CHECK(shared.copied != shared && live_count == 2);
  shared.copied = nil;
  CHECK_EQ(live_count, 1);

  CHECK_FLAT_MEMORY(use_temporary_owner, 40000);
  CHECK_ABORTS(objc_setEnumerationMutationHandler(ignore_mutation); enumerate_shared_value(),
               "while");
  [shared release];
  return 0;
}
