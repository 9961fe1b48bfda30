//! Labels, `serve` and Parquet, with the programs that read them in a fleet.

mod labels;
mod parquet;
mod scrapers;
mod serve;
mod server;

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use evtrace_format::EndReason;
use evtrace_tests::Trace;
use evtrace_tests::synthetic::{Script, Shop};

/// Begins a trace with labels given as `name=value`.
fn labelled(path: &Path, labels: &[&str]) -> Script {
    Script::with_header(path, "shop.Main", |header| {
        header.recording = RandomState::new().hash_one(());
        let pairs = labels.iter().map(|label| label.split_once('=').unwrap());
        header.labels = pairs.map(|(k, v)| (k.to_owned(), v.to_owned())).collect();
    })
}

/// The usual shop, of 265 ms.
fn shop(path: &Path, labels: &[&str]) -> Trace {
    let script = Shop::USUAL.play(labelled(path, labels));
    script.finish(EndReason::VmExit)
}
