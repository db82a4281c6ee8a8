//! Method families, which determine the ownership of a returned object.

use crate::selector::Sel;

/// The ownership convention that a selector implies for the returned object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// The result is returned at +0: the caller does not own it.
    Plain,
    /// `alloc`, `new`, `copy` and `mutableCopy`: the result is returned at +1.
    Owned,
    /// `init`: like `Owned`, and the method consumes one reference to the receiver.
    Init,
}

impl Family {
    pub fn from_sel(sel: Sel) -> Family {
        Family::from_name(sel.text().to_bytes())
    }

    /// Applies clang's rule: the first word of `name`, after leading underscores, sets the family.
    pub const fn from_name(mut name: &[u8]) -> Family {
        // Foundation declares this method with `NS_REPLACES_RECEIVER`.
        if matches!(name, b"awakeAfterUsingCoder:") {
            return Family::Init;
        }
        while let [b'_', rest @ ..] = name {
            name = rest;
        }
        let (mut word, family): (&[u8], _) = match name {
            [b'a', ..] => (b"alloc", Family::Owned),
            [b'c', ..] => (b"copy", Family::Owned),
            [b'i', ..] => (b"init", Family::Init),
            [b'm', ..] => (b"mutableCopy", Family::Owned),
            [b'n', ..] => (b"new", Family::Owned),
            _ => return Family::Plain,
        };
        loop {
            match (word, name) {
                ([], []) => return family,
                ([], [next, ..]) if !next.is_ascii_lowercase() => return family,
                ([expected, word_rest @ ..], [actual, rest @ ..]) if *expected == *actual => {
                    (word, name) = (word_rest, rest);
                }
                _ => return Family::Plain,
            }
        }
    }
}
