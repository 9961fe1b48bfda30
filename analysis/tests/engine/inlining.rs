//! Stacks whose inlined frames cannot be taken on trust.

use evtrace_analysis::{Filter, Overview};
use evtrace_format::LockId;
use evtrace_format::SampleSource::{Signal, Walk};

use crate::script::{Script, monitor};

/// A wait of a millisecond in the given round, which `holder` ends. Leaves the time in its middle.
fn hold(s: &mut Script, lock: LockId, round: u64, released_at: &str, uncertain_site: u32) {
    let time = round * 2000;
    s.at(time).enter("waiter", lock, "A.get*", None);
    s.at(time + 1000)
        .exit_at("holder", lock, released_at, uncertain_site);
    s.at(time + 1000).entered("waiter", lock);
    s.at(time + 500);
}

/// A wait of a millisecond that no release ends, so that only a sample can explain it.
fn unreleased(s: &mut Script, lock: LockId, round: u64, claimed: &str, frames: u32) {
    s.at(round * 2000).enter("waiter", lock, "A.get*", None);
    s.at(round * 2000 + 500)
        .claim(lock, "holder", claimed, frames);
    s.at(round * 2000 + 1000);
}

#[test]
fn an_uncertain_release_is_learned_from_a_later_sample() {
    let (mut s, lock) = monitor();
    hold(&mut s, lock, 0, "T.run", 1);
    hold(&mut s, lock, 1, "T.run", 1);
    s.sample(lock, "holder", "T.run;A.put*;A.spin", Signal);
    s.at(4000);
    assert_eq!(s.rows("holder-stack"), ["T.run;A.put = 2000"]);
}

#[test]
fn without_a_sample_its_frame_is_marked_and_an_impossible_one_is_not_shown() {
    for (released_at, row) in [
        ("T.run;A.put*", "holder | A.put = 1000 inferred"),
        ("T.run;B.after", "holder | [no stack] = 1000"),
    ] {
        let (mut s, lock) = monitor();
        hold(&mut s, lock, 0, released_at, 1);
        s.at(2000);
        assert_eq!(s.rows("holder-thread,holder-method"), [row]);
    }
}

#[test]
fn one_exact_sample_of_an_uncertain_release_outweighs_any_number_of_claims() {
    let (mut s, lock) = monitor();
    for round in 0..9 {
        hold(&mut s, lock, round, "T.run", 1);
        s.claim(lock, "holder", "T.run;A.other*", 2);
    }
    s.at(18_000);
    assert_eq!(s.rows("holder-method"), ["A.other = 9000 inferred"]);
    hold(&mut s, lock, 9, "T.run", 1);
    s.sample(lock, "holder", "T.run;A.put*", Walk);
    s.at(20_000);
    assert_eq!(s.rows("holder-method"), ["A.put = 10000"]);
}

#[test]
fn an_unchecked_claim_is_marked_unless_its_locking_frame_is_certain() {
    for (claimed, frames, row) in [
        ("T.run;A.get*;B.spin", 3, "T.run;A.get = 1000 inferred"),
        ("T.run;A.get*;B.spin", 2, "T.run;A.get = 1000"),
        ("T.run;A.loop;B.spin", 2, "T.run;A.loop = 1000 inferred"),
    ] {
        let (mut s, lock) = monitor();
        unreleased(&mut s, lock, 0, claimed, frames);
        assert_eq!(s.rows("holder-stack"), [row], "{claimed}, {frames}");
    }
}

#[test]
fn a_claim_comes_to_stand_for_the_site_whose_holds_it_was_seen_in() {
    let (mut s, lock) = monitor();
    for round in 0..30 {
        hold(&mut s, lock, round, "T.run;A.put*", 0);
        s.claim(lock, "holder", "T.run;A.other*", 2);
    }
    unreleased(&mut s, lock, 30, "T.run;A.other*", 2);
    assert_eq!(s.rows("holder-method"), ["A.put = 31000"]);
}

#[test]
fn what_a_holder_was_doing_comes_from_the_finer_stack_only_within_its_site() {
    for (finer, doing) in [
        ("T.run;A.put*;B.hash", "B.hash"),
        ("T.run;A.other*;B.hash", "B.check"),
    ] {
        let (mut s, lock) = monitor();
        hold(&mut s, lock, 0, "T.run;A.put*", 0);
        s.fine_sample(lock, "holder", "T.run;A.put*;B.check", finer);
        s.at(2000);
        let (analysis, overview) = s.analyze(Filter::default(), Overview::default()).unwrap();
        let (activity, _) = overview.locks(&analysis.tables)[0].holders[0]
            .activity
            .unwrap();
        assert_eq!(analysis.tables.method(activity.method).short_name(), doing);
    }
}

/// Each stretch is one hold, as the site at which its thread took the lock is that of its release.
#[test]
fn holds_that_agree_at_both_ends_outweigh_samples_that_all_contradict_them() {
    let (mut s, lock) = monitor();
    let threads = ["a", "b"];
    s.at(0).enter("b", lock, "T.run;A.put*", None);
    for round in 0..200 {
        let (next, holder) = (
            threads[round as usize % 2],
            threads[(round as usize + 1) % 2],
        );
        s.at(round * 1000 + 1)
            .enter(next, lock, "T.run;A.put*", None);
        s.at(round * 1000 + 2).entered(holder, lock);
        s.at(round * 1000 + 500).read(lock, Some(holder));
        s.at(round * 1000 + 500)
            .sample(lock, holder, "T.run;A.other*", Signal);
        s.at(round * 1000 + 1000).exit(holder, lock, "T.run;A.put*");
    }
    assert_eq!(s.rows("holder-method")[0], "A.put = 199600");
}
