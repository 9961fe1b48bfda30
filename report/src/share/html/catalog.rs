//! The page's tables of names. The heaviest ids get an entry while there is room; the rest is `[other]`.

use std::cmp::Reverse;

use evtrace_analysis::Tables;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::ids::{Ids, Who};
use super::point::{Dimension, OTHER};
use super::sites::Sites;
use crate::share::wording::OTHER_KEY;
use crate::terminal;

/// The text that each of the tables of threads, locks and groups may have: some 20,000 names.
const NAME_BYTES: usize = 600_000;

/// The kinds of ids. Holders and waiters share their tables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Table {
    Groups,
    Locks,
    Sites,
    Threads,
}

impl Table {
    fn of(dimension: Dimension) -> Option<Self> {
        match dimension {
            Dimension::Group => Some(Self::Groups),
            Dimension::Lock => Some(Self::Locks),
            Dimension::Holder | Dimension::Waiter => Some(Self::Sites),
            Dimension::HolderThread | Dimension::WaiterThread => Some(Self::Threads),
            Dimension::Bin => None,
        }
    }
}

/// How much each id matters.
#[derive(Default)]
pub struct Weights(FxHashMap<(Table, u64), u64>);

impl Weights {
    pub fn add(&mut self, dimension: Dimension, id: u64, ns: u64) {
        if let Some(table) = Table::of(dimension) {
            let weight = self.0.entry((table, id)).or_default();
            *weight = weight.saturating_add(ns);
        }
    }

    fn heaviest_first(&self, table: Table) -> Vec<u64> {
        let own = self
            .0
            .iter()
            .filter(|&(&(of, id), _)| of == table && id != u64::from(OTHER));
        let mut ranked: Vec<_> = own.map(|(&(_, id), &ns)| (Reverse(ns), id)).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, id)| id).collect()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Catalog {
    #[serde(flatten)]
    sites: Sites,
    threads: Vec<String>,
    /// The entries of `threads` that are keys of time without a holder.
    holderless_threads: Vec<u32>,
    locks: Vec<String>,
    groups: Vec<GroupEntry>,
    /// The id of each entry after the first.
    #[serde(skip)]
    ids: FxHashMap<Table, Vec<u64>>,
    #[serde(skip)]
    entries: FxHashMap<(Table, u64), u32>,
    #[serde(skip)]
    is_short: bool,
}

#[derive(Serialize)]
struct GroupEntry {
    /// Groups of one family differ only in `kind`.
    family: u32,
    name: String,
    locks: u64,
    class: String,
    kind: &'static str,
}

impl Catalog {
    pub fn new(ids: &Ids, weights: &Weights, tables: &Tables) -> Self {
        let mut catalog = Self {
            sites: Sites::new(),
            threads: vec![OTHER_KEY.to_owned()],
            holderless_threads: Vec::new(),
            locks: vec![OTHER_KEY.to_owned()],
            groups: vec![GroupEntry {
                family: OTHER,
                name: OTHER_KEY.to_owned(),
                locks: 1,
                class: OTHER_KEY.to_owned(),
                kind: OTHER_KEY,
            }],
            ids: FxHashMap::default(),
            entries: FxHashMap::default(),
            is_short: false,
        };
        let families = ids.families(tables);
        catalog.fill(Table::Sites, weights, |catalog, id| {
            catalog.sites.add(ids.site(id), tables)
        });
        catalog.fill_names(Table::Threads, weights, |catalog, id| {
            let name = terminal::name(&match ids.thread(id) {
                Who::Named(name) => tables.name(name),
                Who::Unnamed(thread) => tables.thread_name(thread),
                Who::Holderless(key) => {
                    catalog
                        .holderless_threads
                        .push(catalog.threads.len() as u32);
                    key.into()
                }
            });
            catalog.threads.push(name.clone());
            name.len()
        });
        catalog.fill_names(Table::Locks, weights, |catalog, id| {
            let name = terminal::name(&tables.lock_key(ids.lock(id)));
            catalog.locks.push(name.clone());
            name.len()
        });
        catalog.fill_names(Table::Groups, weights, |catalog, id| {
            let (family, kind) = ids.group(id);
            let members = families[&family];
            let entry = GroupEntry {
                family,
                name: terminal::name(&tables.lock_name(members.worst)),
                locks: members.locks,
                class: terminal::name(&tables.lock_class(members.worst)),
                kind: kind.as_str(),
            };
            let bytes = entry.name.len();
            catalog.groups.push(entry);
            bytes
        });
        catalog
    }

    /// Whether some name or frame had no room.
    pub fn has_other(&self) -> bool {
        self.is_short || self.sites.is_full()
    }

    /// The entry that stands for an id.
    pub fn entry(&self, dimension: Dimension, id: u64) -> u64 {
        Table::of(dimension).map_or(id, |table| {
            self.entries
                .get(&(table, id))
                .copied()
                .unwrap_or(OTHER)
                .into()
        })
    }

    /// The id of each entry of a dimension's table.
    pub fn ids(&self, dimension: Dimension) -> impl Iterator<Item = Option<u64>> {
        let named = Table::of(dimension)
            .into_iter()
            .flat_map(|table| &self.ids[&table]);
        std::iter::once(None).chain(named.map(|&id| Some(id)))
    }

    /// Offers `add` the ids of a table, the heaviest first, until it has no room for one.
    fn fill(
        &mut self,
        table: Table,
        weights: &Weights,
        mut add: impl FnMut(&mut Self, u64) -> bool,
    ) {
        let mut ids = weights.heaviest_first(table);
        let named = ids.iter().take_while(|&&id| add(self, id)).count();
        self.is_short |= named < ids.len();
        ids.truncate(named);
        self.entries
            .extend(ids.iter().map(|&id| (table, id)).zip(OTHER + 1..));
        self.ids.insert(table, ids);
    }

    /// The same for a table of names, where `add` returns the length of one.
    fn fill_names(
        &mut self,
        table: Table,
        weights: &Weights,
        add: impl Fn(&mut Self, u64) -> usize,
    ) {
        let mut bytes = 0;
        self.fill(table, weights, |catalog, id| {
            let has_room = bytes < NAME_BYTES;
            if has_room {
                bytes += add(catalog, id);
            }
            has_room
        });
    }
}
