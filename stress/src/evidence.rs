//! The observations without which a suite that found no failure is inconclusive.
//!
//! The sets publish no other data, and are final when the threads have been joined, so every access
//! is `Relaxed`.

use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use crate::event::{CheckResult, Failure, Verdict};
use crate::settings::Settings;

/// An observation that a suite can require.
#[derive(Clone, Copy, Debug)]
pub enum Evidence {
    SecondThread,
    Round,
    Read,
    Write,
    ConcurrentRead,
    EveryWorkload,
}

impl Evidence {
    const ALL: [Self; 6] = [
        Self::SecondThread,
        Self::Round,
        Self::Read,
        Self::Write,
        Self::ConcurrentRead,
        Self::EveryWorkload,
    ];

    fn to_mask(self) -> u16 {
        1 << self as u16
    }

    /// Returns the option that must change, if no running time yields this under `settings`.
    fn find_required_option(self, settings: &Settings) -> Option<&'static str> {
        match (self, settings.threads, settings.write_percent) {
            (Self::SecondThread | Self::ConcurrentRead, 1, _) => Some("--threads 2 or more"),
            (Self::Read | Self::EveryWorkload, _, 100) => Some("--writes 99 or less"),
            (Self::Write | Self::EveryWorkload, _, 0) => Some("--writes 1 or more"),
            (Self::Round, ..) => Some("fewer --threads"),
            _ => None,
        }
    }

    fn describe_absence(self) -> &'static str {
        match self {
            Self::SecondThread => "one thread cannot race",
            Self::Round => "no round ran",
            Self::Read => "no read completed",
            Self::Write => "no write completed",
            Self::ConcurrentRead => "no read started before the writer had finished",
            Self::EveryWorkload => "a workload completed no read or no write",
        }
    }
}

/// The evidence that a suite requires, and the evidence that it has recorded.
#[derive(Default)]
pub struct EvidenceSet {
    required_mask: AtomicU16,
    recorded_mask: AtomicU16,
}

impl EvidenceSet {
    pub fn require(&self, evidence: Evidence) {
        self.required_mask.fetch_or(evidence.to_mask(), Relaxed);
    }

    /// Writes only the first time, so that racing threads do not contend for the cache line.
    #[inline]
    pub fn record(&self, evidence: Evidence) {
        if self.recorded_mask.load(Relaxed) & evidence.to_mask() == 0 {
            self.recorded_mask.fetch_or(evidence.to_mask(), Relaxed);
        }
    }

    fn iter_missing(&self) -> impl Iterator<Item = Evidence> {
        let missing_mask = self.required_mask.load(Relaxed) & !self.recorded_mask.load(Relaxed);
        (Evidence::ALL.into_iter()).filter(move |evidence| missing_mask & evidence.to_mask() != 0)
    }

    /// Returns `true` if required evidence is missing that more running time can provide.
    pub fn needs_more_time(&self, settings: &Settings) -> bool {
        self.iter_missing()
            .any(|evidence| evidence.find_required_option(settings).is_none())
    }

    /// Returns [`Verdict::Inconclusive`] if any required evidence is missing.
    pub fn check_complete(&self, settings: &Settings) -> CheckResult {
        self.iter_missing().next().map_or(Ok(()), |evidence| {
            let option = evidence.find_required_option(settings);
            let option = option.unwrap_or("a longer --duration");
            let message = format!("{}; use {option}", evidence.describe_absence());
            Err(Failure::new(Verdict::Inconclusive, message))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_evidence_is_inconclusive_until_recorded() {
        let (evidence, settings) = (EvidenceSet::default(), Settings::with_threads(4));
        evidence.require(Evidence::Write);
        evidence.record(Evidence::Read);
        assert!(evidence.needs_more_time(&settings));
        let failure = evidence.check_complete(&settings).unwrap_err();
        assert_eq!(failure.verdict, Verdict::Inconclusive);
        assert_eq!(
            failure.message,
            "no write completed; use a longer --duration"
        );

        evidence.record(Evidence::Write);
        assert!(!evidence.needs_more_time(&settings));
        assert_eq!(evidence.check_complete(&settings), Ok(()));
    }
}
