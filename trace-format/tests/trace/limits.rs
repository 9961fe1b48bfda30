//! The writer keeps within the limits, and the reader refuses what is past them.

use std::io::Write;
use std::process::Command;

use evtrace_format::limits::{self, Limit};
use evtrace_format::*;

use crate::forge::{self, Forge, record};
use crate::samples::*;

/// Runs `test` in a process of its own, with 1 GiB of address space and 20 s of processor time.
fn under_caps(test: impl FnOnce()) {
    const INSIDE: &str = "EVTRACE_TEST_CAPPED";
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let output = Command::new("sh")
        .args([
            "-c",
            r#"ulimit -v 1048576 && ulimit -t 20 && exec "$0" --exact "$1""#,
        ])
        .arg(std::env::current_exe().unwrap())
        .arg(std::thread::current().name().unwrap())
        .env(INSIDE, "1")
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"),
        "{output:?}"
    );
}

fn refusal(bytes: &[u8]) -> Option<Limit> {
    let mut recording = match open_bytes(bytes) {
        Err(Error::Refused { limit, .. }) => return Some(limit),
        other => other.unwrap(),
    };
    while recording.next_event().is_some() {}
    match problems(&recording.outcome()).pop() {
        Some(Problem::Refused(limit)) if !recording.outcome().complete => Some(limit),
        _ => None,
    }
}

/// Starts with bytes that the reader skips, since a larger file may expand further.
fn with_ballast(len: u32) -> Forge {
    let mut forge = Forge::new("{}");
    forge.chunk(200, &vec![0; len as usize]);
    forge
}

fn text(id: u64, len: usize) -> Vec<u8> {
    record(&[6, id, len as u64], &vec![b'x'; len])
}

fn stack(id: u64, depth: usize) -> Vec<u8> {
    record(
        &[3, id, depth as u64],
        &[[1, 0, 0, 0].repeat(depth), vec![0]].concat(),
    )
}

#[test]
fn the_writer_keeps_a_long_name_and_cuts_a_longer_one_between_characters() {
    let ids = [1, 2].map(|id| TextId::new(id).unwrap());
    let long = "é".repeat(50 << 10);
    let mut writer = writer();
    writer.define(&Definition::Text(ids[0], long.clone()));
    writer.define(&Definition::Text(ids[1], "€".repeat(limits::NAME_BYTES)));
    let mut recording = open_bytes(&finished(writer)).unwrap();
    drain(&mut recording);
    assert!(recording.definitions().text(ids[0]) == Some(&long));
    assert!(recording.definitions().text(ids[1]) == Some(&"€".repeat(limits::NAME_BYTES / 3)));
}

#[test]
fn the_writer_cuts_a_stack_that_is_too_deep_and_marks_it() {
    let id = StackId::new(1).unwrap();
    let monitor = MonitorUse::Inside { line: u32::MAX };
    let frame = Frame {
        method: MethodId::new(u32::MAX).unwrap(),
        bci: i32::MIN,
        line: u32::MAX,
        monitor,
    };
    let mut writer = writer();
    writer.define(&Definition::Stack(
        id,
        StackDef {
            frames: vec![frame; limits::STACK_DEPTH + 1],
            cut: false,
        },
    ));
    let mut recording = open_bytes(&finished(writer)).unwrap();
    drain(&mut recording);
    let stack = recording.definitions().stack(id).unwrap();
    assert_eq!((stack.frames.len(), stack.cut), (limits::STACK_DEPTH, true));
}

#[test]
fn names_and_stacks_are_read_up_to_their_limits_and_no_further() {
    let verdict = |record: Vec<u8>| refusal(&Forge::new("{}").definitions(&record).bytes);
    assert_eq!(verdict(text(1, limits::NAME_BYTES)), None);
    assert_eq!(verdict(text(1, limits::NAME_BYTES + 1)), Some(Limit::Name));
    assert_eq!(verdict(stack(1, limits::STACK_DEPTH)), None);
    assert_eq!(
        verdict(stack(1, limits::STACK_DEPTH + 1)),
        Some(Limit::StackDepth)
    );
}

#[test]
fn a_forged_length_is_refused_before_anything_is_allocated() {
    under_caps(|| {
        let huge = u32::MAX.to_le_bytes();
        assert_eq!(
            refusal(&Forge::new("{}").head(forge::EVENTS, u32::MAX, 0).bytes),
            Some(Limit::Chunk)
        );
        assert_eq!(
            refusal(&Forge::new("{}").chunk(forge::EVENTS, &huge).bytes),
            Some(Limit::Chunk)
        );
        assert_eq!(
            refusal(&Forge::new("{}").chunk(forge::DEFINITIONS, &huge).bytes),
            Some(Limit::Chunk)
        );
        assert_eq!(
            refusal(
                &Forge::new("{}")
                    .definitions(&record(&[6, 1, 1 << 40], b"x"))
                    .bytes
            ),
            Some(Limit::Name)
        );
        assert_eq!(
            refusal(
                &Forge::new("{}")
                    .definitions(&record(&[3, 1, 1 << 40], b""))
                    .bytes
            ),
            Some(Limit::StackDepth)
        );
    });
}

#[test]
fn a_small_file_that_decompresses_to_gigabytes_is_refused() {
    under_caps(|| {
        let payload = forge::compressed(&text(1, 200_000).repeat(20));
        let mut forge = Forge::new("{}");
        for _ in 0..2000 {
            forge.chunk(forge::DEFINITIONS, &payload);
        }
        assert_eq!(refusal(&forge.bytes), Some(Limit::Expansion));
    });
}

#[test]
fn a_gzip_bomb_is_refused() {
    under_caps(|| {
        let member = |bytes: &[u8]| {
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        };
        let bomb = [
            member(&Forge::new("{}").bytes),
            member(&[0; 1 << 20]).repeat(10_000),
        ]
        .concat();
        assert_eq!(refusal(&bomb), Some(Limit::Expansion));
    });
}

#[test]
fn heads_with_overlapping_payloads_do_not_take_quadratic_time() {
    under_caps(|| {
        let mut forge = Forge::new("{}");
        for _ in 0..200_000 {
            forge.head(forge::EVENTS, limits::CHUNK_BYTES as u32, 0);
        }
        assert_eq!(refusal(&forge.bytes), Some(Limit::Expansion));
    });
}

#[test]
fn too_many_stacks_are_refused() {
    under_caps(|| {
        let mut forge = Forge::new("{}");
        let ids: Vec<u64> = (1..=limits::STACKS as u64 + 1).collect();
        for ids in ids.chunks(100_000) {
            forge.definitions(&ids.iter().flat_map(|&id| stack(id, 0)).collect::<Vec<_>>());
        }
        assert_eq!(refusal(&forge.bytes), Some(Limit::Stacks));
    });
}

#[test]
fn millions_of_virtual_threads_are_within_the_limits() {
    under_caps(|| {
        let id = |number: u64| ThreadId::new(number).unwrap();
        // Two sources of threads take turns, and only one of them gives names.
        let thread = |number: u64| ThreadDef {
            name: match number % 5 {
                0 => String::new(),
                _ => format!("tomcat-handler-{}", number - 1),
            },
            is_virtual: true,
        };
        let mut writer = writer();
        for number in 1..=5_000_000 {
            writer.define(&Definition::Thread(id(number), thread(number)));
        }
        let mut recording = open_bytes(&finished(writer)).unwrap();
        drain(&mut recording);
        assert!(recording.outcome().complete);
        let found = |number| recording.definitions().thread(id(number));
        for number in [1, 64, 4_999_999, 5_000_000] {
            assert_eq!(found(number).as_deref(), Some(&thread(number)));
        }
        assert_eq!(found(5_000_001), None);
    });
}

#[test]
fn too_much_text_is_refused() {
    under_caps(|| {
        let mut forge = with_ballast(4 << 20);
        for id in 1..=2100 {
            forge.definitions(&text(id, limits::NAME_BYTES));
        }
        assert_eq!(refusal(&forge.bytes), Some(Limit::Definitions));
    });
}

#[test]
fn events_without_a_watermark_are_not_all_held_in_memory() {
    under_caps(|| {
        // A run for each event, which is the most that an event can cost.
        let runs = vec![(5, vec![(0, 0)]); limits::CHUNK_EVENTS];
        let mut forge = Forge::new("{}");
        for _ in 0..40 {
            forge.events(&runs, &record(&[23, 0], &[]));
        }
        let mut recording = open_bytes(&forge.bytes).unwrap();
        assert!(recording.next_event().is_some());
        assert!(recording.progress().read < forge.bytes.len() as u64 * 3 / 4);
    });
}
