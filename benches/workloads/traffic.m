// Sends to an application's classes in a fixed random order.
#include "application.h"

#include <math.h>
#include <stdlib.h>

// Too long a cycle for a branch predictor to learn.
enum { MIN_CYCLE_LENGTH = 1 << 15 };

typedef struct {
  id receiver;
  SEL sel;
} Message;

static Message *messages;
// `sums[i]` is the sum of the increments of the first `i` messages.
static long *sums, length;
static Method swizzled[SWIZZLED];

// Returns the cycle of (class, selector) pairs. The class of rank r has a weight of 1 / r^skew.
static long *generate_shuffled_pairs(void) {
  double skew = bench_parameter("skew"), total = 0, share = 0;
  for (long c = 0; c < app.classes; c++) total += pow(c + 1, -skew);
  long *pairs = calloc(length, sizeof *pairs);
  for (long i = 0, c = -1; i < length; i++) {
    while (share * length < i + 0.5) share += pow(++c + 1, -skew) / total;
    // An inside-out shuffle.
    long index = next_random_below(i + 1);
    pairs[i] = pairs[index];
    pairs[index] = c * app.selectors + i % app.selectors;
  }
  return pairs;
}

static long increment_like_body0(id self, SEL _cmd, long n) { return n + 1; }

static void plan_traffic(void) {
  set_up_application();
  long pair_count = app.classes * app.selectors;
  length = (MIN_CYCLE_LENGTH + pair_count - 1) / pair_count * pair_count;
  messages = calloc(length, sizeof *messages);
  sums = calloc(length + 1, sizeof *sums);
  long *pairs = generate_shuffled_pairs();
  for (long i = 0; i < length; i++) {
    int name = app.sent[pairs[i]];
    messages[i] = (Message){app.objects[pairs[i] / app.selectors], app.sels[name]};
    sums[i + 1] = sums[i] + get_increment(name);
  }
  free(pairs);

  // The two exchanged methods must return the same result from different code addresses.
  for (int i = 0; i < SWIZZLED; i++) swizzled[i] = class_getInstanceMethod(app.root, app.sels[i]);
  if (bench_parameter("writes") > 0) method_setImplementation(swizzled[1], (IMP)increment_like_body0);
}

static void run_traffic(long count) {
  static __thread long position;
  while (count > 0) {
    long end = position + count < length ? position + count : length, n = 0;
    for (Message *message = messages + position, *last = messages + end; message < last; message++)
      n = send_message(message->receiver, message->sel, n);
    CHECK(n == sums[end] - sums[position]);
    count -= end - position;
    position = end % length;
  }
}

static void swizzle_methods(void) { method_exchangeImplementations(swizzled[0], swizzled[1]); }

static void plan_traffic_after_swizzles(void) {
  plan_traffic();
  for (int i = 0; i < 10; i++) swizzle_methods();
}

WORKLOAD("send.after-swizzles", .setup = plan_traffic_after_swizzles, .run = run_traffic)
WORKLOAD("send.many", .setup = plan_traffic, .run = run_traffic, .write = swizzle_methods)
