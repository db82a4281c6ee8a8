//! A function's control-flow graph, and estimates of where it spends its time.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Block, Function, Opcode, Value};

/// An edge is cold if a sibling's branch weight is at least this many times its own.
const COLD_WEIGHT_RATIO: u64 = 1000;

/// The reachable blocks of a function, identified by their indices in reverse postorder.
pub struct ControlFlowGraph<'m> {
    pub blocks: Vec<Block<'m>>,
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
}

/// The estimated execution frequency of a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Frequency {
    /// Reached only through an unlikely branch or an exception.
    Cold,
    Normal,
    /// In a loop that needs no cold edge.
    Hot,
}

impl<'m> ControlFlowGraph<'m> {
    pub fn new(function: Function<'m>) -> Self {
        let entry = function.blocks().next().expect("`function` has a body");
        let (mut blocks, mut visited) = (Vec::new(), FxHashSet::from_iter([entry]));
        let mut stack = vec![(entry, entry.successors())];
        while let Some((block, unvisited)) = stack.last_mut() {
            match unvisited.pop() {
                Some(next) if visited.insert(next) => stack.push((next, next.successors())),
                Some(_) => {}
                None => {
                    blocks.push(*block);
                    stack.pop();
                }
            }
        }
        blocks.reverse();

        let indices: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let successors: Vec<Vec<usize>> = blocks
            .iter()
            .map(|block| {
                block
                    .successors()
                    .iter()
                    .map(|successor| indices[successor])
                    .collect()
            })
            .collect();
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (source, targets) in successors.iter().enumerate() {
            targets
                .iter()
                .for_each(|&target| predecessors[target].push(source));
        }
        ControlFlowGraph {
            blocks,
            successors,
            predecessors,
        }
    }

    /// Returns the value at the end of `predecessor` that `value` has at the start of `block`.
    pub fn translate_value(&self, value: Value<'m>, predecessor: usize, block: usize) -> Value<'m> {
        if !value.is_phi_of(self.blocks[block]) {
            return value;
        }
        value
            .find_incoming_value(self.blocks[predecessor])
            .expect("a phi has an operand for each predecessor")
    }

    /// Returns the successors of `block` that are not reached through a cold edge.
    fn iter_likely_successors(&self, block: usize) -> impl Iterator<Item = usize> {
        let terminator = self.blocks[block].terminator();
        let weights: Vec<u64> = if terminator.has_opcode(Opcode::INVOKE) {
            vec![1, 0]
        } else {
            let operands = terminator
                .find_metadata("prof")
                .into_iter()
                .flat_map(Value::operands);
            operands.filter_map(Value::as_int).collect()
        };
        let max_weight = weights.iter().copied().max().unwrap_or(0);
        let is_likely = move |edge: usize| {
            weights
                .get(edge)
                .is_none_or(|weight| weight * COLD_WEIGHT_RATIO >= max_weight)
        };
        self.successors[block]
            .iter()
            .enumerate()
            .filter_map(move |(edge, &target)| is_likely(edge).then_some(target))
    }

    /// Returns each block with its estimated frequency.
    pub fn estimate_frequencies(&self) -> Vec<(Block<'m>, Frequency)> {
        let mut frequencies = vec![Frequency::Cold; self.blocks.len()];
        frequencies[0] = Frequency::Normal;
        let mut back_edges = Vec::new();
        for block in 0..self.blocks.len() {
            if frequencies[block] != Frequency::Cold {
                for successor in self.iter_likely_successors(block) {
                    frequencies[successor] = Frequency::Normal;
                    back_edges.extend((successor <= block).then_some((block, successor)));
                }
            }
        }
        // A loop's blocks are those that reach its back edge without passing its header.
        for (latch, header) in back_edges {
            let (mut worklist, mut visited) = (vec![latch], FxHashSet::default());
            while let Some(block) = worklist.pop() {
                if block >= header && frequencies[block] != Frequency::Cold && visited.insert(block)
                {
                    frequencies[block] = Frequency::Hot;
                    worklist.extend(self.predecessors[block].iter().filter(|_| block != header));
                }
            }
        }
        self.blocks.iter().copied().zip(frequencies).collect()
    }
}
