// test: foundation
// Collections within collections: cyclic, deep, and shared.
#include "values.h"

static void test_cyclic_collections_do_not_recurse(void) {
  NSMutableArray *one = [NSMutableArray array], *other = [NSMutableArray array];
  [one addObject:@{@"self" : one}];
  [other addObject:@{@"self" : other}];
  CHECK_TEXT(one, "(\n        {\n        self = (...);\n    }\n)");
  CHECK_EQUAL(one, one);
  CHECK_RAISES(NSInvalidArgumentException, "contains itself", [one isEqual:other]);
  [one removeAllObjects];
  [other removeAllObjects];
}

static id create_nested_collection(id leaf, long depth) {
  id outer = [leaf retain];
  for (long level = 0; level < depth; level++) {
    id inner = outer;
    outer = level % 3 == 0   ? (id)[[NSArray alloc] initWithObjects:inner, nil]
            : level % 3 == 1 ? (id)[[NSMutableDictionary alloc] initWithObjectsAndKeys:inner, @"key", nil]
                             : (id)[[NSSet alloc] initWithObjects:inner, nil];
    [inner release];
  }
  return [outer autorelease];
}

static void test_deep_nesting_raises_at_limit(void) {
  CHECK_EQUAL(create_nested_collection(@1, 512), create_nested_collection(@1, 512));
  CHECK([[create_nested_collection(@"core", 512) description] containsString:@"core"]);
  id leaf = [[NSObject new] autorelease];
  @autoreleasepool {
    id deep = create_nested_collection(leaf, scale_iterations(100000));
    CHECK_RAISES(NSInvalidArgumentException, "512 deep", [deep description]);
    CHECK_RAISES(NSInvalidArgumentException, "512 deep", [deep isEqual:create_nested_collection(leaf, scale_iterations(100000))]);
  }
  CHECK_EQ([leaf retainCount], 1);
}

static void *run_on_small_stack(void *unused) {
  @autoreleasepool {
    id deep = create_nested_collection(@1, 512);
    CHECK_RAISES(NSInvalidArgumentException, "this thread's stack", [deep description]);
    CHECK_RAISES(NSInvalidArgumentException, "this thread's stack", [deep isEqual:create_nested_collection(@1, 512)]);
  }
  return NULL;
}

static void test_small_stack_raises_before_overflow(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, 136 << 10) == 0);
  CHECK(pthread_create(&thread, &attributes, run_on_small_stack, NULL) == 0);
  join_thread(thread);
}

// Returns a directed acyclic graph with 2^60 paths to `leaf`.
static id create_shared_dag(id leaf) {
  for (int level = 0; level < 60; level++)
    leaf = level % 2 ? (id) @[ leaf, leaf ] : (id) @{@1 : leaf, @2 : leaf};
  return leaf;
}

static void test_equality_memoizes_shared_nodes(void) {
  CHECK_EQUAL(create_shared_dag(@1), create_shared_dag(@1));
  NSMutableString *leaf = [NSMutableString stringWithString:@"a"];
  id one = create_shared_dag(@"a"), other = create_shared_dag(leaf);
  CHECK([one isEqual:other]);
  [leaf appendString:@"b"];
  CHECK(![one isEqual:other]);
}

static long dealloc_depth;

@interface Branch : NSObject {
@public
  NSArray *children;
  long level;
}
@end

@implementation Branch
- (void)dealloc {
  // Its ancestors are still allocated, so an unretained parent pointer stays valid.
  CHECK_EQ(dealloc_depth++, level);
  [children release];
  dealloc_depth--;
  [super dealloc];
}
@end

static void test_children_deallocate_before_parent(void) {
  Branch *root = nil;
  for (long level = 100; level--;) {
    Branch *parent = [Branch new];
    parent->level = level, parent->children = [[NSArray alloc] initWithObjects:root, nil];
    [root release];
    root = parent;
  }
  [root release];
}

int main(void) {
  @autoreleasepool {
    test_cyclic_collections_do_not_recurse();
    test_deep_nesting_raises_at_limit();
    test_small_stack_raises_before_overflow();
    test_equality_memoizes_shared_nodes();
    test_children_deallocate_before_parent();
  }
}
