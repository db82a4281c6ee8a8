// Blocks and __block variables in C.
// test: flags -fblocks
#include "support.h"
#include <Block.h>
#include <Block_private.h>

typedef long (^Counter)(void);

static Counter global = ^{
  return 7L;
};

static Counter create_counter(long start) {
  __block long next = start;
  Counter inner = ^{
    return next++;
  };
  return Block_copy(^{
    return inner();
  });
}

static void test_block_copy_retains_or_moves_to_heap(void) {
  CHECK(!_Block_copy(NULL) && Block_copy(global) == global);
  Block_release(global);
  _Block_release(NULL);

  Counter first = create_counter(10), second = create_counter(20);
  CHECK(Block_copy(first) == first && _Block_tryRetain(first));
  Block_release(first);
  Block_release(first);
  CHECK(!_Block_isDeallocating(first));
  CHECK(first() == 10 && second() == 20 && first() == 11);
  CHECK_STR(_Block_signature(first), "q8@?0");
  CHECK_STR(block_getType_np(global), "q8@?0");
  CHECK(_Block_has_signature(first) && !_Block_has_signature(NULL));
  Block_release(first);
  Block_release(second);
}

static void test_byref_variable_is_shared_with_scope(void) {
  __block long total = 0, never_moved = 0;
  Counter add = Block_copy(^{
    return ++total;
  });
  total += 10;
  CHECK_EQ(add(), 11);
  Block_release(add);
  ^{
    never_moved = total;
  }();
  CHECK_EQ(never_moved, 11);
}

static void test_block_copy_preserves_alignment(void) {
  typedef struct {
    _Alignas(64) char byte;
  } CacheLine;
  Counter copies[8];
  for (size_t i = 0; i < COUNT(copies); i++) {
    CacheLine captured = {0};
    __block CacheLine variable;
    copies[i] = Block_copy(^{
      volatile uintptr_t addresses = (uintptr_t)&captured | (uintptr_t)&variable;
      return (long)addresses;
    });
    CHECK_EQ(copies[i]() % 64, 0);
  }
  for (size_t i = 0; i < COUNT(copies); i++)
    Block_release(copies[i]);
}

static Counter on_stack;
static long arrival_count;

static void copy_and_call_block(void) {
  barrier_wait(&arrival_count, 2);
  Counter copy = Block_copy(on_stack);
  copy();
  Block_release(copy);
  barrier_wait(&arrival_count, 2);
}

// The __block variable moves to the heap once, however two first copies interleave.
static void race_first_copy(long thread) {
  for (long round = 0; round < scale_iterations(10000); round++) {
    __block long calls = 0;
    Counter block = ^{
      return INCREMENT(calls);
    };
    if (thread == 0)
      on_stack = block;
    copy_and_call_block();
    CHECK_EQ(calls, thread == 0 ? 2 : 0);
  }
}

int main(void) {
  test_block_copy_retains_or_moves_to_heap();
  test_byref_variable_is_shared_with_scope();
  test_block_copy_preserves_alignment();
  run_threads(2, race_first_copy);
}
