//! Objects and blocks that have a liveness marker and are included in a live-object count.

use std::ffi::CStr;
use std::mem::{ManuallyDrop, offset_of};
use std::ptr;
use std::sync::atomic::{AtomicIsize, AtomicU64, Ordering::Relaxed};

use super::class_chain::{OBJECT_METHOD_TYPES, VOID_METHOD_TYPES};
use crate::event::{self, CheckResult, Failure, Verdict, ensure};
use crate::objc::{self, Class, Imp, Object, Pool, Sel, Strong, Variable};

/// The liveness marker: a value that is unlikely to occur in freed or reused memory.
const ALIVE_MAGIC: u64 = 0xA11C_E5ED_0B1E_C751;

/// A class whose instances are tracked, and the number of live instances and tracked blocks.
///
/// The count is `Relaxed`, because it is read only after the threads have been joined.
pub struct ObjectTracker {
    pub class: Class,
    live_count: AtomicIsize,
    accessor: Sel,
}

/// Marks its owner as live, and is dropped when the owner is deallocated.
struct LivenessToken {
    state: AtomicU64,
    tracker: &'static ObjectTracker,
}

impl LivenessToken {
    fn is_alive(&self) -> bool {
        self.state.load(Relaxed) == ALIVE_MAGIC
    }
}

impl Drop for LivenessToken {
    fn drop(&mut self) {
        self.state.store(0, Relaxed);
        self.tracker.live_count.fetch_sub(1, Relaxed);
    }
}

type DeallocCallback = Box<dyn FnOnce(&Object) + Send>;

#[repr(C)]
struct TrackedLayout {
    isa: usize,
    property: Variable,
    token: ManuallyDrop<LivenessToken>,
    on_dealloc: Option<DeallocCallback>,
}

fn as_layout_ptr(object: &Object) -> *mut TrackedLayout {
    ptr::with_exposed_provenance_mut(ptr::from_ref(object).addr())
}

/// `-dealloc` of tracked objects.
pub extern "C-unwind" fn dealloc(object: &Object, _: Sel) -> usize {
    if check_alive(object, "").is_err() {
        event::report_failure(Err(Failure::new(
            Verdict::Wrong,
            "an object was deallocated twice",
        )));
        return 0;
    }
    let layout = as_layout_ptr(object);
    // SAFETY: `object` is tracked and live, and after its last release no other thread accesses it.
    unsafe {
        if let Some(on_dealloc) = (*layout).on_dealloc.take() {
            on_dealloc(object);
        }
        ManuallyDrop::drop(&mut (*layout).token);
        objc::object_dispose(object);
    }
    0
}

extern "C-unwind" fn retain(object: &Object, _: Sel) -> usize {
    objc::objc_retain(object).into_address()
}

extern "C-unwind" fn release(object: &Object, _: Sel) -> usize {
    // SAFETY: the sender of `-release` owns the reference that is released here.
    unsafe { objc::objc_release(object) };
    0
}

extern "C-unwind" fn autorelease(object: &Object, sel: Sel) -> usize {
    objc::objc_autorelease(objc::objc_retain(object));
    release(object, sel);
    return_self(object, sel)
}

/// Checks that a tracked object, which `source` has just returned, has not been deallocated.
pub fn check_alive(object: &Object, source: &str) -> CheckResult {
    // SAFETY: a tracked object has a `TrackedLayout`. It is freed only if the runtime has the
    // use-after-free bug that this check detects.
    let alive = unsafe { (*as_layout_ptr(object)).token.is_alive() };
    ensure!(
        alive,
        "{source} returned an object that had been deallocated"
    );
    Ok(())
}

impl ObjectTracker {
    /// Creates a root class that delegates reference counting to the runtime, as GNUstep's does.
    pub fn new() -> &'static Self {
        let class = Class::new(None);
        add_methods(
            class,
            &[
                (c"dealloc", Imp(dealloc)),
                (c"retain", Imp(retain)),
                (c"release", Imp(release)),
                (c"autorelease", Imp(autorelease)),
                (c"_ARCCompliantRetainRelease", Imp(return_self)),
            ],
        );
        let accessor = Sel::from_name(c"property");
        // Send the first message now, so that no suite races class initialization by accident.
        class.metaclass().define_method(accessor, 0);
        class.as_object().send(accessor);
        Box::leak(Box::new(Self {
            class,
            live_count: AtomicIsize::new(0),
            accessor,
        }))
    }

    fn create_token(&'static self) -> LivenessToken {
        self.live_count.fetch_add(1, Relaxed);
        LivenessToken {
            state: AtomicU64::new(ALIVE_MAGIC),
            tracker: self,
        }
    }

    /// Creates a tracked object.
    pub fn create_object(&'static self) -> Strong {
        self.create_instance(self.class, None)
    }

    /// Creates a tracked object whose `-dealloc` runs `on_dealloc`.
    pub fn create_with_callback(
        &'static self,
        on_dealloc: impl FnOnce(&Object) + Send + 'static,
    ) -> Strong {
        self.create_instance(self.class, Some(Box::new(on_dealloc)))
    }

    /// Creates a tracked instance of `class`, which is `self.class` or a subclass of it.
    pub fn create_instance(
        &'static self,
        class: Class,
        on_dealloc: Option<DeallocCallback>,
    ) -> Strong {
        let object = Strong::new(class, size_of::<TrackedLayout>());
        let layout = as_layout_ptr(&object);
        // SAFETY: `class` has no ivars, so the extra bytes follow `isa`. `object` is not shared.
        unsafe {
            (&raw mut (*layout).token).write(ManuallyDrop::new(self.create_token()));
            (&raw mut (*layout).on_dealloc).write(on_dealloc);
        }
        object
    }

    /// Creates a tracked heap block, which returns `number` while it is live.
    pub fn create_block(&'static self, number: usize) -> Strong {
        let token = self.create_token();
        objc::create_block(move || if token.is_alive() { number } else { !number })
    }

    /// Checks that exactly `expected` tracked objects and blocks are live.
    pub fn check_live_count(&self, expected: isize) -> CheckResult {
        let excess_count = self.live_count.load(Relaxed) - expected;
        ensure!(
            excess_count <= 0,
            "objects were never released: {excess_count}"
        );
        ensure!(
            excess_count >= 0,
            "objects were over-released: {}",
            -excess_count
        );
        Ok(())
    }

    /// Creates a tracked object with an atomic object property.
    pub fn create_property(&'static self) -> Property {
        Property {
            owner: self.create_object(),
            accessor: self.accessor,
        }
    }

    /// Creates a subclass with `methods`, which are `NSObject` methods that take no argument.
    pub fn create_subclass(&self, methods: &[(&CStr, Imp)]) -> Class {
        let class = Class::new(Some(self.class));
        add_methods(class, methods);
        class
    }
}

fn add_methods(class: Class, methods: &[(&CStr, Imp)]) {
    for &(name, imp) in methods {
        let returns_void = [c"dealloc", c"release"].contains(&name);
        let types = if returns_void {
            VOID_METHOD_TYPES
        } else {
            OBJECT_METHOD_TYPES
        };
        class.add_method_with_types(Sel::from_name(name), imp, types);
    }
}

/// An atomic `retain` or `copy` property, accessed through the runtime functions that clang calls.
pub struct Property {
    pub owner: Strong,
    accessor: Sel,
}

impl Property {
    const OFFSET: usize = offset_of!(TrackedLayout, property);

    pub fn get<'pool>(&self, _pool: &'pool Pool) -> Option<&'pool Object> {
        // SAFETY: `OFFSET` is the offset of an object ivar of `owner`, and an atomic getter
        // autoreleases its result into `_pool`.
        unsafe { objc::objc_getProperty(&self.owner, self.accessor, Self::OFFSET, true).as_ref() }
    }

    pub fn set(&self, value: Option<&Object>) {
        // SAFETY: `OFFSET` is the offset of an object ivar of `owner`.
        unsafe { objc::objc_setProperty_atomic(&self.owner, self.accessor, value, Self::OFFSET) }
    }

    pub fn set_copy(&self, value: &Object) {
        let (owner, offset) = (&self.owner, Self::OFFSET);
        // SAFETY: `offset` is the offset of an object ivar of `owner`.
        unsafe { objc::objc_setProperty_atomic_copy(owner, self.accessor, Some(value), offset) }
    }

    /// Stores `value` directly in the ivar, which must be nil, without sending it any message.
    pub fn store_directly(&self, value: &'static Object) {
        // SAFETY: `self.owner` is a strong reference to an object with a `TrackedLayout`.
        unsafe { &(*as_layout_ptr(&self.owner)).property }.store_directly(value);
    }
}

impl Drop for Property {
    fn drop(&mut self) {
        self.set(None);
    }
}

/// No-op `-retain` or `-release` for an object with custom reference counting that is never freed.
pub extern "C-unwind" fn return_self(object: &Object, _: Sel) -> usize {
    ptr::from_ref(object).expose_provenance()
}
