//! The page's tables of names. The heaviest ids get an entry while there is room; the rest is `[other]`.

use std::cmp::Reverse;

use evtrace_analysis::{Blame, Tables};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::cube::{Dimension, FIRST_NAMED, OTHER};
use super::ids::{Ids, Site};
use crate::share::wording;
use crate::terminal;

/// The names of the ids below [`FIRST_NAMED`].
const RESERVED: [&str; FIRST_NAMED as usize] = ["[other]", Blame::HAND_OFF, Blame::UNKNOWN];

const STACK_BYTES: usize = 1_200_000;
/// Once whole stacks have used up their room, sites keep just their locking frame.
const LOCKING_FRAME_BYTES: usize = 300_000;
const THREAD_BYTES: usize = 100_000;
const LOCK_BYTES: usize = 50_000;
const CLASS_BYTES: usize = 50_000;

/// Blocked time by id.
pub type Weights = FxHashMap<u32, u64>;

/// The kinds of ids. Holders and waiters share their tables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Table {
    Classes,
    Locks,
    Sites,
    Threads,
}

impl Table {
    pub fn of(dimension: Dimension) -> Option<Self> {
        match dimension {
            Dimension::Class => Some(Self::Classes),
            Dimension::Lock => Some(Self::Locks),
            Dimension::Holder | Dimension::Waiter => Some(Self::Sites),
            Dimension::HolderThread | Dimension::WaiterThread => Some(Self::Threads),
            Dimension::Bin => None,
        }
    }
}

#[derive(Default, Serialize)]
pub struct Catalog {
    frames: Vec<String>,
    sites: Vec<SiteEntry>,
    threads: Vec<String>,
    classes: Vec<ClassEntry>,
    locks: Vec<String>,
    #[serde(skip)]
    frame_indexes: FxHashMap<String, u32>,
    /// The entry of each id that has one.
    #[serde(skip)]
    entries: FxHashMap<(Table, u32), u32>,
}

#[derive(Serialize)]
struct SiteEntry {
    frames: Vec<u32>,
    place: String,
    inferred: bool,
}

#[derive(Serialize)]
struct ClassEntry {
    name: String,
    kind: &'static str,
}

impl Catalog {
    pub fn new(ids: &Ids, weights: &FxHashMap<Table, Weights>, tables: &Tables) -> Self {
        let mut catalog = Self::default();
        for name in RESERVED {
            let frames = vec![catalog.frame(name.to_owned(), &mut 0)];
            catalog.sites.push(SiteEntry {
                frames,
                place: String::new(),
                inferred: false,
            });
            catalog.threads.push(name.to_owned());
            catalog.classes.push(ClassEntry {
                name: name.to_owned(),
                kind: name,
            });
            catalog.locks.push(name.to_owned());
        }
        let ranked = |table| heaviest_first(weights.get(&table));

        let thread = |id| {
            let name = ids
                .threads
                .value(id)
                .map_or(Blame::NOBODY.into(), |thread| tables.thread_name(thread));
            terminal::name(&name)
        };
        let lock = |id| terminal::name(&tables.lock_key(ids.locks.value(id)));
        let class = |id| {
            let (kind, lock) = ids.classes.value(id);
            ClassEntry {
                name: terminal::name(&tables.lock_class(lock)),
                kind: kind.as_str(),
            }
        };
        let entered = [
            (
                Table::Threads,
                fill(
                    &mut catalog.threads,
                    ranked(Table::Threads),
                    THREAD_BYTES,
                    thread,
                ),
            ),
            (
                Table::Locks,
                fill(&mut catalog.locks, ranked(Table::Locks), LOCK_BYTES, lock),
            ),
            (
                Table::Classes,
                fill(
                    &mut catalog.classes,
                    ranked(Table::Classes),
                    CLASS_BYTES,
                    class,
                ),
            ),
            (
                Table::Sites,
                catalog.fill_sites(ranked(Table::Sites), ids, tables),
            ),
        ];
        for (table, ids) in entered {
            catalog
                .entries
                .extend(ids.into_iter().map(|id| (table, id)).zip(FIRST_NAMED..));
        }
        catalog
    }

    /// The entry that stands for an id.
    pub fn entry(&self, dimension: Dimension, id: u32) -> u32 {
        match Table::of(dimension) {
            Some(table) if id >= FIRST_NAMED => {
                self.entries.get(&(table, id)).copied().unwrap_or(OTHER)
            }
            _ => id,
        }
    }

    /// The index of a frame, by a name that is fit for one line.
    pub fn frame_index(&self, name: &str) -> u32 {
        self.frame_indexes.get(name).copied().unwrap_or(OTHER)
    }

    fn fill_sites(&mut self, mut ranked: Vec<u32>, ids: &Ids, tables: &Tables) -> Vec<u32> {
        let mut bytes = 0;
        ranked.retain(|&id| {
            let has_room = bytes < STACK_BYTES + LOCKING_FRAME_BYTES;
            if has_room {
                let entry = self.site_entry(ids.sites.value(id), tables, &mut bytes);
                bytes += json_size(&entry);
                self.sites.push(entry);
            }
            has_room
        });
        ranked
    }

    fn site_entry(&mut self, site: Site, tables: &Tables, bytes: &mut usize) -> SiteEntry {
        let (path, top, inferred) = match site {
            Site::Code {
                path,
                top,
                inferred,
            } => (path, top, inferred),
            Site::StandIn(name) => {
                return SiteEntry {
                    frames: vec![self.frame(name.to_owned(), bytes)],
                    place: String::new(),
                    inferred: false,
                };
            }
        };
        let mut frames = Vec::new();
        for prefix in tables.prefixes(path) {
            if *bytes >= STACK_BYTES && !frames.is_empty() {
                frames.push(OTHER);
                break;
            }
            frames.push(self.frame(
                terminal::name(&tables.top_method(prefix).to_string()),
                bytes,
            ));
        }
        frames.reverse();
        let place =
            terminal::shorten(&terminal::escape(&wording::place(top, tables)), 100).into_owned();
        SiteEntry {
            frames,
            place,
            inferred,
        }
    }

    fn frame(&mut self, name: String, bytes: &mut usize) -> u32 {
        *self.frame_indexes.entry(name).or_insert_with_key(|name| {
            *bytes += json_size(name);
            self.frames.push(name.clone());
            self.frames.len() as u32 - 1
        })
    }
}

fn heaviest_first(weights: Option<&Weights>) -> Vec<u32> {
    let mut ranked: Vec<_> = weights
        .into_iter()
        .flatten()
        .filter(|&(&id, _)| id >= FIRST_NAMED)
        .collect();
    ranked.sort_unstable_by_key(|&(id, weight)| (Reverse(weight), id));
    ranked.into_iter().map(|(&id, _)| id).collect()
}

/// Adds entries for as many ids as fit, and returns those ids.
fn fill<T: Serialize>(
    table: &mut Vec<T>,
    mut ids: Vec<u32>,
    room: usize,
    entry: impl Fn(u32) -> T,
) -> Vec<u32> {
    let mut bytes = 0;
    table.extend(ids.iter().map(|&id| entry(id)).take_while(|entry| {
        bytes += json_size(entry);
        bytes <= room
    }));
    ids.truncate(table.len() - RESERVED.len());
    ids
}

fn json_size(value: &impl Serialize) -> usize {
    super::data::inline_json(value).len() + 1
}
