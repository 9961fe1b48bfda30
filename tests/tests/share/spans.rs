//! What `explain`, `check`, `diff` and `html` make of spans, also past their limits.

use std::fs::File;

use evtrace_format::{EndReason, EventKind, LockId, SpanMode};
use evtrace_tests::synthetic::{self, MS, Party, Script};
use evtrace_tests::{Trace, evtrace_command, run_to_end};
use serde_json::Value;

use crate::{Scratch, assert_harmless, assert_has};

fn explained(trace: &Trace, args: &[&str]) -> (Vec<Value>, String) {
    let output = (trace.command("explain", &[args, &["--format", "json"]].concat())).success();
    let document: Value = serde_json::from_str(&output.stdout).unwrap();
    (document["spans"].as_array().unwrap().clone(), output.stderr)
}

/// Each part's kind, cause and milliseconds.
fn parts(span: &Value) -> Vec<(&str, Option<&str>, u64)> {
    let parts = span["parts"].as_array().unwrap().iter();
    (parts.map(|part| {
        let ms = part["ns"].as_u64().unwrap() / MS;
        (part["kind"].as_str().unwrap(), part["cause"].as_str(), ms)
    }))
    .collect()
}

/// A script with one lock, its holder and a waiter.
fn stage(scratch: &Scratch, file: &str) -> (Script, LockId, Party, Party) {
    let mut script = Script::new(&scratch.path(file), "Main");
    let holder = script.party("holder", &[("shop.Cart", "checkout")], 1);
    let waiter = script.party("waiter", &[("shop.Cart", "add")], 2);
    let lock = script.lock("shop.Cart");
    (script, lock, holder, waiter)
}

/// Two tests at once. A thread that `adds` started waits `adds_ms`, and one of `removes` 20 ms. A
/// thread of neither waits 5 ms meanwhile, and 7 ms while only `removes` runs.
fn parallel_tests(scratch: &Scratch, file: &str, adds_ms: u64) -> Trace {
    let (mut script, lock, holder, stranger) = stage(scratch, file);
    let tests = ["shop.CartTest.adds", "shop.CartTest.removes"].map(|name| {
        let (runner, target) = (script.thread("junit"), script.thread("helper"));
        let span = script.begin(runner, SpanMode::Test, name, "");
        script.event(Some(runner), EventKind::ThreadFork { target });
        (runner, span, target)
    });
    for ((runner, span, thread), ms, stranger_ms) in [(tests[0], adds_ms, 5), (tests[1], 20, 7)] {
        script.pass(MS);
        script.wait(lock, holder, Party { thread, ..stranger }, ms * MS, 0);
        script.wait(lock, holder, stranger, stranger_ms * MS, 0);
        script.pass(MS);
        script.end(runner, span);
    }
    script.finish(EndReason::VmExit)
}

#[test]
fn a_request_has_its_collections_its_io_and_its_holders() {
    let scratch = Scratch::new();
    let trace = synthetic::requests(&scratch.path("t.bin"));
    let (spans, _) = explained(&trace, &["--id", "order-7"]);
    assert_eq!(
        parts(&spans[0]),
        [
            ("sleep", Some("shop.Order.parse"), 50),
            ("running", Some("shop.Order.total"), 60),
            ("gc", None, 20),
            ("io", Some("shop.Order.charge"), 70),
            ("monitor", Some("shop.Rates.refresh"), 200),
        ]
    );
    let all = trace.command("explain", &["--slowest", "99", "--all"]);
    assert_harmless(&all.success().stdout);
}

#[test]
fn a_trace_from_stdin_gives_what_the_file_gives() {
    let scratch = Scratch::new();
    let trace = synthetic::requests(&scratch.path("t.bin"));
    for (command, args) in [("explain", ["--slowest", "3"]), ("html", ["-o", "-"])] {
        let mut piped = evtrace_command();
        piped.args([command, "-"]).args(args);
        let piped = run_to_end(piped.stdin(File::open(trace.path()).unwrap())).success();
        assert_has(&piped.stdout, &["checkout order-7 took 400 ms"]);
        assert!(piped.stdout == trace.command(command, &args).success().stdout);
    }
}

#[test]
fn parallel_tests_keep_their_own_threads_and_their_own_budgets() {
    let scratch = Scratch::new();
    let trace = parallel_tests(&scratch, "t.bin", 100);
    let report = trace.report("span");
    let rows = (report.rows.iter()).map(|row| (&*row.key[0], row.blocked_ns / MS));
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [
            ("shop.CartTest.adds", 100),
            ("shop.CartTest.removes", 27),
            ("[no span]", 5)
        ]
    );

    let check = |limit| trace.command("check", &["--per", "span", "--max-blocked", limit]);
    check("100ms").success();
    let text = check("50ms").code(1).stdout;
    let failures: Vec<_> = (text.lines().filter(|line| line.starts_with("FAIL"))).collect();
    assert!(
        matches!(failures[..], [only] if only.contains("shop.CartTest.adds")),
        "{text}"
    );
    // Waiting outside all tests has a budget too.
    assert_eq!(check("4ms").code(1).stdout.matches("FAIL ").count(), 3);
}

#[test]
fn a_diff_names_the_test_in_which_waiting_grew() {
    let scratch = Scratch::new();
    let old = parallel_tests(&scratch, "old.bin", 100);
    parallel_tests(&scratch, "new.bin", 400);
    for format in ["text", "html"] {
        let diff = old.command("diff", &[&scratch.arg("new.bin"), "--format", format]);
        let diff = diff.success().stdout;
        assert_has(&diff, &["Grew in", "shop.CartTest.adds", "+300 ms"]);
        assert!(!diff.contains("CartTest.removes"), "{diff}");
    }
}

#[test]
fn a_long_id_is_compared_as_far_as_it_is_recorded() {
    let scratch = Scratch::new();
    let (mut script, _, _, waiter) = stage(&scratch, "t.bin");
    let id = "0123456789".repeat(200);
    script.span(waiter.thread, "job", &id[..1008], |script| script.pass(MS));
    let trace = script.finish(EndReason::VmExit);
    assert_eq!(explained(&trace, &["--id", &id]).0[0]["id"], id[..1008]);
    trace.command("explain", &["--id", &id[..1007]]).code(2);
}

#[test]
fn spans_nested_too_deeply_keep_the_innermost() {
    let scratch = Scratch::new();
    let (mut script, lock, holder, waiter) = stage(&scratch, "t.bin");
    for depth in 0..200 {
        let name = format!("depth{depth}");
        script.begin(waiter.thread, SpanMode::OnThread, &name, "");
    }
    script.wait(lock, holder, waiter, 10 * MS, 0);
    let report = script.finish(EndReason::VmExit).report("span");
    assert_eq!(report.row(&["depth199"]).blocked_ns, 10 * MS);
}

#[test]
fn spans_that_are_never_closed_are_forgotten_aloud() {
    let scratch = Scratch::new();
    let (mut script, lock, holder, waiter) = stage(&scratch, "t.bin");
    script.begin(waiter.thread, SpanMode::OnThread, "early", "");
    script.block(lock, holder, waiter);
    script.pass(10 * MS);
    for _ in 0..1 << 18 {
        script.begin(holder.thread, SpanMode::Detached, "leak", "");
    }
    script.hand_over(lock, holder, waiter, 0);
    let trace = script.finish(EndReason::VmExit);
    assert_has(&explained(&trace, &[]).1, &["262144 spans were left out"]);
    assert_eq!(trace.report("span").row(&["[unknown]"]).blocked_ns, 10 * MS);
    (trace.command("check", &["--max-blocked", "span:early=1ms"])).code(1);
}

#[test]
fn a_wait_over_countless_spans_keeps_its_time_and_its_own_span() {
    let scratch = Scratch::new();
    let (mut script, lock, holder, waiter) = stage(&scratch, "t.bin");
    script.span(waiter.thread, "patient", "", |script| {
        script.block(lock, holder, waiter);
        for _ in 0..300_000 {
            script.span(holder.thread, "step", "", |script| script.pass(MS / 10));
        }
        script.hand_over(lock, holder, waiter, 0);
    });
    let report = script.finish(EndReason::VmExit).report("span,holder-span");
    let [known, forgotten] =
        ["step", "[unknown]"].map(|name| report.blocked_under(&["patient", name]));
    assert!(known > 0 && forgotten > 0, "{report:?}");
    assert_eq!(known + forgotten, 30_000 * MS);
}

#[test]
fn of_too_many_requests_the_longest_are_explained() {
    let scratch = Scratch::new();
    let (mut script, _, _, waiter) = stage(&scratch, "t.bin");
    for ms in 1..=2500 {
        script.span(waiter.thread, "job", "same", |script| script.pass(ms * MS));
    }
    let (spans, warning) = explained(&script.finish(EndReason::VmExit), &["--id", "same"]);
    assert_has(&warning, &["2500 match; these are the 1000 longest"]);
    let lengths = spans.iter().map(|span| span["duration_ns"].as_u64());
    assert!(lengths.eq((1501..=2500).rev().map(|ms| Some(ms * MS))));
}

#[test]
fn time_after_the_evidence_has_run_out_of_room_is_unknown() {
    let scratch = Scratch::new();
    let (mut script, _, other, waiter) = stage(&scratch, "t.bin");
    script.span(waiter.thread, "job", "", |script| {
        for _ in 0..3_100_000 {
            script.observe(other, true);
            script.pass(1000);
        }
    });
    let (spans, _) = explained(&script.finish(EndReason::VmExit), &[]);
    assert_eq!(
        parts(&spans[0]),
        [("running", None, 2999), ("unknown", None, 100)]
    );
}

#[test]
fn a_path_through_too_many_threads_ends_with_the_last_holder() {
    let scratch = Scratch::new();
    let mut script = Script::new(&scratch.path("t.bin"), "Main");
    let chain: Vec<_> = (0..40)
        .map(|link| {
            let party = script.party("link", &[("shop.Chain", &format!("link{link}"))], 1);
            (party, script.lock("shop.Link"))
        })
        .collect();
    let pairs = || chain.windows(2).rev().map(|pair| (pair[1], pair[0].0));
    script.span(chain[0].0.thread, "job", "", |script| {
        pairs().for_each(|((holder, lock), waiter)| script.block(lock, holder, waiter));
        script.pass(100 * MS);
        pairs().for_each(|((holder, lock), waiter)| script.hand_over(lock, holder, waiter, 0));
    });
    let trace = script.finish(EndReason::VmExit);
    let (spans, _) = explained(&trace, &[]);
    let last = Some("shop.Chain.link32");
    assert_eq!(parts(&spans[0]), [("monitor", last, 100)]);
    let page = trace.command("html", &["-o", "-"]).success().stdout;
    assert_has(&page, &["… 27 more threads"]);
}
