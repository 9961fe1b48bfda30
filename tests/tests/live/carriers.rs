//! Virtual threads that wait for a carrier, and those that have the carriers meanwhile.

use evtrace_tests::{Dump, Jdk, Scenario, evtrace_command, matrix, methods, run_to_end, until};
use serde_json::Value;

use crate::service::Service;

fn busy_carriers(jdk: &Jdk) -> Scenario {
    Scenario::new(jdk, "BusyCarriers")
        .flag("-Djdk.virtualThreadScheduler.maxPoolSize=2")
        .flag("-Djdk.virtualThreadScheduler.parallelism=2")
}

fn ask(service: &mut Service, line: &str) {
    service.jvm.send(line);
    service.jvm.expect("ready");
}

/// The trace so far.
fn dump_of(service: &Service) -> Dump {
    let output = run_to_end(evtrace_command().arg("dump").arg(service.jvm.trace()));
    let lines = output.stdout.lines().map(serde_json::from_str);
    Dump(lines.collect::<Result<_, _>>().unwrap())
}

/// Each look that found a queue: its length, and the threads that had the carriers, by name.
fn looks(dump: &Dump) -> Vec<(u64, Vec<&Value>)> {
    let mut looks = Vec::new();
    for line in &dump.0 {
        if line["event"] == "carrier_queue" {
            looks.push((line, Vec::new()));
        } else if line["event"] == "carrier_use" {
            let (queue, uses) = looks.last_mut().expect("the queue comes first");
            assert_eq!(line["time_ns"], queue["time_ns"]);
            uses.push(line);
        }
    }
    let look = |(queue, mut uses): (&Value, Vec<_>)| {
        assert_eq!(queue["carriers"], uses.len());
        uses.sort_by_key(|used: &&Value| used["thread"].to_string());
        (queue["queued"].as_u64().unwrap(), uses)
    };
    looks.into_iter().map(look).collect()
}

/// Whether one look shows this many queued, and these threads, pinned or not, in these methods.
fn shows(dump: &Dump, queued: u64, expected: [(&str, bool, &str); 2]) -> bool {
    looks(dump).iter().any(|(length, uses)| {
        let is_expected = |(used, (thread, pinned, method)): (&&Value, (&str, bool, &str))| {
            let method = format!("harness.scenarios.BusyCarriers.{method}");
            used["thread"] == thread
                && used["pinned"] == pinned
                && methods(&used["stack"]).contains(&method.as_str())
        };
        *length == queued && uses.len() == 2 && uses.iter().zip(expected).all(is_expected)
    })
}

fn shows_hang(dump: &Dump) -> bool {
    let pinned = [
        ("blocked", true, "passMonitor"),
        ("parked", true, "passLock"),
    ];
    shows(dump, 1, pinned)
}

#[test]
fn the_threads_that_keep_the_carriers_are_seen_until_the_queue_empties() {
    for jdk in matrix(21) {
        let mut service = Service::ready(busy_carriers(jdk).traced().start());
        ask(&mut service, "hang");
        until("the hang is recorded", || shows_hang(&dump_of(&service)));
        ask(&mut service, "free");
        ask(&mut service, "occupy");
        let occupants = [("reading", true, "read"), ("spinning", false, "spin")];
        until("the occupants are recorded", || {
            shows(&dump_of(&service), 3, occupants)
        });
        ask(&mut service, "free");
        let run = service.jvm.finish();
        let dump = run.trace().dump();
        let lengths: Vec<_> = looks(&dump).iter().map(|look| look.0).collect();
        assert_eq!(lengths.last(), Some(&0), "{run}");
        assert!(run.agent_messages().is_empty(), "{run}");
    }
}

#[test]
fn a_hang_from_before_the_attach_is_seen_with_all_its_waits() {
    for jdk in matrix(21) {
        let mut service = Service::ready(busy_carriers(jdk).start());
        ask(&mut service, "hang");
        service.evtrace("attach --duration 1ms -o a.bin").success();
        let dump = service.trace("a.bin").dump();
        assert!(shows_hang(&dump), "{jdk}: {:#?}", looks(&dump));
        for (event, thread, pinned, method) in [
            ("thread_park_begin", "next", false, "passLock"),
            ("thread_park_begin", "parked", true, "passLock"),
            ("monitor_contended_enter", "blocked", true, "passMonitor"),
        ] {
            let wait = dump.one(event, &[("thread", thread)]);
            assert!(
                wait["ongoing"] == true && wait["pinned"] == pinned,
                "{jdk}: {wait}"
            );
            assert!(wait["stack"].to_string().contains(method), "{jdk}: {wait}");
        }
        ask(&mut service, "free");
        service.jvm.finish();
    }
}
