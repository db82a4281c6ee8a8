//! Entry points specific to GCC's runtime, as its headers declare them.
//!
//! A function that both runtimes have is defined once and checks [`is_gcc`](crate::abi::is_gcc).

mod class_lookup;
mod lock;
mod memory;
mod thread;

pub(super) use class_lookup::lookup_required_class;

use std::ffi::{c_char, c_int};
use std::iter;

use super::class::{LOOKUP_CLASS, UnknownClassHandler};
use super::selector::{sel_getType_np, sel_registerTypedName_np};
use super::{CStrArg, OutCount, copy_to_c_array};
use crate::abi::gcc::Module;
use crate::class::Class;
use crate::encoding::Signature;
use crate::load;
use crate::selector::Sel;

/// A module refers to such a symbol for each class that it uses, so that the linker finds it.
macro_rules! define_class_name_symbols {
    ($($symbol:ident)*) => {$(
        #[unsafe(no_mangle)]
        static $symbol: c_int = 0;
    )*};
}
define_class_name_symbols!(__objc_class_name_Object __objc_class_name_Protocol __objc_class_name_NXConstantString);

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn __objc_exec_class(module: &'static Module) {
    // SAFETY: only a module's constructor calls this, once, with its compiler-emitted `module`.
    unsafe { load::load_module(module) }
}

#[unsafe(no_mangle)]
extern "C" fn objc_setGetUnknownClassHandler(
    handler: Option<UnknownClassHandler>,
) -> Option<UnknownClassHandler> {
    LOOKUP_CLASS.replace(handler)
}

/// A no-op, as in GCC's libobjc: it configures a garbage collector, and there is none.
#[unsafe(no_mangle)]
extern "C" fn class_ivar_set_gcinvisible(_: Option<Class>, _: CStrArg<'_>, _: u8) {}

#[unsafe(no_mangle)]
extern "C" fn sel_getTypeEncoding(sel: Option<Sel>) -> *const c_char {
    sel_getType_np(sel)
}

#[unsafe(no_mangle)]
extern "C" fn sel_registerTypedName(name: CStrArg<'_>, types: CStrArg<'_>) -> Option<Sel> {
    sel_registerTypedName_np(name, types)
}

/// Returns one typed variant of `sel` per ABI-distinct signature, in registration order.
fn collect_distinct_variants(sel: Sel) -> Vec<Sel> {
    let signature = |sel: Sel| Signature::parse(sel.types()?.to_bytes()).ok();
    let is_abi_equal = |a, b| {
        signature(a)
            .zip(signature(b))
            .is_some_and(|(a, b)| a.abi_eq(b))
    };
    let mut distinct = Vec::new();
    for variant in sel.typed_variants() {
        if !distinct
            .iter()
            .any(|&existing| is_abi_equal(existing, variant))
        {
            distinct.push(variant);
        }
    }
    distinct
}

#[unsafe(no_mangle)]
extern "C" fn sel_getTypedSelector(name: CStrArg<'_>) -> Option<Sel> {
    match collect_distinct_variants(Sel::find(name.get()?)?)[..] {
        [only] => Some(only),
        _ => None,
    }
}

#[unsafe(no_mangle)]
extern "C" fn sel_copyTypedSelectorList(name: CStrArg<'_>, count: OutCount<'_>) -> *mut Sel {
    let list_variants = |sel| {
        collect_distinct_variants(sel)
            .into_iter()
            .chain(iter::once(sel))
    };
    copy_to_c_array(name.get().and_then(Sel::find).map(list_variants), count)
}
