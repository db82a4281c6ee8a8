//! Human-readable number formatting.

use std::time::Duration;

/// Formats `value` with three significant digits and a unit. Each element of `units` is 1000 times
/// the previous one.
fn format_with_unit(mut value: f64, units: &[&str]) -> String {
    let mut unit_index = 0;
    while value >= 999.5 && unit_index + 1 < units.len() {
        value /= 1000.0;
        unit_index += 1;
    }
    let decimals = match value {
        99.95.. => 0,
        _ if unit_index == 0 && value.fract() == 0.0 => 0,
        9.995.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}{}", units[unit_index])
}

/// Formats `count` events in `elapsed` as a rate per second, such as `12.3 M`.
pub fn format_rate(count: u64, elapsed: Duration) -> String {
    let per_second = count as f64 / elapsed.as_secs_f64().max(1e-9);
    format_with_unit(per_second.round(), &["", " k", " M", " G"])
}

/// Formats `nanoseconds` as a time, such as `1.25 µs`.
pub fn format_time(nanoseconds: f64) -> String {
    format_with_unit(nanoseconds, &[" ns", " µs", " ms", " s"])
}

/// Formats `bytes` as a size, such as `9.31 MB`.
pub fn format_size(bytes: f64) -> String {
    format_with_unit(bytes, &[" B", " kB", " MB", " GB"])
}

/// Formats the ratio `value`, such as `1.25`.
pub fn format_ratio(value: f64) -> String {
    format_with_unit(value, &[""])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatting_keeps_three_significant_digits_across_units() {
        let times = [0.0, 4.4, 42.0, 999.4, 999.6, 12_345.0, 7e12].map(format_time);
        let expected = [
            "0 ns", "4.40 ns", "42 ns", "999 ns", "1.00 µs", "12.3 µs", "7000 s",
        ];
        assert_eq!(times, expected);
        assert_eq!(format_rate(5_000_000, Duration::from_secs(2)), "2.50 M");
        assert_eq!(format_rate(0, Duration::ZERO), "0");
    }
}
