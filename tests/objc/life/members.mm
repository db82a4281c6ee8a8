// C++ members are constructed from the root class down, and destroyed in reverse.
// test: warns object_copy: cannot copy the ivar text of Bottom
#include "tracked_object.h"
#include <string>

static std::string events;
static char throwing_member;
static id owner;

template <char Name> struct Member {
  Member() {
    if (Name == throwing_member)
      throw 42;
    events += Name;
  }
  ~Member() {
    events += char(Name - 'A' + 'a');
    if (owner)
      CHECK_ALIVE(objc_getAssociatedObject(owner, &owner));
  }
};

@interface Top : Root {
  Member<'A'> a;
}
@end
@implementation Top
@end

@interface Between : Top
@end
@implementation Between
@end

@interface Bottom : Between {
  Member<'B'> b;
@public
  std::string text;
  int number;
}
@end
@implementation Bottom
@end

int main() {
  [[Bottom new] release];
  CHECK_STR(events.c_str(), "ABba");

  events.clear();
  throwing_member = 'B';
  try {
    [Bottom new];
    FAIL("the constructor's exception was lost");
  } catch (int) {
  }
  CHECK_STR(events.c_str(), "Aa");
  throwing_member = 0;

  // Associated objects are released after the members are destroyed.
  owner = [Bottom new];
  objc_setAssociatedObject(owner, &owner, [TrackedObject new], OBJC_ASSOCIATION_ASSIGN);
  id value = objc_getAssociatedObject(owner, &owner);
  objc_setAssociatedObject(owner, &owner, value, OBJC_ASSOCIATION_RETAIN_NONATOMIC);
  [value release];
  [owner release];
  owner = nil;
  CHECK_EQ(live_count, 0);

  events.clear();
  void *storage[16] = {};
  objc_destructInstance(objc_constructInstance([Bottom class], storage));
  CHECK_STR(events.c_str(), "ABba");

  // A bitwise copy of a std::string would cause a double free.
  Bottom *original = [Bottom new];
  original->text.assign(100, 'x');
  CHECK(!object_copy(original, 0));
  [original release];
}
