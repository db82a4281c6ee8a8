// Objects whose deallocation a test can observe. Include this in only one file
// of a program.
#pragma once

#include "support.h"
#include <objc/objc-arc.h>
#include <objc/objc-sync.h>

// Number of TrackedObject instances that are initialised and not yet
// deallocated.
static long live_count;

typedef void (*Callback)(__unsafe_unretained id object);

@interface TrackedObject : Root {
@public
  // Runs in -dealloc.
  Callback on_dealloc;
  bool is_alive;
}
- (id)copy;
@end

@implementation TrackedObject
- (instancetype)init {
  INCREMENT(live_count);
  is_alive = true;
  return self;
}
- (id)copy {
  return [TrackedObject new];
}
- (void)dealloc {
  CHECK(is_alive);
  is_alive = false;
  if (on_dealloc)
    on_dealloc(self);
  __atomic_sub_fetch(&live_count, 1, __ATOMIC_SEQ_CST);
#if !__has_feature(objc_arc)
  [super dealloc];
#endif
}
@end

#define CHECK_ALIVE(object) CHECK(((TrackedObject *)(object))->is_alive)

#if !__has_feature(objc_arc)
static inline id create_with_dealloc_callback(Callback on_dealloc) {
  TrackedObject *tracked = [TrackedObject new];
  tracked->on_dealloc = on_dealloc;
  return tracked;
}

// Overrides -retain and -release, which call super and so use the runtime's
// reference count.
@interface RetainOverriding : TrackedObject {
@public
  Callback on_retain;
}
@end

@implementation RetainOverriding
- (instancetype)retain {
  if (on_retain)
    on_retain(self);
  return [super retain];
}
- (void)release {
  [super release];
}
@end

// Maintains its own reference count, which the runtime cannot read.
@interface SelfCounting : TrackedObject {
@public
  long extra_ref_count;
}
@end

@implementation SelfCounting
- (instancetype)retain {
  INCREMENT(extra_ref_count);
  return self;
}
- (BOOL)retainWeakReference {
  long count = LOAD(extra_ref_count);
  while (count >= 0 &&
         !__atomic_compare_exchange_n(&extra_ref_count, &count, count + 1, true,
                                      __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
  }
  return count >= 0;
}
- (void)release {
  if (__atomic_sub_fetch(&extra_ref_count, 1, __ATOMIC_SEQ_CST) < 0) {
    CHECK(objc_delete_weak_refs(self));
    [self dealloc];
  }
}
@end

// Creates an object whose reference-counting mode is selected by `variant`.
static inline id create_tracked_object(long variant) {
  Class classes[] = {[TrackedObject class], [RetainOverriding class], [SelfCounting class]};
  return [classes[variant % COUNT(classes)] new];
}

// Returns the referent of the weak `variable` without retaining it.
static inline id peek_weak(id *variable) {
  id object = objc_loadWeakRetained(variable);
  objc_release(object);
  return object;
}

// Returns a tagged pointer for `number`. It needs no class unless it is sent a
// message.
static inline id make_tagged_pointer(uintptr_t number) { return (id)(number << 3 | 5); }
#endif
