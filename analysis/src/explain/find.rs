//! Picks the requests to explain, in one reading that keeps only the open spans and the best so far.

use std::cmp::Reverse;

use evtrace_format::{Definitions, Event, EventKind, Recording, TextId};
use rustc_hash::FxHashMap;

use super::ids::{Ids, names};
use super::stretches;
use crate::analyzer::FilterError;
use crate::filter::{Filter, Moment, Window};
use crate::pattern::Pattern;
use crate::spans::MOST_OPEN;

/// No more are explained at once.
pub const MOST_REQUESTS: usize = 1000;

/// Which requests are wanted.
#[derive(Clone, Debug)]
pub enum Target {
    /// The spans with this id.
    Id(String),
    /// This many of the longest spans.
    Slowest(usize),
    /// What the filter's threads did in its range, or in their piece of work at this moment.
    Thread(Option<Moment>),
}

/// A span, or a stretch of one thread's time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The span's name, or the thread's.
    pub name: String,
    /// Empty if it has none.
    pub id: String,
    /// When it began, on its recording's clock.
    pub start: u64,
    /// When it ended, or else the recording.
    pub end: u64,
    /// When it began, since the start of its recording.
    pub offset_ns: u64,
    /// When it began, since 1970.
    pub start_unix_ns: u64,
    /// The process that it ran in.
    pub pid: u32,
    /// Whether the recording ended first.
    pub is_open: bool,
    pub(super) recording: usize,
    pub(super) span: Option<u64>,
    pub(super) thread: u64,
    pub(super) last_thread: u64,
}

/// What a search has found.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// The longest first.
    pub requests: Vec<Request>,
    /// How many matched, including those that were too short to keep.
    pub matches: u64,
    /// How many spans there are.
    pub spans: u64,
    /// The name and the id of one of them.
    pub example: Option<(String, String)>,
    /// How many spans were forgotten, since too many were never closed.
    pub forgotten: u64,
}

struct Open {
    name: TextId,
    id: String,
    start: u64,
    thread: u64,
    /// Whether an earlier span with its id is open, of which it is a step.
    is_step: bool,
}

struct Finder<'a> {
    target: &'a Target,
    filter: &'a Filter,
    found: &'a mut Found,
    recording: usize,
    window: Window,
    ids: Ids,
    open: FxHashMap<u64, Open>,
    /// How many open spans have each id.
    sharing: FxHashMap<String, u32>,
}

impl Request {
    /// How long it took.
    pub fn duration_ns(&self) -> u64 {
        self.end - self.start
    }
}

impl Found {
    fn keep_longest(&mut self, most: usize) {
        self.requests
            .sort_by_key(|each| Reverse(each.duration_ns()));
        self.requests.truncate(most);
    }
}

/// Finds what `target` asks for, among the spans that have one of the filter's names and begin in its range.
pub fn find(
    recordings: Vec<Recording>,
    target: &Target,
    filter: &Filter,
) -> Result<Found, FilterError> {
    let (mut found, mut missing) = (Found::default(), Vec::new());
    for (index, mut recording) in recordings.into_iter().enumerate() {
        missing.push(match target {
            Target::Thread(at) => {
                stretches::find(&mut recording, index, filter, at.as_ref(), &mut found)
            }
            _ => Finder::read(&mut recording, index, target, filter, &mut found),
        });
        let header = recording.header();
        for request in (found.requests.iter_mut()).filter(|each| each.recording == index) {
            request.offset_ns = request.start.saturating_sub(header.start_ns);
            request.start_unix_ns = header.start_unix_ns.saturating_add(request.offset_ns);
            request.pid = header.pid;
        }
    }
    found.keep_longest(target.most());
    match missing.into_iter().min().flatten() {
        Some(marker) => Err(FilterError::NoMarker(marker)),
        None => Ok(found),
    }
}

impl Target {
    fn most(&self) -> usize {
        match *self {
            Self::Slowest(count) => count.min(MOST_REQUESTS),
            Self::Id(_) | Self::Thread(_) => MOST_REQUESTS,
        }
    }
}

impl Finder<'_> {
    /// Returns a marker that the filter needs and the recording lacks.
    fn read(
        recording: &mut Recording,
        index: usize,
        target: &Target,
        filter: &Filter,
        found: &mut Found,
    ) -> Option<String> {
        let mut finder = Finder {
            target,
            filter,
            found,
            recording: index,
            window: Window::new(filter, recording.header()),
            ids: Ids::default(),
            open: FxHashMap::default(),
            sharing: FxHashMap::default(),
        };
        while let (events @ [_, ..], definitions) = recording.next_events() {
            (events.iter()).for_each(|event| finder.feed(event, definitions));
        }
        let mut open: Vec<u64> = finder.open.keys().copied().collect();
        open.sort_unstable();
        let end = recording.outcome().end.0;
        for span in open {
            finder.end(span, end, None, recording.definitions());
        }
        finder.window.missing_marker().map(str::to_owned)
    }

    fn feed(&mut self, event: &Event, definitions: &Definitions) {
        let (time, thread) = (event.time.0, event.thread.map_or(0, |thread| thread.get()));
        let text = |id| definitions.text(id).unwrap_or_default();
        match event.kind {
            EventKind::Marker { name } => self.window.marker(text(name), time),
            EventKind::SpanId { span, id } => self.ids.add(span, id),
            EventKind::SpanBegin { span, name, id, .. } => {
                let id = self.ids.finish(span, id);
                self.found.spans += 1;
                (self.found.example).get_or_insert_with(|| (text(name).to_owned(), id.clone()));
                let is_other = matches!(self.target, Target::Id(typed) if !names(typed, &id));
                if !is_other && self.window.contains(time) {
                    self.begin(span, name, id, time, thread);
                }
            }
            EventKind::SpanName { span, name } => {
                self.open.entry(span).and_modify(|open| open.name = name);
            }
            EventKind::SpanEnd { span } => self.end(span, time, Some(thread), definitions),
            _ => {}
        }
    }

    fn begin(&mut self, span: u64, name: TextId, id: String, start: u64, thread: u64) {
        if self.open.len() == MOST_OPEN {
            self.found.forgotten += MOST_OPEN as u64;
            self.open.clear();
            self.sharing.clear();
        }
        let sharing = self.sharing.entry(id.clone()).or_default();
        *sharing += 1;
        let open = Open {
            name,
            is_step: *sharing > 1 && !id.is_empty(),
            id,
            start,
            thread,
        };
        self.open.insert(span, open);
    }

    fn end(&mut self, span: u64, end: u64, thread: Option<u64>, definitions: &Definitions) {
        let Some(open) = self.open.remove(&span) else {
            return;
        };
        match self.sharing.get_mut(&open.id) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(self.sharing.remove(&open.id)),
        }
        let name = definitions.text(open.name).unwrap_or_default();
        let is_wanted = match &self.filter.spans[..] {
            [] => !open.is_step,
            patterns => Pattern::selects(patterns, name),
        };
        if !is_wanted {
            return;
        }
        self.found.matches += 1;
        self.found.requests.push(Request {
            name: name.to_owned(),
            id: open.id,
            start: open.start,
            end: end.max(open.start),
            is_open: thread.is_none(),
            recording: self.recording,
            span: Some(span),
            thread: open.thread,
            last_thread: thread.unwrap_or(open.thread),
            ..Request::default()
        });
        if self.found.requests.len() > 2 * self.target.most() {
            self.found.keep_longest(self.target.most());
        }
    }
}
