// Lookup hooks form a chain, to which several threads may add at once.
#include "support.h"

static objc_hook_getClass previous_hooks[2];
static long arrival_count;

static BOOL resolve_or_delegate(int index, const char *handled_name, const char *name, Class *out) {
  if (strcmp(name, handled_name))
    return previous_hooks[index](name, out);
  *out = [Root class];
  return YES;
}

static BOOL resolve_left_class(const char *name, Class *out) { return resolve_or_delegate(0, "Left", name, out); }
static BOOL resolve_right_class(const char *name, Class *out) { return resolve_or_delegate(1, "Right", name, out); }

static void add_hook(long index) {
  barrier_wait(&arrival_count, 2);
  objc_setHook_getClass(index ? resolve_right_class : resolve_left_class, &previous_hooks[index]);
  CHECK(!objc_getClass("Absent"));
}

int main(void) {
  CHECK(!objc_getClass("Left"));
  run_threads(2, add_hook);
  objc_setHook_getClass(NULL, NULL);
  CHECK(objc_getClass("Left") == [Root class]);
  CHECK(objc_getClass("Right") == [Root class]);
  CHECK(!objc_lookUpClass("Left"));
}
