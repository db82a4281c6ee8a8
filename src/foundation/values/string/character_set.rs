//! `NSCharacterSet`, for trimming and splitting.

use std::ops::Range;

use unicode_properties::GeneralCategory::{
    self, DecimalNumber, LowercaseLetter, TitlecaseLetter, UppercaseLetter,
};
use unicode_properties::GeneralCategoryGroup::{self, Letter, Mark, Number};
use unicode_properties::UnicodeGeneralCategory;

use super::super::declare::require_non_nil;
use super::super::equality::compute_seeded_hash;
use super::character_ranges::CharacterRanges;
use super::{NSString, Units};
use crate::foundation::NSData;
use crate::foundation::declare::intern_protocol;
use crate::foundation::keyed_coding::{
    KeyedCoder, adopt_secure_coding, create_invalid_value_error,
};
use crate::foundation::object::{NS_OBJECT, Zone};
use crate::{Class, Instance, Object, Result, Retained};

class!(static NS_CHARACTER_SET: CharacterSetState = "NSCharacterSet");

object_type! {
    /// A set of Unicode characters.
    NSCharacterSet: Object = NS_CHARACTER_SET
}

#[derive(Clone)]
pub struct CharacterSetState {
    predicate: fn(char) -> bool,
    /// The members of a set whose `predicate` is always `false`.
    characters: CharacterRanges,
    is_inverted: bool,
}

impl CharacterSetState {
    /// Tests an item of `char::decode_utf16`. A lone surrogate is only in inverted sets.
    fn contains<E>(&self, character: &Result<char, E>) -> bool {
        character.as_ref().is_ok_and(|character| {
            (self.predicate)(*character) || self.characters.contains(*character)
        }) != self.is_inverted
    }

    /// Returns the characters that are members unless the set is inverted.
    fn to_ranges(&self) -> CharacterRanges {
        match self.characters.is_empty() {
            true => CharacterRanges::from_predicate(self.predicate),
            false => self.characters.clone(),
        }
    }

    /// Returns the code unit range of each character in `text` whose membership is `is_member`.
    pub fn find_character_ranges(
        &self,
        text: Units<'_>,
        is_member: bool,
    ) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        char::decode_utf16(text.iter()).filter_map(move |character| {
            let start = end;
            end += character
                .as_ref()
                .map_or(1, |character| character.len_utf16());
            (self.contains(&character) == is_member).then_some(start..end)
        })
    }
}

impl NSCharacterSet {
    pub fn state(&self) -> Result<&CharacterSetState> {
        Ok(self.cast::<Instance<CharacterSetState>>()?)
    }
}

fn create_character_set(
    predicate: fn(char) -> bool,
    characters: Vec<char>,
) -> Result<Retained<Instance<CharacterSetState>>> {
    NS_CHARACTER_SET.get().create(CharacterSetState {
        predicate,
        characters: CharacterRanges::from_sorted(characters),
        is_inverted: false,
    })
}

fn is_newline(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Tests a non-ASCII `character` for `categories`, and an ASCII one with `is_ascii_member`.
#[inline]
fn is_in_categories(
    character: char,
    is_ascii_member: fn(&char) -> bool,
    categories: &[GeneralCategory],
) -> bool {
    is_ascii_member(&character)
        || !character.is_ascii() && categories.contains(&character.general_category())
}

/// Like [`is_in_categories`], for `groups` of categories.
#[inline]
fn is_in_groups(
    character: char,
    is_ascii_member: fn(&char) -> bool,
    groups: &[GeneralCategoryGroup],
) -> bool {
    is_ascii_member(&character)
        || !character.is_ascii() && groups.contains(&character.general_category_group())
}

pub fn define_class() -> Result<()> {
    type Set = Retained<Instance<CharacterSetState>>;
    NS_CHARACTER_SET.define_class(NS_OBJECT.class(), |class| {
        methods! { adopt_secure_coding(class).adopt(intern_protocol(c"NSCopying"));
            "+whitespaceCharacterSet" (_: Class) -> Set { create_character_set(|character| character.is_whitespace() && !is_newline(character), vec![])? }
            "+whitespaceAndNewlineCharacterSet" (_: Class) -> Set { create_character_set(char::is_whitespace, vec![])? }
            "+newlineCharacterSet" (_: Class) -> Set { create_character_set(is_newline, vec![])? }
            "+decimalDigitCharacterSet" (_: Class) -> Set { create_character_set(|character| is_in_categories(character, char::is_ascii_digit, &[DecimalNumber]), vec![])? }
            "+letterCharacterSet" (_: Class) -> Set { create_character_set(|character| is_in_groups(character, char::is_ascii_alphabetic, &[Letter, Mark]), vec![])? }
            "+lowercaseLetterCharacterSet" (_: Class) -> Set { create_character_set(|character| is_in_categories(character, char::is_ascii_lowercase, &[LowercaseLetter]), vec![])? }
            "+uppercaseLetterCharacterSet" (_: Class) -> Set { create_character_set(|character| is_in_categories(character, char::is_ascii_uppercase, &[UppercaseLetter, TitlecaseLetter]), vec![])? }
            "+alphanumericCharacterSet" (_: Class) -> Set { create_character_set(|character| is_in_groups(character, char::is_ascii_alphanumeric, &[Letter, Mark, Number]), vec![])? }
            "+characterSetWithCharactersInString:" (_: Class, text: Option<Retained<NSString>>) -> Set {
                let mut characters: Vec<_> = require_non_nil(text, "the string argument")?.with_str(|text| text.chars().collect());
                characters.sort_unstable();
                create_character_set(|_| false, characters)?
            }
            "-invertedSet" (receiver: &Instance<CharacterSetState>) -> Set {
                NS_CHARACTER_SET.get().create(CharacterSetState { is_inverted: !receiver.is_inverted, ..CharacterSetState::clone(receiver) })?
            }
            "-characterIsMember:" (receiver: &Instance<CharacterSetState>, unit: u16) -> bool { receiver.contains(&char::try_from(u32::from(unit))) }
            "-encodeWithCoder:" (receiver: &Instance<CharacterSetState>, coder: Retained) {
                KeyedCoder(coder).encode_object("NS.ranges", Some(&NSData::new(receiver.to_ranges().to_bytes())))?;
                KeyedCoder(coder).encode_integer("NSIsInverted", receiver.is_inverted.into())?
            }
            "-initWithCoder:" (receiver: &Object, coder: Retained) -> Set {
                let data = KeyedCoder(coder).decode_object::<NSData>("NS.ranges")?;
                let characters = data.and_then(|data| CharacterRanges::from_bytes(&data.bytes()));
                let state = CharacterSetState {
                    predicate: |_| false,
                    characters: characters.ok_or_else(|| create_invalid_value_error("NS.ranges", "a sorted list of character ranges"))?,
                    is_inverted: KeyedCoder(coder).decode_integer("NSIsInverted")? != 0,
                };
                Retained::new(NS_CHARACTER_SET.get().init_state(receiver, state)?)
            }
            "-isEqual:" (receiver: &Instance<CharacterSetState>, other: Option<Retained>) -> bool {
                let other = other.and_then(|other| other.cast::<Instance<CharacterSetState>>().ok());
                other.is_some_and(|other| other.is_inverted == receiver.is_inverted && other.to_ranges() == receiver.to_ranges())
            }
            "-hash" (receiver: &Instance<CharacterSetState>) -> usize { compute_seeded_hash(receiver.to_ranges()) as usize }
            "-copyWithZone:" (receiver: &Object, _: Zone) -> Retained { Retained::new(receiver) }
        }
    })
}
