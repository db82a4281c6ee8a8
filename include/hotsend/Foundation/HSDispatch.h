/*
 * The common functions of libdispatch. To use the others, include libdispatch's header first and
 * link libdispatch.
 *
 * Queues, groups and semaphores are objects. After `fork`, every queue is empty in the child.
 */
#pragma once
#import <Foundation/NSObject.h>

#if __has_extension(blocks) && !defined(__DISPATCH_PUBLIC__)
/* The symbols have a prefix, so that they cannot interpose libdispatch's. */
#define HS_DISPATCH(name, ...) dispatch_##name(__VA_ARGS__) __asm__("hotsend_dispatch_" #name)

typedef void (^dispatch_block_t)(void);
typedef NSObject *dispatch_queue_t, *dispatch_group_t, *dispatch_semaphore_t;

typedef intptr_t dispatch_once_t;
/** Runs `block` unless a block has completed for `token`. Waits if one is in progress. */
FOUNDATION_EXPORT void HS_DISPATCH(once, dispatch_once_t *token, NS_NOESCAPE dispatch_block_t block);

typedef uint64_t dispatch_time_t;
#define DISPATCH_TIME_NOW 0ull
#define DISPATCH_TIME_FOREVER (~0ull)
#define NSEC_PER_USEC 1000ull
#define NSEC_PER_MSEC 1000000ull
#define NSEC_PER_SEC 1000000000ull
#define USEC_PER_SEC 1000000ull
FOUNDATION_EXPORT dispatch_time_t HS_DISPATCH(time, dispatch_time_t start, int64_t nanoseconds);

/** Returns the main queue, whose blocks run in the main thread's run loop or in dispatch_main. */
FOUNDATION_EXPORT dispatch_queue_t HS_DISPATCH(get_main_queue, void);
FOUNDATION_EXPORT __attribute__((noreturn)) void HS_DISPATCH(main, void);

#define DISPATCH_QUEUE_PRIORITY_HIGH 2
#define DISPATCH_QUEUE_PRIORITY_DEFAULT 0
#define DISPATCH_QUEUE_PRIORITY_LOW (-2)
#define DISPATCH_QUEUE_PRIORITY_BACKGROUND INT16_MIN
enum {
  QOS_CLASS_BACKGROUND = 0x09,
  QOS_CLASS_UTILITY = 0x11,
  QOS_CLASS_DEFAULT = 0x15,
  QOS_CLASS_USER_INITIATED = 0x19,
  QOS_CLASS_USER_INTERACTIVE = 0x21
};
/**
 * Returns the single global queue, regardless of `priority`. All concurrent queues combined run at
 * most 64 blocks concurrently.
 */
FOUNDATION_EXPORT dispatch_queue_t HS_DISPATCH(get_global_queue, intptr_t priority, uintptr_t flags);

typedef struct hotsend_queue_attribute *dispatch_queue_attr_t;
#define DISPATCH_QUEUE_SERIAL NULL
#define DISPATCH_QUEUE_CONCURRENT ((dispatch_queue_attr_t)1)
FOUNDATION_EXPORT NS_RETURNS_RETAINED dispatch_queue_t HS_DISPATCH(queue_create, const char *label,
                                                                   dispatch_queue_attr_t attribute);
#define DISPATCH_CURRENT_QUEUE_LABEL nil
FOUNDATION_EXPORT const char *HS_DISPATCH(queue_get_label, dispatch_queue_t queue);

FOUNDATION_EXPORT void HS_DISPATCH(async, dispatch_queue_t queue, dispatch_block_t block);
FOUNDATION_EXPORT void HS_DISPATCH(barrier_async, dispatch_queue_t queue, dispatch_block_t block);
FOUNDATION_EXPORT void HS_DISPATCH(after, dispatch_time_t deadline, dispatch_queue_t queue, dispatch_block_t block);

/* These raise NSInternalInconsistencyException if the calling thread would deadlock on itself. */
FOUNDATION_EXPORT void HS_DISPATCH(sync, dispatch_queue_t queue, NS_NOESCAPE dispatch_block_t block);
FOUNDATION_EXPORT void HS_DISPATCH(barrier_sync, dispatch_queue_t queue, NS_NOESCAPE dispatch_block_t block);
#define DISPATCH_APPLY_AUTO nil
FOUNDATION_EXPORT void HS_DISPATCH(apply, size_t count, dispatch_queue_t queue, NS_NOESCAPE void (^block)(size_t index));

FOUNDATION_EXPORT NS_RETURNS_RETAINED dispatch_group_t HS_DISPATCH(group_create, void);
FOUNDATION_EXPORT void HS_DISPATCH(group_enter, dispatch_group_t group);
FOUNDATION_EXPORT void HS_DISPATCH(group_leave, dispatch_group_t group);
FOUNDATION_EXPORT void HS_DISPATCH(group_async, dispatch_group_t group, dispatch_queue_t queue, dispatch_block_t block);
FOUNDATION_EXPORT void HS_DISPATCH(group_notify, dispatch_group_t group, dispatch_queue_t queue, dispatch_block_t block);
/** Returns 0, or nonzero on timeout. */
FOUNDATION_EXPORT intptr_t HS_DISPATCH(group_wait, dispatch_group_t group, dispatch_time_t deadline);

/** Returns nil if `permits` is negative. */
FOUNDATION_EXPORT NS_RETURNS_RETAINED dispatch_semaphore_t HS_DISPATCH(semaphore_create, intptr_t permits);
/** Returns 0, or nonzero on timeout. */
FOUNDATION_EXPORT intptr_t HS_DISPATCH(semaphore_wait, dispatch_semaphore_t semaphore, dispatch_time_t deadline);
/** Returns nonzero if it woke a thread, or else 0. */
FOUNDATION_EXPORT intptr_t HS_DISPATCH(semaphore_signal, dispatch_semaphore_t semaphore);

#if !__has_feature(objc_arc)
NS_INLINE void dispatch_retain(NSObject *object) { [object retain]; }
/** Releases `object`, unless it is the main queue or the global queue. */
NS_INLINE void dispatch_release(NSObject *object) {
  if (object != dispatch_get_main_queue() && object != dispatch_get_global_queue(0, 0)) [object release];
}
#endif

#undef HS_DISPATCH
#endif
