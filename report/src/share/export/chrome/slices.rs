//! One wait's slices, in as much detail as a number of bytes allows.

use std::cmp::Reverse;
use std::hash::Hash;

use evtrace_analysis::{Blame, Outcome, Part, Tables, Wait};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::event::Events;
use crate::share::export::{Side, activity};
use crate::share::wording::{self, OTHER_KEY};

/// A wait, and what its slices need.
pub struct Slices<'a> {
    pub wait: &'a Wait<'a>,
    pub tid: u32,
    pub stacks: Option<Side>,
    pub tables: &'a Tables,
}

/// One part, or several that are alike.
#[derive(Clone, Copy)]
struct Share {
    /// That of the largest part. `None` stands for the least shares together.
    blame: Option<Blame>,
    is_of_one_thread: bool,
    ns: u64,
    /// When the last part ended.
    end: u64,
}

impl Slices<'_> {
    /// Writes every part in its place, or else one slice for each holder's stack, if either leaves
    /// the text within `detailed` bytes. Otherwise it writes one bare slice for each holder's method,
    /// and merges the least of those until the text is within `bare` bytes.
    pub fn write(&self, events: &mut Events, detailed: usize, bare: usize) {
        let before = events.text.len();
        let mut attempt = |shares: &[Share], has_details: bool, room: usize| {
            events.text.truncate(before);
            self.write_shares(events, shares, has_details, room)
        };
        let parts: Vec<_> = self.wait.parts.iter().map(Share::of).collect();
        if attempt(&parts, true, detailed) {
            return;
        }
        // By way of what the holder was doing, so that each stack keeps what it did most.
        let by_doing = merged(parts, |blame| {
            (blame.stack(), blame.holder().map(|holder| holder.doing))
        });
        let by_stack = merged(by_doing, Blame::stack);
        if attempt(&in_order(&by_stack), true, detailed) {
            return;
        }
        let mut shares = merged(by_stack, |blame| {
            blame.stack().map(|stack| self.tables.top(stack).method)
        });
        while !attempt(
            &in_order(&shares),
            false,
            if shares.len() > 2 { bare } else { usize::MAX },
        ) {
            let rest = shares.split_off(shares.len() * 2 / 3 - 1);
            shares.push(Share {
                blame: None,
                ns: rest.iter().map(|share| share.ns).sum(),
                ..rest[0]
            });
        }
    }

    /// Gives up once the text is longer than `room`.
    fn write_shares(
        &self,
        events: &mut Events,
        shares: &[Share],
        has_details: bool,
        room: usize,
    ) -> bool {
        let Self {
            wait, tid, tables, ..
        } = *self;
        let name = format!("wait for {}", tables.lock_name(wait.waiter.lock));
        events.slice(
            (tid, wait.start),
            wait.end,
            &name,
            "wait",
            self.wait_args(has_details),
        );

        // Parts that are merged or that share their time would overlap, so those are laid end to end.
        let is_in_place = shares.len() == wait.parts.len()
            && (shares.iter().zip(wait.parts))
                .all(|(share, part)| (share.end, share.ns) == (part.end, part.end - part.start));
        let mut reached = wait.start;
        for share in shares {
            let start = if is_in_place {
                share.end - share.ns
            } else {
                reached
            };
            reached = start + share.ns;
            if events.lasts(start, reached) {
                let args = if has_details {
                    self.share_args(share)
                } else {
                    Value::Null
                };
                events.slice(
                    (tid, start),
                    reached,
                    &self.share_name(share),
                    "blame",
                    args,
                );
            }
            if events.text.len() > room {
                return false;
            }
        }
        true
    }

    fn wait_args(&self, has_details: bool) -> Value {
        let Self { wait, tables, .. } = *self;
        let waiter = wait.waiter;
        let frame = waiter
            .stack
            .map(|stack| tables.describe_frame_briefly(tables.top(stack)));
        let mut args = json!({ "waiter": frame.as_deref().unwrap_or(Blame::NO_STACK) });
        if wait.outcome == Outcome::Open {
            args["open"] = true.into();
        }
        if has_details {
            args["lock_class"] = tables.lock_class(waiter.lock).into();
            args["kind"] = waiter.kind.as_str().into();
        }
        if self.stacks == Some(Side::Waiter) {
            args["waiter_stack"] = wording::stack_lines(waiter.stack, tables).into();
        }
        args
    }

    fn share_name(&self, share: &Share) -> String {
        match share
            .blame
            .map(|blame| (blame.stack(), blame.holder().is_some()))
        {
            None => OTHER_KEY.to_owned(),
            Some((Ok(stack), _)) => {
                format!("held in {}", self.tables.top_method(stack).short_name())
            }
            Some((Err(key), true)) => format!("held in {key}"),
            Some((Err(key), false)) => key.to_owned(),
        }
    }

    fn share_args(&self, share: &Share) -> Value {
        let tables = self.tables;
        let Some(blame @ Blame::Holder(holder)) = &share.blame else {
            return Value::Null;
        };
        let mut args = json!({ "holder": wording::locking_frame(blame.stack(), tables) });
        if share.is_of_one_thread {
            args["holder_thread"] = tables.thread_name(holder.thread).into();
        }
        if holder.inferred {
            args["inferred"] = true.into();
        }
        if let Some(method) = activity(blame, tables) {
            args["doing"] = tables.method(method).short_name().into();
        }
        if let Some(side @ (Side::Holder | Side::Doing)) = self.stacks {
            let stack = side.stack(&self.wait.waiter, blame).ok();
            args["holder_stack"] = wording::stack_lines(stack, tables).into();
        }
        args
    }
}

impl Share {
    fn of(part: &Part) -> Self {
        Self {
            blame: Some(part.blame),
            is_of_one_thread: true,
            ns: part.ns,
            end: part.end,
        }
    }

    fn thread(&self) -> Option<u64> {
        Some(self.blame?.holder()?.thread.id)
    }
}

/// Adds up the shares that have one key, the largest first.
fn merged<K: Eq + Hash>(mut shares: Vec<Share>, key: impl Fn(&Blame) -> K) -> Vec<Share> {
    let rank = |share: &Share| (Reverse(share.ns), share.end);
    shares.sort_by_key(rank);
    let mut sums = FxHashMap::<_, Share>::default();
    for share in shares {
        sums.entry(share.blame.as_ref().map(&key))
            .and_modify(|sum| {
                sum.is_of_one_thread &= share.is_of_one_thread && share.thread() == sum.thread();
                sum.ns += share.ns;
                sum.end = sum.end.max(share.end);
            })
            .or_insert(share);
    }
    let mut sums: Vec<_> = sums.into_values().collect();
    sums.sort_by_key(rank);
    sums
}

fn in_order(shares: &[Share]) -> Vec<Share> {
    let mut shares = shares.to_vec();
    shares.sort_by_key(|share| share.end);
    shares
}
