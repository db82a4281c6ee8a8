//! Architecture-specific code: executable [`stubs`], and assembly macros for modules that have no
//! assembly of their own.
//!
//! Each architecture defines the same macros:
//!
//! - `branch_target!()` begins each routine that an indirect branch can reach. It is `endbr64` or
//!   `bti c` if rustc marks the crate for IBT or BTI (see `build.rs`), and otherwise empty.
//! - `pass_return_address!(N, target)` is the body of a naked function of `N` arguments. It
//!   tail-calls `target` with its own return address as an additional argument.
//! - `call_block!(receiver_after_buffer, block, invoke)` is the body of a naked function that a
//!   stub enters with its record in a scratch register. It inserts the block, loaded from offset
//!   `block` of the record, before `self`, drops `_cmd`, and jumps to the function pointer at
//!   offset `invoke` of the block.

pub mod call_sequence;
pub mod stack;
pub mod stubs;
#[allow(unused_macros, reason = "only targets with compiled code use it")]
mod weak_symbols;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[allow(unused_macros, reason = "each feature set uses a different subset")]
mod macros;

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[allow(unused_imports, reason = "each feature set uses a different subset")]
pub(crate) use macros::{branch_target, call_block, pass_return_address};
#[allow(unused_imports, reason = "only targets with compiled code use it")]
pub(crate) use weak_symbols::define_weak_functions;
