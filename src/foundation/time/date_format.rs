//! `NSDateFormatter`, for numeric patterns only.

use std::fmt::Write;

use jiff::civil::{self, DateTime};
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::date::{self, Timestamp};
use super::time_zone::{self, Zone};
use crate::foundation::NSString;
use crate::foundation::exception::create_invalid_argument_error;
use crate::foundation::keyed_coding::{
    KeyedCoder, adopt_secure_coding, create_invalid_value_error,
};
use crate::foundation::lock::Lock;
use crate::foundation::object::NS_OBJECT;
use crate::{Instance, Object, Result, Retained};

class!(static NS_DATE_FORMATTER: Lock<Formatter> = "NSDateFormatter");

/// The pattern letters, from year to second.
const FIELDS: &str = "yMdHms";

enum Token {
    Literal(char),
    /// An index into [`FIELDS`], and the minimum number of digits.
    Field(usize, usize),
    /// Fractional seconds, with this number of digits.
    Fraction(usize),
    Offset,
}

fn parse_pattern(pattern: &str) -> Result<Vec<Token>> {
    let (mut tokens, mut is_quoted) = (Vec::new(), false);
    let mut letters = pattern.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter == '\'' && letters.next_if_eq(&letter).is_none() {
            is_quoted = !is_quoted;
        } else if is_quoted || !letter.is_ascii_alphabetic() {
            tokens.push(Token::Literal(letter));
        } else {
            let width = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
            tokens.push(match (letter, width, FIELDS.find(letter)) {
                ('y', 1 | 4, _) => Token::Field(0, width),
                (_, 1 | 2, Some(field @ 1..)) => Token::Field(field, width),
                ('S', 1..=3, _) => Token::Fraction(width),
                ('Z', 1..=3, _) => Token::Offset,
                _ => {
                    let token = letter.to_string().repeat(width);
                    return Err(create_invalid_argument_error(format_args!(
                        "{token} in the date format \"{pattern}\" is not one of yyyy, MM, dd, HH, mm, ss, SSS and Z"
                    )));
                }
            });
        }
    }
    Ok(tokens)
}

fn format_date(timestamp: Timestamp, pattern: &str, zone: &TimeZone) -> Result<String> {
    // jiff supports years up to ±9999. The calendar and a zone's rules repeat every 400 years,
    // so a more distant date is shifted into that range by whole cycles.
    const CYCLE_SECONDS: i64 = 146_097 * 86_400;
    let milliseconds = (timestamp.to_unix() * 1000.0).round() as i64;
    let seconds = milliseconds.div_euclid(1000);
    let cycle = seconds / CYCLE_SECONDS;
    let skipped_cycles = cycle - cycle.clamp(-16, 16);
    let instant = jiff::Timestamp::from_second(seconds - skipped_cycles * CYCLE_SECONDS)
        .expect("17 cycles from 1970 are within jiff's range");
    let offset = zone.to_offset(instant);
    let time = offset.to_datetime(instant);
    let year = i64::from(time.year()) + 400 * skipped_cycles;
    let month_to_second = [
        time.month(),
        time.day(),
        time.hour(),
        time.minute(),
        time.second(),
    ];
    let mut output = String::new();
    for token in parse_pattern(pattern)? {
        _ = match token {
            Token::Literal(letter) => output.write_char(letter),
            Token::Field(0, width) => write!(output, "{year:0width$}"),
            Token::Field(field, width) => write!(output, "{:0width$}", month_to_second[field - 1]),
            Token::Fraction(width) => {
                output.write_str(&format!("{:03}", milliseconds.rem_euclid(1000))[..width])
            }
            Token::Offset => output.write_str(&time_zone::format_offset(offset.seconds())),
        };
    }
    Ok(output)
}

/// Formats `timestamp` in UTC, such as `2001-01-01 00:00:00 +0000`.
pub fn format_utc(timestamp: Timestamp) -> Result<String> {
    format_date(timestamp, "yyyy-MM-dd HH:mm:ss Z", &TimeZone::UTC)
}

/// Consumes at most `max_count` leading digits of `input`. Returns their value and their count.
fn parse_digits(input: &mut &str, max_count: usize) -> Option<(i32, i32)> {
    let count = input
        .bytes()
        .take(max_count)
        .take_while(u8::is_ascii_digit)
        .count();
    let value = input[..count].parse().ok()?;
    *input = &input[count..];
    Some((value, count as i32))
}

/// Consumes a leading `Z`, `+0100` or `+01:00` from `input`, and any seconds if `allows_seconds`.
/// Returns the UTC offset in seconds.
fn parse_utc_offset(input: &mut &str, allows_seconds: bool) -> Option<i32> {
    let (sign, rest) = input.split_at_checked(1)?;
    *input = rest;
    let sign = match sign {
        "Z" => return Some(0),
        "+" => 1,
        "-" => -1,
        _ => return None,
    };
    let hours = parse_digits(input, 2)?.0;
    *input = input.strip_prefix(':').unwrap_or(input);
    let minutes = parse_digits(input, 2)?.0;
    let seconds = allows_seconds
        .then(|| parse_digits(input, 2))
        .flatten()
        .map_or(0, |digits| digits.0);
    (minutes < 60 && seconds < 60).then_some(sign * (hours * 3600 + minutes * 60 + seconds))
}

fn parse_date(mut input: &str, tokens: &[Token], zone: &TimeZone) -> Option<Timestamp> {
    let (mut year, mut month_to_second, mut fraction, mut explicit_offset) =
        (2000, [1, 1, 0, 0, 0], 0.0, None);
    for (index, token) in tokens.iter().enumerate() {
        match *token {
            Token::Literal(letter) => input = input.strip_prefix(letter)?,
            Token::Field(0, _) => year = parse_digits(&mut input, 4)?.0 as i16,
            Token::Field(field, _) => {
                month_to_second[field - 1] = parse_digits(&mut input, 2)?.0 as i8
            }
            Token::Fraction(_) => {
                let (value, count) = parse_digits(&mut input, 9)?;
                fraction = f64::from(value) / 10_f64.powi(count);
            }
            Token::Offset => {
                let precedes_digits = matches!(
                    tokens.get(index + 1),
                    Some(Token::Field(..) | Token::Fraction(_))
                );
                explicit_offset = Some(parse_utc_offset(&mut input, !precedes_digits)?);
            }
        }
    }
    let [month, day, hour, minute, second] = month_to_second;
    // A leap second is the first second of the next minute.
    let leap_second = i8::from(second == 60);
    let time = DateTime::new(year, month, day, hour, minute, second - leap_second, 0).ok()?;
    // Computed without `jiff::Timestamp`, whose range excludes the last day of the year 9999.
    let local_seconds = time
        .duration_since(civil::date(1970, 1, 1).into())
        .as_secs()
        + i64::from(leap_second);
    let unix_seconds = match (explicit_offset, zone.to_ambiguous_timestamp(time).offset()) {
        (Some(offset), _) => local_seconds - i64::from(offset),
        // A repeated local time is its second occurrence.
        (
            _,
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { after: offset, .. },
        ) => local_seconds - i64::from(offset.seconds()),
        // A skipped local time is the transition that skips it.
        (_, AmbiguousOffset::Gap { after, .. }) => {
            let transition = zone.following(after.to_timestamp(time).ok()?).next()?;
            transition.timestamp().as_second()
        }
    };
    let timestamp = Timestamp::from_unix(unix_seconds as f64).add_seconds(fraction);
    input.is_empty().then_some(timestamp)
}

#[derive(Clone)]
struct Formatter {
    pattern: String,
    zone: Zone,
}

pub fn define_class() -> Result<()> {
    NS_DATE_FORMATTER.define_class(NS_OBJECT.class(), |class| {
        type Receiver = Instance<Lock<Formatter>>;
        let default_state = || Lock::new(Formatter { pattern: String::new(), zone: time_zone::load_local_zone() });
        methods! { adopt_secure_coding(class).default_state(default_state);
            "-encodeWithCoder:" (receiver: &Receiver, coder: Retained) {
                let Formatter { pattern, zone } = receiver.lock().clone();
                KeyedCoder(coder).encode_string("NS.format", &pattern)?;
                let zone = time_zone::create_zone_object(Some(zone))?.map(Retained::erase);
                KeyedCoder(coder).encode_object("NS.timeZone", zone.as_deref())?
            }
            "-initWithCoder:" (receiver: &Object, coder: Retained) -> Retained<Receiver> {
                let zone = KeyedCoder(coder).decode_object::<Instance<Zone>>("NS.timeZone")?;
                let zone = zone.ok_or_else(|| create_invalid_value_error("NS.timeZone", "a time zone"))?;
                let state = Formatter { pattern: KeyedCoder(coder).decode_string("NS.format")?, zone: Zone::clone(&zone) };
                Retained::new(NS_DATE_FORMATTER.get().init_state(receiver, Lock::new(state))?)
            }
            "-dateFormat" (receiver: &Receiver) -> Retained<NSString> {
                let pattern = receiver.lock().pattern.clone();
                NSString::new(&pattern)
            }
            "-setDateFormat:" (receiver: &Receiver, pattern: Option<Retained<NSString>>) {
                receiver.lock().pattern = pattern.map(NSString::to_string).unwrap_or_default()
            }
            "-timeZone" (receiver: &Receiver) -> time_zone::OptionalTimeZone {
                let zone = receiver.lock().zone.clone();
                time_zone::create_zone_object(Some(zone))?
            }
            "-setTimeZone:" (receiver: &Receiver, zone: time_zone::OptionalTimeZone) {
                receiver.lock().zone = zone.map_or_else(time_zone::load_local_zone, |zone| Zone::clone(zone))
            }
            "-stringFromDate:" (receiver: &Receiver, date: date::OptionalDate) -> Option<Retained<NSString>> {
                let Formatter { pattern, zone } = receiver.lock().clone();
                date.map(|date| format_date(**date, &pattern, &zone.rules)).transpose()?.as_deref().map(NSString::new)
            }
            "-dateFromString:" (receiver: &Receiver, text: Option<Retained<NSString>>) -> date::OptionalDate {
                let Formatter { pattern, zone } = receiver.lock().clone();
                let tokens = parse_pattern(&pattern)?;
                text.and_then(|text| parse_date(&text.to_string(), &tokens, &zone.rules)).map(Timestamp::to_date).transpose()?
            }
        }
    })
}
