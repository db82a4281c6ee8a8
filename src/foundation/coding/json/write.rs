//! Serializes objects as JSON.

use std::io;

use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter};

use super::Style;
use crate::Object;
use crate::foundation::coding::tree_walk::TreeWalk;
use crate::foundation::coding::{CodingResult, DataError, with_exact_text};
use crate::foundation::{NSArray, NSDictionary, NSNull, NSNumber, NSString, Number};

pub fn serialize_json(value: &Object, style: Style) -> CodingResult<Vec<u8>> {
    fn serialize_with_formatter(
        formatter: impl Formatter,
        value: &Object,
        style: Style,
    ) -> CodingResult<Vec<u8>> {
        let mut writer = Writer {
            formatter,
            style,
            out: Vec::new(),
        };
        writer.write_value(value, &TreeWalk::new())?;
        Ok(writer.out)
    }
    if style.contains(Style::PRETTY) {
        serialize_with_formatter(PrettyFormatter::new(), value, style)
    } else {
        serialize_with_formatter(CompactFormatter, value, style)
    }
}

#[inline]
pub fn check_finite(number: &NSNumber) -> CodingResult<()> {
    let is_finite = number.get().as_f64().is_finite();
    is_finite.ok_or_else(|| DataError::from_unexpected_type("a finite number", number))
}

#[inline]
pub fn require_string_key(key: &Object) -> CodingResult<&NSString> {
    NSString::of(key).ok_or_else(|| DataError::from_unexpected_type("a string key", key))
}

/// Returns `true` if `float` is exactly an integer, other than -0.0, that is written without an
/// exponent.
fn is_small_integer(float: f64) -> bool {
    float.abs() < 1e16 && (float as i64 as f64).to_bits() == float.to_bits()
}

struct Writer<F> {
    formatter: F,
    style: Style,
    out: Vec<u8>,
}

impl<F: Formatter> Writer<F> {
    fn write_token(&mut self, token: impl FnOnce(&mut F, &mut Vec<u8>) -> io::Result<()>) {
        token(&mut self.formatter, &mut self.out).expect("writing to a `Vec` cannot fail");
    }

    fn write_value(&mut self, value: &Object, walk: &TreeWalk) -> CodingResult<()> {
        if let Some(string) = NSString::of(value) {
            self.write_string(string)
        } else if let Some(number) = NSNumber::of(value) {
            self.write_number(number)
        } else if let Some(dictionary) = NSDictionary::of(value) {
            walk.visit_members(value, || self.write_dictionary(dictionary, walk))
        } else if let Some(array) = NSArray::of(value) {
            walk.visit_members(value, || self.write_array(array, walk))
        } else if NSNull::of(value).is_some() {
            self.write_token(F::write_null);
            Ok(())
        } else {
            Err(DataError::from_unexpected_type(
                "a JSON-compatible value",
                value,
            ))
        }
    }

    fn write_string(&mut self, string: &NSString) -> CodingResult<()> {
        let write = |text: &str| self.write_token(|_, out| Ok(serde_json::to_writer(out, text)?));
        with_exact_text(string, write)
    }

    fn write_number(&mut self, number: &NSNumber) -> CodingResult<()> {
        check_finite(number)?;
        let number = match number.get() {
            float @ (Number::Float(_) | Number::Double(_))
                if self.style.contains(Style::WHOLE_FLOATS_AS_INTEGERS)
                    && is_small_integer(float.as_f64()) =>
            {
                Number::Int(float.as_i64())
            }
            number => number,
        };
        self.write_token(|formatter, out| match number {
            Number::Bool(flag) => formatter.write_bool(out, flag),
            Number::Int(integer) => formatter.write_i64(out, integer),
            Number::UInt(integer) => formatter.write_u64(out, integer),
            Number::Float(float) => formatter.write_f32(out, float),
            Number::Double(float) => formatter.write_f64(out, float),
        });
        Ok(())
    }

    fn write_array(&mut self, array: &NSArray, walk: &TreeWalk) -> CodingResult<()> {
        self.write_token(F::begin_array);
        for (index, item) in array.items()?.iter().enumerate() {
            self.write_token(|formatter, out| formatter.begin_array_value(out, index == 0));
            self.write_value(item, walk)
                .map_err(|error| error.with_path_prefix(index))?;
            self.write_token(F::end_array_value);
        }
        self.write_token(F::end_array);
        Ok(())
    }

    fn write_dictionary(&mut self, dictionary: &NSDictionary, walk: &TreeWalk) -> CodingResult<()> {
        let entries = dictionary.entries()?;
        let mut entries = Vec::from_iter(entries.iter());
        if self.style.contains(Style::SORTED) {
            entries.sort_by_cached_key(|(key, _)| NSString::of(key).map(NSString::to_string));
        }
        self.write_token(F::begin_object);
        for (index, (key, value)) in entries.into_iter().enumerate() {
            self.write_token(|formatter, out| formatter.begin_object_key(out, index == 0));
            self.write_string(require_string_key(key)?)?;
            self.write_token(F::end_object_key);
            // Apple's layout has a space on both sides of the colon.
            self.out
                .extend(self.style.contains(Style::PRETTY).then_some(b' '));
            self.write_token(F::begin_object_value);
            self.write_value(value, walk)
                .map_err(|error| error.with_path_prefix(&**key))?;
            self.write_token(F::end_object_value);
        }
        self.write_token(F::end_object);
        Ok(())
    }
}
