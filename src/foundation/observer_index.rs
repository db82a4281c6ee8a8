//! The registrations of observers, indexed so that each removal costs O(log n).
//!
//! Observers need not unregister, so the index also schedules the sweeps for deallocated ones (P4).

use std::collections::{BTreeMap, BTreeSet};

/// The key of a registration.
#[derive(Clone)]
pub struct Registration<N> {
    /// The observer's address. It remains usable after weak references are cleared, so `-dealloc`
    /// can remove the observer.
    pub observer: usize,
    /// A notification name or a key path.
    pub name: Option<N>,
    /// A sender's address or a context.
    pub tag: usize,
    /// Unique, and greater for a later registration.
    pub sequence: u64,
}

pub struct ObserverIndex<N, E> {
    /// Maps (observer, name, sequence) to the tag and the entry.
    by_name: BTreeMap<(usize, Option<N>, u64), (usize, E)>,
    /// Contains (observer, tag, name, sequence).
    by_tag: BTreeSet<(usize, usize, Option<N>, u64)>,
    inserts_until_sweep: usize,
}

impl<N, E> Default for ObserverIndex<N, E> {
    fn default() -> Self {
        Self {
            by_name: BTreeMap::new(),
            by_tag: BTreeSet::new(),
            inserts_until_sweep: 0,
        }
    }
}

impl<N: Ord + Clone, E: Clone> ObserverIndex<N, E> {
    /// Inserts `entry`. Returns the earlier entries if a sweep is due: the caller must then remove
    /// those whose observers are deallocated. A sweep costs O(1) per insertion.
    #[must_use]
    pub fn insert(&mut self, registration: &Registration<N>, entry: E) -> Vec<E> {
        let mut sweep_candidates = Vec::new();
        self.inserts_until_sweep = self.inserts_until_sweep.checked_sub(1).unwrap_or_else(|| {
            sweep_candidates.extend(self.entries().cloned());
            sweep_candidates.len() / 2 + 8
        });
        let Registration {
            observer,
            name,
            tag,
            sequence,
        } = registration.clone();
        self.by_tag.insert((observer, tag, name.clone(), sequence));
        self.by_name
            .insert((observer, name, sequence), (tag, entry));
        sweep_candidates
    }

    pub fn remove(&mut self, registration: &Registration<N>) -> Option<E> {
        let Registration {
            observer,
            name,
            tag,
            sequence,
        } = registration.clone();
        self.by_tag.remove(&(observer, tag, name.clone(), sequence));
        Some(self.by_name.remove(&(observer, name, sequence))?.1)
    }

    pub fn entries(&self) -> impl Iterator<Item = &E> {
        self.by_name.values().map(|(_, entry)| entry)
    }

    /// Returns the entries of `observer` that have `name` and `tag`, where `None` matches any.
    pub fn find_all(&self, observer: usize, name: Option<N>, tag: Option<usize>) -> Vec<E> {
        let matches_name = |candidate: &Option<N>| name.is_none() || *candidate == name;
        match tag {
            None => (self.by_name.range((observer, name.clone(), 0)..))
                .take_while(|(key, _)| key.0 == observer && matches_name(&key.1))
                .map(|(_, (_, entry))| entry.clone())
                .collect(),
            Some(tag) => (self.by_tag.range((observer, tag, name.clone(), 0)..))
                .take_while(|key| (key.0, key.1) == (observer, tag) && matches_name(&key.2))
                .map(|key| self.by_name[&(observer, key.2.clone(), key.3)].1.clone())
                .collect(),
        }
    }

    /// Returns the latest entry of `observer` that has `name`, and `tag` unless that is `None`.
    pub fn find_latest(&self, observer: usize, name: N, tag: Option<usize>) -> Option<E> {
        let by_name_key = |sequence| (observer, Some(name.clone()), sequence);
        let sequences = match tag {
            None => by_name_key(0)..=by_name_key(u64::MAX),
            Some(tag) => {
                let key = |sequence| (observer, tag, Some(name.clone()), sequence);
                let sequence = self.by_tag.range(key(0)..=key(u64::MAX)).next_back()?.3;
                by_name_key(sequence)..=by_name_key(sequence)
            }
        };
        Some(self.by_name.range(sequences).next_back()?.1.1.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::cmp::Ordering;

    use super::{ObserverIndex, Registration};

    thread_local!(static COMPARISON_COUNT: Cell<usize> = const { Cell::new(0) });

    #[derive(Clone, Copy, Eq)]
    struct CountingName(usize);

    impl Ord for CountingName {
        fn cmp(&self, other: &Self) -> Ordering {
            COMPARISON_COUNT.set(COMPARISON_COUNT.get() + 1);
            self.0.cmp(&other.0)
        }
    }

    impl PartialOrd for CountingName {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }

    impl PartialEq for CountingName {
        fn eq(&self, other: &Self) -> bool {
            self.cmp(other).is_eq()
        }
    }

    type Index = ObserverIndex<CountingName, usize>;
    type Find = fn(&Index, CountingName, usize) -> Vec<usize>;

    /// Returns the comparisons and swept entries per registration, over three rounds in which one
    /// observer adds `count` registrations and removes each through `find`.
    fn measure_cost(count: usize, has_distinct_names: bool, find: Find) -> usize {
        let get_name = |number| CountingName(if has_distinct_names { number } else { 0 });
        let create_registration = |number: usize| Registration {
            observer: 1,
            name: Some(get_name(number)),
            tag: number,
            sequence: number as u64,
        };
        let (mut index, mut swept_count) = (Index::default(), 0);
        COMPARISON_COUNT.set(0);
        for numbers in (0..3).map(|round| round * count..(round + 1) * count) {
            for number in numbers.clone() {
                swept_count += index.insert(&create_registration(number), number).len();
            }
            for number in numbers {
                assert_eq!(find(&index, get_name(number), number), [number]);
                assert_eq!(index.remove(&create_registration(number)), Some(number));
            }
        }
        assert!(index.by_name.is_empty() && index.by_tag.is_empty());
        (COMPARISON_COUNT.get() + swept_count) / count
    }

    #[test]
    fn cost_per_registration_is_logarithmic() {
        let cases: [(bool, Find); _] = [
            (true, |index, name, _| index.find_all(1, Some(name), None)),
            (true, |index, name, _| {
                Vec::from_iter(index.find_latest(1, name, None))
            }),
            (false, |index, _, tag| index.find_all(1, None, Some(tag))),
            (false, |index, name, tag| {
                index.find_all(1, Some(name), Some(tag))
            }),
            (false, |index, name, tag| {
                Vec::from_iter(index.find_latest(1, name, Some(tag)))
            }),
        ];
        for (has_distinct_names, find) in cases {
            let costs =
                [100, 1000, 10_000].map(|count| measure_cost(count, has_distinct_names, find));
            assert!(
                costs[1] <= 2 * costs[0] && costs[2] <= 3 * costs[0],
                "{costs:?}"
            );
        }
    }
}
