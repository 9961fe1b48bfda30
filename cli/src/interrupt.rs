//! Ctrl-C and its kin, for commands that have a recording to stop before they go.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use rustix::process::Signal;
use signal_hook::flag;

use crate::client::jvm::Process;

/// Whether we were asked to end.
#[derive(Clone)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// From now on the first such signal is only noted. A second Ctrl-C ends us at once.
    pub fn catch() -> Result<Self> {
        let asked = Arc::new(AtomicBool::new(false));
        flag::register_conditional_default(Signal::INT.as_raw(), Arc::clone(&asked))?;
        // Under `nohup`, the end of the terminal is no reason to stop.
        let hangup = (!is_ignored(Signal::HUP)).then_some(Signal::HUP);
        for signal in [Signal::INT, Signal::TERM].into_iter().chain(hangup) {
            flag::register(signal.as_raw(), Arc::clone(&asked))?;
        }
        Ok(Self(asked))
    }

    pub fn came(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Whether whoever started us had `signal` ignored.
pub fn is_ignored(signal: Signal) -> bool {
    let status = Process::open(std::process::id()).and_then(|us| us.status());
    status.is_ok_and(|status| status.ignores(signal))
}
