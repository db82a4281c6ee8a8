//! Class flags, pointer tags, and changes made under the runtime lock.

pub(crate) use crate::class::thunk::RustFunction;
pub(crate) use crate::class::{CowCStr, MethodDisplayName, PROTOCOL_CLASS, TAG_MASK, info};
pub(crate) use crate::process::lock_runtime;
pub(crate) use crate::sync::COMMITTED_VERSION;
