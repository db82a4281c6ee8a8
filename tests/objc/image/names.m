// Maps classes to their images, and images to their classes.
// test: plugin parts/shapes.m
#include "support.h"

// Returns the number of occurrences of `expected` in `list`, and frees `list`.
static int count_occurrences(const char **list, const char *expected) {
  int match_count = 0;
  for (const char **name = list; name && *name; name++)
    match_count += !strcmp(*name, expected);
  free(list);
  return match_count;
}

static objc_hook_getImageName previous;

static BOOL get_custom_image_name(Class cls, const char **name) {
  if (cls != objc_getClass("Created"))
    return previous(cls, name);
  *name = "custom";
  return YES;
}

int main(int argc, char **argv) {
  char *program = realpath(argv[0], NULL);
  CHECK_STR(class_getImageName([Root class]), program);
  CHECK_STR(class_getImageName(object_getClass([Root class])), program);
  CHECK(strstr(class_getImageName(objc_getClass("Protocol")), "libobjc.so"));
  CHECK(!class_getImageName(Nil));

  CHECK_EQ(count_occurrences(objc_copyImageNames(NULL), "./shapes.so"), 0);
  dlclose(load_plugin("shapes"));
  const char *plugin = class_getImageName(objc_getClass("Ring"));
  CHECK_STR(plugin, "./shapes.so");

  Class created = objc_allocateClassPair(objc_getClass("Ring"), "Created", 0);
  objc_registerClassPair(created);
  CHECK(!class_getImageName(created));

  unsigned count = 0;
  CHECK_EQ(count_occurrences(objc_copyImageNames(&count), plugin), 1);
  CHECK_EQ(count, 3);
  CHECK_EQ(count_occurrences(objc_copyImageNames(NULL), program), 1);

  CHECK_EQ(count_occurrences(objc_copyClassNamesForImage(plugin, &count), "Ring"), 1);
  CHECK_EQ(count, 3);
  CHECK_EQ(count_occurrences(objc_copyClassNamesForImage(program, NULL), "Root"), 1);
  CHECK(!objc_copyClassNamesForImage("./absent.so", &count) && count == 0);
  count = 1;
  CHECK(!objc_copyClassNamesForImage(NULL, &count) && count == 0);

  objc_setHook_getImageName(get_custom_image_name, &previous);
  CHECK_STR(class_getImageName(created), "custom");
  CHECK_STR(class_getImageName([Root class]), program);
  free(program);
}
