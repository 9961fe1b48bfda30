//! Ctrl-C and its kin, for commands that have a recording to stop before they go.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Whether we were asked to end.
#[derive(Clone)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// From now on the first such signal is only noted. A second Ctrl-C ends us at once.
    pub fn catch() -> Result<Self> {
        let asked = Arc::new(AtomicBool::new(false));
        flag::register_conditional_default(SIGINT, Arc::clone(&asked))?;
        for signal in [SIGINT, SIGTERM] {
            flag::register(signal, Arc::clone(&asked))?;
        }
        // Under `nohup`, the end of the terminal is no reason to stop.
        #[cfg(target_os = "linux")]
        if !is_ignored(rustix::process::Signal::HUP) {
            flag::register(signal_hook::consts::SIGHUP, Arc::clone(&asked))?;
        }
        Ok(Self(asked))
    }

    pub fn came(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Whether whoever started us had `signal` ignored.
#[cfg(target_os = "linux")]
pub fn is_ignored(signal: rustix::process::Signal) -> bool {
    let status = crate::client::jvm::Process::open(std::process::id()).and_then(|us| us.status());
    status.is_ok_and(|status| status.ignores(signal))
}
