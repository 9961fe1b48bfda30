//! Blocks in code as javac lays it out.

use evtrace_class_file::{MonitorRegions, monitor_exits};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const ALOAD_0: u8 = 0x2a;
const ASTORE_0: u8 = 0x4b;
const DUP: u8 = 0x59;
const GOTO: u8 = 0xa7;
const RETURN: u8 = 0xb1;
const ATHROW: u8 = 0xbf;
const MONITORENTER: u8 = 0xc2;
const MONITOREXIT: u8 = 0xc3;
/// `invokestatic`, with operands that look like monitor instructions.
const CALL: [u8; 3] = [0xb8, MONITOREXIT, MONITORENTER];

/// Its `monitorenter` is at 3, and `body` starts at 4.
fn synchronized(slot: u8, body: &[u8]) -> Vec<u8> {
    let enter = [ALOAD_0, DUP, ASTORE_0 + slot, MONITORENTER];
    let exit = [ALOAD_0 + slot, MONITOREXIT];
    let handler = [ASTORE_0 + 3, exit[0], exit[1], ALOAD_0 + 3, ATHROW];
    [&enter, body, &exit, &[GOTO, 0, 8], &handler].concat()
}

fn enters<const N: usize>(code: &[u8], indexes: [u32; N]) -> [Option<u32>; N] {
    let regions = MonitorRegions::parse(code);
    indexes.map(|bci| regions.innermost_enter(bci))
}

#[test]
fn a_block_covers_its_enter_its_body_and_each_exit() {
    let code = [synchronized(1, &CALL), vec![RETURN]].concat();
    assert_eq!(enters(&code, [3, 4, 8, 14]), [Some(3); 4]);
    assert_eq!(enters(&code, [2, 9, 15, 17, 1000]), [None; 5]);
}

#[test]
fn a_return_is_an_exit_only_from_a_synchronized_method() {
    let code = [synchronized(1, &CALL), vec![RETURN]].concat();
    assert_eq!(*monitor_exits(&code, false), [8, 14]);
    assert_eq!(*monitor_exits(&code, true), [8, 14, 17]);
}

#[test]
fn the_innermost_block_wins() {
    let code = synchronized(1, &[synchronized(2, &CALL), CALL.into()].concat());
    assert_eq!(
        enters(&code, [4, 7, 8, 12, 21, 25]),
        [3, 7, 7, 7, 3, 3].map(Some)
    );
}

#[test]
fn blocks_that_reuse_a_variable_stay_apart() {
    let code = [synchronized(1, &CALL), CALL.into(), synchronized(1, &CALL)].concat();
    assert_eq!(enters(&code, [4, 17, 24]), [Some(3), None, Some(23)]);
}

#[test]
fn a_finally_after_an_early_return_is_outside() {
    // if (this != null) { monitorexit; finally(); return; } call();
    let branch = [ALOAD_0, 0xc6, 0, 9, ALOAD_0 + 1, MONITOREXIT];
    let code = synchronized(1, &[&branch[..], &CALL, &[RETURN], &CALL].concat());
    assert_eq!(enters(&code, [9, 10, 14]), [Some(3), None, Some(3)]);
}

#[test]
fn switch_tables_are_not_taken_for_code() {
    let table = [
        0xaa,
        0,
        0,
        0,
        0,
        0,
        0,
        20,
        0,
        0,
        0,
        MONITORENTER,
        0,
        0,
        0,
        MONITORENTER,
        0,
        0,
        0,
        20,
    ];
    let lookup = [
        0xab,
        0,
        0,
        0,
        0,
        0,
        0,
        20,
        0,
        0,
        0,
        1,
        0,
        0,
        0,
        MONITORENTER,
        0,
        0,
        0,
        20,
    ];
    let code = synchronized(1, &[&table[..], &lookup, &CALL].concat());
    assert_eq!(
        enters(&code, [4, 24, 44, 48, 49]),
        [Some(3), Some(3), Some(3), Some(3), None]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_answer_is_an_earlier_monitorenter(
        code in prop::collection::vec(prop_oneof![0..0xcau8, Just(MONITORENTER), Just(MONITOREXIT), Just(0)], 0..200),
    ) {
        let regions = MonitorRegions::parse(&code);
        for bci in 0..210 {
            if let Some(enter) = regions.innermost_enter(bci) {
                prop_assert!(enter <= bci && code[enter as usize] == MONITORENTER);
            }
        }
    }
}
