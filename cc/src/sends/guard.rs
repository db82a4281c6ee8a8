//! Guards: the per-selector words that record which classes resolve to which of the module's
//! methods. `src/class/read/cache/guard.rs` has the protocol that fills and clears them.
//!
//! A *guard word* holds one class that resolves to its candidate. A *table slot* holds a class's
//! address plus its candidate's index, or plus the candidate count if it resolves to another IMP.

use std::cell::OnceCell;
use std::mem::offset_of;

use super::site::SendSite;
use crate::layout::{self, GuardDescriptor};
use crate::llvm::{BinaryOp, Builder, Function, Linkage, Opcode, Ordering, Predicate, Value};
use crate::runtime::Runtime;

/// A method that a guarded send can call directly.
pub struct Candidate<'m> {
    pub function: Function<'m>,
    /// Whether only one class is expected to resolve to it, so that its guard word suffices.
    pub has_one_class: bool,
}

/// The guards for one selector and signature.
pub struct Guard<'m> {
    pub candidates: Vec<Candidate<'m>>,
    /// The [`GuardDescriptor`].
    pub descriptor: Value<'m>,
    /// The table, followed by the guard words.
    slots: Value<'m>,
    table_len: usize,
    /// The arrays of the candidates, and of their variants that retain the result.
    pub function_tables: [OnceCell<Value<'m>>; 2],
}

impl<'m> Guard<'m> {
    /// Adds the guard's globals. `table_len` is a power of two.
    pub fn new(
        runtime: &Runtime<'m>,
        site: &SendSite<'m>,
        candidates: Vec<Candidate<'m>>,
        table_len: usize,
    ) -> Self {
        let (module, name) = (runtime.module, &site.selector_name);
        let slots_type = module
            .int_type(64)
            .to_array_type(table_len + candidates.len());
        let slots = module.add_global(
            &format!("hotsend.guard.{name}"),
            slots_type,
            Linkage::Internal,
        );
        slots.set_initializer(slots_type.const_null(), false);
        slots.set_alignment(8);

        let (offset, half_word) = (module.int_type(32), module.int_type(16));
        let fields = [
            offset,
            offset,
            half_word,
            half_word,
            offset.to_array_type(candidates.len()),
        ];
        let descriptor = module.add_global(
            &format!("hotsend.descriptor.{name}"),
            module.struct_type(&fields),
            Linkage::Private,
        );
        let to_offset = |target| module.const_relative_offset(target, descriptor);
        let candidate_offsets: Vec<_> = candidates
            .iter()
            .map(|candidate| to_offset(*candidate.function))
            .collect();
        let fields = [
            to_offset(site.selector),
            to_offset(slots),
            half_word.const_int(table_len as u64 - 1),
            half_word.const_int(candidates.len() as u64),
            offset.const_array(&candidate_offsets),
        ];
        descriptor.set_initializer(module.const_struct(&fields), true);
        descriptor.set_alignment(align_of::<GuardDescriptor>() as u32);
        Guard {
            candidates,
            descriptor,
            slots,
            table_len,
            function_tables: Default::default(),
        }
    }

    /// Emits a test that the guard word of candidate `index` holds `class`.
    pub fn emit_word_matches(
        &self,
        runtime: &Runtime<'m>,
        builder: &Builder<'m>,
        class: Value<'m>,
        index: usize,
    ) -> Value<'m> {
        // ORDERING: pairs with the Release in the runtime's `Class::fill_guard`.
        let word = builder.load_int(
            64,
            self.slots,
            8 * (self.table_len + index) as i64,
            runtime.acquire_ordering(),
        );
        builder.compare(Predicate::Equal, word, builder.to_address(class))
    }

    /// Emits the index of the candidate that `class` resolves to. If the table has none for it,
    /// the result is at least the candidate count.
    pub fn emit_table_lookup(
        &self,
        runtime: &Runtime<'m>,
        builder: &Builder<'m>,
        class: Value<'m>,
    ) -> Value<'m> {
        let mask = runtime.module.const_int(64, self.table_len as u64 - 1);
        let slot = emit_load_slot(builder, self.slots, mask, class, runtime.acquire_ordering());
        builder.emit_binary(BinaryOp::Sub, slot, builder.to_address(class))
    }
}

fn emit_load_slot<'m>(
    builder: &Builder<'m>,
    table: Value<'m>,
    mask: Value<'m>,
    class: Value<'m>,
    ordering: Ordering,
) -> Value<'m> {
    let (word, hash_offset) = (
        builder.module.int_type(64),
        i64::from(layout::INFO_GUARD_HASH_SHIFT / 8),
    );
    let hash = builder.resize(
        builder.load_int(8, class, layout::INFO_OFFSET + hash_offset, Ordering::Plain),
        64,
    );
    builder.load(
        word,
        builder.emit_element_address(word, table, builder.emit_binary(BinaryOp::And, hash, mask)),
        ordering,
    )
}

fn emit_load_target<'m>(
    builder: &Builder<'m>,
    descriptor: Value<'m>,
    field_offset: usize,
) -> Value<'m> {
    let offset = builder.load_int(32, descriptor, field_offset as i64, Ordering::Plain);
    builder.emit_element_address(
        builder.module.int_type(8),
        descriptor,
        builder.cast(Opcode::SIGN_EXTEND, offset, builder.module.int_type(64)),
    )
}

/// Emits a load of the selector record of `descriptor`.
pub fn emit_load_selector<'m>(builder: &Builder<'m>, descriptor: Value<'m>) -> Value<'m> {
    emit_load_target(
        builder,
        descriptor,
        offset_of!(GuardDescriptor, selector_offset),
    )
}

/// Emits a test that the table slot of `class` is empty. An occupied slot is never replaced, so
/// classes that share one do not write to it in turn (P6).
pub fn emit_is_slot_empty<'m>(
    builder: &Builder<'m>,
    descriptor: Value<'m>,
    class: Value<'m>,
) -> Value<'m> {
    let table = emit_load_target(
        builder,
        descriptor,
        offset_of!(GuardDescriptor, slots_offset),
    );
    let mask = builder.load_int(
        16,
        descriptor,
        offset_of!(GuardDescriptor, table_mask) as i64,
        Ordering::Plain,
    );
    builder.is_zero(emit_load_slot(
        builder,
        table,
        builder.resize(mask, 64),
        class,
        Ordering::Relaxed,
    ))
}
