//! The thread functions of GCC's `thr.h`. The runtime itself needs no thread registration.
//!
//! ORDERING: Relaxed throughout, as the counts publish nothing.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicI32;
use std::{mem, ptr, thread};

use crate::class::Id;
use crate::process;
use crate::selector::Sel;
use crate::sync::{Hook, Relaxed};

pub(super) const FAILED: c_int = -1;

type Callback = unsafe extern "C-unwind" fn();

/// Runs on the first detached thread, unless the program has already called `objc_thread_add`.
#[unsafe(export_name = "_objc_became_multi_threaded")]
static BECAME_THREADED: Hook<Callback> = Hook::new_null();

#[unsafe(export_name = "__objc_is_multi_threaded")]
static IS_THREADED: AtomicI32 = AtomicI32::new(0);

#[unsafe(export_name = "__objc_runtime_threads_alive")]
static LIVE_THREAD_COUNT: AtomicI32 = AtomicI32::new(1);

/// Its address is the result of a thread that calls `objc_thread_exit`.
#[unsafe(export_name = "__objc_thread_exit_status")]
static EXIT_STATUS: AtomicI32 = AtomicI32::new(0);

thread_local! {
    static THREAD_DATA: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) };
}

// The `libc` crate declares these as non-unwinding, but a thread can exit by unwinding.
unsafe extern "C-unwind" {
    fn pthread_create(
        thread: &mut libc::pthread_t,
        attributes: *const libc::pthread_attr_t,
        start: unsafe extern "C-unwind" fn(*mut Message) -> *mut c_void,
        argument: *mut Message,
    ) -> c_int;
    fn pthread_exit(result: *mut c_void) -> !;
}

/// Converts a pthread `error` code to a `thr.h` status: 0 or [`FAILED`].
pub(super) fn status_from_error(error: c_int) -> c_int {
    if error == 0 { 0 } else { FAILED }
}

/// The message that a detached thread sends.
#[repr(C)]
struct Message {
    sel: Sel,
    receiver: Id,
    argument: Id,
}

unsafe extern "C-unwind" fn run_detached_thread(message: *mut Message) -> *mut c_void {
    // SAFETY: `objc_thread_detach` boxed `message` for this thread, and its caller guarantees that
    // `receiver` is live and the method takes one object. Nothing needs dropping on thread exit.
    unsafe {
        let Message {
            sel,
            receiver,
            argument,
        } = *Box::from_raw(message);
        if IS_THREADED.swap(1, Relaxed) == 0
            && let Some(callback) = BECAME_THREADED.get()
        {
            callback();
        }
        crate::dispatch::send_raw::<()>(receiver, sel, (argument,));
    }
    objc_thread_remove();
    EXIT_STATUS.as_ptr().cast()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_thread_detach(sel: Option<Sel>, receiver: Id, argument: Id) -> usize {
    let Some(sel) = sel else { return 0 };
    let message = Box::into_raw(Box::new(Message {
        sel,
        receiver,
        argument,
    }));
    let mut thread = 0;
    LIVE_THREAD_COUNT.fetch_add(1, Relaxed);
    // SAFETY: the new thread owns `message`; if creation fails, this thread still does.
    unsafe {
        if pthread_create(&mut thread, ptr::null(), run_detached_thread, message) != 0 {
            drop(Box::from_raw(message));
            objc_thread_remove();
            return 0;
        }
        libc::pthread_detach(thread);
    }
    thread as usize
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_thread_exit() -> c_int {
    objc_thread_remove();
    // SAFETY: the caller guarantees that its stack frames can be force-unwound.
    unsafe { pthread_exit(EXIT_STATUS.as_ptr().cast()) }
}

#[unsafe(no_mangle)]
extern "C" fn objc_thread_add() {
    IS_THREADED.store(1, Relaxed);
    LIVE_THREAD_COUNT.fetch_add(1, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn objc_thread_remove() {
    LIVE_THREAD_COUNT.fetch_sub(1, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn objc_set_thread_callback(callback: Option<Callback>) -> Option<Callback> {
    BECAME_THREADED.replace(callback)
}

#[unsafe(no_mangle)]
extern "C" fn __objc_init_thread_system() -> c_int {
    process::ensure_started();
    0
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn objc_thread_id() -> usize {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

#[unsafe(no_mangle)]
extern "C" fn objc_thread_yield() {
    thread::yield_now();
}

#[unsafe(no_mangle)]
extern "C" fn objc_thread_get_data() -> *mut c_void {
    THREAD_DATA.get()
}

#[unsafe(no_mangle)]
extern "C" fn objc_thread_set_data(data: *mut c_void) -> c_int {
    THREAD_DATA.set(data);
    0
}

/// Returns the calling thread's scheduling policy and parameters.
fn read_scheduling_parameters() -> Option<(c_int, libc::sched_param)> {
    // SAFETY: all-zero is a valid `sched_param`, and both output pointers are writable.
    unsafe {
        let (mut policy, mut parameters) = (0, mem::zeroed());
        let error = libc::pthread_getschedparam(libc::pthread_self(), &mut policy, &mut parameters);
        (error == 0).then_some((policy, parameters))
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_thread_get_priority() -> c_int {
    read_scheduling_parameters().map_or(FAILED, |(_, parameters)| parameters.sched_priority)
}

/// Sets `priority`, clamped to the range of the thread's scheduling policy.
#[unsafe(no_mangle)]
extern "C" fn objc_thread_set_priority(priority: c_int) -> c_int {
    let Some((policy, mut parameters)) = read_scheduling_parameters() else {
        return FAILED;
    };
    // SAFETY: `pthread_self` is a live thread, and `policy` is its current policy.
    unsafe {
        let (min_priority, max_priority) = (
            libc::sched_get_priority_min(policy),
            libc::sched_get_priority_max(policy),
        );
        parameters.sched_priority = priority.clamp(min_priority, max_priority);
        status_from_error(libc::pthread_setschedparam(
            libc::pthread_self(),
            policy,
            &parameters,
        ))
    }
}
