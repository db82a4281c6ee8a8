// P1: readers finish while another thread is inside dlopen, holding the dynamic
// loader's lock.
// test: plugin parts/holding.m
#include "parts/readers.h"

static bool is_blocked, is_released;

void block_inside_dlopen(void) {
  STORE(is_blocked, true);
  WAIT_UNTIL(LOAD(is_released));
}

static void open_plugin(long unused) { load_plugin("holding"); }

int main(void) {
  set_up_readers();
  create_cold_classes();
  add_constant_method([Middle class], @selector(overridden), 1);
  CHECK_RETURNS(warm_object, @selector(overridden), 1);
  effects[0] = (struct Effect){@selector(overridden), 1, 2};
  effects[1] = (struct Effect){@selector(introduced), ABSENT, 3};

  pthread_t loader = spawn_thread(open_plugin, 0);
  WAIT_UNTIL(LOAD(is_blocked));
  run_readers();
  CHECK(took_effect);
  STORE(is_released, true);
  join_thread(loader);
}
