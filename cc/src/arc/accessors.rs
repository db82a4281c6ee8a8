//! Inlines the runtime functions that synthesized accessors and `.cxx_destruct` call.
//!
//! An atomic property needs no lock while the process has one thread. The exception is a value
//! with a `-retain` override, which can re-enter the setter, so such a value takes the runtime's path.

use super::lowering::emit_require_inline_ref_count;
use super::results::declare_claim;
use super::{RELEASE, RETAIN};
use crate::llvm::{Block, Builder, Call, Function, Likelihood, Opcode, Ordering, Signature, Value};
use crate::runtime::{Helper, Runtime};

/// Returns `true` for `objc_getProperty(owner, selector, offset, true)`.
pub fn is_atomic_getter_call(call: Call<'_>) -> bool {
    call.calls("objc_getProperty")
        && call.bundle_count() == 0
        && call.arguments().get(3).and_then(|flag| flag.as_int()) == Some(1)
}

/// Emits the address of the ivar at `offset` in `owner`, or a branch to `otherwise` for nil.
fn emit_ivar_address<'m>(
    builder: &Builder<'m>,
    owner: Value<'m>,
    offset: Value<'m>,
    otherwise: Block<'m>,
) -> Value<'m> {
    builder.continue_if(builder.is_nonzero(owner), Likelihood::Likely, otherwise);
    builder.emit_element_address(builder.module.int_type(8), owner, offset)
}

/// Emits a branch to `otherwise` if retaining or releasing `value` can run an override.
fn emit_check_for_override<'m>(
    runtime: &Runtime<'m>,
    builder: &Builder<'m>,
    value: Value<'m>,
    otherwise: Block<'m>,
) {
    let done = builder.append_block();
    emit_require_inline_ref_count(runtime, builder, value, done, otherwise);
    builder.jump(done);
    builder.move_to(done);
}

/// Emits a load of the atomic property at `ivar`, or a branch to `otherwise` if it needs the lock.
fn emit_unlocked_load<'m>(
    runtime: &Runtime<'m>,
    builder: &Builder<'m>,
    ivar: Value<'m>,
    otherwise: Block<'m>,
) -> Value<'m> {
    builder.continue_if(
        runtime.emit_is_single_threaded(builder),
        Likelihood::Likely,
        otherwise,
    );
    let value = builder.load_pointer(ivar, Ordering::Plain);
    emit_check_for_override(runtime, builder, value, otherwise);
    value
}

/// Defines a function that is equivalent to `call` of `objc_getProperty`, but retains its result.
pub fn define_retaining_getter<'m>(runtime: &Runtime<'m>, call: Call<'m>) -> Function<'m> {
    let signature = call.signature();
    runtime.get_or_define(
        "hotsend.get_atomic_property",
        &signature,
        Helper::Inline,
        |builder, parameters| {
            let slow_path = builder.append_block();
            let ivar = emit_ivar_address(builder, parameters[0], parameters[2], slow_path);
            let value = emit_unlocked_load(runtime, builder, ivar, slow_path);
            builder.ret(*runtime.call(builder, RETAIN, &[value], true));
            builder.move_to(slow_path);
            builder.ret(*builder.call_pointer(
                &signature,
                call.callee(),
                parameters,
                Some(declare_claim(runtime)),
            ));
        },
    )
}

/// Inlines the setters that retain, and the stores of nil to strong variables.
pub fn inline_setters(runtime: &Runtime<'_>) {
    let (module, pointer) = (runtime.module, runtime.module.pointer_type());
    let collect_callers = |name| {
        module
            .find_function(name)
            .map_or_else(Vec::new, Function::collect_callers)
    };
    // The parameters are the owner, the selector, the value and the offset.
    let signature = Signature::new(
        module.void_type(),
        &[pointer, pointer, pointer, module.int_type(64)],
    );
    for (name, is_atomic) in [
        ("objc_setProperty_nonatomic", false),
        ("objc_setProperty_atomic", true),
    ] {
        for call in collect_callers(name)
            .into_iter()
            .filter(|call| call.signature() == signature)
        {
            let setter = runtime.get_or_define(
                &format!("hotsend.{name}"),
                &signature,
                Helper::Inline,
                |builder, parameters| {
                    let slow_path = builder.append_block();
                    let ivar = emit_ivar_address(builder, parameters[0], parameters[3], slow_path);
                    if is_atomic {
                        emit_unlocked_load(runtime, builder, ivar, slow_path);
                        emit_check_for_override(runtime, builder, parameters[2], slow_path);
                    }
                    let value = *runtime.call(builder, "objc_retain", &[parameters[2]], true);
                    let old_value = builder.load_pointer(ivar, Ordering::Plain);
                    builder.store(value, ivar, Ordering::Plain);
                    builder.ret(*runtime.call(builder, "objc_release", &[old_value], false));
                    builder.move_to(slow_path);
                    builder.ret(*builder.call_pointer(&signature, call.callee(), parameters, None));
                },
            );
            call.set_callee(*setter);
        }
    }

    for call in collect_callers("llvm.objc.storeStrong") {
        if let [variable, value] = call.arguments()[..]
            && value.is_null()
            && call.has_opcode(Opcode::CALL)
        {
            let builder = Builder::from_instruction(*call);
            let old_value = builder.load_pointer(variable, Ordering::Plain);
            builder.store(value, variable, Ordering::Plain);
            runtime.call(&builder, RELEASE, &[old_value], false);
            // SAFETY: `collect_callers` returns each call once.
            unsafe { call.erase() };
        }
    }
}
