//! Which span each thread worked for, as far back as unsettled waits reach.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Node;

/// Past this many, some 15 MB, the shorter half is forgotten: a short span holds little waiting.
const MOST_STINTS: usize = 1 << 17;

struct Stint {
    start: u64,
    /// `u64::MAX` while it lasts.
    end: u64,
    node: Arc<Node>,
}

#[derive(Default)]
struct Lane {
    stints: Vec<Stint>,
    /// Before this, a gap between stints may have had a span.
    forgotten_until: u64,
}

#[derive(Default)]
pub(super) struct History {
    lanes: FxHashMap<u64, Lane>,
    /// The same for the threads that have no lane any more.
    forgotten_until: u64,
    /// When `forget_before` last ran. Waits for locks that ended before then have been named.
    last_round: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Seen<'a> {
    Span(&'a Node),
    Nothing,
    Forgotten,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty() && self.forgotten_until == 0
    }

    /// From `now` on, `thread` works for `node`.
    pub fn switch(&mut self, thread: u64, node: Option<&Arc<Node>>, now: u64) {
        let forgotten_until = self.forgotten_until;
        let Lane { stints, .. } = self.lanes.entry(thread).or_insert(Lane {
            stints: Vec::new(),
            forgotten_until,
        });
        if let Some(last) = stints.last_mut().filter(|last| last.end == u64::MAX) {
            if node.is_some_and(|node| Arc::ptr_eq(node, &last.node)) {
                return;
            }
            last.end = now;
        }
        stints.extend(node.map(|node| Stint {
            start: now,
            end: u64::MAX,
            node: Arc::clone(node),
        }));
    }

    /// What `thread` worked for at `time`, and a later time until which that holds.
    pub fn at(&self, thread: u64, time: u64) -> (Seen<'_>, u64) {
        let (stints, forgotten_until) = match self.lanes.get(&thread) {
            Some(lane) => (&lane.stints[..], lane.forgotten_until),
            None if thread == super::EVERY_THREAD => (&[][..], 0),
            None => (&[][..], self.forgotten_until),
        };
        let next = stints.get(stints.partition_point(|stint| stint.end <= time));
        let until = next.map_or(u64::MAX, |next| next.start);
        match next {
            Some(stint) if stint.start <= time => (Seen::Span(&stint.node), stint.end),
            _ if time < forgotten_until => (Seen::Forgotten, until.min(forgotten_until)),
            _ => (Seen::Nothing, until),
        }
    }

    pub fn forget_all(&mut self, now: u64) {
        (self.lanes, self.forgotten_until) = (FxHashMap::default(), now);
    }

    pub fn forget_before(&mut self, time: u64, now: u64) {
        let settled = std::mem::replace(&mut self.last_round, now);
        let mut count = 0;
        self.lanes.retain(|_, lane| {
            let over = lane.stints.partition_point(|stint| stint.end < time);
            lane.stints.drain(..over);
            count += lane.stints.len().max(1);
            !lane.stints.is_empty() || lane.forgotten_until > time
        });
        if count <= MOST_STINTS {
            return;
        }
        let stints = self.lanes.values().flat_map(|lane| &lane.stints);
        let mut lengths: Vec<u64> = (stints.filter(|stint| stint.end < settled))
            .map(|stint| stint.end - stint.start)
            .chain([0])
            .collect();
        let middle = lengths.len() / 2;
        let median = *lengths.select_nth_unstable(middle).1;
        let is_crowded = self.lanes.len() > MOST_STINTS / 4;
        self.lanes.retain(|_, lane| {
            lane.stints.retain(|stint| {
                let stays = stint.end >= settled || stint.end - stint.start > median;
                if !stays {
                    lane.forgotten_until = lane.forgotten_until.max(stint.end);
                }
                stays
            });
            lane.stints.shrink_to(2 * lane.stints.len());
            let goes = is_crowded && lane.stints.is_empty();
            if goes {
                self.forgotten_until = self.forgotten_until.max(lane.forgotten_until);
            }
            !goes
        });
    }
}
