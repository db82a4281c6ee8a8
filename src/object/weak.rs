//! Weak references.
//!
//! A weak variable owns a reference to its object's side record, whose [`WeakReferent`] points to
//! the object. Deallocation therefore does not access the variables, and a variable can be moved
//! like any other word.
//!
//! - *weak-variable-lock*: a load holds the variable's bit lock, and a store waits for it. The side
//!   record therefore outlives the load.
//! - *weak-referent-lock*: a load holds the referent's bit lock, and the referent is cleared under
//!   that lock before the object is destructed. The count therefore outlives the load, and
//!   [`RefCount::try_retain`] resolves a race with the last release.
//! - *weak-custom-retain*: a custom `-retain` is sent with no lock held (P5). Meanwhile the load
//!   keeps the reference from `try_retain`, which suffices if the custom methods use the runtime's
//!   count. In case they do not, the load also increments `active_load_count`, and clearing the
//!   referent waits for that count to reach zero.

use std::ptr::NonNull;

use super::header::{Header, as_class};
use super::lifecycle::{forget_detached_header, send_dealloc};
use super::ref_count::{RefCount, RefCountMode, send_retain};
use super::side_record::{SideRecord, SideRecordSlot};
use super::{block, send_message};
use crate::class::{ClassFlags, Id, TAG_MASK, info};
use crate::selector::WellKnownSelector;
use crate::sync::bit_lock::{self, BitLockGuard, PAYLOAD_MASK};
use crate::sync::{
    AcqRel, Acquire, AtomicUsize, ElidedAtomic, Hook, Relaxed, Release, fork_generation,
    is_single_threaded, parking,
};

/// Called for an object with a custom `-retain`. Returns the object, or nil if it is deallocating.
#[cfg_attr(feature = "c-exports", unsafe(export_name = "_objc_weak_load"))]
static WEAK_LOAD_HOOK: Hook<unsafe extern "C-unwind" fn(Id) -> Id> = Hook::new_null();

/// Tags a stack block, which a variable may outlive and so must not dereference. All other pointers
/// are stored unmodified: programs read immortal objects directly from their variables, and leak
/// checkers follow the pointers to side records.
const STACK_BLOCK_BIT: usize = 1 << 48;

/// A weak variable: nil, a tagged pointer, an immortal object, or a retained side record.
///
/// All-zero bytes represent nil.
#[derive(Default)]
#[repr(transparent)]
pub struct Weak(AtomicUsize);

/// The decoded contents of a weak variable.
enum WeakContents<'a> {
    /// The word of a value that has no side record.
    Value(usize),
    Record(BitLockGuard<'a>, &'a SideRecord),
}

/// Returns the object in `word` if it is never locked or dereferenced: nil, tagged or a stack
/// block.
#[inline]
fn decode_direct_value(word: usize) -> Option<Id> {
    let value = Id::from_word(word);
    if !value.is_in_memory() {
        return Some(value);
    }
    (word & STACK_BLOCK_BIT != 0).then(|| Id::from_word(word & !STACK_BLOCK_BIT))
}

/// Returns the word for a variable that refers to `object`, or zero if it is deallocating.
#[inline]
unsafe fn encode_reference(object: Id) -> usize {
    if !object.is_in_memory() {
        return object.to_word();
    }
    // SAFETY: `object` stays allocated during this call.
    unsafe {
        let slot = match Header::get_or_create(object) {
            Some(header) if header.count.get() == 0 => return 0,
            Some(header) => header.side_record_slot(),
            None => match as_class(object)
                .filter(|class| class.non_meta().has_flags(info::DISPOSABLE))
            {
                Some(class) => SideRecordSlot(class.side_record_slot()),
                None if block::is_on_stack(object) => return object.to_word() | STACK_BLOCK_BIT,
                None => return object.to_word(),
            },
        };
        let side_record = slot.get_or_create_side_record(object);
        if side_record.referent.is_cleared() {
            0
        } else {
            side_record.retain()
        }
    }
}

impl Weak {
    /// Creates a variable that refers to `object`, or to nil if `object` is deallocating.
    #[inline]
    pub unsafe fn new(object: Id) -> Weak {
        // SAFETY: `object` is nil, tagged, or stays allocated during this call.
        Weak(AtomicUsize::new(unsafe { encode_reference(object) }))
    }

    /// Returns `true` if the variable stores nil. It may be `false` for a deallocated referent.
    #[inline]
    pub fn is_cleared(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    /// Stores `object` and returns it, or nil if it is deallocating.
    #[inline]
    pub unsafe fn store(&self, object: Id) -> Id {
        // SAFETY: `object` is nil, tagged, or stays allocated during this call.
        let word = unsafe { encode_reference(object) };
        drop(self.replace(word));
        if word == 0 { Id::NIL } else { object }
    }

    /// Moves the reference out, and leaves nil.
    #[inline]
    pub fn take(&self) -> Weak {
        self.replace(0)
    }

    /// Calls `attempt` until it returns `Some`, and waits between calls while the variable is locked.
    #[inline]
    fn retry_while_locked<R>(&self, attempt: impl FnMut() -> Option<R>) -> R {
        let is_locked = move || {
            let word = self.0.load(Relaxed);
            // A tagged pointer can have the bits of a held lock.
            decode_direct_value(word).is_none() && bit_lock::is_held(word)
        };
        parking::retry_until_success(&self.0, is_locked, attempt)
    }

    #[inline]
    fn replace(&self, word: usize) -> Weak {
        let old = self.retry_while_locked(move || {
            let current = self.0.load(Relaxed);
            let old = match decode_direct_value(current) {
                Some(_) => current,
                None if bit_lock::is_held(current) => return None,
                None => current & PAYLOAD_MASK,
            };
            // ORDERING: Acquire pairs with the Release in `BitLockGuard::drop`
            // (*weak-variable-lock*), and Release with the Acquires in `lock_contents`.
            self.0
                .elided_compare_exchange(current, word, AcqRel)
                .then_some(old)
        });
        Weak(AtomicUsize::new(old))
    }

    #[inline]
    fn lock_contents(&self) -> WeakContents<'_> {
        self.retry_while_locked(move || {
            // ORDERING: Acquire pairs with the Release in `replace`.
            let current = self.0.load(Acquire);
            if decode_direct_value(current).is_some() {
                return Some(WeakContents::Value(current));
            }
            let variable = BitLockGuard::try_lock(&self.0, current)?;
            // SAFETY: the variable retains its side record while locked (*weak-variable-lock*).
            Some(
                match unsafe { SideRecord::try_from_address(variable.payload) } {
                    Some(side_record) => WeakContents::Record(variable, side_record),
                    None => WeakContents::Value(variable.payload),
                },
            )
        })
    }

    /// Returns the referent, retained, or nil once its deallocation has begun.
    #[inline]
    pub fn load(&self) -> Id {
        self.try_load_unlocked()
            .unwrap_or_else(|| self.load_locked())
    }

    /// Loads nil, or a live referent in a process with one thread, neither of which needs a lock.
    #[inline]
    fn try_load_unlocked(&self) -> Option<Id> {
        // ORDERING: Acquire pairs with the Release in `replace`.
        let word = self.0.load(Acquire);
        if word == 0 {
            return Some(Id::NIL);
        } else if !is_single_threaded() || word & (!(STACK_BLOCK_BIT - 1) | TAG_MASK) != 0 {
            return None;
        }
        // SAFETY: `word` points to an immortal object or to a side record that this variable
        // retains, and no other thread exists to change it or to destruct the referent.
        unsafe {
            let referent = &SideRecord::try_from_address(word)?.referent;
            let object = Id::from_word(referent.object.load(Relaxed));
            let required_flags = ClassFlags::DEFAULT_RETAIN_RELEASE.to_info_bits();
            let (header, _) = Header::find_fast(object, required_flags)?;
            header.count.try_retain().then_some(object)
        }
    }

    #[inline(never)]
    fn load_locked(&self) -> Id {
        let (mut variable, side_record) = match self.lock_contents() {
            WeakContents::Value(word) => {
                return decode_direct_value(word).unwrap_or(Id::from_word(word));
            }
            WeakContents::Record(variable, side_record) => (variable, side_record),
        };
        let referent = BitLockGuard::lock(&side_record.referent.object);
        let object = Id::from_word(referent.payload);
        // SAFETY: `object` is not destructed while `referent` is locked (*weak-referent-lock*).
        let count = side_record
            .referent
            .count
            .filter(|_| !object.is_nil())
            .map(|count| unsafe { count.as_ref() });
        if object.is_nil() || count.is_some_and(|count| !count.try_retain()) {
            let record_address = std::mem::take(&mut variable.payload);
            drop((referent, variable));
            // SAFETY: the variable's reference to the side record was moved to `record_address`.
            unsafe { SideRecord::release(record_address) };
            return Id::NIL;
        }
        // SAFETY: `object` is not destructed while `referent` is locked (*weak-referent-lock*).
        match (count, unsafe { RefCountMode::from_object(object) }) {
            (Some(count), RefCountMode::Custom) => {
                let load_guard = WeakLoadGuard::begin(side_record, object, count);
                drop((referent, variable));
                load_guard.retain_referent()
            }
            _ => object,
        }
    }
}

impl Clone for Weak {
    #[inline]
    fn clone(&self) -> Weak {
        Weak(AtomicUsize::new(match self.lock_contents() {
            WeakContents::Value(word) => word,
            WeakContents::Record(_guard, side_record) => side_record.retain(),
        }))
    }
}

impl Drop for Weak {
    #[inline]
    fn drop(&mut self) {
        let word = self.0.load(Relaxed);
        // SAFETY: if `word` points to a side record, this variable owns a reference to it.
        unsafe {
            if decode_direct_value(word).is_none()
                && SideRecord::try_from_address(word & PAYLOAD_MASK).is_some()
            {
                SideRecord::release(word);
            }
        }
    }
}

/// The back pointer from a side record to its object.
pub(super) struct WeakReferent {
    /// A bit lock whose payload is the object's address, or zero once it is cleared.
    object: AtomicUsize,
    /// `None` for a class object.
    count: Option<NonNull<RefCount>>,
    /// The number of `WeakLoadGuard`s, tagged with the fork generation in which they were created.
    active_load_count: AtomicUsize,
}

impl WeakReferent {
    #[inline]
    pub fn new(object: Id, count: Option<NonNull<RefCount>>) -> WeakReferent {
        // A tagged pointer would not fit, and variables store it without a side record.
        let object = AtomicUsize::new(object.to_word() & PAYLOAD_MASK);
        WeakReferent {
            object,
            count,
            active_load_count: AtomicUsize::new(0),
        }
    }

    #[inline]
    fn is_cleared(&self) -> bool {
        self.object.load(Relaxed) & PAYLOAD_MASK == 0
    }

    fn active_load_count(&self) -> usize {
        // ORDERING: Acquire pairs with the Release in `WeakLoadGuard::drop`.
        let word = self.active_load_count.load(Acquire);
        if bit_lock::is_held(word) {
            word & PAYLOAD_MASK
        } else {
            0
        }
    }
}

impl SideRecord {
    /// Clears all weak references to the object, and waits until no load can access it.
    #[inline]
    pub(super) fn clear_weak_references(&self) {
        if self.is_unique() {
            self.referent.object.store(0, Relaxed);
        } else {
            BitLockGuard::lock(&self.referent.object).payload = 0;
            let has_active_load = move || self.referent.active_load_count() != 0;
            let attempt = move || (!has_active_load()).then_some(());
            parking::retry_until_success(
                &self.referent.active_load_count,
                has_active_load,
                attempt,
            );
        }
    }
}

/// A weak load in progress that must call the object's own methods (*weak-custom-retain*).
struct WeakLoadGuard<'a> {
    side_record: &'a SideRecord,
    record_address: usize,
    fork_generation: usize,
    object: Id,
    /// The count in which this guard owns one reference.
    count: &'a RefCount,
}

impl<'a> WeakLoadGuard<'a> {
    /// Registers an active load. The caller must hold the referent's bit lock.
    #[cold]
    fn begin(side_record: &'a SideRecord, object: Id, count: &'a RefCount) -> Self {
        let fork_generation = fork_generation();
        let increment = |word| {
            Some(
                if bit_lock::is_held(word) {
                    word
                } else {
                    fork_generation
                } + 1,
            )
        };
        let _ = side_record
            .referent
            .active_load_count
            .try_update(Relaxed, Relaxed, increment);
        WeakLoadGuard {
            side_record,
            record_address: side_record.retain(),
            fork_generation,
            object,
            count,
        }
    }

    #[cold]
    fn retain_referent(self) -> Id {
        let object = self.object;
        // SAFETY: `object` is not destructed during an active load. `-retainWeakReference` returns
        // a `BOOL`, and the hook takes and returns an object.
        unsafe {
            let responds_to = |sel| object.isa().is_some_and(|class| class.responds_to(sel));
            if WellKnownSelector::RetainWeakReference
                .find()
                .is_some_and(responds_to)
            {
                let is_retained =
                    send_message::<u8>(object, WellKnownSelector::RetainWeakReference) != Some(0);
                return if is_retained { object } else { Id::NIL };
            }
            send_retain(WEAK_LOAD_HOOK.get().map_or(object, |hook| hook(object)))
        }
    }
}

impl Drop for WeakLoadGuard<'_> {
    fn drop(&mut self) {
        let was_last = self.count.release();
        let active_load_count = &self.side_record.referent.active_load_count;
        let decrement =
            |word: usize| (word & !PAYLOAD_MASK == self.fork_generation).then(|| word - 1);
        // ORDERING: Release pairs with the Acquire in `WeakReferent::active_load_count`.
        let _ = active_load_count.try_update(Release, Relaxed, decrement);
        parking::notify(active_load_count);
        // SAFETY: this guard owned one reference to the side record and one to the object.
        unsafe {
            SideRecord::release(self.record_address);
            if was_last {
                send_dealloc(self.object);
            }
        }
    }
}

/// Clears the weak references to `object`, which reports that it is deallocating. Returns `false`
/// and does nothing if `object` is immortal or the runtime's count shows that it is live.
pub unsafe fn clear_if_deallocating(object: Id) -> bool {
    // SAFETY: `object` is nil, tagged, or stays allocated during this call.
    let (mode, header) = unsafe {
        (
            RefCountMode::from_object(object),
            Header::get_or_create(object),
        )
    };
    let is_deallocating = match mode {
        RefCountMode::Immortal => false,
        RefCountMode::Runtime(header) => header.count.get() == 0,
        RefCountMode::Custom => true,
    };
    if is_deallocating
        && let Some(side_record) = header.and_then(|header| header.side_record_slot().side_record())
    {
        side_record.clear_weak_references();
    }
    if matches!(mode, RefCountMode::Custom) {
        // SAFETY: `object` reports that it is deallocating, so no other thread uses it.
        unsafe { forget_detached_header(object) };
    }
    is_deallocating
}
