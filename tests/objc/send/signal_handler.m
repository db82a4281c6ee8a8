// A send to an initialized class is async-signal-safe: a miss calls no allocator and waits for no lock.
#include "support.h"
#include <objc/hotsend.h>
#include <objc/message.h>
#include <sys/time.h>

enum { CLASS_COUNT = 300, SELECTOR_COUNT = 600 };

static SEL selectors[SELECTOR_COUNT];
static id objects[CLASS_COUNT];
static IMP next_imp;

// Interposes the allocator, to count the calls of a thread that is inside a send.
static __thread bool is_sending;
static long allocator_call_count;
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), __libc_free(void *);
#define COUNTED(call) (is_sending ? INCREMENT(allocator_call_count) : 0, call)
void *malloc(size_t size) { return COUNTED(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return COUNTED(__libc_calloc(count, size)); }
void *realloc(void *block, size_t size) { return COUNTED(__libc_realloc(block, size)); }
void free(void *block) { COUNTED(__libc_free(block)); }
int posix_memalign(void **block, size_t alignment, size_t size) {
  return !(*block = COUNTED(__libc_memalign(alignment, size)));
}

static long return_one(id self, SEL _cmd) { return 1; }
static long add_ten(id self, SEL _cmd) { return 10 + ((long (*)(id, SEL))next_imp)(self, _cmd); }

// Only the first selector is wrapped.
static void check_send(id object, long selector_index) {
  bool was_sending = is_sending;
  is_sending = true;
  SEL selector = selectors[selector_index];
  long result = ((long (*)(id, SEL))objc_msgSend)(object, selector);
  bool is_found = class_getInstanceMethod(object_getClass(object), selector) &&
                  class_respondsToSelector(object_getClass(object), selector);
  is_sending = was_sending;
  CHECK(is_found && result == (selector_index ? 1 : 11));
}

static Class create_class(Class superclass, const char *prefix, long number) {
  char name[32];
  snprintf(name, sizeof name, "%s%ld", prefix, number);
  Class cls = objc_allocateClassPair(superclass, name, 0);
  objc_registerClassPair(cls);
  return cls;
}

// Grows the caches of one class through every size, on a thread that has not used the runtime.
static void send_every_selector(long object_index) {
  for (long i = 0; i < SELECTOR_COUNT; i++)
    check_send(objects[object_index], i);
}

static volatile sig_atomic_t signal_count;

static void send_from_handler(int signal_number) {
  long count = signal_count++;
  for (long i = 0; i < 20; i++)
    check_send(objects[count % CLASS_COUNT], (count / CLASS_COUNT * 20 + i) % SELECTOR_COUNT);
}

int main(void) {
  Class base = create_class([Root class], "Base", 0);
  for (long i = 0; i < SELECTOR_COUNT; i++) {
    char name[32];
    snprintf(name, sizeof name, "method%ld", i);
    class_addMethod(base, selectors[i] = sel_registerName(name), (IMP)return_one, "q@:");
  }
  for (long i = 0; i < CLASS_COUNT; i++)
    objects[i] = [create_class(base, "Leaf", i) new];
  hotsend_patch *patch = hotsend_patch_create();
  hotsend_patch_wrap(patch, base, selectors[0], (IMP)add_ten, NULL, &next_imp);
  CHECK(hotsend_patch_commit(patch));

  run_threads(2, send_every_selector);
  CHECK_EQ(allocator_call_count, 0);

  // The handler interrupts cache fills, transactions and the freeing of tables.
  signal(SIGALRM, send_from_handler);
  struct itimerval interval = {.it_value = {0, is_under_valgrind() || is_under_emulator() ? 5000 : 300}};
  interval.it_interval = interval.it_value;
  CHECK_EQ(setitimer(ITIMER_REAL, &interval, NULL), 0);
  while (signal_count < scale_iterations(1500)) {
    Class cls = create_class(base, "Temporary", 0);
    id object = [cls new];
    for (long i = 0; i < 40; i++)
      check_send(object, i);
    class_replaceMethod(base, selectors[1], (IMP)return_one, "q@:");
    [object release];
    objc_disposeClassPair(cls);
  }
  signal(SIGALRM, SIG_IGN);
  CHECK_EQ(allocator_call_count, 0);

  hotsend_patch_destroy(patch);
  for (long i = 0; i < CLASS_COUNT; i++)
    [objects[i] release];
}
