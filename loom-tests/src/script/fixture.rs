//! Executes the calls of a script on the real runtime.

use std::cell::RefCell;
use std::ffi::CString;

use super::entries::{self, SIGNATURE, TrackedClosure, encode_imp};
use super::guards::Guards;
use super::{Call, CallResult, ClassId, Implementation, Name, PatchSteps};
use crate::class::patch::{Action, Applied, Body, Patch, Step};
use crate::class::thunk::InlineCache;
use crate::class::{Category, Class, ClassFlags, Method, Mutation, RuntimeLockGuard};
use crate::execution::assert_non_blocking;
use crate::selector::Sel;

/// The classes and selectors of one execution.
pub struct Fixture {
    classes: [Class; 3],
    selectors: Vec<(Name, Sel, InlineCache)>,
    guards: Vec<(Name, Guards)>,
    /// Loom's threads share one OS thread, so a `RefCell` suffices.
    patches: RefCell<Vec<TrackedPatch>>,
}

struct TrackedPatch {
    steps: PatchSteps,
    /// `None` once it is reverted.
    applied: Option<Applied>,
    closures: Vec<*const TrackedClosure>,
}

impl Fixture {
    /// Creates initialised classes with no methods, and registers the selectors used in `calls`.
    pub fn new<'a>(calls: impl Iterator<Item = &'a Call>) -> &'static Fixture {
        let mut writer = RuntimeLockGuard::lock();
        let mut allocate = |name, superclass| {
            writer
                .allocate_anonymous_class(name, superclass, 0)
                .unwrap()
        };
        let base = allocate(c"Base", None);
        let classes = [base, allocate(c"Sub", Some(base)), allocate(c"Other", None)];
        drop(writer);
        classes.into_iter().for_each(Class::initialize);

        let mut selectors = Vec::new();
        let mut register = |name| {
            if selectors.iter().all(|&(existing, _, _)| existing != name) {
                selectors.push((name, Sel::register(name), InlineCache::new()));
            }
        };
        let mut guards: Vec<(Name, Guards)> = Vec::new();
        for call in calls {
            if let Call::SendGuarded(_, name) = *call
                && guards.iter().all(|entry| entry.0 != name)
            {
                guards.push((name, Guards::new()));
            }
            match *call {
                Call::Send(_, name)
                | Call::SendGuarded(_, name)
                | Call::Owner(_, name)
                | Call::Add(_, name, _)
                | Call::Replace(_, name, _) => register(name),
                Call::Attach(_, methods) => methods.iter().for_each(|method| register(method.0)),
                _ => {}
            }
        }
        Box::leak(Box::new(Fixture {
            classes,
            selectors,
            guards,
            patches: RefCell::default(),
        }))
    }

    pub fn class(&self, class_id: ClassId) -> Class {
        self.classes[class_id as usize]
    }

    pub fn sel(&self, name: Name) -> Sel {
        self.find_selector_entry(name).1
    }

    pub fn guards(&self, name: Name) -> &Guards {
        let entry = self.guards.iter().find(|entry| entry.0 == name);
        &entry.expect("the script has no guarded send of `name`").1
    }

    fn find_selector_entry(&self, name: Name) -> &(Name, Sel, InlineCache) {
        let entry = self.selectors.iter().find(|entry| entry.0 == name);
        entry.expect("`name` is not used in the script")
    }

    fn find_own_method(&self, class: ClassId, name: Name) -> &'static Method {
        let method = self.class(class).own_method(self.sel(name));
        method.expect("the script did not add method `name` to `class`")
    }

    pub fn execute_call(&self, execute_call: Call) -> CallResult {
        match execute_call {
            _ if execute_call.is_query() => {
                return assert_non_blocking(|| self.execute_query(execute_call));
            }
            Call::Sample(class, name) => self.find_own_method(class, name).state.record_sample(),
            Call::Apply(steps) => self.apply_patch(steps),
            Call::Revert(steps) => self.revert_patch(steps),
            _ => return self.execute_mutation(&mut RuntimeLockGuard::lock(), execute_call),
        }
        None
    }

    fn apply_patch(&self, steps: PatchSteps) {
        let (mut patch, mut closures) = (Patch::default(), Vec::new());
        let mut closure = |number| {
            let (address, closure) = TrackedClosure::new(number);
            closures.push(address);
            Body::Closure(closure)
        };
        for &(class, name, implementation) in steps {
            let (action, body) = match implementation {
                Implementation::Code(number) => (Action::Replace, Body::Code(encode_imp(number))),
                Implementation::Closure(number) => (Action::Replace, closure(number)),
                Implementation::Wrapper(number) => (Action::Wrap, closure(number)),
            };
            patch.steps.push(Step {
                class: self.class(class),
                sel: self.sel(name),
                action,
                body,
                allows_foreign: true,
            });
        }
        let applied = Some(RuntimeLockGuard::lock().apply_patch(patch, |_, _| {}));
        self.patches.borrow_mut().push(TrackedPatch {
            steps,
            applied,
            closures,
        });
    }

    fn revert_patch(&self, steps: PatchSteps) {
        let take = |patch: &mut TrackedPatch| patch.applied.take_if(|_| patch.steps == steps);
        let applied = self.patches.borrow_mut().iter_mut().find_map(take);
        let unlinked = RuntimeLockGuard::lock()
            .revert_patch(applied.expect("the script did not apply `steps`"));
        crate::class::thunk::retire_closures(unlinked, ());
    }

    /// Asserts, after the threads finish, that exactly the reverted closures have been dropped,
    /// without any further runtime call.
    pub fn assert_only_reverted_closures_are_dropped(&self) {
        for patch in self.patches.borrow().iter() {
            for &closure in &patch.closures {
                // SAFETY: a `TrackedClosure` is leaked, so `closure` stays valid.
                let drop_count = unsafe { &*closure }.drop_count();
                assert_eq!(
                    drop_count,
                    patch.applied.is_none().into(),
                    "closure drop count"
                );
            }
        }
    }

    fn execute_query(&self, call: Call) -> CallResult {
        match call {
            Call::Send(class, name) => {
                entries::call_imp(self.class(class).lookup_imp(self.sel(name))?)
            }
            Call::SendFromRust(class, name) => {
                let (class, (_, sel, inline_cache)) =
                    (self.class(class), self.find_selector_entry(name));
                entries::call_thunk(
                    inline_cache.get_or_insert_with(class, || {
                        class.get_typed_thunk(*sel, &SIGNATURE, true)
                    }),
                )
            }
            Call::SendGuarded(class, name) => {
                self.guards(name).send(self.class(class), self.sel(name))
            }
            Call::Responds(class, name) => {
                Some(self.class(class).responds_to(self.sel(name)).into())
            }
            Call::Owner(class, name) => {
                let owner = self.class(class).method(self.sel(name))?.owner();
                self.classes.iter().position(|&class| class == owner)
            }
            Call::MethodCount(class) => Some(self.class(class).methods().len()),
            Call::HasCxxDestruct(class) => {
                let flags = self.class(class).flags();
                Some(flags.contains(ClassFlags::CXX_DESTRUCT).into())
            }
            Call::Property(class, name) => {
                let attributes = self.class(class).property(name)?.attributes();
                attributes.to_str().ok()?.parse().ok()
            }
            _ => unreachable!("{call:?} is a mutation, expected a query"),
        }
    }

    fn execute_mutation(&self, writer: &mut RuntimeLockGuard, call: Call) -> CallResult {
        match call {
            Call::Add(class, name, number) => {
                let added =
                    writer.add_method(self.class(class), self.sel(name), encode_imp(number));
                return Some(added.into());
            }
            Call::Replace(class, name, number) => {
                let old =
                    writer.replace_method(self.class(class), self.sel(name), encode_imp(number));
                return old.map(entries::decode_imp);
            }
            Call::Remove(class, name) => {
                writer.commit(&[Mutation::Remove(self.find_own_method(class, name))])
            }
            Call::Exchange(class, first, second) => {
                writer.exchange_imps(
                    self.find_own_method(class, first),
                    self.find_own_method(class, second),
                );
            }
            Call::Attach(class, methods) => {
                let mut category = Category::default();
                let define = |&(name, number)| (self.sel(name), encode_imp(number));
                category.instance.methods.extend(methods.iter().map(define));
                writer.attach_category(self.class(class), &category);
            }
            Call::SetSuperclass(class, superclass) => {
                let result = writer.set_superclass(self.class(class), Some(self.class(superclass)));
                result.expect("the script must not create an inheritance cycle");
            }
            Call::Register(class) => writer.register_class(self.class(class)),
            // SAFETY: the script does not use the class again.
            Call::Dispose(class) => unsafe { writer.dispose_class(self.class(class)) }.unwrap(),
            Call::AddProperty(class, name) => {
                // The attribute string identifies the owner class.
                let owner = CString::new((class as usize).to_string()).unwrap();
                writer.add_property(self.class(class), name.into(), owner.into());
            }
            _ => unreachable!("{call:?} is a query, expected a mutation"),
        }
        None
    }
}
