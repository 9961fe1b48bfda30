//! The page's findings, and the data that its views are drawn from.
//!
//! scripts/check-web compares what the views show with the report.

use base64::prelude::{BASE64_STANDARD, Engine};
use evtrace_format::EndReason;
use evtrace_tests::Trace;
use evtrace_tests::synthetic::{self, MS, Script, Shop};
use flate2::read::GzDecoder;
use serde_json::Value;

use crate::{Scratch, assert_has};

pub fn page(trace: &Trace, args: &[&str]) -> String {
    trace
        .command("html", &[&["-o", "-"], args].concat())
        .success()
        .stdout
}

pub fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"id="data">"#).unwrap();
    let bytes = BASE64_STANDARD
        .decode(rest.split_once("</script>").unwrap().0)
        .unwrap();
    serde_json::from_str(&std::io::read_to_string(GzDecoder::new(&bytes[..])).unwrap()).unwrap()
}

/// The words of the page's static part, as a reader sees them.
pub fn words(page: &str) -> String {
    let main = page
        .split_once("<main>")
        .unwrap()
        .1
        .split_once("<script")
        .unwrap()
        .0;
    let text: String = main
        .split('<')
        .map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text))
        .collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn numbers(column: &Value) -> impl Iterator<Item = u64> {
    column
        .as_array()
        .unwrap()
        .iter()
        .map(|number| number.as_u64().unwrap())
}

/// The blocked time of the page's waits.
pub fn blocked_ns(data: &Value) -> u64 {
    let sum = |column| numbers(&data["waits"][column]).sum::<u64>();
    sum("partLength") - sum("partSpared")
}

#[test]
fn the_page_opens_with_its_findings_worst_first() {
    let words = words(&page(&Scratch::new().shop(), &[]));
    assert!(
        words.starts_with("Findings Cart.checkout Cart.java:40 lock 2"),
        "{words}"
    );
    assert_has(
        &words,
        &["Stock.refill Stock.java:70", "The trace is complete"],
    );
}

#[test]
fn a_deadlock_comes_first_with_the_lines_that_hold_and_wait() {
    let scratch = Scratch::new();
    let words = words(&page(&synthetic::deadlock(&scratch.path("trace.bin")), &[]));
    assert!(
        words.split(' ').take(4).any(|word| word == "deadlock"),
        "{words}"
    );
    assert_has(
        &words,
        &[
            "north holds bank.Savings #2 at Transfer.out (Transfer.java:10)",
            "waits for bank.Checking #1 at Transfer.out (Transfer.java:10)",
            "south holds bank.Checking #1 at Transfer.back (Transfer.java:20)",
        ],
    );
}

#[test]
fn the_page_says_what_weakens_its_findings() {
    let scratch = Scratch::new();
    let mut script = Shop::USUAL.script(&scratch.path("trace.bin"));
    script.lose(7);
    script.notice("The sampler stopped.");
    let words = words(&page(&script.finish(EndReason::MaxSize), &[]));
    assert_has(
        &words,
        &[
            "Read this with care",
            "dropped 7 events",
            "maxsize",
            "The sampler stopped.",
        ],
    );
    assert!(!words.contains("is complete"));
}

#[test]
fn a_trace_without_waits_gets_a_page_that_says_so() {
    let scratch = Scratch::new();
    let trace = Script::new(&scratch.path("trace.bin"), "Calm").finish(EndReason::VmExit);
    assert!(words(&page(&trace, &[])).starts_with("No findings: no thread was seen waiting"));
}

#[test]
fn blocked_time_pauses_and_markers_lie_where_they_happened() {
    let data = data(&page(&Scratch::new().shop(), &[]));
    let middle = 500 * MS / data["sliceLength"].as_u64().unwrap();
    let starts = numbers(&data["waits"]["after"]).scan(0, |time, after| {
        *time += after;
        Some(*time / MS)
    });
    let expected = (0..10)
        .map(|wait| 2 + 23 * wait)
        .chain((0..5).map(|wait| 520 + 31 * wait));
    assert_eq!(starts.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    assert_eq!(blocked_ns(&data), 265 * MS);
    assert_eq!(data["markers"][0]["time"], 500 * MS);
    let collections: Vec<u64> = serde_json::from_value(data["spans"][0]["time"].clone()).unwrap();
    assert_eq!(collections[..middle as usize].iter().sum::<u64>(), 30 * MS);
}

#[test]
fn filters_narrow_the_page_and_its_axis() {
    let page = page(&Scratch::new().shop(), &["--from", "warm"]);
    assert_has(
        &words(&page),
        &["a part of the trace. Filters: --from warm"],
    );
    let data = data(&page);
    assert_eq!(blocked_ns(&data), 55 * MS);
    assert_eq!(
        (&data["start"], &data["duration"]),
        (&(500 * MS).into(), &(500 * MS).into())
    );
}

#[test]
fn several_recordings_add_up() {
    let scratch = Scratch::new();
    scratch.shop();
    Shop {
        seconds: 3,
        ..Shop::USUAL
    }
    .write(&scratch.path("longer.bin"));
    let data = data(&page(&Trace::at(scratch.path("")), &[]));
    assert_eq!(blocked_ns(&data), 530 * MS);
    assert_eq!(data["duration"], 3000 * MS);
}

#[test]
fn names_without_room_are_the_lightest_and_keep_their_time() {
    let scratch = Scratch::new();
    let page = page(&synthetic::many_locks(&scratch.path("trace.bin")), &[]);
    assert_has(&words(&page), &["merged as [other]"]);
    let data = data(&page);
    let locks: Vec<_> = numbers(&data["waits"]["ids"]["lock"]).collect();
    let unnamed = locks.iter().take_while(|&&lock| lock == 0).count();
    assert!(unnamed > 0 && unnamed < 2000 && !locks[unnamed..].contains(&0));
    assert_eq!(blocked_ns(&data), (1..=4000).sum::<u64>() * 1000);
}

#[test]
fn names_open_no_tags() {
    let scratch = Scratch::new();
    let hostile = page(&synthetic::hostile(&scratch.path("hostile.bin")), &[]);
    let ordinary = page(&scratch.shop(), &[]);
    for markup in ["<script", "</script", "<img", "<!--"] {
        assert_eq!(
            hostile.matches(markup).count(),
            ordinary.matches(markup).count(),
            "{markup}"
        );
    }
    assert!(
        data(&hostile)["threads"]
            .as_array()
            .unwrap()
            .contains(&synthetic::HOSTILE_NAMES[0].into())
    );
    assert!(hostile.len() < ordinary.len() + 50_000);
}
