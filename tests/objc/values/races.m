// test: foundation
// Threads that share a mutable collection without a lock get stale results or exceptions, never a
// freed element. An element may access the collection that contains it.
#include "values.h"

enum { THREADS = 3, INTACT = 0x600d };

static NSMutableArray *array;
static NSMutableDictionary *table;
static NSMutableString *text;
static long live_count, arrival_count;

// Each method would deadlock if it were called under a collection's lock.
@interface Element : NSObject <NSCopying> {
@public
  long canary, number;
}
@end

static void read_collections(void) { CHECK(array.count + table.count < 1000000); }

@implementation Element
- (instancetype)retain {
  read_collections();
  return [super retain];
}
- (NSUInteger)hash {
  read_collections();
  return 1;
}
- (BOOL)isEqual:(id)other {
  read_collections();
  return [other isKindOfClass:[Element class]] && ((Element *)other)->number == number;
}
- (id)copyWithZone:(NSZone *)zone {
  return [self retain];
}
- (void)dealloc {
  read_collections();
  canary = 0;
  __atomic_sub_fetch(&live_count, 1, __ATOMIC_SEQ_CST);
  [super dealloc];
}
@end

static void check_element(Element *element) { CHECK(!element || element->canary == INTACT); }

static void mutate_and_read(long round) {
  Element *element = [Element new];
  INCREMENT(live_count);
  element->canary = INTACT;
  element->number = round % 5;
  [array addObject:element];
  table[round % 2 ? (id)element : @(round % 8)] = element;
  [element release];
  [text appendString:round % 7 ? @"ab" : @"é"];

  Element *first = array.firstObject, *found = table[@0];
  if (round % 64 == 0)
    sched_yield();
  check_element(first);
  check_element(found);
  for (Element *item in array)
    check_element(item);
  for (id key in table)
    check_element(table[key]);
  CHECK_EQ(strlen(text.UTF8String) % 2, 0);
}

static void run_worker(long thread) {
  barrier_wait(&arrival_count, THREADS);
  for (long round = 0; round < scale_iterations(1500); round++)
    @autoreleasepool {
      @try {
        if (round % 16 == thread) {
          [text setString:@""];
          [table removeAllObjects];
          [array removeAllObjects];
        } else if (round % 4 == 0) {
          [array removeObjectAtIndex:0];
        }
        mutate_and_read(round);
      } @catch (NSException *exception) {
        CHECK([exception.name isEqual:NSRangeException] || [exception.name isEqual:NSGenericException]);
      }
    }
}

static void clear_array(long unused) { [array removeAllObjects]; }

static void add_distinct_elements(long thread) {
  for (long i = 0; i < scale_iterations(200); i++)
    @autoreleasepool {
      [array addObject:@(i)];
      table[@[ @(thread), @(i) ]] = array.lastObject;
      [[table copy] release];
    }
}

int main(void) {
  array = [NSMutableArray new];
  table = [NSMutableDictionary new];
  text = [NSMutableString new];

  // An element that one thread has read stays valid after another thread removes it.
  @autoreleasepool {
    mutate_and_read(0);
    [table removeAllObjects];
    Element *borrowed = array[0];
    join_thread(spawn_thread(clear_array, 0));
    CHECK_EQ(live_count, 1);
    check_element(borrowed);
    CHECK(array.firstObject == nil);
  }
  CHECK_EQ(live_count, 0);

  run_threads(THREADS, run_worker);
  @autoreleasepool {
    [array removeAllObjects];
    [table removeAllObjects];
    CHECK(table[@0] == nil);
  }
  CHECK_EQ(live_count, 0);

  // No change is lost.
  run_threads(THREADS, add_distinct_elements);
  CHECK_EQ(array.count, THREADS * scale_iterations(200));
  CHECK_EQ(table.count, array.count);
}
