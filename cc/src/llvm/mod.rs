//! The part of LLVM's C API that the optimizer uses, loaded at run time.
//!
//! - *handles-borrow-module*: a [`Value`], [`Block`] or [`Type`] borrows its [`Module`], and
//!   running passes borrows the module mutably, so no handle outlives what a pass deletes.
//! - *checked-casts*: the C API casts without checking, so each method that needs a particular kind
//!   of value asserts it.

mod api;
mod builder;
mod function;
mod library;
mod module;
mod value;

pub use builder::{BinaryOp, Builder, Likelihood, Ordering, Predicate};
pub use function::{Block, Call, Function, Signature};
pub use library::Library;
pub use module::{Module, Type};
pub use value::{Linkage, Opcode, Value};

/// Calls a function of the C API through `$module`.
macro_rules! ffi {
    ($module:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let function = $module.api.$function;
        #[allow(unused_unsafe, reason = "an argument may be another call")]
        // SAFETY: each handle is live (*handles-borrow-module*) and of the kind that the function
        // expects (*checked-casts*), and each buffer outlives the call.
        unsafe { function($($argument),*) }
    }};
}

/// Defines a pointer to an LLVM object that compares and hashes by address.
macro_rules! define_handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'m> {
            pub(super) raw: $crate::llvm::api::Ref,
            pub(super) module: &'m $crate::llvm::Module<'m>,
        }

        impl<'m> $name<'m> {
            pub(super) fn new(module: &'m $crate::llvm::Module<'m>, raw: $crate::llvm::api::Ref) -> Self {
                Self::from_nullable(module, raw).expect("LLVM returned a null handle")
            }

            pub(super) fn from_nullable(
                module: &'m $crate::llvm::Module<'m>,
                raw: $crate::llvm::api::Ref,
            ) -> Option<Self> {
                (!raw.is_null()).then_some(Self { raw, module })
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.raw == other.raw
            }
        }

        impl Eq for $name<'_> {}

        impl std::hash::Hash for $name<'_> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.raw.hash(state);
            }
        }
    };
}

use {define_handle, ffi};
