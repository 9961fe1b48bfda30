//! The stack cache never gives a wrong stack, whatever happens to the code.

use evtrace_tests::{Dump, Finished, Jdk, Scenario, jdk, matrix, methods};

use crate::GUARD;

/// A code cache so small that addresses are soon used again.
fn changing_code(jdk: &Jdk, args: &str) -> Scenario {
    let flags = [
        "-Xbatch",
        "-XX:ReservedCodeCacheSize=4m",
        "-XX:+UseCodeCacheFlushing",
    ];
    Scenario::new(jdk, "ChangingCode").args(args).flags(&flags)
}

/// Asserts that each wait has the stack that the scenario noted for it, and returns the events.
#[track_caller]
fn assert_true_stacks(run: &Finished, event: &str) -> Dump {
    let dump = run.trace().dump();
    let expected: Vec<String> = run.facts("wait");
    let waits = dump.having(event, &[("thread", "main"), ("class", GUARD)]);
    assert_eq!(waits.len(), expected.len(), "{run}");
    for (wait, expected) in waits.into_iter().zip(expected) {
        let (class, turns) = expected.split_once(' ').unwrap();
        let mut true_frames = vec![format!("{class}.walk")];
        for turn in turns.chars() {
            true_frames.push(format!(
                "{class}.{}",
                if turn == 'l' { "left" } else { "right" }
            ));
            true_frames.push(format!("{class}.walk"));
        }
        let frames = methods(&wait["stack"])
            .into_iter()
            .rev()
            .skip_while(|frame| !frame.contains("Maze"));
        let frames: Vec<&str> = frames.take_while(|frame| frame.contains("Maze")).collect();
        assert_eq!(frames, true_frames, "{run:.300}");
    }
    assert!(
        dump.events("notice").is_empty(),
        "{:#?}",
        dump.events("notice")
    );
    dump
}

fn assert_cache_is_right(wait: &str, event: &str, check_every_hit: bool) {
    for jdk in matrix(8) {
        let mut scenario = changing_code(jdk, "mazes=16 waits=200 turns=4").arg("wait", wait);
        if check_every_hit {
            scenario = scenario.env("EVTRACE_CHECK_STACKS", "1");
        }
        let run = scenario.traced().run();
        assert!(run.fact::<u32>("unloaded") >= 8, "{run}");
        let dump = assert_true_stacks(&run, event);
        let cost = dump
            .events("agent_cost")
            .pop()
            .expect("the agent's account of itself");
        assert!(
            cost["stack_hits"].as_u64() > Some(1000),
            "{jdk}: the cache was hardly used: {cost}"
        );
    }
}

#[test]
fn parks_have_their_true_stacks_through_deoptimization_flushing_and_unloading() {
    assert_cache_is_right("park", "thread_park_begin", false);
}

#[test]
fn monitors_have_their_true_stacks_and_every_hit_equals_the_jvms_own_walk() {
    assert_cache_is_right("monitor", "monitor_contended_enter", true);
}

#[test]
fn frames_keep_their_names_when_contended_classes_unload_under_any_collector() {
    for jdk in matrix(8) {
        let concurrent = match jdk.version {
            ..14 => "-XX:+UseConcMarkSweepGC",
            _ => "-XX:+UseZGC",
        };
        for collector in ["-XX:+UseG1GC", concurrent] {
            // A concurrent cycle unloads only what has left the young generation.
            let flags = [
                collector,
                "-XX:+ExplicitGCInvokesConcurrent",
                "-XX:MaxTenuringThreshold=0",
                "-Xmx128m",
            ];
            let scenario =
                Scenario::new(jdk, "ChangingCode").args("wait=monitor mazes=30 walks=40 waits=8");
            let run = scenario.flags(&flags).traced().run();
            assert!(run.fact::<u32>("unloaded") >= 15, "{run}");
            assert_true_stacks(&run, "monitor_contended_enter");
        }
    }
}

#[test]
fn stacks_stay_right_across_metadata_resets() {
    // Their stacks fill this memory several times, but all fit its overdraft, however late the writer is.
    let scenario = Scenario::new(jdk(), "ChangingCode")
        .args("wait=monitor mazes=2 walks=700 waits=700 turns=20 micros=1500");
    let run = scenario.traced_with("memory=2m").run();
    let dump = assert_true_stacks(&run, "monitor_contended_enter");
    assert!(
        !dump.events("metadata_reset").is_empty(),
        "the caches never filled"
    );
    assert_eq!(dump.having("thread_start", &[("name", "main")]).len(), 1);
    let report = run.trace().report("lock-class,waiter-thread,lock");
    assert_eq!(report.row(&[GUARD, "main"]).waits, 1400);
    run.trace().command("verify", &[]).success();
}
