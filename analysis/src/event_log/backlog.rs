//! Holds lines back, so that a line which is known only later can still stand at its own time.
//!
//! A park is the last of its acquisition only if the thread's next event is not another such park.

use std::collections::VecDeque;

use super::Line;

/// With this many lines behind it, an open place is given up, to keep memory bounded.
const MAX_HELD: usize = 1 << 16;

/// A place among the lines that is kept open.
#[derive(Clone, Copy)]
pub(super) struct Place(u64);

enum Slot {
    Line(Line),
    Open,
    Unused,
}

#[derive(Default)]
pub(super) struct Backlog {
    slots: VecDeque<Slot>,
    popped: u64,
}

impl Backlog {
    pub fn push(&mut self, line: Line) {
        self.slots.push_back(Slot::Line(line));
    }

    pub fn keep_place(&mut self) -> Place {
        self.slots.push_back(Slot::Open);
        Place(self.popped + self.slots.len() as u64 - 1)
    }

    /// Puts `line` in `place`, or gives it back if the place has been given up.
    pub fn fill(&mut self, place: Place, line: Line) -> Result<(), Line> {
        match self.slot(place) {
            Some(slot) => *slot = Slot::Line(line),
            None => return Err(line),
        }
        Ok(())
    }

    pub fn cancel(&mut self, place: Place) {
        if let Some(slot) = self.slot(place) {
            *slot = Slot::Unused;
        }
    }

    fn slot(&mut self, place: Place) -> Option<&mut Slot> {
        self.slots
            .get_mut(place.0.checked_sub(self.popped)? as usize)
    }

    pub fn pop(&mut self) -> Option<Line> {
        loop {
            if matches!(self.slots.front()?, Slot::Open) && self.slots.len() <= MAX_HELD {
                return None;
            }
            self.popped += 1;
            if let Slot::Line(line) = self.slots.pop_front()? {
                return Some(line);
            }
        }
    }
}
