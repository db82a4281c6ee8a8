//! `NSNull`.

use super::{NSString, PointerTag};
use crate::foundation::declare::intern_protocol;
use crate::foundation::object::{NS_OBJECT, Zone};
use crate::{Class, Object, Result, Retained};

class!(static NS_NULL: () = "NSNull");

object_type! {
    /// The singleton that represents nil in collections.
    NSNull: Object = NS_NULL
}

// SAFETY: `NSNull` has no state.
unsafe impl Sync for NSNull {}

impl NSNull {
    /// Returns the singleton.
    #[inline]
    pub fn null() -> &'static NSNull {
        // SAFETY: `PointerTag::Null` is registered for this class.
        unsafe { Self::cast_unchecked(PointerTag::Null.pack_payload(0)) }
    }
}

pub fn define_class() -> Result<()> {
    NS_NULL.define_class(NS_OBJECT.class(), |class| {
        methods! { class.adopt(intern_protocol(c"NSCopying"));
            "+null" (_: Class) -> Retained<NSNull> { Retained::new(NSNull::null()) }
            "+alloc" (_: Class) -> Retained<NSNull> { Retained::new(NSNull::null()) }
            "+allocWithZone:" (_: Class, _: Zone) -> Retained<NSNull> { Retained::new(NSNull::null()) }
            "-copyWithZone:" (receiver: &Object, _: Zone) -> Retained { Retained::new(receiver) }
            "-description" (_: &Object) -> Retained<NSString> { NSString::new("<null>") }
        }
    })?;
    PointerTag::Null.register_class(NSNull::class())
}
