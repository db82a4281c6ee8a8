//! `NSString` and `NSMutableString`.
//!
//! An immutable string has one of clang's two representations: up to eight ASCII
//! characters in a tagged pointer, or a [`Literal`]. A string created at run time
//! uses the narrowest representation, and stores its characters inline after the `Literal`.

mod character_ranges;
mod character_set;
mod creation;
mod encoding;
mod folding;
pub mod format;
mod format_parser;
mod methods;
mod mutable;
mod path;
mod primitives;
mod scan;
mod search;
mod units;

use std::borrow::Cow;
use std::{fmt, slice, str};

pub use units::{Buffer, Units};

use super::cluster::{ClassCluster, LENGTH, unwrap_or_unwind};
use super::container::Container;
use super::cow_storage::{CowStorage, View};
use super::declare::cast_retained_unchecked;
use super::equality::compute_seeded_hash;
use super::{NSRange, PointerTag, range};
use crate::ext::class::info;
use crate::ext::object;
use crate::ext::sync::Relaxed;
use crate::foundation::declare::{CONSTANT_STRING_CLASS, Literal};
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::object::{NS_OBJECT, Zone};
use crate::{Class, Object, Result, Retained};

/// Pads an instance to the size of a [`Literal`], however it is allocated. A zeroed `Literal` is
/// the empty string.
///
/// The type is private, so that `Defined::of` cannot create a literal with arbitrary fields.
struct LiteralPadding {
    _words: [usize; 2],
}

class!(static NS_STRING: () = "NSString");
class!(static NS_TAGGED_STRING: () = "NSTaggedPointerString");
class!(static NS_CONSTANT_STRING: LiteralPadding = &CONSTANT_STRING_CLASS);
class!(static NS_INLINE_STRING: LiteralPadding = "NSInlineString");
class!(static NS_MUTABLE_STRING: CowStorage<Buffer> = "NSMutableString");

/// [`Literal::encoding`] for UTF-16.
const UTF16_ENCODING: u32 = 2;
/// Maximum number of characters in a tagged pointer.
const MAX_TAGGED_LENGTH: usize = 8;

/// Returns the bit offset of the 7-bit character at `index` in a tagged string's payload. The
/// lowest four bits store the length.
const fn compute_character_bit_offset(index: usize) -> usize {
    54 - 7 * index
}

#[inline]
fn pack_ascii(ascii: &[u8]) -> u64 {
    let characters = ascii
        .iter()
        .enumerate()
        .map(|(index, &byte)| u64::from(byte) << compute_character_bit_offset(index));
    characters.fold(ascii.len() as u64, |bits, character| bits | character)
}

#[inline]
fn get_tagged_length(payload: u64) -> usize {
    MAX_TAGGED_LENGTH.min(payload as usize & 15)
}

/// Expands the eight 7-bit characters of `payload` to bytes, halving the field width in each step.
#[inline]
fn unpack_ascii(payload: u64) -> [u8; MAX_TAGGED_LENGTH] {
    let mut bits = payload >> compute_character_bit_offset(MAX_TAGGED_LENGTH - 1);
    bits = (bits & 0x00ff_ffff_f000_0000) << 4 | bits & 0x0fff_ffff;
    bits = (bits & 0x0fff_c000_0fff_c000) << 2 | bits & 0x0000_3fff_0000_3fff;
    bits = (bits & 0x3f80_3f80_3f80_3f80) << 1 | bits & 0x007f_007f_007f_007f;
    bits.to_be_bytes()
}

/// A snapshot of a string's characters.
pub enum StringSnapshot<'a> {
    Tagged([u8; MAX_TAGGED_LENGTH], usize),
    Literal(Units<'a>),
    Mutable(View<'a, Buffer>),
}

impl StringSnapshot<'_> {
    #[inline]
    pub fn units(&self) -> Units<'_> {
        match self {
            Self::Tagged(bytes, length) => {
                // SAFETY: each byte is masked to seven bits, so the bytes are ASCII.
                Units::Ascii(unsafe { str::from_utf8_unchecked(&bytes[..*length]) })
            }
            Self::Literal(units) => *units,
            Self::Mutable(buffer) => buffer.units(),
        }
    }
}

object_type! {
    /// A Unicode string whose length and indices are in UTF-16 code units.
    ///
    /// ```
    /// use hotsend::foundation::NSString;
    ///
    /// let greeting = NSString::new("你好 🌍");
    /// assert_eq!(greeting.len(), 5);
    /// assert_eq!(greeting.to_string(), "你好 🌍");
    /// ```
    NSString: Object = NS_STRING, or if is_immutable_string
}

object_type! {
    /// A mutable string.
    NSMutableString: NSString = NS_MUTABLE_STRING, or if is_builtin_mutable_string
}

// SAFETY: the characters are immutable or protected by a lock.
unsafe impl Sync for NSString {}
// SAFETY: the characters are protected by a lock.
unsafe impl Sync for NSMutableString {}

container!(NSMutableString = NS_MUTABLE_STRING, with_storage Buffer, mutable as NSMutableString = NS_MUTABLE_STRING);

impl NSString {
    /// Creates an immutable string from `text`.
    ///
    /// # Panics
    ///
    /// If `text` needs 4 GiB or more of storage.
    #[inline]
    pub fn new(text: &str) -> Retained<NSString> {
        Self::try_new(text).unwrap_or_else(|error| panic!("{error}"))
    }

    #[inline]
    fn try_new(text: &str) -> Result<Retained<NSString>> {
        if text.is_ascii() {
            Self::from_narrowed_units(Units::Ascii(text))
        } else {
            Self::from_narrowed_units(Buffer::from(Cow::Borrowed(text)).units())
        }
    }

    /// Creates an immutable string from the UTF-16 code `units`, preserving lone surrogates.
    pub fn from_utf16(units: &[u16]) -> Result<Retained<NSString>> {
        Self::from_units(Units::Wide(units))
    }

    #[inline]
    pub(super) fn from_units(units: Units<'_>) -> Result<Retained<NSString>> {
        units.with_narrowed(Self::from_narrowed_units)
    }

    #[inline]
    fn from_narrowed_units(units: Units<'_>) -> Result<Retained<NSString>> {
        match units {
            Units::Ascii(text) if text.len() <= MAX_TAGGED_LENGTH => {
                // SAFETY: the tag belongs to a subclass, and tagged pointers are never freed.
                Ok(unsafe {
                    Retained::from_retained(Self::cast_unchecked(
                        PointerTag::String.pack_payload(pack_ascii(text.as_bytes())),
                    ))
                })
            }
            _ => Self::allocate_on_heap(units),
        }
    }

    fn allocate_on_heap(units: Units<'_>) -> Result<Retained<NSString>> {
        let bytes = units.as_bytes();
        let allocation_error = || {
            create_invalid_argument_error(format_args!(
                "cannot allocate a string of {} characters",
                units.len()
            ))
        };
        let size = u32::try_from(bytes.len()).map_err(|_| allocation_error())?;
        // SAFETY: the instance is a zeroed `Literal` followed by `bytes.len() + 1` extra bytes.
        unsafe {
            let object = Retained::from_id(object::create_instance(
                NS_INLINE_STRING.class(),
                bytes.len() + 1,
            ))
            .ok_or_else(allocation_error)?;
            let literal = object.id().0.cast::<Literal>();
            let data = literal.add(1).cast::<u8>();
            data.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            (*literal).encoding = if let Units::Wide(_) = units {
                UTF16_ENCODING
            } else {
                0
            };
            ((*literal).length, (*literal).size, (*literal).data) =
                (units.len() as u32, size, data.cast());
            Ok(cast_retained_unchecked(object))
        }
    }

    /// Downcasts `object` if it is a built-in immutable string, whose methods run no user code.
    #[inline]
    pub(crate) fn from_immutable_object(object: &Object) -> Option<&NSString> {
        // SAFETY: tagged strings and literals are instances of subclasses of `NSString`.
        is_immutable_string(object).then(|| unsafe { Self::cast_unchecked(object) })
    }

    /// Returns `true` if derived methods must read through the primitives of a subclass.
    #[inline]
    pub(super) fn has_custom_getters(&self) -> bool {
        !is_immutable_string(self)
            && !NS_MUTABLE_STRING.is_exact_class(self.isa())
            && NSMutableString::overrides_getter(self.isa())
    }

    #[inline]
    pub(super) fn snapshot(&self) -> StringSnapshot<'_> {
        if let Some(bits) = PointerTag::String.unpack_payload(self) {
            return StringSnapshot::Tagged(unpack_ascii(bits), get_tagged_length(bits));
        }
        cast_to_literal(self, self.isa()).map_or_else(
            || self.snapshot_slow(),
            |literal| StringSnapshot::Literal(get_literal_units(literal)),
        )
    }

    /// Handles mutable strings and subclasses.
    #[inline(never)]
    fn snapshot_slow(&self) -> StringSnapshot<'_> {
        if self.has_custom_getters() {
            let text = unwrap_or_unwind(NSMutableString::read_with_primitives(self));
            return StringSnapshot::Mutable(text.into());
        }
        match self.find_mutable_storage() {
            Some(storage) => StringSnapshot::Mutable(storage.snapshot()),
            None => StringSnapshot::Literal(self.find_inherited_literal()),
        }
    }

    #[inline(always)]
    fn find_mutable_storage(&self) -> Option<&CowStorage<Buffer>> {
        NSMutableString::of(self)?.find_storage()
    }

    /// Returns the characters of a literal whose `isa` was changed to a subclass. Any other string
    /// without storage is empty.
    #[cold]
    fn find_inherited_literal(&self) -> Units<'_> {
        let class = self.isa();
        let literal = class.find_in_superclass_chain(|class| cast_to_literal(self, class));
        literal.map_or(Units::Ascii(""), get_literal_units)
    }

    /// Calls `read` on the stored characters, ignoring the primitives of a subclass. `read` may run
    /// under a lock, so it must not run user code or access a mutable string.
    #[inline(always)]
    fn with_stored_units<R>(&self, read: impl FnOnce(Units<'_>) -> R) -> R {
        #[inline(never)]
        fn read_slow<R>(string: &NSString, read: impl FnOnce(Units<'_>) -> R) -> R {
            match string.find_mutable_storage() {
                Some(storage) => storage.with_value(|text| read(text.units())),
                None => read(string.find_inherited_literal()),
            }
        }
        if let Some(bits) = PointerTag::String.unpack_payload(self) {
            return read(
                StringSnapshot::Tagged(unpack_ascii(bits), get_tagged_length(bits)).units(),
            );
        }
        match cast_to_literal(self, self.isa()) {
            Some(literal) => read(get_literal_units(literal)),
            None => read_slow(self, read),
        }
    }

    /// Implements `-length`.
    #[inline]
    fn get_stored_length(&self) -> usize {
        self.with_stored_units(|units| units.len())
    }

    /// Implements `-characterAtIndex:`.
    #[inline]
    fn get_stored_unit(&self, index: usize) -> Result<u16> {
        self.with_stored_units(move |units| {
            Ok(units.get_unit(range::check_element_index(index, units.len())?))
        })
    }

    /// Returns the length in UTF-16 code units.
    #[inline]
    pub fn len(&self) -> usize {
        if self.has_custom_getters() {
            return unwrap_or_unwind(self.send(&LENGTH, ()));
        }
        self.get_stored_length()
    }

    /// Returns `true` if the length is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Calls `body` with the string as UTF-8, without copying if it is ASCII. A lone surrogate is
    /// replaced with U+FFFD.
    #[inline]
    pub fn with_str<R>(&self, body: impl FnOnce(&str) -> R) -> R {
        body(&self.snapshot().units().to_str())
    }

    /// Returns the UTF-16 code units.
    pub fn to_utf16(&self) -> Vec<u16> {
        self.snapshot().units().to_wide().into()
    }

    /// Returns the substring in `range`, which may split a surrogate pair.
    pub fn substring(&self, range: impl Into<NSRange>) -> Result<Retained<NSString>> {
        if self.has_custom_getters() {
            let range = range.into().within(self.send(&LENGTH, ())?)?;
            return Self::from_units(primitives::read_characters(self, range)?.units());
        }
        let text = self.snapshot();
        Self::from_units(text.units().slice(range.into().within(text.units().len())?))
    }

    /// Returns the value of `-hash`.
    #[inline]
    pub fn hash_code(&self) -> usize {
        if let Some(bits) = PointerTag::String.unpack_payload(self) {
            return bits as usize;
        }
        let literal = cast_to_literal(self, self.isa());
        match literal.map_or(0, |literal| literal.hash.load(Relaxed)) {
            0 => self.compute_hash(literal),
            cached_hash => cached_hash as usize,
        }
    }

    fn compute_hash(&self, literal: Option<&Literal>) -> usize {
        self.snapshot().units().with_narrowed(|units| match units {
            Units::Ascii(text) if text.len() <= MAX_TAGGED_LENGTH => {
                pack_ascii(text.as_bytes()) as usize
            }
            _ => {
                let hash = compute_seeded_hash(units.as_bytes()) as u32;
                literal.inspect(|literal| literal.hash.store(hash, Relaxed));
                hash as usize
            }
        })
    }
}

/// Returns `true` if `object` is a tagged string or has the layout and class of a [`Literal`].
#[inline]
fn is_immutable_string(object: &Object) -> bool {
    PointerTag::String.unpack_payload(object).is_some()
        || object.id().is_in_memory() && cast_to_literal(object, object.isa()).is_some()
}

#[inline]
fn is_builtin_mutable_string(object: &Object) -> bool {
    NS_MUTABLE_STRING.is_exact_class(object.isa())
}

/// Casts `object` to a [`Literal`], if `class` is one of the two classes with that layout.
#[inline]
fn cast_to_literal(object: &Object, class: Class) -> Option<&Literal> {
    let is_literal =
        NS_INLINE_STRING.is_exact_class(class) || NS_CONSTANT_STRING.is_exact_class(class);
    // SAFETY: callers pass the class of `object` or a superclass, so `object` has that layout.
    is_literal.then(|| unsafe { &*object.id().0.cast() })
}

#[inline]
fn get_literal_units(literal: &Literal) -> Units<'_> {
    let length = literal.length as usize;
    // SAFETY: `literal.data` points to `length` code units in `literal.encoding`.
    unsafe {
        match literal.encoding & 3 {
            _ if length == 0 => Units::Ascii(""),
            UTF16_ENCODING => Units::Wide(slice::from_raw_parts(literal.data.cast(), length)),
            _ => Units::Ascii(str::from_utf8_unchecked(slice::from_raw_parts(
                literal.data.cast(),
                length,
            ))),
        }
    }
}

impl From<&str> for Retained<NSString> {
    fn from(text: &str) -> Self {
        NSString::new(text)
    }
}

/// Strings are equal if their UTF-16 code units are equal.
impl PartialEq for NSString {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        #[inline(never)]
        fn compare_snapshots(left: &NSString, right: &NSString) -> bool {
            match NSString::from_immutable_object(right) {
                Some(_) if !left.has_custom_getters() => {
                    let right = right.snapshot();
                    left.with_stored_units(|units| units == right.units())
                }
                _ => left.snapshot().units() == right.snapshot().units(),
            }
        }
        if std::ptr::eq(self, other) {
            return true;
        }
        let literals = [self, other].map(|string| {
            let class = string.id().is_in_memory().then(|| string.isa());
            cast_to_literal(string, class?)
        });
        let payloads = [self, other].map(|string| PointerTag::String.unpack_payload(string));
        match (literals, payloads) {
            ([Some(left), Some(right)], _) => {
                left.length == right.length && get_literal_units(left) == get_literal_units(right)
            }
            (_, [Some(left), Some(right)]) => left == right,
            ([Some(literal), _], [_, Some(_)]) | ([_, Some(literal)], [Some(_), _])
                if literal.length as usize > MAX_TAGGED_LENGTH =>
            {
                false
            }
            _ => compare_snapshots(self, other),
        }
    }
}

impl Eq for NSString {}

impl PartialEq<str> for NSString {
    fn eq(&self, other: &str) -> bool {
        match self.snapshot().units() {
            Units::Ascii(text) => text == other,
            wide => wide.iter().eq(other.encode_utf16()),
        }
    }
}

impl fmt::Display for NSString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_str(|text| f.pad(text))
    }
}

pub fn define_classes() -> Result<()> {
    NS_STRING.define_class(NS_OBJECT.class(), |class| {
        path::add_methods(encoding::add_methods(methods::add_methods(class)))
    })?;
    NS_MUTABLE_STRING.define_class(NSString::class(), mutable::add_methods)?;
    NS_TAGGED_STRING.define_class(NSString::class(), |class| class)?;
    NS_INLINE_STRING.define_class(NSString::class(), |class| class)?;
    NS_CONSTANT_STRING.define_class(NSString::class(), |class| {
        // An instance could never be freed, and every initializer returns a different object.
        methods! { class;
            "+alloc" (_: Class) -> Retained<NSString> { NSString::new("") }
            "+allocWithZone:" (_: Class, _: Zone) -> Retained<NSString> { NSString::new("") }
        }
    })?;
    NS_CONSTANT_STRING
        .class()
        .set_flags(info::IMMORTAL_INSTANCES);
    assert_eq!(
        NS_INLINE_STRING.class().instance_size(),
        size_of::<Literal>()
    );
    PointerTag::String.register_class(NS_TAGGED_STRING.class())?;
    super::add_aliases(NSMutableString::class(), &[c"__NSCFString"])?;
    super::add_aliases(NS_CONSTANT_STRING.class(), &[c"__NSCFConstantString"])?;
    character_set::define_class()
}
