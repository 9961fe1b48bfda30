//! Names that mean something, stay the same from run to run, and stay text.

use std::collections::BTreeSet;
use std::fs;

use evtrace_tests::{Scenario, jdk, matrix};

use crate::{GUARD, MILLISECOND};

/// As in the scenario `HostileNames`, but for those that no output can give back as they were.
const HOSTILE: [&str; 9] = [
    "emoji \u{1F512}",
    "nul \0 nul",
    "semi;colon",
    "new\nline",
    "back\\slash",
    "quo\"te, comma",
    "</script><script>alert(1)</script>",
    "=1+1",
    "escape \u{1b}[2J\u{1b}]0;title\u{7}",
];

#[test]
fn a_race_into_a_static_initializer_is_named_as_such() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "ClassInitRace").traced().run();
        let report = run.trace().report("waiter-thread,lock-class");
        let longest = report
            .rows_under(&["second"])
            .into_iter()
            .max_by_key(|row| row.blocked_ns);
        let named = longest.is_some_and(|row| {
            row.key[1].starts_with("class initialization") && row.blocked_ns > 200 * MILLISECOND
        });
        assert!(named, "{report:#?}\n{run}");
        assert!(!run.trace().text().contains("int[]"), "{run}");
    }
}

#[test]
fn a_static_lock_is_named_by_its_class() {
    for jdk in matrix(8) {
        let report = Scenario::new(jdk, "StaticLock")
            .traced()
            .run()
            .trace()
            .report("lock-class,holder-method");
        let row = report.row(&[
            "harness.scenarios.StaticLock.class",
            "harness.scenarios.StaticLock.hold",
        ]);
        assert!(row.blocked_ns >= 99 * MILLISECOND, "{jdk}: {report:#?}");
    }
}

#[test]
fn a_lock_is_named_by_its_class_and_where_it_is_taken() {
    let text = Scenario::new(jdk(), "ScriptedWaits")
        .arg("lock", "unfair")
        .traced()
        .run()
        .trace()
        .text();
    assert!(text.contains("ReentrantLock in LockSites.second"), "{text}");
}

#[test]
fn lambdas_and_proxies_have_the_same_names_in_every_run() {
    for jdk in matrix(8) {
        let [first, second] = [0, 3].map(|decoys| {
            let run = Scenario::new(jdk, "GeneratedFrames")
                .arg("decoys", decoys)
                .traced()
                .run();
            let report = run
                .trace()
                .report("lock-class,holder-thread,holder-stack,waiter-stack");
            report.row(&[GUARD, "main"]).key.clone()
        });
        assert!(
            first[2].contains("Proxy") && first[3].contains("Proxy"),
            "{first:#?}"
        );
        assert_eq!(first, second, "{jdk}");
    }
}

#[test]
fn hostile_names_come_back_as_they_were_in_json() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "HostileNames").traced().run();
        let report = run.trace().report("lock-class,waiter-thread");
        let names: BTreeSet<&str> = report
            .rows_under(&[GUARD])
            .iter()
            .map(|row| row.key[1].as_str())
            .collect();
        assert_eq!(names.len(), run.fact::<usize>("names"), "{jdk}");
        let dump = run.trace().dump();
        for name in HOSTILE.into_iter().chain([&*"long".repeat(25_000)]) {
            assert!(names.contains(name), "{jdk}: {name:.40?} is missing");
            dump.one("thread_exit", &[("name", name)]);
        }
        let replaced = |name: &&str| {
            name.starts_with("surrogate \u{FFFD}") && name.ends_with("\u{FFFD} alone")
        };
        assert!(names.iter().any(replaced), "{jdk}");
    }
}

#[test]
fn hostile_names_stay_text_in_the_terminal_in_csv_and_in_html() {
    let run = Scenario::new(jdk(), "HostileNames").traced().run();
    let trace = run.trace();
    let by_thread = |format| {
        trace
            .command("report", &["--by", "waiter-thread", "--format", format])
            .success()
            .stdout
    };

    for text in [trace.text(), by_thread("text")] {
        assert!(
            !text.contains(|c: char| c.is_control() && c != '\n'),
            "{text:?}"
        );
        assert!(
            !text.contains("new\nline") && text.len() < 20_000,
            "{text:.2000}"
        );
    }

    let csv = by_thread("csv");
    let records: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
        .records()
        .map(Result::unwrap)
        .collect();
    assert_eq!(records.len(), trace.report("waiter-thread").rows.len());
    assert!(
        records.iter().any(|record| &record[0] == "quo\"te, comma"),
        "{csv:.2000}"
    );
    let formula = records
        .iter()
        .find(|record| record[0].contains("=1+1"))
        .unwrap();
    assert!(
        !formula[0].starts_with('='),
        "a spreadsheet would run {formula:?}"
    );

    let page = run.path("page.html");
    trace
        .command("html", &["-o", page.to_str().unwrap()])
        .success();
    assert!(!fs::read_to_string(page).unwrap().contains("<script>alert"));
}
