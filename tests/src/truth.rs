//! True blame, computed from a scenario's own log and sharing no code with the product.
//!
//! A thread waits from its request until it has the lock. Each moment of that goes to whoever holds
//! the lock then, in equal parts if several share it, and to hand-off if nobody does.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// A queue that stands still this long has stalled. The accuracy cases hold for 10 ms at most.
const STALL_NS: u64 = 20_000_000;

/// One line of the log. Times are those of `System.nanoTime`.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Hold {
    pub lock: u32,
    /// The method that took the lock, as a report names it.
    pub site: String,
    pub thread: String,
    pub requested: u64,
    pub acquired: u64,
    pub released: u64,
}

/// What a perfect profiler would report. Times are nanoseconds.
#[derive(Clone, Debug, Default)]
pub struct Truth {
    /// The log itself.
    pub holds: Vec<Hold>,
    /// All waiting.
    pub blocked_ns: u64,
    /// The waiting while the lock was free.
    pub handoff_ns: u64,
    /// The waiting that the log cannot place. A thread logs a hold only after it has got a pool's
    /// thing and before it gives it back, so each that is missing from the log has its part of this.
    pub unplaced_ns: u64,
    /// The most waiting in any one stall: 20 ms or more in which no thread of the queue got the lock.
    pub worst_stall_ns: u64,
    /// The waiting that each site caused.
    pub by_site: BTreeMap<String, u64>,
    /// The waiting that each thread caused.
    pub by_thread: BTreeMap<String, u64>,
}

/// In the order in which they apply at equal times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Request,
    Acquire,
    Release,
}

/// A lock, a time, what happened then, and the index of the hold.
type Entry = (u32, u64, Step, usize);

impl Truth {
    /// Reads the file that a scenario's `Journal` wrote.
    pub fn read(path: &Path) -> Self {
        let log =
            fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        Self::parse(&log)
    }

    /// Computes blame from lines of `LOCK SITE THREAD REQUESTED ACQUIRED RELEASED`.
    pub fn parse(log: &str) -> Self {
        let parse = |line| parse_hold(line).unwrap_or_else(|| panic!("not a hold: {line}"));
        let holds: Vec<Hold> = log.lines().map(parse).collect();
        let steps = steps(&holds);
        let (caused, handoff_ns, unplaced_ns) = sweep(&holds, &steps);

        let mut truth = Self {
            handoff_ns,
            unplaced_ns,
            worst_stall_ns: worst_stall(&holds, &steps),
            ..Self::default()
        };
        for (hold, caused) in holds.iter().zip(caused) {
            truth.blocked_ns += hold.acquired - hold.requested;
            *truth.by_site.entry(hold.site.clone()).or_default() += caused;
            *truth.by_thread.entry(hold.thread.clone()).or_default() += caused;
        }
        Self { holds, ..truth }
    }
}

/// The steps of all holds, by lock and time.
fn steps(holds: &[Hold]) -> Vec<Entry> {
    let mut steps = Vec::with_capacity(3 * holds.len());
    for (index, hold) in holds.iter().enumerate() {
        steps.push((hold.lock, hold.requested, Step::Request, index));
        steps.push((hold.lock, hold.acquired, Step::Acquire, index));
        steps.push((hold.lock, hold.released, Step::Release, index));
    }
    steps.sort_unstable();
    steps
}

/// The waiting that each hold caused, the hand-off time, and the unplaced time. For that, a pool is
/// taken to have as many things as were ever held at once.
fn sweep(holds: &[Hold], steps: &[Entry]) -> (Vec<u64>, u64, u64) {
    let mut caused = vec![0; holds.len()];
    let mut holders: Vec<usize> = Vec::new();
    let (mut handoff, mut waiters, mut before) = (0, 0, 0);
    // All waiting, the same times the number of holders, and the most holders.
    let (mut all, mut placed, mut size) = (0, 0, 1);
    for &(_, time, step, index) in steps {
        // From one lock to the next the time steps back, but then nobody waits.
        let waiting = waiters * time.saturating_sub(before);
        if holders.is_empty() {
            handoff += waiting;
        }
        for &holder in &holders {
            caused[holder] += waiting / holders.len() as u64;
        }
        all += waiting;
        placed += waiting * holders.len() as u64;
        before = time;
        match step {
            Step::Request => waiters += 1,
            Step::Acquire => {
                waiters -= 1;
                holders.push(index);
                size = size.max(holders.len() as u64);
            }
            Step::Release => holders.retain(|&holder| holder != index),
        }
    }
    (caused, handoff, all - placed / size)
}

fn worst_stall(holds: &[Hold], steps: &[Entry]) -> u64 {
    let (mut worst, mut waiters, mut before) = (0, 0, 0);
    // When the queue last moved, and the waiting since then.
    let (mut moved, mut waiting) = (0, 0);
    for &(_, time, step, index) in steps {
        waiting += waiters * time.saturating_sub(before);
        before = time;
        match step {
            Step::Request if waiters == 0 => (waiters, moved, waiting) = (1, time, 0),
            Step::Request => waiters += 1,
            Step::Acquire => {
                waiters -= 1;
                // A thread that came later has only barged past the queue.
                if holds[index].requested <= moved {
                    if time - moved >= STALL_NS {
                        worst = worst.max(waiting);
                    }
                    (moved, waiting) = (time, 0);
                }
            }
            Step::Release => {}
        }
    }
    worst
}

fn parse_hold(line: &str) -> Option<Hold> {
    let mut fields = line.split_whitespace();
    Some(Hold {
        lock: fields.next()?.parse().ok()?,
        site: fields.next()?.to_owned(),
        thread: fields.next()?.to_owned(),
        requested: fields.next()?.parse().ok()?,
        acquired: fields.next()?.parse().ok()?,
        released: fields.next()?.parse().ok()?,
    })
}
