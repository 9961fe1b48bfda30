//! The critical paths of requests, as text or JSON.

mod json;
mod text;
pub(crate) mod words;

use std::time::{Duration, UNIX_EPOCH};

use evtrace_analysis::explain::Request;

pub use json::write_json;
pub use text::write_text;

fn start_time(request: &Request) -> String {
    let start = UNIX_EPOCH + Duration::from_nanos(request.start_unix_ns);
    humantime::format_rfc3339_millis(start).to_string()
}
