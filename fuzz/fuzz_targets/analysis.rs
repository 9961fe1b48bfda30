//! Whatever events a trace has, the analysis ends and its rows sum to the blocked time.
#![no_main]

mod recipe;

use std::io::Cursor;

use evtrace_analysis::{Analyzer, Aspect, Filter, Grouping, Overview, Worst};
use evtrace_format::open_stream;

/// Sums of nanoseconds may overflow in a trace that lasts much longer than these 13 days.
const LONGEST_NS: u64 = 1 << 50;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(mut recording) = open_stream("input", Cursor::new(recipe::forged(input))) else {
        return;
    };
    let filter = Filter {
        idle: input.len() % 4 == 0,
        ..Filter::default()
    };
    let sinks = (
        Grouping::new(&Aspect::ALL),
        (Overview::default(), Worst::new(3)),
    );
    let mut analyzer = Analyzer::new(filter, sinks);
    analyzer.begin(recording.header());
    while let Some(event) = recording.next_event() {
        if event.time.0 > LONGEST_NS {
            return;
        }
        analyzer.feed(&event, recording.definitions());
    }
    if recording.outcome().end.0 > LONGEST_NS {
        return;
    }
    analyzer.end(&recording.outcome());

    let (analysis, (grouping, (overview, _))) = analyzer.finish().expect("there is no time range");
    let rows = grouping.rows(&analysis.tables);
    assert_eq!(
        rows.iter().map(|row| row.blocked_ns).sum::<u64>(),
        analysis.summary.blocked_ns
    );
    let locks = overview.locks(&analysis.tables);
    assert_eq!(
        locks.iter().map(|lock| lock.blocked_ns).sum::<u64>(),
        analysis.summary.blocked_ns
    );
});
