//! What a process uses, according to `/proc`.

use std::fs;

/// The resources of a process at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Bytes in memory.
    pub resident: u64,
    /// The most bytes that it has had in memory.
    pub peak_resident: u64,
    /// Native threads.
    pub threads: u64,
    /// Open file descriptors.
    pub descriptors: usize,
}

impl Usage {
    /// Looks at a process of ours. Gives nothing once that has ended.
    pub fn of(pid: u32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let field = |name: &str| -> Option<u64> {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            value.split_whitespace().next()?.parse().ok()
        };
        Some(Self {
            resident: 1024 * field("VmRSS:")?,
            peak_resident: 1024 * field("VmHWM:")?,
            threads: field("Threads:")?,
            descriptors: fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count(),
        })
    }
}
