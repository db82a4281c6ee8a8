//! Selection of the Objective-C ABI that this process uses.
//!
//! The two ABIs share most function names, but a few of those differ in semantics. A call does
//! not identify its ABI, so a process uses one ABI for its whole lifetime.

use std::fmt;
use std::sync::atomic::AtomicU8;

use crate::sync::Relaxed;

/// A compiler ABI, with the runtime library that it was designed for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Abi {
    /// clang's ABI, for libobjc2. Its semantics apply until an ABI is selected.
    Gnustep2 = 1,
    /// GCC's ABI, for GCC's libobjc.
    Gcc,
}

/// Zero, or an [`Abi`].
///
/// ORDERING: it is set before any image is linked, and linking publishes it.
static SELECTED_ABI: AtomicU8 = AtomicU8::new(0);

impl Abi {
    /// Returns the ABI of this process, or `None` if none has been selected.
    #[inline]
    pub fn get_selected() -> Option<Abi> {
        let selected = SELECTED_ABI.load(Relaxed);
        [Abi::Gnustep2, Abi::Gcc]
            .into_iter()
            .find(|&abi| abi as u8 == selected)
    }

    /// Selects `self` as the process's ABI. The caller must hold the runtime lock, and have
    /// checked that no ABI is selected yet.
    pub fn set_selected(self) {
        SELECTED_ABI.store(self as u8, Relaxed);
    }
}

/// Returns `true` if the process uses GCC's ABI.
#[inline]
pub fn is_gcc() -> bool {
    SELECTED_ABI.load(Relaxed) == Abi::Gcc as u8
}

impl fmt::Display for Abi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Abi::Gnustep2 => "the gnustep-2 ABI (libobjc.so.4.6)",
            Abi::Gcc => "GCC's ABI (libobjc.so.4)",
        })
    }
}
