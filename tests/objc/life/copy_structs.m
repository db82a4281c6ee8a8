// object_copy copies plain structs beside ARC ivars, and rejects a struct that owns an object.
// test: arc
// test: warns object_copy: cannot copy the ivar entry of Record
#include "tracked_object.h"

@interface Record : Root {
@public
  id name;
  struct {
    const char *start;
    long length;
  } ranges[2];
  struct {
    id value;
  } entry;
}
@end
@implementation Record
@end

static Record *copy_record(Record *record) {
  void *(*copy)(id, size_t) = dlsym(RTLD_DEFAULT, "object_copy");
  return (__bridge_transfer id)copy(record, 0);
}

int main(void) {
  @autoreleasepool {
    Record *record = [Record new];
    record->name = [TrackedObject new];
    record->ranges[1].start = "text";
    record->ranges[1].length = 4;
    Record *copy = copy_record(record);
    CHECK(copy->name == record->name && copy->ranges[1].length == 4);
    CHECK_STR(copy->ranges[1].start, "text");
    record->entry.value = [TrackedObject new];
    CHECK(!copy_record(record));
  }
  CHECK_EQ(live_count, 0);
}
