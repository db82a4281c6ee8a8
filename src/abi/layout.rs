//! The layouts of the structs that compilers emit.
//!
//! Each struct is generic over the types of its fields. The runtime instantiates it with typed
//! pointers and atomics. `hotsend inspect` and `hotsend stress` instantiate it with [`Addresses`],
//! and include this file by path, because they must not link the runtime's C symbols. It may
//! therefore import only `std`.

#![allow(dead_code, reason = "each crate and feature set uses a subset")]

use std::ffi::{c_char, c_void};

/// The types of the fields that the runtime modifies in place.
pub trait AtomicTypes: 'static {
    type AtomicPtr<T: 'static>;
    type AtomicUsize;
    type AtomicU64;
    type AtomicU32;
}

/// The types of an image's pointer fields.
pub trait PointerTypes: AtomicTypes {
    /// A raw pointer.
    type Pointer<T: 'static>;
    /// A non-null pointer.
    type Ref<T: 'static>;
    /// A pointer that is null or valid.
    type NullableRef<T: 'static>;
    /// A nullable pointer to a C string.
    type String;
    /// A nullable pointer to the list header `H`, which the list's entries follow.
    type List<H: 'static>;
    /// The start and end of a linker section that contains an array of `T`.
    type Section<T: 'static>;
    /// A struct with the layout of [`Selector`].
    type Selector;
}

/// Represents every pointer as an untyped address, and every atomic as a plain integer.
pub enum Addresses {}

impl AtomicTypes for Addresses {
    type AtomicPtr<T: 'static> = usize;
    type AtomicUsize = usize;
    type AtomicU64 = u64;
    type AtomicU32 = u32;
}

impl PointerTypes for Addresses {
    type Pointer<T: 'static> = usize;
    type Ref<T: 'static> = usize;
    type NullableRef<T: 'static> = usize;
    type String = usize;
    type List<H: 'static> = usize;
    type Section<T: 'static> = [usize; 2];
    type Selector = Selector;
}

/// The prefix of a class struct, which has the same layout for every supported compiler.
///
/// Compilers leave the last four fields to the runtime, and emit them as zeros.
#[repr(C)]
pub struct ClassHeader<F: AtomicTypes = Addresses> {
    pub isa: F::AtomicPtr<Self>,
    pub superclass: F::AtomicPtr<Self>,
    pub name: F::AtomicPtr<c_char>,
    pub version: F::AtomicUsize,
    pub info: F::AtomicU64,
    pub instance_size: F::AtomicUsize,
    /// The compiler's ivar list, which only the loader reads.
    pub ivar_list: F::AtomicPtr<c_void>,
    /// The compiler's method list, which only the loader reads.
    pub method_list: F::AtomicPtr<c_void>,
    /// The slots of the IMP cache. This field and the next two are the only class data that a
    /// send reads.
    pub imp_slots: F::AtomicPtr<F::AtomicUsize>,
    pub imp_multiplier: F::AtomicU32,
    pub imp_mask: F::AtomicU32,
    /// Null until the class is linked, and then a pointer to its `ClassData`.
    pub data: F::AtomicPtr<c_void>,
}

/// A selector before the runtime registers it.
#[repr(C)]
pub struct Selector<F: PointerTypes = Addresses> {
    pub name: F::String,
    pub types: F::String,
}

/// The header of a list of pointers to the protocol struct `P`.
#[repr(C)]
pub struct ProtocolListHeader<P: 'static, F: PointerTypes = Addresses> {
    pub next: F::Pointer<Self>,
    pub count: usize,
}

/// The metadata that clang emits for `-fobjc-runtime=gnustep-2.0` and `gnustep-2.2`.
pub mod gnustep2 {
    use std::ffi::c_void;
    use std::sync::atomic::AtomicI32;

    use super::{Addresses, ClassHeader, PointerTypes};

    /// The argument of `__objc_load`.
    #[repr(C)]
    pub struct Image<F: PointerTypes = Addresses> {
        /// Zero, until the runtime marks the image as loaded.
        pub version: F::AtomicU64,
        pub selectors: F::Section<F::Selector>,
        pub classes: F::Section<F::NullableRef<Class<F>>>,
        pub class_refs: F::Section<F::NullableRef<Class<F>>>,
        pub categories: F::Section<Category<F>>,
        pub protocols: F::Section<Protocol<F>>,
        /// The pointers that `@protocol` loads. Each points to a [`Protocol`] until the runtime
        /// redirects it to the canonical object.
        pub protocol_refs: F::Section<F::AtomicPtr<c_void>>,
        pub aliases: F::Section<Alias<F>>,
        pub strings: F::Section<ConstantString<F>>,
    }

    #[repr(C)]
    pub struct Class<F: PointerTypes = Addresses> {
        pub header: ClassHeader<F>,
        _unused: [usize; 2],
        pub protocols: F::List<ProtocolListHeader<F>>,
        _unused_2: [usize; 2],
        pub properties: F::List<PropertyListHeader<F>>,
    }

    #[repr(C)]
    pub struct Category<F: PointerTypes = Addresses> {
        pub name: F::String,
        pub class_name: F::String,
        pub methods: F::List<MethodListHeader<F>>,
        pub class_methods: F::List<MethodListHeader<F>>,
        pub protocols: F::List<ProtocolListHeader<F>>,
        pub properties: F::List<PropertyListHeader<F>>,
        pub class_properties: F::List<PropertyListHeader<F>>,
    }

    #[repr(C)]
    pub struct Protocol<F: PointerTypes = Addresses> {
        _isa: usize,
        pub name: F::String,
        pub adopted: F::List<ProtocolListHeader<F>>,
        /// Required instance, required class, optional instance, optional class.
        pub methods: [F::List<DescriptionListHeader>; 4],
        /// Required instance, optional instance, required class, optional class.
        pub properties: [F::List<PropertyListHeader<F>>; 4],
    }

    #[repr(C)]
    pub struct Alias<F: PointerTypes = Addresses> {
        pub name: F::String,
        pub class: F::NullableRef<F::NullableRef<Class<F>>>,
    }

    #[repr(C)]
    pub struct ConstantString<F: PointerTypes = Addresses> {
        pub isa: F::NullableRef<ClassHeader<F>>,
        _contents: [usize; 3],
    }

    #[repr(C)]
    pub struct Method<F: PointerTypes = Addresses> {
        pub imp: F::Pointer<c_void>,
        pub selector: F::Ref<F::Selector>,
        pub extended_types: F::String,
    }

    #[repr(C)]
    pub struct Description<F: PointerTypes = Addresses> {
        pub selector: F::Ref<F::Selector>,
        pub extended_types: F::String,
    }

    #[repr(C)]
    pub struct Ivar<F: PointerTypes = Addresses> {
        pub name: F::String,
        pub types: F::String,
        /// Relative to the superclass's padded size, until the runtime converts it to an absolute
        /// value.
        pub offset: F::Ref<AtomicI32>,
        pub size: u32,
        pub flags: u32,
    }

    /// The bits of [`Ivar::flags`] that hold the ownership code: 0 for none, 1 for strong, 2 for
    /// weak and 3 for unretained.
    pub const IVAR_OWNERSHIP_MASK: u32 = 3;

    #[repr(C)]
    pub struct Property<F: PointerTypes = Addresses> {
        pub name: F::String,
        pub attributes: F::String,
    }

    #[repr(C)]
    pub struct MethodListHeader<F: PointerTypes = Addresses> {
        pub next: F::Pointer<Self>,
        pub count: u32,
        pub stride: usize,
    }

    #[repr(C)]
    pub struct IvarListHeader {
        pub count: u32,
        pub stride: usize,
    }

    #[repr(C)]
    pub struct PropertyListHeader<F: PointerTypes = Addresses> {
        pub count: u32,
        pub stride: u32,
        pub next: F::Pointer<Self>,
    }

    #[repr(C, align(8))]
    pub struct DescriptionListHeader {
        pub count: u32,
        pub stride: u32,
    }

    pub type ProtocolListHeader<F = Addresses> = super::ProtocolListHeader<Protocol<F>, F>;
}

/// The metadata that GCC emits for each source file, as does clang for `-fobjc-runtime=gcc`.
pub mod gcc {
    use std::ffi::{c_int, c_void};

    use super::{Addresses, ClassHeader, PointerTypes, ProtocolListHeader};

    /// The argument of `__objc_exec_class`.
    #[repr(C)]
    pub struct Module<F: PointerTypes = Addresses> {
        pub version: usize,
        pub size: usize,
        pub file_name: F::String,
        pub symbols: F::Pointer<Symbols<F>>,
    }

    impl<F: PointerTypes> Module<F> {
        /// The only version with this layout.
        pub const VERSION: usize = 8;
    }

    /// The module's symbol table. Pointers to each class, to each category, and to the array of
    /// static instance lists follow it.
    #[repr(C)]
    pub struct Symbols<F: PointerTypes = Addresses> {
        pub selector_count: usize,
        pub selectors: F::Pointer<F::Selector>,
        pub class_count: u16,
        pub category_count: u16,
    }

    #[repr(C)]
    pub struct Class<F: PointerTypes = Addresses> {
        pub header: ClassHeader<F>,
        pub protocols: F::List<ProtocolListHeader<Protocol<F>, F>>,
    }

    #[repr(C)]
    pub struct Category<F: PointerTypes = Addresses> {
        pub name: F::String,
        pub class_name: F::String,
        pub methods: F::List<MethodListHeader<F>>,
        pub class_methods: F::List<MethodListHeader<F>>,
        pub protocols: F::List<ProtocolListHeader<Protocol<F>, F>>,
    }

    /// A protocol. Each module has its own copy, which `@protocol` evaluates to in that module.
    #[repr(C)]
    pub struct Protocol<F: PointerTypes = Addresses> {
        /// A version number, until the runtime stores the class.
        pub isa: F::AtomicPtr<ClassHeader<F>>,
        pub name: F::String,
        pub adopted: F::List<ProtocolListHeader<Self, F>>,
        /// Instance methods, and class methods. Optional ones are not recorded.
        pub methods: [F::List<CountedListHeader<Description<F>>>; 2],
    }

    #[repr(C)]
    pub struct Description<F: PointerTypes = Addresses> {
        pub name: F::String,
        pub types: F::String,
    }

    #[repr(C)]
    pub struct Method<F: PointerTypes = Addresses> {
        pub description: Description<F>,
        pub imp: F::Pointer<c_void>,
    }

    #[repr(C)]
    pub struct Ivar<F: PointerTypes = Addresses> {
        pub name: F::String,
        pub types: F::String,
        /// The offset from the start of the object. Compiled code hard-codes it.
        pub offset: c_int,
    }

    #[repr(C)]
    pub struct MethodListHeader<F: PointerTypes = Addresses> {
        pub next: F::Pointer<Self>,
        pub count: u32,
    }

    /// The header of a list that has only a count, and no `next` pointer.
    #[repr(C)]
    pub struct CountedListHeader<T> {
        pub count: u32,
        _entries: [T; 0],
    }
}
