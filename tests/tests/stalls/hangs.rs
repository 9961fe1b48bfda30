//! Hangs that are no cycles of lock owners, from launch and once they have formed.

use std::collections::BTreeSet;

use evtrace_tests::{Dump, Jdk, Scenario, jdk, matrix, methods};
use serde_json::Value;

use crate::{glimpse, once, passes};

fn assert_waits_are_listed(dump: &Dump, jdk: &Jdk, idlers: usize) {
    let waits =
        ["notified-0", "notified-1"].map(|name| dump.one("monitor_wait", &[("thread", name)]));
    for wait in waits {
        assert!(
            passes(wait, "Hangs.awaitNotice") && wait["class"] == "harness.Guard",
            "{jdk}: {wait}"
        );
    }
    assert_eq!(waits[0]["lock"], waits[1]["lock"], "{jdk}");
    let mut parks = dump.events("thread_park_begin");
    parks.retain(|park| park["thread"].as_str().unwrap().starts_with("idler-"));
    parks.retain(|park| passes(park, "Hangs.idle") && park["timeout_ns"].is_null());
    assert_eq!(parks.len(), idlers, "{jdk}");
    assert!(
        dump.one("thread_park_begin", &[("thread", "patient")])["timeout_ns"].is_u64(),
        "{jdk}"
    );
}

fn assert_ended_owner_is_named(dump: &Dump, jdk: &Jdk) {
    let sample = dump.having("holder_sample", &[("owner", "departed")]).pop();
    let exit = dump.having("thread_exit", &[("thread", "departed")]).pop();
    let (sample, exit) = sample
        .zip(exit)
        .unwrap_or_else(|| panic!("{jdk}: {:#?}", dump.events("holder_sample")));
    assert!(
        exit["virtual"] == false && exit["time_ns"].as_u64() > sample["time_ns"].as_u64(),
        "{jdk}: {exit}"
    );
}

/// The names of the threads that have such events.
fn threads_of<'d>(dump: &'d Dump, event: &str) -> Vec<&'d str> {
    let names = dump
        .events(event)
        .into_iter()
        .map(|line| line["thread"].as_str().unwrap());
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

fn assert_readers_are_named(dump: &Dump, jdk: &Jdk) {
    assert_eq!(
        threads_of(dump, "shared_holder"),
        ["reader-0", "reader-1", "reader-2", "upgrader"],
        "{jdk}"
    );
    let lock = &dump
        .having("thread_park_begin", &[("thread", "late-reader")])
        .pop()
        .unwrap()["lock"];
    for holder in dump.events("shared_holder") {
        assert!(
            holder["lock"] == *lock && passes(holder, "Hangs.hold"),
            "{jdk}: {holder}"
        );
    }
}

fn assert_starved_pool_is_seen(dump: &Dump, jdk: &Jdk) {
    assert_eq!(
        threads_of(dump, "pool_worker"),
        ["worker-0", "worker-1", "worker-2"],
        "{jdk}"
    );
    let last = |thread| {
        dump.having("pool_worker", &[("thread", thread)])
            .pop()
            .unwrap()
    };
    for (thread, own_task) in [("worker-0", true), ("worker-1", true), ("worker-2", false)] {
        let worker = last(thread);
        let is_right =
            worker["workers"] == 3 && worker["queued"] == 2 && worker["own_task"] == own_task;
        assert!(
            is_right && worker["lock"] == last("worker-0")["lock"],
            "{jdk}: {worker}"
        );
    }
    assert_eq!(threads_of(dump, "task_runner"), ["worker-2"], "{jdk}");
    assert_eq!(dump.events("task_runner")[0]["runner"], "worker-0", "{jdk}");
}

fn assert_releases_are_found(dump: &Dump, jdk: &Jdk) {
    let giver = |line: &Value| {
        let of_holder = line["event"] == "holder_sample" || line["event"] == "shared_holder";
        let sites = dump.events(if of_holder {
            "release_site"
        } else {
            "return_site"
        });
        let site = sites
            .iter()
            .find(|site| site["stack_id"] == line["stack_id"]);
        let site = site.unwrap_or_else(|| panic!("{jdk}: no site for {line}"));
        let method = methods(&site["stack"])[site["frame"].as_u64()? as usize];
        method.rsplit('.').next()
    };
    let last = |event, field, thread| {
        dump.having(event, &[(field, thread)])
            .into_iter()
            .rfind(|line| line["stack"].is_array())
            .unwrap()
    };
    assert_eq!(
        giver(last("holder_sample", "owner", "slow")),
        Some("hold"),
        "{jdk}"
    );
    assert_eq!(
        giver(last("holder_sample", "owner", "forgetful")),
        None,
        "{jdk}"
    );
    for reader in ["reader-1", "upgrader"] {
        assert_eq!(
            giver(last("shared_holder", "thread", reader)),
            Some("hold"),
            "{jdk}"
        );
    }
    let waiters = ["borrower", "lessee", "signalled", "stage"];
    let givers = waiters.map(|thread| giver(last("thread_park_begin", "thread", thread)));
    assert_eq!(
        givers,
        [Some("usePermit"), Some("useSpare"), None, None],
        "{jdk}"
    );
}

#[test]
fn long_waits_are_looked_at_while_they_last() {
    let mut jvm = Scenario::new(jdk(), "Hangs").traced().start();
    jvm.expect("stuck");
    let dump = once(&jvm.trace(), "all have been looked at", |dump| {
        threads_of(dump, "shared_holder").len() == 4 && threads_of(dump, "pool_worker").len() == 3
    });
    assert_readers_are_named(&dump, jdk());
    let dump = jvm.finish().trace().dump();
    assert_starved_pool_is_seen(&dump, jdk());
    assert_releases_are_found(&dump, jdk());
    assert_ended_owner_is_named(&dump, jdk());
}

#[test]
fn an_attach_finds_what_hung_before_it() {
    const IDLERS: usize = 150;
    for jdk in matrix(8) {
        let mut jvm = Scenario::new(jdk, "Hangs").arg("idlers", IDLERS).start();
        jvm.expect("stuck");
        let dump = glimpse(&jvm).dump();
        assert_waits_are_listed(&dump, jdk, IDLERS);
        assert_ended_owner_is_named(&dump, jdk);
        assert_readers_are_named(&dump, jdk);
        assert_starved_pool_is_seen(&dump, jdk);
        assert_releases_are_found(&dump, jdk);
        jvm.finish();
    }
}
