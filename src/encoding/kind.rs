//! The kinds of encoded types.

use super::{Record, Signature, Type};

/// The outermost level of a [`Type`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind<'a> {
    /// `v`.
    Void,
    /// `B`: C's `_Bool`. `BOOL` is an unsigned one-byte [`Integer`].
    Bool,
    /// One of `cCsSiIlLqQtT`.
    Integer(Integer),
    /// One of `fdD`.
    Float(Float),
    /// `*`, or the `%` of old compilers: a pointer to characters.
    CString,
    /// `@`, or `@"Name<Protocol>"`.
    Object(Object<'a>),
    /// `@?`, or `@?<signature>`. The signature's first argument is the block.
    Block(Option<Signature<'a>>),
    /// `#`.
    Class,
    /// `:`.
    Selector,
    /// `^` and the pointee.
    Pointer(Type<'a>),
    /// `j` and the type of each part.
    Complex(Type<'a>),
    /// `[4i]`.
    Array {
        /// The element count.
        len: usize,
        /// The element type.
        element: Type<'a>,
    },
    /// GCC's `![16,16f]`, with the type of each lane.
    Vector(Type<'a>),
    /// `{Name=ii}` or `(Name=id)`.
    Record(Record<'a>),
    /// `b32i3` or `b3`.
    BitField(BitField),
    /// `?` (a function), or the space or empty string that clang emits for an unencodable type.
    Unknown,
}

/// An integer type. `l` is as wide as `long`, as in the GNU runtimes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    /// The size in bytes: 1, 2, 4, 8 or 16.
    pub size: usize,
    /// Whether the type is signed.
    pub signed: bool,
}

impl Integer {
    pub(super) fn from_code(code: u8) -> Option<Self> {
        let size = match code.to_ascii_lowercase() {
            b'c' => 1,
            b's' => 2,
            b'i' => 4,
            b'l' => size_of::<std::ffi::c_long>(),
            b'q' => 8,
            b't' => 16,
            _ => return None,
        };
        Some(Self {
            size,
            signed: code.is_ascii_lowercase(),
        })
    }
}

/// A floating-point type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    /// `float`.
    Single,
    /// `double`.
    Double,
    /// `long double`.
    LongDouble,
}

/// A bitfield.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    /// The bit offset from the start of the record. NeXT's form omits it.
    pub position: Option<usize>,
    /// Its declared type. For NeXT's form, `unsigned int` unless the width needs more.
    pub storage: Integer,
    /// The width in bits.
    pub width: usize,
}

/// The class and protocol names in the extended encoding of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object<'a> {
    /// The text between the quotes.
    pub(super) annotation: &'a [u8],
}

impl<'a> Object<'a> {
    /// Returns the declared class name, or `None` for `id`.
    pub fn class_name(self) -> Option<&'a [u8]> {
        self.split_names().next().filter(|name| !name.is_empty())
    }

    /// Returns the declared protocol names.
    pub fn protocols(self) -> impl Iterator<Item = &'a [u8]> {
        self.split_names().skip(1).filter(|name| !name.is_empty())
    }

    fn split_names(self) -> impl Iterator<Item = &'a [u8]> {
        self.annotation.split(|byte| b"<>".contains(byte))
    }
}

/// A type qualifier, encoded as a one-byte prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qualifier {
    /// `r`.
    Const,
    /// `n`.
    In,
    /// `N`.
    InOut,
    /// `o`.
    Out,
    /// `O`.
    ByCopy,
    /// `R`.
    ByRef,
    /// `V`.
    OneWay,
    /// `|`: GCC's marker for a pointer that the garbage collector ignores.
    GcInvisible,
    /// `A`: `_Atomic`, the only qualifier that can change a layout.
    Atomic,
}

impl Qualifier {
    /// Returns the qualifiers that `text` starts with, one for each byte.
    pub fn leading(text: &[u8]) -> impl Iterator<Item = Self> {
        text.iter().map_while(|code| {
            Some(match code {
                b'r' => Self::Const,
                b'n' => Self::In,
                b'N' => Self::InOut,
                b'o' => Self::Out,
                b'O' => Self::ByCopy,
                b'R' => Self::ByRef,
                b'V' => Self::OneWay,
                b'|' => Self::GcInvisible,
                b'A' => Self::Atomic,
                _ => return None,
            })
        })
    }
}
