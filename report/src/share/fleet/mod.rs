//! Running totals of many recordings in bounded memory, for scrapers of metrics and profiles.
//!
//! ```text
//! waits -> Batch (one recording, by handles) -> Totals (all recordings, by names) -> metrics, Profile
//! ```

mod batch;
mod capped;
mod metrics;
mod ongoing;
mod profile;
mod totals;

pub use batch::Batch;
pub use metrics::{METRICS_TYPE, write_metrics};
pub use profile::Profile;
pub use totals::{Costs, Source, Status, Totals};
