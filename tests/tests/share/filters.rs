//! A mistyped filter is an error and no all-clear, and every output states its filters.

use std::io::Read;

use evtrace_format::EndReason;
use evtrace_tests::Trace;
use evtrace_tests::synthetic::{MS, Shop};

use crate::{Scratch, assert_has};

/// The usual shop, which has also loaded code that never waits.
fn shop_with_quiet_code(scratch: &Scratch) -> Trace {
    let mut script = Shop::USUAL.script(&scratch.path("trace.bin"));
    script.load("com.acme.Invoice", Some("print;total"));
    script.load("java.util.Vector", None);
    script.thread("idler-1");
    script.finish(EndReason::VmExit)
}

#[test]
fn code_that_was_loaded_but_never_waited_passes() {
    let scratch = Scratch::new();
    let trace = shop_with_quiet_code(&scratch);
    for args in [
        ["--include", "com.acme"],
        ["--include", "Invoice.print"],
        ["--include", "total"],
        ["--include", "Vector.add"],
        ["--lock-class", "Invoice"],
        ["--thread", "idler-*"],
        ["--max-wait", "acme*print=0s"],
    ] {
        let budget = if args[0] == "--max-wait" { "1s" } else { "0s" };
        trace
            .command("check", &[&args[..], &["--max-blocked", budget]].concat())
            .success();
    }
}

#[test]
fn a_pattern_that_names_nothing_is_refused_with_the_nearest_name() {
    let scratch = Scratch::new();
    let trace = shop_with_quiet_code(&scratch);
    for (flag, pattern, nearest) in [
        ("--include", "com.acmee", "com.acme"),
        ("--include", "com/acme", "com.acme"),
        ("--include", "Invoice::print", "Invoice.print"),
        ("--include", "Invoice.pirnt", "Invoice.print"),
        ("--exclude", "invoice", "Invoice"),
        ("--lock-class", "Stok", "Stock"),
        ("--thread", "biling", "billing"),
        ("--max-blocked", "shop.crat=1s", "shop.cart"),
    ] {
        let output = trace.command("check", &[flag, pattern]).code(2);
        assert_has(
            &output.stderr,
            &["matches no", &format!("the nearest name is {nearest:?}")],
        );
        assert!(!output.stderr.contains("does not list"), "{output}");
    }
    let path = scratch.arg("trace.bin");
    for args in [
        &["report"][..],
        &["dump"],
        &["html", "-o", "-"],
        &["export", "--format", "collapsed"],
        &["diff", &path],
    ] {
        let typo = [&args[1..], &["--include", "shop", "--include", "com.acmee"]].concat();
        assert_has(
            &trace.command(args[0], &typo).code(2).stderr,
            &["\"com.acmee\""],
        );
    }
}

#[test]
fn a_name_must_be_in_the_checked_run_but_in_either_run_of_a_diff() {
    let scratch = Scratch::new();
    let (old, new) = (shop_with_quiet_code(&scratch), scratch.shop());
    let [old_path, new_path] = ["trace.bin", "shop.bin"].map(|name| scratch.arg(name));
    old.command("check", &["--baseline", &new_path, "--include", "acme"])
        .success();
    new.command("check", &["--baseline", &old_path, "--include", "acme"])
        .code(2);
    old.command("diff", &[&new_path, "--include", "acme"])
        .success();
}

#[test]
fn a_trace_that_lists_no_code_vouches_only_for_what_waited() {
    let scratch = Scratch::new();
    let trace = scratch.shop();
    trace
        .command(
            "check",
            &["--include", "shop.stock", "--exclude", "com.acme"],
        )
        .success();
    let refusal = trace
        .command("check", &["--include", "com.acme"])
        .code(2)
        .stderr;
    assert_has(&refusal, &["does not list all the code that was loaded"]);
}

#[test]
fn kinds_select_waits() {
    let scratch = Scratch::new();
    let trace = scratch.shop();
    let blocked = |args: &[&str]| trace.report_with("kind", args).blocked_ns;
    assert_eq!(blocked(&["--kind", "lock"]), 265 * MS);
    assert_eq!(
        blocked(&["--kind", "semaphore", "--kind", "read-lock,monitor"]),
        265 * MS
    );
    assert_eq!(blocked(&["--kind", "semaphore"]), 0);
    let dump = |kind| trace.command("dump", &["--kind", kind]).success().stdout;
    assert!(
        dump("lock").contains("monitor_contended")
            && !dump("semaphore").contains("monitor_contended")
    );
    assert_has(
        &trace.command("check", &["--kind", "sleep"]).code(2).stderr,
        &["--idle"],
    );
    assert_has(
        &trace.command("check", &["--kind", "locks"]).code(2).stderr,
        &["reentrant-lock"],
    );
}

#[test]
fn every_output_states_its_filters() {
    let scratch = Scratch::new();
    let (trace, path) = (scratch.shop(), scratch.arg("shop.bin"));
    let filters = ["--from", "warm", "--kind", "lock", "--lock-class", "Stock"];
    let run = |args: &[&str]| {
        trace
            .command(args[0], &[&args[1..], &filters].concat())
            .success()
    };
    let flags = filters.join(" ");
    for args in [
        &["report"][..],
        &["report", "--format", "csv"],
        &["report", "--format", "csv", "--worst", "1"],
        &["html", "-o", "-"],
        &["export", "--format", "chrome"],
        &["diff", &path],
        &["diff", &path, "--format", "html"],
        &["check"],
        &["check", "--junit", "-"],
        &["check", "--markdown", "-"],
    ] {
        assert_has(&run(args).stdout, &[&flags]);
    }
    assert_has(&run(&["export", "--format", "collapsed"]).stderr, &[&flags]);

    run(&["export", "--format", "pprof", "-o", &scratch.arg("pprof")]);
    let (file, mut profile) = (
        std::fs::File::open(scratch.path("pprof")).unwrap(),
        Vec::new(),
    );
    flate2::read::GzDecoder::new(file)
        .read_to_end(&mut profile)
        .unwrap();
    assert_has(&String::from_utf8_lossy(&profile), &[&flags]);

    for args in [
        &["report", "--format", "json"][..],
        &["diff", &path, "--format", "json"],
        &["dump"],
    ] {
        let stdout = run(args).stdout;
        let mut values =
            serde_json::Deserializer::from_str(&stdout).into_iter::<serde_json::Value>();
        let wanted =
            serde_json::json!({"from": ["warm"], "kind": ["lock"], "lock_class": ["Stock"]});
        assert_eq!(values.next().unwrap().unwrap()["filters"], wanted);
    }
}
