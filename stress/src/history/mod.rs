//! Call histories recorded by the `random` suite: linearizability checking against a sequential
//! model, pruning, timeline rendering and serialization.

mod check;
mod file;
mod model;
mod prune;
mod timeline;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use check::SearchLimitExceeded;
pub use file::FileError;

/// The maximum number of classes in a history.
pub const MAX_CLASSES: usize = 8;

/// The maximum number of selectors in a history.
pub const MAX_SELECTORS: usize = 4;

/// The maximum number of threads in a history.
pub const MAX_THREADS: usize = 4;

/// The maximum number of calls in a history.
pub const MAX_CALLS: usize = 128;

/// An initial class hierarchy, and the concurrent calls made on it with their replies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct History {
    pub(crate) setup: Setup,
    /// Sorted by start timestamp.
    pub(crate) calls: Vec<Call>,
}

/// A history, with its seed and its shrinking and replay statistics.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HistoryReport {
    /// The smallest violation found or, if there was none, the last history checked.
    pub history: History,
    /// The seed whose first program produced this history, or `None` for a replay.
    pub seed: Option<u64>,
    /// The number of calls before shrinking.
    pub original_calls: usize,
    /// The number of times that the calls were replayed.
    pub replays: usize,
    /// The number of replays that were also violations.
    pub recurrences: usize,
}

/// The classes before any thread starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Setup {
    /// Whether the methods are class methods.
    pub class_methods: bool,
    /// Whether to warm the method caches by sending each selector to each class first.
    pub warm: bool,
    /// The first is the root, and a superclass comes before its subclasses.
    pub classes: Vec<ClassSetup>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClassSetup {
    pub parent: Option<u8>,
    /// The return value of the class's own method for each selector, if it defines one.
    pub methods: [Option<u16>; MAX_SELECTORS],
}

/// A class index and a selector index.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MethodKey {
    pub class: u8,
    pub sel: u8,
}

/// A call of the C interface. An implementation is identified by the number that it returns.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Op {
    Send(MethodKey),
    /// `class_getMethodImplementation`.
    Lookup(MethodKey),
    Responds(MethodKey),
    /// `method_getImplementation` of a method that the setup defines.
    Get(MethodKey),
    Add(MethodKey, u16),
    Replace(MethodKey, u16),
    /// `method_setImplementation` of a method that the setup defines.
    Set(MethodKey, u16),
    Exchange(MethodKey, MethodKey),
    SetSuperclass {
        class: u8,
        parent: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "a reply must be null, true, false or a non-negative integer"
)]
pub(crate) enum Reply {
    Nothing,
    Bool(bool),
    /// An implementation number or a class index.
    Number(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Call {
    pub thread: u8,
    /// Timestamps from a counter shared by all threads, read just before and just after the call.
    pub start: u32,
    pub end: u32,
    pub op: Op,
    pub reply: Reply,
}

impl History {
    /// Returns the number of calls.
    pub fn call_count(&self) -> usize {
        self.calls.len()
    }
}

impl Setup {
    /// Returns the implementation number of the method that the setup defines for `key`, if any.
    pub fn find_method(&self, key: MethodKey) -> Option<u16> {
        *self
            .classes
            .get(usize::from(key.class))?
            .methods
            .get(usize::from(key.sel))?
    }

    /// Returns every pair of a class index and a selector index.
    pub fn iter_keys(&self) -> impl Iterator<Item = MethodKey> + use<> {
        let sels = |class| (0..MAX_SELECTORS as u8).map(move |sel| MethodKey { class, sel });
        (0..self.classes.len() as u8).flat_map(sels)
    }

    /// Returns `true` if the root class implements `key.sel`, so that a send always finds a method.
    pub fn can_send(&self, key: MethodKey) -> bool {
        self.find_method(MethodKey { class: 0, ..key }).is_some()
    }
}

impl Op {
    /// Returns a bit mask of the selectors whose methods this operation reads or modifies.
    pub fn selector_mask(self) -> u8 {
        match self {
            Self::Send(key) | Self::Lookup(key) | Self::Responds(key) | Self::Get(key) => {
                1 << key.sel
            }
            Self::Add(key, _) | Self::Replace(key, _) | Self::Set(key, _) => 1 << key.sel,
            Self::Exchange(a, b) => 1 << a.sel | 1 << b.sel,
            Self::SetSuperclass { .. } => u8::MAX,
        }
    }

    pub fn is_read(self) -> bool {
        matches!(
            self,
            Self::Send(_) | Self::Lookup(_) | Self::Responds(_) | Self::Get(_)
        )
    }
}

impl fmt::Display for MethodKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "C{}.m{}", self.class, self.sel)
    }
}

#[cfg(test)]
mod tests;
