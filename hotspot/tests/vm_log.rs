//! The log parser, on lines that JDK 11, 17, 21 and 25 printed.

use evtrace_hotspot::vm_log::{Parser, Record};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const JDK_11: &str = "\
[1809217031149ns] Application time: 0.0099446 seconds
[1809217069070ns] Entering safepoint region: G1CollectFull
[1809220000000ns] Deflating object 0x000000069ef5c3a0 , mark 0x00007f6720003182 , type java.lang.Object
[1809227238931ns] Leaving safepoint region
[1809227275920ns] Total time for which application threads were stopped: 0.0102045 seconds, Stopping threads took: 0.0000085 seconds
[1876816459878ns] Inflating object 0x000000069eff1dc8 , mark 0x00007f6720007082 , type S$B
";

const JDK_17: &str = "\
[1810542557629ns] inflate(has_locker): object=0x000000069ec19000, mark=0x00007febec113fe2, type='[I'
[1810553443662ns] Safepoint \"G1CollectFull\", Time since last: 26053401 ns, Reaching safepoint: 11371 ns, Cleanup: 237195 ns, At safepoint: 9302515 ns, Total: 9551081 ns
[1811761525320ns] deflate_monitor: object=0x00000006874163b0, mark=0x00007febec113fe2, type='[I'
";

const JDK_25: &str = "\
[1813364574250ns] inflate: object=0x000000069ec16768, mark=0x00007f36f40d7082, type='S$B' cause=Monitor Wait
[1813396166412ns] Safepoint \"ThreadDump\", Time since last: 5287491 ns, Reaching safepoint: 7103 ns, At safepoint: 89527 ns, Leaving safepoint: 2866 ns, Total: 99496 ns, Threads: 0 runnable, 10 total
";

fn parse<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<Record> {
    let (mut parser, mut records) = (Parser::default(), Vec::new());
    for piece in pieces {
        parser.feed(piece, |record| records.push(record));
    }
    records
}

fn safepoint(operation: &str, operations: u32, end_ns: u64, total: u64) -> Record {
    Record::Safepoint {
        operation: operation.into(),
        operations,
        begin_ns: end_ns - total,
        end_ns,
    }
}

fn inflate(class: &str, time_ns: u64) -> Record {
    Record::Inflate {
        class: class.into(),
        time_ns,
    }
}

fn deflate(class: &str, time_ns: u64) -> Record {
    Record::Deflate {
        class: class.into(),
        time_ns,
    }
}

fn line(stamp: u64, since_last: u64, total: u64) -> String {
    format!("[{stamp}ns] Safepoint \"Op\", Time since last: {since_last} ns, Total: {total} ns\n")
}

#[test]
fn reads_jdk_11_in_any_locale() {
    let expected = [
        deflate("java.lang.Object", 1809220000000),
        safepoint("G1CollectFull", 0, 1809227275920, 10204500),
        inflate("S$B", 1876816459878),
    ];
    assert_eq!(parse([JDK_11.as_bytes()]), expected);
    assert_eq!(parse([JDK_11.replace("0.0", "0,0").as_bytes()]), expected);
}

#[test]
fn reads_jdk_17_and_later() {
    let expected = [
        inflate("[I", 1810542557629),
        safepoint("G1CollectFull", 1, 1810553443662, 9551081),
        deflate("[I", 1811761525320),
    ];
    assert_eq!(parse([JDK_17.as_bytes()]), expected);
    let expected = [
        inflate("S$B", 1813364574250),
        safepoint("ThreadDump", 1, 1813396166412, 99496),
    ];
    assert_eq!(parse([JDK_25.as_bytes()]), expected);
}

#[test]
fn a_late_stamp_is_corrected_from_the_safepoint_before() {
    let log = line(1000, 0, 100) + &line(2100 + 1_300_000, 1000, 100);
    assert_eq!(parse([log.as_bytes()])[1], safepoint("Op", 1, 2100, 100));
}

#[test]
fn a_late_first_stamp_does_not_shift_the_rest() {
    let log = line(1000 + 500, 0, 100) + &line(2100, 1000, 100);
    assert_eq!(parse([log.as_bytes()])[1], safepoint("Op", 1, 2100, 100));
}

#[test]
fn a_missing_line_does_not_shift_the_rest() {
    let log = line(1000, 0, 100) + &line(5_000_000_000, 1000, 100);
    assert_eq!(
        parse([log.as_bytes()])[1],
        safepoint("Op", 1, 5_000_000_000, 100)
    );
}

#[test]
fn an_endless_line_hides_nothing_after_it() {
    let noise = vec![b'x'; 1 << 20];
    assert_eq!(
        parse([&noise, b"\n".as_slice(), JDK_25.as_bytes()]),
        parse([JDK_25.as_bytes()])
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn where_the_bytes_are_cut_makes_no_difference(size in 1..200usize) {
        let log = [JDK_11, JDK_17, JDK_25].concat();
        prop_assert_eq!(parse(log.as_bytes().chunks(size)), parse([log.as_bytes()]));
    }

    #[test]
    fn safepoints_never_end_before_they_begin(lines in prop::collection::vec(any::<(u64, u64, u64)>(), 1..8)) {
        let log: String = lines.iter().map(|&(stamp, since_last, total)| line(stamp, since_last, total)).collect();
        let records = parse([log.as_bytes()]);
        prop_assert_eq!(records.len(), lines.len());
        for record in records {
            let ordered = matches!(record, Record::Safepoint { begin_ns, end_ns, .. } if begin_ns <= end_ns);
            prop_assert!(ordered);
        }
    }
}
