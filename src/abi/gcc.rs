//! Accessors for the metadata of GCC's ABI.
//!
//! Images are never unloaded, so every pointer in these structs is `'static`. Values of these
//! types are reachable only from the pointer that a module passes to `__objc_exec_class`, which
//! is why their accessors are safe.

use std::ffi::CStr;
use std::sync::atomic::AtomicPtr;
use std::{ptr, slice};

use super::layout::gcc::CountedListHeader;
use super::list::{ImageString, List, ListHeader};
use super::{ClassHeader, Loaded, layout};
use crate::selector;
use crate::sync::Relaxed;

pub type Module = layout::gcc::Module<Loaded>;
pub type Class = layout::gcc::Class<Loaded>;
pub type Category = layout::gcc::Category<Loaded>;
pub type Protocol = layout::gcc::Protocol<Loaded>;
pub type Description = layout::gcc::Description<Loaded>;
pub type Method = layout::gcc::Method<Loaded>;
pub type Ivar = layout::gcc::Ivar<Loaded>;
pub type MethodListHeader = layout::gcc::MethodListHeader<Loaded>;
type Symbols = layout::gcc::Symbols<Loaded>;

/// Returns the entries of the array at `first` that precede the first whose first word is zero.
///
/// # Safety
///
/// `first` must be null, or point to a null-terminated array in a loaded image.
unsafe fn read_null_terminated<T>(first: *const T) -> &'static [T] {
    if first.is_null() {
        return &[];
    }
    // SAFETY: `first` points to a null-terminated array, and no read goes past the terminator.
    unsafe {
        let is_entry = |&index: &usize| *first.add(index).cast::<usize>() != 0;
        slice::from_raw_parts(first, (0..).take_while(is_entry).count())
    }
}

impl Module {
    fn symbols(&self) -> &'static Symbols {
        // SAFETY: the compiler emits a valid `symbols` pointer in every module.
        unsafe { &*self.symbols }
    }

    /// # Safety
    ///
    /// At least `skip + count` pointer-sized `T`s must follow the `Symbols` struct.
    unsafe fn read_definitions<T>(&self, skip: usize, count: u16) -> &'static [T] {
        // SAFETY: the caller guarantees that `skip + count` values of `T` follow `Symbols`.
        unsafe { slice::from_raw_parts(self.symbols.add(1).cast::<T>().add(skip), count.into()) }
    }

    pub fn selectors(&self) -> &'static [selector::SelectorRecord] {
        // SAFETY: `selectors` is null, or an array terminated by a record with a null name.
        unsafe { read_null_terminated(self.symbols().selectors) }
    }

    pub fn classes(&self) -> &'static [&'static Class] {
        // SAFETY: `class_count` class pointers directly follow `Symbols`.
        unsafe { self.read_definitions(0, self.symbols().class_count) }
    }

    pub fn categories(&self) -> &'static [&'static Category] {
        // SAFETY: `category_count` category pointers follow the class pointers.
        unsafe { self.read_definitions(self.classes().len(), self.symbols().category_count) }
    }

    pub fn instances(&self) -> &'static [Instances] {
        // SAFETY: the pointer after the categories is null, or points to a null-terminated array.
        unsafe {
            read_null_terminated(
                self.read_definitions(self.classes().len() + self.categories().len(), 1)[0],
            )
        }
    }
}

/// The static instances of one class: constant strings, or `@protocol` objects.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Instances(*const ImageString);

// SAFETY: the pointer refers to a list in an image, which is never modified or unloaded.
unsafe impl Send for Instances {}

impl Instances {
    pub fn class_name(self) -> &'static CStr {
        // SAFETY: the first element of the list is the class name.
        unsafe { (*self.0).get_or_empty() }
    }

    /// Returns the `isa` field of each instance.
    pub fn isa_fields(self) -> &'static [&'static AtomicPtr<ClassHeader>] {
        // SAFETY: a null-terminated array of object pointers follows the class name.
        unsafe { read_null_terminated(self.0.add(1).cast()) }
    }

    /// Returns the instances, or `None` if their class is not `Protocol`.
    pub fn protocols(self) -> Option<&'static [&'static Protocol]> {
        // SAFETY: a null-terminated array of pointers to protocols follows the class name.
        (self.class_name() == c"Protocol")
            .then(|| unsafe { read_null_terminated(self.0.add(1).cast()) })
    }
}

impl Class {
    pub fn metaclass(&self) -> &'static Class {
        // SAFETY: a class's `isa` points to its metaclass struct.
        unsafe { &*self.header.isa.load(Relaxed).cast() }
    }

    /// # Safety
    ///
    /// The class must not be linked yet: linking replaces the superclass name with a pointer.
    pub unsafe fn superclass_name(&self) -> Option<&'static CStr> {
        ImageString(self.header.superclass.load(Relaxed).cast()).get()
    }

    pub fn ivars(&self) -> List<CountedListHeader<Ivar>> {
        self.header.ivar_list()
    }

    pub fn methods(&self) -> List<MethodListHeader> {
        self.header.method_list()
    }
}

impl ListHeader for MethodListHeader {
    type Entry = Method;
    fn read_layout(&self) -> (usize, usize, *const Self) {
        (self.count as usize, size_of::<Method>(), self.next)
    }
}

impl<T: 'static> ListHeader for CountedListHeader<T> {
    type Entry = T;
    fn read_layout(&self) -> (usize, usize, *const Self) {
        (self.count as usize, size_of::<T>(), ptr::null())
    }
}
