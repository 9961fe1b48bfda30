//! The checks that only verification makes: every id is defined in the epoch that uses it, and no
//! event breaks the promise of a watermark.

use rustc_hash::FxHashSet;

use super::block::{Block, Run};
use super::problem::Problem;
use crate::{Definition, Event, EventKind, Reference, WaitFlags};

#[derive(Default)]
pub(super) struct Audit {
    epoch: Option<u32>,
    defined: FxHashSet<Reference>,
    /// Ids that definitions use. They may come in any order, up to the next events.
    needed: FxHashSet<Reference>,
    /// Whether damage may have taken definitions of this epoch, and is warned of already.
    pub excused: bool,
}

impl Audit {
    pub fn enter_epoch(&mut self, epoch: u32) {
        if self.epoch != Some(epoch) {
            *self = Self {
                epoch: Some(epoch),
                ..Self::default()
            };
        }
    }

    pub fn define(&mut self, definition: &Definition) {
        self.defined.insert(definition.id());
        match definition {
            Definition::Stack(_, stack) => {
                self.needed.extend(
                    stack
                        .frames
                        .iter()
                        .map(|frame| Reference::Method(frame.method)),
                );
            }
            Definition::Method(_, method) => {
                self.needed.insert(Reference::Class(method.class));
            }
            _ => {}
        }
    }

    /// Checks a block that follows `watermark`.
    pub fn check(&mut self, block: &Block, runs: &[Run], watermark: u64) -> Vec<Problem> {
        let mut needed = std::mem::take(&mut self.needed);
        for record in block.records.iter().flatten() {
            record.references(|reference| {
                needed.insert(reference);
            });
        }
        let undefined = needed
            .into_iter()
            .filter(|id| !self.excused && !self.defined.contains(id));
        undefined
            .map(Problem::Undefined)
            .chain(lateness(block, runs, watermark))
            .collect()
    }
}

fn lateness(block: &Block, runs: &[Run], watermark: u64) -> Option<Problem> {
    let (mut count, mut by_ns, mut worst) = (0, 0, None);
    for run in runs {
        let mut time = run.time;
        for position in run.start..run.end {
            if position > run.start {
                time = time.saturating_add(block.delta(position));
            }
            if time >= watermark {
                break;
            }
            if let Some(event) = block.event(position).filter(|event| !is_backdated(event)) {
                count += 1;
                if watermark - time > by_ns {
                    (by_ns, worst) = (watermark - time, Some(event.kind));
                }
            }
        }
    }
    worst.map(|worst| Problem::Late {
        count,
        by_ns,
        worst,
    })
}

/// A restated wait and a loss tell of the past by their nature.
fn is_backdated(event: &Event) -> bool {
    match event.kind {
        EventKind::ParkBegin { flags, .. }
        | EventKind::MonitorEnter { flags, .. }
        | EventKind::MonitorWait { flags, .. } => flags.has(WaitFlags::ONGOING),
        EventKind::Lost { .. } => true,
        _ => false,
    }
}
