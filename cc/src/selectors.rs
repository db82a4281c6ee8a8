//! Canonicalizes selectors, so that programs can compare them with `==` and use them as keys.
//!
//! Clang's `SEL` is the address of a record, of which each image has one for each signature. This
//! rewrite replaces a `SEL` that is used as a value with the result of `sel_registerName`. A send
//! keeps its typed record, because forwarding reads the types.

use rustc_hash::FxHashMap;

use crate::llvm::{Builder, Call, Function, Likelihood, Linkage, Opcode, Ordering, Value};
use crate::metadata::{ClassHierarchy, read_selector_name};
use crate::runtime::{Helper, Runtime};
use crate::sends::find_selector_index;

/// Rewrites clang's output, before any pass has run.
pub fn canonicalize_selectors<'m>(runtime: &Runtime<'m>, hierarchy: &ClassHierarchy<'m>) {
    let mut canonical_values = Vec::new();
    let method_names = runtime
        .module
        .find_function("method_getName")
        .into_iter()
        .flat_map(Function::collect_callers);
    let commands = hierarchy
        .iter_methods()
        .flat_map(|method| collect_command_loads(method.function));
    for selector in method_names
        .map(|call| *call)
        .chain(commands)
        .collect::<Vec<_>>()
    {
        replace_value_uses(selector, selector, |builder| {
            let canonical = emit_canonical_selector(runtime, builder, selector);
            canonical_values.push(canonical);
            canonical
        });
    }

    // The record of a `@selector` has no types.
    let is_untyped = |record: &Value<'m>| {
        record
            .initializer()
            .and_then(|fields| fields.operand(1))
            .is_some_and(Value::is_null)
    };
    let records = runtime.module.globals().filter(is_untyped);
    let records: Vec<_> = records
        .filter_map(|record| Some((record, read_selector_name(record)?)))
        .collect();
    for (record, name) in records {
        let mut slot = None;
        replace_value_uses(record, record, |builder| {
            let slot = *slot.get_or_insert_with(|| add_slot(runtime, &name));
            let text = record
                .initializer()
                .and_then(|fields| fields.operand(0))
                .expect("`record` has a name");
            let canonical = *builder.call(define_load_selector(runtime), &[slot, text]);
            canonical_values.push(canonical);
            canonical
        });
        // Without a record in this image, the runtime passes resolvers the canonical selector.
        if record.users().is_empty() {
            // SAFETY: `record` is untyped, so no method has a handle to it.
            unsafe { record.erase() };
        }
    }
    canonicalize_compared_values(runtime, &canonical_values);
}

/// Returns the loads of `_cmd` from the stack slot to which `method` stores it on entry.
fn collect_command_loads(method: Function<'_>) -> Vec<Value<'_>> {
    let stores = method.parameters()[method.signature().receiver_index() + 1]
        .users()
        .into_iter();
    let slots = stores
        .filter(|user| user.has_opcode(Opcode::STORE))
        .filter_map(|store| store.operand(1));
    let users = slots
        .filter(|slot| slot.has_opcode(Opcode::ALLOCA))
        .flat_map(Value::users);
    users.filter(|user| user.has_opcode(Opcode::LOAD)).collect()
}

/// Returns `true` if argument `index` of `call` should stay the selector's original record.
fn needs_record(call: Call<'_>, index: usize) -> bool {
    const ACCESSOR_PREFIXES: [&str; 2] = ["objc_getProperty", "objc_setProperty"];
    let callee = call.callee();
    find_selector_index(call) == Some(index)
        || call.calls("sel_getType_np")
        || (index == 1
            && ACCESSOR_PREFIXES
                .iter()
                .any(|prefix| callee.has_name_prefix(prefix)))
}

/// Replaces the uses of `value`, which is `selector` or a constant expression that contains it.
/// `emit_replacement` emits the selector's replacement before each one.
fn replace_value_uses<'m>(
    value: Value<'m>,
    selector: Value<'m>,
    mut emit_replacement: impl FnMut(&Builder<'m>) -> Value<'m>,
) {
    let mut worklist = vec![value];
    while let Some(value) = worklist.pop() {
        for user in value.users() {
            if user.constant_opcode().is_some() {
                worklist.push(user);
            } else if user.opcode().is_some() {
                // A phi must have the same operand for each edge from one block.
                let mut replacements = FxHashMap::default();
                for index in
                    (0..user.operand_count()).filter(|&index| user.operand(index) == Some(value))
                {
                    if user.as_call().is_some_and(|call| needs_record(call, index)) {
                        continue;
                    }
                    let position = if user.has_opcode(Opcode::PHI) {
                        user.incoming_block(index).terminator()
                    } else {
                        user
                    };
                    // An invoke's result is not available before the invoke.
                    if position != value {
                        let replacement = *replacements.entry(position).or_insert_with(|| {
                            let builder = Builder::from_instruction(position);
                            expand_constant(&builder, value, selector, emit_replacement(&builder))
                        });
                        user.set_operand(index, replacement);
                    }
                }
            }
        }
    }
}

/// Emits the constant expression `value` as instructions, with `new` substituted for `old`.
fn expand_constant<'m>(
    builder: &Builder<'m>,
    value: Value<'m>,
    old: Value<'m>,
    new: Value<'m>,
) -> Value<'m> {
    let expand_operand = |index| {
        expand_constant(
            builder,
            value.operand(index).expect("the opcode has this operand"),
            old,
            new,
        )
    };
    match value.constant_opcode() {
        _ if value == old => new,
        Some(opcode) if opcode.is_cast() => {
            builder.cast(opcode, expand_operand(0), value.value_type())
        }
        Some(opcode) if opcode.is_binary() => {
            builder.emit_binary_with_opcode(opcode, expand_operand(0), expand_operand(1))
        }
        _ => value,
    }
}

/// Canonicalizes what each of `canonical_values` is compared with. It may come from code that was
/// compiled without this rewrite, or from a struct that the runtime returned.
fn canonicalize_compared_values<'m>(runtime: &Runtime<'m>, canonical_values: &[Value<'m>]) {
    let is_canonical = |value: Value<'m>| {
        value
            .as_call()
            .is_some_and(|call| call.calls(GET_CANONICAL) || call.calls(LOAD_SELECTOR))
    };
    for comparison in canonical_values
        .iter()
        .flat_map(|value| value.users())
        .filter(|user| user.is_equality_comparison())
    {
        for (index, operand) in comparison.operands().enumerate() {
            if !operand.is_constant() && !is_canonical(operand) {
                comparison.set_operand(
                    index,
                    emit_canonical_selector(
                        runtime,
                        &Builder::from_instruction(comparison),
                        operand,
                    ),
                );
            }
        }
    }
}

const GET_CANONICAL: &str = "hotsend_get_canonical_selector";
const LOAD_SELECTOR: &str = "hotsend.load_selector";

/// Emits a call of the runtime's function, which returns any other pointer unchanged.
fn emit_canonical_selector<'m>(
    runtime: &Runtime<'m>,
    builder: &Builder<'m>,
    selector: Value<'m>,
) -> Value<'m> {
    let call = runtime.call(builder, GET_CANONICAL, &[selector], true);
    ["memory", "nounwind", "willreturn"]
        .iter()
        .for_each(|name| call.add_attribute(name));
    *call
}

/// Adds the variable that caches the canonical selector `name`.
fn add_slot<'m>(runtime: &Runtime<'m>, name: &str) -> Value<'m> {
    let pointer = runtime.module.pointer_type();
    let slot = runtime.module.add_global(
        &format!("hotsend.selector.{name}"),
        pointer,
        Linkage::PerImage,
    );
    slot.set_initializer(pointer.const_null(), false);
    slot
}

/// Defines `SEL (SEL *slot, const char *name)`. It fills the slot on first use, because a
/// constructor can evaluate `@selector` before the runtime has loaded its image.
fn define_load_selector<'m>(runtime: &Runtime<'m>) -> Function<'m> {
    let signature = runtime.pointer_signature(2, true);
    let function = runtime.get_or_define(
        LOAD_SELECTOR,
        &signature,
        Helper::Shared,
        |builder, parameters| {
            let (slot, name) = (parameters[0], parameters[1]);
            // ORDERING: Acquire pairs with the Release store below.
            let cached = builder.load_pointer(slot, Ordering::Acquire);
            builder.exit_if(builder.is_nonzero(cached), Likelihood::Likely, || {
                builder.ret(cached)
            });
            let selector = *runtime.call(builder, "sel_registerName", &[name], true);
            builder.store(selector, slot, Ordering::Release);
            builder.ret(selector);
        },
    );
    function.add_attributes(&["nounwind"]);
    function
}
