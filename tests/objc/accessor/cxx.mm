// Atomic C++ properties, whose copy operations run user code under a lock.
#include "tracked_object.h"
#include <string>

static void (*during_copy)();

struct Text {
  std::string text;
  Text(char letter = 'a') : text(100, letter) {}
  Text(const Text &other) { *this = other; }
  Text &operator=(const Text &other) {
    text = other.text;
    if (auto callback = during_copy) {
      during_copy = nullptr;
      callback();
    }
    return *this;
  }
};

@interface Holder : Root
@property(atomic) Text first;
@property(atomic) Text second;
@end
@implementation Holder
@end

static Holder *holder;

static void get_and_set_property(long thread) {
  for (long round = 0; round < scale_iterations(20000); round++) {
    holder.first = Text('a' + round % 26);
    Text loaded = holder.first;
    CHECK_EQ(loaded.text.front(), loaded.text.back());
  }
}

int main() {
  holder = [Holder new];
  during_copy = [] {
    join_thread(spawn_thread([](long) { holder.second = Text('s'); }, 0));
    CHECK_EQ(holder.first.text[0], 'a');
  };
  CHECK_EQ(holder.first.text[0], 'a');
  CHECK_EQ(holder.second.text[0], 's');

  during_copy = [] { throw 42; };
  try {
    (void)holder.first;
    FAIL("the copy's exception was lost");
  } catch (int) {
  }
  run_threads(3, get_and_set_property);
  [holder release];
}
