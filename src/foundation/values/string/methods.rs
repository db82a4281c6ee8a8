//! The Objective-C methods that create, compare and search strings.

use std::cmp::Ordering;
use std::ffi::VaList;
use std::ops::Range;

use super::super::container::Container;
use super::super::declare::{require_non_nil, slice_from_c_array};
use super::super::{NSArray, NSRange, range};
use super::character_set::NSCharacterSet;
use super::format::format_to_buffer;
use super::search::{Options, replace_all};
use super::{Buffer, NSMutableString, NSString, Units, primitives, scan};
use crate::ext::export::VaListExt;
use crate::foundation::declare::intern_protocol;
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::object::Zone;
use crate::{Class, ClassBuilder, Object, Result, Retained};

type RetainedString = Retained<NSString>;
type NullableString = Option<Retained<NSString>>;

#[inline]
pub fn require_string(string: Option<&NSString>) -> Result<super::StringSnapshot<'_>> {
    require_non_nil(string, "the string argument").map(NSString::snapshot)
}

#[inline]
fn compare_strings(string: &NSString, other: Option<&NSString>, options: Options) -> isize {
    let Some(other) = other else {
        return Ordering::Greater as isize;
    };
    options.compare(string.snapshot().units(), other.snapshot().units()) as isize
}

#[inline]
fn find_substring(
    string: &NSString,
    needle: Option<&NSString>,
    options: Options,
    range: Option<NSRange>,
) -> Result<NSRange> {
    let (text, needle) = (string.snapshot(), require_string(needle)?);
    let (text, needle) = (text.units(), needle.units());
    let range = range.map_or(Ok(0..text.len()), |range| range.within(text.len()))?;
    let found = options.find_substring(text.slice(range.clone()), needle);
    Ok(found.map_or(NSRange::NOT_FOUND, |found| NSRange {
        location: range.start + found.start,
        length: found.len(),
    }))
}

#[inline]
fn contains_substring(
    string: &NSString,
    needle: Option<&NSString>,
    options: Options,
) -> Result<bool> {
    Ok(find_substring(string, needle, options, None)? != NSRange::NOT_FOUND)
}

/// Returns a copy of `string` with `edit` applied.
fn copy_and_edit(
    string: &NSString,
    edit: impl FnOnce(&mut Buffer) -> Result<()>,
) -> Result<RetainedString> {
    let mut text = Buffer::from(string.snapshot().units());
    edit(&mut text)?;
    NSString::from_units(text.units())
}

fn replace_occurrences(
    string: &NSString,
    old: Option<&NSString>,
    new: Option<&NSString>,
    options: Options,
    range: Option<NSRange>,
) -> Result<RetainedString> {
    copy_and_edit(string, |text| {
        let length = text.units().len();
        let range = range.map_or(Ok(0..length), |range| range.within(length))?;
        replace_all(
            text,
            require_string(old)?.units(),
            require_string(new)?.units(),
            options,
            range,
        );
        Ok(())
    })
}

fn collect_substrings(
    text: Units<'_>,
    ranges: impl Iterator<Item = Range<usize>>,
) -> Result<Retained<NSArray>> {
    ranges
        .map(|range| NSString::from_units(text.slice(range)))
        .collect::<Result<Vec<_>>>()
        .map(NSArray::new)
}

/// Converts the first letter of each word to uppercase, and the rest to lowercase.
fn capitalize_words(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for word in text.split_inclusive(|character: char| {
        !character.is_alphanumeric() && !"'’".contains(character)
    }) {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        result.extend([first.to_uppercase(), rest.to_lowercase()]);
    }
    result
}

#[inline]
fn is_equal_to_object(string: &NSString, other: Option<&Object>) -> bool {
    other.and_then(NSString::of) == Some(string)
}

fn to_immutable_string(string: &NSString) -> Result<RetainedString> {
    NSString::from_immutable_object(string).map_or_else(
        || NSString::from_units(string.snapshot().units()),
        |string| Ok(Retained::new(string)),
    )
}

/// # Safety
///
/// `arguments` contains a format string followed by matching arguments.
pub unsafe fn format_variadic_arguments(arguments: &mut VaList) -> Result<Buffer> {
    // SAFETY: the caller guarantees a format string followed by matching arguments.
    unsafe {
        format_to_buffer(
            require_non_nil(arguments.read_argument::<NullableString>()?, "the format")?,
            arguments,
        )
    }
}

pub fn add_methods(class: ClassBuilder<()>) -> ClassBuilder<()> {
    let class = constructors! { class.adopt(intern_protocol(c"NSCopying")).adopt(intern_protocol(c"NSMutableCopying")), NSString;
        "+stringWithString:" "-initWithString:" (string: NullableString) { require_string(string)?.units().into() }
        "+stringWithFormat:" "-initWithFormat:" (..arguments) {
            // SAFETY: the caller passes a format string followed by matching arguments.
            unsafe { format_variadic_arguments(arguments) }?
        }
    };
    methods! { class;
        "+string" (class: Class) -> Retained { NSString::create_instance(class, Buffer::default())? }
        "-init" (receiver: &Object) -> Retained { NSString::initialize_empty(receiver)? }
        "+stringWithCharacters:length:" (class: Class, start: *const u16, length: usize) -> Retained {
            // SAFETY: the caller passes `length` code units at `start`.
            NSString::create_instance(class, Units::Wide(unsafe { slice_from_c_array(start, length) }?).into())?
        }
        "-initWithCharacters:length:" (receiver: &Object, start: *const u16, length: usize) -> Retained {
            // SAFETY: the caller passes `length` code units at `start`.
            NSString::initialize_with_contents(receiver, Units::Wide(unsafe { slice_from_c_array(start, length) }?).into())?
        }
        "-initWithFormat:arguments:" (receiver: &Object, template: NullableString, arguments: *mut VaList) -> Retained {
            // SAFETY: the caller passes null or a `va_list` that matches `template`.
            let text = unsafe { format_to_buffer(require_non_nil(template, "the format")?, require_non_nil(arguments.as_mut(), "the va_list")?) }?;
            NSString::initialize_instance(receiver, text)?
        }

        "-length" (receiver: &NSString) -> usize { receiver.get_stored_length() }
        "-characterAtIndex:" (receiver: &NSString, index: usize) -> u16 { receiver.get_stored_unit(index)? }
        "-getCharacters:range:" (receiver: &NSString, buffer: *mut u16, range: NSRange) {
            // SAFETY: the caller passes a `buffer` of at least `range.length` code units.
            let copy_units = |units: Units<'_>| unsafe { units.copy_to_buffer(buffer) };
            match receiver.has_custom_getters() {
                false => receiver.with_stored_units(|units| copy_units(units.slice(range.within(units.len())?)))?,
                true => copy_units(Units::Wide(&primitives::read_each_character(receiver, range.within(receiver.len())?)?))?,
            }
        }

        "-hash" (receiver: &NSString) -> usize { receiver.hash_code() }
        "-isEqual:" (receiver: &NSString, other: Option<Retained>) -> bool { is_equal_to_object(receiver, other) }
        "-isEqualToString:" (receiver: &NSString, other: Option<Retained>) -> bool { is_equal_to_object(receiver, other) }
        "-compare:" (receiver: &NSString, other: NullableString) -> isize { compare_strings(receiver, other, Options::empty()) }
        "-compare:options:" (receiver: &NSString, other: NullableString, options: usize) -> isize { compare_strings(receiver, other, Options::new(options)?) }
        "-localizedCaseInsensitiveCompare:" (receiver: &NSString, other: NullableString) -> isize {
            let collate = |other: &NSString| Options::CASE_INSENSITIVE.collate(receiver.snapshot().units(), other.snapshot().units());
            other.map_or(Ordering::Greater, collate) as isize
        }
        "-caseInsensitiveCompare:" (receiver: &NSString, other: NullableString) -> isize { compare_strings(receiver, other, Options::CASE_INSENSITIVE) }
        "-description" (receiver: &NSString) -> RetainedString { to_immutable_string(receiver)? }
        "-copyWithZone:" (receiver: &NSString, _: Zone) -> RetainedString { to_immutable_string(receiver)? }
        "-mutableCopyWithZone:" (receiver: &NSString, _: Zone) -> Retained<NSMutableString> {
            NSMutableString::new_mutable(receiver.snapshot().units().into())
        }

        "-hasPrefix:" (receiver: &NSString, prefix: NullableString) -> bool { contains_substring(receiver, prefix, Options::LITERAL | Options::ANCHORED)? }
        "-hasSuffix:" (receiver: &NSString, suffix: NullableString) -> bool { contains_substring(receiver, suffix, Options::LITERAL | Options::ANCHORED | Options::BACKWARDS)? }
        "-containsString:" (receiver: &NSString, needle: NullableString) -> bool { contains_substring(receiver, needle, Options::empty())? }
        "-rangeOfString:" (receiver: &NSString, needle: NullableString) -> NSRange { find_substring(receiver, needle, Options::empty(), None)? }
        "-rangeOfString:options:" (receiver: &NSString, needle: NullableString, options: usize) -> NSRange {
            find_substring(receiver, needle, Options::new(options)?, None)?
        }
        "-rangeOfString:options:range:" (receiver: &NSString, needle: NullableString, options: usize, range: NSRange) -> NSRange {
            find_substring(receiver, needle, Options::new(options)?, Some(range))?
        }
        "-rangeOfCharacterFromSet:" (receiver: &NSString, set: Option<Retained<NSCharacterSet>>) -> NSRange {
            let (text, set) = (receiver.snapshot(), require_non_nil(set, "the character set")?.state()?);
            set.find_character_ranges(text.units(), true).next().map_or(NSRange::NOT_FOUND, NSRange::from)
        }

        "-substringWithRange:" (receiver: &NSString, range: NSRange) -> RetainedString { receiver.substring(range)? }
        "-substringToIndex:" (receiver: &NSString, index: usize) -> RetainedString { receiver.substring(0..range::check_insertion_index(index, receiver.len())?)? }
        "-substringFromIndex:" (receiver: &NSString, index: usize) -> RetainedString { receiver.substring(range::check_insertion_index(index, receiver.len())?..receiver.len())? }
        "-componentsSeparatedByString:" (receiver: &NSString, separator: NullableString) -> Retained<NSArray> {
            let text = receiver.snapshot();
            collect_substrings(text.units(), text.units().split(require_string(separator)?.units()))?
        }
        "-componentsSeparatedByCharactersInSet:" (receiver: &NSString, set: Option<Retained<NSCharacterSet>>) -> Retained<NSArray> {
            let (text, set) = (receiver.snapshot(), require_non_nil(set, "the character set")?.state()?);
            let (end, mut start) = (text.units().len(), 0);
            let separators = set.find_character_ranges(text.units(), true).chain(std::iter::once(end..end));
            collect_substrings(text.units(), separators.map(|separator| std::mem::replace(&mut start, separator.end)..separator.start))?
        }
        "-stringByTrimmingCharactersInSet:" (receiver: &NSString, set: Option<Retained<NSCharacterSet>>) -> RetainedString {
            let (text, set) = (receiver.snapshot(), require_non_nil(set, "the character set")?.state()?);
            let trimmed_range = set.find_character_ranges(text.units(), false).reduce(|first, last| first.start..last.end);
            NSString::from_units(text.units().slice(trimmed_range.unwrap_or_default()))?
        }

        "-stringByAppendingString:" (receiver: &NSString, suffix: NullableString) -> RetainedString {
            NSString::from_units(Buffer::concatenate(receiver.snapshot().units(), require_string(suffix)?.units()).units())?
        }
        "-stringByAppendingFormat:" (receiver: &NSString, ..arguments) -> RetainedString {
            // SAFETY: the caller passes a format string followed by matching arguments.
            copy_and_edit(receiver, |text| unsafe { format_variadic_arguments(arguments) }.map(|suffix| text.push(suffix.units())))?
        }
        "-stringByReplacingCharactersInRange:withString:" (receiver: &NSString, range: NSRange, new: NullableString) -> RetainedString {
            let new = require_string(new)?;
            copy_and_edit(receiver, |text| range.within(text.units().len()).map(|range| text.replace(range, new.units())))?
        }
        "-stringByReplacingOccurrencesOfString:withString:" (receiver: &NSString, old: NullableString, new: NullableString) -> RetainedString {
            replace_occurrences(receiver, old, new, Options::empty(), None)?
        }
        "-stringByReplacingOccurrencesOfString:withString:options:range:" (receiver: &NSString, old: NullableString, new: NullableString, options: usize, range: NSRange) -> RetainedString {
            replace_occurrences(receiver, old, new, Options::new(options)?, Some(range))?
        }
        "-stringByPaddingToLength:withString:startingAtIndex:" (receiver: &NSString, length: usize, padding: NullableString, start: usize) -> RetainedString {
            if length > i32::MAX as usize {
                return Err(create_invalid_argument_error(format_args!("cannot allocate a string of {length} characters")));
            } else if length <= receiver.len() {
                return receiver.substring(0..length);
            }
            let (text, padding) = (receiver.snapshot(), require_string(padding)?);
            let padding = padding.units().to_wide();
            let padding = padding.iter().copied().cycle().skip(range::check_element_index(start, padding.len())?);
            NSString::from_utf16(&text.units().iter().chain(padding).take(length).collect::<Vec<_>>())?
        }

        "-lowercaseString" (receiver: &NSString) -> RetainedString { NSString::new(&receiver.with_str(str::to_lowercase)) }
        "-uppercaseString" (receiver: &NSString) -> RetainedString { NSString::new(&receiver.with_str(str::to_uppercase)) }
        "-capitalizedString" (receiver: &NSString) -> RetainedString { NSString::new(&receiver.with_str(capitalize_words)) }

        "-intValue" (receiver: &NSString) -> i32 { receiver.with_str(scan::parse_integer).clamp(i32::MIN.into(), i32::MAX.into()) as i32 }
        "-integerValue" (receiver: &NSString) -> i64 { receiver.with_str(scan::parse_integer) }
        "-longLongValue" (receiver: &NSString) -> i64 { receiver.with_str(scan::parse_integer) }
        "-floatValue" (receiver: &NSString) -> f32 { receiver.with_str(scan::parse_float) as f32 }
        "-doubleValue" (receiver: &NSString) -> f64 { receiver.with_str(scan::parse_float) }
        "-boolValue" (receiver: &NSString) -> bool { receiver.with_str(scan::parse_bool) }
    }
}
