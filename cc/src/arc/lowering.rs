//! Lowers retains and releases to the fast paths of the runtime's `RefCount`.
//!
//! While the process has one thread, a count is updated without an atomic instruction. On x86-64
//! the update is still one instruction, so a signal handler cannot interrupt it. Everything rare,
//! including the last release, calls the runtime.

use super::{RELEASE, RETAIN};
use crate::control_flow::{ControlFlowGraph, Frequency};
use crate::layout;
use crate::llvm::{
    BinaryOp, Block, Builder, Function, Likelihood, Opcode, Ordering, Predicate, Value,
};
use crate::runtime::{Helper, Runtime};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Retain,
    Release,
}

/// In a function whose loops have more retains and releases than this, none is inlined.
const MAX_INLINE_OPERATIONS: usize = 8;

/// Inlines the fast paths in loops. Other code calls a copy in its own image.
pub fn lower_ref_counting(runtime: &Runtime<'_>) {
    remove_operations_on_nil(runtime);
    for function in runtime.module.defined_functions() {
        // A program can define the runtime's functions, to wrap them.
        if function.has_attribute("optnone") || function.has_name_prefix("objc_") {
            continue;
        }
        let mut calls = Vec::new();
        for (block, frequency) in ControlFlowGraph::new(function).estimate_frequencies() {
            for call in block.instructions().filter_map(Value::as_call) {
                let (operation, is_intrinsic) = match call.callee().name().as_str() {
                    name @ (RETAIN | "objc_retain") => (Operation::Retain, name == RETAIN),
                    name @ (RELEASE | "objc_release") => (Operation::Release, name == RELEASE),
                    _ => continue,
                };
                calls.push((call, operation, is_intrinsic, frequency == Frequency::Hot));
            }
        }
        let hot_count = calls.iter().filter(|&&(.., is_hot)| is_hot).count();
        let may_inline = hot_count <= MAX_INLINE_OPERATIONS && !function.has_attribute("optsize");
        for (call, operation, is_intrinsic, is_hot) in calls {
            let helper = if is_hot && may_inline {
                operation.define_inline_helper(runtime)
            } else {
                operation.define_shared_helper(runtime)
            };
            if call.signature() == helper.signature() {
                call.set_callee(*helper);
                if is_intrinsic {
                    call.add_attribute("nounwind");
                }
            }
        }
    }
}

fn remove_operations_on_nil(runtime: &Runtime<'_>) {
    let intrinsics = [RETAIN, RELEASE]
        .into_iter()
        .filter_map(|name| runtime.module.find_function(name));
    for call in intrinsics.flat_map(Function::collect_callers) {
        // `defer_retains` has replaced the uses of each retain's result.
        if call.has_opcode(Opcode::CALL) && call.arguments()[0].is_null() && call.users().is_empty()
        {
            // SAFETY: `collect_callers` returns each call once.
            unsafe { call.erase() };
        }
    }
}

/// Continues if the runtime counts the references to `object` in front of it. Otherwise branches to
/// `uncounted` for nil and tagged pointers, and to `otherwise` for the rest.
pub fn emit_require_inline_ref_count<'m>(
    runtime: &Runtime<'m>,
    builder: &Builder<'m>,
    object: Value<'m>,
    uncounted: Block<'m>,
    otherwise: Block<'m>,
) {
    let outside_heap = builder.append_block();
    let cold_builder = Builder::from_block_end(outside_heap);
    let is_in_memory = runtime.emit_is_in_memory(&cold_builder, object);
    cold_builder.continue_if(is_in_memory, Likelihood::Unlikely, uncounted);
    cold_builder.jump(otherwise);

    let address = builder.to_address(object);
    let high_bits = builder.emit_binary_const(BinaryOp::And, address, layout::HEAP_POINTER_MASK);
    let is_in_heap = builder.compare_const(Predicate::Equal, high_bits, layout::HEAP_START);
    builder.continue_if(is_in_heap, Likelihood::Likely, outside_heap);
    let has_default_methods = runtime.emit_matches_info(
        builder,
        runtime.emit_load_isa(builder, object),
        layout::INFO_REF_COUNT_MASK,
        layout::INFO_REF_COUNT_EXPECTED,
    );
    builder.continue_if(has_default_methods, Likelihood::Likely, otherwise);
}

impl Operation {
    fn name(self) -> &'static str {
        match self {
            Operation::Retain => "retain",
            Operation::Release => "release",
        }
    }

    fn emit_return<'m>(self, builder: &Builder<'m>, object: Value<'m>) {
        match self {
            Operation::Retain => builder.ret(object),
            Operation::Release => builder.ret_void(),
        }
    }

    /// Emits the count that follows `count`.
    fn emit_update<'m>(self, builder: &Builder<'m>, count: Value<'m>) -> Value<'m> {
        builder.emit_binary_const(
            if self == Operation::Retain {
                BinaryOp::Add
            } else {
                BinaryOp::Sub
            },
            count,
            1,
        )
    }

    /// Emits the address and the value of the count of `object`. Returns from the function for nil
    /// and tagged pointers, and branches to `otherwise` unless the operation only changes the count.
    fn emit_checks<'m>(
        self,
        runtime: &Runtime<'m>,
        builder: &Builder<'m>,
        object: Value<'m>,
        otherwise: Block<'m>,
    ) -> (Value<'m>, Value<'m>) {
        let immortal = builder.append_block();
        self.emit_return(&Builder::from_block_end(immortal), object);
        emit_require_inline_ref_count(runtime, builder, object, immortal, otherwise);

        let address = builder.emit_offset_address(object, layout::REF_COUNT_OFFSET);
        let count = builder.load_int(64, address, 0, Ordering::Relaxed);
        // The count wraps around on the last release.
        let lower_count = if self == Operation::Retain {
            count
        } else {
            self.emit_update(builder, count)
        };
        let is_in_range = builder.compare_const(
            Predicate::UnsignedLess,
            lower_count,
            layout::INLINE_REF_COUNT_LIMIT,
        );
        builder.continue_if(is_in_range, Likelihood::Likely, otherwise);
        (address, count)
    }

    /// Emits the update and return for a process with one thread, and continues otherwise.
    fn emit_single_threaded_path<'m>(
        self,
        runtime: &Runtime<'m>,
        builder: &Builder<'m>,
        object: Value<'m>,
        address: Value<'m>,
    ) {
        builder.exit_if(
            runtime.emit_is_single_threaded(builder),
            Likelihood::Likely,
            || {
                let count = builder.load_int(64, address, 0, Ordering::Volatile);
                builder.store(
                    self.emit_update(builder, count),
                    address,
                    Ordering::Volatile,
                );
                self.emit_return(builder, object);
            },
        );
    }

    fn define_inline_helper<'m>(self, runtime: &Runtime<'m>) -> Function<'m> {
        let shared = self.define_shared_helper(runtime);
        runtime.get_or_define(
            &format!("hotsend.inline_{}", self.name()),
            &shared.signature(),
            Helper::Inline,
            |builder, parameters| {
                let (object, slow_path) = (parameters[0], builder.append_block());
                let (address, _) = self.emit_checks(runtime, builder, object, slow_path);
                self.emit_single_threaded_path(runtime, builder, object, address);
                builder.jump(slow_path);
                builder.move_to(slow_path);
                builder.ret(*builder.call(shared, parameters));
            },
        )
    }

    fn define_shared_helper<'m>(self, runtime: &Runtime<'m>) -> Function<'m> {
        let has_result = self == Operation::Retain;
        let signature = runtime.pointer_signature(1, has_result);
        runtime.get_or_define(
            &format!("hotsend.{}", self.name()),
            &signature,
            Helper::Shared,
            |builder, parameters| {
                let (object, slow_path) = (parameters[0], builder.append_block());
                let (address, count) = self.emit_checks(runtime, builder, object, slow_path);
                self.emit_single_threaded_path(runtime, builder, object, address);
                match self {
                    Operation::Retain => {
                        builder.fetch_add(address, runtime.module.const_int(64, 1))
                    }
                    // ORDERING: Release pairs with the Acquire fence in the runtime's last release.
                    Operation::Release => {
                        let is_updated = builder.compare_exchange(
                            address,
                            count,
                            self.emit_update(builder, count),
                        );
                        builder.continue_if(is_updated, Likelihood::Likely, slow_path);
                    }
                }
                self.emit_return(builder, object);

                builder.move_to(slow_path);
                let call = runtime.call(
                    builder,
                    &format!("objc_{}", self.name()),
                    parameters,
                    has_result,
                );
                call.set_tail();
                builder.ret(*call);
            },
        )
    }
}
