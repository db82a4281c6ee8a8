#include "application.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EACH_BODY(X) \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE(k) static long body##k(id self, SEL _cmd, long n) { return n + 1 + k; }
#define LIST(k) body##k,
EACH_BODY(DEFINE)
const Body bodies[BODIES] = {EACH_BODY(LIST)};

// Implements every method that no send should reach, so that an incorrect lookup changes the sum.
static long return_invalid_result(id self, SEL _cmd, long n) { return n - 1000; }

typedef struct {
  int name;
  BOOL reached;
} PlannedMethod;

Application app;
static long depth, methods, body_count, name_count;
// The root's methods, then each class's.
static PlannedMethod *planned;

long get_increment(int name) { return name < SWIZZLED ? 1 : 1 + name % body_count; }

long next_random_below(long limit) {
  static unsigned short seed[3] = {1, 2, 3};
  return nrand48(seed) % limit;
}

// Touches the pages now, so that they do not count toward the runtime's memory use.
static void *allocate_table(long count, size_t size) {
  void *memory = malloc(count * size);
  CHECK(memory);
  explicit_bzero(memory, count * size);
  return memory;
}

static PlannedMethod *get_planned_methods(long class_index) {
  return planned + ROOT_METHODS + class_index * methods;
}

// Adds `name` to the set of indices where `marks` equals `mark`. Returns YES if it was absent.
static BOOL insert_name(long *marks, long mark, int name) {
  BOOL is_new = marks[name] != mark;
  marks[name] = mark;
  return is_new;
}

void plan_application(void) {
  app.classes = bench_parameter("classes");
  app.selectors = bench_parameter("selectors");
  depth = bench_parameter("depth");
  methods = bench_parameter("methods");
  body_count = bench_parameter("bodies");
  CHECK(SWIZZLED <= app.selectors && app.selectors <= methods && body_count <= BODIES);
  long overrides = (methods < ROOT_METHODS ? methods : ROOT_METHODS) / 2;
  name_count = ROOT_METHODS + app.classes * (methods - overrides);

  app.class_names = allocate_table(app.classes, sizeof *app.class_names);
  app.objects = allocate_table(app.classes, sizeof(id));
  app.names = allocate_table(name_count, sizeof *app.names);
  app.sels = allocate_table(name_count, sizeof(SEL));
  app.sent = allocate_table(app.classes * app.selectors, sizeof(int));
  planned = allocate_table(ROOT_METHODS + app.classes * methods, sizeof *planned);
  for (int name = 0; name < name_count; name++) sprintf(app.names[name], "performStep%d:", name);
  for (int name = 0; name < ROOT_METHODS; name++) planned[name].name = name;

  // Never freed: the runtime would reuse their resident pages, which would hide its memory use.
  long *marks = allocate_table(name_count, sizeof(long));
  PlannedMethod **nearest = allocate_table(name_count, sizeof *nearest);
  for (int c = 0, next_name = ROOT_METHODS; c < app.classes; c++) {
    sprintf(app.class_names[c], "AppClass%d", c);
    PlannedMethod *chain = get_planned_methods(c - c % depth), *own = get_planned_methods(c);
    for (int i = 0; i < methods; i++) {
      do {
        long inherited = SWIZZLED + next_random_below(ROOT_METHODS - SWIZZLED + (own - chain));
        if (i >= overrides) own[i].name = next_name++;
        else own[i].name = inherited < ROOT_METHODS ? inherited : chain[inherited - ROOT_METHODS].name;
      } while (!insert_name(marks, 2L * c + 1, own[i].name));
      nearest[own[i].name] = &own[i];
    }
    for (int i = 0; i < app.selectors; i++) {
      int name;
      do {
        if (i < SWIZZLED) name = i;
        else if (i < app.selectors / 2 && i < ROOT_METHODS) name = next_random_below(ROOT_METHODS);
        else name = chain[next_random_below(get_planned_methods(c + 1) - chain)].name;
      } while (!insert_name(marks, 2L * c + 2, name));
      app.sent[c * app.selectors + i] = name;
      (nearest[name] && nearest[name] >= chain ? nearest[name] : planned + name)->reached = YES;
    }
  }
}

static Class create_class(Class superclass, const char *name, PlannedMethod *first, PlannedMethod *end) {
  Class cls = objc_allocateClassPair(superclass, name, 0);
  for (PlannedMethod *method = first; method < end; method++) {
    Body body = method->reached ? bodies[get_increment(method->name) - 1] : return_invalid_result;
    CHECK(class_addMethod(cls, app.sels[method->name], (IMP)body, BODY_TYPES));
  }
  objc_registerClassPair(cls);
  return cls;
}

void build_application(void) {
  for (int name = 0; name < name_count; name++) app.sels[name] = register_typed_selector(app.names[name]);
  Class last = app.root = create_class(objc_getClass("BenchObject"), "AppRoot", planned, get_planned_methods(0));
  for (long c = 0; c < app.classes; c++) {
    last = create_class(c % depth ? last : app.root, app.class_names[c], get_planned_methods(c), get_planned_methods(c + 1));
    app.objects[c] = class_createInstance(last, 0);
  }
  for (long pair = 0; pair < app.classes * app.selectors; pair++) {
    int name = app.sent[pair];
    CHECK(send_message(app.objects[pair / app.selectors], app.sels[name], 0) == get_increment(name));
  }
}

void set_up_application(void) {
  plan_application();
  build_application();
}

static void build_once(long count) {
  CHECK(count == 1);
  build_application();
}
WORKLOAD("build", .setup = plan_application, .run = build_once)
