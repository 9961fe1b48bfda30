//! Every event of a recording, as JSON lines. `docs/internals/format.md` lists the fields.

mod derived;
mod events;
mod fields;
mod json;

use std::io::{self, Write};

use evtrace_analysis::event_log::{EventLog, Glossary, Line, LineFilter};
use evtrace_format::{Definitions, Recording};

use self::fields::{Fields, Memory};
use self::json::Json;

/// Writes a line about the recording, and then the events that pass `line_filter`, in time order.
pub fn write(
    recording: &mut Recording,
    line_filter: &mut LineFilter,
    out: impl Write,
) -> io::Result<()> {
    let mut dump = Dump {
        json: Json::new(out),
        memory: Memory::default(),
        glossary: Glossary::default(),
    };
    let mut log = EventLog::new(recording.header());
    derived::write_header(
        &mut dump.fields(recording.definitions()),
        recording.header(),
    );
    dump.fields(recording.definitions())
        .put("filters", crate::filters::json(line_filter.filter()));
    dump.end_line()?;
    loop {
        let event = recording.next_event();
        match &event {
            Some(event) => log.add(event, recording.definitions()),
            None => log.finish(recording.outcome().end),
        }
        while let Some(line) = log.next_line() {
            dump.memory.names.follow(&line);
            if let Some(line) = line_filter.apply(line, &dump.memory.names, recording.definitions())
            {
                dump.write_line(&line, recording.definitions())?;
            }
        }
        if event.is_none() {
            return Ok(());
        }
    }
}

struct Dump<W> {
    json: Json<W>,
    memory: Memory,
    glossary: Glossary,
}

impl<W: Write> Dump<W> {
    fn write_line(&mut self, line: &Line, definitions: &Definitions) -> io::Result<()> {
        for id in self.glossary.introduce(line, definitions) {
            if derived::write_metadata(&mut self.fields(definitions), line.time, id) {
                self.end_line()?;
            }
        }
        derived::write_fact(&mut self.fields(definitions), line);
        self.end_line()
    }

    fn fields<'a>(&'a mut self, definitions: &'a Definitions) -> Fields<'a, W> {
        Fields {
            json: &mut self.json,
            memory: &mut self.memory,
            definitions,
        }
    }

    fn end_line(&mut self) -> io::Result<()> {
        self.json.close(b'}');
        self.json.end_line()
    }
}
