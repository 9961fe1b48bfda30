//! Puts traces together by hand, from `docs/internals/format.md` and not from the crate. So it can make what
//! the writer never would, with checksums that hold. The fuzzer uses it too.

pub const HEADER: u8 = 1;
pub const DEFINITIONS: u8 = 2;
pub const EVENTS: u8 = 3;
pub const END: u8 = 4;
pub const HEAD_LEN: usize = 42;

/// A trace file in the making. The public fields go into the next chunk's head.
pub struct Forge {
    pub bytes: Vec<u8>,
    pub flags: u8,
    pub sequence: u32,
    pub epoch: u32,
    pub watermark: u64,
    pub latest: u64,
}

impl Forge {
    /// The preamble and a header.
    pub fn new(header_json: &str) -> Self {
        let bytes = b"EVTRACE\0\x01\0\0\0".to_vec();
        let mut forge = Self {
            bytes,
            flags: 1,
            sequence: 0,
            epoch: 0,
            watermark: 0,
            latest: 0,
        };
        forge.chunk(HEADER, header_json.as_bytes());
        forge
    }

    pub fn head(&mut self, chunk_type: u8, len: u32, payload_crc: u32) -> &mut Self {
        let head = [
            &[0xE7, 0xC4, 0xFE, 0x9A, chunk_type, self.flags][..],
            &self.sequence.to_le_bytes(),
            &self.epoch.to_le_bytes(),
            &self.watermark.to_le_bytes(),
            &self.latest.to_le_bytes(),
            &len.to_le_bytes(),
            &payload_crc.to_le_bytes(),
        ]
        .concat();
        self.bytes.extend(&head);
        self.bytes
            .extend(crc32fast::hash(&[&[1, 0, 0, 0], &head[..]].concat()).to_le_bytes());
        self.sequence = self.sequence.wrapping_add(1);
        debug_assert_eq!(head.len() + 4, HEAD_LEN);
        self
    }

    pub fn chunk(&mut self, chunk_type: u8, payload: &[u8]) -> &mut Self {
        self.head(chunk_type, payload.len() as u32, crc32fast::hash(payload));
        self.bytes.extend(payload);
        self
    }

    pub fn definitions(&mut self, records: &[u8]) -> &mut Self {
        self.chunk(DEFINITIONS, &compressed(records))
    }

    /// A run is its start, and for each event the time since the last and the index of its record.
    pub fn events(&mut self, runs: &[(u64, Vec<(u32, u16)>)], records: &[u8]) -> &mut Self {
        let events: Vec<(u32, u16)> = runs.iter().flat_map(|run| run.1.clone()).collect();
        let mut payload = (events.len() as u32).to_le_bytes().to_vec();
        payload.extend(events.iter().map(|event| event.0 as u8));
        let mut rest = Vec::new();
        rest.extend(events.iter().map(|event| (event.0 >> 8) as u8));
        rest.extend(events.iter().map(|event| (event.0 >> 16) as u8));
        rest.extend(events.iter().map(|event| event.1 as u8));
        rest.extend(events.iter().map(|event| (event.1 >> 8) as u8));
        rest.extend(varint(runs.len() as u64));
        let mut previous = 0;
        for (start, run) in runs {
            let step = start.wrapping_sub(previous) as i64;
            rest.extend(varint(run.len() as u64));
            rest.extend(varint(((step << 1) ^ (step >> 63)) as u64));
            previous = *start;
        }
        rest.extend(records);
        payload.extend(compressed(&rest));
        self.chunk(EVENTS, &payload)
    }

    pub fn end(&mut self, reason: &str, end_ns: u64) -> &mut Self {
        self.chunk(
            END,
            format!(r#"{{"reason":"{reason}","end_ns":{end_ns}}}"#).as_bytes(),
        )
    }
}

pub fn varint(value: u64) -> Vec<u8> {
    let (tag, len) = match value {
        0..=250 => return vec![value as u8],
        251..=0xFFFF => (251, 2),
        0x1_0000..=0xFFFF_FFFF => (252, 4),
        _ => (253, 8),
    };
    [&[tag], &value.to_le_bytes()[..len]].concat()
}

/// A record of these numbers, its type first, and then these bytes.
pub fn record(numbers: &[u64], tail: &[u8]) -> Vec<u8> {
    let mut body: Vec<u8> = numbers.iter().copied().flat_map(varint).collect();
    body.extend(tail);
    [varint(body.len() as u64), body].concat()
}

pub fn compressed(bytes: &[u8]) -> Vec<u8> {
    let frame = zstd::bulk::compress(bytes, 1).expect("zstd compresses anything");
    [&(bytes.len() as u32).to_le_bytes()[..], &frame].concat()
}
