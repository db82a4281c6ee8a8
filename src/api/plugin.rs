//! Plug-ins: compiled libraries that patch a running program.

use std::path::Path;

use super::boundary::catch_exception;
use super::{Applied, ErrorKind, Result};
use crate::class::Class;
use crate::load::plugin;

/// A compiled Objective-C library that has been loaded.
///
/// The plug-in uses the runtime that is linked into the host, so the host must export the runtime's
/// symbols. Add this line to its `build.rs`:
///
/// ```
/// println!("cargo::rustc-link-arg=-Wl,--export-dynamic,-soname,libobjc.so.4.6");
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Plugin {
    /// Its categories on classes of other images. Reverting them does not undo its `+load` methods.
    pub patch: Applied,
    /// The classes that it defines. They stay registered after a revert.
    pub classes: Vec<Class>,
}

impl Plugin {
    /// Loads the library at `path`. Other threads can keep sending messages during the load.
    ///
    /// If the library defines an existing class, or has a category on a missing class or with a
    /// mismatched signature, no class changes and no `+load` runs. Loading the same file again
    /// reapplies its categories, and a new file at the same path is a new plug-in. If a `+load`
    /// throws, the categories are reverted and an error is returned, but the classes stay
    /// registered.
    ///
    /// # Safety
    ///
    /// This runs the library's code, which can modify any class. That code must be sound, and must
    /// be thread-safe wherever it replaces a method of, or inherits from, a class defined in Rust.
    pub unsafe fn load(path: impl AsRef<Path>) -> Result<Plugin> {
        let path = path.as_ref();
        // SAFETY: the caller guarantees that the library at `path` is sound and thread-safe.
        let load_result = catch_exception(|| unsafe { plugin::open(path) })?;
        let (applied, classes) = load_result.map_err(|reason| ErrorKind::Plugin {
            path: path.display().to_string(),
            reason,
        })?;
        Ok(Plugin {
            patch: Applied(Some(applied)),
            classes,
        })
    }
}
