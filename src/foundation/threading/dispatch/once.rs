//! `dispatch_once`.

use crate::Result;
use crate::ext::send::Block;
use crate::ext::sync::AtomicUsize;
use crate::ext::sync::once::{self, Claim};
use crate::foundation::raise;

/// Runs `block` once per `token`. If the block throws, or its thread is lost in a `fork`, the next
/// caller runs its own block.
#[inline]
pub fn run_once(token: &AtomicUsize, block: &Block<()>) -> Result<()> {
    match once::claim_initialization(token) {
        Claim::Complete => Ok(()),
        Claim::Acquired(claim) => block.call(()).map(|()| claim.mark_complete()),
        Claim::Reentered => {
            let reason = "dispatch_once was called recursively with the same token";
            Err(raise("NSInternalInconsistencyException", reason))
        }
    }
}
