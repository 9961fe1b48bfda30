//! `evtrace serve`. The main thread follows the traces and adds to the totals. Each connection has
//! a thread of its own, which takes what it needs from the totals and then lets go of them.

mod folder;
mod follower;
mod http;
mod page;
mod recordings;

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use evtrace_report::share::fleet::Totals;
use evtrace_report::terminal;

use self::folder::Folder;
use self::page::Page;
use self::recordings::Recordings;
use crate::interrupt::Interrupt;
use crate::output::say;
use crate::values;

/// The agent writes about this often.
const ROUND: Duration = Duration::from_millis(500);

const EXAMPLES: &str = "\
Paths:
  /metrics            For Prometheus
  /debug/pprof/mutex  The holders' stacks so far, or of the next ?seconds=N
  /debug/pprof/block  The waiters' stacks, likewise
  /                   The HTML report of the last minutes

Examples:
  evtrace serve /var/log/locks
  evtrace serve /traces --listen 0.0.0.0:9747 --from-now  As a sidecar";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Serve {
    /// The folder that JVMs write their traces into
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// HOST:PORT, or only a port on loopback. Whoever reaches it sees the names of your code
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9747", value_parser = address)]
    listen: SocketAddr,
    /// How many series of blocked time to keep apart; the rest count as "other"
    #[arg(long, value_name = "N", default_value_t = 2000)]
    max_series: usize,
    /// Count nothing that happened before this command started
    #[arg(long)]
    from_now: bool,
    /// How much time the HTML report covers
    #[arg(long, value_name = "TIME", default_value = "5min", value_parser = values::nanos)]
    window: u64,
}

/// What the main thread has found, for the connections.
struct Shared {
    totals: Mutex<Totals>,
    page: Page,
    /// Set once the traces that were there at the start have been read. Until then a scraper would
    /// take the counters' climb for contention.
    caught_up: OnceLock<()>,
}

/// A panic costs its recording or connection, and leaves sums that are still good to serve.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Serve {
    pub fn run(self) -> Result<()> {
        let name = terminal::escape(&self.folder.to_string_lossy()).into_owned();
        let mut folder =
            Folder::open(&self.folder).with_context(|| format!("cannot read the folder {name}"))?;
        let shared = Arc::new(Shared {
            totals: Mutex::new(Totals::new(self.max_series)),
            page: Page::new(self.window),
            caught_up: OnceLock::new(),
        });
        let interrupt = Interrupt::catch()?;
        http::listen(self.listen, Arc::clone(&shared))
            .with_context(|| format!("cannot listen on {}", self.listen))?;
        say(&format!("Serving {name} at http://{}/", self.listen));

        let mut recordings = Recordings::new(self.from_now.then(SystemTime::now));
        while !interrupt.came() {
            let due = Instant::now() + ROUND;
            let found = folder.scan();
            locked(&shared.totals).unreadable_files = folder.unreadable();
            let mut is_behind = recordings.step(&found, &shared.totals);
            while is_behind && Instant::now() < due {
                is_behind = recordings.step(&found, &shared.totals);
            }
            shared.page.set_files(recordings.spans(&found));
            if !is_behind {
                shared.caught_up.get_or_init(|| ());
                thread::sleep(due.saturating_duration_since(Instant::now()));
            }
        }
        Ok(())
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    const HELP: &str = "write 9747 or 127.0.0.1:9747 for this host alone, 0.0.0.0:9747 for all";
    let text = text.trim();
    let address = match text.parse::<u16>() {
        Ok(port) => Some((Ipv4Addr::LOCALHOST, port).into()),
        // Go's tools read this as every interface, which nobody should get by accident.
        Err(_) if text.starts_with(':') => return Err(format!("it names no host; {HELP}")),
        Err(_) => (text.to_socket_addrs())
            .map_err(|error| format!("{error}; {HELP}"))?
            .min(),
    };
    let address = address.filter(|address| address.port() != 0);
    address.ok_or_else(|| format!("it names no port; {HELP}"))
}
