//! Changes to a patched method through the standard runtime API: set, replace, exchange, a category.
//!
//! The IMP that reflection returns for the method is an untyped thunk with an open *saved-IMP
//! cursor*, which includes all entries. A change is pushed on top of the stack as a *swizzle* entry,
//! and closes that cursor by limiting it to the entries below. Code that saves the IMP and then
//! swizzles therefore calls the existing patches, until they are reverted. Restoring the saved IMP
//! removes the swizzle entry.
//!
//! - *exposure-fence*: a swizzle overwrites a plain IMP instead, unless the open cursor is exposed.
//!   Reflection sets that flag, fences, and reloads the method's IMP; a swizzle fences before it
//!   loads the flag. So either it sees the flag, or reflection sees the plain IMP and returns that.
//! - *swizzles-collapse*: once only a plain IMP is left below a swizzle, and no call is in a wrapper
//!   that was between them, its cursor is fixed at that IMP and the two entries become one.
//! - *fixed-cursors-reused*: a caller may keep a saved IMP permanently, so a fixed cursor is never
//!   freed. To bound their number (P4), one is reopened when the same IMP is patched again and has
//!   many. Its thunk still ends at that IMP, but runs the new patches first.

use std::collections::VecDeque;
use std::{mem, ptr};

use rustc_hash::FxHashMap;

use super::stack::{EntryKind, PatchTransaction, StackEditor};
use super::{Position, SegmentToken, StackCursor, Target};
use crate::class::thunk::DispatchThunk;
use crate::class::{Imp, Mutation, RuntimeLockGuard};
use crate::sync::{Relaxed, SeqCst, fence};

/// The number of oldest cursors of an IMP, and of newest ones, that are not reused. These are the
/// ones that a program saves once, and the ones that it may still be using.
const RESERVED_CURSOR_COUNT: usize = 16;

#[derive(Default)]
pub(super) struct SwizzleState {
    open_cursor: Option<&'static StackCursor>,
    /// A cursor that was open but never exposed.
    spare_cursor: Option<&'static StackCursor>,
    /// The fixed cursors of each IMP, oldest first.
    fixed_cursors: FxHashMap<Imp, VecDeque<&'static StackCursor>>,
    /// The token for wrappers above the top swizzle.
    pub segment_token: SegmentToken,
    /// The orders of swizzles that have a plain IMP directly below them.
    collapse_queue: Vec<u64>,
}

impl SwizzleState {
    /// Reopens the cursor of a swizzle that the committed transaction removed.
    pub fn finish_commit(&self) {
        self.open_cursor
            .inspect(|cursor| cursor.store_position(Position::TOP));
    }
}

impl StackEditor<'_> {
    /// Returns the cursor of this method whose untyped thunk is `imp`, if any.
    fn find_cursor(&self, imp: Imp) -> Option<&'static StackCursor> {
        let thunk = DispatchThunk::from_imp(imp).filter(|thunk| thunk.signature().is_none())?;
        (thunk.class() == Some(self.method.owner()) && thunk.sel() == self.method.sel())
            .then(|| thunk.cursor())?
    }

    /// Returns the IMP at which the cursor of `imp` is fixed, or else `imp`.
    fn skip_fixed_cursor(&self, imp: Imp) -> Imp {
        match self.find_cursor(imp).map(StackCursor::load_position) {
            Some(Position::Fixed(target)) => target,
            _ => imp,
        }
    }

    /// Fixes `cursor` at `imp`, which it currently selects.
    fn fix_cursor(&mut self, cursor: &'static StackCursor, imp: Imp) {
        let imp = self.skip_fixed_cursor(imp);
        cursor.store_position(Position::Fixed(imp));
        self.state
            .swizzles
            .fixed_cursors
            .entry(imp)
            .or_default()
            .push_back(cursor);
    }

    /// Returns the order and IMP of the top entry below `order_limit`, if it is a plain IMP.
    fn find_direct_imp_below(&self, order_limit: u64) -> Option<(u64, Imp)> {
        let (&order, entry) = self.state.entries.range(..order_limit).next_back()?;
        Some((order, entry.as_direct_imp()?))
    }

    fn overwrite_entry(&mut self, order: u64, imp: Imp) {
        let (kind, _) = self.take_entry(order).expect("the entry is present");
        self.insert_entry(order, Target::Code(self.skip_fixed_cursor(imp)), kind);
    }

    /// Queues the first entry above `order` for `collapse_swizzles`, if it may collapse.
    pub fn queue_swizzle_above(&mut self, order: u64) {
        if let Some((&order, entry)) = self.state.entries.range(order + 1..).next()
            && matches!(entry.kind, EntryKind::Swizzle(..))
            && self.find_direct_imp_below(order).is_some()
        {
            self.state.swizzles.collapse_queue.push(order);
        }
    }

    /// See *swizzles-collapse*. The transaction must not have changed the stack yet.
    pub fn collapse_swizzles(&mut self) {
        for order in mem::take(&mut self.state.swizzles.collapse_queue) {
            if let Some((lower_order, lower_imp)) = self.find_direct_imp_below(order)
                && let Some(entry) = self.state.entries.get_mut(&order)
                && let Some(imp) = entry.as_direct_imp()
                && let EntryKind::Swizzle(cursor, segment_token) = &mut entry.kind
            {
                if segment_token.is_unique() {
                    let cursor = *cursor;
                    self.fix_cursor(cursor, lower_imp);
                    self.take_entry(order);
                    self.overwrite_entry(lower_order, imp);
                } else {
                    self.state.swizzles.collapse_queue.push(order);
                }
            }
        }
        // A program may have installed a saved IMP before its cursor was fixed.
        if let Some((order, imp)) = self.find_direct_imp_below(u64::MAX)
            && self.skip_fixed_cursor(imp) != imp
        {
            self.overwrite_entry(order, imp);
        }
    }

    /// Returns the thunk of the open cursor, which it creates if there is none.
    pub fn get_or_create_saveable_imp(&mut self) -> Imp {
        let cursor = self.state.swizzles.open_cursor.unwrap_or_else(|| {
            let cursor = (self.take_reusable_cursor())
                .or_else(|| self.state.swizzles.spare_cursor.take())
                .unwrap_or_else(|| self.stack.cursor_pool.allocate_cursor());
            cursor.store_position(Position::TOP);
            cursor
        });
        self.state.swizzles.open_cursor = Some(cursor);
        let (class, sel) = (self.method.owner(), self.method.sel());
        class
            .get_or_create_thunk(sel, Some(cursor), None, true)
            .imp()
    }

    /// Returns a cursor that is fixed at the method's committed IMP (*fixed-cursors-reused*).
    fn take_reusable_cursor(&mut self) -> Option<&'static StackCursor> {
        let committed_imp = self.method.load_imp();
        let (base_imp, own_cursor) = (
            self.skip_fixed_cursor(committed_imp),
            self.find_cursor(committed_imp),
        );
        let cursors = self.state.swizzles.fixed_cursors.get_mut(&base_imp)?;
        // Until the commit, reopening the cursor of the method's own IMP would make it call itself.
        let is_reusable = cursors.len() > 2 * RESERVED_CURSOR_COUNT
            && !own_cursor.is_some_and(|own| ptr::eq(own, cursors[RESERVED_CURSOR_COUNT]));
        is_reusable.then(|| cursors.remove(RESERVED_CURSOR_COUNT))?
    }

    /// Removes the top entry if it is the swizzle that closed `cursor`. Returns `true` if so.
    fn try_undo_swizzle(&mut self, cursor: &'static StackCursor) -> bool {
        let is_closed_by = |kind: &EntryKind| matches!(kind, EntryKind::Swizzle(closed, _) if ptr::eq(*closed, cursor));
        let top = self.find_direct_imp_below(u64::MAX);
        let Some((order, imp)) =
            top.filter(|(order, _)| is_closed_by(&self.state.entries[order].kind))
        else {
            return false;
        };
        if let Some(upper_cursor) = self.state.swizzles.open_cursor.replace(cursor) {
            self.fix_cursor(upper_cursor, imp);
        }
        if let Some((EntryKind::Swizzle(_, segment_token), _)) = self.take_entry(order) {
            self.state.swizzles.segment_token = segment_token;
        }
        true
    }

    /// Installs `imp`. See the module docs.
    fn swizzle_method(&mut self, imp: Imp) {
        let open_cursor = self.state.swizzles.open_cursor;
        if let Some(cursor) = self.find_cursor(imp)
            && (open_cursor.is_some_and(|open| ptr::eq(open, cursor))
                || self.try_undo_swizzle(cursor))
        {
            return;
        }
        let (imp, top) = (
            self.skip_fixed_cursor(imp),
            self.find_direct_imp_below(u64::MAX),
        );
        let is_plain = top.is_some() || self.state.entries.is_empty();
        // ORDERING: pairs with the fence in `Method::expose_patched_imp` (*exposure-fence*).
        fence(SeqCst);
        match self.state.swizzles.open_cursor.take() {
            Some(cursor) if !is_plain || cursor.is_exposed.load(Relaxed) => {
                let order = self.allocate_order();
                cursor.store_position(Position::Below(order));
                let segment_token = mem::take(&mut self.state.swizzles.segment_token);
                self.insert_entry(
                    order,
                    Target::Code(imp),
                    EntryKind::Swizzle(cursor, segment_token),
                );
                self.queue_swizzle_above(order - 1);
            }
            unexposed_cursor => {
                self.state.swizzles.spare_cursor =
                    unexposed_cursor.or(self.state.swizzles.spare_cursor);
                match top {
                    Some((order, _)) => self.overwrite_entry(order, imp),
                    None => _ = self.push_entry(imp, None, EntryKind::Replacement, false),
                }
            }
        }
    }
}

impl RuntimeLockGuard {
    /// Commits `mutations` from the standard runtime API, some of which affect patched methods.
    #[cold]
    pub(crate) fn commit_with_patched_methods(&mut self, mutations: &[Mutation]) {
        let mut transaction = PatchTransaction::default();
        for &mutation in mutations {
            match mutation {
                Mutation::Add(method, imp) | Mutation::Replace(method, imp)
                    if method.is_patched() =>
                {
                    transaction.edit_stack(method, |editor| editor.swizzle_method(imp))
                }
                other => transaction.mutations.push(other),
            }
        }
        let unlinked = transaction.commit(self);
        debug_assert!(unlinked.is_empty(), "a swizzle must not unlink closures");
    }
}
