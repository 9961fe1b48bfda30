//! A cut, flipped or half-written trace gives all that is intact, and admits the rest.

use std::io::{self, Write};

use evtrace_format::*;
use proptest::prelude::*;

use crate::forge::{Forge, HEAD_LEN, record};
use crate::samples::*;

const FLUSHES: u64 = 5;
const PER_FLUSH: usize = 10;

/// Five flushes of one chunk each, whose watermarks trail their events.
struct Sample {
    bytes: Vec<u8>,
    events: Vec<Event>,
    /// Where each flush starts, and then where the end chunk does.
    offsets: Vec<usize>,
}

fn sample() -> Sample {
    let mut writer = writer();
    let mut events = Vec::new();
    let mut offsets = vec![writer.bytes_written() as usize];
    for flush in 1..=FLUSHES {
        let run: Vec<_> = (0..PER_FLUSH as u64)
            .map(|n| event(flush * 1000 + n * 90, n % 3, EventKind::SleepEnd))
            .collect();
        writer.append(&run);
        writer.flush(Nanos(flush * 1000 + 500)).unwrap();
        events.extend(run);
        offsets.push(writer.bytes_written() as usize);
    }
    Sample {
        bytes: finished(writer),
        events,
        offsets,
    }
}

/// The events that were recorded, and the times that the reader says it has lost.
fn split_gaps(events: Vec<Event>) -> (Vec<Event>, Vec<(Nanos, Nanos)>) {
    let gap = |event: &Event| match event.kind {
        EventKind::Lost { count: 0, until } if event.thread.is_none() => Some((event.time, until)),
        _ => None,
    };
    let gaps = events.iter().filter_map(gap).collect();
    (
        events
            .into_iter()
            .filter(|event| gap(event).is_none())
            .collect(),
        gaps,
    )
}

#[test]
fn a_cut_at_any_byte_keeps_every_whole_chunk_and_names_the_offset() {
    let Sample {
        bytes,
        events,
        offsets,
    } = sample();
    for len in 1..bytes.len() {
        let Some(whole) = offsets.iter().rposition(|&offset| offset <= len) else {
            assert!(
                matches!(open_bytes(&bytes[..len]), Err(Error::Unreadable { .. })),
                "cut at {len}"
            );
            continue;
        };
        let (read, outcome) = read(&bytes[..len]);
        let problem = if offsets[whole] == len {
            Problem::NoEnd
        } else {
            Problem::Cut
        };
        assert_eq!(read, events[..whole * PER_FLUSH], "cut at {len}");
        assert_eq!(
            outcome.warnings,
            [Warning {
                file: "t.bin".into(),
                offset: offsets[whole] as u64,
                problem
            }]
        );
        assert!(!outcome.complete && outcome.reason.is_none());
        assert_eq!(
            outcome.end,
            read.last().map_or(Nanos(0), |event| event.time)
        );
    }
}

#[test]
fn a_flip_of_any_bit_costs_at_most_its_chunk_and_is_admitted() {
    let Sample {
        bytes,
        events,
        offsets,
    } = sample();
    for bit in 0..bytes.len() * 8 {
        let mut flipped = bytes.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        let (read, outcome) = read(&flipped);
        let (read, gaps) = split_gaps(read);
        assert!(!outcome.complete, "bit {bit}");

        let mut expected = events.clone();
        let chunk = offsets.iter().rposition(|&offset| offset <= bit / 8);
        if let Some(chunk) = chunk {
            assert_eq!(
                outcome.warnings[0].offset, offsets[chunk] as u64,
                "bit {bit}"
            );
        }
        if let Some(chunk) = chunk.filter(|&chunk| chunk < FLUSHES as usize) {
            let lost: Vec<_> = expected
                .drain(chunk * PER_FLUSH..(chunk + 1) * PER_FLUSH)
                .collect();
            let covers = matches!(gaps[..], [(from, until)] if from <= lost[0].time && until == lost[PER_FLUSH - 1].time);
            assert!(covers, "bit {bit}: {gaps:?}");
        } else {
            assert_eq!(gaps, [], "bit {bit}");
        }
        assert_eq!(read, expected, "bit {bit}");
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn overwriting_any_stretch_invents_no_event(start: prop::sample::Index, len in 0..200usize, junk in prop::collection::vec(any::<u8>(), 0..200)) {
        let Sample { bytes, events, .. } = sample();
        let start = start.index(bytes.len());
        let mut damaged = bytes.clone();
        damaged.splice(start..bytes.len().min(start + len), junk);
        let (read, outcome) = read(&damaged);
        prop_assert!(read.is_sorted_by_key(|event| event.time));
        let (read, _) = split_gaps(read);
        prop_assert!(read.iter().all(|event| events.contains(event)));
        prop_assert!(read.len() == events.len() || !outcome.complete);
        prop_assert!(damaged == bytes || !outcome.warnings.is_empty());
    }
}

#[test]
fn a_missing_chunk_is_noticed_and_a_repeated_one_counts_once() {
    let Sample {
        bytes,
        events,
        offsets,
    } = sample();
    let (without, outcome) = read(&[&bytes[..offsets[1]], &bytes[offsets[2]..]].concat());
    assert_eq!(split_gaps(without).1, [(Nanos(1500), Nanos(2810))]);
    assert_eq!(problems(&outcome), [Problem::MissingChunks]);

    let (twice, outcome) = read(&[&bytes[..offsets[2]], &bytes[offsets[1]..]].concat());
    assert_eq!(twice, events);
    assert!(!outcome.complete);
}

#[test]
fn without_its_header_a_trace_starts_at_its_first_event() {
    let Sample {
        mut bytes,
        events,
        offsets,
    } = sample();
    bytes[..offsets[0]].fill(0);
    let mut recording = open_bytes(&bytes).unwrap();
    assert_eq!(recording.header().start_ns, events[0].time.0);
    assert_eq!(drain(&mut recording), events);
    assert_eq!(
        problems(&recording.outcome()),
        [Problem::Damaged {
            bytes: offsets[0] as u64
        }]
    );
}

#[test]
fn a_cut_within_a_flush_is_a_loss_since_other_threads_are_missing() {
    let mut forge = Forge::new("{}");
    (forge.flags, forge.watermark) = (0, 50);
    forge.events(&[(100, vec![(0, 0), (20, 0)])], &record(&[6, 1], &[]));
    assert_eq!(
        split_gaps(read(&forge.bytes).0).1,
        [(Nanos(50), Nanos(120))]
    );
}

#[test]
fn a_chunk_that_is_wrong_under_a_good_checksum_is_skipped() {
    let mut forge = Forge::new("{}");
    forge.events(&[(100, vec![(0, 7)])], &record(&[6, 1], &[]));
    forge.latest = 100;
    forge
        .events(&[(200, vec![(0, 0)])], &record(&[6, 1], &[]))
        .end("vm_exit", 300);
    let (events, outcome) = read(&forge.bytes);
    assert_eq!(
        split_gaps(events),
        (
            vec![event(200, 1, EventKind::SleepEnd)],
            vec![(Nanos(0), Nanos(100))]
        )
    );
    assert!(matches!(problems(&outcome)[..], [Problem::Damaged { .. }]));
}

#[test]
fn endless_damage_makes_a_short_list_of_warnings() {
    let mut forge = Forge::new("{}");
    for _ in 0..1000 {
        forge.bytes.push(0);
        forge.chunk(crate::forge::EVENTS, &[]);
    }
    let problems = problems(&read(&forge.end("vm_exit", 0).bytes).1);
    assert_eq!(
        (problems.len(), problems.last()),
        (21, Some(&Problem::More(980)))
    );
}

/// A disk that is full at `full_at` bytes, once.
struct FullOnce {
    bytes: Vec<u8>,
    full_at: Option<usize>,
}

impl Write for FullOnce {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self
            .full_at
            .map_or(bytes.len(), |full_at| full_at - self.bytes.len())
        {
            0 => {
                self.full_at = None;
                Err(io::ErrorKind::StorageFull.into())
            }
            room => self.bytes.write(&bytes[..room.min(bytes.len())]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn after_a_failed_write_the_definitions_survive_and_the_loss_shows() {
    let name = TextId::new(1).unwrap();
    let disk = FullOnce {
        bytes: Vec::new(),
        full_at: Some(sample().offsets[0] + HEAD_LEN + 3),
    };
    let mut writer = TraceWriter::new(disk, &header(1, 0)).unwrap();
    writer.define(&Definition::Text(name, "kept".into()));
    writer.append(&[event(10, 0, EventKind::Marker { name })]);
    assert!(writer.flush(Nanos(20)).is_err());
    writer.append(&[event(30, 0, EventKind::Marker { name })]);

    let mut recording =
        open_bytes(&writer.finish(EndReason::VmExit, Nanos(40)).unwrap().bytes).unwrap();
    let (events, gaps) = split_gaps(drain(&mut recording));
    assert_eq!((events.len(), gaps), (1, vec![(Nanos(0), Nanos(10))]));
    assert_eq!(recording.definitions().text(name), Some("kept"));
}
