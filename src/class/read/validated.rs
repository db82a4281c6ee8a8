//! The protocol of every cache miss: read, validate, retry, then try to cache the result.
//!
//! A miss reads under two sequence counters: one for the methods that it searches, and
//! `HIERARCHY_VERSION` for the superclass pointers. So it is linearizable (P2) and never waits
//! for a writer (P1).

use super::cache::CacheFillGuard;
use crate::class::Class;
use crate::sync::{Buffer, ReadStamp, SeqCount};

/// The buffers that one attempt of a read must use.
#[derive(Clone, Copy)]
pub struct Buffers {
    pub hierarchy: Buffer,
    pub methods: Buffer,
}

/// The read stamps of a result that was consistent when it was read.
pub struct ValidatedRead {
    hierarchy_stamp: ReadStamp<'static>,
    pub methods_stamp: ReadStamp<'static>,
}

impl ValidatedRead {
    /// Locks the caches of `class` to insert the result. Returns `None` if that would block, or
    /// if the hierarchy has changed.
    #[inline]
    pub fn try_lock_caches(&self, class: Class) -> Option<CacheFillGuard> {
        CacheFillGuard::try_lock(class, &self.hierarchy_stamp)
    }
}

/// Calls `read` until no write invalidates it. `begin_hierarchy_read` starts each attempt, and
/// `methods_seqcount` protects the methods that `read` accesses.
#[inline(always)]
pub fn read_validated<T>(
    begin_hierarchy_read: impl Fn() -> ReadStamp<'static>,
    methods_seqcount: &'static SeqCount,
    read: impl Fn(Buffers) -> T,
) -> (T, ValidatedRead) {
    loop {
        let (hierarchy_stamp, methods_stamp) =
            (begin_hierarchy_read(), methods_seqcount.begin_read());
        let value = read(Buffers {
            hierarchy: hierarchy_stamp.buffer,
            methods: methods_stamp.buffer,
        });
        if hierarchy_stamp.is_valid() && methods_stamp.is_valid() {
            return (
                value,
                ValidatedRead {
                    hierarchy_stamp,
                    methods_stamp,
                },
            );
        }
    }
}
