//! Reports for failures that cannot be returned to a caller.

pub(crate) use crate::diagnostics::{abort_with_message, log_warning};
