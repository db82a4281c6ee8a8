//! Methods with more than one implementation: patches, wrappers and closures.
//!
//! Such a method is *patched*. It has a stack of [`PatchEntry`] values. A send runs the top entry,
//! and a wrapper calls the next entry that is present at the time of the call. Each entry has an
//! `order`, so a [`StackCursor`] identifies the next entry by an exclusive upper bound on `order`.
//!
//! Calls enter through a [`DispatchThunk`](super::thunk::DispatchThunk), which belongs to one class and selector and caches its
//! target. A thunk lives as long as its class, so a send may stall for any duration after the
//! lookup. When it resumes, it runs the class's current implementation, and never a closure that
//! has been dropped.
//!
//! - *patch-versioned*: the sequence counter of the method's selector protects the set of present
//!   entries, and every change to that set invalidates the selector. Thunks count as cache entries:
//!   they are filled under the class's stripe lock and are included in `cache_entry_count`.
//! - *patch-entry-stable*: a `PatchEntry` is never freed while its class exists. It is rewritten
//!   only while absent, with Release stores that readers load with Acquire, so a reader that sees
//!   any new field value fails to validate its read stamp.
//! - *closure-hazard*: the pointer in a closure or tracked-code target is dereferenced only under a
//!   hazard pointer. It is unlinked once the transaction that removed its entry has committed.

mod cursor;
mod stack;
mod swizzle;
mod transaction;
mod tree;

pub use cursor::StackCursor;
pub(crate) use cursor::{CursorLease, Position, SegmentToken};
pub use transaction::{Action, Applied, Body, Patch, Step, are_signatures_compatible};

use super::read::validated::Buffers;
use super::thunk::{Closure, SignatureDescriptor};
use super::{Class, Imp, Method};
use crate::selector::{InternedSelector, Sel};
use crate::sync::{AppendOnlyList, Mutex};
use tree::PatchEntry;

/// The implementation that a patch entry runs.
#[derive(Clone, Copy)]
pub enum Target {
    Code(Imp),
    /// Compiled code whose calls are tracked, so that a revert can wait for them. The pointer may
    /// dangle (*closure-hazard*).
    TrackedCode(*const Imp),
    /// The pointer may dangle (*closure-hazard*).
    Closure(*const Closure, &'static SignatureDescriptor),
}

/// The patch stack of one method.
#[derive(Default)]
pub(crate) struct PatchStack {
    root: tree::Link,
    allocated_entries: AppendOnlyList<PatchEntry>,
    cursor_pool: cursor::CursorPool,
    /// Locked only while the runtime lock is held.
    state: Mutex<stack::StackState>,
}

/// Returns the method and target that run for `name`. `position` applies only to the entries of
/// `class`, not to those of its superclasses.
pub(super) fn find_target(
    class: Class,
    name: &InternedSelector,
    position: Position,
    buffers: Buffers,
) -> Option<(&'static Method, Target)> {
    class.superclass_chain(buffers.hierarchy).find_map(|owner| {
        let method = owner
            .find_method_entry(name)
            .filter(|method| method.is_present.get(buffers.methods))?;
        if !method.is_patched() {
            return Some((method, Target::Code(method.load_imp())));
        }
        let target = match if owner == class {
            position
        } else {
            Position::TOP
        } {
            Position::Fixed(imp) => Target::Code(imp),
            Position::Below(order_limit) => {
                let root = &owner.data().patch_stacks.get(name.address())?.root;
                root.find_entry_below(order_limit, buffers.methods)?
                    .load_target()
            }
        };
        Some((method, target))
    })
}

/// Returns the IMP for sends of `sel` to `class`, whose method for `sel` is patched.
#[cold]
pub(super) fn resolve_patched_imp(class: Class, sel: Sel, buffers: Buffers) -> Option<Imp> {
    let (_, target) = find_target(class, sel.interned(), Position::TOP, buffers)?;
    Some(get_imp_for_target(class, target, sel, None))
}

/// Returns an IMP that any caller can invoke to run `target`, the entry that `cursor` selects.
pub(super) fn get_imp_for_target(
    class: Class,
    target: Target,
    sel: Sel,
    cursor: Option<&'static StackCursor>,
) -> Imp {
    let signature = match target {
        Target::Code(imp) => return imp,
        Target::TrackedCode(_) => None,
        Target::Closure(_, signature) => Some(signature),
    };
    class
        .get_or_create_thunk(sel, cursor, signature, true)
        .imp()
}
