//! The exports hold the trace's numbers.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;

use evtrace_tests::Trace;
use evtrace_tests::synthetic::{self, HOSTILE_NAMES, MS};
use prost::Message;
use serde_json::Value;

use crate::{Scratch, assert_harmless};

pub fn collapsed(trace: &Trace, args: &[&str]) -> Vec<(String, u64)> {
    let text = trace
        .command("export", &[&["--format", "collapsed"], args].concat())
        .success()
        .stdout;
    assert_harmless(&text);
    let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
    lines
        .map(|(stack, ns)| (stack.to_owned(), ns.parse().unwrap()))
        .collect()
}

pub fn chrome(trace: &Trace, args: &[&str]) -> Vec<Value> {
    let text = trace
        .command("export", &[&["--format", "chrome"], args].concat())
        .success()
        .stdout;
    serde_json::from_value(serde_json::from_str::<Value>(&text).unwrap()["traceEvents"].take())
        .unwrap()
}

/// The fields of pprof's profile.proto that are checked here.
#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
}

#[derive(Message)]
struct Sample {
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Label>,
}

#[derive(Message)]
struct Label {
    #[prost(int64, tag = "1")]
    key: i64,
    #[prost(int64, tag = "2")]
    text: i64,
}

/// Contentions and milliseconds of delay by a label.
fn pprof_by_label(
    key: &str,
    scratch: &Scratch,
    trace: &Trace,
    args: &[&str],
) -> BTreeMap<String, (i64, i64)> {
    trace
        .command(
            "export",
            &[&["--format", "pprof", "-o", &scratch.arg("pb.gz")], args].concat(),
        )
        .success();
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(File::open(scratch.path("pb.gz")).unwrap())
        .read_to_end(&mut bytes)
        .unwrap();
    let Profile { samples, strings } = Profile::decode(&bytes[..]).unwrap();
    let mut sums = BTreeMap::<String, (i64, i64)>::new();
    for sample in samples {
        let thread = sample
            .labels
            .iter()
            .find(|label| strings[label.key as usize] == key);
        let sum = sums
            .entry(strings[thread.map_or(0, |label| label.text as usize)].clone())
            .or_default();
        *sum = (
            sum.0 + sample.values[0],
            sum.1 + sample.values[1] / MS as i64,
        );
    }
    sums
}

#[test]
fn collapsed_stacks_are_the_holders_by_default() {
    let expected = [
        (
            "java.lang.Thread.run;shop.Billing$$Lambda.run;shop.Billing.lambda$start$0;shop.cart.Cart.checkout",
            200 * MS,
        ),
        ("java.lang.Thread.run;shop.stock.Stock.refill", 50 * MS),
        ("[hand-off]", 15 * MS),
    ];
    assert_eq!(
        collapsed(&Scratch::new().shop(), &[]),
        expected.map(|(stack, ns)| (stack.to_owned(), ns))
    );
}

#[test]
fn collapsed_stacks_can_be_the_waiters_and_filtered() {
    let found = collapsed(
        &Scratch::new().shop(),
        &["--by", "waiter-stack", "--thread", "web-2"],
    );
    assert_eq!(
        found,
        [(
            "java.lang.Thread.run;shop.Web.serve;shop.stock.Stock.take".to_owned(),
            55 * MS
        )]
    );
}

#[test]
fn names_add_neither_lines_nor_frames_to_collapsed_stacks() {
    let scratch = Scratch::new();
    let trace = synthetic::hostile(&scratch.path("hostile.bin"));
    let found = collapsed(&trace, &[]);
    assert_eq!(
        found.iter().map(|(_, ns)| ns).sum::<u64>(),
        trace.report("kind").blocked_ns
    );
    let stacks: Vec<_> = found
        .iter()
        .filter(|(stack, _)| !stack.starts_with('['))
        .collect();
    assert_eq!(stacks.len(), HOSTILE_NAMES.len() + 1);
    assert!(
        stacks
            .iter()
            .all(|(stack, _)| stack.split(';').count() == 2)
    );
}

#[test]
fn pprof_counts_each_wait_once_and_labels_the_threads() {
    let scratch = Scratch::new();
    let trace = scratch.shop();
    let holders = [
        ("".into(), (0, 15)),
        ("batch".into(), (5, 50)),
        ("billing".into(), (10, 200)),
    ];
    assert_eq!(
        pprof_by_label("thread", &scratch, &trace, &[]),
        holders.into()
    );
    let waiters = [("web-1".into(), (10, 210)), ("web-2".into(), (5, 55))];
    assert_eq!(
        pprof_by_label("thread", &scratch, &trace, &["--by", "waiter-stack"]),
        waiters.into()
    );
}

#[test]
fn chrome_arrows_lead_from_each_release_to_its_wake_up() {
    let events = chrome(&Scratch::new().shop(), &["--to", "warm"]);
    let with = |field: &'static str, value: &'static str| {
        events.iter().filter(move |event| event[field] == value)
    };
    let thread = |event: &Value| {
        with("name", "thread_name")
            .find(|name| name["tid"] == event["tid"])
            .unwrap()["args"]["name"]
            .clone()
    };
    assert_eq!(with("ph", "s").count(), 10);
    for start in with("ph", "s") {
        let ends: Vec<_> = with("ph", "f")
            .filter(|end| end["id"] == start["id"])
            .collect();
        let [end] = ends[..] else {
            panic!("{start} has {} ends", ends.len())
        };
        assert_eq!(
            (thread(start), thread(end)),
            ("billing".into(), "web-1".into())
        );
        assert_eq!(
            end["ts"].as_f64().unwrap() - start["ts"].as_f64().unwrap(),
            1000.0
        );
        for point in [start, end] {
            assert!(
                with("ph", "X")
                    .any(|slice| slice["tid"] == point["tid"] && slice["ts"] == point["ts"])
            );
        }
    }
    assert_eq!(with("name", "GC pauses").next().unwrap()["dur"], 30_000.0);
}

#[test]
fn chrome_slices_carry_whole_stacks_on_request() {
    let events = chrome(
        &Scratch::new().shop(),
        &["--by", "holder-stack", "--from", "warm"],
    );
    let held = events
        .iter()
        .find(|event| event["name"] == "held in Stock.refill")
        .unwrap();
    let stack = [
        "shop.stock.Stock.refill (Stock.java:70)",
        "java.lang.Thread.run (Thread.java:70)",
    ];
    assert_eq!(held["args"]["holder_stack"], serde_json::json!(stack));
}

#[test]
fn chrome_keeps_names_as_they_are() {
    let scratch = Scratch::new();
    let events = chrome(&synthetic::hostile(&scratch.path("hostile.bin")), &[]);
    for name in HOSTILE_NAMES.into_iter().filter(|name| !name.is_empty()) {
        assert!(
            events.iter().any(|event| event["args"]["name"] == name),
            "{name:?}"
        );
    }
}

#[test]
fn every_export_can_say_what_the_holder_was_doing() {
    let scratch = Scratch::new();
    let trace = synthetic::service(&scratch.path("service.bin"));
    let locking = "java.lang.Thread.run;com.example.shop.pricing.PriceCache.reload";
    let under_lock = |args| -> BTreeMap<_, _> {
        let stacks = collapsed(&trace, args).into_iter();
        stacks
            .filter_map(|(stack, ns)| Some((stack.strip_prefix(locking)?.to_owned(), ns)))
            .collect()
    };
    let (plain, doing) = (under_lock(&[]), under_lock(&["--by", "holder-doing"]));
    assert_eq!(plain, [(String::new(), doing.values().sum())].into());
    let reading = doing[";com.example.shop.pricing.PriceClient.fetchAll;java.io.BufferedInputStream.read;\
        java.net.Socket$SocketInputStream.read;sun.nio.ch.Net.poll"];
    assert!(reading > plain[""] / 2);

    let labelled = pprof_by_label("doing", &scratch, &trace, &[]);
    assert_eq!(
        labelled["java.io.BufferedInputStream.read"].1 as u64,
        reading / MS
    );

    let events = chrome(&trace, &["--lock-class", "PriceCache", "--to", "100ms"]);
    let doings: Vec<_> = events
        .iter()
        .filter_map(|event| event["args"]["doing"].as_str())
        .collect();
    assert!(
        !doings.is_empty()
            && doings
                .iter()
                .all(|&doing| doing == "BufferedInputStream.read")
    );
}

#[test]
fn chrome_takes_a_kilobyte_a_wait_behind_a_long_queue_and_keeps_the_blame() {
    let scratch = Scratch::new();
    let trace = synthetic::queue(&scratch.path("queue.bin"), 100, 4000);
    trace
        .command(
            "export",
            &["--format", "chrome", "-o", &scratch.arg("json")],
        )
        .success();
    let text = scratch.read("json");
    assert!(text.len() <= 4000 * 1000, "{} bytes", text.len());

    let mut found = BTreeMap::<String, u64>::new();
    for event in serde_json::from_str::<Value>(&text).unwrap()["traceEvents"]
        .as_array()
        .unwrap()
    {
        if event["cat"] == "blame" {
            let name = event["name"]
                .as_str()
                .unwrap()
                .replace("held in ", "queue.");
            *found.entry(name).or_default() += (event["dur"].as_f64().unwrap() * 1000.0) as u64;
        }
    }
    let rows = trace.report("holder-method").rows;
    assert_eq!(found.len(), rows.len(), "{found:?}");
    for row in rows {
        // Each slice's ends are rounded.
        assert!(
            found[&row.key[0]].abs_diff(row.blocked_ns) <= 4000 * 125,
            "{found:?}"
        );
    }
}
