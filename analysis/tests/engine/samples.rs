//! Blame from samples.

use evtrace_analysis::{Aspect, Filter, Grouping, Overview};
use evtrace_format::LockKind;
use evtrace_format::SampleSource::{Dump, Signal, Walk};

use crate::script::{Script, monitor, reentrant};

#[test]
fn a_lock_that_is_never_released_is_reported_with_its_holder() {
    let (mut s, lock) = monitor();
    s.at(0).enter("waiter", lock, "A.get*", None);
    s.at(900)
        .sample(lock, "holder", "T.run;A.put*;B.read", Dump);
    s.at(1000);
    assert_eq!(
        s.rows("holder-thread,holder-stack"),
        ["holder | T.run;A.put = 1000"]
    );
    assert_eq!(s.summary().open_waits, 1);
}

#[test]
fn the_locking_frame_is_the_outermost_known_one_or_else_inferred() {
    let (mut s, lock) = reentrant();
    let other = s.lock("a.Other", LockKind::Reentrant);
    s.at(0).park("w1", lock, "A.get");
    s.at(500).park("w2", other, "B.get");
    s.at(900)
        .sample(lock, "h1", "T.run;A.get;A.load;A.get;A.parse", Dump);
    s.at(900).sample(other, "h2", "T.run;B.put;B.spin", Dump);
    s.at(1000);
    assert_eq!(
        s.rows("holder-stack"),
        ["T.run;A.get = 1000", "T.run;B.put;B.spin = 500 inferred"]
    );
}

#[test]
fn of_nested_monitors_the_one_known_for_this_lock_is_chosen() {
    let (mut s, lock) = monitor();
    s.at(0).enter("waiter", lock, "A.get*", None);
    s.at(900)
        .sample(lock, "holder", "T.run;Outer.work*;A.get*;Inner.log*", Dump);
    s.at(1000);
    assert_eq!(s.rows("holder-stack"), ["T.run;Outer.work;A.get = 1000"]);
}

#[test]
fn samples_overrule_a_hand_off_that_a_barger_used() {
    let (mut s, lock) = monitor();
    s.at(0).enter("waiter", lock, "A.get*", None);
    s.at(1000).exit("first", lock, "A.put*");
    s.at(2000).read(lock, Some("barger"));
    s.at(2500).sample(lock, "barger", "A.clear*", Signal);
    s.at(3000).read(lock, Some("barger"));
    s.at(4000).read(lock, None);
    s.at(4200).entered("waiter", lock);
    assert_eq!(
        s.rows("holder-method"),
        ["A.clear = 2500", "A.put = 1000", "[hand-off] = 700"]
    );
}

/// `spinner` blocks at 3000 µs and has the lock at 3500, without a release that is seen.
#[test]
fn a_read_of_the_next_to_get_the_lock_is_hand_off_only_within_its_wait() {
    let rows = |read_at: u64| {
        let (mut s, lock) = monitor();
        s.at(0).enter("last", lock, "A.get*", None);
        s.at(1000).exit("first", lock, "A.put*");
        s.at(read_at).read(lock, Some("spinner"));
        s.at(3000).enter("spinner", lock, "A.clear*", None);
        s.at(3500).entered("spinner", lock);
        s.at(4000).exit("spinner", lock, "A.clear*");
        s.entered("last", lock);
        s.rows("waiter-thread,holder-thread")
    };
    assert_eq!(
        rows(2000)[..2],
        ["last | spinner = 3000", "last | first = 1000"]
    );
    assert_eq!(
        rows(3499)[..2],
        ["last | [hand-off] = 2500", "last | first = 1000"]
    );
}

/// The releases all name one site, while the samples find a 2:1 mix and a free lock a quarter of the time.
#[test]
fn a_hot_lock_is_judged_by_its_samples() {
    let (mut s, lock) = monitor();
    for round in 0..12_000 {
        let time = round * 100;
        s.at(time).enter("waiter", lock, "A.get*", None);
        s.at(time + 95).exit("holder", lock, "A.brief*");
        s.at(time + 95).entered("waiter", lock);
        if round % 10 == 0 {
            s.at(time + 40)
                .read(lock, Some("holder").filter(|_| round % 40 != 0));
        }
        if round % 50 == 0 {
            s.at(time + 50).sample(
                lock,
                "holder",
                if round % 150 == 0 {
                    "A.brief*"
                } else {
                    "A.long*;A.spin"
                },
                Signal,
            );
        }
    }
    s.at(1_200_000);
    let (analysis, grouping) = s
        .analyze(Filter::default(), Grouping::new(&[Aspect::HolderMethod]))
        .unwrap();
    let share = |ns: u64| (ns as f64 * 100.0 / analysis.summary.blocked_ns as f64).round() as u64;
    let mut shares: Vec<_> = grouping
        .rows(&analysis.tables)
        .iter()
        .map(|row| (row.key[0].clone(), share(row.blocked_ns)))
        .collect();
    shares.sort();
    assert_eq!(
        shares,
        [
            ("A.brief".into(), 25),
            ("A.long".into(), 50),
            ("[hand-off]".into(), 25)
        ]
    );
    assert_eq!(analysis.summary.blocked_ns, 12_000 * 95_000);
}

/// Short hand-offs, of which every tenth has a read. Those find a barger at first, every millisecond,
/// and then the free lock, every five.
#[test]
fn a_read_counts_for_the_time_that_it_stands_for() {
    let (mut s, lock) = monitor();
    for round in 0..2000 {
        let time = round * 100;
        s.at(time).enter("waiter", lock, "A.get*", None);
        s.at(time + 10).exit("holder", lock, "A.put*");
        match round {
            ..1000 if round % 10 == 5 => s.at(time + 55).read(lock, Some("barger")),
            1000.. if round % 50 == 4 => s.at(time + 55).read(lock, None),
            _ => {}
        }
        s.at(time + 100).entered("waiter", lock);
    }
    assert_eq!(
        s.rows("holder-thread"),
        ["[hand-off] = 90000", "barger = 90000", "holder = 20000"]
    );
}

/// Two threads take turns of 100 and 300 µs, while a third waits throughout. Reads are rare, find
/// only the brief holder's turns, and find the lock free in half of them.
#[test]
fn reads_overrule_only_holds_like_those_that_they_fell_into() {
    let (mut s, lock) = monitor();
    s.at(0).enter("last", lock, "A.get*", None);
    for round in 0..1000 {
        for (thread, site, start, end) in
            [("one", "A.brief*", 0, 100), ("two", "A.long*", 100, 400)]
        {
            s.at(round * 400 + start).enter(thread, lock, site, None);
            s.entered(thread, lock);
            s.at(round * 400 + end).exit(thread, lock, site);
        }
        if round % 10 == 0 {
            s.at(round * 400 + 50)
                .read(lock, Some("one").filter(|_| round % 20 == 0));
        }
    }
    s.at(400_000).entered("last", lock);
    assert_eq!(
        s.rows("holder-method")[..3],
        ["A.long = 300000", "[hand-off] = 50450", "A.brief = 49550"]
    );
}

/// Each plain hold of 1 ms is followed by 1 ms in the blind spot, where a read finds the
/// lock free. The last such stretch takes 10 ms, and has one sample, after 2 ms.
#[test]
fn a_slow_locks_blind_stretch_is_shared_by_its_own_sample_and_release() {
    let (mut s, lock) = monitor();
    s.at(0).enter("last", lock, "A.get*", None);
    for round in 0..50 {
        let time = round * 2000;
        s.at(time).enter("holder", lock, "A.put*", None);
        s.entered("holder", lock);
        s.at(time + 500).read(lock, Some("holder"));
        s.at(time + 1000).exit("holder", lock, "A.put*");
        if round < 49 {
            s.at(time + 1500).read(lock, None);
            s.at(time + 2000).exit("holder", lock, "A.put*");
        } else {
            s.at(time + 3000).sample(lock, "holder", "A.early*", Signal);
            s.at(time + 11_000).exit("holder", lock, "A.late*");
            s.entered("last", lock);
        }
    }
    assert_eq!(
        s.rows("holder-method")[..4],
        [
            "A.put = 50000",
            "[hand-off] = 49000",
            "A.early = 6000",
            "A.late = 4000"
        ]
    );
}

#[test]
fn waiting_for_a_static_initializer_is_named_as_such() {
    let mut s = Script::default();
    let lock = s.lock("", LockKind::ClassInit);
    s.at(0).wait("waiter", lock, "A.start");
    s.at(100)
        .sample(lock, "holder", "A.start;a.Config.<clinit>", Walk);
    s.at(500).sample(
        lock,
        "holder",
        "A.start;a.Config.<clinit>;a.Other.<clinit>;B.load",
        Walk,
    );
    s.at(1000).waited("waiter", lock);
    assert_eq!(
        s.rows("lock-class,holder-method"),
        ["class initialization of a.Config | a.Config.<clinit> = 1000"]
    );
}

#[test]
fn a_chain_of_waiting_holders_leads_to_the_root_cause() {
    let (mut s, outer) = monitor();
    let inner = s.lock("db.Pool", LockKind::Monitor);
    s.at(0)
        .enter("middle", inner, "A.put*;db.Pool.take*", Some("root"));
    s.at(10).enter("victim", outer, "A.put*", Some("middle"));
    s.at(100).sample(
        inner,
        "root",
        "db.Pool.grow*;db.Driver.connect;java.net.Socket.connect;sun.nio.ch.Net.connect0",
        Walk,
    );
    s.at(200).read(outer, Some("middle"));
    s.at(1000);
    let (analysis, overview) = s.analyze(Filter::default(), Overview::default()).unwrap();
    let (tables, locks) = (&analysis.tables, overview.locks(&analysis.tables));
    let (activity, _) = locks[0].holders[0].activity.unwrap();
    assert_eq!(
        tables.method(activity.method).short_name(),
        "Socket.connect"
    );
    assert_eq!(
        tables.method(activity.via.unwrap()).short_name(),
        "Driver.connect"
    );
    let (cause, ns) = locks[1].holders[0].cause.unwrap();
    assert_eq!(
        (tables.thread_name(cause.thread.unwrap()).as_ref(), ns),
        ("root", 990_000)
    );
    assert_eq!(tables.stack_key(cause.stack.unwrap()), "db.Pool.grow");
}

#[test]
fn the_frame_in_which_an_owner_asks_for_another_lock_is_not_where_it_holds_this_one() {
    let (mut s, lock) = monitor();
    let other = s.lock("a.Other", LockKind::Monitor);
    s.at(0).enter("waiter", lock, "A.take*", None);
    s.at(990)
        .enter("holder", other, "T.run;A.hold*;A.take*", None);
    s.at(995).read(lock, Some("holder"));
    s.at(1000);
    assert_eq!(s.rows("holder-stack")[0], "T.run;A.hold = 1000 inferred");
}

#[test]
fn a_sampled_stack_that_releases_contradict_is_not_believed() {
    let (mut s, lock) = monitor();
    for (round, stack) in (0..).zip([
        "A.put*;B.w",
        "A.put*;B.x",
        "A.put*;B.y",
        "A.put*;B.z",
        "A.other*;B.shared",
    ]) {
        s.at(round * 2000).enter("waiter", lock, "A.get*", None);
        s.at(round * 2000 + 500)
            .sample(lock, "holder", stack, Signal);
        s.at(round * 2000 + 1000).exit("holder", lock, "A.put*");
        s.at(round * 2000 + 1001).entered("waiter", lock);
    }
    s.at(10_000).enter("waiter", lock, "A.get*", None);
    s.at(10_001).exit("first", lock, "A.put*");
    s.at(10_500)
        .sample(lock, "holder", "A.other*;B.shared", Signal);
    s.at(11_000).exit("holder", lock, "A.put*");
    s.at(11_001).entered("waiter", lock);
    assert_eq!(s.rows("holder-method"), ["A.put = 6000", "[hand-off] = 6"]);
}

/// As with virtual threads on a monitor, where neither releases nor stacks may be seen.
#[test]
fn an_owner_without_any_sample_is_placed_where_it_entered_before() {
    let (mut s, lock) = monitor();
    s.at(0).enter("virtual1", lock, "A.put*", None);
    s.at(1).entered("virtual1", lock);
    s.at(1000).enter("waiter", lock, "A.get*", None);
    s.at(1500).read(lock, Some("virtual1"));
    s.at(2000).entered("waiter", lock);
    assert_eq!(s.rows("holder-method")[0], "A.put = 1000 inferred");
}

/// Every release names `A.brief` and no sample contradicts one, but half of the reads find another owner.
#[test]
fn where_the_lock_changes_hands_unseen_the_ends_of_a_stretch_name_no_site() {
    let (mut s, lock) = monitor();
    for round in 0..400 {
        let time = round * 1000;
        let (releaser, other) = [("a", "b"), ("b", "a")][round as usize % 2];
        s.at(time).enter("waiter", lock, "A.get*", None);
        s.at(time + 300).read(lock, Some(other));
        s.at(time + 400).sample(lock, other, "A.long*", Signal);
        s.at(time + 600).read(lock, Some(releaser));
        s.at(time + 900).exit(releaser, lock, "A.brief*");
        s.at(time + 900).entered("waiter", lock);
    }
    s.at(400_000);
    assert_eq!(s.rows("holder-method"), ["A.long = 360000"]);
}
