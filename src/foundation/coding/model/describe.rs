//! Formats a model's fields for `-description`.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashSet;

use super::field::Field;
use super::schema::{Schema, get_model_class};
use super::target::Target;
use crate::foundation::coding::CodingResult;
use crate::foundation::coding::collection::{Collection, CollectionType};
use crate::foundation::object::get_reported_class;
use crate::foundation::recursion_limit::RecursionState;
use crate::foundation::{NSString, describe};
use crate::{Object, Ownership, Retained};

/// Models nested deeper than this are printed as class name and address only.
const MAX_DEPTH: usize = 24;

/// The state of one top-level description. Nested calls may arrive through any `-description`.
#[derive(Default)]
struct DescriptionState {
    /// Each model is expanded once, so cycles terminate and the output is linear in the graph size.
    visited: RefCell<(FxHashSet<usize>, Vec<Retained>)>,
    depth: Cell<usize>,
}

thread_local! {
    static DESCRIPTION_STATE: RecursionState<DescriptionState> = const { RecursionState::new() };
}

pub fn describe_model(model: &Object) -> CodingResult<String> {
    DESCRIPTION_STATE.with(|outermost| outermost.with_state(|state| state.format_model(model)))
}

fn format_summary(object: &Object) -> CodingResult<String> {
    Ok(format!(
        "<{}: {:p}>",
        get_reported_class(object)?,
        object.as_ptr()
    ))
}

fn format_block(open: &str, lines: &[String], close: &str) -> String {
    let indented = lines
        .iter()
        .map(|line| format!("    {}\n", line.replace('\n', "\n    ")));
    let line_break = if lines.is_empty() { "" } else { "\n" };
    format!("{open}{line_break}{}{close}", String::from_iter(indented))
}

impl DescriptionState {
    /// Calls `write`, or returns only a summary if `object` was already visited or is nested too
    /// deeply.
    fn format_once(
        &self,
        object: &Object,
        write: impl FnOnce() -> CodingResult<String>,
    ) -> CodingResult<String> {
        let depth = self.depth.get();
        if depth == MAX_DEPTH
            || !self
                .visited
                .borrow_mut()
                .0
                .insert(object.as_ptr().addr().get())
        {
            return format_summary(object);
        }
        // Retain `object` so that its address is not reused.
        self.visited.borrow_mut().1.push(Retained::new(object));
        self.depth.set(depth + 1);
        let text = write();
        self.depth.set(depth);
        text
    }

    fn format_model(&self, model: &Object) -> CodingResult<String> {
        self.format_once(model, || {
            let schema = Schema::get_or_create(get_model_class(model)?)?;
            let line = |field: &Field| {
                Ok(format!(
                    "{} = {};",
                    field.name,
                    self.format_field(field, model)?
                ))
            };
            let lines = schema
                .fields
                .iter()
                .map(line)
                .collect::<CodingResult<Vec<_>>>()?;
            Ok(format_block(&(format_summary(model)? + " {"), &lines, "}"))
        })
    }

    fn format_field(&self, field: &Field, model: &Object) -> CodingResult<String> {
        if let Target::Opaque { .. } | Target::BitFields(_) = field.target {
            return Ok("?".into());
        }
        match (field.ownership, field.get_value(model)?) {
            (Ownership::Unretained, _) if !field.read_unretained(model).is_nil() => {
                Ok(format!("{:p}", field.read_unretained(model).0))
            }
            (_, None) => Ok("nil".into()),
            (Ownership::Weak, Some(value)) => format_summary(&value),
            (_, Some(value)) => self.format_value(&value),
        }
    }

    fn format_value(&self, value: &Object) -> CodingResult<String> {
        if let Some(string) = NSString::of(value) {
            return Ok(string.with_str(|text| format!("{text:?}")));
        }
        let Some(kind) = Collection::from_class(value.class()) else {
            return Ok(describe(value)?.to_string());
        };
        let members = kind.copy_members(value)?;
        let write = || {
            let descriptions = members
                .iter()
                .map(|member| self.format_value(member))
                .collect::<CodingResult<Vec<_>>>()?;
            Ok(if kind.collection_type == CollectionType::Dictionary {
                let lines = descriptions
                    .chunks(2)
                    .map(|pair| format!("{} = {};", pair[0], pair[1]));
                format_block("{", &Vec::from_iter(lines), "}")
            } else if descriptions.iter().any(|text| text.contains('\n')) {
                format_block("(", &[descriptions.join(",\n")], ")")
            } else {
                format!("({})", descriptions.join(", "))
            })
        };
        if members.is_empty() {
            write()
        } else {
            self.format_once(value, write)
        }
    }
}
