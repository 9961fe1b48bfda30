//! Reads, audits and lists any trace. An input that does not begin like a trace or a gzip file
//! is a recipe for one.
#![no_main]

mod recipe;

use std::io::Cursor;

use evtrace_analysis::event_log::{Glossary, EventLog};
use evtrace_format::{Nanos, open_stream};
use recipe::forged;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let is_file = input.starts_with(b"EVT") || input.starts_with(&[0x1F, 0x8B]);
    let bytes = if is_file {
        input.to_vec()
    } else {
        forged(input)
    };
    let Ok(mut recording) = open_stream("input", Cursor::new(bytes)) else {
        assert!(is_file, "a trace with an intact header opens");
        return;
    };
    recording.audit();
    let mut log = EventLog::new(recording.header());
    let mut last = Nanos(0);
    while let Some(event) = recording.next_event() {
        assert!(event.time >= last, "events are in time order");
        last = event.time;
        log.add(&event, recording.definitions());
    }
    let outcome = recording.outcome();
    assert!(outcome.end >= last, "no event is after the end");
    assert!(
        outcome.complete || !outcome.warnings.is_empty(),
        "an incomplete trace says why"
    );

    log.finish(outcome.end);
    let mut glossary = Glossary::default();
    let mut last = Nanos(0);
    while let Some(line) = log.next_line() {
        assert!(line.time >= last, "lines are in time order");
        last = line.time;
        glossary.introduce(&line, recording.definitions());
    }
});
