//! Other agents in the same JVM, and a second copy of ours.

use evtrace_tests::{Jdk, Jvm, Scenario, Trace, async_profiler, harness_jar, jdk, matrix, until};

use crate::scripted_waits;

#[test]
fn tracing_goes_on_while_another_agent_retransforms_the_holder_and_lock_support() {
    for jdk in matrix(8) {
        for lock in ["block", "fair"] {
            let scenario = Scenario::new(jdk, "Retransformed")
                .args("waits=40 hold=5")
                .arg("lock", lock);
            // Virtual threads are seen through a patch of `LockSupport`, which must come back each time.
            let scenario = scenario.arg("virtual", jdk.version >= 21 && lock == "fair");
            let run = scenario
                .flag(format!("-javaagent:{}", harness_jar().display()))
                .traced()
                .run();
            assert!(run.fact::<u32>("retransformations") >= 3, "{run}");
            assert_eq!(scripted_waits(&run.trace()), 40, "{run}");
            run.trace().command("verify", &[]).success();
        }
    }
}

fn start_redefined(jdk: &Jdk, options: &str) -> Jvm {
    let other = format!("-javaagent:{}", harness_jar().display());
    let mut jvm = Scenario::new(jdk, "Redefined")
        .flag(other)
        .traced_with(options)
        .start();
    jvm.expect("ready");
    jvm
}

/// Returns the line at which the scenario says that it parked.
fn park(jvm: &mut Jvm) -> u64 {
    jvm.send("park");
    jvm.fact("line")
}

/// The lines at which the trace says so.
fn parked_lines(trace: &Trace) -> Vec<u64> {
    let dump = trace.dump();
    let parks = dump.having("thread_park_begin", &[("class", "harness.Guard")]);
    let frames = parks
        .iter()
        .flat_map(|park| park["stack"].as_array().unwrap());
    let ours = frames
        .map(|frame| frame.as_str().unwrap())
        .filter(|frame| frame.contains("Former.park"));
    ours.map(|frame| {
        frame
            .trim_end_matches(')')
            .rsplit(':')
            .next()
            .unwrap()
            .parse()
            .unwrap()
    })
    .collect()
}

#[test]
fn a_redefinition_moves_lines_at_once_and_one_that_undoes_our_patch_is_told() {
    for jdk in matrix(8) {
        let mut jvm = start_redefined(jdk, "depth=8");
        let before = park(&mut jvm);
        jvm.send("move");
        let after = park(&mut jvm);
        assert_ne!(before, after);
        jvm.send("undo");
        jvm.expect("undone");
        let run = jvm.finish();
        assert_eq!(parked_lines(&run.trace()), [before, after], "{run}");
        let dump = run.trace().dump();
        let notice = dump.one("notice", &[])["text"].as_str().unwrap();
        assert!(notice.contains("Condition.signal"), "{notice}");
    }
}

#[test]
fn without_hooks_a_redefinition_moves_lines_a_little_later() {
    let mut jvm = start_redefined(jdk(), "holders=safe");
    park(&mut jvm);
    jvm.send("move");
    until("the trace has the new line", || {
        let line = park(&mut jvm);
        parked_lines(&jvm.trace()).contains(&line)
    });
}

#[test]
fn a_second_agentpath_is_refused_and_nothing_is_counted_twice() {
    let scenario = Scenario::new(jdk(), "ScriptedWaits").args("lock=fair waits=10");
    let run = scenario.traced().agent("out=second.bin").run();
    assert!(
        run.agent_messages()
            .iter()
            .any(|line| line.contains("already")),
        "{run}"
    );
    assert!(!run.path("second.bin").exists(), "{run}");
    assert_eq!(scripted_waits(&run.trace()), 10);
}

#[test]
fn async_profiler_runs_beside_us_in_either_order() {
    let Some(library) = async_profiler("libasyncProfiler.so") else {
        return;
    };
    let peer = format!(
        "-agentpath:{}=start,event=itimer,interval=1ms,lock=0,file=peer.jfr",
        library.display()
    );
    for jdk in matrix(8) {
        for lock in ["block", "fair"] {
            let scenario = Scenario::new(jdk, "ScriptedWaits")
                .args("waits=20 hold=5")
                .arg("lock", lock)
                .unchecked_jni();
            for scenario in [
                scenario.clone().traced().flag(&peer),
                scenario.flag(&peer).traced(),
            ] {
                let run = scenario.run();
                assert!(
                    run.path("peer.jfr")
                        .metadata()
                        .is_ok_and(|file| file.len() > 0),
                    "{run}"
                );
                let text = run.trace().text();
                let is_reported =
                    text.contains("Cannot see") || !run.trace().dump().events("notice").is_empty();
                assert!(
                    scripted_waits(&run.trace()) == 20 || is_reported,
                    "waits went missing in silence: {text}\n{run}"
                );
            }
        }
    }
}
