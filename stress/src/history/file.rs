//! The file format of a history: JSON that names the format and its version.

use serde::{Deserialize, Serialize};

use super::{
    Call, History, MAX_CALLS, MAX_CLASSES, MAX_SELECTORS, MAX_THREADS, MethodKey, Op, Setup,
};
use crate::objc::CONSTANT_IMP_COUNT;

const FORMAT: &str = "hotsend-history";
const VERSION: u64 = 1;

/// An error from parsing a history file.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The file is not JSON, or a field is missing or has the wrong type.
    #[error("the file is malformed, or not a history: {0}")]
    Parse(serde_json::Error),
    /// The file is JSON, but its `format` field does not identify a history.
    #[error("the file is not a history: expected \"format\": \"{FORMAT}\"")]
    UnknownFormat,
    /// The file has an unsupported format version.
    #[error("unsupported history version {0}; expected version {VERSION}")]
    UnsupportedVersion(serde_json::Value),
    /// The history fails validation, so no run could have recorded it.
    #[error("invalid history: {0}")]
    Invalid(String),
}

#[derive(Serialize, Deserialize)]
struct Envelope<H> {
    format: String,
    version: u64,
    history: H,
}

impl History {
    /// Serializes the history in the file format.
    pub fn to_json(&self) -> String {
        let envelope = Envelope {
            format: FORMAT.into(),
            version: VERSION,
            history: self,
        };
        serde_json::to_string_pretty(&envelope).expect("serializing a History cannot fail") + "\n"
    }

    /// Parses and validates the contents of a history file.
    pub fn from_json(json: &str) -> Result<Self, FileError> {
        // Check the format and version first, so that another schema is not a parse error.
        let document: serde_json::Value = serde_json::from_str(json).map_err(FileError::Parse)?;
        if document["format"] != FORMAT {
            return Err(FileError::UnknownFormat);
        }
        if document["version"] != VERSION {
            return Err(FileError::UnsupportedVersion(document["version"].clone()));
        }
        let envelope: Envelope<Self> = serde_json::from_str(json).map_err(FileError::Parse)?;
        let mut history = envelope.history;
        history.validate().map_err(FileError::Invalid)?;
        history.calls.sort_by_key(|call| call.start);
        Ok(history)
    }

    /// Checks the invariants that the model, the timeline and a replay rely on.
    pub(crate) fn validate(&self) -> Result<(), String> {
        self.setup.validate()?;
        if !(1..=MAX_CALLS).contains(&self.calls.len()) {
            return Err(format!(
                "expected 1 to {MAX_CALLS} calls, found {}",
                self.calls.len()
            ));
        }
        self.calls.iter().enumerate().try_for_each(|(index, call)| {
            let result = self
                .setup
                .validate_op(call.op)
                .and(call.validate_against(&self.calls[..index]));
            result.map_err(|reason| format!("call {} {reason}", index + 1))
        })
    }
}

fn check_condition(condition: bool, message: &'static str) -> Result<(), &'static str> {
    condition.then_some(()).ok_or(message)
}

fn check_implementation(number: u16) -> Result<(), &'static str> {
    check_condition(
        usize::from(number) < CONSTANT_IMP_COUNT,
        "has an implementation number that is out of range",
    )
}

impl Setup {
    fn validate(&self) -> Result<(), String> {
        if !(1..=MAX_CLASSES).contains(&self.classes.len()) {
            return Err(format!(
                "expected 1 to {MAX_CLASSES} classes, found {}",
                self.classes.len()
            ));
        }
        self.classes
            .iter()
            .enumerate()
            .try_for_each(|(index, class)| {
                let has_valid_parent = class
                    .parent
                    .map_or(index == 0, |parent| usize::from(parent) < index);
                check_condition(
                    has_valid_parent,
                    "must have an earlier class as its parent, unless it is the first",
                )
                .and(
                    class
                        .methods
                        .into_iter()
                        .flatten()
                        .try_for_each(check_implementation),
                )
                .map_err(|reason| format!("class C{index} {reason}"))
            })
    }

    fn validate_op(&self, op: Op) -> Result<(), &'static str> {
        let check_class = |class| {
            check_condition(
                usize::from(class) < self.classes.len(),
                "has an invalid class index",
            )
        };
        let check_key = |key: MethodKey| {
            check_class(key.class).and(check_condition(
                usize::from(key.sel) < MAX_SELECTORS,
                "has an invalid selector index",
            ))
        };
        let check_defined =
            |key| check_condition(self.find_method(key).is_some(), "uses an undefined method");
        match op {
            Op::Send(key) | Op::Lookup(key) => check_key(key).and(check_condition(
                self.can_send(key),
                "sends a selector that the root class does not implement",
            )),
            Op::Responds(key) => check_key(key),
            Op::Get(key) => check_defined(key),
            Op::Add(key, imp) | Op::Replace(key, imp) => {
                check_key(key).and(check_implementation(imp))
            }
            Op::Set(key, imp) => check_defined(key).and(check_implementation(imp)),
            Op::Exchange(a, b) => check_defined(a).and(check_defined(b)),
            Op::SetSuperclass { class, parent } => check_class(class).and(check_condition(
                parent < class,
                "has a parent index >= its class index",
            )),
        }
    }
}

impl Call {
    fn validate_against(&self, others: &[Self]) -> Result<(), &'static str> {
        check_condition(
            usize::from(self.thread) < MAX_THREADS,
            "has a thread index that is out of range",
        )?;
        check_condition(self.start < self.end, "does not end after it starts")?;
        others.iter().try_for_each(|other| {
            let shares_timestamp = [other.start, other.end]
                .iter()
                .any(|key| [self.start, self.end].contains(key));
            check_condition(!shares_timestamp, "shares a timestamp with another call")?;
            let overlaps = self.start < other.end && other.start < self.end;
            check_condition(
                self.thread != other.thread || !overlaps,
                "overlaps another call on the same thread",
            )
        })
    }
}
