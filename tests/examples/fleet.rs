//! Measures what `evtrace serve` takes to follow a made-up JVM with 10,000 waits a second.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};
use std::{fs, thread};

use clap::Parser;
use evtrace_format::EndReason;
use evtrace_tests::synthetic::{Party, Script};
use evtrace_tests::{Usage, evtrace_command, until};
use tempfile::TempDir;

/// As the agent does, the trace is flushed every 400 ms.
const WAITS_PER_FLUSH: usize = 4000;
const FLUSHES_PER_MINUTE: u32 = 150;
const FLUSHES_PER_SCRAPE: u32 = 37;

/// Prints the server's processor time and memory as the trace goes on. The trace rolls every minute.
#[derive(Parser)]
struct Args {
    /// The trace's length
    #[arg(long, default_value_t = 2)]
    minutes: u32,
    /// How many times faster than life it is written
    #[arg(long, default_value_t = 1)]
    speed: u32,
    /// One wait in this many is for a lock that is never seen again
    #[arg(long, default_value_t = 10)]
    new_lock_every: usize,
}

/// 64 threads at 500 stacks of 40 frames.
fn parties(script: &mut Script) -> Vec<Party> {
    let threads: Vec<_> = (0..64)
        .map(|index| script.thread(&format!("worker-{index}")))
        .collect();
    let party = |index: usize| {
        let class = |depth: usize| format!("shop.layer{depth}.Service{}", index % (1 + depth * 3));
        let classes: Vec<_> = (0..40).map(class).collect();
        let methods: Vec<_> = classes.iter().map(|class| (&**class, "call")).collect();
        Party {
            thread: threads[index % threads.len()],
            stack: script.stack(&methods, index as u32 % 7 + 1),
        }
    };
    (0..500).map(party).collect()
}

/// Of all its threads, also those that have ended.
fn processor_seconds(pid: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let ticks = stat.split(' ').skip(13).take(2);
    ticks
        .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
        .sum()
}

fn main() {
    let args = Args::parse();
    let folder = TempDir::new().unwrap();
    let path = |part: u32| folder.path().join(format!("trace.{part:06}.bin"));
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut server = evtrace_command();
    server.arg("serve").arg(folder.path());
    let mut server = server
        .args(["--listen", &address.to_string()])
        .spawn()
        .unwrap();
    until("the server listens", || TcpStream::connect(address).is_ok());
    let scrape = |path: &str| {
        let mut stream = TcpStream::connect(address).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").unwrap();
        io::copy(&mut stream, &mut io::sink()).unwrap();
    };

    let mut script = Script::with_header(&path(0), "shop.Main", |header| header.recording = 1);
    let mut due = Instant::now();
    for minute in 1..=args.minutes {
        let parties = parties(&mut script);
        let locks: Vec<_> = (0..20)
            .map(|index| script.lock(&format!("shop.Table{index}")))
            .collect();
        for flush in 0..FLUSHES_PER_MINUTE {
            for wait in 0..WAITS_PER_FLUSH {
                let site = wait * 7 % (parties.len() - 1);
                let lock = match wait % args.new_lock_every {
                    0 => script.lock("shop.Cart"),
                    _ => locks[site % locks.len()],
                };
                script.wait(lock, parties[site], parties[site + 1], 90_000, 10_000);
            }
            script.flush();
            if flush % FLUSHES_PER_SCRAPE == 1 {
                ["/metrics", "/debug/pprof/mutex", "/debug/pprof/block"]
                    .into_iter()
                    .for_each(scrape);
            }
            due += Duration::from_secs(60) / FLUSHES_PER_MINUTE / args.speed;
            thread::sleep(due.saturating_duration_since(Instant::now()));
        }
        script = script.roll(&path(minute));
        if minute % args.minutes.div_ceil(10) == 0 {
            let usage = Usage::of(server.id()).unwrap();
            println!(
                "minute {minute}: {:.2}% of a core, {} MB now, {} MB at most",
                processor_seconds(server.id()) / f64::from(minute * 60) * 100.0,
                usage.resident >> 20,
                usage.peak_resident >> 20
            );
        }
    }
    script.finish(EndReason::VmExit);
    server.kill().unwrap();
    server.wait().unwrap();
}
