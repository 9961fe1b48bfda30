//! Follows the virtual threads that are ready to run while the carriers are kept from them.
//!
//! The agent counts them without naming them, so their waits are anonymous, and are taken to end in
//! the order in which they began. A queue before carriers that turn over quickly is no wait: those
//! threads are being served as fast as the processors allow.

use std::collections::VecDeque;

use crate::tables::{Stack, Thread};

/// One look at the carriers, which stands until the next.
#[derive(Clone, Debug, Default)]
pub(crate) struct Look {
    pub time: u64,
    pub queued: u64,
    pub carriers: u32,
    pub uses: Vec<Use>,
}

/// A virtual thread on a carrier.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub thread: Thread,
    pub stack: Option<Stack>,
    pub pinned: bool,
    /// Whether it is pinned, or was there at the previous look too.
    pub keeps: bool,
    /// The owner of the lock that it waits for.
    pub behind: Option<u64>,
}

/// A time in which threads waited for the carriers that `uses` kept.
pub(crate) struct Shortage {
    pub start: u64,
    pub end: u64,
    pub uses: Vec<Use>,
}

/// Like waits: their start, their end, and how many they are.
pub(crate) type Waits = (u64, u64, u64);

/// Carriers that nothing pins must be kept this long before it counts. Loading a class or losing
/// the processor keeps one for some tens of milliseconds.
const SHORTEST_SHORTAGE_NS: u64 = 100_000_000;

#[derive(Default)]
pub(crate) struct Carriers {
    pub latest: Look,
    /// Since when the same threads have had the carriers.
    pub unchanged_since: u64,
    earlier: Vec<Use>,
    /// The looks of a shortage that does not count yet, each with its end.
    pending: Vec<(Look, u64)>,
    /// The start and the number of the waits that are open, the oldest first.
    open: VecDeque<(u64, u64)>,
    waiting: u64,
    /// For the caller to take.
    pub shortages: Vec<Shortage>,
    pub ended: Vec<Waits>,
}

impl Carriers {
    pub fn look(&mut self, time: u64, queued: u64, carriers: u32) {
        let next = Look {
            time,
            queued,
            carriers,
            uses: Vec::new(),
        };
        let look = std::mem::replace(&mut self.latest, next);
        self.earlier.clone_from(&look.uses);
        let kept = look.uses.iter().filter(|each| each.keeps).count();
        if look.queued == 0 || kept == 0 || 2 * kept < look.carriers as usize {
            self.pending.clear();
            return self.set_waiting(look.time, 0);
        }
        let start = self
            .pending
            .first()
            .map_or(look.time, |(first, _)| first.time);
        let counts = self.waiting > 0
            || look.uses.iter().any(|each| each.pinned)
            || time - start >= SHORTEST_SHORTAGE_NS;
        self.pending.push((look, time));
        if counts {
            for (mut look, end) in std::mem::take(&mut self.pending) {
                self.set_waiting(look.time, look.queued);
                look.uses.retain(|each| each.keeps);
                // One that only waits for another of them is that one's victim.
                let all = look.uses.clone();
                let is_free = |id: u64| {
                    all.iter()
                        .any(|each| each.thread.id == id && each.behind.is_none())
                };
                look.uses.retain(|each| !each.behind.is_some_and(is_free));
                self.shortages.push(Shortage {
                    start: look.time,
                    end,
                    uses: look.uses,
                });
            }
        }
    }

    pub fn add_use(
        &mut self,
        thread: Thread,
        stack: Option<Stack>,
        pinned: bool,
        behind: Option<u64>,
    ) {
        let before = self.earlier.iter().find(|each| each.thread.id == thread.id);
        if before.is_none() {
            self.unchanged_since = self.latest.time;
        }
        self.latest.uses.push(Use {
            thread,
            stack: stack.or(before.and_then(|before| before.stack)),
            pinned,
            behind,
            keeps: pinned || before.is_some(),
        });
    }

    /// Ends the recording, and returns the waits that are open.
    pub fn finish(&mut self, time: u64) -> Vec<Waits> {
        self.look(time, 0, 0);
        self.waiting = 0;
        self.open
            .drain(..)
            .map(|(start, count)| (start, time, count))
            .collect()
    }

    /// When the oldest open wait began.
    pub fn waiting_since(&self) -> Option<u64> {
        let pending = self.pending.first().map(|(look, _)| look.time);
        self.open.front().map(|&(start, _)| start).or(pending)
    }

    /// Whether threads are queued, and every carrier is pinned.
    pub fn are_all_pinned(&self) -> bool {
        let Look {
            queued,
            carriers,
            uses,
            ..
        } = &self.latest;
        *queued > 0
            && uses.len() >= (*carriers).max(1) as usize
            && uses.iter().all(|each| each.pinned)
    }

    fn set_waiting(&mut self, time: u64, waiting: u64) {
        if waiting > self.waiting {
            self.open.push_back((time, waiting - self.waiting));
        }
        let mut served = self.waiting.saturating_sub(waiting);
        while let Some((start, count)) = self.open.front_mut().filter(|_| served > 0) {
            let some = served.min(*count);
            self.ended.push((*start, time, some));
            (*count, served) = (*count - some, served - some);
            if *count == 0 {
                self.open.pop_front();
            }
        }
        self.waiting = waiting;
    }
}
