//! Measures the writer and the reader on a made-up fair lock: eight threads take turns, each hold
//! and hand-off lasts 5 to 100 µs, and a wait is a park's beginning, its end, and an unpark.
//!
//! `cargo run --release --example throughput [WAITS]`

use std::error::Error;
use std::io::Cursor;
use std::time::{Duration, Instant};

use evtrace_format::{
    EndReason, Event, EventKind, Header, LockId, Nanos, StackId, ThreadId, TraceWriter, WaitFlags,
    open_stream,
};

const THREADS: u64 = 8;
const BUFFER_EVENTS: usize = 255;
const WAITS_PER_FLUSH: u64 = 10_000;

fn main() -> Result<(), Box<dyn Error>> {
    let waits: u64 = std::env::args()
        .nth(1)
        .map_or(Ok(5_000_000), |waits| waits.parse())?;
    let mut writer = TraceWriter::new(Vec::new(), &Header::default())?;
    let mut lock = FairLock {
        now: 0,
        turn: 0,
        random: 2016,
    };
    let (mut appending, mut flushing) = (Duration::ZERO, Duration::ZERO);
    while lock.turn < waits {
        let buffers = lock.run(WAITS_PER_FLUSH);
        let start = Instant::now();
        for run in buffers
            .iter()
            .flat_map(|buffer| buffer.chunks(BUFFER_EVENTS))
        {
            writer.append(run);
        }
        appending += start.elapsed();
        let start = Instant::now();
        writer.flush(Nanos(lock.now))?;
        flushing += start.elapsed();
    }
    let bytes = writer.finish(EndReason::VmExit, Nanos(lock.now))?;
    let bytes_per_wait = bytes.len() as f64 / lock.turn as f64;

    let start = Instant::now();
    let mut recording = open_stream("memory", Cursor::new(bytes))?;
    let mut events = 0;
    while let (batch @ [_, ..], _) = recording.next_events() {
        events += std::hint::black_box(batch).len();
    }
    let per_event = |time: Duration| time.as_nanos() as f64 / events as f64;
    let reading = per_event(start.elapsed());

    println!("{events} events, {bytes_per_wait:.1} bytes a wait");
    println!(
        "ns an event: append {:.1}, flush {:.1}, read {reading:.1}",
        per_event(appending),
        per_event(flushing)
    );
    Ok(())
}

struct FairLock {
    now: u64,
    turn: u64,
    random: u64,
}

impl FairLock {
    /// Each thread's events for the next `waits` turns.
    fn run(&mut self, waits: u64) -> Vec<Vec<Event>> {
        let mut buffers = vec![Vec::new(); THREADS as usize];
        let id = |turn: u64| ThreadId::new(turn % THREADS + 1);
        for turn in self.turn..self.turn + waits {
            let (lock, next) = (LockId::new(0x7A3C_0001), id(turn + 1));
            let stack = |site: u32| StackId::new(site + (turn % THREADS) as u32 % 3);
            let kinds = [
                EventKind::ParkEnd {
                    interrupted: false,
                    owned: false,
                },
                EventKind::Unpark {
                    target: next.expect("ids start at 1"),
                    lock,
                    stack: stack(1),
                },
                EventKind::ParkBegin {
                    lock,
                    stack: stack(4),
                    owner: next,
                    timeout: 0,
                    flags: WaitFlags::NONE,
                },
            ];
            for kind in kinds {
                buffers[(turn % THREADS) as usize].push(Event {
                    time: self.tick(),
                    thread: id(turn),
                    kind,
                });
            }
        }
        self.turn += waits;
        buffers
    }

    fn tick(&mut self) -> Nanos {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 7;
        self.random ^= self.random << 17;
        self.now += 5_000 + self.random % 95_000;
        Nanos(self.now)
    }
}
