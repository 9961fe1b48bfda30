//! Decides what a channel is for, by who waits there and who wakes them.
//!
//! | Pattern | Role |
//! |---|---|
//! | Those who wake also wait there, or the code that waits gives back what it took | A resource |
//! | Producers wait for room | Back-pressure |
//! | One completion wakes several threads, or a thread that did not ask for the work | A result |
//! | Any other: work is awaited, or the end of work that the thread handed out | None |

use rustc_hash::FxHashSet;

use crate::tables::{Code, Stack, Tables};
use crate::wait::{Outcome, WaitKind};
use crate::waits::{Attempt, LockingFrames, Waking, Want};

/// One wake-up in this many must come from a thread or a method that also waits. On a signal none
/// does, and in a pool most do, unless its worst users never have to wait.
const PEERS_ONE_IN: usize = 4;
/// One part in this many of a site's waiting must be seen to be shared. Races make a few waits for
/// a thread's own task look so.
const SHARED_ONE_IN: u64 = 5;
/// Two wake-ups are of one completion if the waits were this many times longer than the gap.
const WAIT_OVER_GAP: u64 = 10;

/// The kinds of contention that a channel can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Resource,
    Backpressure,
    Result,
}

impl Role {
    /// What the thing is called that threads wait for.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Resource => "pool",
            Self::Backpressure => "queue",
            Self::Result => "future",
        }
    }

    /// The kind of a wait that was recorded as `kind`.
    pub fn kind(self, kind: WaitKind) -> WaitKind {
        match self {
            _ if kind == WaitKind::Semaphore => kind,
            Self::Resource => WaitKind::Resource,
            Self::Backpressure => WaitKind::Backpressure,
            Self::Result => WaitKind::Result,
        }
    }
}

/// The role that a channel's `attempts` show, and for each whether it is contention in that role.
/// A channel that has been `known` as a resource stays one.
pub(crate) fn classify(
    attempts: &[Attempt],
    known: Option<Role>,
    frames: &LockingFrames,
    tables: &Tables,
) -> Option<(Role, Vec<bool>)> {
    let all = |role| Some((role, vec![true; attempts.len()]));
    let wants = |want| attempts.iter().any(|attempt| attempt.want == want);
    if known == Some(Role::Resource) || wants(Want::Loan) {
        return all(Role::Resource);
    }
    if wants(Want::Value) || wants(Want::Latch) {
        return results(attempts, known.is_some(), tables);
    }
    let gives_back = |attempt: &Attempt| frames.gives_back(attempt.full);
    let is_paired = attempts
        .iter()
        .any(|attempt| gives_back(attempt) == Some(true));
    if wants(Want::Room) && !is_paired {
        return all(Role::Backpressure);
    }
    let has_peers = has_peers(attempts, tables);
    let is_inline = |each: &Attempt| {
        release_of(each)
            .and_then(|waking| waking.stack)
            .is_some_and(|stack| share_a_call(each.full, stack, tables))
    };
    // Those who take a home-made lock briefly can all get through after one `notifyAll` too.
    if wants(Want::Unclear)
        && wakes_all_at_once(attempts)
        && (has_peers != Some(true) || attempts.iter().any(is_inline))
    {
        return results(attempts, known.is_some(), tables);
    }
    let is_resource = match has_peers {
        Some(has_peers) => has_peers || is_paired,
        // Nobody was ever woken. To call that idle could hide permits that have leaked.
        None => {
            is_paired
                || wants(Want::Permit) && attempts.iter().all(|each| gives_back(each).is_none())
        }
    };
    all(Role::Resource).filter(|_| is_resource)
}

/// The wake-up of an attempt, unless it was an interrupt or only passed on. One that came before
/// the attempt may be left over from any other wait.
pub(super) fn release_of(attempt: &Attempt) -> Option<Waking> {
    (attempt.waking)
        .filter(|waking| !waking.interrupt && !waking.passed_on)
        .filter(|waking| waking.time >= attempt.wait.start)
}

/// Whether those who wake also wait, if anybody wakes.
fn has_peers(attempts: &[Attempt], tables: &Tables) -> Option<bool> {
    let threads: FxHashSet<u64> = attempts
        .iter()
        .map(|each| each.wait.waiter.thread.id)
        .collect();
    let method = |stack: Stack| tables.top(tables.own_frame(stack)).method;
    let stacks: FxHashSet<Stack> = attempts.iter().map(|each| each.full).collect();
    let methods: FxHashSet<_> = stacks.into_iter().map(method).collect();
    let (mut wakes, mut peers) = (0, 0);
    for waking in attempts.iter().filter_map(release_of) {
        let is_peer = threads.contains(&waking.by.id)
            || waking
                .stack
                .is_some_and(|stack| methods.contains(&method(stack)));
        (wakes, peers) = (wakes + 1, peers + usize::from(is_peer));
    }
    (wakes > 0).then_some(peers * PEERS_ONE_IN >= wakes)
}

/// Whether most wake-ups let several threads through, which one thing given back cannot do.
fn wakes_all_at_once(attempts: &[Attempt]) -> bool {
    let (mut through, mut together) = (0, 0);
    for (attempt, in_burst) in attempts.iter().zip(bursts(attempts)) {
        if !attempt.retried && attempt.waking.is_some() {
            (through, together) = (through + 1, together + usize::from(in_burst));
        }
    }
    together * 2 > through
}

/// For each attempt, whether the completion that ended it ended another too.
fn bursts(attempts: &[Attempt]) -> Vec<bool> {
    let mut wakes: Vec<(Waking, usize)> = (attempts.iter().enumerate())
        .filter_map(|(index, each)| {
            Some((
                each.waking
                    .filter(|waking| !waking.interrupt && !each.retried)?,
                index,
            ))
        })
        .collect();
    wakes.sort_by_key(|(waking, _)| (waking.by.id, waking.time));
    let mut in_burst = vec![false; attempts.len()];
    for pair in wakes.windows(2) {
        let [(first, a), (second, b)] = [pair[0], pair[1]];
        // A future wakes its latest waiter first, while a queue of tasks serves the earliest.
        let follows = || {
            attempts[b].since < attempts[a].since
                && (second.time - first.time) * WAIT_OVER_GAP
                    <= first.time.saturating_sub(attempts[b].since)
        };
        if (first.by.id, first.stack) == (second.by.id, second.stack)
            && (first.time == second.time || follows())
        {
            (in_burst[a], in_burst[b]) = (true, true);
        }
    }
    in_burst
}

fn results(attempts: &[Attempt], is_known: bool, tables: &Tables) -> Option<(Role, Vec<bool>)> {
    // For each: whether it is shared, if the trace tells.
    let verdict = |(attempt, in_burst): (&Attempt, bool)| {
        let Some(waking) = attempt.waking.filter(|waking| !waking.interrupt) else {
            return attempt.handed_out.then_some(false);
        };
        let waiter = attempt.wait.waiter.thread.id;
        let is_start_signal = attempt.want != Want::Value && attempt.asker == Some(waking.by.id);
        let is_own_work = attempt.handed_out && waking.job.is_some_and(|job| job.asker == waiter);
        let was_asked_by_another = waking.job.is_some_and(|job| {
            job.is_fresh && job.asker != waiter && job.since <= attempt.since && !attempt.handed_out
        });
        let is_peer = || {
            waking
                .stack
                .is_some_and(|stack| share_a_call(attempt.full, stack, tables))
        };
        match is_start_signal || is_own_work {
            true => Some(false),
            false if in_burst || was_asked_by_another || is_peer() => Some(true),
            false => attempt.handed_out.then_some(false),
        }
    };
    let verdicts: Vec<Option<bool>> = attempts.iter().zip(bursts(attempts)).map(verdict).collect();
    let (mut total, mut shared) = (0, 0);
    for (attempt, verdict) in attempts.iter().zip(&verdicts) {
        if attempt.wait.outcome == Outcome::Acquired && !attempt.retried {
            let ns = attempt.wait.end - attempt.since;
            (total, shared) = (
                total + ns,
                shared + if *verdict == Some(true) { ns } else { 0 },
            );
        }
    }
    let is_shared = if total == 0 {
        is_known
    } else {
        shared * SHARED_ONE_IN >= total
    };
    let counts = |(attempt, verdict): (&Attempt, Option<bool>)| {
        attempt.hung_on.is_some() || is_shared && verdict.unwrap_or(shared * 2 >= total)
    };
    let counted: Vec<bool> = attempts.iter().zip(verdicts).map(counts).collect();
    counted.contains(&true).then_some((Role::Result, counted))
}

/// Whether the waker computed the value within the very call in which the waiter asked for it, as
/// the first caller of a cache does.
fn share_a_call(waiter: Stack, waker: Stack, tables: &Tables) -> bool {
    let below = tables.caller(tables.own_frame(waiter));
    let call = tables.prefixes(waiter).take_while(|&at| Some(at) != below);
    let mut methods = call
        .map(|at| tables.top(at).method)
        .filter(|&method| tables.code(method) != Code::Jdk);
    methods.any(|method| {
        tables
            .prefixes(waker)
            .any(|at| tables.top(at).method == method)
    })
}
