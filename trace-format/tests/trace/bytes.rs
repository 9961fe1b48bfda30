//! The bytes are as documented, and what a later version may add is passed over.

use evtrace_format::*;

use crate::forge::{Forge, record};
use crate::samples::*;

/// The fields of each event type in turn, for `every_kind([2, 3, 4, 7])`. A `1` before a number is
/// the tag of a present option.
#[rustfmt::skip]
const FIELDS: [&[u64]; 56] = [
    &[], &[], &[2], &[4], &[1, 3, 7], &[], &[1, 2, 1, 3, 1, 4, 7, 3], &[1, 1], &[4, 1, 2, 1, 3],
    &[2, 4, 1, 3], &[2, 1, 3, 1, 4, 3], &[2, 1, 1], &[2, 1, 3, 4], &[2, 1, 3, 7, 3], &[2, 1],
    &[2, 1, 3, 1], &[2], &[2], &[2, 3, 4, 1, 3, 3, 4, 1, 3], &[], &[2], &[2, 4], &[], &[2, 3],
    &[2, 4, 1, 3], &[2, 4, 1, 3], &[4, 2], &[2, 3, 4], &[1, 2, 3, 4], &[2], &[], &[2, 3], &[2],
    &[2, 3, 4, 7], &[], &[4], &[1, 3, 1], &[2, 1, 3], &[2, 4, 3, 1], &[4], &[2, 4], &[1, 3, 1],
    &[2], &[2, 3, 4, 7], &[3, 1, 4], &[3, 1, 4], &[2, 2], &[1, 2],
    &[2, 2], &[7],
    &[2, 4, 3, 4, 7, 1], &[2, 3, 4, 7], &[7, 2], &[2, 3, 4], &[2], &[2],
];

#[test]
fn every_event_type_has_its_documented_number_and_fields() {
    let kinds = every_kind([2, 3, 4, 7]);
    assert_eq!(kinds.len(), FIELDS.len());
    for ((number, fields), kind) in (1..=48).chain(50..=51).chain(60..).zip(FIELDS).zip(kinds) {
        let mut forge = Forge::new("{}");
        forge.events(
            &[(1 << 40, vec![(0, 0), (0x03_0201, 0)])],
            &record(&[&[number, 300], fields].concat(), &[]),
        );
        let (events, outcome) = read(&forge.end("vm_exit", 0).bytes);
        assert_eq!(
            events,
            [
                event(1 << 40, 300, kind),
                event((1 << 40) + 0x03_0201, 300, kind)
            ]
        );
        assert_eq!(outcome.warnings, []);
    }
}

#[test]
fn definitions_have_their_documented_numbers_and_fields() {
    let records = [
        record(&[1, 9, 1], b"t\x01"),
        record(&[2, 9, 1], b"L\x04"),
        record(&[3, 9, 1, 9, 1, 12, 1, 11, 1], b""),
        record(&[4, 9, 9], b"\x01m\x03()V"),
        record(&[5, 9], b"\x01C\x06C.java"),
        record(&[6, 9], b"\x02hi"),
    ];
    let mut recording = open_bytes(&Forge::new("{}").definitions(&records.concat()).bytes).unwrap();
    drain(&mut recording);

    let definitions = recording.definitions();
    let (method, class) = (MethodId::new(9).unwrap(), ClassId::new(9).unwrap());
    let frames = vec![Frame {
        method,
        bci: -1,
        line: 12,
        monitor: MonitorUse::Inside { line: 11 },
    }];
    assert_eq!(
        definitions.thread(ThreadId::new(9).unwrap()).as_deref(),
        Some(&ThreadDef {
            name: "t".into(),
            is_virtual: true
        })
    );
    assert_eq!(
        definitions.lock(LockId::new(9).unwrap()),
        Some(&LockDef {
            class: "L".into(),
            kind: LockKind::ReadWrite
        })
    );
    assert_eq!(
        definitions.stack(StackId::new(9).unwrap()).as_ref(),
        Some(&StackDef { frames, cut: true })
    );
    assert_eq!(
        definitions.method(method),
        Some(&MethodDef {
            class,
            name: "m".into(),
            signature: "()V".into()
        })
    );
    assert_eq!(
        definitions.class(class),
        Some(&ClassDef {
            name: "C".into(),
            file: "C.java".into(),
            origin: String::new()
        })
    );
    assert_eq!(definitions.text(TextId::new(9).unwrap()), Some("hi"));
}

#[test]
fn unknown_chunks_records_and_fields_are_skipped() {
    let mut forge = Forge::new(r#"{"pid":5,"invented_later":[1]}"#);
    forge.chunk(200, b"anything");
    forge.definitions(
        &[
            record(&[99, 1], b"new"),
            record(&[6, 1], b"\x02hi and a new field"),
        ]
        .concat(),
    );
    let records = [
        record(&[999, 1], b"new"),
        record(&[30, 0, 1], b"a new field"),
    ]
    .concat();
    forge
        .events(&[(100, vec![(0, 0), (5, 1)])], &records)
        .end("stopped", 200);

    let mut recording = open_bytes(&forge.bytes).unwrap();
    let name = TextId::new(1).unwrap();
    assert_eq!(
        drain(&mut recording),
        [event(105, 0, EventKind::Marker { name })]
    );
    assert_eq!(recording.definitions().text(name), Some("hi"));
    assert_eq!(recording.header().pid, 5);
    assert!(recording.outcome().complete);
    assert_eq!(problems(&recording.outcome()), [Problem::UnknownRecords]);
}
