// Associated objects on one thread.
#include "tracked_object.h"

static char key;

static void associate_and_release(id owner, const void *key, id value, objc_AssociationPolicy policy) {
  objc_setAssociatedObject(owner, key, value, policy);
  [value release];
}

static void test_policies_retain_copy_and_autorelease(id owner) {
  struct {
    objc_AssociationPolicy policy;
    bool retains, copies, autoreleases;
  } cases[] = {
      {OBJC_ASSOCIATION_ASSIGN},
      {OBJC_ASSOCIATION_RETAIN_NONATOMIC, true},
      {OBJC_ASSOCIATION_COPY_NONATOMIC, false, true},
      {OBJC_ASSOCIATION_RETAIN, true, false, true},
      {OBJC_ASSOCIATION_COPY, false, true, true},
  };
  // Tests every pair of policies. The old value is released according to its own policy.
  id value = [TrackedObject new];
  long before = live_count;
  for (size_t old = 0; old < COUNT(cases); old++) {
    for (size_t new = 0; new < COUNT(cases); new ++) {
      objc_setAssociatedObject(owner, &key, value, cases[old].policy);
      objc_setAssociatedObject(owner, &key, value, cases[new].policy);
      CHECK_EQ(object_getRetainCount_np(value), 1 + cases[new].retains);
      CHECK_EQ(live_count, before + cases[new].copies);
      @autoreleasepool {
        CHECK_EQ(objc_getAssociatedObject(owner, &key) != value, cases[new].copies);
        CHECK_EQ(objc_arc_autorelease_count_np(), cases[new].autoreleases);
      }
    }
  }
  objc_setAssociatedObject(owner, &key, nil, OBJC_ASSOCIATION_ASSIGN);
  CHECK(!objc_getAssociatedObject(owner, &key));
  [value release];
  CHECK_EQ(live_count, before - 1);
}

@interface TrackedObject (Nickname)
@property(nonatomic, retain) id nickname;
@end
@implementation TrackedObject (Nickname)
- (id)nickname {
  return objc_getAssociatedObject(self, _cmd);
}
- (void)setNickname:(id)value {
  objc_setAssociatedObject(self, @selector(nickname), value, OBJC_ASSOCIATION_RETAIN_NONATOMIC);
}
@end

static void test_selector_keys_match_by_name(void) {
  TrackedObject *owner = [TrackedObject new];
  owner.nickname = make_tagged_pointer(1);
  CHECK(owner.nickname == make_tagged_pointer(1));
  CHECK(objc_getAssociatedObject(owner, sel_registerName("nickname")) == make_tagged_pointer(1));
  CHECK(!objc_getAssociatedObject(owner, @selector(setNickname:)));
  [owner release];
}

static id shared_owner;
static void add_and_remove_key(long round) {
  objc_setAssociatedObject(shared_owner, (void *)(round + 5000), make_tagged_pointer(1), OBJC_ASSOCIATION_RETAIN);
  objc_setAssociatedObject(shared_owner, (void *)(round + 5000), nil, OBJC_ASSOCIATION_RETAIN);
}

static void test_many_keys_keep_their_values(void) {
  id owner = shared_owner = [Root new];
  for (long i = 0; i < 1000; i++)
    associate_and_release(owner, (void *)i, [TrackedObject new], OBJC_ASSOCIATION_RETAIN_NONATOMIC);
  for (long i = 0; i < 1000; i += 2)
    objc_setAssociatedObject(owner, (void *)i, nil, OBJC_ASSOCIATION_ASSIGN);
  for (long i = 1; i < 1000; i += 4)
    objc_setAssociatedObject(owner, (void *)i, make_tagged_pointer(i), OBJC_ASSOCIATION_ASSIGN);
  objc_setAssociatedObject(owner, &key, make_tagged_pointer(1), OBJC_ASSOCIATION_ASSIGN);
  CHECK_FLAT_MEMORY(add_and_remove_key, 200000);
  CHECK_EQ(live_count, 250);
  for (long i = 0; i < 1000; i++) {
    id value = objc_getAssociatedObject(owner, (void *)i);
    CHECK(i % 2 == 0 ? !value : i % 4 == 1 ? value == make_tagged_pointer(i) : ((TrackedObject *)value)->is_alive);
  }
  objc_removeAssociatedObjects(owner);
  CHECK(live_count == 0 && !objc_getAssociatedObject(owner, (void *)1));
  [owner release];
}

static void associate_during_dealloc(id self) {
  CHECK(objc_getAssociatedObject(shared_owner, &key) != self);
  associate_and_release(shared_owner, &live_count, [TrackedObject new], OBJC_ASSOCIATION_RETAIN);
}

static void test_value_dealloc_can_reenter_owner(void) {
  shared_owner = [Root new];
  associate_and_release(shared_owner, &key, create_with_dealloc_callback(associate_during_dealloc), OBJC_ASSOCIATION_RETAIN_NONATOMIC);
  associate_and_release(shared_owner, &key, create_with_dealloc_callback(associate_during_dealloc), OBJC_ASSOCIATION_RETAIN_NONATOMIC);
  CHECK_EQ(live_count, 2);
  [shared_owner release];
  CHECK_EQ(live_count, 0);
}

static void test_associations_survive_set_class(void) {
  Class temporary_class = objc_allocateClassPair([Root class], "Temporary", 0);
  objc_registerClassPair(temporary_class);
  id owner = [Root new];
  associate_and_release(owner, &key, [TrackedObject new], OBJC_ASSOCIATION_RETAIN_NONATOMIC);
  @synchronized(owner) {
    object_setClass(owner, temporary_class);
    CHECK_EQ(objc_sync_exit(owner), OBJC_SYNC_SUCCESS);
    objc_sync_enter(owner);
  }
  CHECK_ALIVE(objc_getAssociatedObject(owner, &key));
  [owner release];

  associate_and_release(temporary_class, &key, [TrackedObject new], OBJC_ASSOCIATION_RETAIN);
  associate_and_release(object_getClass(temporary_class), &key, [TrackedObject new], OBJC_ASSOCIATION_RETAIN);
  CHECK_EQ(live_count, 2);
  objc_disposeClassPair(temporary_class);
  CHECK_EQ(live_count, 0);
}

int main(void) {
  id owners[] = {create_tracked_object(0), create_tracked_object(1), create_tracked_object(2), [TrackedObject class], make_tagged_pointer(-1)};
  for (size_t i = 0; i < COUNT(owners); i++) {
    test_policies_retain_copy_and_autorelease(owners[i]);
    objc_release(owners[i]);
  }
  objc_setAssociatedObject(nil, &key, make_tagged_pointer(1), OBJC_ASSOCIATION_RETAIN);
  objc_removeAssociatedObjects(nil);
  CHECK(!objc_getAssociatedObject(nil, &key));
  test_selector_keys_match_by_name();
  test_many_keys_keep_their_values();
  test_value_dealloc_can_reenter_owner();
  test_associations_survive_set_class();
}
