//! Finds the releases that a deferred retain can cancel: a backward data-flow analysis.

use rustc_hash::FxHashMap;

use super::{IMPRECISE_RELEASE, RELEASE, RETAIN};
use crate::control_flow::ControlFlowGraph;
use crate::llvm::{Block, Call, Opcode, Value};

/// The maximum number of branches and releases between a retain and the release that cancels it.
/// Each may need code that performs the retain after all.
const MAX_DISTANCE: u8 = 12;
/// The maximum number of deferred retains of one value.
const MAX_DEPTH: usize = 3;

/// An instruction that affects deferred retains.
pub enum Event<'m> {
    Retain(Call<'m>),
    /// Consecutive releases. All but the first have imprecise lifetime, so they may happen earlier.
    Releases(Vec<Call<'m>>),
    /// An instruction that may release an object, or allow another thread to.
    Barrier(Value<'m>),
    /// The definition of a pointer.
    Definition(Value<'m>),
}

/// Returns the object that `call` retains or releases.
pub fn get_object(call: Call<'_>) -> Value<'_> {
    call.operand(0)
        .expect("retain and release have one argument")
}

fn is_barrier(instruction: Value<'_>) -> bool {
    match instruction.opcode() {
        Some(Opcode::CALL) => {
            let callee = instruction
                .as_call()
                .and_then(|call| call.callee().as_function());
            callee.is_none_or(|callee| {
                if callee.has_name_prefix("llvm.") {
                    return callee.has_name_prefix("llvm.objc.")
                        && !callee.has_name_prefix("llvm.objc.clang.arc.")
                        || callee.has_name_prefix("llvm.coro.")
                        || callee.has_name_prefix("llvm.eh.sjlj.");
                }
                // LLVM infers these for library functions such as `sqrt`, and for leaf functions.
                !(["nofree", "nounwind", "willreturn"]
                    .iter()
                    .all(|name| callee.has_attribute(name))
                    && (callee.is_declaration() || callee.has_attribute("nosync")))
            })
        }
        Some(Opcode::FENCE | Opcode::COMPARE_EXCHANGE | Opcode::ATOMIC_RMW) => true,
        Some(Opcode::BR | Opcode::SWITCH) => false,
        // The edges of any other terminator cannot be split.
        _ => instruction.next_instruction().is_none() || instruction.is_atomic_or_volatile_store(),
    }
}

/// Returns the events of `block`, in order.
pub fn collect_events(block: Block<'_>) -> Vec<Event<'_>> {
    let (mut events, mut follows_release) = (Vec::new(), false);
    for instruction in block
        .instructions()
        .filter(|instruction| !instruction.has_opcode(Opcode::PHI))
    {
        let call = instruction
            .as_call()
            .filter(|call| call.has_opcode(Opcode::CALL));
        let is_release = call.is_some_and(|call| call.calls(RELEASE));
        match (call, events.last_mut()) {
            (Some(call), _) if call.callee().has_name_prefix("llvm.lifetime.") => continue,
            (Some(call), Some(Event::Releases(releases)))
                if is_release
                    && follows_release
                    && call.find_metadata(IMPRECISE_RELEASE).is_some() =>
            {
                releases.push(call)
            }
            (Some(call), _) if is_release => events.push(Event::Releases(vec![call])),
            (Some(call), _) if call.calls(RETAIN) => events.push(Event::Retain(call)),
            _ if is_barrier(instruction) => events.push(Event::Barrier(instruction)),
            _ => events.push(Event::Definition(instruction)),
        }
        follows_release = is_release;
    }
    events
}

/// For each value, the distances to the releases of it that some path reaches without a barrier,
/// nearest first.
#[derive(Clone, Default, PartialEq)]
pub struct UpcomingReleases<'m>(FxHashMap<Value<'m>, Vec<u8>>);

impl<'m> UpcomingReleases<'m> {
    pub fn count(&self, object: Value<'m>) -> usize {
        self.0.get(&object).map_or(0, Vec::len)
    }

    fn increment_distances(&mut self) {
        self.0.retain(|_, distances| {
            distances.retain_mut(|distance| {
                *distance += 1;
                *distance <= MAX_DISTANCE
            });
            !distances.is_empty()
        });
    }

    fn merge(&mut self, object: Value<'m>, distances: &[u8]) {
        let merged = self.0.entry(object).or_default();
        merged
            .iter_mut()
            .zip(distances)
            .for_each(|(old, &new)| *old = new.min(*old));
        merged.extend(distances.iter().skip(merged.len()));
    }

    /// Changes the state after `event` to the state before it.
    pub fn step_backward(&mut self, event: &Event<'m>) {
        match event {
            Event::Retain(call) => {
                let distances = self.0.remove(&get_object(*call)).unwrap_or_default();
                if let [_, remaining @ ..] = &distances[..]
                    && !remaining.is_empty()
                {
                    self.merge(get_object(*call), remaining);
                }
            }
            Event::Releases(calls) => {
                self.increment_distances();
                for object in calls
                    .iter()
                    .map(|&call| get_object(call))
                    .filter(|object| !object.is_constant())
                {
                    let distances = self.0.entry(object).or_default();
                    distances.insert(0, 0);
                    distances.truncate(MAX_DEPTH);
                }
            }
            Event::Barrier(_) => self.0.clear(),
            Event::Definition(value) => _ = self.0.remove(value),
        }
    }

    /// Returns the state at the end of `block`, given the state at the start of each block.
    pub fn compute_exit_state(
        graph: &ControlFlowGraph<'m>,
        block: usize,
        at_start: &[Self],
    ) -> Self {
        let mut state = UpcomingReleases::default();
        for &successor in &graph.successors[block] {
            for (&object, distances) in &at_start[successor].0 {
                let object = graph.translate_value(object, block, successor);
                if !object.is_constant() {
                    state.merge(object, distances);
                }
            }
        }
        if graph.successors[block].len() > 1 {
            state.increment_distances();
        }
        state
    }

    /// Returns the state at the start of each block, after its phis.
    pub fn compute_entry_states(
        graph: &ControlFlowGraph<'m>,
        events: &[Vec<Event<'m>>],
    ) -> Vec<Self> {
        let mut at_start = vec![UpcomingReleases::default(); events.len()];
        let mut is_stale = vec![true; events.len()];
        while is_stale.contains(&true) {
            for block in (0..events.len()).rev() {
                if std::mem::take(&mut is_stale[block]) {
                    let mut state = UpcomingReleases::compute_exit_state(graph, block, &at_start);
                    events[block]
                        .iter()
                        .rev()
                        .for_each(|event| state.step_backward(event));
                    if state != at_start[block] {
                        at_start[block] = state;
                        graph.predecessors[block]
                            .iter()
                            .for_each(|&predecessor| is_stale[predecessor] = true);
                    }
                }
            }
        }
        at_start
    }
}
