// Modules load in link order, so a subclass, a category and a constant string
// can each come before their class.
// test: runtime gcc
// test: flags -fconstant-string-class=Text
// test: with parts/late.m
// test: plugin parts/plugin.m
#include "parts/late.h"

@interface Text : NXConstantString
@end

static char events[16];
void log_event(char event) { events[strlen(events)] = event; }

@interface Early : Late {
@public
  char second;
}
@end
@implementation Early
+ (void)load {
  log_event('E');
}
@end

__attribute__((objc_root_class))
@interface Independent {
  Class isa;
}
@end
@implementation Independent
// It has no superclass to wait for, but may use any class of its module.
+ (void)load {
  CHECK_EQ([Early value], 2);
}
@end

@implementation Late (Early)
+ (void)load {
  log_event('C');
}
+ (int)value {
  return 2;
}
@end

static void record_load(Class class, struct objc_category *category) {
  CHECK_STR(class_getName(class), category ? "Late" : "Plugged");
  log_event(category ? 'd' : 'c');
}

static Class resolve_alias(const char *name) {
  return strcmp(name, "Alias") ? Nil : [Early class];
}

int main(void) {
  CHECK(!strcmp(events, "LEC") || !strcmp(events, "LCE"));
  CHECK_STR(object_getClassName(@"three"), "Text");
  CHECK_STR([@"three" cString], "three");
  CHECK_EQ([@"three" length], 5);

  Early *early = [Early new];
  Ivar second = class_getInstanceVariable([Early class], "second");
  CHECK_EQ(ivar_getOffset(second), &early->second - (char *)early);
  CHECK_EQ(class_getInstanceSize([Early class]), 16);
  [early release];

  memset(events, 0, sizeof events);
  _objc_load_callback = record_load;
  dlclose(load_plugin("plugin"));
  CHECK_EQ(strlen(events), 4);
  CHECK(strchr(events, 'p') < strchr(events, 'c'));
  CHECK(strchr(events, 'q') < strchr(events, 'd'));
  CHECK_EQ([Early value], 3);
  CHECK(class_getSuperclass(objc_getClass("Plugged")) == [Late class]);

  CHECK(!objc_setGetUnknownClassHandler(resolve_alias));
  CHECK(objc_getClass("Alias") == [Early class]);
  CHECK(!objc_lookUpClass("Alias"));

  // The same buffer address with two different names.
  Class (*get_class)(const char *) = dlsym(RTLD_DEFAULT, "objc_get_class");
  char name[8] = "Early";
  CHECK(get_class(name) == [Early class] && get_class(name) == [Early class]);
  CHECK(get_class(strcpy(name, "Late")) == [Late class]);
  return 0;
}
