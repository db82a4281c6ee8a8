//! Shared test helpers.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

#[cfg(feature = "c-exports")]
pub use crate::compiler::*;

/// Counts how many of its `DropToken`s have been dropped.
#[derive(Clone, Default)]
pub struct DropCounter(Arc<AtomicUsize>);

pub struct DropToken(DropCounter);

impl DropCounter {
    pub fn create_token(&self) -> DropToken {
        DropToken(self.clone())
    }

    pub fn count(&self) -> usize {
        self.0.load(SeqCst)
    }
}

impl DropToken {
    pub fn drop_count(&self) -> usize {
        self.0.count()
    }
}

impl Drop for DropToken {
    fn drop(&mut self) {
        self.0.0.fetch_add(1, SeqCst);
    }
}

/// Returns the error message of `result`. Panics if `result` is `Ok`.
#[track_caller]
pub fn expect_error_message<T: Debug>(result: hotsend::Result<T>) -> String {
    result.unwrap_err().to_string()
}
