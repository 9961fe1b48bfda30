//! Finds requests where there are no spans: a thread's time in a range, or from the end of one of
//! its waits for work to the beginning of the next.

use evtrace_format::{EventKind, Recording};
use rustc_hash::FxHashMap;

use super::evidence::is_for_work;
use super::find::{Found, Request};
use crate::analyzer::Analyzer;
use crate::filter::{Filter, Moment, Window};
use crate::pattern::Pattern;
use crate::tables::{Tables, Thread};
use crate::wait::{Sink, Wait};

struct Stretches {
    /// Its start is the moment that was asked for, if one was.
    window: Window,
    is_moment: bool,
    by_thread: FxHashMap<u64, (Thread, u64, u64)>,
}

impl Sink for Stretches {
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        if let Some((_, start, end)) = self.by_thread.get_mut(&wait.waiter.thread.id)
            && self.is_moment
            && is_for_work(&wait.waiter, tables)
        {
            let (from, to) = match self.window.ends()[0] {
                moment if wait.end <= moment => (wait.end, u64::MAX),
                moment if moment <= wait.start => (0, wait.start),
                _ => (wait.start, wait.end),
            };
            (*start, *end) = (from.max(*start), to.min(*end));
        }
    }

    fn takes_sums(&self) -> bool {
        true
    }
}

/// Returns a marker that is needed and that the recording lacks.
pub(super) fn find(
    recording: &mut Recording,
    index: usize,
    filter: &Filter,
    at: Option<&Moment>,
    found: &mut Found,
) -> Option<String> {
    let range = Filter {
        from: at.or(filter.from.as_ref()).cloned(),
        ..filter.clone()
    };
    let stretches = Stretches {
        window: Window::new(&range, recording.header()),
        is_moment: at.is_some(),
        by_thread: FxHashMap::default(),
    };
    let mut analyzer = Analyzer::new(Filter::default(), stretches).with_idle_waits();
    analyzer.begin(recording.header());
    let mut rejected = None;
    while let (events @ [_, ..], definitions) = recording.next_events() {
        for event in events {
            let time = event.time.0;
            if let EventKind::Marker { name } = event.kind {
                let name = definitions.text(name).unwrap_or_default();
                analyzer.sink_mut().window.marker(name, time);
            }
            let thread = event.thread.map(|id| analyzer.thread(id, definitions));
            if let Some(thread) = thread.filter(|&thread| rejected != Some(thread)) {
                let is_wanted = analyzer.sink().by_thread.contains_key(&thread.id)
                    || Pattern::selects(&filter.threads, &analyzer.tables().thread_name(thread));
                if is_wanted {
                    let by_thread = &mut analyzer.sink_mut().by_thread;
                    let known = by_thread.entry(thread.id);
                    let (_, _, end) = known.or_insert((thread, time, u64::MAX));
                    if event.kind == EventKind::ThreadExit {
                        *end = time.min(*end);
                    }
                } else {
                    rejected = Some(thread);
                }
            }
            analyzer.feed(event, definitions);
        }
    }
    analyzer.end(&recording.outcome());

    let Stretches {
        window, by_thread, ..
    } = analyzer.sink();
    let mut threads: Vec<_> = by_thread.values().copied().collect();
    threads.sort_unstable();
    let name = |thread: Thread| analyzer.tables().thread_name(thread);
    // The pattern `main` also matches `main-worker`.
    let is_exact =
        |thread: Thread| (filter.threads.iter()).any(|each| each.as_str() == name(thread));
    if threads.iter().any(|&(thread, ..)| is_exact(thread)) {
        threads.retain(|&(thread, ..)| is_exact(thread));
    }
    for (thread, start, end) in threads {
        let end = end.min(analyzer.now());
        let stretch = match at {
            Some(_) => Some((start, end)).filter(|_| (start..=end).contains(&window.ends()[0])),
            None => window.clip(start, end),
        };
        if let Some((start, end)) = stretch {
            found.matches += 1;
            found.requests.push(Request {
                name: name(thread).into_owned(),
                start,
                end,
                recording: index,
                thread: thread.id,
                last_thread: thread.id,
                ..Request::default()
            });
        }
    }
    window.missing_marker().map(str::to_owned)
}
