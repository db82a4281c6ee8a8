//! `+initialize` racing with other threads.

use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use super::class_chain::VOID_METHOD_TYPES;
use super::objects::throw_self;
use super::tracked::{ObjectTracker, return_self};
use super::unlocked::CallbackBlocker;
use crate::context::{OneShotEvent, SuiteContext};
use crate::event::{self, CheckResult, ensure};
use crate::objc::{self, Callback, Class, Imp, Pool, Sel, Weak};

/// Long enough for a thread that is already running to reach the runtime.
const RACE_WINDOW: Duration = Duration::from_micros(100);

fn register_ping_selector() -> Sel {
    Sel::from_name(c"ping")
}

/// Creates a class that has received no message, and that implements `-ping` and `+ping`.
pub fn create_uninitialized_class(parent: Option<Class>) -> Class {
    let class = Class::new(parent);
    class.add_method(register_ping_selector(), objc::get_constant_imp(0));
    class
        .metaclass()
        .add_method(register_ping_selector(), objc::get_constant_imp(0));
    class
}

pub fn set_initialize(class: Class, callback: &Callback) {
    class.metaclass().add_method_with_types(
        Sel::from_name(c"initialize"),
        callback.imp(),
        VOID_METHOD_TYPES,
    );
}

pub fn send_class_ping(class: Class) {
    class.as_object().send(register_ping_selector());
}

/// The progress of one class's `+initialize`.
#[derive(Default)]
struct InitializeProgress {
    entered: OneShotEvent,
    finished: OneShotEvent,
}

impl InitializeProgress {
    fn run_initializer(&self, body: impl FnOnce() -> CheckResult) {
        event::report_failure(self.mark_entered().and_then(|()| body()));
        self.finished.set();
    }

    fn mark_entered(&self) -> CheckResult {
        ensure!(self.entered.set(), "+initialize ran twice for one class");
        Ok(())
    }

    fn check_finished(&self, operation: &str) -> CheckResult {
        ensure!(
            self.finished.is_set(),
            "{operation} ran before +initialize had finished"
        );
        Ok(())
    }
}

/// How a thread first uses a class.
#[derive(Clone, Copy)]
pub enum FirstUse {
    Send,
    /// The check that clang emits in the prologue of a direct class method.
    DirectMethod,
}

/// Every thread races to be the first to use a class or its superclass.
pub fn race_first_use(context: &SuiteContext, first_use: FirstUse) -> CheckResult {
    const INITIALIZED: usize = 1 << 8;
    if let FirstUse::DirectMethod = first_use {
        objc::Function::objc_send_initialize.require_address();
    }
    context.run_rounds(2000, || {
        let parent = create_uninitialized_class(None);
        let classes = [parent, create_uninitialized_class(Some(parent))];
        let progress = [InitializeProgress::default(), InitializeProgress::default()];
        let initializers = [0, 1].map(|level| {
            let progress = &progress;
            Callback::new_void(move || {
                progress[level].run_initializer(|| {
                    thread::sleep(RACE_WINDOW);
                    let parent_progress = progress[..level].first();
                    parent_progress.map_or(Ok(()), |parent_progress| {
                        parent_progress.check_finished("a subclass's +initialize")
                    })
                });
            })
        });
        (0..2).for_each(|level| set_initialize(classes[level], &initializers[level]));

        context.race_threads(|worker| {
            let level = worker.rng.usize(..2);
            let class = classes[level];
            if worker.rng.bool() {
                thread::sleep(RACE_WINDOW / 2);
            }
            let operation = match first_use {
                FirstUse::Send if worker.rng.bool() => {
                    class.create_instance().send(register_ping_selector());
                    "an instance method"
                }
                FirstUse::Send => {
                    send_class_ping(class);
                    "a class method"
                }
                FirstUse::DirectMethod => {
                    if class.load_info_flags() & INITIALIZED == 0 {
                        objc::objc_send_initialize(class);
                    }
                    "a direct class method"
                }
            };
            progress[level].check_finished(operation)
        });
        Ok(())
    })
}

/// While one `+initialize` is blocked and a second thread waits for it, a third thread initializes
/// an unrelated class. The first `+initialize` then sends a message to another uninitialized class.
pub fn initialize_unrelated_class(context: &SuiteContext) -> CheckResult {
    context.run_rounds(1000, || {
        let [slow, unrelated, dependency] = [(); 3].map(|()| create_uninitialized_class(None));
        let (progress, blocker) = (
            InitializeProgress::default(),
            CallbackBlocker::new(context, "another class's +initialize"),
        );
        let initialize = Callback::new_void(|| {
            progress.run_initializer(|| {
                blocker.block_callback();
                send_class_ping(dependency);
                Ok(())
            });
        });
        set_initialize(slow, &initialize);
        context.run_roles(&[
            &|| blocker.trigger_callback(|| send_class_ping(slow)),
            &|| {
                blocker.run_while_blocked("the first message to a class", || {
                    send_class_ping(unrelated)
                })
            },
            &|| {
                context.wait_until("+initialize never ran", || progress.entered.is_set());
                send_class_ping(slow);
                progress.check_finished("a class method")
            },
        ]);
        Ok(())
    })
}

/// Two classes whose `+initialize` message each other are first used on two threads.
pub fn race_initialize_cycle(context: &SuiteContext) -> CheckResult {
    context.run_rounds(1000, || {
        let classes = [(); 2].map(|()| create_uninitialized_class(None));
        let progress = [InitializeProgress::default(), InitializeProgress::default()];
        let initializers = [0, 1].map(|index| {
            let progress = &progress;
            Callback::new_void(move || {
                progress[index].run_initializer(|| {
                    thread::sleep(RACE_WINDOW);
                    send_class_ping(classes[1 - index]);
                    Ok(())
                });
            })
        });
        (0..2).for_each(|index| set_initialize(classes[index], &initializers[index]));
        context.race_n_threads(2, |worker| {
            send_class_ping(classes[worker.index]);
            progress[worker.index].check_finished("a class method")
        });
        Ok(())
    })
}

/// `+initialize` throws while a second thread waits for it.
pub fn throw_from_initialize(context: &SuiteContext) -> CheckResult {
    let exception = Class::new(None).create_instance();
    context.run_rounds(1000, || {
        let (class, entered) = (create_uninitialized_class(None), OneShotEvent::default());
        let initialize = Callback::new_void(|| {
            if entered.set() {
                thread::sleep(RACE_WINDOW);
                throw_self(exception, register_ping_selector());
            }
        });
        set_initialize(class, &initialize);
        context.run_roles(&[
            &|| {
                let caught = objc::catch_exception(&|| send_class_ping(class));
                let delivered = caught == Some(ptr::from_ref(exception));
                ensure!(
                    delivered,
                    "the sender did not catch the exception from +initialize"
                );
                send_class_ping(class);
                Ok(())
            },
            &|| {
                context.wait_until("+initialize never ran", || entered.is_set());
                send_class_ping(class);
                Ok(())
            },
        ]);
        Ok(())
    })
}

/// An atomic getter or a weak store triggers a `+initialize` that uses the same property and the
/// same weak variable.
pub fn reenter_from_initialize(context: &SuiteContext) -> CheckResult {
    let tracker = ObjectTracker::new();
    let round_count = AtomicUsize::new(0);
    context.run_rounds(1000, || {
        let ref_count_methods =
            [c"retain", c"release", c"autorelease"].map(|name| (name, Imp(return_self)));
        let class = create_uninitialized_class(Some(tracker.create_subclass(&ref_count_methods)));
        let (property, weak, value) = (
            tracker.create_property(),
            Weak::default(),
            class.create_instance(),
        );
        let getter_returns_value = || Pool::with_new(|pool| property.get(pool) == Some(value));
        let progress = InitializeProgress::default();
        let initialize = Callback::new_void(|| {
            progress.run_initializer(|| {
                weak.store(Some(&property.owner));
                ensure!(
                    getter_returns_value(),
                    "a getter called from +initialize returned the wrong value"
                );
                Ok(())
            });
        });
        set_initialize(class, &initialize);
        property.store_directly(value);

        let use_getter = round_count.fetch_add(1, Relaxed).is_multiple_of(2);
        context.run_roles(&[&|| {
            if use_getter {
                ensure!(
                    getter_returns_value(),
                    "a getter that ran +initialize returned the wrong value"
                );
            } else {
                weak.store(Some(value));
            }
            send_class_ping(class);
            progress.check_finished("a class method")
        }]);
        Ok(())
    })
}
