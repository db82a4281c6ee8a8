//! Finds the functions that run only a few times, in which a guard would only add code.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::Function;

/// The direct calls and predicted sends between a module's functions.
#[derive(Default)]
pub struct CallGraph<'m> {
    /// For each function, the callee of each call that is outside loops.
    callees_outside_loops: FxHashMap<Function<'m>, Vec<Function<'m>>>,
    /// For each function, the number of calls of it.
    call_counts: FxHashMap<Function<'m>, usize>,
}

impl<'m> CallGraph<'m> {
    pub fn add_call(&mut self, caller: Function<'m>, callee: Function<'m>, is_in_loop: bool) {
        *self.call_counts.entry(callee).or_default() += 1;
        if !is_in_loop {
            self.callees_outside_loops
                .entry(caller)
                .or_default()
                .push(callee);
        }
    }

    /// Returns `roots`, and each function whose calls are all outside loops in the result. That
    /// excludes recursive functions.
    pub fn find_startup_functions(mut self, roots: Vec<Function<'m>>) -> FxHashSet<Function<'m>> {
        let (mut functions, mut worklist) = (FxHashSet::from_iter(roots.iter().copied()), roots);
        while let Some(caller) = worklist.pop() {
            for callee in self
                .callees_outside_loops
                .remove(&caller)
                .unwrap_or_default()
            {
                let remaining_count = self.call_counts.entry(callee).or_default();
                *remaining_count -= 1;
                if *remaining_count == 0 && functions.insert(callee) {
                    worklist.push(callee);
                }
            }
        }
        functions
    }
}
