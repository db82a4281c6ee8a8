//! Replaces sends with guarded direct calls, and the remaining ones with IMP cache probes.

mod call_graph;
mod dispatcher;
mod guard;
mod prediction;
mod probe;
mod site;

pub use probe::insert_cache_probes;
pub use site::find_selector_index;

use rustc_hash::FxHashSet;

use crate::control_flow::{ControlFlowGraph, Frequency};
use crate::llvm::{Block, Function, Linkage, Value};
use crate::metadata::ClassHierarchy;
use crate::runtime::Runtime;
use call_graph::CallGraph;
use dispatcher::Dispatchers;
use prediction::Predictor;
use site::SendSite;

/// Guards each send that is predicted to run a method of the module, unless it runs only a few
/// times. `is_whole_program` is `true` if other modules probably define no subclasses or callers.
pub fn guard_sends<'m>(
    runtime: &Runtime<'m>,
    hierarchy: &ClassHierarchy<'m>,
    is_whole_program: bool,
) {
    let mut predictor = Predictor::new(runtime, hierarchy, is_whole_program);
    let (mut call_graph, mut sites) = (CallGraph::default(), Vec::new());
    let functions = runtime.module.defined_functions();
    let private_functions: FxHashSet<_> = functions
        .iter()
        .copied()
        .filter(|&function| has_only_known_callers(function, is_whole_program))
        .collect();
    // Prediction looks through earlier sends, so it precedes every replacement.
    for function in functions {
        let may_grow = !["optnone", "minsize", "cold"]
            .iter()
            .any(|name| function.has_attribute(name));
        for (block, frequency) in ControlFlowGraph::new(function).estimate_frequencies() {
            let is_in_loop = frequency == Frequency::Hot;
            for call in block.instructions().filter_map(Value::as_call) {
                if let Some(callee) = call
                    .callee()
                    .as_function()
                    .filter(|callee| private_functions.contains(callee))
                {
                    call_graph.add_call(function, callee, is_in_loop);
                }
                if !may_grow || frequency == Frequency::Cold {
                    continue;
                }
                let (prediction, site) = if let Some(site) = SendSite::parse(call) {
                    (predictor.predict(&site), site)
                } else if let Some((prediction, site)) = predictor.split_alloc_init(call) {
                    (Some(prediction), site)
                } else {
                    continue;
                };
                for method in prediction
                    .iter()
                    .filter(|_| is_whole_program)
                    .flat_map(|prediction| prediction.iter_methods())
                {
                    call_graph.add_call(function, method, is_in_loop);
                }
                sites.push((function, is_in_loop, prediction, site));
            }
        }
    }

    let class_initializers = ["load", "initialize"]
        .into_iter()
        .flat_map(|name| hierarchy.find_implementations(name));
    let roots = class_initializers
        .filter(|method| method.owner.is_meta)
        .map(|method| method.function);
    let startup_functions = call_graph
        .find_startup_functions(roots.chain(runtime.module.find_function("main")).collect());
    let mut dispatchers = Dispatchers::new(runtime);
    for (function, is_in_loop, prediction, site) in sites {
        match prediction {
            _ if !is_in_loop && startup_functions.contains(&function) => {}
            Some(prediction)
                if !is_in_loop
                    && !site.shape.retains_result
                    && prediction.iter_methods().all(is_large) => {}
            Some(prediction) => dispatchers.replace_with_guard(site, prediction),
            None if site.is_super_init() => dispatchers.replace_super_init(site),
            None => {}
        }
    }
}

/// Returns `true` if `method` runs for so long that the cost of a send to it is insignificant.
fn is_large(method: Function<'_>) -> bool {
    const MAX_INSTRUCTION_COUNT: usize = 50;
    method
        .blocks()
        .flat_map(Block::instructions)
        .nth(MAX_INSTRUCTION_COUNT)
        .is_some()
}

/// Returns `true` if every call of `function` is probably a direct call in this module.
fn has_only_known_callers(function: Function<'_>, is_whole_program: bool) -> bool {
    (is_whole_program || function.has_linkage(Linkage::Internal)) && !function.is_address_taken()
}
