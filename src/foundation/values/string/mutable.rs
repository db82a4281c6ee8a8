//! `NSMutableString`.

use std::borrow::Cow;

use super::super::cluster::ClassCluster;
use super::super::container::Container;
use super::super::cow_storage::CowStorage;
use super::super::declare::require_non_nil;
use super::super::{NSRange, range};
use super::methods::{format_variadic_arguments, require_string};
use super::primitives::REPLACE_CHARACTERS;
use super::search::{Options, replace_all};
use super::{Buffer, NSMutableString, NSString, Units};
use crate::{Class, ClassBuilder, Object, Result, Retained};

type NullableString = Option<Retained<NSString>>;

impl NSMutableString {
    /// Creates a mutable string that initially contains `text`.
    pub fn new(text: &str) -> Retained<NSMutableString> {
        Self::new_mutable(Cow::Borrowed(text).into())
    }

    /// Appends `suffix`.
    pub fn push_str(&self, suffix: &str) -> Result<()> {
        match suffix.is_ascii() {
            true => self.append_units(Units::Ascii(suffix)),
            false => self.append_units(Buffer::from(Cow::Borrowed(suffix)).units()),
        }
    }

    /// Replaces the UTF-16 code units in `range` with `replacement`.
    pub fn replace(&self, range: impl Into<NSRange>, replacement: &NSString) -> Result<()> {
        match self.storage_for_mutation()? {
            Some(_) => self.replace_stored(range.into(), replacement),
            None => self.send(&REPLACE_CHARACTERS, (range.into(), replacement)),
        }
    }

    fn replace_stored(&self, range: NSRange, replacement: &NSString) -> Result<()> {
        let replacement = replacement.snapshot();
        self.mutable_storage()?.mutate(|text| {
            range
                .within(text.units().len())
                .map(|range| text.replace(range, replacement.units()))
        })
    }

    #[inline]
    fn append_units(&self, suffix: Units<'_>) -> Result<()> {
        let Some(storage) = self.storage_for_mutation()? else {
            return Self::add_with_primitives(self, &suffix.into());
        };
        storage.mutate(|text| text.push(suffix));
        Ok(())
    }

    fn set_units(&self, units: Units<'_>) -> Result<()> {
        let Some(storage) = self.storage_for_mutation()? else {
            return self.replace(0..self.len(), &*NSString::from_units(units)?);
        };
        storage.mutate(|text| text.assign(units));
        Ok(())
    }

    fn replace_occurrences(
        &self,
        [old, new]: [Units<'_>; 2],
        options: Options,
        range: NSRange,
    ) -> Result<usize> {
        if let Some(storage) = self.storage_for_mutation()? {
            return storage.mutate(|text| {
                let range = range.within(text.units().len())?;
                Ok(replace_all(text, old, new, options, range))
            });
        }
        let mut text = Buffer::from(self.substring(range)?.snapshot().units());
        let match_count = replace_all(&mut text, old, new, options, 0..range.length);
        if match_count != 0 {
            self.replace(range, &*NSString::from_units(text.units())?)?;
        }
        Ok(match_count)
    }
}

pub fn add_methods(class: ClassBuilder<CowStorage<Buffer>>) -> ClassBuilder<CowStorage<Buffer>> {
    methods! { class;
        "+stringWithCapacity:" (class: Class, capacity: usize) -> Retained { NSMutableString::create_with_capacity(class, capacity, Buffer::default())? }
        "-initWithCapacity:" (receiver: &Object, _: usize) -> Retained { NSMutableString::initialize_with_capacity(receiver, Buffer::default())? }
        "-replaceCharactersInRange:withString:" (receiver: &NSMutableString, range: NSRange, new: NullableString) {
            receiver.replace_stored(range, require_non_nil(new, "the string argument")?)?
        }

        "-setString:" (receiver: &NSMutableString, new: NullableString) { receiver.set_units(require_string(new)?.units())? }
        "-appendString:" (receiver: &NSMutableString, suffix: NullableString) { receiver.append_units(require_string(suffix)?.units())? }
        "-appendFormat:" (receiver: &NSMutableString, ..arguments) {
            // SAFETY: the caller passes a format string followed by matching arguments.
            receiver.append_units(unsafe { format_variadic_arguments(arguments) }?.units())?
        }
        "-insertString:atIndex:" (receiver: &NSMutableString, new: NullableString, index: usize) {
            receiver.replace(range::check_insertion_index(index, receiver.len())?..index, require_non_nil(new, "the string argument")?)?
        }
        "-deleteCharactersInRange:" (receiver: &NSMutableString, range: NSRange) { receiver.replace(range, &NSString::new(""))? }
        "-replaceOccurrencesOfString:withString:options:range:" (receiver: &NSMutableString, old: NullableString, new: NullableString, options: usize, range: NSRange) -> usize {
            receiver.replace_occurrences([require_string(old)?.units(), require_string(new)?.units()], Options::new(options)?, range)?
        }
    }
}
