//! Methods and functions that are exported to compiled code.

pub(crate) use crate::api::export::{
    ClassDefinition, ExportedMethod, Out, Receiver, compute_family_index, run_c_function,
};
pub(crate) use crate::api::{copy_to_autoreleased_buffer, variadic::VaListExt};
