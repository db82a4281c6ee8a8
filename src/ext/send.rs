//! Sends and block calls whose signatures are checked only if they reach Rust code.

pub(crate) use crate::api::Family;
pub(crate) use crate::api::block::{Block, HeapBlock};
pub(crate) use crate::api::signature_check::{check_call, is_call_compatible};
pub(crate) use crate::dispatch::kinds::{NullZone, ObjectOrVoid, RawArgument, RawResult};
pub(crate) use crate::dispatch::native::{Super, get_forwarding_imp};
pub(crate) use crate::dispatch::{lookup_class_imp, send_raw};
pub(crate) use crate::selector::WellKnownSelector;
