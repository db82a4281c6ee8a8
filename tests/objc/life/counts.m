// Reference-counting modes, and the effect of the last release.
#include "tracked_object.h"

static void test_last_release_deallocates(void) {
  id object = [TrackedObject new], variable = nil;
  CHECK(objc_retain(object) == object);
  objc_storeStrong(&variable, object);
  CHECK_EQ(object_getRetainCount_np(object), 3);
  objc_release(object);
  objc_release(object);
  objc_storeStrong(&variable, variable);
  CHECK_EQ(live_count, 1);
  objc_storeStrong(&variable, nil);
  CHECK_EQ(live_count, 0);
}

static void test_immortal_objects_ignore_retain_release(void) {
  id objects[] = {nil, make_tagged_pointer(7), [TrackedObject class], object_getClass([TrackedObject class]),
                  (id)objc_allocateProtocol("Uncounted")};
  objc_registerProtocol((Protocol *)objects[4]);
  for (size_t i = 0; i < COUNT(objects); i++) {
    CHECK(objc_retain(objects[i]) == objects[i]);
    CHECK(objc_retain_fast_np(objects[i]) == objects[i]);
    for (int extra_release = 0; extra_release < 4; extra_release++) {
      objc_release(objects[i]);
      CHECK(!objc_release_fast_no_destroy_np(objects[i]));
    }
    CHECK(objc_autorelease(objects[i]) == objects[i]);
  }
  CHECK_EQ(objc_arc_autorelease_count_np(), 0);
}

static void retain_during_dealloc(id self) {
  objc_release(objc_retain(self));
  objc_retain(self);
  CHECK_EQ(object_getRetainCount_np(self), 0);
}

static long retains;
static void count_retain(id object) { retains++; }
static id count_and_retain(id self, SEL _cmd) {
  retains++;
  return objc_retain_fast_np(self);
}

@interface Late : TrackedObject
@end
@implementation Late
@end

static void test_retain_overrides_are_called(void) {
  RetainOverriding *overriding = [RetainOverriding new];
  overriding->on_retain = count_retain;
  objc_release(objc_retain(overriding));
  CHECK_EQ(retains, 1);
  objc_release(overriding);

  id late = [Late new], plain = [TrackedObject new];
  objc_release(objc_retain(late));
  class_addMethod([Late class], @selector(retain), (IMP)count_and_retain, "@@:");
  objc_release(objc_retain(late));
  objc_release(objc_retain(plain));
  CHECK_EQ(retains, 2);

  // The root class's fast-path opt-in applies only to its original -retain.
  class_replaceMethod([Root class], @selector(retain), (IMP)count_and_retain, "@@:");
  objc_release(objc_retain(plain));
  CHECK_EQ(retains, 3);
  objc_release(late);
  objc_release(plain);
}

static id shared;
static void retain_and_release_shared(long thread) {
  for (long i = 0; i < scale_iterations(200000); i++)
    objc_release(objc_retain(shared));
  objc_release(shared);
}

int main(void) {
  test_last_release_deallocates();
  test_immortal_objects_ignore_retain_release();
  objc_release(create_with_dealloc_callback(retain_during_dealloc));
  shared = objc_retain(objc_retain([TrackedObject new]));
  run_threads(3, retain_and_release_shared);
  test_retain_overrides_are_called();
  CHECK_EQ(live_count, 0);
}
