//! Loom's integer and pointer atomics, each also a use-after-free canary for its allocation.
//!
//! Dropping one is a non-atomic write, so loom reports any access that is not ordered before the
//! free. A later access finds `freed` set.

use std::ops::Deref;

use loom::sync::{Condvar, atomic};

use crate::execution::LOADS_CONFLICT;

macro_rules! define_canary_atomics {
    ($($name:ident$(<$parameter:ident>)?($value:ty),)+) => {$(
        #[derive(Debug)]
        pub struct $name$(<$parameter>)? {
            atomic: atomic::$name$(<$parameter>)?,
            freed: bool,
            /// Notified on every access, which adds no ordering but makes all accesses conflict.
            conflict_point: Option<Condvar>,
        }

        impl$(<$parameter>)? $name$(<$parameter>)? {
            #[track_caller]
            pub fn new(value: $value) -> Self {
                let conflict_point = LOADS_CONFLICT.get().then(Condvar::new);
                Self { atomic: atomic::$name::new(value), freed: false, conflict_point }
            }

            pub fn is_freed(&self) -> bool {
                self.freed
            }
        }

        impl$(<$parameter>)? Default for $name$(<$parameter>)? {
            fn default() -> Self {
                Self::new(Default::default())
            }
        }

        impl$(<$parameter>)? Deref for $name$(<$parameter>)? {
            type Target = atomic::$name$(<$parameter>)?;

            fn deref(&self) -> &Self::Target {
                self.conflict_point.iter().for_each(Condvar::notify_one);
                assert!(!self.freed, "an atomic is used after it was freed");
                &self.atomic
            }
        }

        impl$(<$parameter>)? Drop for $name$(<$parameter>)? {
            fn drop(&mut self) {
                if !std::thread::panicking() {
                    assert!(!self.freed, "an atomic is freed twice");
                    self.atomic.with_mut(|_| ());
                    // SAFETY: `self` is borrowed exclusively. The write is volatile so that it
                    // is not eliminated as a dead store.
                    unsafe { (&raw mut self.freed).write_volatile(true) };
                }
            }
        }
    )+};
}

define_canary_atomics! {
    AtomicU8(u8),
    AtomicU16(u16),
    AtomicU32(u32),
    AtomicU64(u64),
    AtomicUsize(usize),
    AtomicPtr<T>(*mut T),
}
