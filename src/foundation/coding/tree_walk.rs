//! The recursion guard for objects that are converted to a tree, such as JSON.

use std::cell::Cell;
use std::mem::DropGuard;

use super::{CodingResult, DataError};
use crate::Object;
use crate::ext::object::Id;
use crate::foundation::recursion_limit::{DepthLimiter, MAX_TREE_DEPTH};

/// Limits the depth of a traversal, and detects a cycle within a few passes through it (Brent's
/// algorithm), so that a large cyclic object is not converted once for every level.
pub struct TreeWalk {
    depth: DepthLimiter,
    /// The innermost ancestor whose depth is a power of two.
    checkpoint: Cell<Id>,
}

impl TreeWalk {
    pub fn new() -> Self {
        Self {
            depth: DepthLimiter::new(MAX_TREE_DEPTH),
            checkpoint: Cell::new(Id::NIL),
        }
    }

    pub fn current_depth(&self) -> usize {
        self.depth.current_depth()
    }

    /// Runs `operation`, which visits the members of `object`, one level deeper.
    #[inline]
    pub fn visit_members<T>(
        &self,
        object: &Object,
        operation: impl FnOnce() -> CodingResult<T>,
    ) -> CodingResult<T> {
        if object.id() == self.checkpoint.get() {
            return Err(DataError::new(format_args!(
                "the object contains itself, so its nesting exceeds {MAX_TREE_DEPTH} levels"
            )));
        }
        let _restore = DropGuard::new(self.checkpoint.get(), |outer| self.checkpoint.set(outer));
        if self.current_depth().is_power_of_two() {
            self.checkpoint.set(object.id());
        }
        self.depth.run_nested(operation)
    }
}
