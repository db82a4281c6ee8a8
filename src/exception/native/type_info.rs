//! The `std::type_info` subclass that represents Objective-C types in C++ handlers.

use std::ffi::{CStr, c_char, c_uint, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::cxx::{Library, Runtime};
use super::hooks;
use crate::class::{Class, Id};

/// Whether C++ handlers match an object's class rather than the type it was thrown as.
static MATCH_DYNAMIC_CLASS: AtomicBool = AtomicBool::new(true);

/// Sets whether C++ handlers match the dynamic class, and returns the previous setting.
pub fn set_match_dynamic_class(dynamic: bool) -> bool {
    MATCH_DYNAMIC_CLASS.swap(dynamic, Relaxed)
}

/// A `std::type_info`, of any subclass.
#[repr(C)]
pub struct TypeInfo {
    /// Points into a table like [`VTABLE`], after the first two words.
    vtable: *const *const TypeInfo,
    name: *const c_char,
}

// SAFETY: both pointers refer to immutable static data.
unsafe impl Sync for TypeInfo {}

impl TypeInfo {
    const fn new(vtable: *const Vtable, name: &'static CStr) -> TypeInfo {
        TypeInfo {
            vtable: vtable.cast::<*const TypeInfo>().wrapping_add(2),
            name: name.as_ptr(),
        }
    }

    /// Returns the Objective-C class name or `@id`, or `None` for a C++ type.
    pub(super) fn class_name(&self) -> Option<&CStr> {
        // A program may have its own copy of the vtable, so compare its contents, not its address.
        // SAFETY: a vtable stores its `type_info` just before the methods, and `name` is a C
        // string.
        unsafe { ptr::eq(*self.vtable.sub(1), &OWN_TYPE).then(|| CStr::from_ptr(self.name)) }
    }
}

/// The vtable of libstdc++'s `std::type_info`. That of libc++abi's `__shim_type_info` has
/// `can_catch` in the slot of `do_catch`, and never calls the two preceding methods.
#[repr(C)]
struct Vtable {
    offset_to_top: isize,
    own_type: &'static TypeInfo,
    destructors: [extern "C" fn(&TypeInfo); 2],
    is_pointer: extern "C" fn(&TypeInfo) -> bool,
    is_function: extern "C" fn(&TypeInfo) -> bool,
    do_catch: extern "C-unwind" fn(&TypeInfo, &TypeInfo, &mut Id, c_uint) -> bool,
    do_upcast: extern "C" fn(&TypeInfo, &TypeInfo, *mut c_void) -> bool,
}

#[cfg_attr(
    feature = "c-exports",
    unsafe(export_name = "_ZTVN7gnustep7libobjc22__objc_class_type_infoE")
)]
static VTABLE: Vtable = METHODS;

const METHODS: Vtable = Vtable {
    offset_to_top: 0,
    own_type: &OWN_TYPE,
    destructors: [destroy_type_info; 2],
    is_pointer,
    is_function,
    do_catch,
    do_upcast,
};

/// Extends [`Vtable`] to libc++abi's `__class_type_info`, whose `dynamic_cast` of a thrown type
/// calls these methods to search for base classes. [`VTABLE`] itself cannot grow, because
/// executables have copy relocations for it.
#[repr(C)]
struct ClassVtable(Vtable, [extern "C" fn(&TypeInfo); 2]);

static OWN_TYPE_VTABLE: ClassVtable = ClassVtable(METHODS, [search_base_classes; 2]);

/// The dynamic type of each [`TypeInfo`] here. C++ runtimes use it only to determine that a handler
/// for a C++ type does not match.
static OWN_TYPE: TypeInfo = TypeInfo::new(
    &raw const OWN_TYPE_VTABLE.0,
    c"N7gnustep7libobjc22__objc_class_type_infoE",
);

/// The type `id`.
#[cfg_attr(feature = "c-exports", unsafe(export_name = "__objc_id_type_info"))]
pub(super) static ID_TYPE_INFO: TypeInfo = TypeInfo::new(&raw const VTABLE, hooks::ANY_OBJECT);

/// Does nothing: every instance is a constant that owns no resources.
extern "C" fn destroy_type_info(_: &TypeInfo) {}

/// Finds nothing: the type has no base class.
extern "C" fn search_base_classes(_: &TypeInfo) {}

/// Returns `true`, so that `do_catch` and the handler receive the object, not its address.
extern "C" fn is_pointer(_: &TypeInfo) -> bool {
    true
}

extern "C" fn is_function(_: &TypeInfo) -> bool {
    false
}

/// Returns `false`: no C++ class is a base of an Objective-C class.
extern "C" fn do_upcast(_: &TypeInfo, _base: &TypeInfo, _value: *mut c_void) -> bool {
    false
}

extern "C-unwind" fn do_catch(
    handler_type: &TypeInfo,
    thrown: &TypeInfo,
    value: &mut Id,
    _: c_uint,
) -> bool {
    let (Some(expected), Some(thrown)) = (handler_type.class_name(), thrown.class_name()) else {
        return false;
    };
    let object = match Runtime::get_loaded().map(|runtime| runtime.library) {
        // SAFETY: libc++abi passes the address of the thrown value, whose type is an object.
        Some(Library::Libcxx) => unsafe { value.0.cast::<Id>().read() },
        _ => *value,
    };
    let is_match =
        if MATCH_DYNAMIC_CLASS.load(Relaxed) || [expected, thrown].contains(&hooks::ANY_OBJECT) {
            hooks::matches_handler(expected, object)
        } else {
            Class::lookup_by_name(thrown)
                .is_some_and(|class| hooks::is_subclass_by_name(class, expected))
        };
    if is_match {
        *value = object;
    }
    is_match
}
