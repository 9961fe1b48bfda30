//! The text, JSON and CSV of `evtrace report`, on traces that are written by hand.

#[allow(dead_code)]
#[path = "../../analysis/tests/engine/script.rs"]
mod script;

use evtrace_analysis::{Aspect, Filter, Grouping, Overview, Worst};
use evtrace_format::{LockKind, Mechanism, SampleSource};
use evtrace_report::summary::{Text, write_csv, write_json, write_worst_csv};
use evtrace_report::terminal::Style;
use script::{Script, monitor};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
enum Form {
    Default,
    Tree,
    Worst,
    Json,
    Csv,
    WorstCsv,
}

fn render(script: &Script, form: Form) -> String {
    let grouping = Grouping::new(&[Aspect::HolderThread, Aspect::HolderStack]);
    let sink = (Overview::default(), (grouping, Worst::new(1)));
    let (analysis, (overview, (grouping, worst))) =
        script.analyze(Filter::default(), sink).unwrap();
    let text = Text {
        analysis: &analysis,
        style: Style::PLAIN,
        all: false,
    };
    let mut out = Vec::new();
    match form {
        Form::Default => text.write(&mut out, Some(&overview), None, None),
        Form::Tree => text.write(&mut out, None, Some(&grouping), None),
        Form::Worst => text.write(&mut out, None, None, Some(&worst)),
        Form::Json => write_json(&mut out, &analysis, &grouping, Some(&worst)),
        Form::Csv => write_csv(&mut out, &analysis, &grouping),
        Form::WorstCsv => write_worst_csv(&mut out, &analysis, &worst),
    }
    .unwrap();
    String::from_utf8(out).unwrap()
}

fn shop(holder: &str) -> Script {
    let (mut s, cart) = monitor();
    s.header.program = "shop.Main".into();
    s.header.pid = 42;
    s.at(0)
        .enter("web-1", cart, "Web.serve;shop.Cart.total*", None);
    s.at(50_000)
        .enter("web-2", cart, "Web.serve;shop.Cart.total*", None);
    s.at(60_000).read(cart, Some(holder));
    s.at(60_001).sample(
        cart,
        holder,
        "Job.run;shop.Cart.add*;java.lang.Thread.sleep",
        SampleSource::Walk,
    );
    s.at(100_000).exit(holder, cart, "Job.run;shop.Cart.add*");
    s.at(102_000).entered("web-1", cart);
    s.at(102_000).entered("web-2", cart);
    s.at(1_000_000);
    s
}

#[test]
fn the_default_report_reads_as_an_answer() {
    let expected = "\
shop.Main (pid 42), 1.00 s traced

lock         Threads waited 154 ms for shop.Cart in Cart.total.
             shop.Cart.add (Cart.java:10) held it for 97% of that, most often in Thread.sleep.
             Move slow work out of the lock, or split the lock.

Threads were blocked for 154 ms in 2 waits.

1. shop.Cart in Cart.total: 154 ms (100%)
   held by    97%  shop.Cart.add (Cart.java:10) on batch
                     100% of it in Thread.sleep
               3%  hand-off: the lock was free, and the next owner not yet awake
   waiters   web-1, web-2 in Cart.total (Cart.java:10)
   waits     2: p50 52.2 ms, p99 102 ms, max 102 ms
   evidence  events, checked against 1 sample

Hand-off 4.00 ms (3%), unknown 0, lost events 0.
";
    assert_eq!(render(&shop("batch"), Form::Default), expected);
}

#[test]
fn a_hundred_kinds_of_lock_still_fit_one_screen() {
    let mut s = Script::default();
    for class in 0..100 {
        let lock = s.lock(&format!("a.Lock{class}"), LockKind::Monitor);
        for site in 0..10 {
            s.at(site * 20_000)
                .enter(&format!("t{class}"), lock, "A.get*", None);
            s.at(site * 20_000 + 10_000 / (class + 1)).exit(
                "holder",
                lock,
                &format!("A.put{site}*"),
            );
            s.entered(&format!("t{class}"), lock);
        }
    }
    let report = render(s.at(1_000_000), Form::Default);
    assert!(
        report.lines().count() <= 40 && report.contains("… and 94 more"),
        "{report}"
    );
}

#[test]
fn a_mechanism_that_is_off_forbids_a_plain_no_contention() {
    let mut s = Script::default();
    assert!(render(s.at(10), Form::Default).contains("No contention: no thread waited"));
    let (off, blind_to) = (Some("no hook".into()), "waits of virtual threads".into());
    s.header.mechanisms.push(Mechanism {
        name: "virtual-threads".into(),
        off,
        blind_to,
    });
    let report = render(&s, Form::Default);
    assert!(
        !report.contains("no thread waited")
            && report.contains("Cannot see waits of virtual threads"),
        "{report}"
    );
}

#[test]
fn json_holds_every_row_and_the_worst_wait() {
    let report: Value = serde_json::from_str(&render(&shop("batch"), Form::Json)).unwrap();
    let fields = [
        "duration_ns",
        "waits",
        "blocked_ns",
        "handoff_ns",
        "unknown_ns",
        "lost_events",
        "complete",
    ];
    assert_eq!(
        json!(fields.map(|field| &report[field])),
        json!([1_000_000_000, 2, 154_000_000, 4_000_000, 0, 0, true])
    );
    let rows = report["rows"].as_array().unwrap().iter();
    assert_eq!(
        rows.map(|row| json!([row["key"], row["blocked_ns"], row["waits"], row["max_ns"]]))
            .collect::<Value>(),
        json!([
            [
                ["batch", "Job.run;shop.Cart.add"],
                150_000_000,
                2,
                100_000_000
            ],
            [["[hand-off]", "[hand-off]"], 4_000_000, 2, 2_000_000]
        ])
    );
    assert_eq!(report["worst"].as_array().unwrap().len(), 1);
    assert_eq!(report["worst"][0]["thread"], "web-1");
}

#[test]
fn hostile_names_stay_text_in_every_form() {
    let name = "=1+1\x1b[2J\0\"a,b\"\n😀";
    for form in [
        Form::Default,
        Form::Tree,
        Form::Worst,
        Form::Json,
        Form::Csv,
        Form::WorstCsv,
    ] {
        let output = render(&shop(name), form);
        assert!(
            output.contains('😀') && !output.contains(['\x1b', '\0']),
            "{output}"
        );
    }
    let report: Value = serde_json::from_str(&render(&shop(name), Form::Json)).unwrap();
    assert_eq!(report["rows"][0]["key"][0], name);
    let csv = render(&shop(name), Form::Csv);
    let row = csv::Reader::from_reader(csv.as_bytes())
        .records()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(
        (&row[0], &row[2]),
        ("'=1+1\\u{1b}[2J\\u{0}\"a,b\"\n😀", "150000000")
    );
}
