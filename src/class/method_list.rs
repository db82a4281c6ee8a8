//! The ordered method list of a class, published with read-copy-update.
//!
//! The list of a registered class is an immutable [`Snapshot`] in an `ArcSwap`. A transaction that
//! adds or removes methods builds the next snapshot and swaps it in. An enumeration loads it, and
//! a snapshot is freed when its last reader drops it. Sends and single lookups never use it.
//!
//! - *shared-structure*: a snapshot is an array of methods, or one change to its predecessor. When
//!   the changes outnumber the array's methods, they are compacted into a new array. So a change
//!   takes amortized constant time and memory, and removed methods do not accumulate (P4).
//! - *swap-before-commit*: a snapshot is swapped in before its transaction commits, and so under
//!   the runtime lock. Each change carries the ID of its transaction.
//! - *version-before-load*: a reader loads the ID of the last committed transaction, then the
//!   snapshot, and skips the changes of later transactions. So a change becomes visible at the
//!   commit, as it does for sends (P2).
//! - *arrays-are-committed*: an array contains only committed changes. If it is newer than the
//!   version that a reader loaded, it was still the committed list during that reader's call.
//! - *no-snapshot-before-registration*: a class that is under construction pays for no snapshot.
//!   Enumerating it scans its methods under `members_seqcount`.

use std::sync::Arc;
use std::{array, iter};

use super::{Class, Method};
use crate::sync::tuning::MIN_COMPACTION_INTERVAL;
use crate::sync::{AppendOnlyList, Buffer, RcuCell, Relaxed, SeqCount, TransactionId};

/// The addition or removal of one method.
#[derive(Clone, Copy)]
pub(super) struct ListChange {
    pub method: &'static Method,
    pub is_present: bool,
}

/// One version of a method list. `None` stands for the empty list.
enum Snapshot {
    /// The methods, ordered by `list_index`.
    Array(Box<[&'static Method]>),
    Change {
        predecessor: Option<Arc<Snapshot>>,
        change: ListChange,
        transaction_id: TransactionId,
        /// The number of further changes after which the list is compacted.
        remaining_changes: usize,
    },
}

impl Snapshot {
    fn from_methods(methods: Vec<&'static Method>) -> Option<Arc<Snapshot>> {
        (!methods.is_empty()).then(|| Arc::new(Snapshot::Array(methods.into())))
    }

    fn predecessor(&self) -> Option<&Snapshot> {
        match self {
            Snapshot::Array(_) => None,
            Snapshot::Change { predecessor, .. } => predecessor.as_deref(),
        }
    }

    fn take_predecessor(&mut self) -> Option<Arc<Snapshot>> {
        match self {
            Snapshot::Array(_) => None,
            Snapshot::Change { predecessor, .. } => predecessor.take(),
        }
    }

    fn remaining_changes(&self) -> usize {
        match self {
            Snapshot::Array(methods) => methods.len().max(MIN_COMPACTION_INTERVAL),
            Snapshot::Change {
                remaining_changes, ..
            } => *remaining_changes,
        }
    }

    /// Returns `true` if the snapshot has no change of a transaction after `last_committed`.
    fn is_committed(&self, last_committed: TransactionId) -> bool {
        !matches!(self, Snapshot::Change { transaction_id, .. } if *transaction_id > last_committed)
    }

    /// Returns this snapshot and its predecessors, newest first.
    fn iter_versions(&self) -> impl Iterator<Item = &Snapshot> {
        iter::successors(Some(self), |snapshot| snapshot.predecessor())
    }

    /// Returns the methods, ordered by `list_index`.
    fn to_vec(&self) -> Vec<&'static Method> {
        let (mut methods, mut changes) = (&[][..], Vec::new());
        for snapshot in self.iter_versions() {
            match snapshot {
                Snapshot::Array(array) => methods = array,
                Snapshot::Change { change, .. } => changes.push(*change),
            }
        }
        if changes.is_empty() {
            return methods.to_vec();
        }
        changes.extend(methods.iter().rev().map(|&method| ListChange {
            method,
            is_present: true,
        }));
        // The sort is stable, so `dedup_by_key` keeps the newest change of each method.
        changes.sort_by_key(|change| change.method.list_index);
        changes.dedup_by_key(|change| change.method.list_index);
        changes
            .iter()
            .filter(|change| change.is_present)
            .map(|change| change.method)
            .collect()
    }
}

impl Drop for Snapshot {
    /// Frees the predecessors iteratively, because recursion could overflow the stack.
    fn drop(&mut self) {
        let mut predecessor = self.take_predecessor();
        while let Some(mut snapshot) = predecessor.and_then(Arc::into_inner) {
            predecessor = snapshot.take_predecessor();
        }
    }
}

/// Owns the methods of a class and enumerates them. Modifying it requires the runtime lock.
pub(super) struct MethodList {
    /// Methods have stable addresses (P3). They are allocated in blocks, so the newest block may
    /// end with unused methods.
    blocks: AppendOnlyList<[Method; 4]>,
    /// Uninitialized until the class is registered (*no-snapshot-before-registration*).
    snapshot: RcuCell<Snapshot>,
}

impl MethodList {
    pub fn new() -> Self {
        Self {
            blocks: AppendOnlyList::new(),
            snapshot: RcuCell::new(),
        }
    }

    /// Returns an unused method of `owner`. The caller must set its selector.
    pub fn allocate_method(&self, owner: Class) -> &Method {
        let newest_block = self.blocks.iter().next().map_or(&[][..], |block| block);
        let unused_method = newest_block
            .iter()
            .find(|method| method.sel.load(Relaxed) == 0);
        unused_method.unwrap_or_else(|| {
            let first_index = newest_block.last().map_or(0, |last| last.list_index + 1);
            let create_method = |index| Method::new_unused(owner, first_index + index as u32);
            &self.blocks.push(array::from_fn(create_method))[0]
        })
    }

    /// Returns the present methods, including overridden ones, ordered by `list_index`.
    pub fn collect_methods(&'static self, members_seqcount: &SeqCount) -> Vec<&'static Method> {
        if !self.snapshot.is_initialized() {
            return members_seqcount.read(|buffer| self.scan_blocks(buffer));
        }
        // ORDERING: this Acquire load makes the swaps of all transactions up to `last_committed`
        // visible to the next load (*version-before-load*).
        let (last_committed, snapshot) =
            (TransactionId::load_committed(), self.snapshot.load_full());
        let mut versions = snapshot
            .iter()
            .flat_map(|snapshot| snapshot.iter_versions());
        versions
            .find(|version| version.is_committed(last_committed))
            .map_or_default(Snapshot::to_vec)
    }

    fn scan_blocks(&'static self, buffer: Buffer) -> Vec<&'static Method> {
        let newest_first = self.blocks.iter().flat_map(|block| block.iter().rev());
        let mut methods: Vec<_> = newest_first
            .filter(|method| method.is_present.get(buffer))
            .collect();
        methods.reverse();
        methods
    }

    /// Publishes the first snapshot, unless there is one. No transaction may be in progress.
    pub fn publish_initial_snapshot(&'static self) {
        if !self.snapshot.is_initialized() {
            let snapshot = Snapshot::from_methods(self.scan_blocks(Buffer::Primary));
            // SAFETY: the runtime lock excludes other stores.
            unsafe { self.snapshot.store(snapshot) };
        }
    }

    /// Swaps in a snapshot with `changes`, which take effect when `transaction_id` commits.
    pub fn publish_changes(
        &self,
        changes: impl Iterator<Item = ListChange>,
        transaction_id: TransactionId,
    ) {
        if !self.snapshot.is_initialized() {
            return changes.for_each(drop);
        }
        // SAFETY: the runtime lock excludes other stores.
        let mut next = unsafe { self.snapshot.clone_current() };
        if let Some(current) = &next
            && current.remaining_changes() == 0
            // This transaction may have changed the list already (*arrays-are-committed*).
            && current.is_committed(TransactionId::load_committed())
        {
            next = Snapshot::from_methods(current.to_vec());
        }
        for change in changes {
            let remaining_changes = next
                .as_deref()
                .map_or(MIN_COMPACTION_INTERVAL, Snapshot::remaining_changes);
            next = Some(Arc::new(Snapshot::Change {
                predecessor: next,
                change,
                transaction_id,
                remaining_changes: remaining_changes.saturating_sub(1),
            }));
        }
        // SAFETY: the runtime lock excludes other stores.
        unsafe { self.snapshot.store(next) };
    }
}
