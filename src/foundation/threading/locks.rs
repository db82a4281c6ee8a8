//! `NSLock`, `NSRecursiveLock` and `NSCondition`.
//!
//! As with `@synchronized`, locks held by other threads are unlocked in the child of a `fork`.

use super::wait::Time;
use crate::ext::sync::{EventCount, OwnerLock, RecursiveLock};
use crate::foundation::declare::intern_protocol;
use crate::foundation::object::NS_OBJECT;
use crate::foundation::raise;
use crate::foundation::time::date::{self, Timestamp};
use crate::{ClassBuilder, Instance, Result};

class!(static NS_LOCK: UserLock = "NSLock");
class!(static NS_RECURSIVE_LOCK: UserLock = "NSRecursiveLock");
class!(static NS_CONDITION: UserLock = "NSCondition");

type Receiver = Instance<UserLock>;

struct UserLock {
    lock: RawLock,
    /// For `NSCondition`.
    condition: EventCount,
}

enum RawLock {
    NonRecursive(OwnerLock),
    Recursive(RecursiveLock),
}

impl UserLock {
    fn try_acquire(&self) -> bool {
        match &self.lock {
            RawLock::NonRecursive(lock) => lock.try_lock(),
            RawLock::Recursive(lock) => lock.try_lock(),
        }
    }

    /// Acquires the lock. Returns `false` if `deadline` passes first.
    fn acquire(&self, deadline: Time) -> bool {
        match &self.lock {
            RawLock::NonRecursive(lock) => lock.lock_until(deadline.to_deadline()),
            RawLock::Recursive(lock) => lock.lock_until(deadline.to_deadline()),
        }
    }

    /// Releases the lock. Unlocking another thread's `NSLock` is allowed, because existing programs
    /// rely on it.
    fn release(&self) -> Result<()> {
        let was_held = match &self.lock {
            RawLock::NonRecursive(lock) => lock.get_owner().inspect(|_| lock.unlock()).is_some(),
            RawLock::Recursive(lock) => lock.unlock(),
        };
        was_held.ok_or_else(|| {
            let reason = "this thread does not hold the lock";
            raise("NSInternalInconsistencyException", reason)
        })
    }

    /// Waits on the condition. Returns `true` if it was signalled before `deadline`.
    fn wait_for_signal(&self, deadline: Time) -> Result<bool> {
        let waiter = self.condition.register_waiter();
        self.release()?;
        let was_signalled = waiter.wait(deadline.to_deadline());
        self.acquire(Time::FOREVER);
        Ok(was_signalled)
    }
}

fn add_locking_methods(
    class: ClassBuilder<UserLock>,
    is_recursive: bool,
) -> ClassBuilder<UserLock> {
    let create_unlocked = move || UserLock {
        lock: match is_recursive {
            true => RawLock::Recursive(RecursiveLock::default()),
            false => RawLock::NonRecursive(OwnerLock::default()),
        },
        condition: EventCount::new(),
    };
    methods! { class.default_state(create_unlocked).adopt(intern_protocol(c"NSLocking"));
        "-lock" (receiver: &Receiver) { receiver.acquire(Time::FOREVER); }
        "-unlock" (receiver: &Receiver) { receiver.release()? }
        "-tryLock" (receiver: &Receiver) -> bool { receiver.try_acquire() }
        "-lockBeforeDate:" (receiver: &Receiver, deadline: date::OptionalDate) -> bool { receiver.acquire(Time::from_timestamp(Timestamp::from_date(deadline)?)) }
    }
}

pub fn define_classes() -> Result<()> {
    NS_LOCK.define_class(NS_OBJECT.class(), |class| add_locking_methods(class, false))?;
    NS_RECURSIVE_LOCK.define_class(NS_OBJECT.class(), |class| add_locking_methods(class, true))?;
    NS_CONDITION.define_class(NS_OBJECT.class(), |class| {
        methods! { add_locking_methods(class, false);
            "-wait" (receiver: &Receiver) { receiver.wait_for_signal(Time::FOREVER)?; }
            "-waitUntilDate:" (receiver: &Receiver, deadline: date::OptionalDate) -> bool { receiver.wait_for_signal(Time::from_timestamp(Timestamp::from_date(deadline)?))? }
            "-signal" (receiver: &Receiver) { receiver.condition.wake_one() }
            "-broadcast" (receiver: &Receiver) { receiver.condition.wake_all() }
        }
    })
}
