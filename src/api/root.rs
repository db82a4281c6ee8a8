//! `HotsendObject`, the root of classes that are defined in Rust.

use std::ffi::CStr;
use std::ptr;

use super::{ClassBuilder, Message, Object, Result, Retained};
use crate::abi::ClassHeader;
use crate::class::{Class, Id, Imp};
use crate::object;
use crate::selector::Sel;
use crate::sync::{Acquire, AtomicPtr, Release};

/// A class that is registered on first use.
///
/// Threads race to register it. With a `LazyLock`, they could block on a thread that was lost in a
/// `fork` (P7) or that is running a `+load` (P5).
pub(super) struct LazyClass {
    name: &'static str,
    register: fn(&str) -> Result<Class>,
    class: AtomicPtr<ClassHeader>,
}

impl LazyClass {
    pub const fn new(name: &'static str, register: fn(&str) -> Result<Class>) -> Self {
        Self {
            name,
            register,
            class: AtomicPtr::new(ptr::null_mut()),
        }
    }

    pub fn get_or_register(&self) -> Class {
        // SAFETY: `self.class` is null or the registered class that is stored below.
        // ORDERING: Acquire pairs with the Release store below.
        unsafe { Class::from_ptr(self.class.load(Acquire)) }.unwrap_or_else(|| {
            let class = (self.register)(self.name).or_else(|_| Class::named(self.name));
            let class = class.expect("class names with the prefix Hotsend are reserved");
            self.class.store(Class::as_ptr(class), Release);
            class
        })
    }
}

static ROOT: LazyClass = LazyClass::new("HotsendObject", |name| {
    Ok(*ClassBuilder::new_root(name)
        .with_lifecycle_methods()
        .register()?)
});

impl Class {
    /// Returns `HotsendObject`, the superclass that [`Class::define`] uses. It implements `+alloc`,
    /// `+new`, `-init`, `-class` and reference counting for compiled code.
    pub fn root() -> Class {
        ROOT.get_or_register()
    }
}

// Safe messages must not call these IMPs, so they are not registered as Rust functions
// (*checked-signatures*).

/// Sends `+allocWithZone:`, unless that has the default implementation.
extern "C-unwind" fn alloc(class: Class, _: Sel) -> Id {
    object::alloc(class, true)
}

extern "C-unwind" fn alloc_with_zone(class: Class, _: Sel) -> Id {
    object::create_instance(class, 0)
}

extern "C-unwind" fn new(class: Class, _: Sel) -> Id {
    object::alloc_init(class)
}

unsafe extern "C" fn retain(receiver: Id, _: Sel) -> Id {
    // SAFETY: the sender keeps `receiver` alive.
    unsafe { object::retain_directly(receiver) }
}

unsafe extern "C-unwind" fn release(receiver: Id, _: Sel) {
    // SAFETY: the sender transfers one reference to `receiver`.
    unsafe {
        if object::release_directly(receiver) {
            object::send_dealloc(receiver);
        }
    }
}

unsafe extern "C-unwind" fn autorelease(receiver: Id, _: Sel) -> Id {
    // SAFETY: the sender transfers one reference to `receiver`.
    unsafe { object::autorelease_directly(receiver) }
}

unsafe extern "C-unwind" fn dealloc(receiver: Id, _: Sel) {
    // SAFETY: the last reference to `receiver` has been released.
    unsafe { object::dispose_object(receiver) }
}

/// The IMP of marker methods, which the runtime only tests for presence.
extern "C" fn do_nothing(_: Id, _: Sel) {}

impl ClassBuilder<()> {
    /// Adds the allocation, reference-counting and deallocation methods of a root class.
    pub(crate) fn with_lifecycle_methods(mut self) -> Self {
        let methods: [(&CStr, &CStr, *const ()); _] = [
            (c"+alloc", c"@@:", alloc as _),
            (c"+allocWithZone:", c"@@:^v", alloc_with_zone as _),
            (c"+new", c"@@:", new as _),
            (c"+_TrivialAllocInit", c"v@:", do_nothing as _),
            (c"-retain", c"@@:", retain as _),
            (c"-release", c"v@:", release as _),
            (c"-autorelease", c"@@:", autorelease as _),
            (c"-dealloc", c"v@:", dealloc as _),
            (c"-_ARCCompliantRetainRelease", c"v@:", do_nothing as _),
        ];
        for (name, types, code) in methods {
            // SAFETY: each `code` has the signature `types` and accepts any instance or class.
            self = unsafe { self.add_raw_method(name, types, Imp::from_function(code)) };
        }
        let (init, class) = (
            Message::<(), Retained>::new("init"),
            Message::<(), Class>::new("class"),
        );
        // Classes inherit the root's instance methods, so `receiver` may be a class.
        self.add_untyped_method(&init, |receiver, ()| Retained::new(receiver))
            .add_untyped_method(&class, |receiver: &Object, ()| {
                receiver.as_class().unwrap_or_else(|| receiver.class())
            })
    }
}

/// Returns a copy of `bytes` that is valid until the current autorelease pool is drained.
pub fn copy_to_autoreleased_buffer(bytes: &[u8]) -> *const u8 {
    let owner = object::create_instance(Class::root(), bytes.len());
    assert!(
        !owner.is_nil(),
        "failed to allocate a result buffer of {} bytes",
        bytes.len()
    );
    // SAFETY: `owner` has `bytes.len()` extra bytes, and its reference is transferred to the pool.
    unsafe {
        let copy = owner.0.byte_add(Class::root().instance_size()).cast();
        ptr::copy_nonoverlapping(bytes.as_ptr(), copy, bytes.len());
        object::autorelease(owner);
        copy
    }
}
