// Reflection queries on an application's classes. Each workload cycles through QUERY_COUNT inputs.
#include "application.h"

#include <stdio.h>

enum { QUERY_COUNT = 16, RANDOM_QUERY_COUNT = 1 << 15 };

static Class leaf, classes[QUERY_COUNT];
static SEL present[QUERY_COUNT], absent[QUERY_COUNT], untyped[QUERY_COUNT];
static Method methods[QUERY_COUNT];
static const char *names[QUERY_COUNT], *class_names[QUERY_COUNT];

static char short_names[QUERY_COUNT][8];
static Class short_named_classes[QUERY_COUNT];

static void set_up_queries(void) {
  set_up_application();
  long last = app.classes - 1;
  leaf = object_getClass(app.objects[last]);
  for (int i = 0; i < QUERY_COUNT; i++) {
    int name = app.sent[last * app.selectors + i % app.selectors];
    names[i] = app.names[name];
    present[i] = app.sels[name];
    untyped[i] = sel_registerName(names[i]);
    methods[i] = class_getInstanceMethod(leaf, present[i]);
    CHECK(method_getImplementation(methods[i]) == (IMP)bodies[get_increment(name) - 1]);

    char unknown[24];
    sprintf(unknown, "optionalStep%d:", i);
    absent[i] = sel_registerName(unknown);

    long c = next_random_below(app.classes);
    class_names[i] = app.class_names[c];
    classes[i] = object_getClass(app.objects[c]);

    sprintf(short_names[i], "Node%d", i);
    objc_registerClassPair(short_named_classes[i] = objc_allocateClassPair(app.root, short_names[i], 0));
  }
}

#define QUERY(name, function, condition)                  \
  static void function(long count) {                      \
    for (long iteration = 0; iteration < count; iteration++) { \
      long i = iteration % QUERY_COUNT;                   \
      CHECK(condition);                                   \
    }                                                     \
  }                                                       \
  WORKLOAD(name, .setup = set_up_queries, .run = function)

// `@selector` evaluates to an untyped selector.
QUERY("responds.yes", query_present_selector, class_respondsToSelector(leaf, untyped[i]))
QUERY("responds.no", query_absent_selector, !class_respondsToSelector(leaf, absent[i]))
QUERY("get-method", get_method, class_getInstanceMethod(leaf, untyped[i]) == methods[i])
QUERY("get-class", get_class, (Class)objc_getClass(class_names[i]) == classes[i])
QUERY("selector", register_known_selector, sel_registerName(names[i]) == untyped[i])
QUERY("get-class.short", get_short_named_class, (Class)objc_getClass(short_names[i]) == short_named_classes[i])

static struct {
  Class cls;
  SEL sel;
  Method method;
} random_queries[RANDOM_QUERY_COUNT];

static void set_up_random_queries(void) {
  set_up_application();
  for (int i = 0; i < RANDOM_QUERY_COUNT; i++) {
    long pair = next_random_below(app.classes * app.selectors);
    random_queries[i].cls = object_getClass(app.objects[pair / app.selectors]);
    random_queries[i].sel = sel_registerName(app.names[app.sent[pair]]);
    CHECK(random_queries[i].method = class_getInstanceMethod(random_queries[i].cls, random_queries[i].sel));
  }
}

static void get_random_method(long count) {
  for (long iteration = 0; iteration < count; iteration++) {
    long i = iteration % RANDOM_QUERY_COUNT;
    CHECK(class_getInstanceMethod(random_queries[i].cls, random_queries[i].sel) == random_queries[i].method);
  }
}
WORKLOAD("get-method.random", .setup = set_up_random_queries, .run = get_random_method)
