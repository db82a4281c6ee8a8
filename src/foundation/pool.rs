//! `NSAutoreleasePool`, a wrapper around a token of the runtime's autorelease pool stack.

use std::cell::Cell;

use super::exception::raise;
use super::object::NS_OBJECT;
use super::raw::{self, unwrap_or_throw};
use crate::ext::object::{self, Id, pool};
use crate::{Instance, Object, Result, Retained, Sel};

class!(static NS_AUTORELEASE_POOL: PoolState = "NSAutoreleasePool");
class!(static POOL_SENTINEL: PoolSentinel = "HotsendPoolKeeper");

/// The pool's token, or `None` before `-init`.
struct PoolState(Cell<Option<pool::PoolToken>>);

/// The first object in a pool. Its destructor frees the pool object, so draining an outer pool also
/// frees an inner one that was not drained, for example because of an exception.
struct PoolSentinel(Id);

// SAFETY: only the thread that pushed a pool uses it, and the Rust API does not expose it.
unsafe impl Send for PoolState {}
// SAFETY: only the thread that pushed the pool accesses its state.
unsafe impl Sync for PoolState {}
// SAFETY: only the thread that pushed the pool releases its sentinel.
unsafe impl Send for PoolSentinel {}
// SAFETY: only the thread that pushed the pool accesses its sentinel.
unsafe impl Sync for PoolSentinel {}

impl Drop for PoolSentinel {
    fn drop(&mut self) {
        // SAFETY: the sentinel is the pool object's only owner, and the pool is being popped.
        unsafe { object::dispose_object(self.0) };
    }
}

unsafe extern "C-unwind" fn init_pool(receiver: Id, _: Sel) -> Id {
    // SAFETY: `receiver` is live during the method, and the pool takes ownership of the sentinel.
    unsafe {
        let state = unwrap_or_throw(raw::receiver_from_id(receiver).cast::<Instance<PoolState>>());
        if state.0.get().is_none() {
            state.0.set(Some(pool::push()));
            object::autorelease(Retained::into_id(unwrap_or_throw(
                POOL_SENTINEL.get().create(PoolSentinel(receiver)),
            )));
        }
    }
    receiver
}

unsafe extern "C-unwind" fn drain_pool(receiver: Id, _: Sel) {
    // SAFETY: the sender relinquishes ownership of the pool and of the references in it.
    unsafe {
        match unwrap_or_throw(raw::receiver_from_id(receiver).cast::<Instance<PoolState>>())
            .0
            .get()
        {
            Some(token) => pool::pop(token),
            None => object::dispose_object(receiver),
        }
    }
}

unsafe extern "C-unwind" fn add_object(_: Id, _: Sel, object: Id) {
    // SAFETY: the sender transfers ownership of one reference to `object`.
    unsafe { object::autorelease_directly(object) };
}

fn reject_operation(operation: &str) -> Result<Retained> {
    let reason = format_args!("cannot {operation} an autorelease pool");
    Err(raise("NSGenericException", reason))
}

pub fn define_classes() -> Result<()> {
    POOL_SENTINEL.define_class(NS_OBJECT.class(), |class| class)?;
    NS_AUTORELEASE_POOL.define_class(NS_OBJECT.class(), |class| {
        // SAFETY: each function matches its type encoding.
        let class = unsafe {
            class
                .default_state(|| PoolState(Cell::new(None)))
                .add_raw_methods(&[
                    (c"-init", c"@@:", init_pool as _),
                    (c"-drain", c"v@:", drain_pool as _),
                    (c"-release", c"v@:", drain_pool as _),
                    (c"+addObject:", c"v@:@", add_object as _),
                    (c"-addObject:", c"v@:@", add_object as _),
                ])
        };
        methods! { class;
            "-_ARCCompatibleAutoreleasePool" (_: &Object) {}
            "-retain" (_: &Object) -> Retained { reject_operation("retain")? }
            "-autorelease" (_: &Object) -> Retained { reject_operation("autorelease")? }
        }
    })
}
