//! Encodes and decodes a model's fields with a keyed coder.

use super::field::Field;
use super::schema::{Schema, get_model_class};
use super::target::Target;
use crate::foundation::NSNull;
use crate::foundation::coding::archive::{Archiver, Unarchiver};
use crate::foundation::coding::collection::Collection;
use crate::foundation::coding::{CodingResult, DataError};
use crate::{Object, Ownership, Result, Retained};

pub fn encode_model(model: &Object, archiver: &Archiver) -> Result<()> {
    archiver.run_operation(|| {
        for field in &archiver.get_schema(get_model_class(model)?)?.fields {
            let value = field
                .get_value(model)
                .map_err(|error| error.with_path_prefix(&*field.name))?;
            match (&field.target, field.ownership) {
                (Target::Opaque { .. }, _) => {}
                (_, Ownership::Unretained) => archiver
                    .encode_conditional_address(&field.name, field.read_unretained(model))?,
                (_, Ownership::Weak) => {
                    archiver.encode_conditional_object(&field.name, value.as_deref())?
                }
                _ => archiver.encode_object(field.archive_key(), value.as_deref())?,
            }
        }
        Ok(())
    })
}

/// Decodes the fields of `model`; a field that is absent from the archive is left unchanged.
/// Returns `true` if the initializer should return `model` rather than nil.
pub fn decode_model(model: &Object, unarchiver: &Unarchiver) -> Result<bool> {
    let has_succeeded = unarchiver.run_operation(|| {
        unarchiver
            .run_with_cleanup(|| decode_fields(model, unarchiver))
            .map(|()| true)
    })?;
    // In a nested call the failure propagates to the outermost call, and a subclass's initializer
    // may not expect nil.
    Ok(has_succeeded || unarchiver.depth.current_depth() > 0)
}

fn decode_fields(model: &Object, unarchiver: &Unarchiver) -> CodingResult<()> {
    let schema = unarchiver.get_schema(get_model_class(model)?)?;
    if unarchiver.is_initializing(model) {
        unarchiver
            .fixups
            .register_cycle_candidate(Retained::new(model), clear_reference_fields);
    }
    for (index, field) in schema.fields.iter().enumerate() {
        let is_serializable = !matches!(field.target, Target::Opaque { .. });
        let Some(item) = unarchiver
            .get_item(field.archive_key())
            .filter(|_| is_serializable)
        else {
            continue;
        };
        let declared_class = field.target.element_type().class();
        let value =
            unarchiver
                .allowed_classes
                .with_classes(declared_class.as_slice(), true, || {
                    unarchiver.decode_item(item?)
                });
        match value.map_err(|error| error.with_path_prefix(&*field.name))? {
            // Defer the setter: if it copied the collection now, the copy would be incomplete.
            Some(value) if unarchiver.fixups.is_unfilled(&value) => {
                let (id, model, schema) = (value.id(), Retained::new(model), schema.clone());
                let fixup = move |unarchiver: &_| {
                    set_decoded_field(&model, &schema.fields[index], Some(value), unarchiver)
                };
                unarchiver.fixups.defer_until_filled(id, Box::new(fixup));
            }
            value => set_decoded_field(model, field, value, unarchiver)?,
        }
    }
    Ok(())
}

#[inline]
fn set_decoded_field(
    model: &Object,
    field: &Field,
    value: Option<Retained>,
    unarchiver: &Unarchiver,
) -> CodingResult<()> {
    let assign = || {
        let value = value
            .map(|value| coerce_value(value, &field.target, unarchiver))
            .transpose()?;
        if let (Ownership::Unretained, Some(value)) = (field.ownership, &value) {
            unarchiver
                .fixups
                .register_unretained_ivar(model, field.ivar(), value);
        }
        field.set_value(model, value.as_deref())
    };
    assign().map_err(|error| error.with_path_prefix(&*field.name))
}

/// Sets to nil the fields that could form a retain cycle, ignoring setter errors.
fn clear_reference_fields(model: &Object) -> CodingResult<()> {
    let schema = Schema::get_or_create(get_model_class(model)?)?;
    let fields = schema.fields.iter().filter(|field| field.can_form_cycle());
    fields.for_each(|field| _ = field.set_value(model, None));
    Ok(())
}

/// Checks `value` against `target`. Returns `value` itself, which preserves sharing, or a mutable
/// copy if `target` requires one.
#[inline]
fn coerce_value(
    value: Retained,
    target: &Target,
    unarchiver: &Unarchiver,
) -> CodingResult<Retained> {
    if let Target::Collection(..) | Target::Models(_) = target {
        check_members(&value, target.element_type(), unarchiver)?;
    }
    let is_of_class = target.class().is_none_or(|class| value.is_kind_of(class));
    if is_of_class
        || matches!(target, Target::Models(_)) && Collection::from_class(value.class()).is_some()
    {
        return Ok(value);
    }
    let copy = target.create_mutable_copy(&value)?;
    copy.ok_or_else(|| DataError::from_unexpected_type(target, &value))
}

/// Checks that the values of `collection` are instances of the class of `element_type`.
fn check_members(
    collection: &Retained,
    element_type: &Target,
    unarchiver: &Unarchiver,
) -> CodingResult<()> {
    /// The result is cached for a collection with more members, so that it is checked only once.
    const CACHE_THRESHOLD: usize = 16;
    let Some(class) = element_type.class() else {
        return Ok(());
    };
    let (mut next, mut nested) = (Some(collection.clone()), Vec::new());
    while let Some(collection) = next.take().or_else(|| nested.pop()) {
        let cache_key = (collection.id(), class);
        let needs_check = |_: &_| {
            !unarchiver
                .validated_collections
                .borrow()
                .contains(&cache_key)
                && !unarchiver.fixups.is_unfilled(&collection)
        };
        let Some(kind) = Collection::from_class(collection.class()).filter(needs_check) else {
            continue;
        };
        let members = kind.copy_members(&collection)?;
        for (index, member) in members.iter().enumerate() {
            if !kind.collection_type.is_value(index)
                || member.is_kind_of(class)
                || NSNull::of(member).is_some()
            {
                continue;
            } else if element_type.model_class().is_none()
                || Collection::from_class(member.class()).is_none()
            {
                return Err(DataError::from_unexpected_type(element_type, member)
                    .with_path_prefix(kind.collection_type.to_path_segment(&members, index)));
            }
            nested.push(member.clone());
        }
        if members.len() > CACHE_THRESHOLD || !nested.is_empty() {
            unarchiver
                .validated_collections
                .borrow_mut()
                .insert(cache_key);
        }
    }
    Ok(())
}
