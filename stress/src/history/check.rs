//! Linearizability checker. Searches for a total order of the calls that respects real-time order
//! and in which the sequential model returns the recorded replies.
//!
//! This is Wing and Gong's search, which tries each call that could come next, with Lowe's
//! memoization of visited pairs of pending calls and model state.

use rustc_hash::FxHashSet;

use super::model::Model;
use super::{Call, History};

/// The search is exponential in call overlap. Recorded histories need a few thousand states.
const MAX_STATES: usize = 200_000;

/// The search exceeded its state limit, because too many calls overlap.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("too many calls overlap: the linearizability search exceeded {MAX_STATES} states")]
pub struct SearchLimitExceeded;

impl History {
    /// Returns `true` if some valid sequential order of the calls produces every recorded reply.
    pub fn is_linearizable(&self) -> Result<bool, SearchLimitExceeded> {
        let all_calls_mask: u128 = (0..self.calls.len()).map(|index| 1_u128 << index).sum();
        let mut stack = vec![(all_calls_mask, Model::new(&self.setup))];
        let mut visited = FxHashSet::default();

        while let Some((pending_mask, model)) = stack.pop() {
            let pending = || {
                let calls = self.calls.iter().enumerate();
                calls.filter(move |(index, _)| pending_mask >> index & 1 == 1)
            };
            let Some(first_end) = pending().map(|(_, call)| call.end).min() else {
                return Ok(true);
            };
            for (index, &Call { op, reply, .. }) in
                pending().filter(|(_, call)| call.start < first_end)
            {
                let mut next = (pending_mask & !(1 << index), model);
                if next.1.apply_op(op) == reply && visited.insert(next) {
                    stack.push(next);
                }
            }
            if visited.len() > MAX_STATES {
                return Err(SearchLimitExceeded);
            }
        }
        Ok(false)
    }

    /// Returns `true` if the search completes and finds that the history is not linearizable.
    pub(crate) fn is_violation(&self) -> bool {
        self.is_linearizable() == Ok(false)
    }
}
