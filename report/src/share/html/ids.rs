//! Numbers the sites, threads and locks that waits mention.

use std::hash::Hash;

use evtrace_analysis::{Blame, Frame, Lock, Stack, Tables, Thread, ThreadName, WaitKind, Waiter};
use rustc_hash::FxHashMap;

use super::point::{OTHER, Point};

/// Threads without a name can come by the million, so nothing is kept for one: its id is its Java
/// id under these flags.
const UNNAMED: u64 = 1 << 63;
const VIRTUAL: u64 = 1 << 62;

/// Where a thread held a lock or waited for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Site {
    /// The stacks are without lines.
    Code {
        path: Stack,
        locking: Frame,
        inferred: bool,
        doing: Option<Stack>,
    },
    /// A thread whose stack was not seen.
    NoStack,
    /// The key of time that goes to no thread.
    Holderless(&'static str),
}

/// Who a thread id stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Who {
    /// Threads of one name are one, as in a report.
    Named(ThreadName),
    Unnamed(Thread),
    Holderless(&'static str),
}

/// Gives each distinct value an id, from 1.
pub struct Registry<T> {
    ids: FxHashMap<T, u32>,
    values: Vec<T>,
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self {
            ids: FxHashMap::default(),
            values: Vec::new(),
        }
    }
}

impl<T: Clone + Eq + Hash> Registry<T> {
    pub fn id(&mut self, value: T) -> u32 {
        *self.ids.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32
        })
    }

    pub fn value(&self, id: u64) -> T {
        self.values[id as usize - 1].clone()
    }
}

/// Locks that a report lists as one.
#[derive(Clone, Copy)]
pub struct Family {
    /// The one with the most waiting.
    pub worst: Lock,
    pub locks: u64,
}

/// The number of a lock's [`Family`], from 1.
pub fn family_of(lock: Lock, tables: &Tables) -> u32 {
    tables.lock(lock).family.map_or(OTHER, |family| family + 1)
}

#[derive(Default)]
pub struct Ids {
    locks: Registry<Lock>,
    groups: Registry<(u32, WaitKind)>,
    sites: Registry<Site>,
    threads: Registry<Who>,
}

impl Ids {
    /// The ids that all parts of a wait share.
    pub fn of_waiter(&mut self, waiter: &Waiter, tables: &Tables) -> Point {
        Point {
            group: self
                .groups
                .id((family_of(waiter.lock, tables), waiter.kind)),
            lock: self.locks.id(waiter.lock),
            waiter: self.sites.id(Site::new(waiter.stack, false, None, tables)),
            waiter_thread: self.thread_id(waiter.thread),
            ..Point::default()
        }
    }

    /// The holder's site and thread.
    pub fn of_blame(&mut self, blame: &Blame, tables: &Tables) -> (u32, u64) {
        match (blame.holder(), blame.stack()) {
            (None, Err(key)) => (
                self.sites.id(Site::Holderless(key)),
                self.threads.id(Who::Holderless(key)).into(),
            ),
            (holder, stack) => {
                let (inferred, doing) =
                    holder.map_or((false, None), |holder| (holder.inferred, holder.doing));
                (
                    self.sites
                        .id(Site::new(stack.ok(), inferred, doing, tables)),
                    holder.map_or(0, |holder| self.thread_id(holder.thread)),
                )
            }
        }
    }

    pub fn site(&self, id: u64) -> Site {
        self.sites.value(id)
    }

    pub fn lock(&self, id: u64) -> Lock {
        self.locks.value(id)
    }

    /// A group's family, and its way to wait.
    pub fn group(&self, id: u64) -> (u32, WaitKind) {
        self.groups.value(id)
    }

    pub fn thread(&self, id: u64) -> Who {
        if id & UNNAMED == 0 {
            return self.threads.value(id);
        }
        Who::Unnamed(Thread {
            id: id & !(UNNAMED | VIRTUAL),
            name: None,
            is_virtual: id & VIRTUAL != 0,
        })
    }

    /// Each family by its id, once all waits have come.
    pub fn families(&self, tables: &Tables) -> FxHashMap<u32, Family> {
        let mut families = FxHashMap::default();
        for &lock in &self.locks.values {
            let family = families.entry(family_of(lock, tables)).or_insert(Family {
                worst: lock,
                locks: 0,
            });
            family.locks += 1;
            if tables.lock(lock).blocked_ns > tables.lock(family.worst).blocked_ns {
                family.worst = lock;
            }
        }
        families
    }

    fn thread_id(&mut self, thread: Thread) -> u64 {
        match thread.name {
            Some(name) => self.threads.id(Who::Named(name)).into(),
            None if thread.is_virtual => thread.id | UNNAMED | VIRTUAL,
            None => thread.id | UNNAMED,
        }
    }
}

impl Site {
    fn new(stack: Option<Stack>, inferred: bool, doing: Option<Stack>, tables: &Tables) -> Self {
        stack.map_or(Self::NoStack, |stack| {
            let path = tables.path(stack);
            Self::Code {
                path,
                locking: tables.top(stack),
                inferred,
                doing: doing
                    .map(|doing| tables.path(doing))
                    .filter(|&doing| doing != path),
            }
        })
    }
}
