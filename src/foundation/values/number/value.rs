//! Comparison, conversion and formatting of numeric values.

use std::cmp::Ordering;
use std::fmt;

use super::super::equality::compute_seeded_hash;
use super::super::string::format::format_general;

/// The value of an [`NSNumber`](super::NSNumber). Comparison is exact across variants.
/// NaN equals itself and orders before all other values.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// A `BOOL`, which equals 0 or 1.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// An integer above `i64::MAX`.
    UInt(u64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
}

impl Number {
    /// Returns `Ok` with the value of an integer or boolean, or `Err` with the value of a float.
    #[inline]
    fn to_integer_or_float(self) -> Result<i128, f64> {
        match self {
            Self::Bool(flag) => Ok(flag.into()),
            Self::Int(int) => Ok(int.into()),
            Self::UInt(int) => Ok(int.into()),
            Self::Float(float) => Err(float.into()),
            Self::Double(float) => Err(float),
        }
    }

    /// Converts like a C cast. An out-of-range float saturates.
    #[inline]
    pub fn as_i64(self) -> i64 {
        self.to_integer_or_float()
            .map_or_else(|float| float as i64, |int| int as i64)
    }

    /// Converts like a C cast, so negative numbers wrap.
    #[inline]
    pub fn as_u64(self) -> u64 {
        match self.to_integer_or_float() {
            Err(float) if float > 0.0 => float as u64,
            _ => self.as_i64() as u64,
        }
    }

    /// Returns the nearest `f64`.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self {
            Self::UInt(int) => int as f64,
            _ => self
                .to_integer_or_float()
                .map_or_else(|float| float, |int| int as i64 as f64),
        }
    }

    /// Returns `true` if the value is nonzero.
    #[inline]
    pub fn as_bool(self) -> bool {
        self.to_integer_or_float()
            .map_or_else(|float| float != 0.0, |int| int != 0)
    }

    /// Returns the value of `-hash`.
    #[inline]
    pub(in super::super) fn hash_code(self) -> usize {
        compute_seeded_hash(match self.to_integer_or_float() {
            Err(float) if float.is_nan() => 0,
            Err(float) if float.fract() != 0.0 || float.abs() >= u64::MAX as f64 => float.to_bits(),
            _ => self.as_u64(),
        }) as usize
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let compare_floats = |a: f64, b: f64| {
            a.partial_cmp(&b)
                .unwrap_or_else(|| b.is_nan().cmp(&a.is_nan()))
        };
        // If the rounded integer equals the float, the float is integral and fits in an `i128`.
        let compare_mixed = |int: i128, float: f64| {
            compare_floats(int as f64, float).then_with(|| int.cmp(&(float as i128)))
        };
        match (self.to_integer_or_float(), other.to_integer_or_float()) {
            (Ok(a), Ok(b)) => a.cmp(&b),
            (Err(a), Err(b)) => compare_floats(a, b),
            (Ok(int), Err(float)) => compare_mixed(int, float),
            (Err(float), Ok(int)) => compare_mixed(int, float).reverse(),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

/// Formats like `-stringValue`. A float is written with enough digits to round-trip.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = match (*self, self.to_integer_or_float()) {
            (_, Ok(int)) => return int.fmt(f),
            (Self::Float(_), _) => 7..=9,
            _ => 15..=17,
        };
        let is_exact = |text: &String| match *self {
            Self::Float(float) => text.parse() == Ok(float),
            _ => text.parse() == Ok(self.as_f64()),
        };
        let exact = digits
            .map(|digits| format_general(self.as_f64(), digits))
            .find(is_exact);
        f.pad(exact.as_deref().unwrap_or("nan"))
    }
}
