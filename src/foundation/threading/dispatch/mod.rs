//! The common libdispatch functions, exported under prefixed names that do not interpose on it.

mod apply;
mod group;
mod once;
mod pool;
mod queue;
mod semaphore;

use std::ffi::{CString, c_char, c_void};

pub use queue::Queue;

use super::job::{Job, JobBlock};
use super::run_loop::{RunLoop, RunLoopKeepAlive};
use super::wait::Time;
use crate::ext::object::Id;
use crate::ext::send::Block;
use crate::ext::sync::AtomicUsize;
use crate::foundation::declare::ClassDeclaration;
use crate::foundation::object::NS_OBJECT;
use crate::foundation::require_non_nil;
use crate::{Arguments, Instance, Result, Retained};
use group::Group;
use queue::Kind;
use semaphore::Semaphore;

class!(static QUEUE: Queue = "HotsendQueue");
class!(static GROUP: Group = "HotsendGroup");
class!(static SEMAPHORE: Semaphore = "HotsendSemaphore");

/// `DISPATCH_TIME_NOW`. As a [`Time`] it is always in the past.
const NOW: u64 = 0;

type OptionalInstance<T> = Option<Retained<Instance<T>>>;

/// Creates an instance of `class` and returns a +1 reference for a C caller.
fn create_owned_object<T: Send + Sync + 'static>(
    class: &ClassDeclaration<T>,
    state: T,
) -> Result<*mut c_void> {
    Ok(Retained::into_id(class.get().create(state)?).0)
}

/// A block that may be on the submitting thread's stack. Other threads call it while that thread
/// waits.
struct BorrowedBlock<A>(*const Block<A>);

// SAFETY: the submitter guarantees that the block can be called on the queue's threads.
unsafe impl<A> Send for BorrowedBlock<A> {}
// SAFETY: a block is shared between threads only by `dispatch_apply`, whose caller allows that.
unsafe impl<A> Sync for BorrowedBlock<A> {}

impl<A: Arguments> BorrowedBlock<A> {
    fn new(block: Option<&Block<A>>) -> Result<Self> {
        Ok(Self(require_non_nil(block, "the block")?))
    }

    /// # Safety
    ///
    /// The submitting thread must still be waiting, so that the block is alive.
    unsafe fn call(&self, arguments: A::Refs<'_>) -> Result<()> {
        // SAFETY: the pointer came from a reference, and the waiting submitter keeps it valid.
        unsafe { &*self.0 }.call(arguments)
    }
}

fn submit_block(
    queue: Option<&Instance<Queue>>,
    is_barrier: bool,
    block: Option<&Block<()>>,
) -> Result<()> {
    Queue::submit_job(
        require_non_nil(queue, "the queue")?,
        is_barrier,
        Job::from_block(block)?,
    );
    Ok(())
}

fn run_block_sync(
    queue: Option<&Instance<Queue>>,
    is_barrier: bool,
    block: Option<&Block<()>>,
) -> Result<()> {
    let block = BorrowedBlock::new(block)?;
    // SAFETY: `Queue::run_sync` returns only after `work` has finished, so the block is alive.
    let work = move || unsafe { block.call(()) };
    Queue::run_sync(require_non_nil(queue, "the queue")?, is_barrier, work)
}

functions! {
    fn hotsend_dispatch_once(token: *const AtomicUsize, block: Option<Retained<Block<()>>>) {
        // SAFETY: `token` is null or valid, and only this function accesses it during the call.
        once::run_once(require_non_nil(unsafe { token.as_ref() }, "the token")?, require_non_nil(block, "the block")?)?
    }

    fn hotsend_dispatch_time(start: u64, delay: i64) -> u64 {
        match Time(start) {
            Time::FOREVER => start,
            Time(NOW) => Time::now().add_nanoseconds(delay).0.max(1),
            start => start.add_nanoseconds(delay).0.max(1),
        }
    }

    fn hotsend_dispatch_get_main_queue() -> *mut c_void { Queue::get_main_queue().object().id().0 }
    fn hotsend_dispatch_get_global_queue(_priority: isize, _flags: usize) -> *mut c_void {
        Queue::get_global_queue().object().id().0
    }
    fn hotsend_dispatch_queue_create(label: Option<CString>, attribute: *const c_void) -> *mut c_void {
        let kind = if attribute.is_null() { Kind::Serial } else { Kind::Concurrent };
        create_owned_object(&QUEUE, Queue::new(label.unwrap_or_default(), kind))?
    }
    fn hotsend_dispatch_queue_get_label(queue: OptionalInstance<Queue>) -> *const c_char {
        queue.map_or_else(Queue::get_current_queue, Retained::new).label.as_ptr()
    }
    fn hotsend_dispatch_main() { RunLoop::main().run_until(Time::FOREVER, true)? }

    fn hotsend_dispatch_async(queue: OptionalInstance<Queue>, block: JobBlock) { submit_block(queue, false, block)? }
    fn hotsend_dispatch_barrier_async(queue: OptionalInstance<Queue>, block: JobBlock) { submit_block(queue, true, block)? }
    fn hotsend_dispatch_sync(queue: OptionalInstance<Queue>, block: JobBlock) { run_block_sync(queue, false, block)? }
    fn hotsend_dispatch_barrier_sync(queue: OptionalInstance<Queue>, block: JobBlock) { run_block_sync(queue, true, block)? }

    fn hotsend_dispatch_after(deadline: u64, queue: OptionalInstance<Queue>, block: JobBlock) {
        let (queue, job) = (Retained::new(require_non_nil(queue, "the queue")?), Job::from_block(block)?);
        let submit_job = Job::new(move || Ok(Queue::submit_job(&queue, false, job)));
        pool::DELAYED.schedule_job(Time(deadline), RunLoopKeepAlive::wrap_job(submit_job))
    }

    fn hotsend_dispatch_apply(count: usize, queue: OptionalInstance<Queue>, block: Option<Retained<Block<usize>>>) {
        let (queue, block) = (queue.unwrap_or(Queue::get_global_queue()), BorrowedBlock::new(block)?);
        // SAFETY: either loop finishes before `Queue::run_sync` returns, so the block is alive.
        let body = move |index| unsafe { block.call(index) };
        match queue.is_serial() {
            true => Queue::run_sync(queue, false, move || (0..count).try_for_each(body))?,
            false => Queue::run_sync(queue, false, move || apply::apply_in_parallel(count, body))?,
        }
    }

    fn hotsend_dispatch_group_create() -> *mut c_void { create_owned_object(&GROUP, Group::default())? }
    fn hotsend_dispatch_group_enter(group: OptionalInstance<Group>) { require_non_nil(group, "the group")?.enter() }
    fn hotsend_dispatch_group_leave(group: OptionalInstance<Group>) { require_non_nil(group, "the group")?.leave()? }
    fn hotsend_dispatch_group_wait(group: OptionalInstance<Group>, deadline: u64) -> isize {
        isize::from(!require_non_nil(group, "the group")?.wait(Time(deadline)))
    }
    fn hotsend_dispatch_group_notify(group: OptionalInstance<Group>, queue: OptionalInstance<Queue>, block: JobBlock) {
        require_non_nil(group, "the group")?.notify(require_non_nil(queue, "the queue")?, Job::from_block(block)?)
    }
    fn hotsend_dispatch_group_async(group: OptionalInstance<Group>, queue: OptionalInstance<Queue>, block: JobBlock) {
        let (queue, job) = (require_non_nil(queue, "the queue")?, Job::from_block(block)?);
        let group = Retained::new(require_non_nil(group, "the group")?);
        group.enter();
        Queue::submit_job(queue, false, Job::new(move || job.run().and(group.leave())))
    }

    fn hotsend_dispatch_semaphore_create(permits: isize) -> *mut c_void {
        usize::try_from(permits).map_or(Ok(Id::NIL.0), |count| create_owned_object(&SEMAPHORE, Semaphore::new(count)))?
    }
    fn hotsend_dispatch_semaphore_wait(semaphore: OptionalInstance<Semaphore>, deadline: u64) -> isize {
        isize::from(!require_non_nil(semaphore, "the semaphore")?.wait(Time(deadline)))
    }
    fn hotsend_dispatch_semaphore_signal(semaphore: OptionalInstance<Semaphore>) -> isize {
        isize::from(require_non_nil(semaphore, "the semaphore")?.signal())
    }
}

pub fn define_classes() -> Result<()> {
    QUEUE.define_class(NS_OBJECT.class(), |class| class)?;
    GROUP.define_class(NS_OBJECT.class(), |class| class)?;
    SEMAPHORE.define_class(NS_OBJECT.class(), |class| class)
}
