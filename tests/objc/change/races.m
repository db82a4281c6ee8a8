// Every mutation is atomic with respect to other threads.
#include "constant_methods.h"

static long arrival_count;
static Class base, middle;
static id leaf;

static void run_race(long threads, ThreadBody body) {
  arrival_count = 0;
  base = create_subclass([Root class]);
  middle = create_subclass(base);
  leaf = create_instance(create_subclass(middle));
  run_threads(threads, body);
}

enum { ROUNDS = 1200, ADDERS = 3 };
static long success_counts[ROUNDS];

static void add_shared_and_distinct_methods(long thread) {
  barrier_wait(&arrival_count, ADDERS);
  for (long round = 0; round < scale_iterations(ROUNDS); round++) {
    SEL shared = intern_numbered_selector("shared", round);
    if (add_constant_method(base, shared, thread)) {
      CHECK_EQ(INCREMENT(success_counts[round]), 1);
      CHECK_EQ(send_message(leaf, shared), thread);
    }
    SEL own = intern_numbered_selector("own", round * ADDERS + thread);
    CHECK(add_constant_method(base, own, round));
    CHECK_EQ(send_message(leaf, own), round % CONSTANT_COUNT);
  }
}

static void test_concurrent_adds_are_not_lost(void) {
  run_race(ADDERS, add_shared_and_distinct_methods);
  for (long round = 0; round < scale_iterations(ROUNDS); round++)
    CHECK_EQ(success_counts[round], 1);
  unsigned count = 0;
  free(class_copyMethodList(base, &count));
  CHECK_EQ(count, scale_iterations(ROUNDS) * (ADDERS + 1));
}

// Two threads each exchange a pair an even number of times; a third sends.
static void exchange_shared_pair(long thread) {
  static long finished;
  SEL pair[] = {@selector(left), @selector(right)};
  add_constant_method(base, pair[0], 1);
  add_constant_method(base, pair[1], 2);
  barrier_wait(&arrival_count, 3);
  if (thread < 2) {
    for (long round = 0; round < 2 * scale_iterations(10000); round++)
      exchange_methods(base, pair[thread], pair[!thread]);
    INCREMENT(finished);
  }
  while (LOAD(finished) < 2) {
    long result = send_message(leaf, pair[0]);
    CHECK(result == 1 || result == 2);
  }
  CHECK(send_message(leaf, pair[0]) == 1 && send_message(leaf, pair[1]) == 2);
}

// In the races below, thread 0 applies mutations in sequence while the others
// read. `sequence` is odd during a mutation, so a reader can determine which
// mutations may have taken effect. Each selector is mutated
// CHANGES_PER_SELECTOR times, which covers both direct and indirect caching.
enum { CHANGES_PER_SELECTOR = 12, CHANGES = 500 * CHANGES_PER_SELECTOR, READERS = 2 };
static long sequence;
static SEL firsts[CHANGES / CHANGES_PER_SELECTOR], seconds[CHANGES / CHANGES_PER_SELECTOR];

struct Scenario {
  void (*prepare)(SEL first, SEL second);
  void (*change)(SEL first, SEL second, long change_count);
  // The expected result of each selector after `change_count` mutations.
  long (*first_result)(long change_count), (*second_result)(long change_count);
  // Whether mutations of later selectors also affect these selectors.
  bool affects_all_selectors;
};
static struct Scenario scenario;

static void write_changes(long changes) {
  for (long n = 0; n < changes; n++) {
    INCREMENT(sequence);
    scenario.change(firsts[n / CHANGES_PER_SELECTOR], seconds[n / CHANGES_PER_SELECTOR], n % CHANGES_PER_SELECTOR);
    INCREMENT(sequence);
  }
}

static long call_selector(SEL selector, bool by_reflection) {
  if (!by_reflection)
    return send_message(leaf, selector);
  IMP imp = class_getMethodImplementation(object_getClass(leaf), selector);
  return call_imp(imp, leaf, selector);
}

// The results must come from states in order: none older than the mutations
// completed before the first read, nor newer than those started before the last
// read ended.
static void check_read_order(long step, bool by_reflection) {
  long pair = step / 2 / CHANGES_PER_SELECTOR, change_count = step / 2 % CHANGES_PER_SELECTOR, results[4];
  for (int i = 0; i < 4; i++)
    results[i] = call_selector((i % 2 ? seconds : firsts)[pair], by_reflection);
  long newest = (LOAD(sequence) + 1) / 2 - pair * CHANGES_PER_SELECTOR;
  for (int i = 0; i < 4; i++) {
    long (*expected)(long) =
        i % 2 ? scenario.second_result : scenario.first_result;
    while (expected(change_count) != results[i])
      if (++change_count > newest || (change_count > CHANGES_PER_SELECTOR && !scenario.affects_all_selectors))
        FAIL("step %ld returned %ld, %ld, %ld, %ld", step, results[0], results[1],
             results[2], results[3]);
  }
}

static void run_writer_or_reader(long thread) {
  long pairs = scale_iterations(CHANGES / CHANGES_PER_SELECTOR), changes = pairs * CHANGES_PER_SELECTOR;
  for (long pair = 0; thread == 0 && pair < pairs; pair++) {
    static long name_count;
    firsts[pair] = intern_numbered_selector("first", ++name_count);
    seconds[pair] = intern_numbered_selector("second", name_count);
    scenario.prepare(firsts[pair], seconds[pair]);
  }
  barrier_wait(&arrival_count, 1 + READERS);
  if (thread == 0)
    write_changes(changes);
  for (long step, reads = 0; (step = LOAD(sequence)) < 2 * changes; reads++)
    check_read_order(step, reads % 4 == 3);
}

static void test_readers_observe_changes_in_order(struct Scenario selected) {
  scenario = selected;
  sequence = 0;
  run_race(1 + READERS, run_writer_or_reader);
}

static void add_both_methods(SEL first, SEL second) {
  add_constant_method(base, first, 0);
  add_constant_method(base, second, 1);
}

static long expect_change_count(long change_count) { return change_count; }
static long expect_one(long change_count) { return 1; }
static long expect_parity(long change_count) { return change_count % 2; }
static long expect_inverse_parity(long change_count) { return (change_count + 1) % 2; }

static void replace_first_method(SEL first, SEL second, long change_count) {
  replace_constant_method(base, first, change_count + 1);
}

static void exchange_both_methods(SEL first, SEL second, long change_count) {
  exchange_methods(base, first, second);
}

// The leaf must never see what the superclass's method becomes after it is
// overridden.
static void override_then_replace_inherited(SEL first, SEL second, long change_count) {
  replace_constant_method(middle, first, change_count + 1);
  replace_constant_method(base, first, CONSTANT_COUNT - 1);
}

static Class other_base;

static void add_to_both_bases(SEL first, SEL second) {
  add_both_methods(first, second);
  add_constant_method(other_base, first, 1);
  add_constant_method(other_base, second, 0);
}

static void switch_superclass(SEL first, SEL second, long change_count) {
  class_setSuperclass(middle, change_count % 2 ? base : other_base);
}

static void fail_on_initialize(Class self, SEL _cmd) {
  FAIL("listing initialized %s", class_getName(self));
}

static int compare_addresses(const void *first, const void *second) {
  return memcmp(first, second, sizeof(Class));
}

static void list_or_dispose_classes(long thread) {
  static long finished;
  class_addMethod(get_metaclass(base), @selector(initialize), (IMP)fail_on_initialize,
                  "v@:");
  barrier_wait(&arrival_count, 3);
  if (thread < 2) {
    for (long round = 0; round < scale_iterations(2000); round++)
      objc_disposeClassPair(create_subclass(base));
    INCREMENT(finished);
  }
  while (LOAD(finished) < 2) {
    unsigned count = 0;
    Class *all = objc_copyClassList(&count);
    CHECK(!all[count]);
    qsort(all, count, sizeof *all, compare_addresses);
    for (unsigned i = 0; i < count; i++)
      CHECK(all[i] && all[i] != all[i + 1]);
    CHECK(bsearch(&base, all, count, sizeof *all, compare_addresses));
    CHECK(objc_getClass(class_getName(middle)) == middle);
    free(all);
  }
}

int main(void) {
  test_concurrent_adds_are_not_lost();
  run_race(3, exchange_shared_pair);
  test_readers_observe_changes_in_order((struct Scenario){add_both_methods, replace_first_method, expect_change_count, expect_one});
  test_readers_observe_changes_in_order(
      (struct Scenario){add_both_methods, exchange_both_methods, expect_parity, expect_inverse_parity});
  test_readers_observe_changes_in_order(
      (struct Scenario){add_both_methods, override_then_replace_inherited, expect_change_count, expect_one});
  other_base = create_subclass([Root class]);
  test_readers_observe_changes_in_order((struct Scenario){add_to_both_bases, switch_superclass, expect_parity,
                                                          expect_inverse_parity, .affects_all_selectors = true});
  run_race(3, list_or_dispose_classes);
}
