//! Calls in code as javac lays it out.

use evtrace_class_file::Releases;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const THIS: &[u8] = &[0x2a];
const LOAD: &[u8] = &[0x2b];
const STORE: &[u8] = &[0x4c];
const LONG_ONE: &[u8] = &[0x0a];
const POP: &[u8] = &[0x57];

/// Class, name and descriptor. Each takes six entries of the pool.
const MEMBERS: [[&str; 3]; 8] = [
    ["Pool", "spares", "LQueue;"],
    ["Pool", "inbox", "LQueue;"],
    ["Pool", "next", "LPool;"],
    ["Queue", "take", "()LItem;"],
    ["Queue", "offer", "(LItem;J[[J)Z"],
    ["Lock", "unlock", "()V"],
    ["ReadLockGuard", "close", "()V"],
    ["Socket", "close", "()V"],
];
const SPARES: &[u8] = &[0xb4, 0, 6];
const INBOX: &[u8] = &[0xb4, 0, 12];
const NEXT: &[u8] = &[0xb4, 0, 18];
const TAKE: &[u8] = &[0xb6, 0, 24];
const OFFER: &[u8] = &[0xb6, 0, 30];

fn pool() -> Vec<u8> {
    let text = |text: &str| [&[1, 0, text.len() as u8], text.as_bytes()].concat();
    let entries = MEMBERS
        .iter()
        .zip((0..).step_by(6))
        .map(|(member, last): (_, u8)| {
            let tag = if member[2].starts_with('(') { 10 } else { 9 };
            let links = vec![
                7,
                0,
                last + 1,
                12,
                0,
                last + 2,
                0,
                last + 3,
                tag,
                0,
                last + 4,
                0,
                last + 5,
            ];
            [member.map(text).concat(), links].concat()
        });
    entries.flatten().collect()
}

fn parse(code: &[&[u8]]) -> Releases {
    Releases::parse(&code.concat(), 6 * MEMBERS.len() as u16 + 1, &pool()).unwrap()
}

/// Whether a method that takes from `this.spares` gives back to it, if it then offers to `target`.
fn gives_back(target: &[&[u8]]) -> bool {
    let arguments = [THIS, INBOX, TAKE, LONG_ONE, THIS];
    let releases = parse(&[&[THIS, SPARES, TAKE, POP], target, &arguments, &[OFFER]].concat());
    releases.gives_to(releases.taken_at(4).unwrap())
}

#[test]
fn a_queue_is_known_by_the_way_to_it() {
    assert!(gives_back(&[THIS, SPARES]));
    assert!(gives_back(&[THIS, SPARES, STORE, LOAD]));
    assert!(!gives_back(&[THIS, INBOX]));
    assert!(!gives_back(&[THIS, NEXT, SPARES]));
    assert!(!gives_back(&[LOAD]));
}

#[test]
fn only_an_unlock_that_lies_ahead_counts() {
    let closing = |member: u8| parse(&[THIS, &[0xb6, 0, member], THIS]);
    assert_eq!(
        [0, 1, 4].map(|bci| closing(36).unlocks_from(bci)),
        [true, true, false]
    );
    assert!(closing(42).unlocks_from(0));
    assert!(!closing(48).unlocks_from(0));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_precedes_an_unlock_is_survived(
        parts in prop::collection::vec(prop::sample::select(vec![THIS, LOAD, STORE, LONG_ONE, POP, SPARES, NEXT, TAKE, OFFER, &[0x59], &[0x61], &[0xc0, 0, 4]]), 0..40)
    ) {
        let end = parts.concat().len();
        let releases = parse(&[&parts[..], &[&[0xb6, 0, 36]]].concat());
        prop_assert!(releases.unlocks_from(end) && !releases.unlocks_from(end + 1));
    }
}
