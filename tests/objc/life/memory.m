// Instance storage: allocated by the runtime or supplied by the caller.
#include "tracked_object.h"

@interface Wide : Root {
@public
  struct {
    _Alignas(128) char bytes[5000];
  } line;
}
@end
@implementation Wide
@end

static void test_instances_are_zeroed_and_aligned(void) {
  id instances[9];
  for (int round = 0; round < 2; round++) {
    CHECK_EQ(class_createInstances([Wide class], 24, instances, COUNT(instances)), COUNT(instances));
    for (size_t i = 0; i < COUNT(instances); i++) {
      CHECK_EQ((uintptr_t)((Wide *)instances[i])->line.bytes % 128, 0);
      objc_sync_enter(instances[i]);
      objc_sync_exit(instances[i]);
      objc_release(instances[i]);
    }
    for (size_t extra = 0; extra < 6000; extra += 499) {
      id object = class_createInstance([Root class], extra);
      char *bytes = object_getIndexedIvars(object);
      for (size_t i = 0; i < extra; i++)
        CHECK_EQ(bytes[i], 0);
      memset(bytes, 0xff, extra);
      object_dispose(object);
    }
  }
  CHECK_EQ(class_createInstances(Nil, 0, instances, 1), 0);
  CHECK_EQ(class_createInstances([Root class], 0, NULL, 1), 0);
  if (!is_under_valgrind())
    CHECK(!class_createInstance([Root class], SIZE_MAX));
}

@interface Other : TrackedObject
@end
@implementation Other
@end

static void test_construct_instance_uses_caller_memory(void) {
  struct {
    long canary[2];
    void *words[8];
  } storage = {{-1, -1}};
  id neighbour = [TrackedObject new], weak, value = [TrackedObject new];
  id object = objc_constructInstance([TrackedObject class], storage.words);
  CHECK(object == (id)storage.words);
  objc_retain(object);
  objc_initWeak(&weak, object);
  objc_setAssociatedObject(object, &storage, value, OBJC_ASSOCIATION_RETAIN_NONATOMIC);
  objc_release(value);
  object_setClass(object, [Other class]);
  @synchronized(object) {
    CHECK(peek_weak(&weak) == object);
    CHECK(objc_getAssociatedObject(object, &storage) == value);
    CHECK_EQ(object_getRetainCount_np(object), 2);
  }
  CHECK(objc_destructInstance(object) == storage.words);
  CHECK(!peek_weak(&weak));
  CHECK(storage.canary[0] == -1 && storage.canary[1] == -1);
  objc_destroyWeak(&weak);
  objc_release(neighbour);

  // The last release frees memory that came from malloc.
  void *memory = calloc(1, class_getInstanceSize([TrackedObject class]));
  objc_release([objc_constructInstance([TrackedObject class], memory) init]);
  CHECK_EQ(live_count, 0);
  CHECK(!objc_constructInstance(Nil, storage.words));
  CHECK(!objc_constructInstance([TrackedObject class], NULL));
  CHECK(!objc_destructInstance(nil));
}

// Foundation libraries create objects on the stack this way.
static void test_set_class_accepts_raw_memory(void) {
  void *words[4];
  memset(words, 0x58, sizeof words);
  object_setClass((id)words, [TrackedObject class]);
  CHECK([(id)words class] == [TrackedObject class]);
}

int main(void) {
  test_instances_are_zeroed_and_aligned();
  test_construct_instance_uses_caller_memory();
  test_set_class_accepts_raw_memory();
}
