//! Forges a trace with valid checksums and compression from the fuzzer's bytes, which would
//! otherwise stop at the first checksum.

#[path = "../../trace-format/tests/trace/forge.rs"]
mod forge;

use forge::Forge;
use libfuzzer_sys::arbitrary::{self, Arbitrary, Unstructured};

/// A record's type, its thread or id, and the bytes of its fields.
type Record = (u8, u8, [u8; 10], Vec<u8>);

#[derive(Arbitrary)]
enum Step {
    Events(Vec<(Time, Vec<(u16, u8)>)>, Vec<Record>),
    Definitions(Vec<Record>),
    /// An events chunk from its plain column and the bytes that are compressed.
    RawEvents(Vec<u8>, Vec<u8>),
    RawDefinitions(Vec<u8>),
    RawChunk(u8, Vec<u8>),
    Heads {
        flags: u8,
        skip: i8,
        epoch: u8,
        watermark: Time,
        latest: Time,
    },
    Junk(Vec<u8>),
    End(u8, Time),
}

/// Mostly times that are close together, which is where the order of events matters.
#[derive(Arbitrary, Clone, Copy)]
enum Time {
    Close(u8),
    Apart(u8),
    Any(u64),
}

impl Time {
    fn get(self) -> u64 {
        match self {
            Self::Close(time) => time.into(),
            Self::Apart(time) => u64::from(time) << 20,
            Self::Any(time) => time,
        }
    }
}

fn encode(records: &[Record], types: u8) -> Vec<u8> {
    let encode_one = |(number, id, small, rest): &Record| {
        // Tags and flags must be 0 or 1, and ids should collide.
        let fields: Vec<u8> = small
            .iter()
            .map(|&byte| if byte < 192 { byte % 3 } else { byte })
            .collect();
        forge::record(
            &[(number % types).into(), (id % 4).into()],
            &[&fields[..], rest].concat(),
        )
    };
    records.iter().flat_map(encode_one).collect()
}

pub fn forged(recipe: &[u8]) -> Vec<u8> {
    let mut forge = Forge::new(r#"{"start_ns":5,"start_unix_ns":1000000}"#);
    for step in Vec::<Step>::arbitrary_take_rest(Unstructured::new(recipe)).unwrap_or_default() {
        match step {
            Step::Events(runs, records) => {
                let event = |&(delta, index): &(u16, u8)| {
                    (
                        u32::from(delta) << 7,
                        u16::from(index) % records.len().max(1) as u16,
                    )
                };
                let runs: Vec<_> = runs
                    .iter()
                    .map(|(start, run)| (start.get(), run.iter().map(event).collect()))
                    .collect();
                forge.events(&runs, &encode(&records, 37));
            }
            Step::Definitions(records) => _ = forge.definitions(&encode(&records, 8)),
            Step::RawEvents(plain, rest) => {
                let count = (plain.len() as u32).to_le_bytes();
                forge.chunk(
                    forge::EVENTS,
                    &[&count[..], &plain, &forge::compressed(&rest)].concat(),
                );
            }
            Step::RawDefinitions(bytes) => _ = forge.definitions(&bytes),
            Step::RawChunk(chunk_type, payload) => _ = forge.chunk(chunk_type % 6, &payload),
            Step::Heads {
                flags,
                skip,
                epoch,
                watermark,
                latest,
            } => {
                forge.sequence = forge.sequence.wrapping_add_signed(skip.into());
                (forge.flags, forge.epoch) = (flags, epoch.into());
                (forge.watermark, forge.latest) = (watermark.get(), latest.get());
            }
            Step::Junk(bytes) => forge.bytes.extend(bytes),
            Step::End(reason, time) => {
                let reasons = ["vm_exit", "rolled", "max_size", "fault", "unheard_of"];
                forge.end(reasons[usize::from(reason) % reasons.len()], time.get());
            }
        }
    }
    forge.bytes
}
