//! Format string parser. It reads no arguments, so it is safe on any input.

/// The largest width, precision or argument number.
pub const MAX_NUMBER: usize = 1 << 20;

/// The reason that a format string is invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("numbered and unnumbered arguments are mixed")]
    Mixed,
    #[error("argument {0} is unused, so later arguments cannot be located")]
    Unused(usize),
    #[error("argument {0} is used as two types")]
    Conflict(usize),
    #[error("a width, precision or argument number exceeds {MAX_NUMBER}")]
    TooLarge,
    #[error("%n is not supported")]
    UnsupportedPercentN,
}

/// The calling-convention class of a variadic argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentClass {
    /// An integer or a pointer.
    Word,
    Double,
    LongDouble,
}

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Literal(usize),
    /// The argument with this index.
    Argument(usize),
}

/// The type of value that a conversion formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The letter is one of `diouxX`.
    Integer {
        letter: char,
        bits: u32,
    },
    /// The letter is one of `aAeEfFgG`.
    Float {
        letter: char,
        is_long: bool,
    },
    Character {
        bits: u32,
    },
    /// `%s`, `%S` or `%ls`.
    String {
        bits: u32,
    },
    Pointer,
    Object,
}

/// One conversion specification, such as `%5d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion<'a> {
    pub flags: &'a str,
    pub width: Option<Count>,
    pub precision: Option<Count>,
    pub kind: Kind,
    /// The index of the argument.
    pub argument: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment<'a> {
    Text(&'a str),
    Conversion(Conversion<'a>),
}

/// A parsed format string. Its segments refer only to `arguments`, and use all of them.
#[derive(Debug, PartialEq, Eq)]
pub struct ParsedFormat<'a> {
    pub segments: Vec<Segment<'a>>,
    pub arguments: Vec<ArgumentClass>,
}

/// Parses a format string. A `%` that starts no conversion is literal text.
pub fn parse_format(mut rest: &str) -> Result<ParsedFormat<'_>, Error> {
    let (mut segments, mut arguments) = (Vec::with_capacity(8), Arguments::default());
    while let Some((text, after)) = rest.split_once('%') {
        let mut reader = Reader(after);
        if let Some(conversion) = reader.parse_conversion(&mut arguments)? {
            segments.extend([Segment::Text(text), Segment::Conversion(conversion)]);
            rest = reader.0;
        } else {
            segments.push(Segment::Text(&rest[..=text.len()]));
            rest = after.strip_prefix('%').unwrap_or(after);
        }
    }
    segments.push(Segment::Text(rest));
    let used = arguments
        .classes
        .into_iter()
        .zip(1..)
        .map(|(class, number)| class.ok_or(Error::Unused(number)));
    Ok(ParsedFormat {
        segments,
        arguments: used.collect::<Result<_, _>>()?,
    })
}

#[derive(Default)]
struct Arguments {
    classes: Vec<Option<ArgumentClass>>,
    are_numbered: Option<bool>,
}

impl Arguments {
    /// Records the `class` of argument `number`, or of the next argument, and returns its index.
    fn register_argument(
        &mut self,
        number: Option<usize>,
        class: ArgumentClass,
    ) -> Result<usize, Error> {
        if *self.are_numbered.get_or_insert(number.is_some()) != number.is_some() {
            return Err(Error::Mixed);
        }
        let number = number.unwrap_or(self.classes.len() + 1);
        self.classes.resize(self.classes.len().max(number), None);
        if *self.classes[number - 1].get_or_insert(class) != class {
            return Err(Error::Conflict(number));
        }
        Ok(number - 1)
    }

    fn resolve_count(
        &mut self,
        resolve_count: Option<UnresolvedCount>,
    ) -> Result<Option<Count>, Error> {
        Ok(match resolve_count {
            None => None,
            Some(UnresolvedCount::Literal(count)) => Some(Count::Literal(count)),
            Some(UnresolvedCount::Star(number)) => Some(Count::Argument(
                self.register_argument(number, ArgumentClass::Word)?,
            )),
        })
    }
}

/// A [`Count`] whose `*` argument is not registered yet, as the conversion may be invalid.
enum UnresolvedCount {
    Literal(usize),
    Star(Option<usize>),
}

struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn consume_char(&mut self, prefix: char) -> bool {
        self.0
            .strip_prefix(prefix)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    fn consume_while(&mut self, predicate: impl Fn(&u8) -> bool) -> &'a str {
        let prefix;
        (prefix, self.0) = self
            .0
            .split_at(self.0.bytes().take_while(predicate).count());
        prefix
    }

    fn parse_number(&mut self) -> Result<Option<usize>, Error> {
        match self.consume_while(u8::is_ascii_digit) {
            "" => Ok(None),
            digits => digits
                .parse()
                .ok()
                .filter(|&number| number <= MAX_NUMBER)
                .map(Some)
                .ok_or(Error::TooLarge),
        }
    }

    /// Parses the `2$` of `%2$d`.
    fn parse_argument_number(&mut self) -> Result<Option<usize>, Error> {
        let start = self.0;
        let number = self
            .parse_number()?
            .filter(|&number| number != 0 && self.consume_char('$'));
        if number.is_none() {
            self.0 = start;
        }
        Ok(number)
    }

    fn parse_count(&mut self) -> Result<Option<UnresolvedCount>, Error> {
        Ok(if self.consume_char('*') {
            Some(UnresolvedCount::Star(self.parse_argument_number()?))
        } else {
            self.parse_number()?.map(UnresolvedCount::Literal)
        })
    }

    fn parse_kind(&mut self) -> Result<Option<Kind>, Error> {
        let length_modifier = self.consume_while(|byte| b"hlqjztL".contains(byte));
        let bits = match length_modifier {
            "hh" => 8,
            "h" => 16,
            "" => 32,
            _ => 64,
        };
        let Some(letter) = self.0.chars().next() else {
            return Ok(None);
        };
        self.consume_char(letter);
        Ok(Some(match letter {
            'd' | 'i' | 'o' | 'u' | 'x' | 'X' => Kind::Integer { letter, bits },
            'D' | 'O' | 'U' => Kind::Integer {
                letter: letter.to_ascii_lowercase(),
                bits,
            },
            'a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' => Kind::Float {
                letter,
                is_long: length_modifier == "L",
            },
            'c' => Kind::Character {
                bits: if length_modifier == "l" { 32 } else { 8 },
            },
            'C' => Kind::Character { bits: 16 },
            's' => Kind::String {
                bits: if length_modifier == "l" { 32 } else { 8 },
            },
            'S' => Kind::String { bits: 16 },
            'p' => Kind::Pointer,
            '@' => Kind::Object,
            'n' => return Err(Error::UnsupportedPercentN),
            _ => return Ok(None),
        }))
    }

    fn parse_conversion(
        &mut self,
        arguments: &mut Arguments,
    ) -> Result<Option<Conversion<'a>>, Error> {
        let number = self.parse_argument_number()?;
        let flags = self.consume_while(|byte| b"-+ #0'".contains(byte));
        let width = self.parse_count()?;
        let precision = if self.consume_char('.') {
            self.parse_count()?.or(Some(UnresolvedCount::Literal(0)))
        } else {
            None
        };
        let Some(kind) = self.parse_kind()? else {
            return Ok(None);
        };
        let class = match kind {
            Kind::Float { is_long: true, .. } => ArgumentClass::LongDouble,
            Kind::Float { .. } => ArgumentClass::Double,
            _ => ArgumentClass::Word,
        };
        let (width, precision) = (
            arguments.resolve_count(width)?,
            arguments.resolve_count(precision)?,
        );
        Ok(Some(Conversion {
            flags,
            width,
            precision,
            kind,
            argument: arguments.register_argument(number, class)?,
        }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn parse_lists_arguments_in_call_order() {
        use ArgumentClass::*;
        let arguments = |format| parse_format(format).map(|template| template.arguments);
        assert_eq!(
            arguments("%*.*f %Lg %@ 100%"),
            Ok(vec![Word, Word, Double, LongDouble, Word])
        );
        assert_eq!(arguments("%2$@ %1$f %2$p %%d"), Ok(vec![Double, Word]));
        assert_eq!(arguments("%1$d %d"), Err(Error::Mixed));
        assert_eq!(arguments("%1$d %3$d"), Err(Error::Unused(2)));
        assert_eq!(arguments("%1$d %1$f"), Err(Error::Conflict(1)));
        assert_eq!(arguments("%99999999999999999999d"), Err(Error::TooLarge));
        assert_eq!(arguments("%hhn"), Err(Error::UnsupportedPercentN));
    }

    proptest! {
        #[test]
        fn conversions_refer_only_to_listed_arguments(format in "([%%%*.$0-3hlLdf@sSn #é-]|%[1-3]\\$){0,24}") {
            let Ok(ParsedFormat { segments: pieces, arguments }) = parse_format(&format) else { return Ok(()) };
            for segment in pieces {
                let Segment::Conversion(conversion) = segment else { continue };
                let is_float = matches!(conversion.kind, Kind::Float { .. });
                prop_assert_eq!(arguments[conversion.argument] != ArgumentClass::Word, is_float);
                for count in [conversion.width, conversion.precision] {
                    if let Some(Count::Argument(index)) = count {
                        prop_assert_eq!(arguments[index], ArgumentClass::Word);
                    }
                }
            }
        }

        #[test]
        fn parse_round_trips_escaped_text(text in ".*") {
            let escaped = text.replace('%', "%%");
            let segments = parse_format(&escaped).unwrap().segments.into_iter().map(|segment| match segment {
                Segment::Text(text) => text,
                Segment::Conversion(_) => "a conversion",
            });
            prop_assert_eq!(segments.collect::<String>(), text);
        }
    }
}
