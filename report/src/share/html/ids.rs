//! Numbers the sites, threads, locks and classes that waits mention, as coordinates of cubes.

use std::hash::Hash;

use evtrace_analysis::{Blame, Frame, Lock, Name, Stack, Tables, Thread, WaitKind, Waiter};
use evtrace_format::LockKind;
use rustc_hash::FxHashMap;

use super::cube::{Coordinates, Dimension, FIRST_NAMED, HANDOFF, OTHER, UNKNOWN};

/// Threads without a name can come by the million, and each for one wait.
const MOST_UNNAMED_THREADS: usize = 10_000;

/// A stack that ends at a locking frame. Only that frame keeps its line.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Site {
    Code {
        path: Stack,
        top: Frame,
        inferred: bool,
    },
    StandIn(&'static str),
}

/// Gives each distinct key an id, and remembers the first value that came with it.
pub struct Registry<K, V> {
    ids: FxHashMap<K, u32>,
    values: Vec<V>,
}

impl<K, V> Default for Registry<K, V> {
    fn default() -> Self {
        Self {
            ids: FxHashMap::default(),
            values: Vec::new(),
        }
    }
}

impl<K: Eq + Hash, V: Copy> Registry<K, V> {
    fn id(&mut self, key: K, value: V) -> u32 {
        *self.ids.entry(key).or_insert_with(|| {
            self.values.push(value);
            FIRST_NAMED + self.values.len() as u32 - 1
        })
    }

    fn find(&self, key: &K) -> Option<u32> {
        self.ids.get(key).copied()
    }

    /// What a named id stands for.
    pub fn value(&self, id: u32) -> V {
        self.values[(id - FIRST_NAMED) as usize]
    }
}

#[derive(Default)]
pub struct Ids {
    pub classes: Registry<(WaitKind, LockKind, Name), (WaitKind, Lock)>,
    pub locks: Registry<Lock, Lock>,
    pub sites: Registry<Site, Site>,
    /// By name, as in a report, or else by Java id. No thread stands for [`Blame::NOBODY`].
    pub threads: Registry<Option<Result<Name, u64>>, Option<Thread>>,
    unnamed_threads: usize,
}

impl Ids {
    /// The coordinates that all parts of a wait share.
    pub fn of_waiter(&mut self, waiter: &Waiter, tables: &Tables) -> Coordinates {
        let Waiter { kind, lock, .. } = *waiter;
        let info = tables.lock(lock);
        Coordinates::default()
            .with(
                Dimension::Class,
                self.classes.id((kind, info.kind, info.class), (kind, lock)),
            )
            .with(Dimension::Lock, self.locks.id(lock, lock))
            .with(Dimension::Waiter, self.site(waiter.stack, false, tables))
            .with(Dimension::WaiterThread, self.thread(waiter.thread))
    }

    /// A waiter's coordinates together with those of one part's blame.
    pub fn with_blame(
        &mut self,
        waiter: Coordinates,
        blame: &Blame,
        tables: &Tables,
    ) -> Coordinates {
        let (site, thread) = match blame {
            Blame::Holder(holder) => (
                self.site(holder.stack, holder.inferred, tables),
                self.thread(holder.thread),
            ),
            Blame::HandOff => (HANDOFF, HANDOFF),
            Blame::Unknown => (UNKNOWN, UNKNOWN),
            Blame::Nobody | Blame::Cpu => {
                let nobody = Site::StandIn(blame.stack().err().unwrap_or(Blame::NOBODY));
                (self.sites.id(nobody, nobody), self.threads.id(None, None))
            }
        };
        waiter
            .with(Dimension::Holder, site)
            .with(Dimension::HolderThread, thread)
    }

    fn site(&mut self, stack: Option<Stack>, inferred: bool, tables: &Tables) -> u32 {
        let site = match stack {
            Some(stack) => Site::Code {
                path: tables.path(stack),
                top: tables.top(stack),
                inferred,
            },
            None => Site::StandIn(Blame::NO_STACK),
        };
        self.sites.id(site, site)
    }

    fn thread(&mut self, thread: Thread) -> u32 {
        let key = Some(thread.name.ok_or(thread.id));
        match self.threads.find(&key) {
            Some(id) => id,
            None if thread.name.is_none() && self.unnamed_threads == MOST_UNNAMED_THREADS => OTHER,
            None => {
                self.unnamed_threads += usize::from(thread.name.is_none());
                self.threads.id(key, Some(thread))
            }
        }
    }
}
