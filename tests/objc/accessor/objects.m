// Synthesised accessors of objects and structs.
#include "tracked_object.h"

typedef struct {
  long words[6];
} Wide;

@interface Holder : Root
@property(atomic, retain) id retained;
@property(atomic, copy) id copied;
@property(nonatomic, retain) id plainRetained;
@property(nonatomic, copy) id plainCopied;
@property(atomic) Wide wide;
@end
@implementation Holder
- (void)dealloc {
  self.retained = self.copied = self.plainRetained = self.plainCopied = nil;
  [super dealloc];
}
@end

static Holder *holder;

static void test_setters_retain_or_copy(void) {
  id value = [TrackedObject new];
  holder.retained = holder.copied = holder.plainRetained = holder.plainCopied = value;
  CHECK(live_count == 3 && object_getRetainCount_np(value) == 3);
  [value release];
  @autoreleasepool {
    CHECK(holder.retained == value && holder.plainRetained == value);
    CHECK(holder.copied != value && holder.plainCopied != value);
    holder.retained = holder.copied = holder.plainRetained = holder.plainCopied = nil;
    CHECK_EQ(live_count, 2);
  }
}

static void get_and_set_properties(long thread) {
  for (long round = 0; round < scale_iterations(50000); round++) {
    @autoreleasepool {
      holder.retained = [create_tracked_object(round) autorelease];
      holder.wide = (Wide){{round, round, round, round, round, round}};
    }
    @autoreleasepool {
      CHECK_ALIVE(holder.retained);
      Wide wide = holder.wide;
      CHECK_EQ(wide.words[0], wide.words[5]);
    }
  }
}

static void clear_property(long unused) { holder.retained = nil; }

// Another thread replaces the value while the getter is calling its -retain.
static void replace_during_retain(id self) {
  join_thread(spawn_thread(clear_property, 0));
  CHECK_ALIVE(self);
}

static void replace_during_retain_and_throw(id self) {
  replace_during_retain(self);
  @throw [Root class];
}

static void test_getter_survives_concurrent_set(Callback on_retain) {
  RetainOverriding *value = [RetainOverriding new];
  holder.retained = value;
  [value release];
  value->on_retain = on_retain;
  @autoreleasepool {
    @try {
      CHECK_ALIVE(holder.retained);
    } @catch (id thrown) {
      CHECK(on_retain == replace_during_retain_and_throw);
    }
  }
  CHECK_EQ(live_count, 0);
}

// Instances are created without a message, so their first -retain runs +initialize.
static id weak;
static long initializations;

@interface Lazy : RetainOverriding
@end
@implementation Lazy
+ (void)initialize {
  @autoreleasepool {
    CHECK(holder.retained == objc_loadWeak(&weak));
  }
  objc_storeWeak(&weak, nil);
  initializations++;
}
@end

@interface LazySubclass : Lazy
@end
@implementation LazySubclass
@end

static void test_initialize_can_reenter_load(const char *name, bool by_getter) {
  TrackedObject *lazy = class_createInstance(objc_getClass(name), 0);
  lazy->is_alive = ++live_count;
  object_setInstanceVariable(holder, "_retained", lazy);
  long before = initializations;
  objc_storeWeak(&weak, lazy);
  @autoreleasepool {
    CHECK((by_getter ? holder.retained : objc_loadWeak(&weak)) == lazy);
  }
  CHECK_EQ(initializations, before + 1);
  holder.retained = nil;
}

int main(void) {
  holder = [Holder new];
  test_setters_retain_or_copy();
  test_getter_survives_concurrent_set(replace_during_retain);
  test_getter_survives_concurrent_set(replace_during_retain_and_throw);
  test_initialize_can_reenter_load("Lazy", true);
  test_initialize_can_reenter_load("LazySubclass", false);
  run_threads(3, get_and_set_properties);
  [holder release];
  CHECK_EQ(live_count, 0);
}
