//! Accessors for the metadata that clang emits for gnustep-2.0 and gnustep-2.2.
//!
//! Images are never unloaded, so every pointer in these structs is `'static`. Values of these
//! types are reachable only from the pointer that an image passes to `__objc_load`, which is why
//! their accessors are safe.

use std::ffi::{CStr, c_void};
use std::{ptr, slice};

use super::layout::gnustep2::{DescriptionListHeader, IVAR_OWNERSHIP_MASK, IvarListHeader};
use super::list::{List, ListHeader};
use super::{ClassHeader, Loaded, layout};
use crate::sync::Relaxed;

pub type Image = layout::gnustep2::Image<Loaded>;
pub type Class = layout::gnustep2::Class<Loaded>;
pub type Category = layout::gnustep2::Category<Loaded>;
pub type Protocol = layout::gnustep2::Protocol<Loaded>;
pub type Method = layout::gnustep2::Method<Loaded>;
pub type Description = layout::gnustep2::Description<Loaded>;
pub type Ivar = layout::gnustep2::Ivar<Loaded>;
pub type Property = layout::gnustep2::Property<Loaded>;
pub type MethodListHeader = layout::gnustep2::MethodListHeader<Loaded>;
pub type PropertyListHeader = layout::gnustep2::PropertyListHeader<Loaded>;
pub type ProtocolListHeader = layout::gnustep2::ProtocolListHeader<Loaded>;

/// The bounds of a linker section. All-zero placeholders can be anywhere in it.
#[repr(C)]
pub struct Section<T>(*const T, *const T);

impl<T> Section<T> {
    pub fn entries(&self) -> &'static [T] {
        if self.0.is_null() {
            return &[];
        }
        // SAFETY: the linker put an array of `T` between the two symbols.
        unsafe { slice::from_raw_parts(self.0, self.1.offset_from_unsigned(self.0)) }
    }
}

impl Class {
    pub fn metaclass(&self) -> &'static Class {
        // SAFETY: clang points a class's `isa` at its metaclass struct.
        unsafe { &*self.header.isa.load(Relaxed).cast() }
    }

    /// Returns the superclass, which also has this ABI's layout unless it is already linked.
    pub fn superclass(&self) -> Option<&'static ClassHeader> {
        // SAFETY: the dynamic linker stored the address of a class struct, or null.
        unsafe { self.header.superclass.load(Relaxed).as_ref() }
    }

    pub fn ivars(&self) -> List<IvarListHeader> {
        self.header.ivar_list()
    }

    pub fn methods(&self) -> List<MethodListHeader> {
        self.header.method_list()
    }
}

impl Protocol {
    /// # Safety
    ///
    /// `protocol` must be null, or have a name pointer at the offset of `Protocol::name`.
    pub unsafe fn read_name(protocol: *const c_void) -> Option<&'static CStr> {
        // SAFETY: `protocol` is not null, and only `name` is read, which the caller guarantees.
        (!protocol.is_null()).then(|| unsafe { (*protocol.cast::<Protocol>()).name.get() })?
    }
}

impl Ivar {
    /// Returns the ownership code: 0 for none, 1 for strong, 2 for weak and 3 for unretained.
    pub fn ownership(&self) -> u32 {
        self.flags & IVAR_OWNERSHIP_MASK
    }

    pub fn align(&self) -> usize {
        1 << (self.flags >> 3 & 0x3f)
    }
}

impl ListHeader for MethodListHeader {
    type Entry = Method;
    fn read_layout(&self) -> (usize, usize, *const Self) {
        (self.count as usize, self.stride, self.next)
    }
}

impl ListHeader for IvarListHeader {
    type Entry = Ivar;
    fn read_layout(&self) -> (usize, usize, *const Self) {
        (self.count as usize, self.stride, ptr::null())
    }
}

impl ListHeader for PropertyListHeader {
    type Entry = Property;
    fn read_layout(&self) -> (usize, usize, *const Self) {
        (self.count as usize, self.stride as usize, self.next)
    }
}

impl ListHeader for DescriptionListHeader {
    type Entry = Description;
    fn read_layout(&self) -> (usize, usize, *const Self) {
        (self.count as usize, self.stride as usize, ptr::null())
    }
}
