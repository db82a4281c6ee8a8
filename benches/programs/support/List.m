#import "List.h"

#include <objc/objc-arc.h>
#include <string.h>

#include "program.h"

@implementation List {
  id *_objects;
  long _capacity;
}

+ (instancetype)list { return objc_autoreleaseReturnValue([[self alloc] init]); }

- (void)dealloc {
  for (long index = 0; index < _count; index++) objc_release(_objects[index]);
  free(_objects);
  [super dealloc];
}

- (id)objectAtIndexedSubscript:(long)index {
  CHECK(index >= 0 && index < _count);
  return _objects[index];
}

- (id)lastObject { return _count ? _objects[_count - 1] : nil; }

- (void)addObject:(id)object {
  if (_count == _capacity) {
    _capacity = _capacity ? 2 * _capacity : 4;
    _objects = realloc(_objects, _capacity * sizeof(id));
    CHECK(_objects);
  }
  _objects[_count++] = objc_retain(object);
}

- (void)removeObjectAtIndex:(long)index {
  id object = self[index];
  _count--;
  memmove(_objects + index, _objects + index + 1, (_count - index) * sizeof(id));
  objc_release(object);
}

- (void)removeObjectIdenticalTo:(id)object {
  for (long index = _count - 1; index >= 0; index--)
    if (_objects[index] == object) [self removeObjectAtIndex:index];
}

- (void)removeLastObject { [self removeObjectAtIndex:_count - 1]; }
@end
