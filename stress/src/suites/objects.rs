//! Reference counts, autorelease pools, monitors, atomic properties and exceptions.

use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{hint, thread};

use super::tracked::{ObjectTracker, Property, check_alive};
use crate::context::{SuiteContext, Worker, Workload};
use crate::event::{CheckResult, ensure};
use crate::evidence::Evidence;
use crate::objc::{self, Class, Imp, Object, Pool, Sel};

/// Every thread retains and releases one object, and any thread may perform the last release.
pub fn race_retain_release(context: &SuiteContext) -> CheckResult {
    let tracker = ObjectTracker::new();
    context.run_rounds(usize::MAX, || {
        let object = tracker.create_object();
        let references =
            (0..context.settings.threads).map(|_| Some(objc::objc_retain(&object)).into());
        let references: Vec<Mutex<_>> = references.collect();
        drop(object);
        context.race_threads(|worker| {
            let reference = references[worker.index].lock().unwrap().take().unwrap();
            (0..200).try_for_each(|_| check_alive(&objc::objc_retain(&reference), "objc_retain"))
        });
        tracker.check_live_count(0)
    })
}

/// Autorelease pools that grow by several pages while they are being popped.
pub struct Pools(pub &'static ObjectTracker);

impl Pools {
    /// Autoreleases an object whose `-dealloc` autoreleases `extra_count` more. Each object holds a
    /// clone of `token`, whose strong count therefore tracks the live objects.
    pub fn autorelease_objects(&self, extra_count: usize, token: &Arc<()>) {
        let (pools, token) = (Self(self.0), token.clone());
        objc::objc_autorelease(self.0.create_with_callback(move |_| {
            (0..extra_count).for_each(|_| pools.autorelease_objects(0, &token));
        }));
    }

    fn check_nested_pools(&self, extra_count: usize) -> CheckResult {
        let (outer, inner) = (Arc::new(()), Arc::new(()));
        Pool::with_new(|_| {
            self.autorelease_objects(extra_count, &outer);
            Pool::with_new(|_| self.autorelease_objects(extra_count, &inner));
            ensure!(
                Arc::strong_count(&outer) == 2,
                "a pop released an outer pool's object"
            );
            Ok(())
        })?;
        let unreleased_count = Arc::strong_count(&outer) + Arc::strong_count(&inner) - 2;
        ensure!(
            unreleased_count == 0,
            "a pop left objects unreleased: {unreleased_count}"
        );
        Ok(())
    }
}

impl Workload for Pools {
    fn read(&self, _: &mut Worker) -> CheckResult {
        self.check_nested_pools(0)
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        let max_count = if worker.rng.u8(..32) == 0 { 2000 } else { 8 };
        self.check_nested_pools(worker.rng.usize(..max_count))
    }

    fn check_invariants(&self) -> CheckResult {
        self.0.check_live_count(0)
    }

    fn list_required_evidence(&self) -> &'static [Evidence] {
        &[Evidence::Write]
    }
}

/// `@synchronized` on a new object and on a class. Writers enter the monitor recursively.
pub struct Monitors([(&'static Object, AtomicUsize); 2]);

impl Monitors {
    pub fn new(class: Class) -> Self {
        Self([class.create_instance(), class.as_object()].map(|object| (object, 0.into())))
    }

    fn check_mutual_exclusion(&self, worker: &mut Worker, depth: usize) -> CheckResult {
        let (object, owner_count) = worker.choose_random(&self.0);
        for _ in 0..depth {
            ensure!(objc::objc_sync_enter(object) == 0, "objc_sync_enter failed");
        }
        let mut is_exclusive = true;
        for _ in 0..depth {
            // `Relaxed`, so that only the monitor orders these accesses.
            is_exclusive &= owner_count.fetch_add(1, Relaxed) == 0;
            match worker.rng.u8(..) {
                0 => thread::yield_now(),
                _ => hint::spin_loop(),
            }
            owner_count.fetch_sub(1, Relaxed);
            ensure!(
                objc::objc_sync_exit(object) == 0,
                "objc_sync_exit failed on the thread that owns the monitor"
            );
        }
        ensure!(
            is_exclusive,
            "two threads were inside @synchronized on one object"
        );
        Ok(())
    }
}

impl Workload for Monitors {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        self.check_mutual_exclusion(worker, 1)
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        self.check_mutual_exclusion(worker, 2)
    }

    fn list_required_evidence(&self) -> &'static [Evidence] {
        &[]
    }
}

/// Races the getter of an atomic object property with its setter.
pub struct Properties {
    tracker: &'static ObjectTracker,
    property: Property,
}

impl Properties {
    pub fn new() -> Self {
        let tracker = ObjectTracker::new();
        let property = tracker.create_property();
        property.set(Some(&tracker.create_object()));
        Self { tracker, property }
    }
}

impl Workload for Properties {
    fn read(&self, _: &mut Worker) -> CheckResult {
        Pool::with_new(|pool| {
            let value = self.property.get(pool);
            ensure!(
                value.is_some(),
                "an atomic getter returned nil for a non-nil property"
            );
            value.map_or(Ok(()), |value| check_alive(value, "an atomic getter"))
        })
    }

    fn write(&self, _: &mut Worker) -> CheckResult {
        self.property.set(Some(&self.tracker.create_object()));
        Ok(())
    }

    fn check_invariants(&self) -> CheckResult {
        self.tracker.check_live_count(2)
    }
}

/// Races the getter of an atomic struct property with its setter. All of its words are equal.
#[derive(Default)]
pub struct Structs([AtomicUsize; Self::WORD_COUNT]);

impl Structs {
    const WORD_COUNT: usize = 24;
}

impl Workload for Structs {
    fn read(&self, _: &mut Worker) -> CheckResult {
        let mut copy = [0_usize; Self::WORD_COUNT];
        let (destination, source) = (copy.as_mut_ptr().cast(), self.0.as_ptr().cast());
        // SAFETY: both buffers have `size_of::<Self>()` bytes, and `self.0` is accessed only
        // through the atomic struct accessors.
        unsafe {
            objc::objc_getPropertyStruct(destination, source, size_of::<Self>(), true, false)
        };
        ensure!(
            copy == [copy[0]; Self::WORD_COUNT],
            "objc_getPropertyStruct returned a torn value"
        );
        Ok(())
    }

    fn write(&self, worker: &mut Worker) -> CheckResult {
        let value = [worker.rng.usize(..); Self::WORD_COUNT];
        let (destination, source) = (self.0.as_ptr().cast_mut().cast(), value.as_ptr().cast());
        // SAFETY: both buffers have `size_of::<Self>()` bytes, and `self.0` is accessed only
        // through the atomic struct accessors.
        unsafe {
            objc::objc_setPropertyStruct(destination, source, size_of::<Self>(), true, false)
        };
        Ok(())
    }
}

/// A method that throws its receiver.
pub extern "C-unwind" fn throw_self(receiver: &Object, _: Sel) -> usize {
    objc::objc_exception_throw(receiver);
    0
}

/// Threads throw through a send and catch. Readers throw per-thread objects; writers share one.
pub struct Exceptions {
    objects: Vec<&'static Object>,
    sel: Sel,
}

impl Exceptions {
    pub fn new(threads: usize) -> Self {
        let (class, sel) = (Class::new(None), Sel::from_name(c"throwSelf"));
        class.add_method(sel, Imp(throw_self));
        let objects = (0..threads).map(|_| class.create_instance()).collect();
        Self { objects, sel }
    }

    fn throw_and_catch(&self, object: &Object) -> CheckResult {
        let caught = objc::catch_exception(&|| _ = object.send(self.sel));
        ensure!(
            caught == Some(ptr::from_ref(object)),
            "a catch handler did not receive the thrown object"
        );
        Ok(())
    }
}

impl Workload for Exceptions {
    fn read(&self, worker: &mut Worker) -> CheckResult {
        self.throw_and_catch(self.objects[worker.index])
    }

    fn write(&self, _: &mut Worker) -> CheckResult {
        self.throw_and_catch(self.objects[0])
    }

    fn list_required_evidence(&self) -> &'static [Evidence] {
        &[]
    }
}
