// Weak variables before, during and after their object's deallocation.
#include "tracked_object.h"
#include <objc/hooks.h>

static void test_dealloc_clears_weak_variables(id object) {
  id first, copy, moved;
  CHECK(objc_initWeak(&first, object) == object);
  objc_copyWeak(&copy, &first);
  objc_moveWeak(&moved, &copy);
  CHECK(peek_weak(&first) == object && peek_weak(&moved) == object && !peek_weak(&copy));
  @autoreleasepool {
    CHECK(objc_loadWeak(&first) == object);
    [object release];
    CHECK_EQ(live_count, 1);
  }
  CHECK_EQ(live_count, 0);
  objc_copyWeak(&copy, &first);
  CHECK(!peek_weak(&first) && !peek_weak(&first) && !peek_weak(&copy));
  CHECK(!objc_storeWeak(&moved, nil));
  objc_destroyWeak(&first);
  objc_destroyWeak(&copy);
  objc_destroyWeak(&moved);
}

static void test_weak_variable_holds_immortal_objects(void) {
  id tracked = [TrackedObject new], weak = nil, copy;
  // A weak variable must preserve every bit of a tagged pointer.
  id targets[] = {[TrackedObject class], make_tagged_pointer(-1), tracked, make_tagged_pointer(1UL << 46), nil};
  for (size_t i = 0; i < COUNT(targets); i++) {
    CHECK(objc_storeWeak(&weak, targets[i]) == targets[i]);
    objc_copyWeak(&copy, &weak);
    CHECK(peek_weak(&weak) == targets[i] && peek_weak(&copy) == targets[i]);
    objc_destroyWeak(&copy);
  }
  CHECK(!objc_delete_weak_refs(tracked));
  [tracked release];

  Class temporary_class = objc_allocateClassPair([Root class], "Temporary", 0);
  objc_storeWeak(&weak, temporary_class);
  CHECK(peek_weak(&weak) == temporary_class);
  objc_disposeClassPair(temporary_class);
  CHECK(!peek_weak(&weak));
}

static id early, late;
static void store_weak_during_dealloc(id self) {
  CHECK(!peek_weak(&early));
  CHECK(!objc_storeWeak(&late, self));
  CHECK(!peek_weak(&late));
}

static void test_store_of_deallocating_object_yields_nil(long kind) {
  TrackedObject *object = create_tracked_object(kind);
  object->on_dealloc = store_weak_during_dealloc;
  objc_storeWeak(&early, object);
  [object release];
}

static id *weak_variables;
static void destroy_weak_variables(id self) {
  for (long i = 0; i < scale_iterations(100000); i++)
    objc_destroyWeak(&weak_variables[i]);
  free(weak_variables);
}

static void test_dealloc_can_destroy_weak_variables(void) {
  id object = create_with_dealloc_callback(destroy_weak_variables);
  weak_variables = malloc(scale_iterations(100000) * sizeof *weak_variables);
  for (long i = 0; i < scale_iterations(100000); i++)
    objc_initWeak(&weak_variables[i], object);
  [object release];
}

static void test_dispose_clears_weak_variable(void) {
  id object = [Root new];
  objc_storeWeak(&early, object);
  object_dispose(object);
  CHECK(!peek_weak(&early));
}

static void access_weak_during_retain(id self) {
  ((RetainOverriding *)self)->on_retain = NULL;
  CHECK(peek_weak(&early) == self);
  objc_storeWeak(&early, nil);
}

static id reject_weak_load(id object) { return nil; }

static void test_weak_load_allows_reentrant_user_code(void) {
  RetainOverriding *object = [RetainOverriding new];
  objc_storeWeak(&early, object);
  object->on_retain = access_weak_during_retain;
  CHECK(peek_weak(&early) == object && !peek_weak(&early));

  objc_storeWeak(&early, object);
  _objc_weak_load = reject_weak_load;
  CHECK(!peek_weak(&early));
  _objc_weak_load = NULL;
  CHECK_EQ(object_getRetainCount_np(object), 1);
  [object release];
  // `early` is not destroyed, and a leak checker must still find its side
  // record.
}

int main(void) {
  for (long kind = 0; kind < 3; kind++) {
    test_dealloc_clears_weak_variables(create_tracked_object(kind));
    test_store_of_deallocating_object_yields_nil(kind);
  }
  test_weak_variable_holds_immortal_objects();
  test_dealloc_can_destroy_weak_variables();
  test_dispose_clears_weak_variable();
  test_weak_load_allows_reentrant_user_code();
  CHECK_EQ(live_count, 0);
}
