//! Walks through the files of one recording, chunk by chunk, and notes what is missing.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::audit::Audit;
use super::content::Content;
use super::discover::{self, Part};
use super::file::{Found, TraceFile};
use super::problem::{Problem, Warning, Warnings};
use crate::limits::{self, Limit};
use crate::wire::Invalid;
use crate::wire::chunk::{ChunkHead, ChunkType, End};
use crate::{EndReason, Header, Nanos};

/// What one step of reading achieved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Advanced,
    /// The trace is being followed, and has nothing new.
    Waiting,
    Finished,
}

#[derive(Default)]
pub(super) struct Parts {
    pub warnings: Warnings,
    pub following: bool,
    /// The end of the last file, if it had one.
    pub end: Option<End>,
    queue: VecDeque<Part>,
    file: Option<TraceFile>,
    /// The current or last file.
    path: PathBuf,
    header: Option<Header>,
    next_sequence: u32,
    /// Whether the last events read were only some of those that one flush wrote.
    mid_flush: bool,
    /// Whether events may be missing since the watermark. The next chunk tells until when.
    in_gap: bool,
    start: Nanos,

    /// The size of the files that are done with, and where the last of them ended.
    closed_bytes: u64,
    closed_offset: u64,
}

impl Parts {
    /// `parts` are in order.
    pub fn new(parts: Vec<Part>, start: Nanos, following: bool) -> Self {
        Self {
            queue: parts.into(),
            start,
            following,
            ..Self::default()
        }
    }

    pub fn bytes_read(&self) -> u64 {
        self.closed_bytes
            + self
                .file
                .as_ref()
                .map_or(0, |file| file.input.source_bytes())
    }

    /// Not to be called again after [`Step::Finished`].
    pub fn step(&mut self, content: &mut Content) -> Step {
        let allowed = limits::FREE_EXPANSION_BYTES + limits::EXPANSION * self.bytes_read();
        let Some(mut file) = self.file.take() else {
            return self.open_next(content);
        };
        // Nothing is added to a file that has a successor.
        let current = self.header.as_ref().map_or(0, |header| header.part);
        let is_last = (self.queue.back()).is_none_or(|last| last.number() <= current);
        let may_grow = self.following && is_last;
        let found = match content.unpacker.produced > allowed {
            true => Found::Over(Limit::Expansion),
            false => file.find_chunk(!may_grow),
        };
        let goes_on = match found {
            Found::Chunk(head) => self.read_chunk(&mut file, &head, content),
            Found::Nothing if may_grow && file.input.error.is_none() => {
                self.file = Some(file);
                return Step::Waiting;
            }
            Found::Nothing => {
                self.note_missing_end(&mut file);
                false
            }
            Found::Over(limit) => {
                self.refuse(file.input.offset(), limit);
                false
            }
        };
        if goes_on {
            self.file = Some(file);
        } else {
            self.closed_bytes += file.input.source_bytes();
            self.closed_offset = file.input.offset();
        }
        Step::Advanced
    }

    /// Returns whether the file has more to read.
    fn read_chunk(
        &mut self,
        file: &mut TraceFile,
        head: &ChunkHead,
        content: &mut Content,
    ) -> bool {
        let offset = file.input.offset();
        if head.sequence < self.next_sequence {
            // Reading a chunk twice would count its events twice.
            file.damaged_from.get_or_insert(offset);
            file.take_payload(head);
            return true;
        }
        self.note_what_precedes(file, head, content);
        content.enter_chunk(head);

        let payload = file.take_payload(head);
        let result = match head.chunk_type {
            ChunkType::HEADER if self.header.is_none() => Err(Invalid::Malformed),
            ChunkType::HEADER => Ok(()),
            ChunkType::DEFINITIONS => content.add_definitions(payload),
            ChunkType::CODE => content.add_code(payload),
            ChunkType::EVENTS => content
                .add_events(payload, head.ends_flush)
                .map(|()| self.mid_flush = !head.ends_flush),
            ChunkType::END => {
                self.end = serde_json::from_slice(payload).ok();
                self.end.map(drop).ok_or(Invalid::Malformed)
            }
            _ => {
                content.note_unknown();
                Ok(())
            }
        };
        for problem in content.problems.drain(..) {
            self.warn(offset, problem);
        }
        match result {
            Ok(()) => content.watermark = content.watermark.max(head.watermark),
            Err(Invalid::Malformed) => {
                file.damaged_from = Some(offset);
                self.in_gap |= head.chunk_type == ChunkType::EVENTS;
            }
            Err(Invalid::Over(limit)) => {
                self.refuse(offset, limit);
                return false;
            }
        }
        self.end.is_none() || self.read_on(file, content)
    }

    /// Accounts for any damage or missing chunks between the last chunk and this one.
    fn note_what_precedes(
        &mut self,
        file: &mut TraceFile,
        head: &ChunkHead,
        content: &mut Content,
    ) {
        let offset = file.input.offset();
        let damaged_from = file.damaged_from.take();
        let skips_chunks = head.sequence != self.next_sequence;
        match damaged_from {
            Some(from) => self.warn(
                from,
                Problem::Damaged {
                    bytes: offset - from,
                },
            ),
            None if skips_chunks => self.warn(offset, Problem::MissingChunks),
            None => {}
        }
        if let Some(audit) = &mut content.audit {
            audit.enter_epoch(head.epoch);
            audit.excused |= skips_chunks || damaged_from.is_some();
        }
        // Chunk 0 is the header, whose loss costs no events.
        self.in_gap |= head.sequence > self.next_sequence.max(1);
        self.next_sequence = head.sequence.saturating_add(1);
        if std::mem::take(&mut self.in_gap) {
            let file_start = Nanos(self.header.as_ref().map_or(0, |header| header.start_ns));
            content.add_gap(
                content.watermark.max(self.start),
                head.latest.max(file_start),
            );
        }
    }

    fn note_missing_end(&mut self, file: &mut TraceFile) {
        let offset = file.input.offset();
        let unread = file.input.window().len() as u64;
        if let Some(from) = file.damaged_from {
            self.warn(
                from,
                Problem::Damaged {
                    bytes: offset + unread - from,
                },
            );
        }
        match file.input.error.take() {
            Some(error) => self.warn(offset + unread, Problem::Io(error.to_string())),
            None if file.damaged_from.is_some() => {}
            None if unread > 0 => self.warn(offset, Problem::Cut),
            None => self.warn(offset, Problem::NoEnd),
        }
    }

    fn refuse(&mut self, offset: u64, limit: Limit) {
        self.warn(offset, Problem::Refused(limit));
        self.queue.clear();
        self.following = false;
    }

    fn open_next(&mut self, content: &mut Content) -> Step {
        if self.following && self.has_rolled() && self.queue.is_empty() {
            match self
                .header
                .as_ref()
                .and_then(|header| discover::next_part(&self.path, header))
            {
                Some(part) => self.queue.push_back(part),
                None => return Step::Waiting,
            }
        }
        let Some(mut part) = self.queue.pop_front() else {
            self.finish(content);
            return Step::Finished;
        };
        let number = part.number();
        let previous = self.header.as_ref().map(|header| header.part);
        let opened = match previous >= Some(number) {
            true => Err(Problem::RepeatedPart { part: number }),
            false => (part
                .stream
                .take()
                .map_or_else(|| TraceFile::open(&part.path), Ok))
            .map_err(|error| Problem::Io(error.to_string())),
        };
        let file = match opened {
            Ok(file) => file,
            Err(problem) => {
                self.closed_bytes += part.len.unwrap_or(0);
                self.warnings.push(Warning {
                    file: part.path,
                    offset: 0,
                    problem,
                });
                return Step::Advanced;
            }
        };
        self.path = part.path;
        self.begin_part(part.header, 0, content);
        self.file = Some(file);
        Step::Advanced
    }

    /// Moves on to a later part, which starts at `offset` in the current file.
    fn begin_part(&mut self, header: Option<Header>, offset: u64, content: &mut Content) {
        let number = header.as_ref().map_or(0, |header| header.part);
        match self.header.as_ref().map(|previous| previous.part) {
            None if number > 0 => self.warn(offset, Problem::StartsLate { part: number }),
            None => {}
            Some(previous) if number - previous > 1 => {
                self.warn(
                    offset,
                    Problem::MissingParts {
                        first: previous + 1,
                        last: number - 1,
                    },
                );
                self.in_gap = true;
            }
            Some(_) => self.in_gap |= !self.has_rolled(),
        }
        if let Some(audit) = &mut content.audit {
            *audit = Audit::default();
        }
        self.header = header;
        self.next_sequence = 0;
        self.end = None;
    }

    /// Reads on past a file's end if a later part follows, as in `cat trace.*.bin`.
    fn read_on(&mut self, file: &mut TraceFile, content: &mut Content) -> bool {
        let offset = file.input.offset();
        if file.input.peek(1).is_empty() {
            return false;
        }
        let follows = file.read_start().is_ok()
            && (self.header.as_ref().zip(file.header.as_ref())).is_some_and(|(this, next)| {
                next.recording == this.recording && next.part > this.part
            });
        if follows {
            self.begin_part(file.header.clone(), offset, content);
        } else {
            self.warn(offset, Problem::TrailingBytes);
        }
        follows
    }

    fn has_rolled(&self) -> bool {
        self.end.is_some_and(|end| end.reason == EndReason::Rolled)
    }

    fn finish(&mut self, content: &mut Content) {
        let problem = match self.end.map(|end| end.reason) {
            Some(EndReason::Rolled) => Problem::Continues,
            Some(EndReason::MaxSize) => Problem::MaxSize,
            Some(EndReason::Fault) => Problem::Fault,
            // Some threads' last events are here and others' are not, which could pass for a deadlock.
            None if self.mid_flush => {
                return content.add_gap(content.watermark.max(self.start), content.latest);
            }
            _ => return,
        };
        self.warn(self.closed_offset, problem);
    }

    fn warn(&mut self, offset: u64, problem: Problem) {
        self.warnings.push(Warning {
            file: self.path.clone(),
            offset,
            problem,
        });
    }
}
