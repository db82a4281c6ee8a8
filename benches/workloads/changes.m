// Mutations of an application's classes, each followed by a send that must observe it.
#include "application.h"

#include <stdio.h>

static long serial;

static long allocate_serial(void) { return __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED); }

static void add_methods_to_root(long count) {
  for (long i = 0; i < count; i++) {
    char name[32];
    sprintf(name, "addedStep%ld:", allocate_serial());
    SEL sel = register_typed_selector(name);
    CHECK(class_addMethod(app.root, sel, (IMP)bodies[2], BODY_TYPES));
    CHECK(send_message(app.objects[next_random_below(app.classes)], sel, 0) == 3);
  }
}
WORKLOAD("add-method", .setup = set_up_application, .run = add_methods_to_root)

static void create_classes(long count) {
  for (long i = 0; i < count; i++) {
    char name[32];
    sprintf(name, "MadeClass%ld", allocate_serial());
    Class cls = objc_allocateClassPair(app.root, name, 0);
    class_addMethod(cls, app.sels[0], (IMP)bodies[2], BODY_TYPES);
    objc_registerClassPair(cls);
    CHECK(send_message(class_createInstance(cls, 0), app.sels[0], 0) == 3);
  }
}
WORKLOAD("make-class", .setup = set_up_application, .run = create_classes)

static void create_and_dispose_classes(long count) {
  for (long i = 0; i < count; i++) {
    char name[32];
    sprintf(name, "TemporaryClass%ld", allocate_serial());
    Class cls = objc_allocateClassPair(app.root, name, 0);
    objc_registerClassPair(cls);
    CHECK((Class)objc_getClass(name) == cls);
    objc_disposeClassPair(cls);
  }
}
WORKLOAD("dispose-class", .setup = set_up_application, .run = create_and_dispose_classes)

// A base class, a middle class and `classes` leaves, which have all cached the base class's methods.
// Each operation below changes the next of those methods.
enum { CACHED_METHOD_COUNT = 64 };
static SEL cached_sels[CACHED_METHOD_COUNT];
static Class middle_class;

static void set_up_cached_methods(void) {
  set_up_application();
  Class base = objc_allocateClassPair(app.root, "CachedBase", 0);
  for (int i = 0; i < CACHED_METHOD_COUNT; i++) {
    char name[32];
    sprintf(name, "cachedStep%d:", i);
    cached_sels[i] = register_typed_selector(name);
    class_addMethod(base, cached_sels[i], (IMP)bodies[0], BODY_TYPES);
  }
  objc_registerClassPair(base);
  middle_class = objc_allocateClassPair(base, "CachedMiddle", 0);
  objc_registerClassPair(middle_class);
  for (long c = 0; c < app.classes; c++) {
    char name[32];
    sprintf(name, "CachedLeaf%ld", c);
    Class leaf = objc_allocateClassPair(middle_class, name, 0);
    objc_registerClassPair(leaf);
    app.objects[c] = class_createInstance(leaf, 0);
    for (int i = 0; i < CACHED_METHOD_COUNT; i++) CHECK(send_message(app.objects[c], cached_sels[i], 0) == 1);
  }
}

static void swizzle_cached_methods(long count) {
  for (long i = 0; i < count; i++) {
    SEL sel = cached_sels[allocate_serial() % CACHED_METHOD_COUNT];
    method_setImplementation(class_getInstanceMethod(middle_class, sel), (IMP)bodies[2]);
    CHECK(send_message(app.objects[next_random_below(app.classes)], sel, 0) == 3);
  }
}
WORKLOAD("first-swizzle", .setup = set_up_cached_methods, .run = swizzle_cached_methods)

static void override_cached_methods(long count) {
  for (long i = 0; i < count; i++) {
    SEL sel = cached_sels[allocate_serial() % CACHED_METHOD_COUNT];
    class_addMethod(middle_class, sel, (IMP)bodies[2], BODY_TYPES);
    CHECK(send_message(app.objects[next_random_below(app.classes)], sel, 0) == 3);
  }
}
WORKLOAD("override", .setup = set_up_cached_methods, .run = override_cached_methods)

static Method pair[SWIZZLED];
static id *receivers;
static long receiver_count;

// Adds implementations to `owner` for the two selectors that every class is sent.
static void install_method_pair(Class owner) {
  for (int i = 0; i < SWIZZLED; i++) {
    class_addMethod(owner, app.sels[i], (IMP)bodies[i], BODY_TYPES);
    pair[i] = class_getInstanceMethod(owner, app.sels[i]);
    method_setImplementation(pair[i], (IMP)bodies[i]);
  }
}

static void set_up_leaf_pair(void) {
  set_up_application();
  receivers = &app.objects[app.classes - 1];
  receiver_count = 1;
  install_method_pair(object_getClass(*receivers));
}

static void set_up_root_pair(void) {
  set_up_application();
  receivers = app.objects;
  receiver_count = app.classes;
  install_method_pair(app.root);
}

static void exchange_methods(long count) {
  static long exchanges, next;
  for (long i = 0; i < count; i++) {
    method_exchangeImplementations(pair[0], pair[1]);
    CHECK(send_message(receivers[next], app.sels[0], 0) == 1 + ++exchanges % 2);
    if (++next == receiver_count) next = 0;
  }
}
WORKLOAD("exchange.leaf", .setup = set_up_leaf_pair, .run = exchange_methods)
WORKLOAD("exchange.root", .setup = set_up_root_pair, .run = exchange_methods)
