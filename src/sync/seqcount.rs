//! Sequence counter that makes several stores atomic for readers that never block.
//!
//! A mutable value has two buffers, *primary* and *staged*, which are equal between
//! transactions, and a [`SeqCount`] that indicates whether a write is in progress (compare
//! Linux's `seqcount_latch`). The writer obtains a [`TransactionId`], and then:
//!
//! 1. writes the staged buffers;
//! 2. calls `begin_write` on their sequence counters;
//! 3. commits, with one store to [`COMMITTED_VERSION`];
//! 4. copies the new values to the primary buffers;
//! 5. calls `end_write` on the sequence counters.
//!
//! A reader takes a [`ReadStamp`], reads the buffers that it selects, and retries unless the
//! stamp is still valid.
//!
//! - *single-writer*: at most one transaction is in progress.
//! - *reader-progress*: only a writer's store invalidates a stamp, so a suspended writer
//!   blocks no reader (P1).
//! - *release-acquire-buffers*: buffers are stored with Release and loaded with Acquire. A
//!   reader that sees an updated primary buffer therefore sees the commit, and one that sees
//!   the next transaction's staged buffer sees `end_write`. Both find their stamp invalid.

use super::{Acquire, AtomicBool, AtomicU64, AtomicUsize, Relaxed, Release, const_fn, global};

global! {
    /// The ID of the last committed transaction.
    #[cfg_attr(feature = "c-exports", unsafe(export_name = "objc_method_cache_version"))]
    pub static COMMITTED_VERSION: AtomicU64 = AtomicU64::new(1);
}

/// Set in a sequence counter during a write. The lower bits hold the transaction ID.
const WRITE_IN_PROGRESS: u64 = 1 << 63;

/// The sequence number of a transaction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TransactionId(u64);

impl TransactionId {
    /// Returns the next ID. The caller must exclude other writers until the transaction ends
    /// (*single-writer*).
    #[inline]
    pub fn next() -> Self {
        Self(COMMITTED_VERSION.load(Relaxed) + 1)
    }

    /// Returns the ID of the last committed transaction.
    #[inline]
    pub fn load_committed() -> Self {
        // ORDERING: Acquire pairs with the Release in `commit`.
        Self(COMMITTED_VERSION.load(Acquire))
    }

    /// Commits the transaction. This store is its linearization point.
    #[inline]
    pub fn commit(&self) {
        // ORDERING: Release pairs with the Acquire in `ReadStamp::select_buffer` and
        // `load_committed`.
        COMMITTED_VERSION.store(self.0, Release);
    }
}

/// Identifies one of the two buffers of a double-buffered value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Buffer {
    Primary,
    Staged,
}

impl Buffer {
    #[inline]
    pub fn select<T>(self, primary: T, staged: T) -> T {
        match self {
            Buffer::Primary => primary,
            Buffer::Staged => staged,
        }
    }
}

/// Sequence counter for a group of double-buffered values. During a write it holds the
/// transaction ID with the top bit set. Otherwise it holds the idle value that ended the
/// last write.
#[repr(transparent)]
pub struct SeqCount(AtomicU64);

impl SeqCount {
    const_fn! {
        pub fn new(idle_value: u64) -> Self {
            Self(AtomicU64::new(idle_value))
        }
    }

    #[inline]
    pub fn begin_write(&self, transaction_id: &TransactionId) {
        // ORDERING: Release pairs with the Acquire in `begin_read`, publishing the staged buffers.
        self.0.store(WRITE_IN_PROGRESS | transaction_id.0, Release);
    }

    #[inline]
    pub fn end_write(&self, transaction_id: &TransactionId) {
        self.end_write_with_value(transaction_id.0);
    }

    /// Ends the write and stores `idle_value`, which must be below 2^63, for
    /// [`ReadStamp::idle_value`]. If values can recur, validating an idle stamp is subject to ABA.
    #[inline]
    pub fn end_write_with_value(&self, idle_value: u64) {
        // ORDERING: Release pairs with the Acquire in `begin_read`, publishing the primary buffers.
        self.0.store(idle_value, Release);
    }

    #[inline]
    pub fn begin_read(&self) -> ReadStamp<'_> {
        // ORDERING: Acquire pairs with the Release in `begin_write` and `end_write_with_value`.
        let state = self.0.load(Acquire);
        ReadStamp {
            seqcount: self,
            state,
            buffer: ReadStamp::select_buffer(state),
        }
    }

    /// Calls `read` repeatedly until no write invalidates it, and returns that result.
    #[inline]
    pub fn read<R>(&self, mut read: impl FnMut(Buffer) -> R) -> R {
        loop {
            let stamp = self.begin_read();
            let value = read(stamp.buffer);
            if stamp.is_valid() {
                return value;
            }
        }
    }
}

/// The state of a [`SeqCount`] that a reader sampled, and the buffer that it selects.
#[derive(Clone, Copy)]
pub struct ReadStamp<'a> {
    seqcount: &'a SeqCount,
    state: u64,
    pub buffer: Buffer,
}

impl ReadStamp<'_> {
    #[inline]
    fn select_buffer(state: u64) -> Buffer {
        // ORDERING: Acquire pairs with the Release in `TransactionId::commit`.
        if state & WRITE_IN_PROGRESS != 0
            && COMMITTED_VERSION.load(Acquire) >= state & !WRITE_IN_PROGRESS
        {
            Buffer::Staged
        } else {
            Buffer::Primary
        }
    }

    /// Returns the sampled idle value, or `None` if a write was in progress.
    #[inline]
    pub fn idle_value(&self) -> Option<u64> {
        (self.state & WRITE_IN_PROGRESS == 0).then_some(self.state)
    }

    /// Returns `true` if all reads since `begin_read` are consistent.
    #[inline]
    pub fn is_valid(&self) -> bool {
        // ORDERING: the Acquire loads of the buffers order this load after them
        // (*release-acquire-buffers*).
        self.seqcount.0.load(Relaxed) == self.state
            && Self::select_buffer(self.state) == self.buffer
    }

    /// Returns `true` if no write has been in progress since `begin_read`.
    #[inline]
    pub fn is_valid_and_idle(&self) -> bool {
        self.idle_value().is_some() && self.is_valid()
    }
}

/// A double-buffered boolean, read under a [`SeqCount`].
pub struct VersionedFlag {
    primary: AtomicBool,
    staged: AtomicBool,
}

impl VersionedFlag {
    pub fn new(value: bool) -> Self {
        Self {
            primary: AtomicBool::new(value),
            staged: AtomicBool::new(value),
        }
    }

    #[inline]
    pub fn get(&self, buffer: Buffer) -> bool {
        // ORDERING: Acquire pairs with the Release in `set` (*release-acquire-buffers*).
        buffer.select(&self.primary, &self.staged).load(Acquire)
    }

    /// Stores `value` in `buffer`.
    #[inline]
    pub fn set(&self, buffer: Buffer, value: bool) {
        // ORDERING: Release pairs with the Acquire in `get` (*release-acquire-buffers*).
        buffer
            .select(&self.primary, &self.staged)
            .store(value, Release);
    }
}

/// A double-buffered word, read under a [`SeqCount`].
#[derive(Default)]
pub struct VersionedWord {
    primary: AtomicUsize,
    staged: AtomicUsize,
}

impl VersionedWord {
    #[inline]
    pub fn get(&self, buffer: Buffer) -> usize {
        // ORDERING: Acquire pairs with the Release in `set` (*release-acquire-buffers*).
        buffer.select(&self.primary, &self.staged).load(Acquire)
    }

    /// Stores `word` in `buffer`.
    #[inline]
    pub fn set(&self, buffer: Buffer, word: usize) {
        // ORDERING: Release pairs with the Acquire in `get` (*release-acquire-buffers*).
        (buffer.select(&self.primary, &self.staged)).store(word, Release);
    }
}
