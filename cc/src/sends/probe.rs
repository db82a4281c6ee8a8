//! Rewrites each unguarded send as an IMP cache probe followed by its own indirect call.
//!
//! `objc_msgSend` has one indirect jump for all sends, which the processor often mispredicts.

use super::site::{LOOKUP_SUPER, SUPER_CLASS_OFFSET, is_message_send};
use crate::control_flow::{ControlFlowGraph, Frequency};
use crate::layout;
use crate::llvm::{
    BinaryOp, Block, Builder, Call, Function, Likelihood, Opcode, Ordering, Predicate, Value,
};
use crate::runtime::{Cpu, Helper, Runtime};

/// In a function whose loops have more sends than this, no probe is inlined.
const MAX_INLINE_PROBES: usize = 4;

/// Adds a probe to each send: inline in loops, and elsewhere as a call of one copy in each image.
pub fn insert_cache_probes(runtime: &Runtime<'_>) {
    for function in runtime.module.defined_functions() {
        if ["optnone", "minsize", "cold"]
            .iter()
            .any(|name| function.has_attribute(name))
        {
            continue;
        }
        let (mut sends, mut super_lookups) = (Vec::new(), Vec::new());
        for (block, frequency) in ControlFlowGraph::new(function).estimate_frequencies() {
            let is_hot = frequency == Frequency::Hot && !function.has_attribute("optsize");
            for call in block.instructions().filter_map(Value::as_call) {
                if frequency != Frequency::Cold && is_message_send(call) {
                    sends.push((call, is_hot));
                } else if is_hot
                    && call.calls(LOOKUP_SUPER)
                    && call.signature() == runtime.pointer_signature(2, true)
                {
                    super_lookups.push(call);
                }
            }
        }
        let may_inline = sends.iter().filter(|&&(_, is_hot)| is_hot).count() <= MAX_INLINE_PROBES;
        for (send, is_hot) in sends {
            insert_lookup(
                runtime,
                send,
                if is_hot && may_inline {
                    Helper::Inline
                } else {
                    Helper::Shared
                },
            );
        }
        for lookup in super_lookups {
            lookup.set_callee(*define_super_lookup(runtime));
        }
    }
}

fn insert_lookup<'m>(runtime: &Runtime<'m>, send: Call<'m>, kind: Helper) {
    let arguments = send.arguments();
    // A program can call `objc_msgSend` through a cast to any type.
    if let Some(&[receiver, selector]) =
        arguments[send.signature().receiver_index()..].first_chunk()
        && selector.is_in_section(c"__objc_selectors")
        && receiver.value_type() == selector.value_type()
    {
        let lookup = define_lookup(runtime, send.callee(), kind);
        send.set_callee(*Builder::from_instruction(*send).call(lookup, &[receiver, selector]));
    }
}

/// Defines `IMP (id receiver, SEL selector)`, which returns the send routine `fallback` on a miss.
fn define_lookup<'m>(runtime: &Runtime<'m>, fallback: Value<'m>, kind: Helper) -> Function<'m> {
    let name = format!("hotsend.lookup.{kind:?}.{}", fallback.name());
    // The arguments of the send stay in their registers.
    let signature = runtime
        .pointer_signature(2, true)
        .with_all_registers_preserved();
    runtime.get_or_define(&name, &signature, kind, |builder, parameters| {
        builder.block().function().add_attributes(&["nounwind"]);
        let (receiver, miss) = (parameters[0], builder.append_block());
        builder.continue_if(
            runtime.emit_is_in_memory(builder, receiver),
            Likelihood::Likely,
            miss,
        );
        builder.ret(emit_probe(
            runtime,
            builder,
            runtime.emit_load_isa(builder, receiver),
            parameters[1],
            miss,
        ));
        builder.move_to(miss);
        builder.ret(fallback);
    })
}

/// Defines a function that is equivalent to `objc_msg_lookup_super`.
fn define_super_lookup<'m>(runtime: &Runtime<'m>) -> Function<'m> {
    runtime.get_or_define(
        "hotsend.lookup_super",
        &runtime.pointer_signature(2, true),
        Helper::Inline,
        |builder, parameters| {
            let miss = builder.append_block();
            let [_, class] = [0, SUPER_CLASS_OFFSET].map(|offset| {
                let field = builder.load_pointer(
                    builder.emit_offset_address(parameters[0], offset),
                    Ordering::Plain,
                );
                builder.continue_if(builder.is_nonzero(field), Likelihood::Likely, miss);
                field
            });
            builder.ret(emit_probe(runtime, builder, class, parameters[1], miss));
            builder.move_to(miss);
            builder.ret(*runtime.call(builder, LOOKUP_SUPER, parameters, true));
        },
    )
}

/// Emits the runtime's `imp_cache::find_direct_imp`, with the same orderings.
fn emit_probe<'m>(
    runtime: &Runtime<'m>,
    builder: &Builder<'m>,
    class: Value<'m>,
    selector: Value<'m>,
    miss: Block<'m>,
) -> Value<'m> {
    let module = runtime.module;
    let selector_id = builder.load_int(layout::SELECTOR_ID_BITS, selector, 0, Ordering::Relaxed);
    let multiplier = builder.load_int(32, class, layout::IMP_MULTIPLIER_OFFSET, Ordering::Relaxed);
    let mask = builder.load_int(32, class, layout::IMP_MASK_OFFSET, Ordering::Acquire);
    let slots = builder.load_pointer(
        builder.emit_offset_address(class, layout::IMP_SLOTS_OFFSET),
        Ordering::Acquire,
    );
    let product = builder.emit_binary(BinaryOp::Mul, builder.resize(selector_id, 32), multiplier);
    let hash =
        builder.emit_binary_const(BinaryOp::ShiftRight, product, layout::IMP_HASH_SHIFT.into());
    let bucket = builder.emit_element_address(
        module.int_type(8),
        slots,
        builder.resize(builder.emit_binary(BinaryOp::And, hash, mask), 64),
    );

    let [first, second] =
        [0, 8].map(|offset| builder.load_int(64, bucket, offset, Ordering::Acquire));
    let matches_id = |entry| {
        builder.compare(
            Predicate::Equal,
            builder.resize(entry, layout::SELECTOR_ID_BITS),
            selector_id,
        )
    };
    let entry = builder.select(matches_id(first), first, second);
    builder.continue_if(matches_id(entry), Likelihood::Likely, miss);
    let indirect_bit = builder.emit_binary_const(
        BinaryOp::And,
        entry,
        layout::get_indirect_bit(runtime.cpu == Cpu::X86_64),
    );
    builder.continue_if(builder.is_zero(indirect_bit), Likelihood::Likely, miss);
    let address =
        builder.emit_binary_const(BinaryOp::ShiftRight, entry, layout::SELECTOR_ID_BITS.into());
    builder.cast(Opcode::INT_TO_PTR, address, module.pointer_type())
}
