//! Throwing exceptions, and converting between exceptions and errors.

pub(crate) use crate::api::{
    catch_and_log_exception, catch_exception, throw_error, unwind_with_error,
};
pub(crate) use crate::exception::throw;
