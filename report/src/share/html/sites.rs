//! The page's table of stacks, as one tree so that they share their roots.

use evtrace_analysis::{Blame, Holder, Method, Stack, Tables, Thread};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::ids::Site;
use super::point::OTHER;
use crate::share::wording::{self, OTHER_KEY};
use crate::terminal;

/// The text that whole stacks may take, which compresses to a quarter or less.
const STACK_BYTES: usize = 5_000_000;
/// After that, sites keep just their locking frame.
const LOCKING_FRAME_BYTES: usize = 1_000_000;
/// What a node and a site take as text, apart from their names.
const NODE_BYTES: usize = 12;
const SITE_BYTES: usize = 60;
const LONGEST_PLACE: usize = 100;
/// A cause depends only on the stacks.
const ANY_THREAD: Thread = Thread {
    id: 0,
    name: None,
    is_virtual: false,
};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sites {
    frames: Vec<String>,
    /// The frames that are the application's.
    app_frames: Vec<u32>,
    /// For each node of the tree: how many nodes before it its caller is, or 0; and its frame.
    callers: Vec<u32>,
    callees: Vec<u32>,
    sites: Vec<SiteEntry>,
    #[serde(skip)]
    frame_of: FxHashMap<Result<Method, &'static str>, u32>,
    #[serde(skip)]
    node_of: FxHashMap<(Option<u32>, u32), u32>,
    #[serde(skip)]
    bytes: usize,
}

#[derive(Serialize)]
struct SiteEntry {
    /// The nodes of its locking frame, and of the innermost frame of what it was doing.
    locking: u32,
    doing: u32,
    /// The frame that a finding would name.
    cause: u32,
    place: String,
    inferred: bool,
    holderless: bool,
}

impl Sites {
    /// A table with only `[other]`.
    pub fn new() -> Self {
        let mut sites = Self::default();
        sites.add_key(OTHER_KEY, false);
        sites
    }

    /// Whether further sites lose their callers.
    pub fn is_full(&self) -> bool {
        self.bytes >= STACK_BYTES
    }

    /// Adds a site, or returns false if there is no room.
    pub fn add(&mut self, site: Site, tables: &Tables) -> bool {
        if self.bytes >= STACK_BYTES + LOCKING_FRAME_BYTES {
            return false;
        }
        match site {
            Site::Holderless(key) => self.add_key(key, true),
            Site::NoStack => self.add_key(Blame::NO_STACK, false),
            Site::Code {
                path,
                locking,
                inferred,
                doing,
            } => {
                let holder = Holder {
                    thread: ANY_THREAD,
                    stack: Some(path),
                    inferred,
                    doing,
                    cause: None,
                };
                let cause = self.method(
                    tables.top(tables.cause_of(&holder).unwrap_or(path)).method,
                    tables,
                );
                let (locking_node, doing) = if !self.is_full() {
                    self.add_stacks(path, doing, tables)
                } else {
                    let frame = self.method(locking.method, tables);
                    let node = self.node(Some(OTHER), frame);
                    (node, node)
                };
                let place = terminal::escape(&wording::place(locking, tables)).into_owned();
                self.push(SiteEntry {
                    locking: locking_node,
                    doing,
                    cause,
                    place: terminal::shorten(&place, LONGEST_PLACE).into_owned(),
                    inferred,
                    holderless: false,
                });
            }
        }
        true
    }

    /// A holder may have returned from its locking frame, as from a pool's `borrow`. Then the frames
    /// in which `doing` departs from `path` still go above it.
    fn add_stacks(&mut self, path: Stack, doing: Option<Stack>, tables: &Tables) -> (u32, u32) {
        let (below, whole) = (
            tables.frames(path),
            doing.map(|doing| tables.frames(doing)).unwrap_or_default(),
        );
        let common = below.iter().zip(&whole).take_while(|(a, b)| a == b).count();
        let mut node = None;
        let [locking, doing] = [&below[..], &whole[common..]].map(|frames| {
            for frame in frames {
                let frame = self.method(frame.method, tables);
                node = Some(self.node(node, frame));
            }
            node.unwrap_or(OTHER)
        });
        (locking, doing)
    }

    fn add_key(&mut self, key: &'static str, holderless: bool) {
        let frame = self.frame(Err(key), || (key.to_owned(), false));
        let node = self.node(None, frame);
        self.push(SiteEntry {
            locking: node,
            doing: node,
            cause: frame,
            place: String::new(),
            inferred: false,
            holderless,
        });
    }

    fn push(&mut self, entry: SiteEntry) {
        self.bytes += SITE_BYTES + entry.place.len();
        self.sites.push(entry);
    }

    fn node(&mut self, caller: Option<u32>, frame: u32) -> u32 {
        *self.node_of.entry((caller, frame)).or_insert_with(|| {
            let node = self.callers.len() as u32;
            self.bytes += NODE_BYTES;
            self.callers.push(caller.map_or(0, |caller| node - caller));
            self.callees.push(frame);
            node
        })
    }

    fn method(&mut self, method: Method, tables: &Tables) -> u32 {
        self.frame(Ok(method), || {
            let name = terminal::name(&tables.method(method).to_string());
            (name, tables.is_app(method))
        })
    }

    /// `describe` gives the name, and whether the frame is the application's.
    fn frame(
        &mut self,
        key: Result<Method, &'static str>,
        describe: impl FnOnce() -> (String, bool),
    ) -> u32 {
        *self.frame_of.entry(key).or_insert_with(|| {
            let (frame, (name, is_app)) = (self.frames.len() as u32, describe());
            self.bytes += name.len();
            self.frames.push(name);
            self.app_frames.extend(is_app.then_some(frame));
            frame
        })
    }
}
