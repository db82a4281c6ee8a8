//! Structs whose layout is defined by compilers.

#[cfg(all(feature = "c-exports", not(loom)))]
pub mod gcc;
#[cfg(all(feature = "c-exports", not(loom)))]
pub mod gnustep2;
#[cfg_attr(
    not(feature = "c-exports"),
    allow(unused, reason = "only the heap uses it then")
)]
pub mod inline_layout;
mod layout;
#[cfg(all(feature = "c-exports", not(loom)))]
pub mod list;
mod selection;

use std::ptr;

pub use selection::{Abi, is_gcc};

use crate::sync::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, const_fn};

/// Selects the typed pointers and atomics through which the runtime accesses a [`layout`] struct.
pub enum Loaded {}

impl layout::AtomicTypes for Loaded {
    type AtomicPtr<T: 'static> = AtomicPtr<T>;
    type AtomicUsize = AtomicUsize;
    type AtomicU64 = AtomicU64;
    type AtomicU32 = AtomicU32;
}

/// The prefix of every class struct.
pub type ClassHeader = layout::ClassHeader<Loaded>;

/// Storage for a class struct that the runtime creates. It is as large as the largest
/// compiler-emitted one, because programs link against such symbols by size.
#[repr(C)]
pub struct ClassRecord {
    pub header: ClassHeader,
    _padding: [usize; 6],
}

impl ClassRecord {
    const_fn! {
        pub fn new() -> Self {
            let header = ClassHeader {
                isa: AtomicPtr::new(ptr::null_mut()),
                superclass: AtomicPtr::new(ptr::null_mut()),
                name: AtomicPtr::new(ptr::null_mut()),
                version: AtomicUsize::new(0),
                info: AtomicU64::new(0),
                instance_size: AtomicUsize::new(0),
                ivar_list: AtomicPtr::new(ptr::null_mut()),
                method_list: AtomicPtr::new(ptr::null_mut()),
                imp_slots: AtomicPtr::new(ptr::null_mut()),
                imp_multiplier: AtomicU32::new(0),
                imp_mask: AtomicU32::new(0),
                data: AtomicPtr::new(ptr::null_mut()),
            };
            Self { header, _padding: [0; 6] }
        }
    }
}
