//! `check` fails, and the JSON is not `complete`, exactly when the evidence could hide waits that
//! were asked about.

use std::fs;

use evtrace_format::{EndReason, Header, Mechanism};
use evtrace_tests::Trace;
use evtrace_tests::synthetic::{MS, Party, Script, Shop};

use crate::{Scratch, assert_has};

/// The usual shop as an agent with these groups would record it, before its end.
fn shop(scratch: &Scratch, groups: &[&str], edit: impl FnOnce(&mut Header)) -> Script {
    Shop::USUAL.play(Script::with_header(
        &scratch.path("trace.bin"),
        "shop.Main",
        |header| {
            header.agent_version = "1".to_owned();
            header.groups = groups.iter().map(|group| group.to_string()).collect();
            edit(header);
        },
    ))
}

const USUAL_GROUPS: &[&str] = &["monitor", "park", "idle"];

fn without(mechanism: &str) -> impl FnOnce(&mut Header) {
    |header| {
        header.mechanisms.push(Mechanism {
            name: mechanism.to_owned(),
            off: Some("it broke".to_owned()),
            blind_to: "some things".to_owned(),
        })
    }
}

#[track_caller]
fn assert_fails(trace: &Trace, args: &[&str], cause: &str) {
    assert_has(
        &trace.command("check", args).code(1).stdout,
        &["FAIL  trace: incomplete", cause],
    );
    let json = trace
        .command("report", &[args, &["--format", "json"]].concat())
        .success();
    assert_has(&json.stdout, &["\"complete\": false", cause]);
}

#[track_caller]
fn assert_passes(trace: &Trace, args: &[&str]) -> String {
    assert!(trace.report_with("kind", args).complete);
    trace.command("check", args).success().stdout
}

#[test]
fn dropped_early_files_fail_unless_the_range_lies_in_what_remains() {
    let scratch = Scratch::new();
    let trace = shop(&scratch, USUAL_GROUPS, |header| header.part = 7).finish(EndReason::VmExit);
    let advice = "`--from 2025-06-15T15:06:40Z`";
    assert_fails(&trace, &[], advice);
    assert_fails(&trace, &["--from", "100ms"], "earlier files were dropped");
    assert_fails(&trace, &["--from", "2025-06-15T15:06:39Z"], advice);
    assert_passes(&trace, &["--from", "2025-06-15T15:06:40Z"]);
    assert_passes(&trace, &["--from", "warm"]);
}

#[test]
fn a_recording_that_ends_at_a_roll_fails() {
    let scratch = Scratch::new();
    let trace = shop(&scratch, USUAL_GROUPS, |_| {}).finish(EndReason::Rolled);
    assert_fails(&trace, &[], "the next file was not given or never written");
}

#[test]
fn an_empty_trace_in_the_folder_fails_and_is_named() {
    let scratch = Scratch::new();
    scratch.shop();
    fs::write(scratch.path("evtrace-7.bin"), "").unwrap();
    assert_fails(&Trace::at(scratch.path("")), &[], "evtrace-7.bin");
}

#[test]
fn a_group_that_is_off_fails_unless_its_kinds_are_left_out() {
    let scratch = Scratch::new();
    let trace = shop(&scratch, &["monitor", "idle"], |_| {}).finish(EndReason::VmExit);
    assert_fails(&trace, &[], "events lack park");
    assert_fails(&trace, &["--kind", "lock"], "reentrant-lock");
    assert_passes(&trace, &["--kind", "monitor"]);
}

#[test]
fn a_mechanism_fails_only_the_kinds_that_depend_on_it() {
    let scratch = Scratch::new();
    for mechanism in ["parks", "virtual-threads", "condition-signals"] {
        let trace = shop(&scratch, USUAL_GROUPS, without(mechanism)).finish(EndReason::VmExit);
        assert_fails(&trace, &[], &format!("{mechanism} is off: it broke"));
        assert_has(
            &assert_passes(&trace, &["--kind", "monitor"]),
            &["note  Cannot see"],
        );
    }
    for mechanism in ["safepoints", "stack-key", "signal-sampler", "interrupts"] {
        let trace = shop(&scratch, USUAL_GROUPS, without(mechanism)).finish(EndReason::VmExit);
        assert_passes(&trace, &["--include", "shop.cart"]);
    }
}

#[test]
fn a_mechanism_that_fails_later_counts_as_off() {
    let scratch = Scratch::new();
    let mut script = shop(&scratch, USUAL_GROUPS, |_| {});
    script.switch_off("parks", "Something took it");
    assert_fails(&script.finish(EndReason::VmExit), &[], "Something took it");

    let mut released = shop(&scratch, USUAL_GROUPS, |_| {});
    released.notice("Another tool has displaced the hook on Unsafe.park; and so on.");
    assert_fails(&released.finish(EndReason::VmExit), &[], "Unsafe.park");
}

#[test]
fn include_fails_where_a_stack_that_it_would_need_was_not_recorded() {
    let scratch = Scratch::new();
    let mut script = shop(&scratch, USUAL_GROUPS, without("release-hook"));
    let lock = script.lock("other.Lock");
    let [holder, waiter]: [Party; 2] =
        ["a", "b"].map(|name| script.party(name, &[("other.Code", name)], 1));
    script.block(lock, holder, waiter);
    script.pass(100 * MS);
    let trace = script.finish(EndReason::VmExit);
    assert_fails(
        &trace,
        &["--include", "shop.cart", "--except-kind", "class-init"],
        "release-hook is off",
    );
    assert_passes(
        &trace,
        &["--include", "other", "--except-kind", "class-init"],
    );
    assert_fails(&trace, &[], "--except-kind class-init");
}

#[test]
fn dropped_events_of_the_jvm_are_lost_events() {
    let scratch = Scratch::new();
    let mut script = Shop::USUAL.script(&scratch.path("trace.bin"));
    script.lose_vm_events(3);
    let trace = script.finish(EndReason::VmExit);
    let report = trace.report("kind");
    assert_eq!(
        (report.lost_events, report.blocked_ns, report.unknown_ns),
        (3, 265 * MS, 0)
    );
    assert_has(
        &trace.command("check", &[]).code(1).stdout,
        &["3 events of the JVM"],
    );
}
