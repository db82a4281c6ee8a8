//! Ratios with confidence intervals, from a few noisy measurements.
//!
//! Timings have outliers and no known distribution, so only ranks are used: the estimate is the
//! median of all pairwise ratios (Hodges and Lehmann), and the interval is the one that the
//! Mann-Whitney test would not reject.

/// The minimum number of values per sample set for a 99% confidence interval.
pub const MIN_ROUNDS: usize = 5;
/// More values would make the pairwise ratios expensive, and narrow no interval below
/// [`NOISE_FACTOR`].
pub const MAX_ROUNDS: usize = 1000;

/// The two-sided 99% critical value of the normal distribution. A run has many benchmarks, so at
/// 95% every run would have a few false positives.
const Z_SCORE: f64 = 2.576;

/// Ratios below this factor are attributed to code and data layout, even if they are reproducible.
pub const NOISE_FACTOR: f64 = 1.02;

fn sort_values(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values
}

/// Returns the median of `values`, or NaN if it is empty.
pub fn compute_median(values: impl IntoIterator<Item = f64>) -> f64 {
    match sort_values(values) {
        values if values.is_empty() => f64::NAN,
        values => values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]),
    }
}

/// Returns the geometric mean of `values`, or NaN if it is empty.
pub fn compute_geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// A ratio, and its 99% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    /// The point estimate.
    pub value: f64,
    /// The lower bound of the interval.
    pub low: f64,
    /// The upper bound of the interval.
    pub high: f64,
}

impl Ratio {
    /// Estimates the ratio of two sets of at least [`MIN_ROUNDS`] positive measurements each.
    pub fn from_samples(numerators: &[f64], denominators: &[f64]) -> Self {
        let pairwise_ratios = |numerator| {
            denominators
                .iter()
                .map(move |denominator| numerator / denominator)
        };
        let ratios = sort_values(numerators.iter().flat_map(pairwise_ratios));
        let (n, m) = (numerators.len() as f64, denominators.len() as f64);
        // The critical value of U, by its normal approximation.
        let critical_rank =
            (n * m / 2.0 - Z_SCORE * (n * m * (n + m + 1.0) / 12.0).sqrt() - 0.5) as usize;
        Self {
            low: ratios[critical_rank],
            high: ratios[ratios.len() - 1 - critical_rank],
            value: compute_median(ratios),
        }
    }

    /// Returns `true` if the whole interval is above `bound`.
    pub fn is_above(self, bound: f64) -> bool {
        self.low > bound
    }

    /// Returns `true` if the whole interval is below `bound`.
    pub fn is_below(self, bound: f64) -> bool {
        self.high < bound
    }

    /// Estimates the rounds after which an interval that has `rounds` now would exclude `bound`, up
    /// to [`MAX_ROUNDS`]. Its logarithmic width shrinks with the square root of their number.
    pub fn estimate_required_rounds(self, bound: f64, rounds: usize) -> usize {
        let nearer_end = if self.value < bound {
            self.high
        } else {
            self.low
        };
        let shrink_factor = (nearer_end / self.value).ln() / (bound / self.value).ln();
        let required_rounds = (rounds as f64 * shrink_factor.powi(2)).ceil() as usize;
        required_rounds.max(rounds + 1).min(MAX_ROUNDS)
    }

    /// Returns `true` if the difference from `reference` is within measurement noise.
    pub fn is_within_noise_of(self, reference: f64) -> bool {
        !self.is_above(reference * NOISE_FACTOR) && !self.is_below(reference / NOISE_FACTOR)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMES: [f64; 9] = [10.0, 10.2, 9.9, 10.1, 10.3, 9.8, 10.0, 10.1, 9.9];

    #[test]
    fn median_and_geometric_mean_match_known_values() {
        assert_eq!(compute_median([3.0, 1.0, 2.0]), 2.0);
        assert_eq!(compute_median([4.0, 1.0, 2.0, 3.0]), 2.5);
        assert!((compute_geometric_mean(&[1.0, 4.0, 16.0]) - 4.0).abs() < 1e-12);
    }

    /// The critical values are those of the exact two-sided test at 1%.
    #[test]
    fn confidence_interval_contains_exact_interval() {
        for (n, critical) in [(5, 0), (7, 4), (9, 11), (10, 16), (15, 51), (20, 105)] {
            // The ratios are 2^0, 2^1, ..., so an exponent is a rank.
            let numerators: Vec<f64> = (0..n).map(|i| 2f64.powi(i * n)).collect();
            let denominators: Vec<f64> = (0..n).map(|i| 2f64.powi(-i)).collect();
            let ratio = Ratio::from_samples(&numerators, &denominators);
            let rank = ratio.low.log2() as i32;
            assert!((critical - n / 5..=critical).contains(&rank), "{n}: {rank}");
            assert_eq!(ratio.high.log2() as i32, n * n - 1 - rank);
        }
    }

    #[test]
    fn noise_check_accepts_3_percent_and_rejects_20_percent() {
        let scaled = |factor: f64| Ratio::from_samples(&TIMES.map(|time| time * factor), &TIMES);
        assert_eq!(scaled(1.0).value, 1.0);
        assert!(scaled(1.0).is_within_noise_of(1.0) && scaled(1.03).is_within_noise_of(1.0));
        assert!(!scaled(1.2).is_within_noise_of(1.0) && !scaled(1.0 / 1.2).is_within_noise_of(1.0));
        assert!(scaled(1.2).is_within_noise_of(1.2));
    }

    #[test]
    fn required_rounds_grow_with_square_of_interval_width() {
        let ratio = Ratio {
            value: 1.0,
            low: 0.8,
            high: 1.05f64.powf(1.99),
        };
        assert_eq!(ratio.estimate_required_rounds(1.05, 10), 40);
        assert_eq!(ratio.estimate_required_rounds(1.0, 10), MAX_ROUNDS);
    }

    #[test]
    fn ratio_estimate_ignores_single_outlier() {
        let mut with_outlier = TIMES;
        with_outlier[0] = 500.0;
        assert!(Ratio::from_samples(&with_outlier, &TIMES).is_within_noise_of(1.0));
        assert!(Ratio::from_samples(&TIMES.map(|time| time * 1.2), &with_outlier).is_above(1.1));
    }
}
