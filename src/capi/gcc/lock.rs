//! The recursive mutexes and condition variables of GCC's `thr.h`.
//!
//! Each function returns [`FAILED`] for NULL, and for a mutex that the calling thread must own but
//! does not.
//!
//! ORDERING: Relaxed throughout. `backend` orders successive owners, and any other thread only
//! compares `owner` with its own ID.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use super::thread::{FAILED, objc_thread_id, status_from_error};
use crate::sync::Relaxed;

/// `struct objc_mutex`, whose fields programs may read.
#[repr(C)]
struct Mutex {
    owner: AtomicUsize,
    depth: AtomicI32,
    backend: Box<UnsafeCell<libc::pthread_mutex_t>>,
}

/// `struct objc_condition`.
#[repr(C)]
struct Condition(Box<UnsafeCell<libc::pthread_cond_t>>);

impl Mutex {
    /// Returns the calling thread's recursion depth, which is 0 unless it owns the mutex.
    fn current_thread_depth(&self) -> c_int {
        let is_owner = self.owner.load(Relaxed) == objc_thread_id();
        if is_owner {
            self.depth.load(Relaxed)
        } else {
            0
        }
    }

    /// Stores and returns the recursion `depth` of the calling thread, which holds `backend`.
    fn set_depth(&self, depth: c_int) -> c_int {
        self.owner
            .store(if depth == 0 { 0 } else { objc_thread_id() }, Relaxed);
        self.depth.store(depth, Relaxed);
        depth
    }

    fn lock_with(&self, lock: unsafe extern "C" fn(*mut libc::pthread_mutex_t) -> c_int) -> c_int {
        match self.current_thread_depth() {
            // SAFETY: the backend is initialised, and does not move.
            0 if unsafe { lock(self.backend.get()) } != 0 => FAILED,
            depth => self.set_depth(depth + 1),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_mutex_allocate() -> Box<Mutex> {
    Box::new(Mutex {
        owner: AtomicUsize::new(0),
        depth: AtomicI32::new(0),
        backend: Box::new(UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER)),
    })
}

/// Locks `mutex`, frees it, and returns the recursion depth after locking.
#[unsafe(no_mangle)]
unsafe extern "C" fn objc_mutex_deallocate(mutex: *mut Mutex) -> c_int {
    // SAFETY: `mutex` is NULL or from `objc_mutex_allocate`, and the caller transfers ownership.
    // No other thread uses it once it is locked here.
    unsafe {
        let depth = objc_mutex_lock(mutex.as_ref());
        if depth != FAILED {
            let backend = Box::from_raw(mutex).backend;
            libc::pthread_mutex_unlock(backend.get());
            libc::pthread_mutex_destroy(backend.get());
        }
        depth
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_mutex_lock(mutex: Option<&Mutex>) -> c_int {
    mutex.map_or(FAILED, |mutex| mutex.lock_with(libc::pthread_mutex_lock))
}

#[unsafe(no_mangle)]
extern "C" fn objc_mutex_trylock(mutex: Option<&Mutex>) -> c_int {
    mutex.map_or(FAILED, |mutex| mutex.lock_with(libc::pthread_mutex_trylock))
}

#[unsafe(no_mangle)]
extern "C" fn objc_mutex_unlock(mutex: Option<&Mutex>) -> c_int {
    let Some(mutex) = mutex.filter(|mutex| mutex.current_thread_depth() > 0) else {
        return FAILED;
    };
    match mutex.set_depth(mutex.current_thread_depth() - 1) {
        // SAFETY: the depth was nonzero, so this thread holds `backend`.
        0 => status_from_error(unsafe { libc::pthread_mutex_unlock(mutex.backend.get()) }),
        depth => depth,
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_condition_allocate() -> Box<Condition> {
    Box::new(Condition(Box::new(UnsafeCell::new(
        libc::PTHREAD_COND_INITIALIZER,
    ))))
}

/// Wakes all waiters, then frees `condition`.
#[unsafe(no_mangle)]
unsafe extern "C" fn objc_condition_deallocate(condition: *mut Condition) -> c_int {
    // SAFETY: `condition` is NULL or from `objc_condition_allocate`, and the caller transfers
    // ownership. `pthread_cond_destroy` waits for the woken threads to leave it.
    unsafe {
        let Some(condition_ref) = condition.as_ref() else {
            return FAILED;
        };
        objc_condition_broadcast(Some(condition_ref));
        let error_code = libc::pthread_cond_destroy(condition_ref.0.get());
        drop(Box::from_raw(condition));
        status_from_error(error_code)
    }
}

/// The calling thread must hold `mutex` at recursion depth 1.
#[unsafe(no_mangle)]
extern "C-unwind" fn objc_condition_wait(
    condition: Option<&Condition>,
    mutex: Option<&Mutex>,
) -> c_int {
    unsafe extern "C-unwind" {
        /// A cancellation point, so it may unwind.
        fn pthread_cond_wait(_: *mut libc::pthread_cond_t, _: *mut libc::pthread_mutex_t) -> c_int;
    }
    let Some((condition, mutex)) =
        condition.zip(mutex.filter(|mutex| mutex.current_thread_depth() == 1))
    else {
        return FAILED;
    };
    mutex.set_depth(0);
    // SAFETY: `condition` and `mutex` are initialised, and this thread holds `mutex`.
    let error_code = unsafe { pthread_cond_wait(condition.0.get(), mutex.backend.get()) };
    mutex.set_depth(1);
    status_from_error(error_code)
}

#[unsafe(no_mangle)]
extern "C" fn objc_condition_signal(condition: Option<&Condition>) -> c_int {
    condition.map_or(FAILED, |condition| {
        // SAFETY: `objc_condition_allocate` initialised `condition`.
        status_from_error(unsafe { libc::pthread_cond_signal(condition.0.get()) })
    })
}

#[unsafe(no_mangle)]
extern "C" fn objc_condition_broadcast(condition: Option<&Condition>) -> c_int {
    condition.map_or(FAILED, |condition| {
        // SAFETY: `objc_condition_allocate` initialised `condition`.
        status_from_error(unsafe { libc::pthread_cond_broadcast(condition.0.get()) })
    })
}
