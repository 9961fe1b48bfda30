//! Holds the latest lines back, so that what is known only later can still stand at its own time.
//!
//! A park is the last of its acquisition only if the thread's next event is not another such park,
//! and a wait turns out to be pinned only after it has begun.

use std::collections::VecDeque;

use super::Line;

/// A line with this many behind it goes out as it is, to keep memory bounded.
const MAX_HELD: usize = 1 << 16;

/// A place among the lines, which stays empty unless it is filled in time.
#[derive(Clone, Copy)]
pub(super) struct Place(u64);

#[derive(Default)]
pub(super) struct Backlog {
    slots: VecDeque<Option<Line>>,
    popped: u64,
    is_finished: bool,
}

impl Backlog {
    pub fn push(&mut self, line: Line) {
        self.slots.push_back(Some(line));
    }

    pub fn keep_place(&mut self) -> Place {
        self.slots.push_back(None);
        Place(self.popped + self.slots.len() as u64 - 1)
    }

    /// Puts `line` in `place`, or gives it back if that has gone out.
    pub fn fill(&mut self, place: Place, line: Line) -> Result<(), Line> {
        match place.0.checked_sub(self.popped) {
            Some(index) => self.slots[index as usize] = Some(line),
            None => return Err(line),
        }
        Ok(())
    }

    /// The lines that can still be changed, the latest first.
    pub fn held(&mut self) -> impl Iterator<Item = &mut Line> {
        self.slots.iter_mut().rev().flatten()
    }

    /// Lets all lines go.
    pub fn finish(&mut self) {
        self.is_finished = true;
    }

    pub fn pop(&mut self) -> Option<Line> {
        while self.is_finished || self.slots.len() > MAX_HELD {
            let slot = self.slots.pop_front()?;
            self.popped += 1;
            if slot.is_some() {
                return slot;
            }
        }
        None
    }
}
