//! Points, sizes and rectangles.

use std::fmt::{self, Display};

use super::Number::Double;
use super::{NSString, NSValue};
use crate::{Class, ClassBuilder, Plain, Result, Retained};

crate::plain_struct! { struct CGPoint { x: f64, y: f64 } }
crate::plain_struct! { struct CGSize { width: f64, height: f64 } }
crate::plain_struct! { struct CGRect { origin: CGPoint, size: CGSize } }

/// Boxes a `P` whose fields are `numbers`.
fn box_struct<P: Plain>(numbers: &[f64]) -> Result<Retained<NSValue>> {
    let mut types = String::new();
    P::encode(&mut types);
    let bytes = Vec::from_iter(numbers.iter().flat_map(|number| number.to_ne_bytes()));
    NSValue::from_bytes(
        &bytes,
        &std::ffi::CString::new(types).expect("an encoding has no NUL"),
    )
}

impl Display for CGPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}, {}}}", Double(self.x), Double(self.y))
    }
}

impl Display for CGSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}, {}}}", Double(self.width), Double(self.height))
    }
}

impl Display for CGRect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}, {}}}", self.origin, self.size)
    }
}

/// Returns a description such as `NSPoint: {1, 2}`, if `value` is a point, size or rectangle.
pub fn describe_value(value: &NSValue) -> Option<String> {
    let name = value
        .objc_type()
        .to_bytes()
        .split(|&byte| byte == b'=')
        .next();
    Some(match name? {
        b"{CGPoint" => format!("NSPoint: {}", value.to_plain::<CGPoint>().ok()?),
        b"{CGSize" => format!("NSSize: {}", value.to_plain::<CGSize>().ok()?),
        b"{CGRect" => format!("NSRect: {}", value.to_plain::<CGRect>().ok()?),
        _ => return None,
    })
}

/// Adds the geometry methods of `NSValue`.
pub fn add_methods<T: Send + Sync + 'static>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    methods! { class;
        "+valueWithPoint:" (_: Class, point: CGPoint) -> Retained<NSValue> { box_struct::<CGPoint>(&[point.x, point.y])? }
        "+valueWithSize:" (_: Class, size: CGSize) -> Retained<NSValue> { box_struct::<CGSize>(&[size.width, size.height])? }
        "+valueWithRect:" (_: Class, rect: CGRect) -> Retained<NSValue> {
            box_struct::<CGRect>(&[rect.origin.x, rect.origin.y, rect.size.width, rect.size.height])?
        }
        "-pointValue" (receiver: &NSValue) -> CGPoint { receiver.to_plain()? }
        "-sizeValue" (receiver: &NSValue) -> CGSize { receiver.to_plain()? }
        "-rectValue" (receiver: &NSValue) -> CGRect { receiver.to_plain()? }
    }
}

functions! {
    fn NSStringFromPoint(point: CGPoint) -> Retained<NSString> { NSString::new(&point.to_string()) }
    fn NSStringFromSize(size: CGSize) -> Retained<NSString> { NSString::new(&size.to_string()) }
    fn NSStringFromRect(rect: CGRect) -> Retained<NSString> { NSString::new(&rect.to_string()) }
}
