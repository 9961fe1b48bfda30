//! What the chunks of a recording add up to: its definitions, and its events in order.

use std::sync::{Arc, Mutex, PoisonError};

use super::audit::Audit;
use super::block::Block;
use super::definitions::Definitions;
use super::merge::Merge;
use super::problem::Problem;
use crate::wire::chunk::ChunkHead;
use crate::wire::compression::Unpacker;
use crate::wire::record::take_record;
use crate::wire::{Invalid, code, definition};
use crate::{Event, EventKind, Nanos};

/// Fewer definitions than this are not worth forgetting.
const FORGOTTEN_BYTES: usize = 2 << 20;

/// Every epoch defines the ids that it uses, so the definitions of earlier ones can go.
#[derive(Default)]
pub(super) struct Forgetting {
    epoch: u32,
    /// No event of the epochs so far is later.
    latest: Nanos,
    /// The same for the epochs whose definitions are next to go.
    older_until: Nanos,
}

#[derive(Default)]
pub(super) struct Content {
    pub forgetting: Option<Forgetting>,
    pub definitions: Definitions,
    /// Where the definitions are instead, while another thread looks at them.
    pub lent: Option<Arc<Mutex<Definitions>>>,
    pub merge: Merge,
    /// Every event before this has been read.
    pub watermark: Nanos,
    /// The time of the latest event in a flush that has been read only in part.
    pub latest: Nanos,
    pub audit: Option<Audit>,
    pub unpacker: Unpacker,
    /// Problems in the last chunk, for the caller to take.
    pub problems: Vec<Problem>,
    met_unknown: bool,
}

impl Content {
    /// Call it for each chunk, before its payload is added.
    pub fn enter_chunk(&mut self, head: &ChunkHead) {
        let Some(forgetting) = &mut self.forgetting else {
            return;
        };
        forgetting.latest = forgetting.latest.max(head.latest);
        let epoch = std::mem::replace(&mut forgetting.epoch, head.epoch);
        if (head.sequence == 0 || head.epoch != epoch)
            && self.watermark > forgetting.older_until
            && self.definitions.bytes() > FORGOTTEN_BYTES
        {
            forgetting.older_until = forgetting.latest;
            self.definitions.age();
        }
    }

    pub fn add_definitions(&mut self, payload: &[u8]) -> Result<(), Invalid> {
        let records = self.unpacker.unpack(payload)?;
        self.with_definitions(|content| content.define(&records))
    }

    fn define(&mut self, mut rest: &[u8]) -> Result<(), Invalid> {
        while !rest.is_empty() {
            match definition::decode(take_record(&mut rest)?) {
                Ok(Some(definition)) => {
                    if let Some(audit) = &mut self.audit {
                        audit.define(&definition);
                    }
                    self.definitions.insert(definition)?;
                }
                Ok(None) | Err(Invalid::Malformed) => self.note_unknown(),
                Err(over) => return Err(over),
            }
        }
        Ok(())
    }

    pub fn add_code(&mut self, payload: &[u8]) -> Result<(), Invalid> {
        if self.forgetting.is_some() {
            return Ok(());
        }
        let list = code::decode(payload, &mut self.unpacker)?;
        Ok(self.with_definitions(|content| content.definitions.insert_loaded(list))?)
    }

    /// Takes the definitions back for the time of `change`, if they are lent.
    fn with_definitions<T>(&mut self, change: impl FnOnce(&mut Self) -> T) -> T {
        let Some(lent) = self.lent.clone() else {
            return change(self);
        };
        let mut lent = lent.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::swap(&mut self.definitions, &mut lent);
        let result = change(self);
        std::mem::swap(&mut self.definitions, &mut lent);
        result
    }

    pub fn add_events(&mut self, payload: &[u8], ends_flush: bool) -> Result<(), Invalid> {
        if payload.is_empty() {
            return Ok(());
        }
        let (block, runs) = Block::decode(payload, &mut self.unpacker)?;
        if block.records.iter().any(Option::is_none) {
            self.note_unknown();
        }
        if let Some(audit) = &mut self.audit {
            self.problems
                .extend(audit.check(&block, &runs, self.watermark.0));
        }
        if !ends_flush {
            self.latest = runs
                .iter()
                .map(|run| block.end_time(run))
                .fold(self.latest, Nanos::max);
        }
        self.merge.add(block, &runs);
        Ok(())
    }

    /// Tells the reader of the events that any thread may have lost some in this time.
    pub fn add_gap(&mut self, from: Nanos, until: Nanos) {
        let kind = EventKind::Lost {
            count: 0,
            until: until.max(from),
        };
        let (block, runs) = Block::single(Event {
            time: from,
            thread: None,
            kind,
        });
        self.merge.add(block, &runs);
    }

    pub fn note_unknown(&mut self) {
        if !std::mem::replace(&mut self.met_unknown, true) {
            self.problems.push(Problem::UnknownRecords);
        }
    }
}
