//! The page's findings, and the data that its views are drawn from.

use evtrace_format::EndReason;
use evtrace_tests::Trace;
use evtrace_tests::synthetic::{self, MS, Script, Shop};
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
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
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

/// The sum of a cube's cells in some slices.
pub fn sum(cube: &Value, slices: impl std::ops::RangeBounds<u64>) -> u64 {
    let dimensions = cube["dimensions"].as_array().unwrap().len();
    let rows: Vec<Vec<u64>> = serde_json::from_value(cube["rows"].clone()).unwrap();
    let cells = rows.iter().flat_map(|row| row[dimensions..].chunks(2));
    cells
        .filter(|cell| slices.contains(&cell[0]))
        .map(|cell| cell[1])
        .sum()
}

#[test]
fn the_page_opens_on_the_culprit() {
    let words = words(&page(&Scratch::new().shop(), &[]));
    assert!(
        words.starts_with(
            "Cart.checkout at Cart.java:40 made other threads wait for 200 ms, 75% of"
        ),
        "{words}"
    );
    assert_has(
        &words,
        &[
            "210 ms in 10 waits;",
            "Stock.refill",
            "The evidence is sound",
        ],
    );
}

#[test]
fn a_deadlock_comes_first() {
    let scratch = Scratch::new();
    let words = words(&page(&synthetic::deadlock(&scratch.path("trace.bin")), &[]));
    assert!(words.starts_with("Deadlock: 2 threads"), "{words}");
    assert_has(
        &words,
        &["north waits for bank.Checking in Transfer.out, which south holds"],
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
    assert!(!words.contains("sound"));
}

#[test]
fn a_trace_without_waits_gets_a_page_that_says_so() {
    let scratch = Scratch::new();
    let trace = Script::new(&scratch.path("trace.bin"), "Calm").finish(EndReason::VmExit);
    assert!(words(&page(&trace, &[])).starts_with("No thread was seen waiting"));
}

#[test]
fn blocked_time_pauses_and_markers_lie_where_they_happened() {
    let data = data(&page(&Scratch::new().shop(), &[]));
    let middle = 500 * MS / data["sliceLength"].as_u64().unwrap();
    assert_eq!(sum(&data["cubes"][0], ..middle), 210 * MS);
    assert_eq!(sum(&data["cubes"][0], middle..), 55 * MS);
    assert_eq!(sum(&data["histogram"], middle..), 5);
    assert_eq!(data["longest"][0]["length"], 21 * MS);
    assert_eq!(data["markers"][0]["time"], 500 * MS);
    let collections: Vec<u64> = serde_json::from_value(data["spans"][0]["time"].clone()).unwrap();
    assert_eq!(collections[..middle as usize].iter().sum::<u64>(), 30 * MS);
}

#[test]
fn filters_narrow_the_page_and_its_axis() {
    let data = data(&page(&Scratch::new().shop(), &["--from", "warm"]));
    assert_eq!(sum(&data["cubes"][0], ..), 55 * MS);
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
    assert_eq!(sum(&data["cubes"][0], ..), 530 * MS);
    assert_eq!(data["duration"], 3000 * MS);
}

#[test]
fn a_trace_too_varied_for_the_page_is_folded_and_keeps_its_totals() {
    let scratch = Scratch::new();
    let blocked_ns = synthetic::storm(&scratch.path("storm.bin"), 100_000);
    let page = page(&Trace::at(scratch.path("storm.bin")), &[]);
    assert!(page.len() < 10_000_000, "{} bytes", page.len());
    assert_has(&words(&page), &["merged as [other]"]);
    let data = data(&page);
    let cubes = data["cubes"].as_array().unwrap();
    assert!(cubes.len() > 1);
    for cube in cubes {
        assert_eq!(sum(cube, ..), blocked_ns);
    }
    assert_eq!(sum(&data["histogram"], ..), 100_000);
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
