// No operation on an instance that the program allocated accesses the bytes in front of it.
// test: flags -Wno-objc-missing-super-calls
#include "tracked_object.h"
#include <sys/mman.h>

@interface Owner : TrackedObject
@property(atomic, retain) id value;
@end
@implementation Owner
@end

// Uses `object` in every way that needs a reference count or a side record.
static void use_instance(Owner *object) {
  long initial_live_count = live_count;
  id value = [TrackedObject new], weak;
  @autoreleasepool {
    objc_autorelease(objc_retain(object));
    CHECK_EQ(object_getRetainCount_np([object retain]), 3);
    [object release];
    objc_initWeak(&weak, object);
    objc_setAssociatedObject(object, &live_count, value, OBJC_ASSOCIATION_RETAIN);
    object.value = value;
    @synchronized(object) {
      CHECK(peek_weak(&weak) == object && object.value == value);
      CHECK(objc_getAssociatedObject(object, &live_count) == value);
    }
    object.value = nil;
    objc_release(value);
  }
  CHECK_EQ(object_getRetainCount_np(object), 1);
  objc_destructInstance(object);
  CHECK(!peek_weak(&weak));
  CHECK_EQ(live_count, initial_live_count);
  objc_destroyWeak(&weak);
}

static void test_instance_after_inaccessible_page(void) {
  long page_size = sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && !mprotect(pages, page_size, PROT_NONE));
  *(Class *)(pages + page_size) = [Owner class];
  use_instance((id)(pages + page_size));
}

static void test_instance_after_zeros(void **words) {
  words[2] = [Owner class];
  use_instance((id)(words + 2));
  CHECK(!words[0] && !words[1]);
}

// Frees its instances without notifying the runtime.
@interface SelfAllocating : Root
@end
@implementation SelfAllocating
static long dealloc_count;
+ (instancetype)alloc {
  Class *object = calloc(1, class_getInstanceSize(self));
  *object = self;
  return (id)object;
}
- (void)dealloc {
  objc_release(objc_retain(self));
  CHECK_ALIVE(objc_getAssociatedObject(self, &dealloc_count));
  dealloc_count++;
  free(self);
}
@end

// `calloc` reuses addresses, and each new instance must start without the state of the last.
static void release_self_allocating_instance(long round) {
  id object = [SelfAllocating new], value = [TrackedObject new], weak;
  CHECK(!objc_getAssociatedObject(object, &dealloc_count));
  objc_setAssociatedObject(object, &dealloc_count, value, OBJC_ASSOCIATION_RETAIN_NONATOMIC);
  objc_release(value);
  CHECK(objc_initWeak(&weak, object) == object);
  objc_release(object);
  CHECK(!peek_weak(&weak));
  CHECK_EQ(dealloc_count, round + 1);
  objc_destroyWeak(&weak);
}

int main(void) {
  // The class also has an instance that the runtime allocated.
  id ordinary = [Owner new];
  objc_release(objc_retain(ordinary));
  test_instance_after_inaccessible_page();
  static void *static_words[16];
  void *stack_words[16] = {0}, **heap_words = calloc(16, sizeof(void *));
  test_instance_after_zeros(static_words);
  test_instance_after_zeros(stack_words);
  test_instance_after_zeros(heap_words);
  free(heap_words);
  objc_release(ordinary);
  CHECK_FLAT_MEMORY(release_self_allocating_instance, 40000);
  CHECK_EQ(live_count, 0);
}
