//! ABI compatibility: whether a value of one type may be passed where another is expected.

use super::{Field, Integer, Kind, Record, Signature, Type};

impl Type<'_> {
    /// Returns `true` if `self` and `other` have the same calling convention, layout and semantics.
    ///
    /// - Qualifiers, class names, block signatures, tags and field names are ignored.
    /// - Integers of one size match (`q` and `Q`), except that below 32 bits the sign must agree,
    ///   since the callee relies on how the caller extended it. `B` matches `C`, which is `BOOL`:
    ///   read either as a byte.
    /// - Objects, classes, blocks, selectors and plain pointers never match each other.
    /// - Pointers match if their pointees do, or if either pointee is incomplete: `void`, a
    ///   function, or a record with no fields and no conflicting tag. `*` is `^c` or `^C`.
    /// - A by-value [`Kind::Unknown`] matches nothing, including itself.
    pub fn abi_eq(self, other: Type<'_>) -> bool {
        are_types_compatible(self, other, Indirection::ByValue)
    }
}

impl Signature<'_> {
    /// Returns `true` if the argument counts are equal, and the argument and return types match
    /// by [`Type::abi_eq`].
    pub fn abi_eq(self, other: Signature<'_>) -> bool {
        self.return_type().abi_eq(other.return_type())
            && all_pairs_match(self.arguments(), other.arguments(), Type::abi_eq)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Indirection {
    ByValue,
    BehindPointer,
}

const BYTE: Integer = Integer {
    size: 1,
    signed: false,
};

fn are_types_compatible(left: Type<'_>, right: Type<'_>, indirection: Indirection) -> bool {
    let (left, right) = (left.decode(), right.decode());
    let behind_pointer = indirection == Indirection::BehindPointer;
    // Behind a pointer, compilers omit the fields of records at different nesting depths.
    let comparable = left.layout.is_ok() && right.layout.is_ok();
    if comparable && left.layout != right.layout && !behind_pointer {
        return false;
    }
    match (canonicalize_kind(left.kind), canonicalize_kind(right.kind)) {
        (Kind::Unknown, _) | (_, Kind::Unknown) => behind_pointer,
        (Kind::Void, _) | (_, Kind::Void) if behind_pointer => true,
        (Kind::Integer(a), Kind::Integer(b)) => {
            a.size == b.size && (a.signed == b.signed || a.size >= 4 || behind_pointer)
        }
        (Kind::Object(_), Kind::Object(_)) | (Kind::Block(_), Kind::Block(_)) => true,
        (Kind::Pointer(a), Kind::Pointer(b)) => {
            are_types_compatible(a, b, Indirection::BehindPointer)
        }
        (Kind::Complex(a), Kind::Complex(b)) | (Kind::Vector(a), Kind::Vector(b)) => {
            left.layout == right.layout && are_types_compatible(a, b, indirection)
        }
        (Kind::Array { len: m, element: a }, Kind::Array { len: n, element: b }) => {
            m == n && are_types_compatible(a, b, indirection)
        }
        (Kind::Record(a), Kind::Record(b)) => are_records_compatible(a, b, indirection),
        (Kind::BitField(a), Kind::BitField(b)) => a.width == b.width,
        (a, b) => a == b,
    }
}

fn canonicalize_kind(kind: Kind<'_>) -> Kind<'_> {
    match kind {
        Kind::Bool => Kind::Integer(BYTE),
        Kind::CString => Kind::Pointer(Type::from_validated(b"c")),
        kind => kind,
    }
}

fn are_records_compatible(left: Record<'_>, right: Record<'_>, indirection: Indirection) -> bool {
    if left.is_union != right.is_union {
        return false;
    }
    // A struct that is only declared is written `{Name=}`, like an empty one.
    let is_opaque = |record: Record<'_>| record.body.is_none_or(<[u8]>::is_empty);
    if indirection == Indirection::BehindPointer && (is_opaque(left) || is_opaque(right)) {
        return left.name().zip(right.name()).is_none_or(|(a, b)| a == b);
    }
    match (left.fields(), right.fields()) {
        (Some(a), Some(b)) => {
            all_pairs_match(a, b, |a, b| are_fields_compatible(a, b, indirection))
        }
        _ => left.name().is_some() && left.name() == right.name(),
    }
}

fn are_fields_compatible(left: Field<'_>, right: Field<'_>, indirection: Indirection) -> bool {
    let same_offset = left.offset.zip(right.offset).is_none_or(|(a, b)| {
        // Bitfields of different declared types can address one bit via different storage units.
        a * 8 + left.shift == b * 8 + right.shift
    });
    same_offset && are_types_compatible(left.ty, right.ty, indirection)
}

/// Returns `true` if `left` and `right` have equal lengths and each pair satisfies `predicate`.
fn all_pairs_match<A, B>(
    mut left: impl Iterator<Item = A>,
    mut right: impl Iterator<Item = B>,
    predicate: impl Fn(A, B) -> bool,
) -> bool {
    left.all(|a| right.next().is_some_and(|b| predicate(a, b))) && right.next().is_none()
}
