//! `NSPredicate`: comparisons of key paths and constants, joined by `AND`, `OR` and `NOT`.

use std::ffi::VaList;

use super::super::declare::require_non_nil;
use super::super::{NSArray, NSDictionary, NSNull, NSNumber, NSString, Numeric, equal};
use crate::ext::export::VaListExt;
use crate::ext::send::{Block, HeapBlock};
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::kvc::{VALUE_FOR_PATH, unwrap_or_null};
use crate::foundation::object::{NS_OBJECT, retain_as_shared};
use crate::{Class, Error, Instance, Message, Object, Result, Retained, Shared};

/// The evaluated object and the bindings.
type BlockArguments = (Option<Retained>, Option<Retained>);

class!(static NS_PREDICATE: Expression = "NSPredicate");

// SAFETY: a compiled `compare:` has this signature by convention.
static COMPARE: Message<Retained, isize> = unsafe { Message::foreign("compare:") };
// SAFETY: a compiled `containsObject:` has this signature by convention.
static CONTAINS: Message<Retained, bool> = unsafe { Message::foreign("containsObject:") };

pub type Predicate = Instance<Expression>;

const MAX_DEPTH: usize = 64;

/// A binary operator on two non-nil values.
type Relation = fn(&Object, &Object) -> Result<bool>;

/// Operator tokens. A token precedes any token that is a prefix of it.
const RELATIONS: &[(&str, Relation)] = &[
    ("<=", |a, b| Ok(a.send(&COMPARE, b)? <= 0)),
    (">=", |a, b| Ok(a.send(&COMPARE, b)? >= 0)),
    ("<", |a, b| Ok(a.send(&COMPARE, b)? < 0)),
    (">", |a, b| Ok(a.send(&COMPARE, b)? > 0)),
    ("BEGINSWITH", |a, b| {
        Ok(cast_to_string(a)?.starts_with(&cast_to_string(b)?))
    }),
    ("ENDSWITH", |a, b| {
        Ok(cast_to_string(a)?.ends_with(&cast_to_string(b)?))
    }),
    ("CONTAINS", evaluate_contains),
    ("IN", |a, b| evaluate_contains(b, a)),
];

fn cast_to_string(object: &Object) -> Result<String> {
    object.cast().map(NSString::to_string)
}

fn evaluate_contains(container: &Object, element: &Object) -> Result<bool> {
    match NSString::of(container) {
        Some(container) => Ok(container.to_string().contains(&cast_to_string(element)?)),
        None => match NSDictionary::of(container) {
            Some(dictionary) => {
                NSArray::new(dictionary.entries()?.values().cloned()).send(&CONTAINS, element)
            }
            None => container.send(&CONTAINS, element),
        },
    }
}

pub enum Operand {
    SelfObject,
    Path(String),
    Constant(Shared),
}

impl Operand {
    fn from_number(value: impl Numeric) -> Operand {
        Operand::Constant(retain_as_shared(&NSNumber::new(value)))
    }

    /// Evaluates the operand for `object`. Returns `NSNull` for nil.
    fn evaluate(&self, object: Option<&Object>) -> Result<Retained> {
        Ok(unwrap_or_null(match (self, object) {
            (Operand::Constant(value), _) => Some(Retained::new(&**value)),
            (Operand::Path(path), Some(object)) => {
                object.send(&VALUE_FOR_PATH, &NSString::new(path))?
            }
            _ => object.map(Retained::new),
        }))
    }
}

pub enum Expression {
    Equal([Operand; 2]),
    Comparison([Operand; 2], Relation),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Block(HeapBlock<BlockArguments, bool>),
}

impl Expression {
    pub fn evaluate(&self, object: Option<&Object>) -> Result<bool> {
        let any_evaluates_to = |expressions: &[Expression], expected| {
            expressions.iter().try_fold(false, |is_found, expression| {
                Ok::<_, Error>(is_found || expression.evaluate(object)? == expected)
            })
        };
        match self {
            Expression::Equal([a, b]) => equal(&*a.evaluate(object)?, &*b.evaluate(object)?),
            Expression::Comparison([a, b], relation) => {
                let (a, b) = (a.evaluate(object)?, b.evaluate(object)?);
                Ok(NSNull::of(&a).or(NSNull::of(&b)).is_none() && relation(&a, &b)?)
            }
            Expression::Not(expression) => Ok(!expression.evaluate(object)?),
            Expression::All(expressions) => Ok(!any_evaluates_to(expressions, false)?),
            Expression::Any(expressions) => any_evaluates_to(expressions, true),
            Expression::Block(block) => block.call((object, None)),
        }
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || "_.@".contains(character)
}

/// Format parser. Its creator guarantees that `arguments` match the conversions in `rest`.
struct Parser<'a, 'list> {
    rest: &'a str,
    arguments: &'a mut VaList<'list>,
}

impl Parser<'_, '_> {
    fn create_syntax_error(&self, expected: &str) -> Error {
        create_invalid_argument_error(format_args!(
            "invalid predicate format: expected {expected} at \"{}\"",
            self.rest
        ))
    }

    /// Consumes the first of `tokens` that starts the input, and returns `true` if there is one.
    /// Only `%` conversions are case-sensitive.
    fn consume_token(&mut self, tokens: &[&str]) -> bool {
        self.rest = self.rest.trim_start();
        let after = tokens.iter().find_map(|token| {
            let (start, after) = self.rest.split_at_checked(token.len())?;
            let ends_at_boundary =
                !token.starts_with(is_word_character) || !after.starts_with(is_word_character);
            let is_same =
                start == *token || !token.starts_with('%') && start.eq_ignore_ascii_case(token);
            (ends_at_boundary && is_same).then_some(after)
        });
        after.inspect(|after| self.rest = after).is_some()
    }

    fn parse_disjunction(&mut self, depth: usize) -> Result<Expression> {
        let mut any = Vec::new();
        while any.is_empty() || self.consume_token(&["OR", "||"]) {
            let mut all = Vec::new();
            while all.is_empty() || self.consume_token(&["AND", "&&"]) {
                all.push(self.parse_term(depth)?);
            }
            any.push(Expression::All(all));
        }
        Ok(Expression::Any(any))
    }

    fn parse_term(&mut self, depth: usize) -> Result<Expression> {
        if depth == MAX_DEPTH {
            return Err(self.create_syntax_error(&format!("fewer than {MAX_DEPTH} levels")));
        } else if self.consume_token(&["NOT", "!"]) {
            return Ok(Expression::Not(self.parse_term(depth + 1)?.into()));
        } else if self.consume_token(&["("]) {
            let expression = self.parse_disjunction(depth + 1)?;
            return self
                .consume_token(&[")"])
                .then_some(expression)
                .ok_or_else(|| self.create_syntax_error("a )"));
        }
        let left = self.parse_operand()?;
        if self.consume_token(&["==", "="]) {
            Ok(Expression::Equal([left, self.parse_operand()?]))
        } else if self.consume_token(&["!=", "<>"]) {
            Ok(Expression::Not(
                Expression::Equal([left, self.parse_operand()?]).into(),
            ))
        } else if let Some(&(_, relation)) = RELATIONS
            .iter()
            .find(|entry| self.consume_token(&[entry.0]))
        {
            Ok(Expression::Comparison(
                [left, self.parse_operand()?],
                relation,
            ))
        } else {
            Err(self
                .create_syntax_error("==, !=, <, <=, >, >=, BEGINSWITH, ENDSWITH, CONTAINS or IN"))
        }
    }

    fn parse_format_argument(&mut self) -> Result<Option<Operand>> {
        // SAFETY: each argument is read as the type of its conversion, and the parser's creator
        // guarantees that the arguments match the format.
        Ok(Some(unsafe {
            if self.consume_token(&["%@"]) {
                let object = self.arguments.read_argument::<Option<Retained>>()?;
                Operand::Constant(retain_as_shared(&unwrap_or_null(object.map(Retained::new))))
            } else if self.consume_token(&["%K"]) {
                let path = self
                    .arguments
                    .read_argument::<Option<Retained<NSString>>>()?;
                Operand::Path(require_non_nil(path, "the key path for %K")?.to_string())
            } else if self.consume_token(&["%d", "%i"]) {
                Operand::from_number(self.arguments.read_argument::<i32>()?)
            } else if self.consume_token(&["%ld", "%li", "%lld"]) {
                Operand::from_number(self.arguments.read_argument::<i64>()?)
            } else if self.consume_token(&["%lu", "%llu"]) {
                Operand::from_number(self.arguments.read_argument::<u64>()?)
            } else if self.consume_token(&["%f", "%lf"]) {
                Operand::from_number(self.arguments.next_arg::<f64>())
            } else {
                return Ok(None);
            }
        }))
    }

    fn parse_operand(&mut self) -> Result<Operand> {
        if let Some(argument) = self.parse_format_argument()? {
            return Ok(argument);
        } else if let Some(quote) = ["'", "\""]
            .into_iter()
            .find(|quote| self.consume_token(&[quote]))
        {
            let literal = self
                .rest
                .split_once(quote)
                .filter(|parts| !parts.0.contains('\\'));
            let (text, rest) = literal
                .ok_or_else(|| self.create_syntax_error("a closed string with no escapes"))?;
            self.rest = rest;
            return Ok(Operand::Constant(retain_as_shared(&NSString::new(text))));
        }
        let unsigned = self.rest.strip_prefix('-').unwrap_or(self.rest);
        let rest = unsigned.trim_start_matches(is_word_character);
        let word = &self.rest[..self.rest.len() - rest.len()];
        let operand = match &*word.to_ascii_uppercase() {
            "SELF" => Operand::SelfObject,
            "YES" | "TRUE" => Operand::from_number(true),
            "NO" | "FALSE" => Operand::from_number(false),
            "NIL" | "NULL" => Operand::Constant(retain_as_shared(NSNull::null())),
            path if path.starts_with("SELF.") => Operand::Path(word["SELF.".len()..].into()),
            path if path.starts_with(|character: char| {
                character.is_alphabetic() || "_@".contains(character)
            }) =>
            {
                Operand::Path(word.into())
            }
            number => {
                let integer = number.parse::<i64>().map(Operand::from_number);
                let parsed = integer.or_else(|_| number.parse::<f64>().map(Operand::from_number));
                parsed.map_err(|_| self.create_syntax_error("a key path or a constant"))?
            }
        };
        self.rest = rest;
        Ok(operand)
    }
}

pub fn filter_array(array: &NSArray, predicate: Option<&Predicate>) -> Result<Retained<NSArray>> {
    let (predicate, mut matching_items) =
        (require_non_nil(predicate, "the predicate")?, Vec::new());
    for item in array.items()?.iter() {
        matching_items.extend(predicate.evaluate(Some(item))?.then(|| item.clone()));
    }
    Ok(NSArray::new(matching_items))
}

pub fn define_class() -> Result<()> {
    NS_PREDICATE.define_class(NS_OBJECT.class(), |class| {
        methods! { class;
            "+predicateWithFormat:" (_: Class, ..arguments) -> Retained<Predicate> {
                // SAFETY: the caller passes a format string followed by matching arguments.
                let format = require_non_nil(unsafe { arguments.read_argument::<Option<Retained<NSString>>>() }?, "the format")?.to_string();
                let mut parser = Parser { rest: &format, arguments };
                let expression = parser.parse_disjunction(0)?;
                if !parser.rest.is_empty() {
                    return Err(parser.create_syntax_error("AND, OR or end of input"));
                }
                NS_PREDICATE.get().create(expression)?
            }
            "+predicateWithBlock:" (_: Class, block: Option<Retained<Block<BlockArguments, bool>>>) -> Retained<Predicate> {
                NS_PREDICATE.get().create(Expression::Block(HeapBlock::new(require_non_nil(block, "the block")?)?))?
            }
            "-evaluateWithObject:" (receiver: &Predicate, object: Option<Retained>) -> bool { receiver.evaluate(object)? }
        }
    })
}
