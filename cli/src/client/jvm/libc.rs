//! Whether a JVM's C library can load the agent. JDK 8 gives no reason for a failed load, and later
//! ones give the linker's, so we compare first.

use anyhow::{Result, bail};

use super::Jvm;
use crate::client::libc::{Libc, MUSL_LINKER};

const VERSION_PREFIX: &[u8] = b"GLIBC_2.";
const MAX_LIBC_BYTES: u64 = 64 << 20;

impl Jvm {
    /// The C library that it runs on.
    pub fn libc(&self) -> Result<Libc> {
        Ok(match self.maps()?.find(MUSL_LINKER) {
            Some(_) => Libc::Musl,
            None => Libc::Glibc,
        })
    }

    /// Fails if `library` needs a C library that the JVM does not have.
    pub fn check_libc(&self, library: &[u8]) -> Result<()> {
        let needed = newest_glibc(library);
        let offered = match (self.libc()?, needed) {
            (Libc::Musl, None) => return Ok(()),
            (Libc::Musl, Some(_)) => "musl".to_owned(),
            (Libc::Glibc, None) => "glibc".to_owned(),
            (Libc::Glibc, Some(needed)) => match self.glibc_version() {
                Some(offered) if offered < needed => format!("glibc 2.{offered}"),
                _ => return Ok(()),
            },
        };
        let needed = needed.map_or("is not built for that".to_owned(), |needed| {
            format!("needs glibc 2.{needed} or later")
        });
        bail!(
            "{self} runs on {offered}, and this agent {needed}\n\
             help: use the evtrace of the tarball, which has agents for musl and for glibc 2.17 or \
             later; or build libevtrace.so in the JVM's image, and set EVTRACE_AGENT to its path"
        )
    }

    fn glibc_version(&self) -> Option<u32> {
        let maps = self.maps().ok()?;
        let libc = maps.find("libc.so").or_else(|| maps.find("libc-2."))?;
        newest_glibc(&self.root.read(&libc.path, MAX_LIBC_BYTES).ok()?)
    }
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
