//! The write side: every operation that requires the runtime lock.

mod category;
mod construction;
mod hierarchy;
mod ivars;
mod members;
mod methods;
mod runtime_lock;
mod transaction;

pub use category::{Category, Members};
pub use construction::ClassPairStorage;
pub use runtime_lock::RuntimeLockGuard;
pub use transaction::Mutation;
