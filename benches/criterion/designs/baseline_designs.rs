//! Baselines: a method hash map per class under each common synchronization scheme, and plain
//! trait objects.

use std::hint::black_box;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, LazyLock, Mutex, RwLock};

use arc_swap::ArcSwap;
use crossbeam_epoch::{Atomic, Owned};
use rustc_hash::FxHashMap;
use seize::{Collector, Guard, reclaim};

use crate::{DispatchDesign, SwizzlableDesign};

type Method = fn(i64) -> i64;
type MethodMap = FxHashMap<usize, Method>;

fn increment_value(n: i64) -> i64 {
    n + 1
}

/// A thread-safe method map of one class. The read guard is dropped before the method is called.
pub trait SharedMethodMap: Sync + 'static {
    const NAME: &str;

    fn new(methods: MethodMap) -> Self;
    fn read<R>(&self, read: impl FnOnce(&MethodMap) -> R) -> R;
    /// Maps `selector` to `method`. Only one thread calls this.
    fn insert_method(&self, selector: usize, method: Method);

    fn clone_with_method(&self, selector: usize, method: Method) -> MethodMap {
        let mut methods = self.read(MethodMap::clone);
        methods.insert(selector, method);
        methods
    }
}

pub struct MutexMap(Mutex<MethodMap>);

impl SharedMethodMap for MutexMap {
    const NAME: &str = "Mutex";

    fn new(methods: MethodMap) -> Self {
        Self(methods.into())
    }

    fn read<R>(&self, read: impl FnOnce(&MethodMap) -> R) -> R {
        read(&self.0.lock().unwrap())
    }

    fn insert_method(&self, selector: usize, method: Method) {
        self.0.lock().unwrap().insert(selector, method);
    }
}

pub struct RwLockMap(RwLock<MethodMap>);

impl SharedMethodMap for RwLockMap {
    const NAME: &str = "RwLock";

    fn new(methods: MethodMap) -> Self {
        Self(methods.into())
    }

    fn read<R>(&self, read: impl FnOnce(&MethodMap) -> R) -> R {
        read(&self.0.read().unwrap())
    }

    fn insert_method(&self, selector: usize, method: Method) {
        self.0.write().unwrap().insert(selector, method);
    }
}

pub struct ArcSwapMap(ArcSwap<MethodMap>);

impl SharedMethodMap for ArcSwapMap {
    const NAME: &str = "ArcSwap";

    fn new(methods: MethodMap) -> Self {
        Self(ArcSwap::from_pointee(methods))
    }

    fn read<R>(&self, read: impl FnOnce(&MethodMap) -> R) -> R {
        read(&self.0.load())
    }

    fn insert_method(&self, selector: usize, method: Method) {
        self.0
            .store(Arc::new(self.clone_with_method(selector, method)));
    }
}

static COLLECTOR: LazyLock<Collector> = LazyLock::new(Collector::new);

pub struct SeizeMap(AtomicPtr<MethodMap>);

impl SharedMethodMap for SeizeMap {
    const NAME: &str = "seize";

    fn new(methods: MethodMap) -> Self {
        Self(Box::into_raw(methods.into()).into())
    }

    fn read<R>(&self, read: impl FnOnce(&MethodMap) -> R) -> R {
        let guard = COLLECTOR.enter();
        // SAFETY: the pointer is never null, and `guard` defers reclamation of a retired map.
        read(unsafe { &*guard.protect(&self.0, Acquire) })
    }

    fn insert_method(&self, selector: usize, method: Method) {
        let new_map = Box::into_raw(self.clone_with_method(selector, method).into());
        // SAFETY: the old map was boxed, and the swap has unlinked it.
        unsafe { COLLECTOR.retire(self.0.swap(new_map, AcqRel), reclaim::boxed) }
    }
}

pub struct EpochMap(Atomic<MethodMap>);

impl SharedMethodMap for EpochMap {
    const NAME: &str = "crossbeam epoch";

    fn new(methods: MethodMap) -> Self {
        Self(Atomic::new(methods))
    }

    fn read<R>(&self, read: impl FnOnce(&MethodMap) -> R) -> R {
        let guard = crossbeam_epoch::pin();
        // SAFETY: the pointer is never null, and `guard` defers reclamation of a retired map.
        read(unsafe { self.0.load(Acquire, &guard).deref() })
    }

    fn insert_method(&self, selector: usize, method: Method) {
        let (new_map, guard) = (
            Owned::new(self.clone_with_method(selector, method)),
            crossbeam_epoch::pin(),
        );
        // SAFETY: the swap has unlinked the old map.
        unsafe { guard.defer_destroy(self.0.swap(new_map, AcqRel, &guard)) }
    }
}

/// One object per class. A class's map contains all its methods, including inherited ones.
pub struct MethodTables<S: 'static>(Vec<&'static &'static S>);

fn leak_value<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl<S: SharedMethodMap> DispatchDesign for MethodTables<S> {
    const NAME: &str = S::NAME;

    type Message = (&'static &'static S, usize);

    fn new(class_count: usize, selector_count: usize) -> Self {
        let methods = MethodMap::from_iter(
            (0..selector_count).map(|selector| (selector, increment_value as Method)),
        );
        Self(
            (0..class_count)
                .map(|_| leak_value(leak_value(S::new(methods.clone()))))
                .collect(),
        )
    }

    fn create_message(&self, class_index: usize, selector: usize) -> Self::Message {
        (self.0[class_index], selector)
    }

    #[inline]
    fn send_message(&self, (object, selector): Self::Message, n: i64) -> i64 {
        object.read(|methods| methods[&selector])(n)
    }
}

impl<S: SharedMethodMap> SwizzlableDesign for MethodTables<S> {
    /// Updates each class in sequence. Unlike in hotsend, the update is not atomic across classes.
    fn swizzle_method(&self) {
        self.0
            .iter()
            .for_each(|object| object.insert_method(0, increment_value));
    }
}

pub trait Counter: Sync {
    fn increment_value(&self, n: i64) -> i64;
}

impl Counter for u8 {
    fn increment_value(&self, n: i64) -> i64 {
        increment_value(n)
    }
}

/// The lower bound: the compiler resolves the selector, and methods cannot be replaced.
pub struct TraitObjects;

impl DispatchDesign for TraitObjects {
    const NAME: &str = "dyn Trait";

    type Message = &'static dyn Counter;

    fn new(_: usize, _: usize) -> Self {
        Self
    }

    fn create_message(&self, _: usize, _: usize) -> Self::Message {
        black_box(&0_u8)
    }

    #[inline]
    fn send_message(&self, counter: Self::Message, n: i64) -> i64 {
        counter.increment_value(n)
    }
}
