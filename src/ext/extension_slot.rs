//! The slot in an object's side record that holds one strong reference for a class library.

pub(crate) use crate::object::extension_slot::{get, set_if_absent};
