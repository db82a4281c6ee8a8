// objc_enumerateClasses selects an image, filters its classes, and can stop early.
// test: plugin parts/shapes.m
#include "support.h"

static char visited_names[256];

static void (^const record_class)(Class, BOOL *) = ^(Class cls, BOOL *stop) {
  strcat(strcat(visited_names, class_getName(cls)), " ");
};

#define CHECK_VISITS(call, expected)                                           \
  do {                                                                         \
    visited_names[0] = '\0';                                                   \
    call;                                                                      \
    CHECK_STR(visited_names, expected);                                        \
  } while (0)

#define CHECK_FINDS(expected, ...)                                             \
  CHECK_VISITS(objc_enumerateClasses(__VA_ARGS__, record_class), expected)

int main(void) {
  void *plugin = load_plugin("shapes");
  void (*enumerate_own_image)(void (^)(Class, BOOL *)) = dlsym(plugin, "enumerate_own_image");
  Dl_info info;
  CHECK(dladdr(enumerate_own_image, &info));
  Class shape = objc_getClass("Shape");
  Class created = objc_allocateClassPair(shape, "Created", 0);
  CHECK_FINDS("", OBJC_DYNAMIC_CLASSES, NULL, NULL, Nil);
  objc_registerClassPair(created);

  CHECK_FINDS("Root ", NULL, NULL, NULL, Nil);
  CHECK_FINDS("Root ", dlopen(NULL, RTLD_NOW), NULL, NULL, Nil);
  CHECK_FINDS("Shape ShapeCircle Ring ", plugin, NULL, NULL, Nil);
  CHECK_FINDS("Shape ShapeCircle Ring ", info.dli_fbase, NULL, NULL, Nil);
  CHECK_VISITS(enumerate_own_image(record_class), "Shape ShapeCircle Ring ");
  CHECK_FINDS("Created ", OBJC_DYNAMIC_CLASSES, NULL, NULL, Nil);

  Protocol *round = objc_getProtocol("Round");
  CHECK_FINDS("Shape ShapeCircle ", plugin, "Shape", NULL, Nil);
  CHECK_FINDS("ShapeCircle Ring ", plugin, NULL, round, Nil);
  CHECK_FINDS("Ring ", plugin, NULL, NULL, objc_getClass("ShapeCircle"));
  CHECK_FINDS("ShapeCircle ", plugin, "Shape", round, shape);

  CHECK_VISITS(enumerate_own_image(^(Class cls, BOOL *stop) {
               record_class(cls, stop);
               *stop = YES;
             }),
               "Shape ");
  enumerate_own_image(NULL);

  // The block runs with no lock held, so it may mutate classes.
  objc_enumerateClasses(OBJC_DYNAMIC_CLASSES, NULL, NULL, Nil,
                        ^(Class cls, BOOL *stop) { objc_disposeClassPair(cls); });
  CHECK(!objc_getClass("Created"));
}
