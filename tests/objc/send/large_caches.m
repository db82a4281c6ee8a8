// Caches that hold thousands of selectors, and very many selectors in all.
#include "constant_methods.h"

// More than a 16-bit index can count.
enum { SELECTORS = 70000, PER_CLASS = 70 };
static SEL selectors[SELECTORS];
static long total;

static void check_range(id object, long start, long end, long step,
                        long shift) {
  for (int pass = 0; pass < 2; pass++)
    for (long n = start; n < end; n += step)
      CHECK_EQ(send_message(object, selectors[n]), (n + shift) % CONSTANT_COUNT);
}

static Class create_class_with_methods(Class superclass, long start, long end, long step,
                                       long shift) {
  Class cls = create_subclass(superclass);
  for (long n = start; n < end; n += step)
    CHECK(add_constant_method(cls, selectors[n], n + shift));
  return cls;
}

static void test_many_small_classes_dispatch_correctly(void) {
  for (long start = 0; start < total; start += PER_CLASS) {
    Class cls = create_class_with_methods([Root class], start, start + PER_CLASS, 1, 0);
    check_range(create_instance(cls), start, start + PER_CLASS, 1, 0);
    SEL next_class_selector = selectors[(start + PER_CLASS) % total];
    CHECK(!class_respondsToSelector(cls, next_class_selector));
  }
}

// Selectors a power of two apart are the likeliest to share a bucket.
static void test_colliding_selectors_dispatch_correctly(void) {
  for (long step = 64; step < total; step *= 4)
    check_range(create_instance(create_class_with_methods([Root class], 0, total, step, 1)), 0, total,
                step, 1);
}

static id shared_object;

static void send_all_selectors(long thread) { check_range(shared_object, thread, total, 1, 2); }

static void test_large_cache_is_invalidated_correctly(void) {
  Class cls = create_class_with_methods([Root class], 0, total, 1, 2);
  Class subclass = create_subclass(cls);
  shared_object = create_instance(subclass);
  run_threads(3, send_all_selectors);

  // A mutation invalidates its cache entry, whichever slot it occupies.
  for (long n = 0; n < total; n += 97) {
    replace_repeatedly(shared_object, selectors[n], REPLACEMENT_COUNTS[n % COUNT(REPLACEMENT_COUNTS)]);
    replace_constant_method(n % 2 ? cls : subclass, selectors[n], n + 3);
  }
  for (long n = 0; n < total; n++)
    CHECK_EQ(send_message(shared_object, selectors[n]), (n + (n % 97 ? 2 : 3)) % CONSTANT_COUNT);
}

int main(void) {
  total = scale_iterations(SELECTORS);
  for (long n = 0; n < total; n++)
    selectors[n] = intern_numbered_selector("selector", n);
  test_many_small_classes_dispatch_correctly();
  test_colliding_selectors_dispatch_correctly();
  test_large_cache_is_invalidated_correctly();
}
