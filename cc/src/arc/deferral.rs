//! Defers each retain until something can release the object, so that a release that comes first
//! cancels it.
//!
//! LLVM removes a retain and a release only if no path between them can release the object, and
//! the slow path of every guard can. Here the retain moves onto those paths, and a flag records
//! whether it is still pending.
//!
//! - *flush-before-barrier*: every pending retain is performed before an instruction that may
//!   release an object or let another thread release one. Until then, the reference that kept the
//!   object allocated at the original retain still does.
//! - *flag-counts-once*: a true flag is consumed exactly once on each path: it is flushed, cancels
//!   one release of the same value, or moves to a phi that has that value.

use rustc_hash::FxHashSet;

use super::liveness::{Event, UpcomingReleases, collect_events, get_object};
use super::{IMPRECISE_RELEASE, RELEASE, RETAIN};
use crate::control_flow::ControlFlowGraph;
use crate::llvm::{BinaryOp, Builder, Call, Function, Likelihood, Opcode, Signature, Value};
use crate::runtime::{Helper, Runtime};

/// A retain of `object` that has not been performed if the `i1` value `flag` is true.
#[derive(Clone, Copy)]
struct PendingRetain<'m> {
    object: Value<'m>,
    flag: Value<'m>,
}

/// Removes and returns the newest pending retain of `object`.
fn take_flag<'m>(pending: &mut Vec<PendingRetain<'m>>, object: Value<'m>) -> Option<Value<'m>> {
    let index = pending.iter().rposition(|retain| retain.object == object)?;
    Some(pending.remove(index).flag)
}

/// Defers the retains in each function. Critical edges must have been split.
pub fn defer_retains(runtime: &Runtime<'_>) {
    let retains = runtime
        .module
        .find_function(RETAIN)
        .map_or_else(Vec::new, Function::collect_callers);
    // A retain returns its argument, and the analysis tracks only the argument.
    retains
        .iter()
        .for_each(|retain| retain.replace_uses_with(get_object(*retain)));
    let callers: FxHashSet<_> = retains
        .iter()
        .map(|retain| retain.block().function())
        .collect();
    for function in runtime.module.defined_functions() {
        if callers.contains(&function) && !function.has_attribute("optnone") {
            let graph = ControlFlowGraph::new(function);
            (0..graph.blocks.len()).for_each(|block| hoist_releases(runtime, &graph, block));
            Rewriter::new(runtime, graph).rewrite_function();
        }
    }
}

/// Moves the leading releases of `block` into its predecessors, if one of them retains the same
/// object and ends with a release. After an inlined setter, the release of its argument then joins
/// that of the old value, and cancels the setter's retain.
fn hoist_releases<'m>(runtime: &Runtime<'m>, graph: &ControlFlowGraph<'m>, block: usize) {
    let predecessors = &graph.predecessors[block];
    if predecessors.len() < 2
        || predecessors
            .iter()
            .any(|&index| index >= block || graph.successors[index].len() > 1)
    {
        return;
    }
    let as_call_of = |value: Value<'m>, name| value.as_call().filter(|call| call.calls(name));
    while let Some(release) = as_call_of(graph.blocks[block].first_insertion_point(), RELEASE)
        && release.find_metadata(IMPRECISE_RELEASE).is_some()
    {
        let get_object_in =
            |predecessor| graph.translate_value(get_object(release), predecessor, block);
        let is_profitable = predecessors.iter().any(|&index| {
            let (last, object) = (
                graph.blocks[index].terminator().previous_instruction(),
                get_object_in(index),
            );
            let mut retains = graph.blocks[index]
                .instructions()
                .filter_map(|value| as_call_of(value, RETAIN));
            last.is_some_and(|last| as_call_of(last, RELEASE).is_some())
                && retains.any(|retain| get_object(retain) == object)
        });
        if !is_profitable {
            return;
        }
        for &index in predecessors {
            let copy = runtime.call(
                &Builder::from_instruction(graph.blocks[index].terminator()),
                RELEASE,
                &[get_object_in(index)],
                false,
            );
            copy.set_metadata(IMPRECISE_RELEASE, None, &[]);
        }
        // SAFETY: `release` is the only handle to the instruction.
        unsafe { release.erase() };
    }
}

struct Rewriter<'a, 'm> {
    runtime: &'a Runtime<'m>,
    graph: ControlFlowGraph<'m>,
    events: Vec<Vec<Event<'m>>>,
    upcoming: Vec<UpcomingReleases<'m>>,
    /// The pending retains at the start of each block. Where edges merge, each flag is a phi.
    at_start: Vec<Vec<PendingRetain<'m>>>,
    /// The retains and releases that were replaced. Erasing them earlier would invalidate `events`.
    replaced_calls: Vec<Call<'m>>,
}

impl<'a, 'm> Rewriter<'a, 'm> {
    fn new(runtime: &'a Runtime<'m>, graph: ControlFlowGraph<'m>) -> Self {
        let events: Vec<_> = graph
            .blocks
            .iter()
            .map(|&block| collect_events(block))
            .collect();
        let upcoming = UpcomingReleases::compute_entry_states(&graph, &events);
        Rewriter {
            runtime,
            at_start: vec![Vec::new(); events.len()],
            graph,
            events,
            upcoming,
            replaced_calls: Vec::new(),
        }
    }

    fn rewrite_function(mut self) {
        // Reverse postorder visits a block after all its predecessors except through back edges.
        let mut at_end = Vec::new();
        for block in 0..self.graph.blocks.len() {
            self.merge_predecessors(block, &at_end);
            at_end.push(self.rewrite_block(block));
        }
        for (block, pending) in at_end.into_iter().enumerate() {
            for &successor in &self.graph.successors[block] {
                self.connect_edge(block, successor, pending.clone());
            }
        }
        for call in self.replaced_calls {
            // SAFETY: each call is replaced once, and `self` is consumed.
            unsafe { call.erase() };
        }
    }

    /// Chooses the retains that are pending at the start of `block`: those that an upcoming release
    /// can cancel, and that may be pending in a predecessor.
    fn merge_predecessors(&mut self, block: usize, at_end: &[Vec<PendingRetain<'m>>]) {
        let (predecessors, upcoming) = (&self.graph.predecessors[block], &self.upcoming[block]);
        let basic_block = self.graph.blocks[block];
        let phis: Vec<_> = basic_block
            .instructions()
            .take_while(|value| value.has_opcode(Opcode::PHI))
            .filter(|&phi| upcoming.count(phi) > 0)
            .collect();
        let mut objects: Vec<Value<'m>> = Vec::new();
        for &predecessor in predecessors {
            // The state at a back edge is not known yet, so assume that it has every phi's retain.
            let Some(mut pending) = at_end.get(predecessor).cloned() else {
                let missing: Vec<_> = phis.iter().filter(|phi| !objects.contains(phi)).collect();
                objects.extend(missing);
                continue;
            };
            let others = pending
                .iter()
                .map(|retain| retain.object)
                .filter(|&object| !object.is_phi_of(basic_block));
            let mut claimed: Vec<Value<'m>> = Vec::new();
            for object in phis.iter().copied().chain(others).collect::<Vec<_>>() {
                let count_in =
                    |values: &[Value<'m>]| values.iter().filter(|&&value| value == object).count();
                while count_in(&claimed) < upcoming.count(object)
                    && take_flag(
                        &mut pending,
                        self.graph.translate_value(object, predecessor, block),
                    )
                    .is_some()
                {
                    claimed.push(object);
                    if count_in(&objects) < count_in(&claimed) {
                        objects.push(object);
                    }
                }
            }
        }

        let (builder, flag_type) = (
            Builder::from_block_start(basic_block),
            self.runtime.module.int_type(1),
        );
        self.at_start[block] = objects
            .into_iter()
            .map(|object| PendingRetain {
                object,
                flag: builder.emit_phi(flag_type),
            })
            .collect();
    }

    /// Passes the flags of `pending` to the phis of `successor`, and flushes the others.
    fn connect_edge(&self, block: usize, successor: usize, mut pending: Vec<PendingRetain<'m>>) {
        let source = self.graph.blocks[block];
        for retain in &self.at_start[successor] {
            let flag = take_flag(
                &mut pending,
                self.graph.translate_value(retain.object, block, successor),
            );
            retain.flag.add_incoming(
                flag.unwrap_or_else(|| self.runtime.module.const_int(1, 0)),
                source,
            );
        }
        if pending.is_empty() {
            return;
        }
        let position = if self.graph.successors[block].len() == 1 {
            source.terminator()
        } else {
            assert_eq!(
                self.graph.predecessors[successor].len(),
                1,
                "a critical edge was not split"
            );
            self.graph.blocks[successor].first_insertion_point()
        };
        self.flush(
            &Builder::from_instruction(position),
            pending,
            Likelihood::Likely,
        );
    }

    /// Rewrites the events of `block`, and returns the retains that are pending at its end.
    fn rewrite_block(&mut self, block: usize) -> Vec<PendingRetain<'m>> {
        let events = std::mem::take(&mut self.events[block]);
        let mut state = UpcomingReleases::compute_exit_state(&self.graph, block, &self.upcoming);
        // The number of upcoming releases after each retain, last retain first.
        let mut release_counts = Vec::new();
        for event in events.iter().rev() {
            if let Event::Retain(call) = event {
                release_counts.push(state.count(get_object(*call)));
            }
            state.step_backward(event);
        }

        let mut pending = self.at_start[block].clone();
        for event in events {
            match event {
                Event::Retain(call) => {
                    let object = get_object(call);
                    if Some(
                        pending
                            .iter()
                            .filter(|retain| retain.object == object)
                            .count(),
                    ) < release_counts.pop()
                    {
                        pending.push(PendingRetain {
                            object,
                            flag: self.runtime.module.const_int(1, 1),
                        });
                        self.replaced_calls.push(call);
                    }
                }
                Event::Releases(calls) => self.rewrite_releases(&calls, &mut pending),
                Event::Barrier(instruction) => self.flush(
                    &Builder::from_instruction(instruction),
                    pending.drain(..),
                    Likelihood::Likely,
                ),
                Event::Definition(_) => {}
            }
        }
        pending
    }

    /// Cancels each of `calls` that has a pending retain. The others are barriers.
    fn rewrite_releases(&mut self, calls: &[Call<'m>], pending: &mut Vec<PendingRetain<'m>>) {
        let flags: Vec<_> = calls
            .iter()
            .map(|&call| take_flag(pending, get_object(call)))
            .collect();
        let builder = Builder::from_instruction(*calls[0]);
        let negate = |flag| builder.emit_binary_const(BinaryOp::Xor, flag, 1);
        match flags.iter().copied().collect::<Option<Vec<_>>>() {
            None => self.flush(&builder, pending.drain(..), Likelihood::Likely),
            Some(flags) if !pending.is_empty() => {
                let all_cancelled = flags[1..].iter().fold(flags[0], |all, &flag| {
                    builder.emit_binary(BinaryOp::And, all, flag)
                });
                for retain in pending {
                    let flag =
                        builder.emit_binary(BinaryOp::And, retain.flag, negate(all_cancelled));
                    self.flush(
                        &builder,
                        [PendingRetain { flag, ..*retain }],
                        Likelihood::Unlikely,
                    );
                    retain.flag = builder.emit_binary(BinaryOp::And, retain.flag, all_cancelled);
                }
            }
            Some(_) => {}
        }
        for (&call, flag) in calls.iter().zip(flags) {
            if let Some(flag) = flag {
                let release = self.define_conditional_call(RELEASE, Likelihood::Unlikely);
                Builder::from_instruction(*call).call(release, &[negate(flag), get_object(call)]);
                self.replaced_calls.push(call);
            }
        }
    }

    /// Performs `retains`. `likelihood` estimates how often their flags are true.
    fn flush(
        &self,
        builder: &Builder<'m>,
        retains: impl IntoIterator<Item = PendingRetain<'m>>,
        likelihood: Likelihood,
    ) {
        for PendingRetain { object, flag } in retains {
            builder.call(
                self.define_conditional_call(RETAIN, likelihood),
                &[flag, object],
            );
        }
    }

    /// Defines `void (bool condition, id object)`, which calls `intrinsic` if `condition` is true.
    fn define_conditional_call(&self, intrinsic: &str, likelihood: Likelihood) -> Function<'m> {
        let (runtime, module) = (self.runtime, self.runtime.module);
        let signature = Signature::new(
            module.void_type(),
            &[module.int_type(1), module.pointer_type()],
        );
        runtime.get_or_define(
            &format!("hotsend.if.{likelihood:?}.{intrinsic}"),
            &signature,
            Helper::Inline,
            |builder, parameters| {
                builder.exit_if(parameters[0], likelihood, || {
                    runtime.call(builder, intrinsic, &parameters[1..], intrinsic == RETAIN);
                    builder.ret_void();
                });
                builder.ret_void();
            },
        )
    }
}
