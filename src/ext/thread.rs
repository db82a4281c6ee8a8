//! Thread identity, stack bounds, cancellation, and `fork` handling.

pub(crate) use crate::cancellation::without_cancellation;
pub(crate) use crate::object::stack_segment::query_stack_bounds;
pub(crate) use crate::process::fork::register_fork_hook;
pub(crate) use crate::sync::{THREAD_ID_STEP, current_thread_id, fork_generation};
