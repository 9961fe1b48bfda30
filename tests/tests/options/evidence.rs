//! What a real agent records so that `check` gives no false all-clear.

use evtrace_tests::{Scenario, async_profiler, jdk, matrix};

#[test]
fn loaded_code_passes_and_a_mistyped_name_does_not() {
    for jdk in matrix(8) {
        let run = Scenario::new(jdk, "ScriptedWaits")
            .args("waits=2 work=sleep")
            .traced()
            .run();
        let trace = run.trace();
        // None of these is in the stack of any wait.
        for quiet in [
            "harness.Journal",
            "Journal.write",
            "java.util.ArrayList",
            "ArrayList.add",
        ] {
            let scope = format!("{quiet}=0s");
            trace.command("check", &["--max-blocked", &scope]).success();
        }
        for (typo, nearest) in [
            ("harness.Jornal", "harness.Journal"),
            ("Journal.wirte", "Journal.write"),
        ] {
            let refusal = trace.command("check", &["--include", typo]).code(2).stderr;
            assert!(
                refusal.contains(&format!("{nearest:?}")) && !refusal.contains("does not list"),
                "{jdk}: {refusal}"
            );
        }
    }
}

#[test]
fn a_group_or_stacks_that_were_off_fail_the_checks_that_need_them() {
    let scenario = Scenario::new(jdk(), "ScriptedWaits").args("waits=2 work=sleep");
    let run = scenario.traced_with("events=-park,depth=0").run();
    let check = |args: &str, status, text: &str| {
        let verdict = run
            .trace()
            .command("check", &args.split(' ').collect::<Vec<_>>())
            .code(status)
            .stdout;
        assert!(verdict.contains(text), "{verdict}");
    };
    check("--max-blocked 1h", 1, "events lack park");
    check("--kind monitor --max-blocked 1h", 0, "trace: complete");
    check("--kind monitor --include BlockSites.second", 1, "no stack");
    check(
        "--kind monitor --max-blocked BlockSites.second=1ms",
        1,
        "FAIL  blocked time in",
    );
}

#[test]
fn waits_that_another_profiler_hides_fail_a_check() {
    let Some(library) = async_profiler("libasyncProfiler.so") else {
        return;
    };
    let peer = format!(
        "-agentpath:{}=start,lock=0,file=peer.jfr",
        library.display()
    );
    let scenario =
        Scenario::new(jdk(), "ScriptedWaits").args("lock=fair waits=5 hold=10 work=sleep");
    let run = scenario.unchecked_jni().traced().flag(peer).run();
    let trace = run.trace();
    let verdict = trace
        .command("check", &["--max-blocked", "20ms"])
        .code(1)
        .stdout;
    assert!(
        verdict.contains("FAIL  trace: incomplete") && verdict.contains("displaced"),
        "{verdict}"
    );
    trace.dump().one("mechanism_off", &[("mechanism", "parks")]);
    assert!(!trace.report("kind").complete);
    trace.command("check", &["--kind", "monitor"]).success();
}
