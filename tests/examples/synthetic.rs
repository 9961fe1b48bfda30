//! Writes the synthetic traces that the browser tests and the page's benchmark read.

use std::path::PathBuf;

use clap::Parser;
use evtrace_format::EndReason;
use evtrace_tests::synthetic::{self, Script, Shop};

/// Writes a trace for each story of `evtrace_tests::synthetic`.
#[derive(Parser)]
struct Args {
    /// The folder for them
    folder: PathBuf,
    /// The number of waits in storm.bin
    #[arg(long, default_value_t = 250_000)]
    storm_waits: u64,
}

fn main() {
    let Args {
        folder,
        storm_waits,
    } = Args::parse();
    Shop::USUAL.write(&folder.join("shop.bin"));
    Shop {
        checkout_ms: 40,
        refill_ms: 5,
        build: 1,
        ..Shop::USUAL
    }
    .write(&folder.join("slower-shop.bin"));
    synthetic::deadlock(&folder.join("deadlock.bin"));
    synthetic::hostile(&folder.join("hostile.bin"));
    synthetic::service(&folder.join("service.bin"));
    synthetic::requests(&folder.join("requests.bin"));
    synthetic::many_locks(&folder.join("many-locks.bin"));
    synthetic::queue(&folder.join("queue.bin"), 1000, 20_000);
    Script::new(&folder.join("calm.bin"), "Calm").finish(EndReason::VmExit);
    synthetic::storm(&folder.join("storm.bin"), storm_waits);
}
