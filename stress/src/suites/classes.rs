//! Class registration, disposal and reparenting, selector registration, and block-based IMPs.

use std::array;
use std::ffi::CString;
use std::sync::OnceLock;

use super::class_chain::{ClassChain, LookupPaths, MethodKind, VOID_METHOD_TYPES};
use super::epochs::EpochChecker;
use super::tracked::ObjectTracker;
use crate::context::{SuiteContext, Worker, Workload};
use crate::event::{self, CheckResult, Failure, Verdict, ensure};
use crate::evidence::Evidence;
use crate::objc::{
    self, CONSTANT_IMP_COUNT, Class, Imp, Method, Object, Sel, generate_unique_name,
    get_constant_imp, to_c_string,
};

/// A class with descendants alternates between two superclasses, whose methods return 0 and 1.
pub struct Reparenting {
    parents: [Class; 2],
    child: Class,
    /// Descendants of `child`: one chain for instance methods, and one for class methods.
    chains: [ClassChain; 2],
    sels: [Sel; 2],
    epochs: EpochChecker,
}

impl Reparenting {
    pub fn new() -> Self {
        let sels = [0, 1].map(|index| Sel::with_suffix("inherited", index));
        let root = Class::new(None);
        let parents = [0, 1].map(|number| {
            let parent = Class::new(Some(root));
            for sel in sels {
                parent.define_method(sel, number);
                parent.metaclass().define_method(sel, number);
            }
            parent
        });
        let child = Class::new(Some(parents[0]));
        Self {
            parents,
            child,
            chains: [MethodKind::Instance, MethodKind::Class]
                .map(|kind| ClassChain::with_parent(Some(child), kind)),
            sels,
            epochs: EpochChecker::new("superclass change", 2),
        }
    }
}

impl Workload for Reparenting {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let random_bits = worker.rng.u64(..);
        self.epochs.check_reads(|sample_index| {
            let receiver = self.chains[sample_index % 2].select_receiver(sample_index / 4);
            receiver.call_method(
                self.sels[sample_index / 2 % 2],
                LookupPaths::All,
                random_bits >> sample_index,
            )
        })
    }

    fn write(&self, _: &mut Worker) -> CheckResult {
        self.epochs.try_apply_change(|old, new| {
            let returned = objc::class_setSuperclass(self.child, self.parents[new]);
            ensure!(
                returned == Some(self.parents[old]),
                "class_setSuperclass did not return the old superclass"
            );
            Ok(())
        })
    }
}

/// Returns one reusable class name per thread. Skips the suite on GCC's runtime.
fn generate_disposable_names(threads: usize) -> Vec<CString> {
    if objc::is_gcc() {
        event::skip_suite("GCC's runtime does not support disposing of a registered class");
    }
    (0..threads)
        .map(|_| generate_unique_name("Disposable"))
        .collect()
}

fn register_class(parent: Option<Class>, name: &CString) -> CheckResult<Class> {
    Class::try_register(parent, name).ok_or_else(|| {
        Failure::new(
            Verdict::Wrong,
            "objc_allocateClassPair rejected the name of a disposed class",
        )
    })
}

/// Threads create, use and dispose of subclasses, so that addresses are reused, while the inherited
/// method is being replaced.
pub struct Disposals {
    parent: Class,
    inherited: Method,
    /// The inherited selector, then two selectors of which each subclass defines exactly one.
    sels: [Sel; 3],
    names: Vec<CString>,
}

impl Disposals {
    pub fn new(threads: usize) -> Self {
        let (parent, sels) = (
            Class::new(None),
            array::from_fn(|n| Sel::with_suffix("brief", n)),
        );
        Self {
            parent,
            inherited: parent.define_method(sels[0], 0),
            sels,
            names: generate_disposable_names(threads),
        }
    }
}

impl Workload for Disposals {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let class = register_class(Some(self.parent), &self.names[worker.index])?;
        let (number, sel_index) = (
            worker.rng.usize(..CONSTANT_IMP_COUNT),
            worker.rng.usize(1..3),
        );
        let (present, absent) = (self.sels[sel_index], self.sels[3 - sel_index]);
        class.add_method(present, get_constant_imp(number));
        let instance = class.create_instance();
        ensure!(
            !objc::class_respondsToSelector(class, absent) && instance.send(present) == number,
            "a new class resolved to a method of a disposed class"
        );
        ensure!(
            instance.send(self.sels[0]) < 2,
            "a new class did not inherit a method"
        );
        // SAFETY: only this thread has `class` and `instance`, and it does not use them again.
        unsafe { class.dispose_with_instance(Some(instance)) };
        Ok(())
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        objc::method_setImplementation(self.inherited, get_constant_imp(worker.rng.usize(..2)));
        Ok(())
    }
}

/// Readers list and find classes while writers register and dispose of others.
pub struct ClassListing {
    permanent_classes: [(CString, Class); 16],
    names: Vec<CString>,
}

impl ClassListing {
    pub fn new(threads: usize) -> Self {
        extern "C-unwind" fn report_unexpected_initialize(_: &Object, _: Sel) -> usize {
            event::report_failure(Err(Failure::new(
                Verdict::Wrong,
                "listing classes ran +initialize",
            )));
            0
        }
        let permanent_classes = array::from_fn(|_| {
            let (class, name) = Class::register_with_unique_name(None);
            class.metaclass().add_method_with_types(
                Sel::from_name(c"initialize"),
                Imp(report_unexpected_initialize),
                VOID_METHOD_TYPES,
            );
            (name, class)
        });
        let names = generate_disposable_names(threads);
        Self {
            permanent_classes,
            names,
        }
    }
}

impl Workload for ClassListing {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let listed = Class::list_registered(1024);
        ensure!(
            !listed.contains(&None),
            "objc_getClassList returned a Nil entry"
        );
        let (name, class) = worker.choose_random(&self.permanent_classes);
        let occurrence_count = listed
            .iter()
            .filter(|listed| **listed == Some(*class))
            .count();
        ensure!(
            occurrence_count == 1,
            "a class that stayed registered was listed {occurrence_count} times"
        );
        ensure!(
            Class::find_by_name(name) == Some(*class),
            "objc_getClass did not return a registered class"
        );
        Ok(())
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        let parent = worker.choose_random(&self.permanent_classes).1;
        let class = register_class(Some(parent), &self.names[worker.index])?;
        // SAFETY: this thread does not use `class` again, and others only compare its address.
        unsafe { class.dispose_with_instance(None) };
        Ok(())
    }
}

/// Every thread registers its own classes, and all threads contend for one shared name.
pub fn race_class_registrations(context: &SuiteContext) -> CheckResult {
    const CLASSES_PER_THREAD: usize = 4;
    let root = Class::new(None);
    context.run_rounds(4096 / CLASSES_PER_THREAD / context.settings.threads, || {
        let (shared_name, first_class) = (generate_unique_name("Contested"), OnceLock::new());
        context.race_threads(|_| {
            if Class::try_register(Some(root), &shared_name).is_some() {
                let class = Class::find_by_name(&shared_name);
                let is_consistent = class.is_some() && class == *first_class.get_or_init(|| class);
                ensure!(
                    is_consistent,
                    "objc_getClass returned inconsistent classes for one name"
                );
            }
            for _ in 0..CLASSES_PER_THREAD {
                let name = generate_unique_name("Registered");
                let class = Class::try_register(Some(root), &name);
                let is_found = class.is_some() && Class::find_by_name(&name) == class;
                ensure!(is_found, "objc_getClass did not return a registered class");
            }
            Ok(())
        });
        ensure!(
            first_class.get().is_some(),
            "objc_allocateClassPair rejected an unused name on every thread"
        );
        Ok(())
    })
}

/// Every thread registers the same new selectors.
pub fn race_selector_registrations(context: &SuiteContext) -> CheckResult {
    context.run_rounds(1000, || {
        let prefix = generate_unique_name("raced")
            .into_string()
            .expect("names are ASCII");
        let names: [_; 64] =
            array::from_fn(|n| (to_c_string(format!("{prefix}:{n}")), OnceLock::new()));
        context.race_threads(|_| {
            for (name, first) in &names {
                let sel = Sel::from_name(name);
                let same = objc::sel_isEqual(sel, *first.get_or_init(|| sel));
                ensure!(same, "two threads received unequal selectors for {name:?}");
                ensure!(
                    sel.name() == name.as_c_str(),
                    "{name:?} is named {:?}",
                    sel.name()
                );
            }
            Ok(())
        });
        Ok(())
    })
}

/// Each thread installs blocks as methods of its own class, and then removes them.
pub struct BlockMethods {
    tracker: &'static ObjectTracker,
    sel: Sel,
    thread_targets: Vec<(&'static Object, Method)>,
}

impl BlockMethods {
    pub fn new(threads: usize) -> Self {
        let sel = Sel::from_name(c"fromBlock");
        let thread_targets = (0..threads).map(|_| {
            let class = Class::new(None);
            (class.create_instance(), class.define_method(sel, 0))
        });
        Self {
            tracker: ObjectTracker::new(),
            sel,
            thread_targets: thread_targets.collect(),
        }
    }
}

impl Workload for BlockMethods {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let result = self.thread_targets[worker.index].0.send(self.sel);
        ensure!(result == 0, "a send ran a block IMP after it was removed");
        Ok(())
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        let ((receiver, method), number) =
            (self.thread_targets[worker.index], worker.rng.usize(1..));
        // SAFETY: the block takes a receiver and returns a word.
        let imp = unsafe { objc::imp_implementationWithBlock(&self.tracker.create_block(number)) };
        let original = objc::method_setImplementation(method, imp);
        let result = receiver.send(self.sel);
        objc::method_setImplementation(method, original);
        // SAFETY: only this thread sends to the class, and the method's original IMP is restored.
        unsafe { objc::imp_removeBlock(imp) };
        ensure!(
            result == number,
            "an IMP from imp_implementationWithBlock ran the wrong block"
        );
        Ok(())
    }

    fn list_required_evidence(&self) -> &'static [Evidence] {
        &[Evidence::Write]
    }
}
