//! Whether a JVM's C library can load the agent. JDK 8 gives no reason for a failed load, and later
//! ones give the linker's, so we compare first.

use anyhow::{Result, bail};

use super::Jvm;

const VERSION_PREFIX: &[u8] = b"GLIBC_2.";
const MAX_LIBC_BYTES: u64 = 64 << 20;

/// Fails if `library` needs a C library that the JVM does not have.
pub fn check(jvm: &Jvm, library: &[u8]) -> Result<()> {
    let Some(needed) = newest_glibc(library) else {
        return Ok(());
    };
    let maps = jvm.maps()?;
    let offered = if maps.find("ld-musl-").is_some() {
        "musl".to_owned()
    } else {
        let libc = maps.find("libc.so").or_else(|| maps.find("libc-2."));
        let bytes = libc.and_then(|libc| jvm.root.read(&libc.path, MAX_LIBC_BYTES).ok());
        match bytes.and_then(|bytes| newest_glibc(&bytes)) {
            Some(offered) if offered < needed => format!("glibc 2.{offered}"),
            _ => return Ok(()),
        }
    };
    bail!(
        "{jvm} runs on {offered}, and this agent needs glibc 2.{needed} or later\n\
         help: build libevtrace.so on the JVM's system or in its image, \
         and set EVTRACE_AGENT to its path"
    )
}

/// The highest N among the symbol versions `GLIBC_2.N` that a library names.
fn newest_glibc(library: &[u8]) -> Option<u32> {
    let minor = |string: &[u8]| {
        let version = std::str::from_utf8(string.strip_prefix(VERSION_PREFIX)?).ok()?;
        version.split('.').next()?.parse().ok()
    };
    library.split(|&byte| byte == 0).filter_map(minor).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        let strings = b"\0GLIBC_2.9\0GLIBC_2.34\0GLIBC_2.3.4\0GLIBC_PRIVATE\0";
        assert_eq!(newest_glibc(strings), Some(34));
        assert_eq!(newest_glibc(b"\0libc.musl-x86_64.so.1\0"), None);
    }
}
