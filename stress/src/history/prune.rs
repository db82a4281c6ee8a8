//! Minimizes a non-linearizable history without re-running it.
//!
//! Removing a write can create a false violation, by leaving a read of a value that nothing wrote.
//! A call is therefore removed only if no remaining call could have observed its effect. Any
//! linearization of the full history then also linearizes the remainder, so a violation in the
//! remainder implies one in the original.

use super::{Call, History, Reply};

impl History {
    /// Returns a copy without the calls that are provably irrelevant to the violation.
    pub(crate) fn prune_calls(&self) -> Self {
        let mut history = self.clone();
        loop {
            let previous_count = history.calls.len();
            for index in (0..previous_count).rev() {
                if history.is_unobserved(index) {
                    let call = history.calls.remove(index);
                    if !history.is_violation() {
                        history.calls.insert(index, call);
                    }
                }
            }
            history.truncate_after_violation();
            if history.calls.len() == previous_count {
                return history;
            }
        }
    }

    /// Truncates the history to the shortest prefix that is a violation and has no pending call.
    fn truncate_after_violation(&mut self) {
        let mut prefix = Self {
            setup: self.setup.clone(),
            calls: Vec::new(),
        };
        for call in &self.calls {
            let all_returned = prefix.calls.iter().all(|earlier| earlier.end < call.start);
            if all_returned && prefix.is_violation() {
                break;
            }
            prefix.calls.push(*call);
        }
        *self = prefix;
    }

    fn is_unobserved(&self, index: usize) -> bool {
        let call = self.calls[index];
        let could_observe = |(other_index, other): (usize, &Call)| {
            other_index != index
                && other.end > call.start
                && other.op.selector_mask() & call.op.selector_mask() != 0
        };
        let changed_nothing = call.op.is_read() || call.reply == Reply::Bool(false);
        changed_nothing || !self.calls.iter().enumerate().any(could_observe)
    }
}
