//! Notes which mechanisms of one recording have started, and what is lost for each that stays off.

use evtrace_format::Mechanism;

use crate::fault;

/// The mechanisms that were tried, for the trace's header.
#[derive(Default)]
pub struct Mechanisms(pub Vec<Mechanism>);

impl Mechanisms {
    /// Starts a mechanism and notes the outcome.
    pub fn start<T, E: ToString>(
        &mut self,
        name: &str,
        blind_to: &str,
        start: impl FnOnce() -> Result<T, E>,
    ) -> Option<T> {
        let outcome = if fault::check_fails(name) {
            Err("its start-up check failed".to_owned())
        } else {
            start().map_err(|error| error.to_string())
        };
        self.0.push(Mechanism {
            name: name.to_owned(),
            off: outcome.as_ref().err().cloned(),
            blind_to: blind_to.to_owned(),
        });
        outcome.ok()
    }
}

/// The reason given for what the user chose to leave off, which deserves no warning.
pub const BY_CHOICE: &str = "holders=safe";
