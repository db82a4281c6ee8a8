//! IMPs that run a closure, for `+initialize`, resolvers and other callbacks from the runtime.

use std::mem;
use std::sync::RwLock;

use super::{Imp, Object, Sel};

type Closure<'a> = dyn Fn(&Object) -> usize + Sync + 'a;

const TRAMPOLINES: [Imp; 4] = [
    Imp(invoke_callback::<0>),
    Imp(invoke_callback::<1>),
    Imp(invoke_callback::<2>),
    Imp(invoke_callback::<3>),
];

/// A call holds its slot's read lock, so that the closure is not dropped while it runs.
static SLOTS: [RwLock<Option<&Closure>>; TRAMPOLINES.len()] =
    [const { RwLock::new(None) }; TRAMPOLINES.len()];

extern "C-unwind" fn invoke_callback<const SLOT: usize>(receiver: &Object, _: Sel) -> usize {
    let slot = SLOTS[SLOT].read().unwrap();
    slot.expect("the runtime called the IMP of a Callback that was dropped")(receiver)
}

/// A closure that can be installed as a method. Only a suite's main thread creates callbacks. At
/// most four may exist at a time, and none may be leaked.
pub struct Callback<'a> {
    slot: usize,
    _closure: Box<Closure<'a>>,
}

impl<'a> Callback<'a> {
    /// Creates a callback whose IMP passes its receiver to `closure` and returns the result.
    pub fn new(closure: impl Fn(&Object) -> usize + Sync + 'a) -> Self {
        let closure: Box<Closure> = Box::new(closure);
        let free_slot = SLOTS.iter().position(|slot| slot.read().unwrap().is_none());
        let slot = free_slot.expect("all four callback slots are in use");
        // SAFETY: `drop` takes the write lock, which waits for running calls, and clears the slot
        // before the closure is freed.
        let borrowed = unsafe { mem::transmute::<&Closure<'a>, &'static Closure>(&*closure) };
        *SLOTS[slot].write().unwrap() = Some(borrowed);
        Self {
            slot,
            _closure: closure,
        }
    }

    /// Creates a callback for a `void` method that runs `closure`.
    pub fn new_void(closure: impl Fn() + Sync + 'a) -> Self {
        Self::new(move |_| {
            closure();
            0
        })
    }

    /// Returns the IMP that runs the closure.
    pub fn imp(&self) -> Imp {
        TRAMPOLINES[self.slot]
    }
}

impl Drop for Callback<'_> {
    fn drop(&mut self) {
        *SLOTS[self.slot].write().unwrap() = None;
    }
}
