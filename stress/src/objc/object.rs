//! Objects, strong and weak references, and autorelease pools.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{fmt, mem};

use super::functions::*;
use super::{Class, Sel};

/// The header of an object that the runtime owns. Equality compares addresses.
#[repr(C)]
pub struct Object {
    isa: AtomicPtr<Object>,
}

impl Object {
    /// Sends `sel` the way that code compiled for this runtime does.
    #[inline]
    pub fn send(&self, sel: Sel) -> usize {
        if Function::objc_msgSend.is_exported() {
            objc_msgSend(self, sel)
        } else {
            objc_msg_lookup(self, sel).0(self, sel)
        }
    }

    /// Sends `sel` as a `super` send whose lookup starts at `class`.
    pub fn send_super(&self, class: Class, sel: Sel) -> usize {
        objc_msg_lookup_super(&Super(self, class), sel).0(self, sel)
    }

    /// Returns the object's class pointer.
    pub fn isa(&self) -> Class {
        // SAFETY: an object starts with a pointer to its class.
        unsafe { mem::transmute::<*mut Object, Class>(self.isa.load(Relaxed)) }
    }

    /// Calls `objc_setAssociatedObject`.
    pub fn set_associated(&self, key: usize, value: Option<&Object>, policy: Policy) {
        objc_setAssociatedObject(self, key, value, policy);
    }

    /// Returns the associated object for `key`. Either its policy is atomic, so that `_pool` keeps
    /// it alive, or no other thread may be modifying the association.
    pub fn get_associated<'pool>(&self, key: usize, _pool: &'pool Pool) -> Option<&'pool Object> {
        // SAFETY: the getter returns nil or an object that it has retained and autoreleased.
        unsafe { objc_getAssociatedObject(self, key).as_ref() }
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl Eq for Object {}

impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{self:p}")
    }
}

/// `struct objc_super`.
#[repr(C)]
pub struct Super<'a>(&'a Object, Class);

/// The ownership policy of an association. An `Assign` value is not retained, so is only compared.
#[derive(Clone, Copy)]
#[repr(usize)]
pub enum Policy {
    Assign = 0,
    Retain = 0o1401,
    Copy = 0o1403,
}

/// An owned (+1) reference to an object.
#[repr(transparent)]
pub struct Strong(NonNull<Object>);

// SAFETY: any thread may release an object.
unsafe impl Send for Strong {}
// SAFETY: `&Strong` exposes only `&Object`, which is `Sync`.
unsafe impl Sync for Strong {}

impl Strong {
    /// Creates an instance of `class` with `extra_bytes` additional zeroed bytes.
    pub fn new(class: Class, extra_bytes: usize) -> Self {
        Self(class_createInstance(class, extra_bytes).into())
    }

    /// Returns the object's address without releasing it, as a method that returns +1 does.
    pub fn into_address(self) -> usize {
        mem::ManuallyDrop::new(self).0.addr().get()
    }
}

impl Deref for Strong {
    type Target = Object;

    fn deref(&self) -> &Object {
        // SAFETY: `self` owns a reference, which keeps the object allocated.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Strong {
    fn drop(&mut self) {
        // SAFETY: `self` owns the reference that is released here.
        unsafe { objc_release(self.0.as_ptr()) }
    }
}

/// A word that the runtime reads and writes: a weak variable or a property's ivar.
#[derive(Default)]
#[repr(transparent)]
pub struct Variable(AtomicPtr<Object>);

impl Variable {
    /// Stores `object` without calling the runtime. No other thread may be using the variable.
    pub fn store_directly(&self, object: &'static Object) {
        self.0.store(ptr::from_ref(object).cast_mut(), Relaxed);
    }
}

/// A `__weak` variable. It is boxed because the runtime registers its address.
#[derive(Default)]
pub struct Weak(Box<Variable>);

impl Weak {
    /// Creates a variable that refers to `object`.
    pub fn from_object(object: &Object) -> Self {
        let weak = Self::default();
        weak.store(Some(object));
        weak
    }

    /// Calls `objc_storeWeak`.
    pub fn store(&self, object: Option<&Object>) {
        // SAFETY: the variable was initialized to nil, and is destroyed before it is freed.
        unsafe { objc_storeWeak(&self.0, object) }
    }

    /// Calls `objc_loadWeakRetained`.
    pub fn load(&self) -> Option<Strong> {
        // SAFETY: only the runtime's weak reference functions have modified the variable.
        unsafe { objc_loadWeakRetained(&self.0) }
    }
}

impl Drop for Weak {
    fn drop(&mut self) {
        // SAFETY: only the runtime's weak reference functions have modified the variable, and
        // `&mut self` excludes concurrent use.
        unsafe { objc_destroyWeak(&self.0) }
    }
}

/// An autorelease pool of the calling thread.
pub struct Pool(*mut c_void);

impl Pool {
    /// Runs `body` inside a new pool.
    pub fn with_new<R>(body: impl FnOnce(&Self) -> R) -> R {
        body(&Self(objc_autoreleasePoolPush()))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: this thread pushed the token, and `with_new` pops pools in LIFO order.
        unsafe { objc_autoreleasePoolPop(self.0) }
    }
}
