//! Files, folders, gzip, rolled parts, and a trace that is still being written.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use evtrace_format::*;
use tempfile::tempdir;

use crate::samples::*;

/// Writes a part with one event, at `100 * part + 10`.
fn write_part(folder: &Path, recording: u64, part: u32, reason: EndReason) -> PathBuf {
    let path = folder.join(format!("trace-{recording}.{part}.bin"));
    let start_ns = 100 * u64::from(part);
    let mut writer = TraceWriter::new(
        File::create(&path).unwrap(),
        &Header {
            start_ns,
            ..header(recording, part)
        },
    )
    .unwrap();
    writer.append(&[event(start_ns + 10, 0, EventKind::GcStart)]);
    writer.flush(Nanos(start_ns + 50)).unwrap();
    writer.finish(reason, Nanos(start_ns + 100)).unwrap();
    path
}

fn read_one(paths: &[PathBuf]) -> (Vec<u64>, Outcome) {
    let [mut recording] = open(paths).unwrap().try_into().unwrap();
    let times = drain(&mut recording)
        .iter()
        .map(|event| event.time.0)
        .collect();
    (times, recording.outcome())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_folder_gives_one_recording_for_each_jvm_with_its_parts_in_order() {
    let folder = tempdir().unwrap();
    for part in 0..12 {
        write_part(
            folder.path(),
            1,
            part,
            if part < 11 {
                EndReason::Rolled
            } else {
                EndReason::VmExit
            },
        );
    }
    write_part(folder.path(), 2, 0, EndReason::Stopped);
    fs::write(folder.path().join("notes.txt"), "no trace").unwrap();

    let [mut rolled, mut single] = open(&[folder.path().into()]).unwrap().try_into().unwrap();
    let times: Vec<_> = drain(&mut rolled)
        .iter()
        .map(|event| event.time.0)
        .collect();
    assert_eq!(
        times,
        (0..12).map(|part| 100 * part + 10).collect::<Vec<_>>()
    );
    assert_eq!(
        rolled.outcome(),
        Outcome {
            complete: true,
            shortfalls: vec![],
            end: Nanos(1200),
            reason: Some(EndReason::VmExit),
            warnings: vec![]
        }
    );
    let size: u64 = rolled
        .paths()
        .iter()
        .map(|path| path.metadata().unwrap().len())
        .sum();
    assert_eq!(
        rolled.progress(),
        Progress {
            read: size,
            total: Some(size)
        }
    );
    assert_eq!(drain(&mut single).len(), 1);
}

#[test]
fn concatenated_parts_are_one_recording_but_another_recording_is_not_part_of_it() {
    let folder = tempdir().unwrap();
    let part = |recording, part, reason| {
        fs::read(write_part(folder.path(), recording, part, reason)).unwrap()
    };
    let whole = [part(1, 0, EndReason::Rolled), part(1, 1, EndReason::VmExit)].concat();
    let (events, outcome) = read(&whole);
    assert_eq!(
        (events.len(), outcome.complete, outcome.warnings),
        (2, true, vec![])
    );

    let (events, outcome) = read(&[whole, part(2, 2, EndReason::VmExit)].concat());
    assert_eq!((events.len(), outcome.complete), (2, false));
    assert_eq!(problems(&outcome), [Problem::TrailingBytes]);
}

#[test]
fn a_rolled_file_opens_alone_but_is_not_the_whole_recording() {
    let folder = tempdir().unwrap();
    let (times, outcome) = read_one(&[write_part(folder.path(), 1, 3, EndReason::Rolled)]);
    assert_eq!((times, outcome.complete), (vec![310], false));
    assert_eq!(
        outcome.shortfalls,
        [Shortfall::StartsLate, Shortfall::Continues]
    );
    assert_eq!(
        problems(&outcome),
        [Problem::StartsLate { part: 3 }, Problem::Continues]
    );
}

#[test]
fn a_part_missing_in_the_middle_is_a_loss() {
    let folder = tempdir().unwrap();
    let paths = [
        write_part(folder.path(), 1, 0, EndReason::Rolled),
        write_part(folder.path(), 1, 3, EndReason::VmExit),
    ];
    let mut recording = open(&paths).unwrap().remove(0);
    assert_eq!(
        drain(&mut recording)[1],
        event(
            50,
            0,
            EventKind::Lost {
                count: 0,
                until: Nanos(300)
            }
        )
    );
    assert_eq!(
        problems(&recording.outcome()),
        [Problem::MissingParts { first: 1, last: 2 }]
    );
    assert!(!recording.outcome().complete);
}

#[test]
fn a_file_given_twice_counts_once() {
    let folder = tempdir().unwrap();
    let path = write_part(folder.path(), 1, 0, EndReason::VmExit);
    let (times, outcome) = read_one(&[path, folder.path().into()]);
    assert_eq!((times, outcome.complete), (vec![10], true));
}

#[test]
fn a_part_deleted_while_reading_is_a_warning() {
    let folder = tempdir().unwrap();
    let paths = [
        write_part(folder.path(), 1, 0, EndReason::Rolled),
        write_part(folder.path(), 1, 1, EndReason::VmExit),
    ];
    let mut recording = open(&paths).unwrap().remove(0);
    fs::remove_file(&paths[0]).unwrap();
    assert_eq!(drain(&mut recording), [event(110, 0, EventKind::GcStart)]);
    assert!(matches!(problems(&recording.outcome())[0], Problem::Io(_)));
}

#[test]
fn a_stop_at_maxsize_or_a_fault_is_incomplete() {
    let folder = tempdir().unwrap();
    for (reason, problem) in [
        (EndReason::MaxSize, Problem::MaxSize),
        (EndReason::Fault, Problem::Fault),
    ] {
        let (_, outcome) = read_one(&[write_part(folder.path(), 1, 0, reason)]);
        assert_eq!(
            (outcome.complete, problems(&outcome)),
            (false, vec![problem])
        );
    }
}

#[test]
fn gzip_is_read_as_far_as_it_goes() {
    let folder = tempdir().unwrap();
    let zipped = gzip(&fs::read(write_part(folder.path(), 1, 0, EndReason::VmExit)).unwrap());
    for (len, complete) in [(zipped.len(), true), (zipped.len() - 30, false)] {
        let (events, outcome) = read(&zipped[..len]);
        assert_eq!((events.len(), outcome.complete), (1, complete));
    }
}

#[test]
fn zstd_is_read_as_gzip_is() {
    let folder = tempdir().unwrap();
    let plain = fs::read(write_part(folder.path(), 1, 0, EndReason::VmExit)).unwrap();
    let packed = zstd::encode_all(&plain[..], 3).unwrap();
    assert_eq!(read(&packed), read(&plain));
    let skippable_frame = [0x50, 0x2A, 0x4D, 0x18, 1, 0, 0, 0, 9];
    assert_eq!(
        read(&[&skippable_frame[..], &packed].concat()),
        read(&plain)
    );
}

#[test]
fn a_file_that_was_meant_to_be_a_trace_and_cannot_be_read_makes_its_folder_incomplete() {
    for (name, content, counts) in [
        ("other.bin", "", true),
        ("other.bin.3", "\0\0\0\0", true),
        ("other.000002.bin.xz", "\u{fd}7zXZ", true),
        ("other.evt", "", true),
        ("other.log", "EVTRACE\0\x01\0\0\0", true),
        ("other.log", "", false),
        ("other.log.gz", "text", false),
        (".gitkeep", "", false),
        ("flight.bin", "FLR\0", false),
    ] {
        let folder = tempdir().unwrap();
        let trace = write_part(folder.path(), 1, 0, EndReason::VmExit);
        fs::rename(trace, folder.path().join("trace.evt")).unwrap();
        let path = folder.path().join(name);
        fs::write(&path, content).unwrap();
        let (times, outcome) = read_one(&[folder.path().into()]);
        assert_eq!((times, outcome.complete), (vec![10], !counts), "{name}");
        assert_eq!(
            outcome.shortfalls.contains(&Shortfall::Skipped(path)),
            counts
        );
    }
}

#[test]
fn loaded_classes_are_gathered_once_and_an_omission_is_remembered() {
    let class = LoadedClass {
        name: "shop.Cart".to_owned(),
        methods: Some("add;checkout".to_owned()),
    };
    let list = CodeList::pack(std::slice::from_ref(&class)).unwrap();
    for (lists, classes, is_all) in [
        (vec![], vec![], false),
        (vec![&list, &list], vec![&class], true),
        (vec![&list, &CodeList::OMISSION], vec![&class], false),
    ] {
        let mut writer = TraceWriter::new(Vec::new(), &header(1, 0)).unwrap();
        lists
            .iter()
            .for_each(|list| writer.list_code(list).unwrap());
        let bytes = writer.finish(EndReason::VmExit, Nanos(1)).unwrap();
        let mut recording = open_stream("trace", std::io::Cursor::new(bytes)).unwrap();
        drain(&mut recording);
        let definitions = recording.definitions();
        assert_eq!(definitions.loaded_classes().collect::<Vec<_>>(), classes);
        assert_eq!(definitions.lists_all_classes(), is_all);
        assert_eq!(recording.outcome().warnings, []);
    }
}

#[test]
fn each_thing_that_is_no_trace_has_its_own_message() {
    let folder = tempdir().unwrap();
    let message = |path: PathBuf| open(&[path]).unwrap_err().to_string();
    assert!(message(folder.path().into()).contains("holds no traces"));
    assert!(message(folder.path().join("absent")).contains("No such file"));
    let cases: [(&[u8], &str); 6] = [
        (b"", "is empty"),
        (b"FLR\0\0\x02\0\x01", "is a JFR recording"),
        (&gzip(b"FLR\0\0\x02\0\x01"), "is a JFR recording"),
        (b"hello", "is not an evtrace trace"),
        (
            b"EVTRACE\0\x03\0\0\0 and more",
            "uses format 3; this build reads up to 1",
        ),
        (
            b"EVTRACE\0\x01\0\0\0 and junk",
            "no part of its 21 bytes can be read",
        ),
    ];
    for (bytes, expected) in cases {
        let path = folder.path().join("file.bin");
        fs::write(&path, bytes).unwrap();
        let message = message(path);
        assert!(
            message.contains(expected) && message.contains("file.bin"),
            "{message}"
        );
    }
}

#[test]
fn a_followed_trace_is_pending_until_it_ends_even_across_rolls() {
    let (source, folder) = (tempdir().unwrap(), tempdir().unwrap());
    let parts = [EndReason::Rolled, EndReason::Rolled, EndReason::Stopped]
        .into_iter()
        .zip(0..);
    let mut recording = None;
    let mut seen = Vec::new();
    for (reason, part) in parts {
        let whole = write_part(source.path(), 1, part, reason);
        let path = folder.path().join(whole.file_name().unwrap());
        let mut file = File::create(&path).unwrap();
        for byte in fs::read(whole).unwrap() {
            assert_ne!(seen.last(), Some(&Next::End));
            file.write_all(&[byte]).unwrap();
            recording = recording.or_else(|| follow(&path).ok());
            seen.extend(
                recording
                    .as_mut()
                    .map(Recording::poll_event)
                    .filter(|&next| next != Next::Pending),
            );
        }
    }
    let at = |time| Next::Event(event(time, 0, EventKind::GcStart));
    assert_eq!(seen, [at(10), at(110), at(210), Next::End]);
    assert_eq!(recording.unwrap().outcome().warnings, []);
}

#[test]
fn a_follower_that_gives_up_gets_the_events_past_the_watermark() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("trace.bin");
    let mut writer = TraceWriter::new(File::create(&path).unwrap(), &header(1, 0)).unwrap();
    writer.append(&[event(30, 0, EventKind::GcStart)]);
    writer.flush(Nanos(20)).unwrap();

    let mut recording = follow(&path).unwrap();
    assert_eq!(
        (recording.poll_event(), recording.watermark()),
        (Next::Pending, Nanos(20))
    );
    recording.stop_following();
    assert_eq!(drain(&mut recording), [event(30, 0, EventKind::GcStart)]);
    assert_eq!(problems(&recording.outcome()), [Problem::NoEnd]);
}
