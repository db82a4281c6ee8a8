//! Calls and closures for signatures that are known only at run time.

pub(crate) use crate::ffi::{
    CallInterface, Frame, Handler, OwnedInterface, ReturnBuffer, SizeMismatch, Slot,
    preload_library, read_integer, write_integer,
};
