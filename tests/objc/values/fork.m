// test: foundation
// In a forked child, values that other threads were reading and mutating are consistent.
#include "values.h"

#include <fcntl.h>

static NSMutableArray *array;
static NSMutableDictionary *table;
static NSMutableString *text;
static NSCache *cache;
static NSHashTable *members;
static long finished;

static void read_all_values(long round) {
  CHECK_EQ([array indexOfObjectIdenticalTo:text], NSNotFound);
  CHECK(table.count <= 50 && [array.firstObject isEqual:@0]);
  [cache objectForKey:@(round % 50)];
  [members containsObject:text];
  NSLog(@"round %ld", round);
}

static void mutate_all_values(long round) {
  [array exchangeObjectAtIndex:1 withObjectAtIndex:2];
  [table removeObjectForKey:@((round + 25) % 50)];
  table[@(round % 50)] = text;
  [text replaceOccurrencesOfString:@"é" withString:@"é" options:0 range:NSMakeRange(0, 200)];
  [cache setObject:text forKey:@(round % 50)];
  [members removeObject:text];
  [members addObject:text];
}

static void run_until_finished(long is_writer) {
  for (long round = 0; !LOAD(finished); round++)
    @autoreleasepool {
      (is_writer ? mutate_all_values : read_all_values)(round);
      if (is_under_valgrind())
        sched_yield();
    }
}

static void run_child(void) {
  alarm(20);
  @autoreleasepool {
    CHECK_EQ([array[1] intValue] + [array[2] intValue], 3);
    for (id key in table)
      CHECK(table[key] == text);
    CHECK_EQ(text.length, 200);
    read_all_values(0);
    mutate_all_values(0);
  }
  // Memory owned by the parent's other threads is leaked, so exec to skip the leak check.
  execl("/bin/true", "true", NULL);
}

int main(void) {
  array = [NSMutableArray new], table = [NSMutableDictionary new], text = [NSMutableString new];
  cache = [NSCache new];
  @autoreleasepool {
    members = [[NSHashTable weakObjectsHashTable] retain];
    for (int i = 0; i < 100; i++)
      [array addObject:@(i)], [text appendString:@"aé"];
  }
  // stderr is discarded, so only the exit status reports a failure.
  CHECK(dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) == STDERR_FILENO);
  pthread_t workers[] = {spawn_thread(run_until_finished, 0), spawn_thread(run_until_finished, 1)};
  for (long i = 0; i < scale_iterations(20); i++)
    CHECK_IN_CHILD(run_child());
  STORE(finished, true);
  join_thread(workers[0]);
  join_thread(workers[1]);
}
