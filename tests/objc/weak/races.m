// Weak loads race with the last release, and with stores to the same variable.
// test: flags -fblocks
#include "tracked_object.h"
#include <Block.h>

static id variable;
static long finished, load_count;

static void load_weak_variable(bool is_block) {
  id copy;
  objc_copyWeak(&copy, &variable);
  id targets[] = {objc_loadWeakRetained(&variable), objc_loadWeakRetained(&copy)};
  for (size_t i = 0; i < COUNT(targets); i++) {
    if (!targets[i])
      continue;
    CHECK_ALIVE(is_block ? ((id(^)(void))targets[i])() : targets[i]);
    INCREMENT(load_count);
    objc_release(targets[i]);
  }
  objc_destroyWeak(&copy);
}

static void publish_and_release(bool is_block, long round) {
  id object = create_tracked_object(round), target = object;
  if (is_block) {
    target = Block_copy(^{
      return object;
    });
    [object release];
  }
  objc_storeWeak(&variable, target);
  // Guarantees at least one successful load, regardless of scheduling.
  if (round == 0)
    WAIT_UNTIL(LOAD(load_count));
  objc_release(target);
}

static bool with_blocks;
static void run_writer_or_reader(long thread) {
  if (thread > 0) {
    while (!LOAD(finished)) {
      load_weak_variable(with_blocks);
      if (is_under_valgrind())
        sched_yield();
    }
    return;
  }
  for (long round = 0; round < scale_iterations(100000); round++)
    publish_and_release(with_blocks, round);
  STORE(finished, true);
}

int main(void) {
  for (int blocks = 0; blocks < 2; blocks++) {
    with_blocks = blocks;
    finished = load_count = 0;
    run_threads(3, run_writer_or_reader);
    CHECK(!peek_weak(&variable));
    CHECK_EQ(live_count, 0);
  }
}
