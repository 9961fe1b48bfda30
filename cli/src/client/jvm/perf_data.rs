//! HotSpot's performance counters (`hsperfdata`), where a JVM says whether it accepts an attach.

use std::collections::HashMap;

const MAGIC: [u8; 4] = [0xca, 0xfe, 0xc0, 0xc0];
const ACCESSIBLE_AT: usize = 7;
const FIRST_ENTRY_AT: usize = 24;
const ENTRY_COUNT_AT: usize = 28;
const NAME_OFFSET_AT: usize = 4;
const VALUE_OFFSET_AT: usize = 16;

/// The counters that we read. The file is in the machine's byte order.
#[derive(Debug, PartialEq, Eq)]
pub struct PerfData {
    pub accepts_attach: bool,
    /// `java.version`, such as `1.8.0_472` or `21.0.10`.
    pub java_version: Option<String>,
}

impl PerfData {
    /// Nothing if the JVM has not finished starting, or the bytes are something else.
    pub fn parse(file: &[u8]) -> Option<Self> {
        if !file.starts_with(&MAGIC) || *file.get(ACCESSIBLE_AT)? == 0 {
            return None;
        }
        let mut values = HashMap::new();
        let mut rest = file.get(number(file, FIRST_ENTRY_AT)?..)?;
        for _ in 0..number(file, ENTRY_COUNT_AT)? {
            let entry;
            (entry, rest) = rest.split_at_checked(number(rest, 0)?)?;
            let field = |at| Some(until_nul(entry.get(number(entry, at)?..)?));
            values.insert(field(NAME_OFFSET_AT)?, field(VALUE_OFFSET_AT)?);
        }
        let text = |name: &str| Some(String::from_utf8_lossy(values.get(name.as_bytes())?));
        Some(Self {
            accepts_attach: text("sun.rt.jvmCapabilities")?.starts_with('1'),
            java_version: text("java.property.java.version").map(Into::into),
        })
    }
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    usize::try_from(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?)).ok()
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(counters: &[(&str, &str)]) -> Vec<u8> {
        let word = |value: usize| u32::try_from(value).unwrap().to_ne_bytes();
        let mut bytes = [
            &MAGIC[..],
            &[1, 2, 0, 1],
            &[0; 16],
            &word(32),
            &word(counters.len()),
        ]
        .concat();
        for (name, value) in counters {
            let value_at = 20 + name.len() + 1;
            bytes.extend(
                [value_at + value.len() + 1, 20, value.len(), 0, value_at]
                    .map(word)
                    .concat(),
            );
            bytes.extend(format!("{name}\0{value}\0").bytes());
        }
        bytes
    }

    #[test]
    fn the_first_capability_is_the_attach() {
        let version = ("java.property.java.version", "17.0.2");
        let open = PerfData::parse(&file(&[version, ("sun.rt.jvmCapabilities", "10")])).unwrap();
        assert!(open.accepts_attach);
        assert_eq!(open.java_version.as_deref(), Some("17.0.2"));
        let closed = PerfData::parse(&file(&[("sun.rt.jvmCapabilities", "01")])).unwrap();
        assert!(!closed.accepts_attach);
    }

    #[test]
    fn a_cut_or_unfinished_file_says_nothing() {
        let mut bytes = file(&[("sun.rt.jvmCapabilities", "10")]);
        for length in 0..bytes.len() {
            assert_eq!(PerfData::parse(&bytes[..length]), None, "{length} bytes");
        }
        bytes[ACCESSIBLE_AT] = 0;
        assert_eq!(PerfData::parse(&bytes), None);
    }
}
