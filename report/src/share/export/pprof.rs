//! A gzipped pprof profile of a whole analysis.

use std::cmp::Reverse;
use std::io::{self, Write};

use evtrace_analysis::{
    Analysis, Lock, Method, Sink, Stack, Tables, Thread, ThreadName, Wait, WaitKind,
};
use rustc_hash::FxHashMap;

use super::{ProfileBuilder, largest_part, portable_labels, stand_in};
use super::{Side, activity};

/// Sums blocked time by stack, thread and lock.
pub struct Pprof {
    side: Side,
    samples: FxHashMap<SampleKey, Values>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct SampleKey {
    stack: Result<Stack, &'static str>,
    thread: Option<ThreadLabel>,
    doing: Option<Method>,
    lock: Lock,
    kind: WaitKind,
}

/// Threads without a name share a label, since there can be millions of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum ThreadLabel {
    Named(ThreadName),
    Unnamed,
}

#[derive(Default)]
struct Values {
    contentions: u64,
    delay_ns: u64,
}

impl Pprof {
    /// An empty profile of one side's stacks.
    pub fn new(side: Side) -> Self {
        Self {
            side,
            samples: FxHashMap::default(),
        }
    }

    /// Writes the profile.
    pub fn write(&self, analysis: &Analysis, out: &mut impl Write) -> io::Result<()> {
        let Analysis { tables, summary } = analysis;
        let mut builder = ProfileBuilder::default();
        let mut samples: Vec<_> = self.samples.iter().collect();
        samples.sort_unstable_by_key(|&(key, values)| (Reverse(values.delay_ns), key));
        let mut ids = FxHashMap::default();
        for (key, values) in samples {
            let locations = match key.stack {
                Ok(stack) => (tables.prefixes(stack).map(|prefix| tables.top(prefix)))
                    .map(|frame| {
                        let location = || builder.location(tables.method(frame.method), frame.line);
                        *ids.entry(frame).or_insert_with(location)
                    })
                    .collect(),
                Err(name) => vec![builder.location(&stand_in(name), 0)],
            };
            let labels = key.labels(tables);
            let labels = labels.iter().map(|(name, text)| (&**name, &**text));
            builder.add_sample(locations, labels, values.contentions, values.delay_ns);
        }

        let filters = crate::filters::line(&summary.filter).into_iter();
        let comments: Vec<_> = filters.chain(summary.caveats()).collect();
        let starts = summary
            .recordings
            .iter()
            .map(|recording| recording.unix_ns(recording.start));
        builder.write(
            starts.min().unwrap_or(0),
            summary.duration_ns,
            &comments,
            out,
        )
    }
}

impl SampleKey {
    fn labels(&self, tables: &Tables) -> Vec<(String, String)> {
        let thread = self.thread.map(|thread| match thread {
            ThreadLabel::Named(name) => tables.name(name),
            ThreadLabel::Unnamed => "[unnamed]".into(),
        });
        let own = [
            ("lock", Some(tables.lock_name(self.lock))),
            ("lock_class", Some(tables.lock_class(self.lock))),
            ("kind", Some(self.kind.as_str().to_owned())),
            ("thread", thread.map(String::from)),
            (
                "doing",
                self.doing.map(|method| tables.method(method).to_string()),
            ),
        ];
        let own = own
            .into_iter()
            .filter_map(|(name, text)| Some((name.to_owned(), text?)));
        own.chain(portable_labels(tables.labels(self.lock)))
            .collect()
    }
}

impl Sink for Pprof {
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        let largest = largest_part(wait);
        for (index, part) in wait.parts.iter().enumerate() {
            let thread = match self.side {
                Side::Holder | Side::Doing => part.blame.holder().map(|holder| holder.thread),
                Side::Waiter => Some(wait.waiter.thread),
            };
            let key = SampleKey {
                stack: self.side.stack(&wait.waiter, &part.blame),
                thread: thread.map(|Thread { name, .. }| {
                    name.map_or(ThreadLabel::Unnamed, ThreadLabel::Named)
                }),
                doing: activity(&part.blame, tables),
                lock: wait.waiter.lock,
                kind: wait.waiter.kind,
            };
            let values = self.samples.entry(key).or_default();
            values.contentions += u64::from(Some(index) == largest);
            values.delay_ns += part.ns;
        }
    }
}
