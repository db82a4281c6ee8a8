//! Checks that the runtime holds no lock while it calls user code.
//!
//! Each suite blocks one thread in a callback until another has used the same runtime feature.

use std::sync::Mutex;

use super::associations::get_association_key;
use super::churn::Churn;
use super::tracked::{self, ObjectTracker, return_self};
use crate::context::{OneShotEvent, SuiteContext};
use crate::event::{self, CheckResult};
use crate::objc::{
    self, Callback, Class, Image, Imp, Object, Policy, Pool, Sel, Weak, generate_unique_name,
};

/// Blocks one thread in a callback while another thread performs an operation.
pub struct CallbackBlocker<'a> {
    context: &'a SuiteContext,
    /// The name of the callback, for failure messages.
    callback_name: &'static str,
    entered: OneShotEvent,
    /// The name of the other thread's operation, for failure messages.
    concurrent_operation: Mutex<&'static str>,
    operation_started: OneShotEvent,
    operation_done: OneShotEvent,
}

impl<'a> CallbackBlocker<'a> {
    pub fn new(context: &'a SuiteContext, callback_name: &'static str) -> Self {
        Self {
            context,
            callback_name,
            entered: OneShotEvent::default(),
            concurrent_operation: Mutex::default(),
            operation_started: OneShotEvent::default(),
            operation_done: OneShotEvent::default(),
        }
    }

    /// Called from the callback. The first call blocks until [`Self::run_while_blocked`] finishes.
    pub fn block_callback(&self) {
        if self.entered.set() {
            self.context
                .wait_until("a thread never started", || self.operation_started.is_set());
            let message = format!(
                "{} waited for {}",
                self.concurrent_operation.lock().unwrap(),
                self.callback_name
            );
            self.context
                .wait_until(&message, || self.operation_done.is_set());
        }
    }

    /// Runs `action`, which should invoke the callback. Skips the suite if it does not.
    pub fn trigger_callback(&self, action: impl FnOnce()) -> CheckResult {
        action();
        if !self.entered.is_set() {
            event::skip_suite(format!("the runtime does not call {}", self.callback_name));
        }
        Ok(())
    }

    /// Runs `action` once the other thread is blocked in the callback.
    pub fn run_while_blocked(
        &self,
        concurrent_operation: &'static str,
        action: impl FnOnce(),
    ) -> CheckResult {
        self.context
            .wait_until("timed out waiting for the callback to start", || {
                self.entered.is_set()
            });
        *self.concurrent_operation.lock().unwrap() = concurrent_operation;
        self.operation_started.set();
        action();
        self.operation_done.set();
        Ok(())
    }

    /// Runs `trigger` on one thread and `action` on another.
    pub fn run_scenario(
        &self,
        trigger: impl Fn() + Sync,
        concurrent_operation: &'static str,
        action: impl Fn() + Sync,
    ) {
        self.context
            .run_roles(&[&|| self.trigger_callback(&trigger), &|| {
                self.run_while_blocked(concurrent_operation, &action)
            }]);
    }
}

/// Blocks a resolver while another thread modifies classes and resolves the same method.
pub fn probe_blocked_resolver(context: &SuiteContext) -> CheckResult {
    let sel = Sel::from_name(c"resolved");
    context.run_rounds(300, || {
        let (class, churn) = (Class::new(None), Churn::new());
        let blocker = CallbackBlocker::new(context, "+resolveInstanceMethod:");
        let resolve = Callback::new(|_| {
            blocker.block_callback();
            class.add_method(sel, objc::get_constant_imp(1));
            true.into()
        });
        class.metaclass().add_method_with_types(
            Sel::from_name(c"resolveInstanceMethod:"),
            resolve.imp(),
            c"C24@0:8:16",
        );
        let instance = class.create_instance();
        blocker.run_scenario(
            || _ = instance.send(sel),
            "changing classes",
            || {
                churn.apply_all_changes();
                instance.send(sel);
            },
        );
        Ok(())
    })
}

/// Blocks `+load` while another thread modifies classes.
pub fn probe_blocked_load(context: &SuiteContext) -> CheckResult {
    context.run_rounds(300, || {
        let (churn, blocker) = (Churn::new(), CallbackBlocker::new(context, "+load"));
        let load = Callback::new_void(|| blocker.block_callback());
        blocker.run_scenario(
            || Image::with_class(&generate_unique_name("Loaded"), load.imp()).load(),
            "changing classes",
            || churn.apply_all_changes(),
        );
        Ok(())
    })
}

/// A property, an association and a weak variable, whose values the runtime retains or releases.
struct ReferenceStorage {
    property: tracked::Property,
    weak: Weak,
}

impl ReferenceStorage {
    fn new(tracker: &'static ObjectTracker) -> Self {
        Self {
            property: tracker.create_property(),
            weak: Weak::default(),
        }
    }

    fn set_value(&self, use_association: bool, value: Option<&Object>) {
        if use_association {
            self.property
                .owner
                .set_associated(get_association_key(0), value, Policy::Retain);
        } else {
            self.property.set(value);
        }
    }

    fn get_value(&self, use_association: bool) {
        Pool::with_new(|pool| {
            if use_association {
                self.property
                    .owner
                    .get_associated(get_association_key(0), pool);
            } else {
                self.property.get(pool);
            }
        });
    }

    /// Gets and sets the value on a second thread while `trigger` is blocked in its callback.
    fn run_scenario(
        &self,
        blocker: &CallbackBlocker,
        use_association: bool,
        trigger: impl Fn() + Sync,
    ) {
        let operation_names = ["using an atomic property", "using an association"];
        blocker.run_scenario(
            trigger,
            operation_names[usize::from(use_association)],
            || {
                self.get_value(use_association);
                self.set_value(use_association, None);
                self.weak.load();
                self.weak.store(Some(&self.property.owner));
            },
        );
    }
}

/// Runs `round` for a property and for an association, each with a new `ReferenceStorage`.
fn run_storage_rounds(
    context: &SuiteContext,
    round: impl Fn(&'static ObjectTracker, &ReferenceStorage, bool),
) -> CheckResult {
    let tracker = ObjectTracker::new();
    context.run_rounds(1000, || {
        for use_association in [false, true] {
            round(tracker, &ReferenceStorage::new(tracker), use_association);
        }
        Ok(())
    })
}

/// Blocks the `-dealloc` of a value that has just been replaced.
pub fn probe_blocked_dealloc(context: &SuiteContext) -> CheckResult {
    let sel = Sel::from_name(c"dealloc");
    run_storage_rounds(context, |tracker, storage, use_association| {
        let blocker = CallbackBlocker::new(context, "the -dealloc of a replaced value");
        let dealloc = Callback::new(|object| {
            blocker.block_callback();
            tracked::dealloc(object, sel)
        });
        let value = tracker.create_instance(
            tracker.create_subclass(&[(c"dealloc", dealloc.imp())]),
            None,
        );
        storage.set_value(use_association, Some(&value));
        storage.weak.store(Some(&value));
        drop(value);
        storage.run_scenario(&blocker, use_association, || {
            storage.set_value(use_association, None)
        });
    })
}

/// Blocks the `-retain` that a getter sends to an object with custom reference counting.
pub fn probe_blocked_retain(context: &SuiteContext) -> CheckResult {
    let sel = Sel::from_name(c"retain");
    run_storage_rounds(context, |tracker, storage, use_association| {
        let (blocker, stored) = (
            CallbackBlocker::new(context, "the -retain sent by a getter"),
            OneShotEvent::default(),
        );
        let retain = Callback::new(|object| {
            if stored.is_set() {
                blocker.block_callback();
            }
            return_self(object, sel)
        });
        let class = tracker.create_subclass(&[
            (c"retain", retain.imp()),
            (c"release", Imp(return_self)),
            (c"autorelease", Imp(return_self)),
        ]);
        storage.set_value(use_association, Some(class.create_instance()));
        stored.set();
        storage.run_scenario(&blocker, use_association, || {
            storage.get_value(use_association)
        });
    })
}

/// Blocks the `-copy` that a setter sends.
pub fn probe_blocked_copy(context: &SuiteContext) -> CheckResult {
    run_storage_rounds(context, |tracker, storage, use_association| {
        let blocker = CallbackBlocker::new(context, "the -copy sent by a setter");
        let copy = Callback::new(|_| {
            blocker.block_callback();
            tracker.create_object().into_address()
        });
        let class = tracker.create_subclass(&[(c"copy", copy.imp())]);
        class.add_method_with_types(Sel::from_name(c"copyWithZone:"), copy.imp(), c"@24@0:8^v16");
        let value = tracker.create_instance(class, None);
        storage.run_scenario(&blocker, use_association, || {
            if use_association {
                storage.property.owner.set_associated(
                    get_association_key(0),
                    Some(&value),
                    Policy::Copy,
                );
            } else {
                storage.property.set_copy(&value);
            }
        });
    })
}
