//! Follows each recording while it grows, and remembers how far it has been counted.
//!
//! A JVM that was killed leaves a trace without an end, and so does one that is only frozen. Both
//! are put aside once they are silent. If such a trace grows again, counting goes on where it left off.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use evtrace_report::share::fleet::{Source, Totals};

use super::folder::{Found, Identity, Part};
use super::follower::{Counted, Follower, Progress};
use super::locked;
use super::page::Span;
use crate::output::warn;

/// The agent writes every 400 ms, also while its JVM is idle or hangs.
const SILENCE: Duration = Duration::from_secs(10);
/// How long a recording is remembered after its files have gone, so that its last sums are scraped.
const MEMORY: Duration = Duration::from_secs(15 * 60);

struct Known {
    source: Source,
    counted: Counted,
    follower: Option<Follower>,
    /// Whether nothing more can come.
    is_over: bool,
    /// The size of its files when it was last read.
    len: Option<u64>,
    grew: Instant,
    seen: Instant,
}

pub struct Recordings {
    known: HashMap<Identity, Known>,
    /// Nothing before this counts, in nanoseconds since 1970.
    from_unix_ns: u64,
}

impl Recordings {
    pub fn new(from: Option<SystemTime>) -> Self {
        let from = from.and_then(|from| from.duration_since(SystemTime::UNIX_EPOCH).ok());
        Self {
            known: HashMap::new(),
            from_unix_ns: from.map_or(0, |from| from.as_nanos() as u64),
        }
    }

    /// Reads on in every recording for a moment. Returns whether there is more to read already.
    pub fn step(&mut self, found: &Found, totals: &Mutex<Totals>) -> bool {
        let mut is_behind = false;
        for (identity, known) in &mut self.known {
            if found.contains_key(identity) {
                known.seen = Instant::now();
            }
            let has_ended = !found.contains_key(identity) || known.grew.elapsed() > SILENCE;
            is_behind |= known.step(found.get(identity).map(Vec::as_slice), has_ended, totals);
        }
        // One backlog at a time, since each takes memory until it has been read.
        for (identity, parts) in found {
            if !is_behind {
                is_behind = self.take_up(*identity, parts, totals);
            }
        }
        (self.known).retain(|_, known| known.follower.is_some() || known.seen.elapsed() < MEMORY);
        let statuses = self.known.values().map(|known| {
            let status = known.follower.as_ref().and_then(Follower::status);
            (known.source, status)
        });
        locked(totals).set_recordings(statuses);
        is_behind
    }

    /// Begins to follow a recording if it has anything new, and takes a first step.
    fn take_up(&mut self, identity: Identity, parts: &[Rc<Part>], totals: &Mutex<Totals>) -> bool {
        let header = &parts[0].header;
        let known = self.known.entry(identity).or_insert_with(|| Known {
            source: locked(totals).source(&header.labels),
            counted: Counted::until(match self.from_unix_ns.checked_sub(header.start_unix_ns) {
                Some(offset @ 1..) => header.start_ns.saturating_add(offset),
                _ => 0,
            }),
            follower: None,
            is_over: false,
            len: None,
            grew: Instant::now(),
            seen: Instant::now(),
        });
        if known.is_over || known.follower.is_some() || known.len == Some(len(parts)) {
            return false;
        }
        // A file system's clock may differ from ours, so it is trusted only for the first look.
        let is_old = |part: &Rc<Part>| part.modified.elapsed().is_ok_and(|age| age > SILENCE);
        let has_ended = known.len.is_none() && parts.iter().all(is_old);
        (known.len, known.grew) = (Some(len(parts)), Instant::now());

        // A file ends with some events from after the next one's start, so one more is read.
        let begun = parts.partition_point(|part| part.header.start_ns <= known.counted.until_ns);
        let paths = parts[begun.saturating_sub(2)..].iter();
        let paths: Vec<_> = paths.map(|part| part.path.clone()).collect();
        let Some(mut recording) = evtrace_format::follow_parts(&paths) else {
            // The files have just been moved or dropped, and the next scan will tell.
            known.len = Some(0);
            return false;
        };
        if has_ended {
            recording.stop_following();
        }
        known.follower = Some(Follower::new(recording, &known.counted));
        known.step(Some(parts), has_ended, totals)
    }

    /// The time that each file covers, as far as it has been read.
    pub fn spans(&self, found: &Found) -> Vec<Span> {
        let mut spans = Vec::new();
        for (identity, parts) in found {
            let Some(known) = self.known.get(identity) else {
                continue;
            };
            let starts = parts.iter().skip(1).map(|next| next.header.start_ns);
            for (part, end) in parts.iter().zip(starts.chain([known.counted.read_ns])) {
                let length = end.saturating_sub(part.header.start_ns);
                spans.push(Span {
                    path: part.path.clone(),
                    end_unix_ns: part.header.start_unix_ns.saturating_add(length),
                });
            }
        }
        spans
    }
}

impl Known {
    /// Returns whether there is more to read already.
    fn step(
        &mut self,
        parts: Option<&[Rc<Part>]>,
        has_ended: bool,
        totals: &Mutex<Totals>,
    ) -> bool {
        let Some(follower) = &mut self.follower else {
            return false;
        };
        let (source, before) = (self.source, self.counted.read_ns);
        let step = || follower.step(&mut self.counted, has_ended, source, totals);
        let progress = catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| {
            warn(format!("gave up on {}", follower.name().display()));
            follower.give_up(&mut self.counted, source, totals);
            Progress::Ended { is_final: true }
        });
        if self.counted.read_ns != before || progress == Progress::Behind {
            self.grew = Instant::now();
            self.len = parts.map(len);
        }
        if let Progress::Ended { is_final } = progress {
            (self.follower, self.is_over) = (None, is_final);
        }
        progress == Progress::Behind
    }
}

fn len(parts: &[Rc<Part>]) -> u64 {
    parts.iter().map(|part| part.len).sum()
}
