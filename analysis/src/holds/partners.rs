//! The holds behind a result or a full queue: what the threads that could end the wait were doing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Hold;
use super::role::release_of;
use crate::tables::{Code, Stack, Tables, Thread};
use crate::wait::{Blame, Evidence, Holder};
use crate::waits::{Attempt, Shortage, State, Tracker, cover};

/// A thread that others wait for.
#[derive(Clone, Copy)]
pub(crate) struct Partner {
    pub thread: Thread,
    /// Where it ends their waits. Its work is what it does apart from that.
    pub anchor: Option<Stack>,
    /// Whether it was never seen to end one.
    pub inferred: bool,
}

impl Partner {
    /// Appends what it was doing within `range`, other than waiting at the stacks in `queued`.
    pub fn add_holds(
        &self,
        range: (u64, u64),
        queued: &FxHashSet<Stack>,
        tracker: &Tracker,
        holds: &mut Vec<Hold>,
    ) {
        let tables = &tracker.tables;
        let mut sites: FxHashMap<Stack, Stack> = FxHashMap::default();
        cover(
            tracker.spells_of(self.thread.id),
            range,
            |start, end, spell| {
                let doing = spell.and_then(|spell| spell.stack);
                if doing.is_some_and(|doing| queued.contains(&doing)) {
                    return;
                }
                let site = doing.or(self.anchor).map(|stack| {
                    *sites.entry(stack).or_insert_with(|| {
                        let entered = self
                            .anchor
                            .and_then(|anchor| tables.entered_after(anchor, stack));
                        entered.unwrap_or_else(|| tables.own_frame(stack))
                    })
                });
                let holder = Holder {
                    inferred: self.inferred || doing.is_none() && site.is_some(),
                    doing,
                    // The JDK's own frames say nothing about whose work it was.
                    ..Holder::at(
                        self.thread,
                        site.filter(|&site| tables.past_jdk(site).is_some()),
                    )
                };
                let state = spell.map(|spell| spell.state);
                holds.push(Hold {
                    start,
                    end,
                    blame: match state {
                        Some(State::Unemployed) => Blame::Unknown,
                        _ => Blame::Holder(holder),
                    },
                    evidence: match state {
                        Some(State::Running | State::InCall) => Evidence::Sample,
                        _ => Evidence::Release,
                    },
                    running: state == Some(State::Running),
                    held: true,
                });
            },
        );
    }
}

/// The consumers of a queue whose producers made `attempts`, as far as they woke any.
pub(crate) fn wakers(attempts: &[Attempt]) -> impl Iterator<Item = Partner> {
    attempts
        .iter()
        .filter_map(release_of)
        .map(|waking| Partner {
            thread: waking.by,
            anchor: waking.stack,
            inferred: false,
        })
}

/// Where producers poll, or the consumer is stuck, nobody wakes them. The consumers are then taken to
/// be the threads that the library in which they wait runs itself.
pub(crate) fn library_threads(attempts: &[Attempt], tracker: &Tracker) -> Vec<Partner> {
    let tables = &tracker.tables;
    let package = |stack: Stack| Some(tables.top_method(stack).class.rsplit_once('.')?.0);
    let is_library = |stack: &Stack| tables.code(tables.top(*stack).method) == Code::Library;
    let waits_in = attempts
        .first()
        .and_then(|attempt| tables.past_jdk(attempt.full));
    let Some(library) = waits_in.filter(is_library).and_then(package) else {
        return Vec::new();
    };
    let producers: FxHashSet<u64> = attempts
        .iter()
        .map(|each| each.wait.waiter.thread.id)
        .collect();
    let anchor = |stack: Stack| {
        let loop_frame = tables
            .prefixes(stack)
            .filter(|&at| package(at) == Some(library))
            .last()?;
        (!tables.prefixes(loop_frame).any(|at| tables.is_own(at))).then_some(loop_frame)
    };
    let others = tracker
        .threads_with_spells()
        .into_iter()
        .filter(|thread| !producers.contains(&thread.id));
    let partner = |thread: Thread| {
        let latest = tracker.spells_of(thread.id).last()?;
        Some(Partner {
            thread,
            anchor: Some(anchor(latest.stack?)?),
            inferred: true,
        })
    };
    others.filter_map(partner).collect()
}

/// The holds of the virtual threads that kept the carriers.
pub(crate) fn carrier_holds(shortage: &Shortage, tables: &Tables) -> Vec<Hold> {
    let holds = shortage.uses.iter().map(|each| {
        let site = each
            .stack
            .map(|stack| carrier_site(stack, each.pinned, tables));
        Hold {
            start: shortage.start,
            end: shortage.end,
            blame: Blame::Holder(Holder {
                doing: each.stack,
                ..Holder::at(each.thread, site)
            }),
            evidence: Evidence::Sample,
            running: !each.pinned,
            held: true,
        }
    });
    holds.collect()
}

/// The frame that pins a thread by its `synchronized`, or else the one that keeps it busy.
pub(crate) fn carrier_site(stack: Stack, pinned: bool, tables: &Tables) -> Stack {
    let pins = |&at: &Stack| pinned && tables.top(at).synchronized.is_some();
    tables
        .prefixes(stack)
        .filter(pins)
        .last()
        .unwrap_or_else(|| tables.own_frame(stack))
}
