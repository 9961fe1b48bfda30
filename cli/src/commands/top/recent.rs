//! Blocked time by lock and holder over the last seconds. Older seconds are forgotten.

use std::collections::{BTreeMap, HashMap};

use evtrace_analysis::{Blame, Lock, OpenWait, Sink, Stack, Tables, Wait, Waiter};

pub const SECOND: u64 = 1_000_000_000;

/// A holder's call path, or the label that stands in for one.
pub type Site = Result<Stack, &'static str>;

/// What one site cost the waiters of one lock.
#[derive(Clone, Copy)]
pub struct Tally {
    pub blocked_ns: u64,
    /// The threads that wait for it now.
    pub waiting: u64,
    /// The longest part seen, as an example: its length, waiter and blame.
    pub longest: (u64, Waiter, Blame),
}

/// The figures of a stretch of time.
#[derive(Default)]
pub struct Tallies {
    pub by_site: HashMap<(Lock, Site), Tally>,
    /// The waits that ended in it.
    pub waits: HashMap<Lock, u64>,
}

/// A sink that keeps one set of figures for each second.
pub struct Recent {
    window: u64,
    seconds: BTreeMap<u64, Tallies>,
}

impl Tallies {
    fn add(&mut self, tally: Tally, tables: &Tables) {
        let (_, waiter, blame) = tally.longest;
        let key = (waiter.lock, blame.stack().map(|stack| tables.path(stack)));
        let sum = self.by_site.entry(key).or_insert(Tally {
            blocked_ns: 0,
            waiting: 0,
            ..tally
        });
        sum.blocked_ns += tally.blocked_ns;
        sum.waiting += tally.waiting;
        if tally.longest.0 > sum.longest.0 {
            sum.longest = tally.longest;
        }
    }
}

impl Recent {
    pub fn new(window: u64) -> Self {
        Self {
            window,
            seconds: BTreeMap::new(),
        }
    }

    /// When the window that ends at `now` begins: on a whole second, `window` or a little more ago.
    pub fn start(&self, now: u64) -> u64 {
        (now / SECOND).saturating_sub(self.window) * SECOND
    }

    /// The figures of the window that ends at `now`. A wait that is still open goes to the present
    /// holder; the analysis divides it properly once it ends.
    pub fn sum(&self, now: u64, open: &[OpenWait], tables: &Tables) -> Tallies {
        let start = self.start(now);
        let mut sum = Tallies::default();
        for (_, second) in self.seconds.range(start / SECOND..) {
            second
                .by_site
                .values()
                .for_each(|tally| sum.add(*tally, tables));
            for (&lock, waits) in &second.waits {
                *sum.waits.entry(lock).or_default() += waits;
            }
        }
        for wait in open.iter().filter(|wait| !wait.waiter.kind.is_idle()) {
            let blame = wait.holder.map_or(Blame::Unknown, Blame::Holder);
            let longest = (now.saturating_sub(wait.since), wait.waiter, blame);
            sum.add(
                Tally {
                    blocked_ns: now.saturating_sub(wait.since.max(start)),
                    waiting: 1,
                    longest,
                },
                tables,
            );
        }
        sum
    }
}

impl Sink for Recent {
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        let latest = self
            .seconds
            .last_key_value()
            .map_or(0, |(second, _)| second * SECOND);
        let start = self.start(latest.max(wait.end));
        for part in wait.parts {
            let longest = (part.ns, wait.waiter, part.blame);
            for (second, blocked_ns) in spread(part.ns, part.start, part.end, start) {
                self.seconds.entry(second).or_default().add(
                    Tally {
                        blocked_ns,
                        waiting: 0,
                        longest,
                    },
                    tables,
                );
            }
        }
        *self
            .seconds
            .entry(wait.end / SECOND)
            .or_default()
            .waits
            .entry(wait.waiter.lock)
            .or_default() += 1;
        while let Some(oldest) = self
            .seconds
            .first_entry()
            .filter(|oldest| *oldest.key() < start / SECOND)
        {
            oldest.remove();
        }
    }
}

/// Deals `ns` out evenly over the seconds from `start` to `end`, leaving out all before `from`.
fn spread(ns: u64, start: u64, end: u64, from: u64) -> impl Iterator<Item = (u64, u64)> {
    let until = move |time: u64| {
        let passed = time.clamp(start, end.max(start)) - start;
        (u128::from(ns) * u128::from(passed) / u128::from(end.saturating_sub(start).max(1))) as u64
    };
    (start.max(from) / SECOND..end.div_ceil(SECOND)).map(move |second| {
        (
            second,
            until((second + 1) * SECOND) - until(second * SECOND),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_part_counts_in_each_second_for_its_share() {
        let shares = |from| spread(600, SECOND / 2, 7 * SECOND / 2, from).collect::<Vec<_>>();
        assert_eq!(shares(0), [(0, 100), (1, 200), (2, 200), (3, 100)]);
        assert_eq!(shares(2 * SECOND), [(2, 200), (3, 100)]);
        assert_eq!(shares(9 * SECOND), []);
    }
}
