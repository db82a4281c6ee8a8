//! `runtime-image.h`.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_void};
use std::{mem, ptr};

use super::chained_hook::{self, ChainedHook};
use super::{CStrArg, OutCount, copy_to_c_array, to_nullable_c_str};
use crate::class::{Class, Protocol, info};
use crate::load::{ImageId, find_image_path};
use crate::object::block::Block;
use crate::process;
use crate::sync::reclaim::Guard;

/// `OBJC_DYNAMIC_CLASSES`.
const DYNAMIC_CLASSES: usize = usize::MAX;

type ImageNameHook = chained_hook::HookFn<Option<Class>, *const c_char>;

static IMAGE_NAME: ChainedHook<Option<Class>, *const c_char> =
    ChainedHook::new(default_image_name_hook);

extern "C-unwind" fn default_image_name_hook(
    class: Option<Class>,
    name: &mut *const c_char,
) -> bool {
    *name = to_nullable_c_str(class.and_then(find_image_path));
    !name.is_null()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn class_getImageName(class: Option<Class>) -> *const c_char {
    class.map_or(ptr::null(), |_| IMAGE_NAME.call(class, ptr::null()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_setHook_getImageName(
    new: Option<ImageNameHook>,
    old: *mut ImageNameHook,
) {
    // SAFETY: `old` is NULL or writable, as the header requires.
    unsafe { IMAGE_NAME.push(new, old) }
}

/// Returns every compiled class with the path of its image.
fn list_compiled_classes() -> impl Iterator<Item = (Class, &'static CStr)> {
    let writer = process::lock_runtime();
    let mut classes = writer.collect_registered_classes();
    // A disposable class may be freed as soon as the lock is released.
    classes.retain(|class| !class.has_flags(info::DISPOSABLE));
    drop(writer);
    classes
        .into_iter()
        .filter_map(|class| Some((class, find_image_path(class)?)))
}

#[unsafe(no_mangle)]
extern "C" fn objc_copyImageNames(count: OutCount<'_>) -> *mut *const c_char {
    let paths: BTreeSet<_> = list_compiled_classes().map(|(_, path)| path).collect();
    copy_to_c_array(Some(paths.into_iter().map(CStr::as_ptr)), count)
}

#[unsafe(no_mangle)]
extern "C" fn objc_copyClassNamesForImage(
    image: CStrArg<'_>,
    count: OutCount<'_>,
) -> *mut *const c_char {
    let names = image.get().map(|image| {
        let classes = list_compiled_classes().filter(move |&(_, path)| path == image);
        classes.map(|(class, _)| class.name().as_ptr())
    });
    copy_to_c_array(names, count)
}

/// Calls [`enumerate_classes`] with its return address as a sixth argument.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn objc_enumerateClasses() {
    crate::arch::pass_return_address!(5, enumerate_classes)
}

unsafe extern "C-unwind" fn enumerate_classes(
    image: *mut c_void,
    prefix: CStrArg<'_>,
    protocol: Option<&Protocol>,
    ancestor: Option<Class>,
    visitor: Option<&Block>,
    caller: *const c_void,
) {
    let Some(visitor) = visitor else { return };
    // Defers freeing classes that the block, or another thread, disposes of during enumeration.
    let _guard = Guard::new();
    let mut classes = process::lock_runtime().collect_registered_classes();
    let image = match image.addr() {
        DYNAMIC_CLASSES => None,
        0 => ImageId::find_by_address(caller),
        // SAFETY: an `image` that is not an address inside an image is an open `dlopen` handle.
        _ => ImageId::find_by_address(image).or_else(|| unsafe { ImageId::find_by_handle(image) }),
    };
    let prefix = prefix.get().unwrap_or_default().to_bytes();
    classes.retain(|&class| {
        ImageId::find_by_class(class) == image
            && class.name().to_bytes().starts_with(prefix)
            && protocol.is_none_or(|protocol| class.conforms_to(protocol))
            && ancestor.is_none_or(|ancestor| class != ancestor && class.is_subclass_of(ancestor))
    });

    type Invoke = unsafe extern "C-unwind" fn(&Block, Class, &mut u8);
    let mut stop = 0;
    for class in classes {
        // SAFETY: the caller guarantees that `visitor` has the signature `Invoke`.
        unsafe {
            mem::transmute::<*const c_void, Invoke>(visitor.invoke)(visitor, class, &mut stop)
        };
        if stop != 0 {
            break;
        }
    }
}
