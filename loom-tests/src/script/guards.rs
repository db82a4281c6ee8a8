//! The guarded send that `hotsend cc` generates, with the same loads and orderings.

use std::array;

use super::CallResult;
use super::entries::{call_imp, decode_imp};
use crate::class::cache::guard::GuardSet;
use crate::class::{Class, Imp};
use crate::selector::Sel;
use crate::sync::{Acquire, AtomicUsize, Relaxed};

/// The image has two functions, which return 1 and 2.
const FUNCTION_COUNT: usize = 2;

/// The guards of one selector.
pub struct Guards(GuardSet<fn(Imp) -> Option<usize>>);

impl Guards {
    /// The table has one slot, so all classes compete for it.
    pub fn new() -> Self {
        let guards: [_; 1 + FUNCTION_COUNT] = array::from_fn(|_| AtomicUsize::new(0));
        let (table, words) = Box::leak(Box::new(guards)).split_at(1);
        let find_function = |imp| {
            decode_imp(imp)
                .checked_sub(1)
                .filter(|&index| index < FUNCTION_COUNT)
        };
        Guards(GuardSet {
            table,
            words,
            find_function,
        })
    }

    /// Returns the result of a direct call if a guard holds `class`, and otherwise sends `sel`.
    pub fn send(&self, class: Class, sel: Sel) -> CallResult {
        let (guards, address) = (&self.0, Class::as_ptr(class).addr());
        if guards.words[0].load(Acquire) == address {
            return Some(1);
        }
        match guards.table[0].load(Acquire) {
            0 => class.fill_guards(sel.interned(), guards),
            slot if slot.wrapping_sub(address) < FUNCTION_COUNT => return Some(slot - address + 1),
            _ => {}
        }
        call_imp(class.lookup_imp(sel)?)
    }

    pub fn count_filled(&self) -> usize {
        let guards = self.0.table.iter().chain(self.0.words);
        guards.filter(|guard| guard.load(Relaxed) != 0).count()
    }
}
