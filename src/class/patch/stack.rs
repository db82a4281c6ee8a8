//! Writer-side state of a patched method, and the operations of patches on it.
//!
//! - *even-orders*: a pushed entry has an even order. A permanent replacement moves to the odd order
//!   just above the swizzle below it. The cursors of the wrappers that it shadowed then select it,
//!   without being visited.

use std::collections::BTreeMap;
use std::mem;

use rustc_hash::FxHashMap;

use super::swizzle::SwizzleState;
use super::tree::{PatchEntry, TreeEditor};
use super::{PatchStack, Position, SegmentToken, StackCursor, Target};
use crate::class::thunk::OwnedClosure;
use crate::class::{Class, Imp, Method, Mutation, RuntimeLockGuard};
use crate::sync::{Buffer, Relaxed};

pub(super) enum EntryKind {
    /// Shadows all lower entries.
    Replacement,
    Wrapper,
    /// Stores the saved-IMP cursor that the swizzle closed, and the token of the wrappers below it.
    Swizzle(&'static StackCursor, SegmentToken),
}

/// The writer-side state of a present entry.
pub(super) struct StackEntry {
    patch_entry: &'static PatchEntry,
    pub kind: EntryKind,
    is_revertible: bool,
    closure: Option<OwnedClosure>,
}

impl StackEntry {
    /// Returns the IMP of a permanent non-wrapper code entry, which a swizzle can overwrite as it
    /// would an unpatched method.
    pub fn as_direct_imp(&self) -> Option<Imp> {
        match (
            self.patch_entry.load_target(),
            &self.kind,
            self.is_revertible,
        ) {
            (Target::Code(imp), EntryKind::Replacement | EntryKind::Swizzle(..), false) => {
                Some(imp)
            }
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct StackState {
    /// Keyed by order. The entries are boxed because a node has capacity for eleven.
    pub entries: BTreeMap<u64, Box<StackEntry>>,
    last_order: u64,
    free_entries: Vec<&'static PatchEntry>,
    /// The cursor and latest order of each C wrapper. Its `next_imp` stays callable after a revert,
    /// so it owns the cursor permanently.
    c_wrappers: FxHashMap<Imp, (&'static StackCursor, u64)>,
    pub swizzles: SwizzleState,
    is_in_transaction: bool,
}

fn get_patch_stack(method: &Method) -> &'static PatchStack {
    let stacks = &method.owner().data().patch_stacks;
    stacks.get_or_insert_with(method.sel().interned().address(), PatchStack::default)
}

/// Returns `true` if `wrapper` is a wrapper entry in the stack of `method`.
pub(super) fn has_wrapper(method: &Method, wrapper: Imp) -> bool {
    method.is_patched() && {
        let state = get_patch_stack(method).state.lock();
        (state.c_wrappers.get(&wrapper)).is_some_and(|(_, order)| state.entries.contains_key(order))
    }
}

/// Patch stack mutations that are committed atomically.
#[derive(Default)]
pub(super) struct PatchTransaction {
    pub mutations: Vec<Mutation>,
    modified_methods: Vec<&'static Method>,
    removed_entries: Vec<(&'static PatchStack, &'static PatchEntry)>,
    unlinked: Vec<OwnedClosure>,
}

impl PatchTransaction {
    /// Runs `edit` on the stack of `method`, which it creates if the method is unpatched.
    pub fn edit_stack<R>(
        &mut self,
        method: &'static Method,
        edit: impl FnOnce(&mut StackEditor<'_>) -> R,
    ) -> R {
        let stack = get_patch_stack(method);
        let mut editor = StackEditor {
            transaction: self,
            method,
            stack,
            state: &mut stack.state.lock(),
        };
        if !mem::replace(&mut editor.state.is_in_transaction, true) {
            editor.transaction.modified_methods.push(method);
            match method.is_patched() {
                true => editor.collapse_swizzles(),
                false => editor.initialize_stack(),
            }
        }
        edit(&mut editor)
    }

    /// Commits the transaction and returns the closures that it unlinked.
    pub fn commit(mut self, writer: &mut RuntimeLockGuard) -> Vec<OwnedClosure> {
        let modified_methods = mem::take(&mut self.modified_methods);
        for method in &modified_methods {
            let mutation = self.edit_stack(method, |editor| editor.create_method_mutation());
            self.mutations.push(mutation);
        }
        writer.commit_mutations(&self.mutations);
        for method in modified_methods {
            let mut state = get_patch_stack(method).state.lock();
            state.is_in_transaction = false;
            state.swizzles.finish_commit();
        }
        for (stack, entry) in self.removed_entries {
            stack.state.lock().free_entries.push(entry);
        }
        self.unlinked
    }
}

/// Modifies one patch stack as part of a [`PatchTransaction`].
pub(super) struct StackEditor<'a> {
    transaction: &'a mut PatchTransaction,
    pub method: &'static Method,
    pub stack: &'static PatchStack,
    pub state: &'a mut StackState,
}

impl StackEditor<'_> {
    /// Inserts the method's current IMP, if any, as the bottom entry.
    fn initialize_stack(&mut self) {
        if self.method.is_present.get(Buffer::Primary) {
            let order = self.allocate_order();
            let patch_entry = self.allocate_entry(order, Target::Code(self.method.load_imp()));
            // This entry changes no lookup result, so it can be visible before the commit.
            self.stack.root.initialize_root(patch_entry);
            let entry = StackEntry {
                patch_entry,
                kind: EntryKind::Replacement,
                is_revertible: false,
                closure: None,
            };
            self.state.entries.insert(order, Box::new(entry));
        }
        self.method.state.mark_patched();
    }

    /// Returns an order above all others (*even-orders*).
    pub fn allocate_order(&mut self) -> u64 {
        self.state.last_order += 2;
        self.state.last_order
    }

    fn allocate_entry(&mut self, order: u64, target: Target) -> &'static PatchEntry {
        let patch_entry = (self.state.free_entries.pop())
            .unwrap_or_else(|| self.stack.allocated_entries.push(PatchEntry::default()));
        patch_entry.store_target(order, target);
        patch_entry
    }

    /// Inserts an entry, and returns it. It is permanent and owns no closure.
    pub fn insert_entry(&mut self, order: u64, target: Target, kind: EntryKind) -> &mut StackEntry {
        let patch_entry = self.allocate_entry(order, target);
        TreeEditor(&mut self.transaction.mutations).insert_entry(&self.stack.root, patch_entry);
        let entry = StackEntry {
            patch_entry,
            kind,
            is_revertible: false,
            closure: None,
        };
        self.state.entries.entry(order).or_insert(Box::new(entry))
    }

    /// Removes the entry with `order`, and returns its kind and closure.
    pub fn take_entry(&mut self, order: u64) -> Option<(EntryKind, Option<OwnedClosure>)> {
        let entry = self.state.entries.remove(&order)?;
        TreeEditor(&mut self.transaction.mutations)
            .remove_entry(&self.stack.root, entry.patch_entry);
        self.transaction
            .removed_entries
            .push((self.stack, entry.patch_entry));
        Some((entry.kind, entry.closure))
    }

    /// Removes the entry with `order`, unless a permanent replacement has, and unlinks its closure.
    pub fn remove_entry(&mut self, order: u64) {
        if let Some((_, closure)) = self.take_entry(order) {
            self.transaction.unlinked.extend(closure);
            self.queue_swizzle_above(order);
        }
    }

    /// Pushes an entry that runs `closure`, or else `imp`, and returns its order.
    pub fn push_entry(
        &mut self,
        imp: Imp,
        mut closure: Option<OwnedClosure>,
        kind: EntryKind,
        is_revertible: bool,
    ) -> u64 {
        if let (Some(closure), EntryKind::Wrapper) = (&mut closure, &kind) {
            closure.segment_token = Some(self.state.swizzles.segment_token.clone());
        }
        let order = self.allocate_order();
        let target = closure
            .as_ref()
            .map_or(Target::Code(imp), OwnedClosure::target);
        let entry = self.insert_entry(order, target, kind);
        (entry.is_revertible, entry.closure) = (is_revertible, closure);
        order
    }

    /// Links the entry with `order`, which was just pushed, to the entries below it. Returns the
    /// IMP through which the C wrapper `imp` does so, or `None` if the entry is a Rust closure.
    pub fn link_wrapper(&mut self, order: u64, imp: Imp, allows_foreign: bool) -> Option<Imp> {
        let (class, sel, pool) = (
            self.method.owner(),
            self.method.sel(),
            &self.stack.cursor_pool,
        );
        if let Some(closure) = &mut self.state.entries.get_mut(&order)?.closure
            && let Target::Closure(_, signature) = closure.target()
        {
            let lease = pool.lease_cursor();
            lease.cursor.store_position(Position::Below(order));
            let thunk =
                class.get_or_create_thunk(sel, Some(lease.cursor), Some(signature), allows_foreign);
            // SAFETY: the closure's entry is not committed yet.
            unsafe { closure.set_next_thunk(lease, thunk) };
            return None;
        }
        let (cursor, latest_order) =
            (self.state.c_wrappers.entry(imp)).or_insert_with(|| (pool.allocate_cursor(), order));
        *latest_order = order;
        cursor.store_position(Position::Below(order));
        Some(
            class
                .get_or_create_thunk(sel, Some(cursor), None, true)
                .imp(),
        )
    }

    /// Marks the entry with `order` as permanent, and removes the entries that it shadows.
    pub fn make_permanent(&mut self, mut order: u64) {
        let Some(entry) = self.state.entries.get(&order) else {
            return;
        };
        let mut target = entry.patch_entry.load_target();
        let (kind, mut closure) = self.take_entry(order).expect("the entry is present");
        if let Some(imp) = closure.as_mut().and_then(OwnedClosure::stop_tracking) {
            target = Target::Code(imp);
            self.transaction.unlinked.extend(closure.take());
        }
        if matches!(kind, EntryKind::Replacement) {
            order = self.remove_shadowed_entries(order) + 1;
        }
        self.insert_entry(order, target, kind).closure = closure;
        self.queue_swizzle_above(order);
    }

    /// Removes the entries below `order`, down to the first swizzle, whose saved IMP may still call
    /// the rest. Returns the order of that swizzle, or zero.
    fn remove_shadowed_entries(&mut self, order: u64) -> u64 {
        while let Some((&lower_order, lower)) = self.state.entries.range(..order).next_back() {
            if matches!(lower.kind, EntryKind::Swizzle(..)) {
                return lower_order;
            }
            self.remove_entry(lower_order);
        }
        0
    }

    /// Returns the mutation that synchronizes the `Method` with its stack.
    fn create_method_mutation(&mut self) -> Mutation {
        let Some((_, top)) = self.state.entries.last_key_value() else {
            return Mutation::Remove(self.method);
        };
        let imp = top
            .as_direct_imp()
            .unwrap_or_else(|| self.get_or_create_saveable_imp());
        if self.method.is_present.get(Buffer::Primary) {
            Mutation::Replace(self.method, imp)
        } else {
            Mutation::Add(self.method, imp)
        }
    }
}

impl RuntimeLockGuard {
    /// Returns `true` if `class` has a revertible patch or a closure method.
    pub(crate) fn is_patched(&self, class: Class) -> bool {
        let mut has_closures = false;
        class.data().patch_stacks.for_each(&mut |stack| {
            has_closures |= stack.cursor_pool.has_leases()
                || (stack.state.lock().entries.values()).any(|entry| entry.closure.is_some());
        });
        has_closures || class.data().patch_ref_count.load(Relaxed) > 0
    }
}
