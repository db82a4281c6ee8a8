//! Numbers whose value depends on their source text, which serde_json does not pass to a visitor.
//!
//! It passes `-0` and an integer beyond 64 bits as a `double`. If any crate in the build enables its
//! `arbitrary_precision` feature, it passes those and every fraction as a map with one entry.

use std::ptr;

/// The key of the map that represents a number under `arbitrary_precision`.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// Finds the text of the number that the parser visited last. Each byte is scanned at most once.
pub struct NumberLocator<'de> {
    text: &'de str,
    position: usize,
    /// The number of visited numbers after `position`.
    pending_count: usize,
}

impl<'de> NumberLocator<'de> {
    pub fn new(text: &'de str) -> Self {
        Self {
            text,
            position: 0,
            pending_count: 0,
        }
    }

    /// Must be called for each visited number.
    #[inline]
    pub fn count_number(&mut self) {
        self.pending_count += 1;
    }

    /// Must be called for each `value` that is skipped without being visited. It is a slice of the
    /// text.
    #[inline]
    pub fn skip_value(&mut self, value: &str) {
        self.position = value.as_ptr().addr() + value.len() - self.text.as_ptr().addr();
        self.pending_count = 0;
    }

    /// Returns `true` if the borrowed `key` is serde_json's marker for a number, and not a key in
    /// the text with the same characters.
    #[inline]
    pub fn is_number_key(&self, key: &str) -> bool {
        let text_range = self.text.as_bytes().as_ptr_range();
        key == NUMBER_KEY && !text_range.contains(&ptr::from_ref(key).cast())
    }

    #[cold]
    pub fn find_last_number(&mut self) -> &'de str {
        let (bytes, mut is_in_string, mut number) = (self.text.as_bytes(), false, "");
        while self.pending_count > 0 {
            self.position += match bytes[self.position] {
                b'\\' => 2,
                b'-' | b'0'..=b'9' if !is_in_string => {
                    let rest = &self.text[self.position..];
                    let is_outside = |character| !"0123456789+-.eE".contains(character);
                    number = &rest[..rest.find(is_outside).unwrap_or(rest.len())];
                    self.pending_count -= 1;
                    number.len()
                }
                byte => {
                    is_in_string ^= byte == b'"';
                    1
                }
            };
        }
        number
    }
}

/// Returns `true` if serde_json may have converted an integer to `float`.
#[inline]
pub fn may_be_integer(float: f64) -> bool {
    float.abs() >= i64::MAX as f64 || float.to_bits() == (-0.0_f64).to_bits()
}
