//! `NSThread`, and the `performSelector` variants that send a message later or on another thread.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::mem::DropGuard;
use std::thread::LocalKey;
use std::{io, mem, ptr};

use super::dispatch::Queue;
use super::job::{Job, JobBlock};
use super::run_loop::{RunLoop, RunLoopKeepAlive};
use super::wait::Time;
use crate::ext::object::Id;
use crate::ext::sync::{AtomicUsize, Relaxed};
use crate::foundation::declare::{ClassDeclaration, Singleton};
use crate::foundation::lock::Lock;
use crate::foundation::object::{NS_OBJECT, get_reported_class};
use crate::foundation::raw::{self, Performable, unwrap_or_throw};
use crate::foundation::time::date::{self, Timestamp};
use crate::foundation::{NSString, raise, require_non_nil};
use crate::{Class, ClassBuilder, Instance, Message, Object, Result, Retained, Sel};

class!(static NS_THREAD: Lock<State> = "NSThread");

// SAFETY: a compiled `main` has this signature by convention.
static MAIN: Message = unsafe { Message::foreign("main") };

thread_local!(static CURRENT: ThreadLocalInstance<Lock<State>> = const { OnceCell::new() });

type Thread = Instance<Lock<State>>;

#[derive(Default)]
struct State {
    status: ThreadStatus,
    is_cancelled: bool,
    name: String,
    /// Zero until the first `-description` assigns a number.
    number: usize,
    /// The job that `-main` runs.
    job: Option<Job>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum ThreadStatus {
    /// A thread that was not started by `-start`. It is always reported as executing.
    #[default]
    Adopted,
    New,
    Started,
    Finished,
}

pub fn is_main_thread() -> bool {
    // SAFETY: `gettid` has no preconditions.
    (unsafe { libc::gettid() }) as u32 == std::process::id()
}

/// A thread-local object that is released at thread exit.
pub type ThreadLocalInstance<T> = OnceCell<Retained<Instance<T>>>;

/// Returns the calling thread's instance of `class`, creating it if needed.
pub fn get_thread_instance<T: Default + Send + Sync + 'static>(
    local_key: &'static LocalKey<ThreadLocalInstance<T>>,
    get_main_instance: fn() -> &'static Instance<T>,
    class: &ClassDeclaration<T>,
) -> Result<Retained<Instance<T>>> {
    if is_main_thread() {
        return Ok(Retained::new(get_main_instance()));
    }
    let create = || class.get().create(T::default());
    // After thread-local storage is destroyed, return a new instance without caching it.
    let cached = local_key.try_with(|cell| match cell.get() {
        Some(instance) => Ok(instance.clone()),
        None => create().map(|instance| cell.get_or_init(|| instance).clone()),
    });
    cached.unwrap_or_else(|_| create())
}

/// Spawns a detached thread. An exception that escapes `work` is handled as uncaught; the
/// `catch_unwind` in `std::thread` would instead abort without a report or a handler call.
pub fn spawn_detached(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    type Work = Box<dyn FnOnce() + Send>;

    unsafe extern "C-unwind" fn run_thread(work: *mut c_void) -> *mut c_void {
        // SAFETY: `work` comes from `Box::into_raw` in `spawn_detached`, and only this thread owns
        // it.
        (unsafe { Box::from_raw(work.cast::<Work>()) })();
        ptr::null_mut()
    }

    let work = Box::into_raw(Box::new(Box::new(work) as Work));
    // SAFETY: the C library allows a start routine to unwind. If `pthread_create` fails, no thread
    // received `work`, so it is freed here.
    unsafe {
        let start_routine = mem::transmute::<*const (), extern "C" fn(_) -> _>(run_thread as _);
        let mut thread = mem::zeroed();
        match libc::pthread_create(&mut thread, ptr::null(), start_routine, work.cast()) {
            0 => _ = libc::pthread_detach(thread),
            code => {
                drop(Box::from_raw(work));
                return Err(io::Error::from_raw_os_error(code));
            }
        }
    }
    Ok(())
}

fn get_main_thread() -> &'static Thread {
    static MAIN_THREAD: Singleton<Lock<State>> = Singleton::new();
    MAIN_THREAD.get_or_default(&NS_THREAD)
}

fn create_unstarted_state(job: Option<Job>) -> Lock<State> {
    Lock::new(State {
        status: ThreadStatus::New,
        job,
        ..State::default()
    })
}

fn init_with_job(receiver: &Thread, job: Job) -> Retained<Thread> {
    let _old = receiver.lock().job.replace(job);
    Retained::new(receiver)
}

fn start_thread(thread: &Thread) -> Result<()> {
    let mut state = thread.lock();
    if state.status != ThreadStatus::New {
        return Err(raise(
            "NSInvalidArgumentException",
            "the thread has been started already",
        ));
    }
    state.status = ThreadStatus::Started;
    drop(state);
    let (thread, keep_alive) = (Retained::new(thread), RunLoopKeepAlive::new());
    let work = move || {
        CURRENT.with(|current| _ = current.set(thread.clone()));
        let _keep_alive = keep_alive;
        let _finish = DropGuard::new((), |()| {
            let mut state = thread.lock();
            state.status = ThreadStatus::Finished;
            let _unused = state.job.take();
            drop(state);
        });
        if !thread.lock().is_cancelled {
            unwrap_or_throw(crate::autoreleasepool(|| thread.send(&MAIN, ())));
        }
    };
    spawn_detached(work).map_err(|error| {
        raise(
            "NSGenericException",
            format_args!("cannot start a thread: {error}"),
        )
    })
}

fn detach_new_thread(job: Job) -> Result<()> {
    start_thread(&*NS_THREAD.get().create(create_unstarted_state(Some(job)))?)
}

/// Implements `-main`. It has no catch frame, so that `pthread_exit` can unwind through it.
unsafe extern "C-unwind" fn run_thread_main(receiver: Id, _: Sel) {
    // SAFETY: `receiver` is the live receiver of this method call.
    let receiver = unwrap_or_throw(unsafe { raw::receiver_from_id(receiver) }.cast::<Thread>());
    let job = receiver.lock().job.take();
    unwrap_or_throw(job.map_or(Ok(()), Job::run));
}

extern "C-unwind" fn exit_thread(_: Id, _: Sel) {
    unsafe extern "C-unwind" {
        fn pthread_exit(result: *mut c_void) -> !;
    }
    // SAFETY: `pthread_exit` unwinds the thread, and a Rust caller resumes that unwinding
    // (*exit-as-panic*).
    unsafe { pthread_exit(ptr::null_mut()) }
}

fn describe_thread(thread: &Thread) -> Result<Retained<NSString>> {
    static NEXT_NUMBER: AtomicUsize = AtomicUsize::new(2);
    let (class, is_main_thread) = (
        get_reported_class(thread.object())?,
        ptr::eq(thread, get_main_thread()),
    );
    let mut state = thread.lock();
    if state.number == 0 {
        state.number = if is_main_thread {
            1
        } else {
            NEXT_NUMBER.fetch_add(1, Relaxed)
        };
    }
    let name = match &*state.name {
        "" if is_main_thread => "main",
        "" => "(null)",
        name => name,
    };
    let (address, number) = (thread.object().as_ptr(), state.number);
    let text = format!("<{class}: {address:p}>{{number = {number}, name = {name}}}");
    drop(state);
    Ok(NSString::new(&text))
}

/// Adds the methods of `NSObject`.
pub fn add_perform_selector_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    methods! { class;
        "-performSelector:withObject:afterDelay:" (receiver: &Object, sel: Performable, argument: Option<Retained>, seconds: f64) {
            RunLoop::current()?.schedule_job(Time::from_seconds_after_now(seconds), Job::from_message(receiver, sel, argument)?);
        }
        "-performSelectorInBackground:withObject:" (receiver: &Object, sel: Performable, argument: Option<Retained>) {
            detach_new_thread(Job::from_message(receiver, sel, argument)?)?
        }
        "-performSelectorOnMainThread:withObject:waitUntilDone:" (
            receiver: &Object, sel: Performable, argument: Option<Retained>, waits: bool
        ) {
            let job = Job::from_message(receiver, sel, argument)?;
            match (waits, is_main_thread()) {
                (true, true) => job.run()?,
                (true, false) => Queue::run_on_main_thread_and_wait(job),
                (false, _) => Queue::submit_job(Queue::get_main_queue(), false, job),
            }
        }
    }
}

pub fn define_class() -> Result<()> {
    NS_THREAD.define_class(NS_OBJECT.class(), |class| {
        // SAFETY: both functions have the signature `v@:`.
        let class = unsafe { class.add_raw_methods(&[(c"-main", c"v@:", run_thread_main as _), (c"+exit", c"v@:", exit_thread as _)]) };
        methods! { class.default_state(|| create_unstarted_state(None));
            "+currentThread" (_: Class) -> Retained<Thread> { get_thread_instance(&CURRENT, get_main_thread, &NS_THREAD)? }
            "+mainThread" (_: Class) -> Retained<Thread> { Retained::new(get_main_thread()) }
            "+isMainThread" (_: Class) -> bool { is_main_thread() }
            "+sleepForTimeInterval:" (_: Class, seconds: f64) { Time::from_seconds_after_now(seconds).sleep_until()? }
            "+sleepUntilDate:" (_: Class, deadline: date::OptionalDate) { Time::from_timestamp(Timestamp::from_date(deadline)?).sleep_until()? }
            "+detachNewThreadWithBlock:" (_: Class, block: JobBlock) { detach_new_thread(Job::from_block(block)?)? }
            "+detachNewThreadSelector:toTarget:withObject:" (
                _: Class, sel: Performable, target: Option<Retained>, argument: Option<Retained>
            ) {
                detach_new_thread(Job::from_message(require_non_nil(target, "the target")?, sel, argument)?)?
            }
            "-initWithBlock:" (receiver: &Thread, block: JobBlock) -> Retained<Thread> { init_with_job(receiver, Job::from_block(block)?) }
            "-initWithTarget:selector:object:" (
                receiver: &Thread, target: Option<Retained>, sel: Performable, argument: Option<Retained>
            ) -> Retained<Thread> {
                init_with_job(receiver, Job::from_message(require_non_nil(target, "the target")?, sel, argument)?)
            }
            "-start" (receiver: &Thread) { start_thread(receiver)? }
            "-cancel" (receiver: &Thread) { receiver.lock().is_cancelled = true }
            "-isCancelled" (receiver: &Thread) -> bool { receiver.lock().is_cancelled }
            "-isExecuting" (receiver: &Thread) -> bool { matches!(receiver.lock().status, ThreadStatus::Adopted | ThreadStatus::Started) }
            "-isFinished" (receiver: &Thread) -> bool { receiver.lock().status == ThreadStatus::Finished }
            "-isMainThread" (receiver: &Thread) -> bool { ptr::eq(receiver, get_main_thread()) }
            "-name" (receiver: &Thread) -> Retained<NSString> {
                let name = receiver.lock().name.clone();
                NSString::new(&name)
            }
            "-setName:" (receiver: &Thread, name: Option<Retained<NSString>>) {
                receiver.lock().name = name.map(NSString::to_string).unwrap_or_default()
            }
            "-description" (receiver: &Thread) -> Retained<NSString> { describe_thread(receiver)? }
        }
    })
}
