//! Removes reference counting where possible, and inlines the fast paths of the rest.

mod accessors;
mod deferral;
mod liveness;
mod lowering;
mod results;

pub use accessors::inline_setters;
pub use deferral::defer_retains;
pub use lowering::lower_ref_counting;
pub use results::{
    declare_claim, find_retaining_body, get_retaining_variant, retains_result,
    split_retained_results,
};

/// The intrinsics that clang emits under ARC. LLVM may remove calls of these, but not of the
/// runtime's functions, which code without ARC calls.
const RETAIN: &str = "llvm.objc.retain";
const RELEASE: &str = "llvm.objc.release";
/// Marks a release that may happen at any time after the last use of its object.
const IMPRECISE_RELEASE: &str = "clang.imprecise_release";
