//! Returns objects from direct calls without an autorelease pool.
//!
//! Under ARC a method autoreleases its result, and its caller retains it. A guarded send calls a
//! *retaining variant* of the method instead, which returns a reference that the caller owns.

use super::accessors;
use crate::llvm::{Builder, Call, Function, Linkage, Opcode, Value};
use crate::metadata::{ClassHierarchy, read_selector_name};
use crate::runtime::{Helper, Runtime};
use crate::sends::find_selector_index;

const CLAIM: &str = "llvm.objc.retainAutoreleasedReturnValue";
const AUTORELEASE_RESULT: &str = "llvm.objc.autoreleaseReturnValue";

pub fn declare_claim<'m>(runtime: &Runtime<'m>) -> Function<'m> {
    runtime.declare(CLAIM, &runtime.pointer_signature(1, true))
}

/// Returns `true` if an operand bundle of `call` retains its result.
pub fn retains_result(call: Call<'_>) -> bool {
    call.bundle_count() == 1
        && call
            .operand(call.arguments().len())
            .is_some_and(|operand| operand.has_name(CLAIM))
}

fn format_variant_name(method: Function<'_>) -> String {
    format!("{}.retained", method.name())
}

/// Returns the retaining variant to which [`split_retained_results`] moved the body of `method`.
pub fn find_retaining_body<'m>(
    runtime: &Runtime<'m>,
    method: Function<'m>,
) -> Option<Function<'m>> {
    runtime.module.find_function(&format_variant_name(method))
}

/// Returns the retaining variant of `method`. If its body was not moved, the variant is a wrapper.
pub fn get_retaining_variant<'m>(runtime: &Runtime<'m>, method: Function<'m>) -> Function<'m> {
    let signature = method.signature();
    runtime.get_or_define(
        &format_variant_name(method),
        &signature,
        Helper::Inline,
        |builder, parameters| {
            builder.ret(*builder.call_pointer(
                &signature,
                *method,
                parameters,
                Some(declare_claim(runtime)),
            ));
        },
    )
}

/// Turns each method that autoreleases its result into its retaining variant, if a send in the
/// module retains that result. The method list gets a new function that autoreleases.
pub fn split_retained_results<'m>(runtime: &Runtime<'m>, hierarchy: &ClassHierarchy<'m>) {
    let claims = runtime
        .module
        .find_function(CLAIM)
        .into_iter()
        .flat_map(|claim| claim.users());
    let sends = claims
        .filter_map(Value::as_call)
        .filter(|&call| retains_result(call));
    let selectors = sends.filter_map(|send| send.operand(find_selector_index(send)?));
    let mut names: Vec<_> = selectors.filter_map(read_selector_name).collect();
    names.sort_unstable();
    names.dedup();
    for method in names
        .iter()
        .flat_map(|name| hierarchy.find_implementations(name))
    {
        split_method(runtime, method.function);
    }
}

/// Returns the call that produces the autoreleased result of `method`, which has one `ret`.
fn find_autoreleasing_call(method: Function<'_>) -> Option<Call<'_>> {
    let mut returns = method
        .blocks()
        .map(|block| block.terminator())
        .filter(|terminator| terminator.has_opcode(Opcode::RET));
    let only_return = returns.next().filter(|_| returns.next().is_none())?;
    let call = only_return.operand(0)?.as_call()?;
    (only_return.previous_instruction() == Some(*call)
        && (call.calls(AUTORELEASE_RESULT) || accessors::is_atomic_getter_call(call)))
    .then_some(call)
}

fn split_method<'m>(runtime: &Runtime<'m>, method: Function<'m>) {
    let signature = method.signature();
    let has_wide_vector = signature
        .parameters
        .iter()
        .any(|parameter| parameter.is_wide_vector());
    // The address of a label also uses the function, and must keep referring to the body.
    let has_label_address = method
        .users()
        .iter()
        .any(|user| user.value_type() == method.value_type());
    let is_movable = !signature.is_variadic && !has_wide_vector && !has_label_address;
    let Some(call) = find_autoreleasing_call(method).filter(|_| is_movable) else {
        return;
    };
    // SAFETY: `call` is the only handle to the instruction.
    unsafe {
        if call.calls(AUTORELEASE_RESULT) {
            call.replace_uses_with(call.arguments()[0]);
            call.erase();
        } else {
            call.replace(
                accessors::define_retaining_getter(runtime, call),
                &call.arguments(),
            );
        }
    }

    let name = method.name();
    method.set_name(&format_variant_name(method));
    let entry_point = runtime
        .module
        .add_function(&name, &signature, Linkage::Internal);
    runtime.copy_attributes(entry_point);
    method.replace_uses_with(*entry_point);
    let builder = Builder::from_block_end(entry_point.append_block());
    let result = builder.call(method, &entry_point.parameters());
    // The entry point has no debug information, so a copy of the body in it would have none.
    result.add_attribute("noinline");
    let result = runtime.call(&builder, AUTORELEASE_RESULT, &[*result], true);
    result.set_tail();
    builder.ret(*result);
}
