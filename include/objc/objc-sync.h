/* The recursive lock that implements @synchronized. For nil, locking succeeds and does nothing. */
#pragma once
#include "runtime-types.h"

OBJC_BEGIN_DECLS

enum {
  OBJC_SYNC_SUCCESS = 0,
  /** The calling thread does not hold the lock. */
  OBJC_SYNC_NOT_OWNING_THREAD_ERROR = -1
};

/** Acquires the lock of `object`, blocking if necessary. Returns OBJC_SYNC_SUCCESS. */
int objc_sync_enter(id object);

/** Acquires the lock of `object` unless another thread holds it. Returns YES on success. */
BOOL objc_sync_try_enter(id object);

/** Releases one acquisition of the lock of `object`. Returns an OBJC_SYNC_* constant. */
int objc_sync_exit(id object);

OBJC_END_DECLS
