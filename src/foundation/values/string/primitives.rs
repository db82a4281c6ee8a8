//! The primitive methods of strings.

use std::ops::Range;

use super::super::NSRange;
use super::super::cluster::{ClassCluster, LENGTH};
use super::{Buffer, NSMutableString, NSString};
use crate::{Message, Object, Result, Retained, Sel};

// SAFETY: a compiled `characterAtIndex:` has this signature by convention.
static CHARACTER_AT_INDEX: Message<usize, u16> = unsafe { Message::foreign("characterAtIndex:") };
// SAFETY: a compiled `getCharacters:range:` has this signature by convention.
static GET_CHARACTERS: Message<(*mut u16, NSRange)> =
    unsafe { Message::foreign("getCharacters:range:") };
// SAFETY: a compiled `replaceCharactersInRange:withString:` has this signature by convention.
pub static REPLACE_CHARACTERS: Message<(NSRange, Retained<NSString>)> =
    unsafe { Message::foreign("replaceCharactersInRange:withString:") };
// SAFETY: a compiled `initWithCharacters:length:` has this signature by convention.
static INIT_WITH_CHARACTERS: Message<(*const u16, usize), Retained> =
    unsafe { Message::foreign("initWithCharacters:length:") };

/// Sends `-characterAtIndex:` to `string` for each index in `range`.
pub fn read_each_character(string: &Object, range: Range<usize>) -> Result<Vec<u16>> {
    range
        .map(|index| string.send(&CHARACTER_AT_INDEX, index))
        .collect()
}

/// Reads `range`, with `-getCharacters:range:` if the class of `string` overrides it.
pub fn read_characters(string: &Object, range: Range<usize>) -> Result<Buffer> {
    if !NSMutableString::is_overridden(string.isa(), GET_CHARACTERS.sel()) {
        return read_each_character(string, range).map(Buffer::Wide);
    }
    let mut units = vec![0; range.len()];
    string.send(&GET_CHARACTERS, (units.as_mut_ptr(), range.into()))?;
    Ok(Buffer::Wide(units))
}

/// The methods that take a `Class` also apply to immutable subclasses of `NSString`.
impl ClassCluster for NSMutableString {
    fn size_selector() -> Sel {
        LENGTH.sel()
    }

    fn getter_selectors() -> impl IntoIterator<Item = Sel> {
        [CHARACTER_AT_INDEX.sel()]
    }

    fn mutator_selectors() -> impl IntoIterator<Item = Sel> {
        [REPLACE_CHARACTERS.sel()]
    }

    fn designated_initializer() -> Sel {
        INIT_WITH_CHARACTERS.sel()
    }

    fn create_empty_value() -> Buffer {
        Buffer::default()
    }

    #[inline]
    fn get_size(text: &Buffer) -> usize {
        text.units().len()
    }

    fn send_designated_initializer(receiver: &Object, text: &Buffer) -> Result<Retained> {
        let units = text.units().to_wide();
        receiver.send(&INIT_WITH_CHARACTERS, (units.as_ptr(), units.len()))
    }

    fn read_with_primitives(receiver: &Object) -> Result<Buffer> {
        read_characters(receiver, 0..receiver.send(&LENGTH, ())?)
    }

    fn add_with_primitives(receiver: &Object, text: &Buffer) -> Result<()> {
        if text.units().len() == 0 {
            return Ok(());
        }
        let (length, suffix) = (
            receiver.send(&LENGTH, ())?,
            NSString::from_units(text.units())?,
        );
        receiver.send(&REPLACE_CHARACTERS, ((length..length).into(), &suffix))
    }
}
