//! The reference that an exception holds to its object.

use crate::abi::is_gcc;
use crate::class::Id;
use crate::diagnostics::log_warning;
use crate::object::{self, Weak};
use crate::selector::WellKnownSelector;

/// A thrown object, retained until the exception is destroyed. It is also the value of a C++
/// wrapper, so the object is its first field.
#[repr(C)]
pub struct ThrownObject {
    pub object: Id,
    /// Present if `object` was retained. Programs for this ABI may send `-dealloc` to the object in
    /// its handler, regardless of its reference count. That clears this, so nothing is released.
    retained: Option<Weak>,
}

impl ThrownObject {
    pub const NIL: ThrownObject = ThrownObject {
        object: Id::NIL,
        retained: None,
    };

    /// Retains `object` if it responds to `-retain`, except under GCC's ABI, where the runtime is
    /// not told that a handler has ended.
    ///
    /// # Safety
    ///
    /// `object` is nil, tagged or a live object.
    pub unsafe fn new(object: Id) -> ThrownObject {
        // SAFETY: `object` is nil, tagged or a live object.
        unsafe {
            let is_counted = !is_gcc()
                && (object.isa().zip(WellKnownSelector::Retain.find()))
                    .is_some_and(|(class, retain)| class.responds_to(retain));
            let retained = is_counted.then(|| Weak::new(object::retain(object)));
            ThrownObject { object, retained }
        }
    }
}

impl Drop for ThrownObject {
    fn drop(&mut self) {
        let Some(retained) = &self.retained else {
            return;
        };
        // SAFETY: unless it returns nil, `load` adds a reference to the one that `new` added.
        let release = || unsafe {
            let object = retained.load();
            object::release(object);
            object::release(object);
        };
        // The unwinder and the C++ runtime do not let an exception's destructor throw.
        if super::catch(release).is_err() {
            log_warning("an exception thrown by a deallocating exception object was ignored");
        }
    }
}
