//! `runtime-selector.h`.

use std::ffi::{c_char, c_uint, c_void};

use super::{CStrArg, fill_buffer, to_nullable_c_str};
use crate::encoding::Signature;
use crate::process;
use crate::selector::Sel;

#[unsafe(no_mangle)]
extern "C" fn sel_registerName(name: CStrArg<'_>) -> Option<Sel> {
    let name = name.get()?;
    Some(Sel::find(name).unwrap_or_else(|| {
        process::ensure_started();
        Sel::register(name)
    }))
}

#[unsafe(no_mangle)]
extern "C" fn sel_getUid(name: CStrArg<'_>) -> Option<Sel> {
    sel_registerName(name)
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn sel_registerTypedName_np(
    name: CStrArg<'_>,
    types: CStrArg<'_>,
) -> Option<Sel> {
    sel_registerName(name).map(|sel| intern_typed_selector(sel, types))
}

/// Returns the variant of `sel` that has `types`, or the untyped one if `types` is NULL.
pub(super) fn intern_typed_selector(sel: Sel, types: CStrArg<'_>) -> Sel {
    types
        .get()
        .map_or_else(|| sel.untyped(), |types| sel.with_types(types))
}

#[unsafe(no_mangle)]
extern "C" fn sel_getName(sel: Option<Sel>) -> *const c_char {
    sel.map_or(c"<null selector>", Sel::text).as_ptr()
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn sel_getType_np(sel: Option<Sel>) -> *const c_char {
    to_nullable_c_str(sel.and_then(Sel::types))
}

#[unsafe(no_mangle)]
extern "C" fn sel_isEqual(sel: Option<Sel>, other: Option<Sel>) -> bool {
    sel == other
}

#[unsafe(no_mangle)]
extern "C" fn sel_isMapped(sel: *const c_void) -> bool {
    Sel::try_from_address(sel.addr()).is_some()
}

/// Returns one selector called `name` per ABI-distinct signature. GNUstep forwards a message with
/// these types only if there is exactly one, so equivalent encodings must be deduplicated.
fn collect_typed_variants(name: CStrArg<'_>) -> Vec<Sel> {
    let signature = |sel: Sel| Signature::parse(sel.types()?.to_bytes()).ok();
    let is_abi_equal = |a, b| {
        signature(a)
            .zip(signature(b))
            .is_some_and(|(a, b)| a.abi_eq(b))
    };
    let mut distinct = Vec::new();
    for sel in name
        .get()
        .and_then(Sel::find)
        .into_iter()
        .flat_map(Sel::typed_variants)
    {
        if !distinct.iter().any(|&earlier| is_abi_equal(earlier, sel)) {
            distinct.push(sel);
        }
    }
    distinct
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sel_copyTypedSelectors_np(
    name: CStrArg<'_>,
    buffer: *mut Sel,
    capacity: c_uint,
) -> c_uint {
    // SAFETY: `buffer` is NULL or writable for `capacity` selectors.
    unsafe { fill_buffer(collect_typed_variants(name), buffer, capacity as usize) as c_uint }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sel_copyTypes_np(
    name: CStrArg<'_>,
    buffer: *mut *const c_char,
    capacity: c_uint,
) -> c_uint {
    let types = collect_typed_variants(name)
        .into_iter()
        .map(|sel| to_nullable_c_str(sel.types()))
        .collect();
    // SAFETY: `buffer` is NULL or writable for `capacity` pointers.
    unsafe { fill_buffer(types, buffer, capacity as usize) as c_uint }
}
