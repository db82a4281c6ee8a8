//! The variables through which the runtime calls a class library.

pub(crate) use crate::api::hooks::LibraryHooks;
pub(crate) use crate::dispatch::hooks::{FORWARD, FORWARD_IN_MEMORY, MUTATION_HANDLER};
pub(crate) use crate::exception::native::hooks::{UNCAUGHT, UncaughtHandler};
pub(crate) use crate::object::{DID_DISPOSE_CLASS, FIND_DEPENDENT_SUBCLASS};
pub(crate) use crate::sync::Hook;
