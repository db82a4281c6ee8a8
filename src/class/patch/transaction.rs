//! Patches: changes to multiple methods that are validated first, applied atomically, and reverted
//! atomically in any order.

use std::ffi::CStr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::stack::{self, EntryKind, PatchTransaction, StackEditor};
use super::{Position, Target, find_target};
use crate::class::read::validated::Buffers;
use crate::class::thunk::{DispatchThunk, OwnedClosure, RustFunction};
use crate::class::{
    Category, Class, ClassError, CowCStr, Imp, Membership, Method, MethodDisplayName, Protocol,
    RuntimeLockGuard,
};
use crate::encoding::Signature;
use crate::selector::Sel;
use crate::sync::{Buffer, Relaxed, hazard};

/// The operation that a step performs on a method.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Action {
    /// The class must not define the method itself. It may inherit it.
    Add,
    /// The class must have or inherit the method.
    Replace,
    /// Like `Replace`, but the body can call the next implementation.
    Wrap,
    /// Adds or replaces, as a category does.
    Define,
}

/// The implementation that a step installs.
pub enum Body {
    Code(Imp),
    /// Code that a revertible patch calls through the closure that the function creates from it, so
    /// that a revert can wait for its calls.
    Trackable(Imp, fn(Imp) -> OwnedClosure),
    Closure(OwnedClosure),
}

impl Body {
    /// Returns the body for an IMP that compiled code supplied.
    pub fn from_compiled_code(imp: Imp) -> Self {
        match is_rust_target(Target::Code(imp)) {
            true => Body::Code(imp),
            false => Body::Trackable(imp, OwnedClosure::from_compiled_code),
        }
    }

    /// Returns the body's IMP and the closure that its entry owns, if any.
    fn into_parts(self, is_revertible: bool) -> (Imp, Option<OwnedClosure>) {
        match self {
            Body::Code(imp) => (imp, None),
            Body::Trackable(imp, create_closure) => {
                (imp, is_revertible.then(|| create_closure(imp)))
            }
            Body::Closure(closure) => {
                let Target::Closure(_, signature) = closure.target() else {
                    unreachable!("`Body::Closure` holds a Rust closure");
                };
                // Placeholder: the method is absent until the commit installs its final IMP.
                ((signature.get_miss_entry)(), Some(closure))
            }
        }
    }
}

/// The change that a patch makes to one method.
pub struct Step {
    pub class: Class,
    /// The selector, typed with the body's signature if that is known.
    pub sel: Sel,
    pub action: Action,
    pub body: Body,
    /// Whether the body may replace or wrap code that is not written in Rust.
    pub allows_foreign: bool,
}

/// A patch that has not been applied.
#[derive(Default)]
pub struct Patch {
    pub steps: Vec<Step>,
    /// The class, name and attribute string of each property to add.
    pub properties: Vec<(Class, CowCStr, CowCStr)>,
    pub protocols: Vec<(Class, &'static Protocol)>,
}

/// An applied patch. It must be reverted or made permanent.
#[must_use]
#[derive(Default)]
pub struct Applied {
    methods: Vec<&'static Method>,
    /// The method and order of each stack entry.
    entries: Vec<(&'static Method, u64)>,
    memberships: Vec<(Class, &'static Membership)>,
}

impl Applied {
    /// The methods that the patch changed, one for each step.
    pub fn methods(&self) -> &[&'static Method] {
        &self.methods
    }

    fn edit_entries(
        &self,
        transaction: &mut PatchTransaction,
        edit: fn(&mut StackEditor<'_>, u64),
    ) {
        for &(method, order) in &self.entries {
            transaction.edit_stack(method, |editor| edit(editor, order));
        }
    }

    /// Adds `delta` to the patch count of each affected class. A class with a nonzero count cannot
    /// be disposed.
    fn adjust_patch_counts(&self, delta: isize) {
        let classes = self.methods.iter().map(|method| method.owner());
        for class in classes.chain(self.memberships.iter().map(|membership| membership.0)) {
            let patch_count = &class.data().patch_ref_count;
            patch_count.store(
                patch_count.load(Relaxed).wrapping_add_signed(delta),
                Relaxed,
            );
        }
    }
}

/// Returns `true` if the two encodings are ABI-compatible. An encoding that is missing, or that
/// omits `self` and `_cmd`, is compatible with any other.
pub fn are_signatures_compatible(first: &CStr, second: &CStr) -> bool {
    let parse = |types| {
        Signature::parse(CStr::to_bytes(types))
            .ok()
            .filter(|signature| signature.arguments().count() >= 2)
    };
    parse(first)
        .zip(parse(second))
        .is_none_or(|(first, second)| first.abi_eq(second))
}

impl Patch {
    /// Adds the methods, properties and protocols of `category` to the patch, for `class`.
    pub fn add_category(&mut self, class: Class, category: &Category) {
        for (class, members) in category.zip_members_with_classes(class) {
            let create_step = |&(sel, imp)| Step {
                class,
                sel,
                action: Action::Define,
                body: Body::from_compiled_code(imp),
                allows_foreign: true,
            };
            self.steps.extend(members.methods.iter().map(create_step));
            self.properties.extend(
                members
                    .properties
                    .iter()
                    .cloned()
                    .map(|(name, attributes)| (class, name, attributes)),
            );
        }
        self.protocols
            .extend(category.protocols.iter().map(|&protocol| (class, protocol)));
    }
}

/// Returns `true` if `target` is Rust code or a thunk.
fn is_rust_target(target: Target) -> bool {
    match target {
        Target::Closure(..) => true,
        Target::TrackedCode(_) => false,
        // The target of a thunk is checked on each call.
        Target::Code(imp) => {
            RustFunction::find_by_imp(imp).next().is_some()
                || DispatchThunk::from_imp(imp).is_some()
        }
    }
}

impl RuntimeLockGuard {
    /// Returns an error if `patch` cannot be applied. Each step is validated against the state that
    /// the preceding steps produce.
    pub fn validate_patch(&self, patch: &Patch) -> Result<(), ClassError> {
        let mut planned: FxHashMap<(Class, Sel), Sel> = FxHashMap::default();
        let mut wrappers = FxHashSet::default();
        for &Step {
            class,
            sel,
            action,
            ref body,
            allows_foreign,
        } in &patch.steps
        {
            let format_name = || MethodDisplayName(class, sel).to_string();
            let existing = class.superclass_chain(Buffer::Primary).find_map(|owner| {
                let find_own_method = || {
                    owner
                        .own_method(sel)
                        .map(|method| (owner, method.sel(), Some(method)))
                };
                planned
                    .get(&(owner, sel))
                    .map(|&sel| (owner, sel, None))
                    .or_else(find_own_method)
            });
            match (action, existing) {
                (Action::Replace | Action::Wrap, None) => {
                    return Err(ClassError::NoSuchMethod(format_name()));
                }
                (Action::Add, Some((owner, ..))) if owner == class => {
                    return Err(ClassError::DuplicateMethod(format_name()));
                }
                _ => {}
            }
            if let Some((owner, existing_sel, method)) = existing {
                let [expected, actual] =
                    [existing_sel, sel].map(|sel| sel.types().unwrap_or_default());
                if !are_signatures_compatible(expected, actual) {
                    return Err(ClassError::from_signature_mismatch(
                        format_name(),
                        expected,
                        actual,
                    ));
                }
                let top_target = method.and_then(|_| {
                    let buffers = Buffers {
                        hierarchy: Buffer::Primary,
                        methods: Buffer::Primary,
                    };
                    find_target(owner, sel.interned(), Position::TOP, buffers)
                });
                if !allows_foreign && top_target.is_some_and(|(_, target)| !is_rust_target(target))
                {
                    return Err(ClassError::Foreign(format_name()));
                }
            }
            if let (Action::Wrap, &(Body::Code(wrapper) | Body::Trackable(wrapper, _))) =
                (action, body)
                && (!wrappers.insert((class, sel, wrapper))
                    || class
                        .own_method(sel)
                        .is_some_and(|method| stack::has_wrapper(method, wrapper)))
            {
                return Err(ClassError::WrappedTwice(format_name()));
            }
            planned.insert(
                (class, sel),
                existing
                    .map(|existing| existing.1)
                    .filter(|_| sel.types().is_none())
                    .unwrap_or(sel),
            );
        }
        Ok(())
    }

    /// Applies a patch that passed [`RuntimeLockGuard::validate_patch`]. Before the commit, calls
    /// `set_next_imp` for each C wrapper, with the step's index and the IMP of the next
    /// implementation.
    pub fn apply_patch(&mut self, patch: Patch, set_next_imp: impl FnMut(usize, Imp)) -> Applied {
        let (transaction, applied) = self.stage_patch(patch, true, set_next_imp);
        let unlinked = transaction.commit(self);
        debug_assert!(
            unlinked.is_empty(),
            "applying a patch must not unlink closures"
        );
        applied.adjust_patch_counts(1);
        applied
    }

    /// Applies a validated patch permanently, and returns the closures that it unlinked. An IMP is
    /// installed directly in an unpatched method, without creating a patch stack.
    #[must_use]
    pub fn apply_permanently(&mut self, patch: Patch) -> Vec<OwnedClosure> {
        let (mut transaction, applied) = self.stage_patch(patch, false, |_, _| {});
        applied.edit_entries(&mut transaction, |editor, order| {
            editor.make_permanent(order)
        });
        transaction.commit(self)
    }

    fn stage_patch(
        &mut self,
        patch: Patch,
        is_revertible: bool,
        mut set_next_imp: impl FnMut(usize, Imp),
    ) -> (PatchTransaction, Applied) {
        let mut transaction = PatchTransaction::default();
        let mut applied = Applied::default();
        let needs_stack = |step: &&Step| {
            is_revertible || step.action == Action::Wrap || matches!(step.body, Body::Closure(_))
        };
        let patched_methods: FxHashSet<(Class, Sel)> = patch
            .steps
            .iter()
            .filter(needs_stack)
            .map(|step| (step.class, step.sel))
            .collect();

        for (
            index,
            Step {
                class,
                sel,
                action,
                body,
                allows_foreign,
            },
        ) in patch.steps.into_iter().enumerate()
        {
            // A step without a signature uses the signature of the method that it replaces.
            let inherited = || class.method(sel).map_or(sel, Method::sel);
            let sel = if sel.types().is_some() {
                sel
            } else {
                inherited()
            };
            let (imp, closure) = body.into_parts(is_revertible);
            let mutation = self.prepare_method_definition(class, sel, imp);
            let method = class
                .find_method_entry(sel.interned())
                .expect("the method was defined above");
            let kind = if action == Action::Wrap {
                EntryKind::Wrapper
            } else {
                EntryKind::Replacement
            };
            applied.methods.push(method);
            if !method.is_patched() && !patched_methods.contains(&(class, sel)) {
                transaction.mutations.push(mutation);
                continue;
            }
            if closure.is_some() {
                hazard::initialize();
            }
            transaction.edit_stack(method, |editor| {
                let order = editor.push_entry(imp, closure, kind, is_revertible);
                applied.entries.push((method, order));
                if action == Action::Wrap
                    && let Some(next_imp) = editor.link_wrapper(order, imp, allows_foreign)
                {
                    set_next_imp(index, next_imp);
                }
            });
        }

        for (class, name, attributes) in patch.properties {
            applied.memberships.push((
                class,
                self.get_or_create_property_membership(class, name, attributes),
            ));
        }
        for (class, protocol) in patch.protocols {
            applied.memberships.push((
                class,
                self.get_or_create_protocol_membership(class, protocol),
            ));
        }
        transaction.mutations.extend(
            applied
                .memberships
                .iter()
                .filter_map(|&(class, membership)| self.add_reference(class, membership)),
        );
        (transaction, applied)
    }

    /// Reverts a patch and returns its closures, which are now unlinked.
    #[must_use]
    pub fn revert_patch(&mut self, applied: Applied) -> Vec<OwnedClosure> {
        let mut transaction = PatchTransaction::default();
        applied.edit_entries(&mut transaction, |editor, order| editor.remove_entry(order));
        transaction.mutations.extend(
            applied
                .memberships
                .iter()
                .filter_map(|&(class, membership)| self.remove_reference(class, membership)),
        );
        applied.adjust_patch_counts(-1);
        transaction.commit(self)
    }

    /// Makes a patch permanent, and returns the closures that it shadows, which are now unlinked.
    #[must_use]
    pub fn make_permanent(&mut self, applied: Applied) -> Vec<OwnedClosure> {
        let mut transaction = PatchTransaction::default();
        applied.edit_entries(&mut transaction, |editor, order| {
            editor.make_permanent(order)
        });
        applied.adjust_patch_counts(-1);
        transaction.commit(self)
    }
}
