//! Generates the code that replaces a guarded send.
//!
//! ```text
//! if (receiver is in memory && receiver->isa == guard_word)
//!     method(receiver, selector, arguments);          // LLVM may inline it
//! else
//!     miss(receiver, &descriptor, arguments);         // fills the guard, and sends
//! ```

use rustc_hash::FxHashMap;

use super::guard::{self, Guard};
use super::prediction::Prediction;
use super::site::{LOOKUP_SUPER, SUPER_CLASS_OFFSET, SendKind, SendShape, SendSite};
use crate::llvm::{
    Block, Builder, Function, Likelihood, Linkage, Ordering, Predicate, Signature, Value,
};
use crate::runtime::{Helper, Runtime};
use crate::{arc, layout};

/// A send with more predicted methods than this calls through a table, and inlines none.
const MAX_DIRECT_CALLS: usize = 2;

/// The inliner's cost limit for a guarded call. It admits accessors and other small methods. With
/// LLVM's default of 225, methods that contain several guards would be duplicated too.
const INLINE_THRESHOLD: &str = "150";

/// The generated functions, each of which serves every send with the same key.
pub struct Dispatchers<'a, 'm> {
    runtime: &'a Runtime<'m>,
    /// Keyed by shape, guard descriptor, candidate indices, and whether the receiver is reused.
    dispatchers: FxHashMap<(SendShape<'m>, Value<'m>, Vec<usize>, bool), Function<'m>>,
    miss_handlers: FxHashMap<SendShape<'m>, Function<'m>>,
}

impl<'m> SendShape<'m> {
    /// Returns the signature of the function that replaces the send.
    fn to_helper_signature(&self, runtime: &Runtime<'m>) -> Signature<'m> {
        let mut signature = self.signature.clone();
        signature
            .parameters
            .extend((self.kind == SendKind::Super).then(|| runtime.module.pointer_type()));
        signature
    }

    /// Emits the class at which the lookup starts. Branches to `otherwise` for a receiver that
    /// needs the runtime.
    fn emit_load_class(
        &self,
        runtime: &Runtime<'m>,
        builder: &Builder<'m>,
        parameters: &[Value<'m>],
        otherwise: Block<'m>,
    ) -> Value<'m> {
        let receiver = parameters[self.signature.receiver_index()];
        match self.kind {
            SendKind::Object(_) => {
                builder.continue_if(
                    runtime.emit_is_in_memory(builder, receiver),
                    Likelihood::Likely,
                    otherwise,
                );
                runtime.emit_load_isa(builder, receiver)
            }
            // A category loads the superclass, which is null after its class became a root class.
            SendKind::Super => {
                let class = parameters[parameters.len() - 1];
                for pointer in [receiver, class] {
                    builder.continue_if(builder.is_nonzero(pointer), Likelihood::Likely, otherwise);
                }
                class
            }
        }
    }

    /// Returns `parameters`, with `value` as the selector.
    fn substitute_selector(&self, parameters: &[Value<'m>], value: Value<'m>) -> Vec<Value<'m>> {
        let mut arguments = parameters.to_vec();
        arguments[self.signature.receiver_index() + 1] = value;
        arguments
    }

    /// Emits the send as clang does, and returns its result.
    fn emit_original_send(
        &self,
        runtime: &Runtime<'m>,
        builder: &Builder<'m>,
        parameters: &[Value<'m>],
    ) {
        let (arguments, class) = parameters.split_at(self.signature.parameters.len());
        let callee = match self.kind {
            SendKind::Object(routine) => *routine,
            SendKind::Super => {
                let index = self.signature.receiver_index();
                let target =
                    builder.emit_entry_alloca(runtime.module.pointer_type().to_array_type(2));
                builder.store(arguments[index], target, Ordering::Plain);
                builder.store(
                    class[0],
                    builder.emit_offset_address(target, SUPER_CLASS_OFFSET),
                    Ordering::Plain,
                );
                *runtime.call(builder, LOOKUP_SUPER, &[target, arguments[index + 1]], true)
            }
        };
        let claim = self.retains_result.then(|| arc::declare_claim(runtime));
        builder.ret(*builder.call_pointer(&self.signature, callee, arguments, claim));
    }
}

impl<'a, 'm> Dispatchers<'a, 'm> {
    pub fn new(runtime: &'a Runtime<'m>) -> Self {
        Dispatchers {
            runtime,
            dispatchers: FxHashMap::default(),
            miss_handlers: FxHashMap::default(),
        }
    }

    pub fn replace_with_guard(&mut self, site: SendSite<'m>, prediction: Prediction<'m>) {
        let (
            runtime,
            Prediction {
                guard,
                candidate_indices,
            },
        ) = (self.runtime, prediction);
        let miss_handler = *self
            .miss_handlers
            .entry(site.shape.clone())
            .or_insert_with_key(|shape| define_miss_handler(runtime, shape));
        let key = (
            site.shape.clone(),
            guard.descriptor,
            candidate_indices,
            site.is_receiver_reused,
        );
        let dispatcher = self.dispatchers.entry(key).or_insert_with_key(
            |(shape, _, candidate_indices, is_receiver_reused)| {
                define_dispatcher(
                    runtime,
                    shape,
                    &guard,
                    candidate_indices,
                    *is_receiver_reused,
                    miss_handler,
                )
            },
        );
        site.replace(*dispatcher);
    }

    /// Skips `[super init]` while the superclass's `-init` does nothing, as `objc_alloc_init` does.
    pub fn replace_super_init(&self, site: SendSite<'m>) {
        let (runtime, shape) = (self.runtime, &site.shape);
        let signature = shape.to_helper_signature(runtime);
        let slow_path = runtime.get_or_define(
            "hotsend.send_super_init",
            &signature,
            Helper::Shared,
            |builder, parameters| {
                let send = builder.append_block();
                let class = shape.emit_load_class(runtime, builder, parameters, send);
                let is_stale =
                    runtime.emit_matches_info(builder, class, layout::INFO_FLAGS_COMPUTED, 0);
                builder.continue_if(is_stale, Likelihood::Unlikely, send);
                runtime.call(builder, "hotsend_compute_class_flags", &[class], false);
                builder.jump(send);
                builder.move_to(send);
                shape.emit_original_send(runtime, builder, parameters);
            },
        );
        let helper = runtime.get_or_define(
            "hotsend.super_init",
            &signature,
            Helper::Inline,
            |builder, parameters| {
                let send = builder.append_block();
                builder.continue_if(builder.is_nonzero(parameters[2]), Likelihood::Likely, send);
                let is_default = runtime.emit_matches_info(
                    builder,
                    parameters[2],
                    layout::INFO_DEFAULT_INIT,
                    layout::INFO_DEFAULT_INIT,
                );
                builder.continue_if(is_default, Likelihood::Likely, send);
                builder.ret(parameters[0]);
                builder.move_to(send);
                builder.ret(*builder.call(slow_path, parameters));
            },
        );
        site.replace(helper);
    }
}

fn define_dispatcher<'m>(
    runtime: &Runtime<'m>,
    shape: &SendShape<'m>,
    guard: &Guard<'m>,
    candidate_indices: &[usize],
    is_receiver_reused: bool,
    miss_handler: Function<'m>,
) -> Function<'m> {
    let get_callee = |index: usize| match guard.candidates[index].function {
        function if shape.retains_result => arc::get_retaining_variant(runtime, function),
        function => function,
    };
    runtime.define(
        "hotsend.dispatch",
        &shape.to_helper_signature(runtime),
        Helper::Inline,
        |builder, parameters| {
            let (miss, arguments) = (
                builder.append_block(),
                &parameters[..shape.signature.parameters.len()],
            );
            let class = match is_receiver_reused {
                true => emit_load_class_or_sentinel(
                    runtime,
                    builder,
                    parameters[shape.signature.receiver_index()],
                ),
                false => shape.emit_load_class(runtime, builder, parameters, miss),
            };
            if candidate_indices.len() <= MAX_DIRECT_CALLS {
                let uses_words = candidate_indices
                    .iter()
                    .all(|&index| guard.candidates[index].has_one_class);
                let table_index =
                    (!uses_words).then(|| guard.emit_table_lookup(runtime, builder, class));
                for (position, &index) in candidate_indices.iter().enumerate() {
                    let is_match = match table_index {
                        Some(table_index) => {
                            builder.compare_const(Predicate::Equal, table_index, index as u64)
                        }
                        None => guard.emit_word_matches(runtime, builder, class, index),
                    };
                    let is_last = position + 1 == candidate_indices.len();
                    builder.exit_if(
                        is_match,
                        if is_last {
                            Likelihood::Likely
                        } else {
                            Likelihood::Unknown
                        },
                        || {
                            let call = builder.call(get_callee(index), arguments);
                            call.add_string_attribute(
                                "function-inline-threshold",
                                INLINE_THRESHOLD,
                            );
                            builder.ret(*call);
                        },
                    );
                }
                builder.jump(miss);
            } else {
                let (module, pointer, count) = (
                    runtime.module,
                    runtime.module.pointer_type(),
                    guard.candidates.len(),
                );
                let functions = *guard.function_tables[usize::from(shape.retains_result)]
                    .get_or_init(|| {
                        let table = module.add_global(
                            "hotsend.methods",
                            pointer.to_array_type(count),
                            Linkage::Private,
                        );
                        table.set_initializer(
                            pointer.const_array(&Vec::from_iter(
                                (0..count).map(|index| *get_callee(index)),
                            )),
                            true,
                        );
                        table
                    });
                let index = guard.emit_table_lookup(runtime, builder, class);
                builder.continue_if(
                    builder.compare_const(Predicate::UnsignedLess, index, count as u64),
                    Likelihood::Likely,
                    miss,
                );
                let callee = builder.load_pointer(
                    builder.emit_element_address(pointer, functions, index),
                    Ordering::Plain,
                );
                builder.ret(*builder.call_pointer(&shape.signature, callee, arguments, None));
            }
            builder.move_to(miss);
            builder.ret(*builder.call(
                miss_handler,
                &shape.substitute_selector(parameters, guard.descriptor),
            ));
        },
    )
}

/// Emits the class of `receiver`, or for nil and tagged pointers a class that is in no guard. The
/// test has no branch, so LLVM evaluates it once for all sends to the receiver.
fn emit_load_class_or_sentinel<'m>(
    runtime: &Runtime<'m>,
    builder: &Builder<'m>,
    receiver: Value<'m>,
) -> Value<'m> {
    const NAME: &str = "hotsend.sentinel_class";
    let (module, pointer) = (runtime.module, runtime.module.pointer_type());
    let sentinel = module.find_global(NAME).unwrap_or_else(|| {
        // It is its own `isa`, and as large as the range of a table slot's values for one class.
        let padding = module
            .int_type(8)
            .to_array_type(layout::MAX_GUARD_CANDIDATES);
        let sentinel = module.add_global(
            NAME,
            module.struct_type(&[pointer, padding]),
            Linkage::PerImage,
        );
        sentinel.set_initializer(
            module.const_struct(&[sentinel, padding.const_null()]),
            false,
        );
        sentinel
    });
    runtime.emit_load_isa(
        builder,
        builder.select(
            runtime.emit_is_in_memory(builder, receiver),
            receiver,
            sentinel,
        ),
    )
}

/// Defines the slow path, which takes a guard descriptor instead of the selector.
fn define_miss_handler<'m>(runtime: &Runtime<'m>, shape: &SendShape<'m>) -> Function<'m> {
    runtime.define(
        "hotsend.miss",
        &shape.to_helper_signature(runtime),
        Helper::Cold,
        |builder, parameters| {
            let (send, descriptor) = (
                builder.append_block(),
                parameters[shape.signature.receiver_index() + 1],
            );
            let class = shape.emit_load_class(runtime, builder, parameters, send);
            builder.continue_if(
                guard::emit_is_slot_empty(builder, descriptor, class),
                Likelihood::Unlikely,
                send,
            );
            builder.call(define_fill_guard(runtime), &[descriptor, class]);
            builder.jump(send);
            builder.move_to(send);
            let selector = guard::emit_load_selector(builder, descriptor);
            shape.emit_original_send(
                runtime,
                builder,
                &shape.substitute_selector(parameters, selector),
            );
        },
    )
}

/// Defines a wrapper of `hotsend_fill_guard` that preserves the send's argument registers.
fn define_fill_guard<'m>(runtime: &Runtime<'m>) -> Function<'m> {
    let signature = runtime
        .pointer_signature(2, false)
        .with_preserved_registers();
    runtime.get_or_define(
        "hotsend.fill_guard",
        &signature,
        Helper::Shared,
        |builder, parameters| {
            builder.block().function().add_attributes(&["nounwind"]);
            runtime.call(builder, "hotsend_fill_guard", parameters, false);
            builder.ret_void();
        },
    )
}
