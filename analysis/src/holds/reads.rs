//! Decides who had a lock, by holding the events' verdicts against the reads of its owner.
//!
//! Stretches of one sort with one verdict form a stratum, and are laid end to end. Each read speaks
//! for the time nearest to it there. If it bears out the verdict of its own stretch, the verdicts
//! stand; if not, that time goes to what the read found. A long hold is thus judged by its own
//! reads, and a hot lock's many short ones by a fair sample, at whatever pace the sampler ran.

use rustc_hash::FxHashMap;

use super::Hold;
use super::calibration::Releases;
use super::stretch::{Batch, Sort, Stretch};
use crate::disturbances::Disturbances;
use crate::tables::{Method, Tables};
use crate::wait::{Blame, Evidence, Holder};
use crate::waits::{Reading, Source};

/// A read speaks for this much of other stretches each way: five of the sampler's usual intervals.
/// Beyond that the sampler was not running, and the events stand.
const REACH_NS: u64 = 25_000_000;

/// A hold whose site may still have to be found, and the index of its stretch.
pub(super) type Piece = (Hold, u32);

#[derive(Default)]
pub(super) struct Strata {
    indexes: FxHashMap<(Sort, Evidence, Option<Method>), u32>,
    strata: Vec<Stratum>,
    /// Each stretch's verdict and stratum.
    verdicts: Vec<(Blame, Evidence, u32)>,
}

#[derive(Default)]
struct Stratum {
    /// The method that its verdict names.
    method: Option<Method>,
    blocked_ns: u64,
    reads: Vec<Read>,
    /// How much of it has been laid out, or later judged.
    position: u64,
    /// The read nearest to `position`.
    nearest: usize,
}

struct Read {
    position: u64,
    stretch: u32,
    /// What it found, if that is not its stretch's verdict.
    objection: Option<Blame>,
    running: bool,
}

impl Strata {
    /// Sorts the batch's stretches and reads into strata.
    pub fn lay_out(
        &mut self,
        batch: &Batch,
        releases: Releases<'_>,
        disturbances: &Disturbances,
        tables: &Tables,
    ) {
        self.indexes.clear();
        self.strata.clear();
        self.verdicts.clear();
        for (index, stretch) in (0..).zip(&batch.stretches) {
            let (blame, evidence) = match disturbances.has_loss(stretch.start, stretch.end) {
                true => (Blame::Unknown, Evidence::None),
                false => stretch.verdict(releases),
            };
            let method = blame.stack().ok().map(|stack| tables.top(stack).method);
            let key = (stretch.sort(), evidence, method);
            let number = *self.indexes.entry(key).or_insert_with(|| {
                self.strata.push(Stratum {
                    method,
                    ..Stratum::default()
                });
                self.strata.len() as u32 - 1
            });
            let stratum = &mut self.strata[number as usize];
            if stretch.has_samples() {
                stratum.add_reads(batch, index, blame, evidence);
            }
            stratum.position += stretch.end - stretch.start;
            stratum.blocked_ns = stratum.blocked_ns.saturating_add(stretch.blocked_ns);
            self.verdicts.push((blame, evidence, number));
        }
        self.strata
            .iter_mut()
            .for_each(|stratum| stratum.position = 0);
    }

    /// The waiting that the events alone give to each method, or to none.
    pub fn by_events(&self) -> impl Iterator<Item = (Option<Method>, u64)> {
        self.strata
            .iter()
            .map(|stratum| (stratum.method, stratum.blocked_ns))
    }

    /// Replaces `pieces` by the batch's holds, in order.
    pub fn judge(&mut self, batch: &Batch, pieces: &mut Vec<Piece>) {
        pieces.clear();
        for ((index, stretch), &(blame, evidence, number)) in
            (0..).zip(&batch.stretches).zip(&self.verdicts)
        {
            let verdict = Hold {
                start: stretch.start,
                end: stretch.end,
                blame,
                evidence,
                running: true,
                held: blame.holder().is_some() && evidence == Evidence::Release,
            };
            self.strata[number as usize].judge(verdict, index, pieces);
        }
    }
}

impl Stratum {
    fn add_reads(&mut self, batch: &Batch, index: u32, verdict: Blame, evidence: Evidence) {
        let stretch = &batch.stretches[index as usize];
        let known = self.reads.len();
        let add = |reads: &mut Vec<Read>, time: u64, reading: Reading| {
            reads.push(Read {
                position: self.position + (time - stretch.start),
                stretch: index,
                objection: objection(stretch, verdict, time, reading),
                running: !matches!(reading, Reading::Resting(_)),
            });
        };
        let is_firm = evidence == Evidence::Release;
        for &(time, reading) in batch.reads_of(stretch) {
            if is_firm || !matches!(reading, Reading::Unnamed) {
                add(&mut self.reads, time, reading);
            }
        }
        // Stack samples are no fair sample of the owner, but better than a guess.
        if !is_firm && self.reads.len() == known {
            for &(time, seen) in &batch.sightings[stretch.sightings()] {
                if seen.source != Source::Notify {
                    add(&mut self.reads, time, Reading::Resting(seen.thread));
                }
            }
        }
    }

    #[inline]
    fn judge(&mut self, verdict: Hold, index: u32, pieces: &mut Vec<Piece>) {
        let (first, mut start) = (self.position, verdict.start);
        self.position += verdict.end - verdict.start;
        let time_at =
            |position: u64| verdict.start + (position.clamp(first, self.position) - first);
        while start < verdict.end {
            let Some(read) = self.reads.get(self.nearest) else {
                return pieces.push((Hold { start, ..verdict }, index));
            };
            let is_own = read.stretch == index;
            let next = self.reads.get(self.nearest + 1);
            // Without a verdict to check, a read says nothing of other stretches.
            let border = match next {
                Some(next)
                    if verdict.evidence != Evidence::None || next.stretch == read.stretch =>
                {
                    read.position.midpoint(next.position)
                }
                Some(_) if read.stretch < index => 0,
                _ => u64::MAX,
            };
            let end = time_at(border);
            if end > start {
                let hold = Hold {
                    start,
                    end,
                    running: read.running,
                    ..verdict
                };
                let reach = read.position.saturating_sub(REACH_NS)..read.position + REACH_NS;
                match read.objection {
                    Some(blame) if is_own => pieces.push((overruled(hold, blame, true), index)),
                    Some(blame) if verdict.evidence != Evidence::None => {
                        let [from, to] =
                            [reach.start, reach.end].map(|at| time_at(at).clamp(start, end));
                        let within = Hold {
                            start: from,
                            end: to,
                            ..overruled(hold, blame, false)
                        };
                        let all = [
                            Hold { end: from, ..hold },
                            within,
                            Hold { start: to, ..hold },
                        ];
                        let some = all.into_iter().filter(|hold| hold.start < hold.end);
                        pieces.extend(some.map(|hold| (hold, index)));
                    }
                    None if is_own => pieces.push((confirmed(hold), index)),
                    _ => pieces.push((hold, index)),
                }
                start = end;
            }
            self.nearest += usize::from(start < verdict.end);
        }
    }
}

/// What a read found, unless that is the verdict.
fn objection(stretch: &Stretch, verdict: Blame, time: u64, reading: Reading) -> Option<Blame> {
    let found = match reading {
        // Readers have it, though no release by them was seen: the next one was on its way already.
        Reading::Unnamed if verdict == Blame::HandOff => Blame::Holder(stretch.reader()?),
        Reading::Unnamed => return None,
        Reading::Free => Blame::HandOff,
        // It has the lock, and has yet to say so.
        Reading::Running(thread) | Reading::Resting(thread)
            if stretch.is_successor(thread, time) =>
        {
            Blame::HandOff
        }
        Reading::Running(thread) | Reading::Resting(thread) => {
            Blame::Holder(Holder::at(thread, None))
        }
    };
    let agrees = match (found, verdict) {
        (Blame::Holder(found), Blame::Holder(named)) => found.thread.id == named.thread.id,
        _ => found == verdict,
    };
    (!agrees).then_some(found)
}

fn overruled(hold: Hold, blame: Blame, by_own_read: bool) -> Hold {
    match by_own_read {
        true => Hold {
            blame,
            evidence: Evidence::Sample,
            held: blame.holder().is_some(),
            ..hold
        },
        false => Hold {
            blame,
            evidence: Evidence::Statistical,
            ..hold
        },
    }
}

/// A verdict that was only a guess now rests on the read.
fn confirmed(hold: Hold) -> Hold {
    match hold.evidence {
        Evidence::Owner => overruled(hold, hold.blame, true),
        _ => hold,
    }
}
