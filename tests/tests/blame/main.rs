//! Is the answer right? Traces of real JVMs, against what their scenarios know for themselves.

mod accuracy;
mod events;
mod holders;
mod libraries;
mod names;
mod recorded;
mod stacks;
mod truth;
mod virtual_threads;
mod waits;

/// The class of the scenarios' monitors.
const GUARD: &str = "harness.Guard";
const MILLISECOND: u64 = 1_000_000;

/// The kinds of lock that the agent sees by different means, with the class of their sites.
const MONITOR_AND_LOCK: [(&str, &str); 2] = [
    ("block", "harness.sites.BlockSites"),
    ("fair", "harness.sites.LockSites"),
];

/// Asserts that `part` is at least `percent` of `whole`, which is not nothing.
#[track_caller]
fn assert_share(part: u64, whole: u64, percent: u64, context: impl std::fmt::Debug) {
    assert!(
        whole > 0 && 100 * part >= percent * whole,
        "{part} is under {percent}% of {whole}: {context:#?}"
    );
}
