//! The string and list types of compiled images that are common to all ABIs.

use std::ffi::{CStr, c_char};
use std::iter;

use super::gnustep2::Section;
use super::{ClassHeader, Loaded, layout};
use crate::selector::SelectorRecord;
use crate::sync::Relaxed;

impl layout::PointerTypes for Loaded {
    type Pointer<T: 'static> = *const T;
    type Ref<T: 'static> = &'static T;
    type NullableRef<T: 'static> = Option<&'static T>;
    type String = ImageString;
    type List<H: 'static> = List<H>;
    type Section<T: 'static> = Section<T>;
    type Selector = SelectorRecord;
}

const _: () = assert!(size_of::<SelectorRecord>() == size_of::<layout::Selector>());

/// A nullable pointer to a C string in an image.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ImageString(pub(super) *const c_char);

// SAFETY: the pointer is null or refers to an immutable string in an image.
unsafe impl Sync for ImageString {}

impl ImageString {
    pub fn get(self) -> Option<&'static CStr> {
        // SAFETY: the pointer is not null, and compilers emit NUL-terminated strings.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    pub fn get_or_empty(self) -> &'static CStr {
        self.get().unwrap_or_default()
    }
}

/// The header of a list. The entries directly follow it in memory.
pub trait ListHeader: Sized + 'static {
    type Entry: 'static;
    /// Returns the entry count, the stride in bytes, and the pointer to the next list.
    fn read_layout(&self) -> (usize, usize, *const Self);
}

/// A nullable pointer to a list in an image.
#[repr(transparent)]
pub struct List<H>(*const H);

// SAFETY: the pointer is null or refers to an immutable list in an image.
unsafe impl<H> Sync for List<H> {}

impl<H: ListHeader> List<H> {
    pub fn iter(&self) -> impl Iterator<Item = &'static H::Entry> + use<H> {
        let non_null = |header: *const H| (!header.is_null()).then_some(header);
        // SAFETY: a non-null list pointer points to the list's header.
        let read_layout = |header: *const H| unsafe { (*header).read_layout() };
        iter::successors(non_null(self.0), move |&header| {
            non_null(read_layout(header).2)
        })
        .flat_map(move |header| {
            let (count, stride, _) = read_layout(header);
            // SAFETY: the header is followed by `count` entries, `stride` bytes apart.
            (0..count).map(move |index| unsafe { &*header.add(1).byte_add(index * stride).cast() })
        })
    }
}

pub type ProtocolListHeader<P> = layout::ProtocolListHeader<P, Loaded>;

impl<P: 'static> ListHeader for ProtocolListHeader<P> {
    type Entry = &'static P;
    fn read_layout(&self) -> (usize, usize, *const Self) {
        (self.count, size_of::<Self::Entry>(), self.next)
    }
}

impl ClassHeader {
    /// Returns the class name that the compiler emitted.
    pub fn compiled_name(&self) -> &'static CStr {
        ImageString(self.name.load(Relaxed)).get_or_empty()
    }

    pub(super) fn ivar_list<H>(&self) -> List<H> {
        List(self.ivar_list.load(Relaxed).cast())
    }

    pub(super) fn method_list<H>(&self) -> List<H> {
        List(self.method_list.load(Relaxed).cast())
    }
}
