//! Lenient number parsing that matches Foundation's behavior.

use std::cmp::Ordering;

fn count_leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn count_sign_bytes(text: &str) -> usize {
    text.starts_with(['+', '-']).into()
}

/// Parses the integer at the start of `text`, or returns zero. Saturates on overflow.
pub fn parse_integer(text: &str) -> i64 {
    let text = text.trim_start();
    let length = count_sign_bytes(text) + count_leading_digits(&text[count_sign_bytes(text)..]);
    text[..length]
        .parse()
        .unwrap_or_else(|error: std::num::ParseIntError| match error.kind() {
            std::num::IntErrorKind::PosOverflow => i64::MAX,
            std::num::IntErrorKind::NegOverflow => i64::MIN,
            _ => 0,
        })
}

/// Parses the decimal number at the start of `text`, or returns zero.
pub fn parse_float(text: &str) -> f64 {
    let text = text.trim_start();
    let mut end = count_sign_bytes(text) + count_leading_digits(&text[count_sign_bytes(text)..]);
    if let Some(fraction) = text[end..].strip_prefix('.') {
        end += 1 + count_leading_digits(fraction);
    }
    if let Some(exponent) = text[end..].strip_prefix(['e', 'E'])
        && let length @ 1.. = count_leading_digits(&exponent[count_sign_bytes(exponent)..])
    {
        end += 1 + count_sign_bytes(exponent) + length;
    }
    text[..end].parse().unwrap_or(0.0)
}

/// Returns `true` if `text` starts with Y or T in either case, or with a nonzero integer.
pub fn parse_bool(text: &str) -> bool {
    text.trim_start().starts_with(['Y', 'y', 'T', 't']) || parse_integer(text) != 0
}

/// Compares digit sequences by numeric value, so that `a9` orders before `a10`.
pub fn compare_numerically(mut left: &str, mut right: &str) -> Ordering {
    fn read_token<'a>(text: &mut &'a str) -> Option<(char, usize, &'a str)> {
        let first = text.chars().next()?;
        let (token, rest) = text.split_at(count_leading_digits(text).max(first.len_utf8()));
        *text = rest;
        let number = token.trim_start_matches('0');
        Some(if first.is_ascii_digit() {
            ('0', number.len(), number)
        } else {
            (first, 0, "")
        })
    }
    std::iter::from_fn(|| read_token(&mut left)).cmp(std::iter::from_fn(|| read_token(&mut right)))
}
