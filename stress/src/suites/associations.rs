//! Associated objects.

use super::tracked::{ObjectTracker, check_alive};
use crate::context::{SuiteContext, Worker, Workload};
use crate::event::{self, CheckResult, ensure};
use crate::evidence::Evidence;
use crate::objc::{self, Class, Object, Policy, Pool, Strong, Weak};

/// Returns the association key for `index`: a unique address that is never dereferenced.
pub fn get_association_key(index: usize) -> usize {
    static KEYS: [u8; 4096] = [0; _];
    KEYS[index..].as_ptr().expose_provenance()
}

/// Races getters with setters on a few atomic associations of one object.
pub struct Associations {
    tracker: &'static ObjectTracker,
    owner: Strong,
}

impl Associations {
    const KEY_COUNT: usize = 2;

    pub fn new() -> Self {
        let tracker = ObjectTracker::new();
        let owner = tracker.create_object();
        // Set each key once here; the `associations-first` suite tests racing first sets.
        for index in 0..Self::KEY_COUNT {
            owner.set_associated(
                get_association_key(index),
                Some(&tracker.create_object()),
                Policy::Retain,
            );
        }
        Self { tracker, owner }
    }
}

impl Workload for Associations {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let key = get_association_key(worker.rng.usize(..Self::KEY_COUNT));
        Pool::with_new(|pool| {
            let value = self.owner.get_associated(key, pool);
            ensure!(
                value.is_some(),
                "objc_getAssociatedObject returned nil for a non-nil association"
            );
            value.map_or(Ok(()), |value| {
                check_alive(value, "objc_getAssociatedObject")
            })
        })
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        let key = get_association_key(worker.rng.usize(..Self::KEY_COUNT));
        self.owner
            .set_associated(key, Some(&self.tracker.create_object()), Policy::Retain);
        Ok(())
    }

    fn check_invariants(&self) -> CheckResult {
        self.tracker.check_live_count(1 + Self::KEY_COUNT as isize)
    }
}

/// Every thread races to set the first association of a new object, under one shared key and under
/// a per-thread key.
pub fn race_first_sets(context: &SuiteContext) -> CheckResult {
    let tracker = ObjectTracker::new();
    context.run_rounds(usize::MAX, || {
        let owner = tracker.create_object();
        context.race_threads(|worker| {
            let thread_value = tracker.create_object();
            owner.set_associated(
                get_association_key(0),
                Some(&tracker.create_object()),
                Policy::Retain,
            );
            owner.set_associated(
                get_association_key(1 + worker.index),
                Some(&thread_value),
                Policy::Retain,
            );
            check_associated_value(
                &owner,
                get_association_key(1 + worker.index),
                &thread_value,
                "racing first sets",
            )
        });
        tracker.check_live_count(2 + context.settings.threads as isize)?;
        drop(owner);
        tracker.check_live_count(0)
    })
}

fn check_associated_value(
    owner: &Object,
    key: usize,
    expected: &Object,
    operation: &str,
) -> CheckResult {
    let is_expected = Pool::with_new(|pool| owner.get_associated(key, pool) == Some(expected));
    ensure!(is_expected, "{operation} lost an associated object");
    Ok(())
}

/// Tests, on per-thread objects: policy changes, hundreds of keys, and replaced values whose
/// `-dealloc` uses the association that held them.
pub struct Reassociations(pub &'static ObjectTracker);

impl Workload for Reassociations {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        let (owner, value) = (self.0.create_object(), self.0.create_object());
        let key_count = if worker.rng.u8(..) == 0 { 500 } else { 3 };
        // Each value must be released according to its old policy, so only in the second pass.
        for policy in [Policy::Retain, Policy::Assign, Policy::Retain] {
            (0..key_count).for_each(|index| {
                owner.set_associated(get_association_key(index), Some(&value), policy)
            });
            check_alive(&value, "a change of policy")?;
        }
        (0..key_count).try_for_each(|index| {
            check_associated_value(&owner, get_association_key(index), &value, "adding keys")
        })
    }

    fn write(&self, _: &mut Worker) -> CheckResult {
        let (owner, last) = (self.0.create_object(), self.0.create_object());
        let retained = [&owner, &last].map(|object| objc::objc_retain(object));
        let first = self.0.create_with_callback(move |_| {
            let [owner, last] = retained;
            owner.set_associated(get_association_key(0), Some(&last), Policy::Retain);
            event::report_failure(check_associated_value(
                &owner,
                get_association_key(0),
                &last,
                "a set from -dealloc",
            ));
        });
        owner.set_associated(get_association_key(0), Some(&first), Policy::Retain);
        drop(first);
        owner.set_associated(
            get_association_key(0),
            Some(&self.0.create_object()),
            Policy::Retain,
        );
        check_associated_value(&owner, get_association_key(0), &last, "a set from -dealloc")
    }

    fn check_invariants(&self) -> CheckResult {
        self.0.check_live_count(0)
    }
}

/// Writers change an object's class, as key-value observing does, while its association and its
/// monitor are in use.
pub struct ClassChanges {
    owner: Strong,
    value: Strong,
    classes: [Class; 2],
}

impl ClassChanges {
    pub fn new() -> Self {
        let tracker = ObjectTracker::new();
        let (owner, value) = (tracker.create_object(), tracker.create_object());
        owner.set_associated(get_association_key(0), Some(&value), Policy::Retain);
        let classes = [tracker.class, tracker.create_subclass(&[])];
        Self {
            owner,
            value,
            classes,
        }
    }
}

impl Workload for ClassChanges {
    fn read(&self, _: &mut Worker) -> CheckResult {
        objc::objc_sync_enter(&self.owner);
        let result = check_associated_value(
            &self.owner,
            get_association_key(0),
            &self.value,
            "object_setClass",
        );
        ensure!(
            objc::objc_sync_exit(&self.owner) == 0,
            "object_setClass lost a monitor"
        );
        result
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        // SAFETY: both classes have the same layout.
        unsafe { objc::object_setClass(&self.owner, *worker.choose_random(&self.classes)) };
        Ok(())
    }
}

/// Objects that receive an association, a monitor and a weak reference, and are then deallocated.
pub struct ShortLivedObjects(pub &'static ObjectTracker);

impl ShortLivedObjects {
    /// Creates, uses and releases one object on the calling thread.
    pub fn run_lifecycle(&self) -> CheckResult {
        let (owner, value) = (self.0.create_object(), self.0.create_object());
        owner.set_associated(get_association_key(0), Some(&value), Policy::Retain);
        objc::objc_sync_enter(&owner);
        objc::objc_sync_exit(&owner);
        check_associated_value(&owner, get_association_key(0), &value, "@synchronized")?;
        let weak_value = Weak::from_object(&value);
        drop((value, owner));
        ensure!(
            weak_value.load().is_none(),
            "an associated object outlived its owner"
        );
        Ok(())
    }
}

impl Workload for ShortLivedObjects {
    fn read(&self, _: &mut Worker) -> CheckResult {
        self.run_lifecycle()
    }

    fn write(&self, _: &mut Worker) -> CheckResult {
        self.run_lifecycle()
    }

    fn check_invariants(&self) -> CheckResult {
        self.0.check_live_count(0)
    }

    fn list_required_evidence(&self) -> &'static [Evidence] {
        &[]
    }
}
