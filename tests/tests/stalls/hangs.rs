//! Hangs that are no cycles of lock owners, from launch and once they have formed.

use evtrace_tests::{Dump, Jdk, Scenario, jdks};

use crate::{glimpse, passes};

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

#[test]
fn an_attach_finds_what_hung_before_it() {
    const IDLERS: usize = 150;
    for jdk in jdks() {
        let mut jvm = Scenario::new(jdk, "Hangs").arg("idlers", IDLERS).start();
        jvm.expect("stuck");
        let dump = glimpse(&jvm).dump();
        assert_waits_are_listed(&dump, jdk, IDLERS);
        assert_ended_owner_is_named(&dump, jdk);
        jvm.finish();
    }
}
