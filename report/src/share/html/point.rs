//! What blocked time is told apart by.

use serde::Serialize;

/// The id, in every dimension, of what has no name on the page.
pub const OTHER: u32 = 0;

/// One thing that blocked time is told apart by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Dimension {
    /// One way to wait for locks that a report lists as one.
    Group,
    Lock,
    Holder,
    Waiter,
    HolderThread,
    WaiterThread,
    /// A bin of the histogram of waits.
    Bin,
}

impl Dimension {
    /// Whether it can differ between the parts of one wait.
    pub fn is_of_holder(self) -> bool {
        matches!(self, Self::Holder | Self::HolderThread)
    }
}

/// An id for each [`Dimension`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    pub group: u32,
    pub lock: u32,
    pub holder: u32,
    pub waiter: u32,
    pub holder_thread: u64,
    pub waiter_thread: u64,
    pub bin: u32,
}

impl Point {
    pub fn get(&self, dimension: Dimension) -> u64 {
        match dimension {
            Dimension::Group => self.group.into(),
            Dimension::Lock => self.lock.into(),
            Dimension::Holder => self.holder.into(),
            Dimension::Waiter => self.waiter.into(),
            Dimension::HolderThread => self.holder_thread,
            Dimension::WaiterThread => self.waiter_thread,
            Dimension::Bin => self.bin.into(),
        }
    }

    /// The same with another id, which [`Self::get`] has given, in one dimension.
    pub fn with(mut self, dimension: Dimension, id: u64) -> Self {
        match dimension {
            Dimension::Group => self.group = id as u32,
            Dimension::Lock => self.lock = id as u32,
            Dimension::Holder => self.holder = id as u32,
            Dimension::Waiter => self.waiter = id as u32,
            Dimension::HolderThread => self.holder_thread = id,
            Dimension::WaiterThread => self.waiter_thread = id,
            Dimension::Bin => self.bin = id as u32,
        }
        self
    }
}

/// A wait as the page keeps it. Its times are on the page's axis.
#[derive(Clone, Debug, Default)]
pub struct KeptWait {
    /// Its place among all waits.
    pub number: u64,
    /// The ids that its parts have in common.
    pub at: Point,
    pub start: u64,
    pub end: u64,
    pub blocked_ns: u64,
    pub open: bool,
    pub parts: Vec<KeptPart>,
}

/// A share of a [`KeptWait`].
#[derive(Clone, Copy, Debug)]
pub struct KeptPart {
    pub holder: u32,
    pub holder_thread: u64,
    pub start: u64,
    pub end: u64,
    pub ns: u64,
}

impl KeptWait {
    /// Appends a part, or lengthens the last one if this goes on from it.
    pub fn push(&mut self, part: KeptPart) {
        let is_solid = |part: &KeptPart| part.ns == part.end - part.start;
        match self.parts.last_mut() {
            Some(last)
                if (last.holder, last.holder_thread, last.end)
                    == (part.holder, part.holder_thread, part.start)
                    && is_solid(last)
                    && is_solid(&part) =>
            {
                last.end = part.end;
                last.ns += part.ns;
            }
            _ => self.parts.push(part),
        }
    }

    /// The ids of one of its parts.
    pub fn point_of(&self, part: &KeptPart) -> Point {
        Point {
            holder: part.holder,
            holder_thread: part.holder_thread,
            ..self.at
        }
    }

    /// The room that it takes in the page, in parts. Its own fields take as much as two.
    pub fn size(&self) -> usize {
        2 + self.parts.len()
    }
}
