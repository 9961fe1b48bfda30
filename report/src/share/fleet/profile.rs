//! Blocked time by stack since the start, and pprof profiles of that or of its growth.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use evtrace_analysis::{MethodInfo, Tables};
use evtrace_format::Labels;
use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::{Site, shared};
use super::capped::{Amount, Capped};
use super::totals::{Source, Subject, Totals};
use crate::share::export::{ProfileBuilder, Side, stand_in};

/// At the default depth of 128 frames, these take 4 MB for each side.
const MOST_STACKS: usize = 4096;

/// A method and a line.
type Place = (MethodInfo, u32);
/// The innermost first.
type Frames = Arc<[Arc<Place>]>;
/// With the digest of a stack.
type Key = (Subject, u64);
type Sample = (Amount, Frames, Arc<Labels>);

/// The sums of one side.
pub(super) struct Stacks {
    sums: Capped<Key, Frames>,
    other: FxHashMap<Source, Amount>,
    places: FxHashSet<Arc<Place>>,
}

impl Default for Stacks {
    fn default() -> Self {
        Self {
            sums: Capped::new(MOST_STACKS),
            other: FxHashMap::default(),
            places: FxHashSet::default(),
        }
    }
}

impl Stacks {
    pub fn add(&mut self, amounts: Vec<(Key, Amount, Site)>, tables: &Tables) {
        let known = self.places.len();
        let describe = |site: Site| {
            let place = |prefix| (tables.top_method(prefix).clone(), tables.top(prefix).line);
            let places = site.iter().flat_map(|&stack| tables.prefixes(stack));
            (places
                .map(place)
                .chain(site.err().map(|name| (stand_in(name), 0))))
            .map(|place| shared(&mut self.places, place))
            .collect()
        };
        let spill = |(subject, _): &Key, amount| {
            *self.other.entry(subject.source).or_default() += amount;
        };
        self.sums.add(amounts, describe, spill);
        if self.places.len() > known {
            self.places.retain(|place| Arc::strong_count(place) > 1);
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(Source) -> bool) {
        (self.sums.entries).retain(|(subject, _), _| is_kept(subject.source));
        self.other.retain(|&source, _| is_kept(source));
    }
}

/// One side's sums at one moment, or their growth between two.
pub struct Profile {
    time: SystemTime,
    duration: Duration,
    /// The time that has no stack of its own has no key.
    samples: FxHashMap<(Source, Option<Key>), Sample>,
}

impl Profile {
    /// The sums so far.
    pub fn of(totals: &Totals, side: Side) -> Self {
        let stacks = match side {
            Side::Waiter => &totals.waiters,
            _ => &totals.holders,
        };
        let rest: Frames = Arc::new([Arc::new((stand_in("[other]"), 0))]);
        let own = (stacks.sums.entries.iter())
            .map(|(key, (amount, frames))| (key.0.source, Some(key.clone()), amount, frames));
        let other = (stacks.other.iter()).map(|(&source, amount)| (source, None, amount, &rest));
        let samples = own.chain(other).map(|(source, key, &amount, frames)| {
            let labels = Arc::clone(&totals.accounts[&source].labels);
            ((source, key), (amount, Arc::clone(frames), labels))
        });
        Self {
            time: SystemTime::now(),
            duration: Duration::ZERO,
            samples: samples.collect(),
        }
    }

    /// What has been added since `earlier`.
    pub fn since(mut self, earlier: &Self) -> Self {
        self.duration = self.time.duration_since(earlier.time).unwrap_or_default();
        self.time = earlier.time;
        for (key, (before, ..)) in &earlier.samples {
            // A stack that has lost its place took its old sum along to the rest.
            let has_place = (self.samples.get(key)).is_some_and(|(now, ..)| now.ns >= before.ns);
            let place = if has_place { key } else { &(key.0, None) };
            if let Some((now, ..)) = self.samples.get_mut(place) {
                now.waits = now.waits.saturating_sub(before.waits);
                now.ns = now.ns.saturating_sub(before.ns);
            }
        }
        (self.samples).retain(|_, (amount, ..)| *amount != Amount::default());
        self
    }

    /// Writes it for pprof.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let (mut builder, mut ids) = (ProfileBuilder::default(), FxHashMap::default());
        for ((_, key), (amount, frames, labels)) in &self.samples {
            let own = key.iter().flat_map(|(subject, _)| {
                [
                    ("lock", subject.lock.name.as_str()),
                    ("lock_class", subject.lock.class.as_str()),
                    ("kind", subject.kind.as_str()),
                ]
            });
            let labels = labels.iter().map(|(name, value)| (&**name, &**value));
            let locations = frames.iter().map(|place| {
                let location = || builder.location(&place.0, place.1);
                *ids.entry(Arc::as_ptr(place)).or_insert_with(location)
            });
            let locations = locations.collect();
            builder.add_sample(locations, own.chain(labels), amount.waits, amount.ns);
        }
        let start = self.time.duration_since(SystemTime::UNIX_EPOCH);
        let [start, duration] = [start.unwrap_or_default(), self.duration];
        builder.write(
            start.as_nanos() as u64,
            duration.as_nanos() as u64,
            &[],
            out,
        )
    }
}
