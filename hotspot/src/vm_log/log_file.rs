//! A file in memory that the JVM logs to and that we read behind it.
//!
//! A pipe would do with less code, but the JVM hangs inside a safepoint when a pipe is full. Writes
//! to this file never wait, and what has been read is given back to the system.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;

const READ_BYTES: usize = 16 << 10;
/// A multiple of every page size, since a hole frees only the pages that it covers in full.
const HOLE_BYTES: u64 = 64 << 10;

/// One output of the JVM's unified log. The user's own outputs are not touched.
#[derive(Debug)]
pub struct LogFile {
    file: File,
    read: u64,
    freed: u64,
}

impl LogFile {
    /// An empty file that the JVM does not know yet.
    pub fn create() -> io::Result<Self> {
        // SAFETY: the name is a C string. glibc has had a wrapper only since 2.27.
        let fd = unsafe {
            libc::syscall(
                libc::SYS_memfd_create,
                c"evtrace-log".as_ptr(),
                libc::MFD_CLOEXEC,
            )
        };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, and nobody else has it.
        let file = unsafe { File::from_raw_fd(fd as i32) };
        // The JVM would complain on stdout about a path that it cannot open.
        let log = Self {
            file,
            read: 0,
            freed: 0,
        };
        File::options().append(true).open(log.path())?;
        Ok(log)
    }

    /// The diagnostic command that makes the JVM log here.
    pub fn start_command(&self, safepoints: bool, inflation: bool) -> String {
        let tags = [
            (safepoints, "safepoint=info"),
            (inflation, "monitorinflation=trace"),
        ];
        let what: Vec<_> = tags
            .iter()
            .filter_map(|&(on, tag)| on.then_some(tag))
            .collect();
        format!(
            "VM.log output={} output_options=filecount=0 what={} decorators=timenanos",
            self.path(),
            what.join(",")
        )
    }

    /// The diagnostic command that makes the JVM close this output and forget it.
    pub fn stop_command(&self) -> String {
        // After a user's `VM.log disable` this creates the output anew, and must not rotate it.
        format!(
            "VM.log output={} output_options=filecount=0 what=all=off",
            self.path()
        )
    }

    /// Whether the JVM's answer to [`Self::stop_command`] only says that the output was still there.
    pub fn is_harmless(answer: &str) -> bool {
        answer.contains("existing outputs are ignored")
    }

    /// Passes on what the JVM had written when the call began, and frees it.
    pub fn read_new(&mut self, mut take: impl FnMut(&[u8])) -> io::Result<()> {
        let end = self.file.metadata()?.len();
        let mut buffer = [0; READ_BYTES];
        while self.read < end {
            let length = self.file.read_at(&mut buffer, self.read)?;
            if length == 0 {
                break;
            }
            self.read += length as u64;
            take(&buffer[..length]);
        }
        self.free_behind()
    }

    fn free_behind(&mut self) -> io::Result<()> {
        let length = (self.read - self.freed) / HOLE_BYTES * HOLE_BYTES;
        if length == 0 {
            return Ok(());
        }
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: the descriptor is open.
        if unsafe { libc::fallocate(self.file.as_raw_fd(), mode, self.freed as _, length as _) }
            != 0
        {
            return Err(io::Error::last_os_error());
        }
        self.freed += length;
        Ok(())
    }

    fn path(&self) -> String {
        format!("/proc/self/fd/{}", self.file.as_raw_fd())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn every_byte_is_read_once_and_its_memory_is_freed() {
        let mut log = LogFile::create().unwrap();
        let mut jvm = File::options().append(true).open(log.path()).unwrap();
        let (mut written, mut read) = (Vec::new(), Vec::new());
        for round in 0..100 {
            let bytes = vec![round; 30_001];
            jvm.write_all(&bytes).unwrap();
            written.extend(bytes);
            log.read_new(|bytes| read.extend_from_slice(bytes)).unwrap();
        }
        assert!(read == written);
        assert!(jvm.metadata().unwrap().blocks() * 512 <= 2 * HOLE_BYTES);
    }
}
