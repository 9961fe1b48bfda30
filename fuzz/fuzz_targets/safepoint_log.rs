//! Any log gives the same records however it is cut into reads, and no safepoint ends before it
//! begins.
#![no_main]

use evtrace_hotspot::vm_log::{Parser, Record};

fn parse(log: &[u8], read_len: usize) -> Vec<Record> {
    let mut parser = Parser::default();
    let mut records = Vec::new();
    for read in log.chunks(read_len) {
        parser.feed(read, |record| records.push(record));
    }
    records
}

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let records = parse(log, usize::MAX);
    assert_eq!(records, parse(log, 1 + log.len() % 13));
    for record in records {
        if let Record::Safepoint {
            begin_ns, end_ns, ..
        } = record
        {
            assert!(begin_ns <= end_ns);
        }
    }
});
