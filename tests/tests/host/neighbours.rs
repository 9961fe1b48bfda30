//! Other agents in the same JVM, and a second copy of ours.

use evtrace_tests::{Scenario, async_profiler, harness_jar, jdk, jdks};

use crate::scripted_waits;

#[test]
fn tracing_goes_on_while_another_agent_retransforms_the_holder_and_lock_support() {
    for jdk in jdks() {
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
    for jdk in jdks() {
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
