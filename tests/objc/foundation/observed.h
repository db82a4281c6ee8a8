// An observable object, and an observer that records its notifications. Requires ARC.
#include "raises.h"

typedef struct {
  double x, y, z;
} Point3;

@interface Person : NSObject {
  int _hidden;
}
@property(copy) NSString *first, *last;
@property long age;
@property float weight;
@property Point3 point;
@property(nonatomic) int manual;
@property Person *partner;
@end

@implementation Person
+ (BOOL)automaticallyNotifiesObserversOfManual {
  return NO;
}
+ (NSSet *)keyPathsForValuesAffectingName {
  return [NSSet setWithObjects:@"first", @"partner.last", @"name", nil];
}
- (NSString *)name {
  return [NSString stringWithFormat:@"%@ %@", self.first, self.partner.last];
}
- (void)setManual:(int)value {
  if (value == _manual)
    return;
  [self willChangeValueForKey:@"manual"];
  _manual = value;
  [self didChangeValueForKey:@"manual"];
}
@end

@interface Observer : NSObject {
@public
  long count;
}
@property NSDictionary *change;
@property void *context;
@property(copy) void (^onChange)(NSString *path, id object);
@end

@implementation Observer
- (void)observeValueForKeyPath:(NSString *)path
                      ofObject:(id)object
                        change:(NSDictionary *)change
                       context:(void *)context {
  INCREMENT(count);
  self.change = change;
  self.context = context;
  if (self.onChange)
    self.onChange(path, object);
}
@end

static Observer *add_observer(id object, NSString *path) {
  Observer *observer = [Observer new];
  [object addObserver:observer
           forKeyPath:path
              options:NSKeyValueObservingOptionOld | NSKeyValueObservingOptionNew
              context:NULL];
  return observer;
}

// `observer` received `times` notifications, the last from `before` to `after`.
#define CHECK_NOTIFIED(observer, times, before, after)                         \
  do {                                                                         \
    CHECK_EQ((observer)->count, times);                                        \
    CHECK_OBJECT((observer).change, @{@"kind" : @1, @"old" : before, @"new" : after}); \
  } while (0)
