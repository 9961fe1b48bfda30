//! A Parquet file with a row for each share of a wait. It is written one row group at a time.

mod columns;
mod values;

use std::io::{self, Write};
use std::sync::Arc;

use evtrace_analysis::{Analysis, Outcome, Part, Sink, SpanPath, Summary, Tables, Wait, Waiter};
use evtrace_format::Header;
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rustc_hash::FxHashSet;
use serde_json::json;

use self::columns::{COLUMNS, LABELS};
use self::values::Group;

/// A row group ends at this many rows, which is about what DuckDB gives to one thread at a time.
const MOST_ROWS: usize = 100_000;
/// Or at this many distinct stacks, whose texts take several kilobytes each.
const MOST_STACKS: usize = 4096;

/// What the shares of one wait have in common.
struct Whole {
    waiter: Waiter,
    /// Its number within the recording.
    id: u64,
    start: u64,
    ns: u64,
    outcome: Outcome,
    span: Option<SpanPath>,
}

struct Share {
    /// The index of its [`Whole`].
    whole: u32,
    is_largest: bool,
    part: Part,
    holder_span: Option<SpanPath>,
}

/// A sink that streams every share of every wait.
pub struct Parquet<W> {
    out: W,
    /// The file, whose bytes move on to `out` after each row group; or the first failure.
    file: io::Result<SerializedFileWriter<Vec<u8>>>,
    /// The recording of the rows that wait, and the one that has begun since.
    header: Header,
    next_header: Option<Header>,
    waits: u64,
    wholes: Vec<Whole>,
    shares: Vec<Share>,
    stacks: FxHashSet<Option<evtrace_analysis::Stack>>,
}

impl<W: Write> Parquet<W> {
    /// Begins a file in `out`.
    pub fn new(out: W) -> Self {
        Self {
            out,
            file: begin_file().map_err(io::Error::other),
            header: Header::default(),
            next_header: None,
            waits: 0,
            wholes: Vec::new(),
            shares: Vec::new(),
            stacks: FxHashSet::default(),
        }
    }

    /// Ends the file, and tells of the first failure to write it.
    pub fn finish(mut self, analysis: &Analysis) -> io::Result<()> {
        self.write_group(&analysis.tables);
        let mut file = self.file?;
        let about = describe(&analysis.summary).to_string();
        file.append_key_value_metadata(KeyValue::new("evtrace".to_owned(), about));
        self.out.write_all(&file.into_inner()?)
    }

    fn write_group(&mut self, tables: &Tables) {
        let group = Group {
            header: &self.header,
            wholes: &self.wholes,
            shares: &self.shares,
            tables,
        };
        if let (Ok(file), false) = (&mut self.file, self.shares.is_empty()) {
            let written = (group.write(file).map_err(io::Error::other))
                .and_then(|()| file.flush())
                .and_then(|()| self.out.write_all(&std::mem::take(file.inner_mut())));
            if let Err(error) = written {
                self.file = Err(error);
            }
        }
        self.wholes.clear();
        self.shares.clear();
        self.stacks.clear();
    }
}

impl<W: Write> Sink for Parquet<W> {
    fn recording(&mut self, header: &Header) {
        self.next_header = Some(header.clone());
    }

    fn wait(&mut self, wait: &Wait<'_>, tables: &Tables) {
        if let Some(header) = self.next_header.take() {
            self.write_group(tables);
            (self.header, self.waits) = (header, 0);
        } else if self.shares.len() >= MOST_ROWS || self.stacks.len() >= MOST_STACKS {
            self.write_group(tables);
        }
        let largest = super::largest_part(wait);
        for (index, part) in wait.parts.iter().enumerate() {
            self.stacks.insert(part.blame.stack().ok());
            self.shares.push(Share {
                whole: self.wholes.len() as u32,
                is_largest: Some(index) == largest,
                part: *part,
                holder_span: wait.holder_spans.get(index).copied().flatten(),
            });
        }
        self.stacks.insert(wait.waiter.stack);
        self.waits += 1;
        self.wholes.push(Whole {
            waiter: wait.waiter,
            id: self.waits,
            start: wait.start,
            ns: wait.blocked_ns,
            outcome: wait.outcome,
            span: wait.span,
        });
    }
}

fn begin_file() -> parquet::errors::Result<SerializedFileWriter<Vec<u8>>> {
    let fields: String = COLUMNS.iter().map(|column| column.declaration()).collect();
    let schema = parse_message_type(&format!("message evtrace {{ {fields} {LABELS} }}"))?;
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(Default::default()))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        // Past this a column repeats its texts, and a row group has few enough to do without that.
        .set_dictionary_page_size_limit(256 << 20);
    for column in COLUMNS.iter().filter(|column| column.is_mostly_distinct()) {
        properties = properties
            .set_column_dictionary_enabled(column.name.into(), false)
            .set_column_encoding(column.name.into(), Encoding::PLAIN);
    }
    SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))
}

/// What rows cannot tell: the time that was recorded, and what may be missing.
fn describe(summary: &Summary) -> serde_json::Value {
    let recordings = summary.recordings.iter().map(|recording| {
        json!({
            "recording": columns::recording_id(&recording.header),
            "labels": recording.header.labels,
            "start_unix_ns": recording.unix_ns(recording.start),
            "duration_ns": recording.end - recording.start,
        })
    });
    json!({
        "schema": 1,
        "complete": summary.complete(),
        "lost_events": summary.lost_events,
        "caveats": summary.caveats(),
        "filters": crate::filters::json(&summary.filter),
        "recordings": recordings.collect::<Vec<_>>(),
    })
}
