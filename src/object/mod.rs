//! Object memory, reference counts, autorelease pools, weak references, associations, monitors and
//! blocks.
//!
//! Two words precede an object: its reference count, and a slot that points to its [`side_record`]
//! once it needs one. Objects without that header keep the two words in their class struct or in a
//! [`shard`].
//!
//! `docs/architecture.md` has the lock order. No user code runs under a bit lock, a shard's lock or
//! a heap lock (P5).
//!
//! # Safety
//!
//! Unless documented otherwise, each `unsafe` function here requires every [`Id`] argument to be
//! nil, a tagged pointer, or an object that stays allocated during the call.

pub mod association;
pub mod block;
mod deferred_release;
mod detached;
pub mod extension_slot;
mod header;
mod heap;
pub mod hidden_class;
pub mod ivar;
mod lifecycle;
pub mod monitor;
pub mod pool;
pub mod property;
mod ref_count;
pub mod root_method;
mod shard;
mod side_record;
pub mod stack_segment;
mod thread_exit;
pub mod weak;

pub use header::Header;
pub use heap::acquire_heap_for_fork;
pub use hidden_class::{get_visible_class, set_class};
pub use lifecycle::{
    DID_DISPOSE_CLASS, FIND_DEPENDENT_SUBCLASS, alloc, alloc_init, construct_in_place,
    create_instance, destruct_in_place, dispose_class, dispose_object, send_dealloc,
};
pub use pool::{autorelease, autorelease_directly};
pub use ref_count::{
    release, release_directly, retain, retain_count, retain_directly, store_strong,
};
pub use shard::{acquire_shards_for_fork, remove_lost_address_locks};
pub use weak::Weak;

use std::ptr;

use crate::abi::is_gcc;
use crate::class::Id;
use crate::dispatch;
use crate::dispatch::kinds::{NullZone, RawResult};
use crate::selector::WellKnownSelector;

/// Sends `message` with no arguments. Returns `None` if `receiver` is nil.
///
/// # Safety
///
/// The method returns an `R`, in registers.
#[inline]
unsafe fn send_message<R: RawResult>(receiver: Id, message: WellKnownSelector) -> Option<R> {
    // SAFETY: `receiver` is nil, tagged, or stays allocated during this call, and the method
    // returns an `R`.
    unsafe { dispatch::send_raw(receiver, message.get_or_register(), ()) }
}

/// Sends `message`, whose method takes no arguments and returns an object.
#[inline]
unsafe fn send_returning_object(receiver: Id, message: WellKnownSelector) -> Id {
    // SAFETY: `receiver` is nil, tagged, or stays allocated during this call, and the method
    // returns an object.
    unsafe { send_message(receiver, message) }.unwrap_or(Id::NIL)
}

/// Sends `message`, whose method takes a zone and returns an object, with a nil zone.
#[inline]
unsafe fn send_with_nil_zone(receiver: Id, message: WellKnownSelector) -> Id {
    // SAFETY: `receiver` is nil, tagged, or stays allocated during this call, and the method takes
    // a zone and returns an object.
    unsafe { dispatch::send_raw(receiver, message.get_or_register(), (NullZone::VALUE,)) }
        .unwrap_or(Id::NIL)
}

/// How a property or association setter acquires its own reference to a value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SetterSemantics {
    Retain,
    Copy,
    MutableCopy,
}

impl SetterSemantics {
    /// Returns the owned reference to store for `value`.
    #[inline]
    unsafe fn retain_or_copy(self, value: Id) -> Id {
        // SAFETY: `value` is nil, tagged, or a live object, and its class identifies blocks.
        unsafe {
            match self {
                SetterSemantics::Retain => retain(value),
                // Without a Foundation, blocks have no methods.
                _ if block::is_block(value) => block::copy_block(value),
                SetterSemantics::Copy if is_gcc() => {
                    send_with_nil_zone(value, WellKnownSelector::CopyWithZone)
                }
                SetterSemantics::Copy => send_returning_object(value, WellKnownSelector::Copy),
                SetterSemantics::MutableCopy => {
                    send_returning_object(value, WellKnownSelector::MutableCopy)
                }
            }
        }
    }
}

impl Id {
    /// Returns the address, with exposed provenance, for storage in an `AtomicUsize`.
    #[inline]
    pub(crate) fn to_word(self) -> usize {
        self.0.expose_provenance()
    }

    #[inline]
    pub(crate) fn from_word(word: usize) -> Id {
        Id(ptr::with_exposed_provenance_mut(word))
    }
}
