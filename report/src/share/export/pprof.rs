//! A gzipped pprof profile with the sample types of Go's mutex profile.

use std::cmp::Reverse;
use std::io::{self, Write};

use evtrace_analysis::{
    Analysis, Frame, Lock, Method, Name, Sink, Stack, Tables, Thread, Wait, WaitKind,
};
use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use rustc_hash::FxHashMap;

use super::pprof_proto::{Function, Label, Line, Location, Profile, Sample, ValueType};
use super::{Side, activity};
use crate::terminal;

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
    Named(Name),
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
        let mut builder = Builder::new(tables);
        let mut samples: Vec<_> = self.samples.iter().collect();
        samples.sort_unstable_by_key(|&(key, values)| (Reverse(values.delay_ns), key));
        for (key, values) in samples {
            builder.add_sample(key, values);
        }

        let contentions = builder.value_type("contentions", "count");
        let delay = builder.value_type("delay", "nanoseconds");
        let comment = (crate::filters::line(&summary.filter).iter())
            .chain(&summary.caveats())
            .map(|sentence| builder.string(sentence))
            .collect();
        let starts = summary
            .recordings
            .iter()
            .map(|recording| recording.unix_ns(recording.start));
        let profile = Profile {
            sample_type: vec![contentions, delay],
            period_type: Some(contentions),
            period: 1,
            time_nanos: starts.min().unwrap_or(0),
            duration_nanos: summary.duration_ns,
            comment,
            ..builder.profile
        };
        let mut gzip = GzEncoder::new(out, Compression::default());
        gzip.write_all(&profile.encode_to_vec())?;
        gzip.finish().map(drop)
    }
}

impl Sink for Pprof {
    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        // Readers add counts up, so a wait counts once: for its largest part.
        let largest = (0..wait.parts.len()).max_by_key(|&index| wait.parts[index].ns);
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

/// A method, or the key that stands in for a stack.
type Code = Result<Method, &'static str>;

/// Fills a profile's tables, each entry once.
struct Builder<'a> {
    tables: &'a Tables,
    profile: Profile,
    strings: FxHashMap<String, u64>,
    functions: FxHashMap<Code, u64>,
    locations: FxHashMap<(Code, u32), u64>,
}

impl<'a> Builder<'a> {
    fn new(tables: &'a Tables) -> Self {
        let mut builder = Self {
            tables,
            profile: Profile::default(),
            strings: FxHashMap::default(),
            functions: FxHashMap::default(),
            locations: FxHashMap::default(),
        };
        // The format reserves index 0 for the empty string.
        builder.string("");
        builder
    }

    fn add_sample(&mut self, key: &SampleKey, values: &Values) {
        let tables = self.tables;
        let location_id = match key.stack {
            Ok(stack) => {
                let frames = tables.prefixes(stack).map(|prefix| tables.top(prefix));
                frames
                    .map(|Frame { method, line, .. }| self.location(Ok(method), line))
                    .collect()
            }
            Err(stand_in) => vec![self.location(Err(stand_in), 0)],
        };
        let mut label = vec![
            self.label("lock", &tables.lock_name(key.lock)),
            self.label("lock_class", &tables.lock_class(key.lock)),
            self.label("kind", key.kind.as_str()),
        ];
        label.extend(key.thread.map(|thread| match thread {
            ThreadLabel::Named(name) => self.label("thread", tables.name(name)),
            ThreadLabel::Unnamed => self.label("thread", "[unnamed]"),
        }));
        label.extend(
            key.doing
                .map(|method| self.label("doing", &tables.method(method).to_string())),
        );
        let value = vec![values.contentions, values.delay_ns];
        self.profile.sample.push(Sample {
            location_id,
            value,
            label,
        });
    }

    fn location(&mut self, code: Code, line: u32) -> u64 {
        if let Some(&id) = self.locations.get(&(code, line)) {
            return id;
        }
        let id = self.profile.location.len() as u64 + 1;
        let place = Line {
            function_id: self.function(code),
            line: line.into(),
        };
        self.profile.location.push(Location {
            id,
            line: vec![place],
        });
        self.locations.insert((code, line), id);
        id
    }

    fn function(&mut self, code: Code) -> u64 {
        if let Some(&id) = self.functions.get(&code) {
            return id;
        }
        let id = self.profile.function.len() as u64 + 1;
        let (name, filename) = match code.map(|method| self.tables.method(method)) {
            Ok(method) => (
                self.string(&method.to_string()),
                self.string(&source_path(&method.class, &method.file)),
            ),
            Err(stand_in) => (self.string(stand_in), 0),
        };
        self.profile.function.push(Function { id, name, filename });
        self.functions.insert(code, id);
        id
    }

    fn label(&mut self, key: &str, text: &str) -> Label {
        Label {
            key: self.string(key),
            text: self.string(text),
        }
    }

    fn value_type(&mut self, kind: &str, unit: &str) -> ValueType {
        ValueType {
            kind: self.string(kind),
            unit: self.string(unit),
        }
    }

    /// Strings are escaped, since `pprof` prints them on a terminal as they are.
    fn string(&mut self, text: &str) -> u64 {
        if let Some(&index) = self.strings.get(text) {
            return index;
        }
        let index = self.profile.string_table.len() as u64;
        self.profile
            .string_table
            .push(terminal::escape(text).into_owned());
        self.strings.insert(text.to_owned(), index);
        index
    }
}

/// `a/b/Cart.java`, which `pprof -source_path` finds under a source root.
fn source_path(class: &str, file: &str) -> String {
    match class.rsplit_once('.') {
        Some((package, _)) if !file.is_empty() => format!("{}/{file}", package.replace('.', "/")),
        _ => file.to_owned(),
    }
}
