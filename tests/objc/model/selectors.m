// Selectors with the same name are equal, regardless of their types and their
// image.
// test: link parts/other_image.m
#include "constant_methods.h"

struct Hidden {
  int value;
};

@interface Counter : Root
@end
@implementation Counter
- (long)count {
  return 30;
}
- (int)peek:(struct Hidden *)hidden {
  return hidden->value;
}
- (SEL)ownSelector {
  return _cmd;
}
- (const char *)ownTypes {
  return sel_getType_np(_cmd);
}
@end

SEL get_library_count_selector(void);
long get_count_from_library(Counter *, struct Hidden *);

static void test_selectors_with_same_name_are_equal(void) {
  Method method = class_getInstanceMethod([Counter class], @selector(count));
  SEL variants[] = {@selector(count),
                    sel_registerName("count"),
                    sel_getUid("count"),
                    method_getName(method),
                    get_library_count_selector(),
                    sel_registerTypedName_np("count", "Q16@0:8"),
                    sel_registerTypedName_np("count", "q16@0:8")};
  for (size_t i = 0; i < COUNT(variants); i++) {
    CHECK_STR(sel_getName(variants[i]), "count");
    CHECK_RETURNS(INSTANCE(Counter), variants[i], 30);
    CHECK(class_getInstanceMethod([Counter class], variants[i]) == method);
    CHECK(!sel_isEqual(variants[i], @selector(count:)));
    for (size_t j = 0; j < COUNT(variants); j++)
      CHECK(sel_isEqual(variants[i], variants[j]));
  }
  CHECK(sel_isEqual([INSTANCE(Counter) ownSelector], @selector(ownSelector)));
}

static void test_register_name_copies_and_interns(void) {
  char long_name[5000] = {0};
  memset(long_name, 'x', sizeof long_name - 1);
  const char *names[] = {"", ":", "a:b:", "名字", long_name};
  for (size_t i = 0; i < COUNT(names); i++) {
    char *copy = strdup(names[i]);
    SEL selector = sel_registerName(copy);
    memset(copy, '?', strlen(copy));
    free(copy);
    CHECK_STR(sel_getName(selector), names[i]);
    CHECK(sel_registerName(names[i]) == selector);
  }
}

static void test_typed_selectors_keep_types(void) {
  SEL untyped = sel_registerName("scale:");
  SEL by_int = sel_registerTypedName_np("scale:", "v20@0:8i16");
  SEL by_double = sel_registerTypedName_np("scale:", "v24@0:8d16");
  CHECK(sel_registerTypedName_np("scale:", "v20@0:8i16") == by_int);
  CHECK(sel_registerTypedName_np("scale:", NULL) == untyped);
  CHECK(!sel_getType_np(untyped));
  CHECK_STR(sel_getType_np(by_int), "v20@0:8i16");
  CHECK_STR(sel_getType_np(by_double), "v24@0:8d16");
  CHECK_STR([INSTANCE(Counter) ownTypes], "r*16@0:8");
#ifdef UNIQUE_SELECTORS
  CHECK([INSTANCE(Counter) ownSelector] == sel_registerName("ownSelector"));
#else
  CHECK_STR(sel_getType_np([INSTANCE(Counter) ownSelector]), ":16@0:8");
#endif

  const char *types[3] = {NULL};
  CHECK_EQ(sel_copyTypes_np("scale:", NULL, 0), 2);
  CHECK_EQ(sel_copyTypes_np("scale:", types, 1), 2);
  CHECK(types[0] && !types[1]);
  CHECK_EQ(sel_copyTypes_np("scale:", types, 3), 2);
  CHECK(strcmp(types[0], types[1]) && !types[2]);
  CHECK_EQ(sel_copyTypes_np("neverRegistered", types, 3), 0);

  SEL typed[3] = {NULL};
  CHECK_EQ(sel_copyTypedSelectors_np("scale:", typed, 3), 2);
  CHECK((typed[0] == by_int && typed[1] == by_double) ||
        (typed[0] == by_double && typed[1] == by_int));
}

static void test_send_accepts_compatible_types(void) {
  Counter *counter = INSTANCE(Counter);
  for (int send = 0; send < 3; send++)
    CHECK_EQ(get_count_from_library(counter, &(struct Hidden){12}), 42);
}

enum { THREADS = 4, NAMES = 5000 };
static SEL raced[THREADS][NAMES];

static void register_names(long thread) {
  static long arrival_count;
  barrier_wait(&arrival_count, THREADS);
  for (long n = 0; n < scale_iterations(NAMES); n++)
    raced[thread][n] = intern_numbered_selector("raced", n);
}

static void test_concurrent_registration_returns_one_selector(void) {
  run_threads(THREADS, register_names);
  for (long n = 0; n < scale_iterations(NAMES); n++) {
    CHECK(!strcmp(sel_getName(raced[0][n]), NUMBERED_NAME("raced", n)));
    for (int thread = 1; thread < THREADS; thread++)
      CHECK(raced[thread][n] == raced[0][n]);
  }
}

int main(void) {
  test_selectors_with_same_name_are_equal();
  test_register_name_copies_and_interns();
  test_typed_selectors_keep_types();
  test_send_accepts_compatible_types();
  test_concurrent_registration_returns_one_selector();
}
