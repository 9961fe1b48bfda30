//! `check` passes and fails for the right reasons, and says who is to blame.

use std::fs;

use evtrace_format::EndReason;
use evtrace_tests::synthetic::{self, HOSTILE_NAMES, Shop};
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::{Scratch, assert_harmless, assert_has};

/// Checks the usual shop, and returns what was printed.
#[track_caller]
fn check(args: &str, status: i32) -> String {
    let args: Vec<_> = args.split_whitespace().collect();
    let output = Scratch::new().shop().command("check", &args).code(status);
    output.stdout + &output.stderr
}

/// Checks `new` with the usual shop as the baseline.
#[track_caller]
fn check_growth(new: Shop, args: &str, status: i32) -> String {
    let scratch = Scratch::new();
    scratch.shop();
    let baseline = scratch.arg("shop.bin");
    let args: Vec<_> = ["--baseline", &baseline]
        .into_iter()
        .chain(args.split_whitespace())
        .collect();
    new.write(&scratch.path("new.bin"))
        .command("check", &args)
        .code(status)
        .stdout
}

#[test]
fn a_budget_that_is_just_met_passes() {
    check("--max-blocked 265ms --max-wait 21ms", 0);
}

#[test]
fn too_much_blocked_time_fails_and_names_the_holder() {
    let holder = "200 ms (75%): shop.cart.Cart.checkout (Cart.java:40) held shop.cart.Cart";
    assert_has(
        &check("--max-blocked 264ms", 1),
        &[
            "FAIL  blocked time: 265 ms",
            holder,
            "shop.Billing.lambda$start$0",
        ],
    );
}

#[test]
fn too_long_a_wait_fails_and_names_the_holder() {
    assert_has(
        &check("--max-wait 20ms", 1),
        &[
            "longest wait: 21.0 ms",
            "20.0 ms of one wait: shop.cart.Cart.checkout",
        ],
    );
}

#[test]
fn a_scope_counts_only_its_own_waits() {
    check(
        "--max-blocked shop.stock=55ms --max-wait Stock.take=11ms",
        0,
    );
    let text = check("--max-blocked 1s --max-blocked shop.stock=54ms", 1);
    assert_has(
        &text,
        &[
            "FAIL  blocked time in shop.stock: 55.0 ms",
            "Stock.refill",
            "failed: 1 of 4",
        ],
    );
    assert!(!text.contains("checkout"), "{text}");
}

#[test]
fn a_budget_can_apply_to_each_lock_class_or_package() {
    check("--max-blocked 210ms --per lock-class", 0);
    assert_has(
        &check("--max-blocked 100ms --per lock-class", 1),
        &[
            "FAIL  blocked time on shop.cart.Cart",
            "ok    blocked time on shop.stock.Stock",
        ],
    );
    assert_has(
        &check("--max-blocked 100ms --per package", 1),
        &[
            "FAIL  blocked time in package shop.cart:",
            "ok    blocked time in package shop.stock:",
        ],
    );
}

#[test]
fn warm_up_is_skipped_by_time_or_by_marker() {
    check("--max-blocked 55ms --from 500ms", 0);
    check("--max-blocked 55ms --from warm", 0);
    assert_has(
        &check("--max-blocked 55ms --from misspelt", 2),
        &["misspelt"],
    );
}

#[test]
fn growth_is_measured_against_the_baseline() {
    let slower = Shop {
        checkout_ms: 30,
        build: 2,
        ..Shop::USUAL
    };
    check_growth(Shop::USUAL, "--max-growth 0% --noise-floor 0s", 0);
    check_growth(slower, "--max-growth 38%", 0);
    check_growth(slower, "--max-growth 37%", 1);
    assert_has(
        &check_growth(slower, "", 1),
        &[
            "plus 20%",
            "100 ms more: shop.cart.Cart.checkout (Cart.java:42)",
        ],
    );
}

#[test]
fn growth_below_the_noise_floor_passes() {
    let slower = Shop {
        checkout_ms: 30,
        ..Shop::USUAL
    };
    check_growth(slower, "--noise-floor 100ms", 0);
    check_growth(slower, "--noise-floor 99ms", 1);
}

#[test]
fn the_baseline_is_scaled_only_on_request() {
    let twice_as_long = Shop {
        rounds: 2,
        seconds: 2,
        ..Shop::USUAL
    };
    assert!(!check_growth(twice_as_long, "", 1).contains("scaled"));
    assert_has(
        &check_growth(twice_as_long, "--scale time", 0),
        &["scaled by 2.00"],
    );
    let more_waits = Shop {
        rounds: 2,
        ..Shop::USUAL
    };
    check_growth(more_waits, "", 1);
    check_growth(more_waits, "--scale time", 1);
}

#[test]
fn times_percentages_and_keywords_are_read_as_people_type_them() {
    let scratch = Scratch::new();
    let (trace, baseline) = (scratch.shop(), scratch.arg("shop.bin"));
    let flags = [
        "--max-blocked",
        "--max-wait",
        "--max-growth",
        "--noise-floor",
        "--from",
        "--to",
        "--per",
        "--scale",
        "--kind",
    ];
    let verdict = |values: [&str; 9]| {
        let pairs = flags
            .into_iter()
            .zip(values)
            .flat_map(|(flag, value)| [flag, value]);
        let args: Vec<_> = pairs.chain(["--baseline", &baseline]).collect();
        trace.command("check", &args).code(1).stdout
    };
    assert_eq!(
        verdict([
            "shop.stock=50ms",
            "1min",
            "12.5%",
            "500ms",
            "500ms",
            "1s",
            "lock-class",
            "time",
            "monitor,read-lock"
        ]),
        verdict([
            " shop.stock = 50 MS",
            "1M",
            " 12.5 % ",
            ".5S",
            "0.5 s",
            "1S",
            "Lock_Class",
            "TIME",
            "Monitor, READ_LOCK"
        ]),
    );
    assert_has(&check("--max-wait a=1s,b=2s", 2), &["repeat the flag"]);
}

#[test]
fn growth_per_lock_class_finds_what_a_larger_lock_hides() {
    let slower = Shop {
        refill_ms: 15,
        ..Shop::USUAL
    };
    check_growth(slower, "", 0);
    assert_has(
        &check_growth(slower, "--per lock-class", 1),
        &["25.0 ms more: shop.stock.Stock.refill"],
    );
}

#[test]
fn a_deadlock_fails_without_any_budget() {
    let scratch = Scratch::new();
    let text = synthetic::deadlock(&scratch.path("trace.bin"))
        .command("check", &[])
        .code(1)
        .stdout;
    assert_has(
        &text,
        &[
            "FAIL  deadlocks",
            "north waits for bank.Checking in Transfer.out, which south holds",
        ],
    );
}

#[test]
fn lost_events_fail() {
    let scratch = Scratch::new();
    let mut script = Shop::USUAL.script(&scratch.path("trace.bin"));
    script.lose(3);
    assert_has(
        &script
            .finish(EndReason::VmExit)
            .command("check", &[])
            .code(1)
            .stdout,
        &["3 events lost"],
    );
}

#[test]
fn a_cut_trace_fails_also_as_the_baseline() {
    let scratch = Scratch::new();
    let cut = Shop::USUAL.write(&scratch.path("cut.bin"));
    let bytes = fs::read(cut.path()).unwrap();
    fs::write(cut.path(), &bytes[..bytes.len() - 3]).unwrap();
    assert_has(
        &cut.command("check", &[]).code(1).stdout,
        &["FAIL  trace: incomplete"],
    );
    let text = scratch
        .shop()
        .command("check", &["--baseline", &scratch.arg("cut.bin")])
        .code(1)
        .stdout;
    assert_has(&text, &["FAIL  baseline: incomplete"]);
}

#[test]
fn bad_budgets_are_refused_with_the_reason() {
    assert_has(&check("--max-blocked 200", 2), &["such as 200ms"]);
    assert_has(&check("--max-wait =5ms", 2), &["scope"]);
    assert_has(&check("--max-growth 20%", 2), &["--baseline"]);
    assert_has(
        &check("--baseline old.bin --max-growth 0.2", 2),
        &["such as 20%"],
    );
}

#[test]
fn junit_has_a_case_for_each_check() {
    let xml = check("--max-blocked 100ms --max-wait 1s --junit -", 1);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let tagged = |tag: &'static str| {
        document
            .descendants()
            .filter(move |node| node.has_tag_name(tag))
    };
    let suite = tagged("testsuite").next().unwrap();
    assert_eq!(
        (suite.attribute("tests"), suite.attribute("failures")),
        (Some("4"), Some("1"))
    );
    assert_eq!(
        (tagged("testcase").count(), tagged("failure").count()),
        (4, 1)
    );
    let failure = tagged("failure").next().unwrap();
    assert_eq!(
        failure.parent().unwrap().attribute("name"),
        Some("blocked time")
    );
    assert_has(
        failure.text().unwrap(),
        &["shop.cart.Cart.checkout (Cart.java:40)"],
    );
}

#[test]
fn names_stay_text_in_the_terminal_xml_and_markdown() {
    let scratch = Scratch::new();
    let (junit, markdown) = (scratch.arg("check.xml"), scratch.arg("check.md"));
    let args = [
        "--max-blocked",
        "1ms",
        "--per",
        "lock-class",
        "--junit",
        &junit,
        "--markdown",
        &markdown,
    ];
    assert_harmless(
        &synthetic::hostile(&scratch.path("hostile.bin"))
            .command("check", &args)
            .code(1)
            .stdout,
    );

    let xml = scratch.read("check.xml");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let title = format!("blocked time on {}", HOSTILE_NAMES[1]);
    assert!(
        document
            .descendants()
            .any(|node| node.attribute("name") == Some(&title))
    );

    let markdown = scratch.read("check.md");
    let events: Vec<_> = Parser::new_ext(&markdown, Options::all()).collect();
    assert!(events.contains(&Event::Code(HOSTILE_NAMES[4].into())));
    let is_active = |event: &&Event| {
        matches!(
            event,
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Emphasis)
        )
    };
    assert_eq!(events.iter().find(is_active), None);
}
