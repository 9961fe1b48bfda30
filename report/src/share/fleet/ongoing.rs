//! Counts a long wait while it lasts. The analysis hands a wait over only at its end, so a hang
//! would otherwise show as no waiting at all, and then as an hour of it in one second.

use evtrace_analysis::{Blame, OpenWait, Part, Tables, Wait, Waiter};
use rustc_hash::FxHashMap;

use crate::share::export::cause;

/// A shorter wait is over before a scraper would miss it.
const LONG_NS: u64 = 3_000_000_000;

/// The open waits of one recording, by their thread and start.
#[derive(Default)]
pub struct Ongoing(FxHashMap<(u64, u64), Watched>);

struct Watched {
    /// The thread that held the lock at the last look.
    holder: u64,
    /// The time before this has been counted, or is left for the wait's end.
    until: u64,
    /// What has been counted, by cause.
    counted: FxHashMap<String, u64>,
    is_open: bool,
}

impl Ongoing {
    /// Gives `count` the time that long waits have spent behind one known holder since the last
    /// call. Nothing before `from` counts.
    pub fn watch(
        &mut self,
        open: &[OpenWait],
        (from, now): (u64, u64),
        tables: &Tables,
        mut count: impl FnMut(&Waiter, Blame, u64),
    ) {
        self.0.values_mut().for_each(|wait| wait.is_open = false);
        // Any other wait may yet turn out to be no contention.
        let is_certain = |wait: &&OpenWait| wait.waiter.kind.is_lock() && !wait.waiter.reentry;
        for wait in open.iter().filter(is_certain) {
            let (start, holder) = (wait.since.max(from), wait.holder);
            let thread = holder.map_or(0, |holder| holder.thread.id);
            let key = (wait.waiter.thread.id, start);
            let is_known = self.0.contains_key(&key);
            let watched = self.0.entry(key).or_insert_with(|| Watched {
                holder: thread,
                until: start,
                counted: FxHashMap::default(),
                is_open: true,
            });
            watched.is_open = true;
            if std::mem::replace(&mut watched.holder, thread) != thread {
                watched.until = now;
            }
            if let Some(holder) = holder.filter(|holder| holder.stack.is_some())
                && is_known
                && now.saturating_sub(wait.since) >= LONG_NS
                && now > watched.until
            {
                let (blame, ns) = (Blame::Holder(holder), now - watched.until);
                watched.until = now;
                *watched.counted.entry(cause(&blame, tables)).or_default() += ns;
                count(&wait.waiter, blame, ns);
            }
        }
        // One that has been counted stays until the analysis hands it over.
        (self.0).retain(|_, wait| wait.is_open || !wait.counted.is_empty());
    }

    /// The parts of a finished wait less what was counted while it lasted, if anything was. That
    /// comes off the parts with the same cause, and what they lack off any, so the sum is exact.
    #[inline]
    pub fn rest(&mut self, wait: &Wait<'_>, tables: &Tables) -> Option<Vec<Part>> {
        let mut counted = self.0.remove(&(wait.waiter.thread.id, wait.start))?.counted;
        let mut parts = wait.parts.to_vec();
        let deduct = |part: &mut Part, debt: &mut u64| {
            let paid = part.ns.min(*debt);
            (part.ns, *debt) = (part.ns - paid, *debt - paid);
        };
        for part in &mut parts {
            if let Some(debt) = counted.get_mut(&cause(&part.blame, tables)) {
                deduct(part, debt);
            }
        }
        let mut debt = counted.values().sum();
        parts.iter_mut().for_each(|part| deduct(part, &mut debt));
        Some(parts)
    }
}
