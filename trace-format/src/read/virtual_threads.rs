//! The definitions of virtual threads, which come by the million. Their ids are neighbours, and they
//! have no names or numbered ones, so most take a bit each.

use rustc_hash::FxHashMap;

use crate::{ThreadId, split_number};

const PAGE_IDS: u64 = u64::BITS as u64;
/// What a run takes beyond its stem, with its share of the map and room for that to grow.
const RUN_BYTES: usize = 128;

/// The threads of one page whose names follow from their ids in one way.
#[derive(Clone, Debug)]
struct Run {
    members: u64,
    stem: Box<str>,
    /// What the number after the stem is above the id, if there is one.
    offset: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct VirtualThreads {
    pages: FxHashMap<u64, Vec<Run>>,
}

impl Run {
    fn has(&self, id: u64) -> bool {
        self.members >> (id % PAGE_IDS) & 1 == 1
    }

    fn name(&self, id: u64) -> String {
        match self.offset {
            Some(offset) => format!("{}{}", self.stem, id.wrapping_add(offset)),
            None => self.stem.to_string(),
        }
    }
}

impl VirtualThreads {
    pub fn contains(&self, id: ThreadId) -> bool {
        self.run_of(id.get()).is_some()
    }

    pub fn name(&self, id: ThreadId) -> Option<String> {
        Some(self.run_of(id.get())?.name(id.get()))
    }

    /// Every name, and an empty one if some thread has none. They may repeat.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.pages.iter().flat_map(|(page, runs)| {
            runs.iter().flat_map(move |run| {
                let ids = (0..PAGE_IDS).map(move |place| page * PAGE_IDS + place);
                let distinct = run.offset.map_or(1, |_| usize::MAX);
                (ids.filter(|&id| run.has(id)).take(distinct)).map(|id| run.name(id))
            })
        })
    }

    /// Adds a thread that is not known yet, and returns the memory that it took.
    pub fn insert(&mut self, id: ThreadId, name: &str) -> usize {
        let (id, (stem, number)) = (id.get(), split_number(name));
        let (members, offset) = (1 << (id % PAGE_IDS), number.map(|n| n.wrapping_sub(id)));
        let runs = self.pages.entry(id / PAGE_IDS).or_default();
        if let Some(run) = (runs.iter_mut()).find(|run| run.offset == offset && *run.stem == *stem)
        {
            run.members |= members;
            return 0;
        }
        runs.reserve_exact(1);
        runs.push(Run {
            members,
            stem: stem.into(),
            offset,
        });
        RUN_BYTES + stem.len()
    }

    fn run_of(&self, id: u64) -> Option<&Run> {
        let runs = self.pages.get(&(id / PAGE_IDS))?;
        runs.iter().find(|run| run.has(id))
    }
}
