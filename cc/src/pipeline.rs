//! The order of the optimizer's rewrites and LLVM's passes.

use crate::llvm::Module;
use crate::metadata::ClassHierarchy;
use crate::runtime::{Cpu, Runtime};
use crate::{Error, OptLevel, Options, arc, selectors, sends};

/// Exposes the receivers of sends, and removes the ARC calls that clang's own pipeline would.
///
/// `objc-arc` must not run again after inlining. It assumes that a callee retains its arguments, so
/// it could remove the retain of an inlined getter's result that keeps the next send's `self` alive.
const SIMPLIFY: &str =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,objc-arc)";
/// Folds the flags of deferred retains.
const FOLD_FLAGS: &str = "always-inline,function(sccp,instsimplify,jump-threading,simplifycfg)";
/// Merges the inlined fast paths with the code around them.
const CLEAN_UP: &str = "always-inline,function(early-cse,instcombine<no-verify-fixpoint>,jump-threading,simplifycfg),globaldce";

/// Returns `true` if `module` is Objective-C for the gnustep-2 ABI and a supported CPU.
pub fn is_supported(module: &Module<'_>) -> bool {
    Cpu::from_module(module).is_some() && module.find_function("__objc_load").is_some()
}

/// Optimizes `module`. `is_linked` is `true` if it consists of several source files.
pub fn optimize_module(
    module: &mut Module<'_>,
    options: Options,
    is_linked: bool,
) -> Result<(), Error> {
    let Options { opt_level, verify } = options;
    let default_pipeline = format!("default<{opt_level:?}>");
    let run_passes = |module: &mut Module<'_>, pipeline: &str| {
        if verify {
            module.verify()?;
        }
        module.run_passes(
            pipeline,
            matches!(opt_level, OptLevel::O2 | OptLevel::O3 | OptLevel::Os),
        )
    };
    if !is_supported(module) {
        return run_passes(module, &default_pipeline);
    }

    let runtime = Runtime::new(module);
    runtime.import_version_symbol();
    selectors::canonicalize_selectors(&runtime, &ClassHierarchy::read(module));
    if opt_level == OptLevel::O0 {
        return run_passes(module, &default_pipeline);
    }
    arc::split_retained_results(&runtime, &ClassHierarchy::read(module));
    arc::inline_setters(&runtime);
    runtime.mark_ivar_offsets_invariant();
    run_passes(module, SIMPLIFY)?;

    let has_main = module
        .find_function("main")
        .is_some_and(|main| !main.is_declaration());
    sends::guard_sends(
        &Runtime::new(module),
        &ClassHierarchy::read(module),
        is_linked || has_main,
    );
    run_passes(
        module,
        &format!("always-inline,{default_pipeline},function(break-crit-edges)"),
    )?;

    arc::defer_retains(&Runtime::new(module));
    run_passes(module, FOLD_FLAGS)?;

    let runtime = Runtime::new(module);
    sends::insert_cache_probes(&runtime);
    arc::lower_ref_counting(&runtime);
    run_passes(module, CLEAN_UP)?;

    Runtime::new(module).bypass_plt();
    if verify { module.verify() } else { Ok(()) }
}
