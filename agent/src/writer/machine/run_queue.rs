//! How long the process's threads were ready to run and had no processor.
//!
//! The kernel tells that for each thread, in a file that takes microseconds to read. It adds to the
//! figure when the thread gets a processor, so a thread whose cheaper clock stands still needs no
//! read. Beyond a dozen or so busy threads, those that are read stand for the rest.

use std::fs::File;
use std::io::Read;

use evtrace_format::Nanos;
use rustc_hash::FxHashMap;

use crate::clock;

/// The most that one reading does, which is about half a millisecond's work.
const MOST_CLOCKS: usize = 128;
const MOST_FILES: usize = 16;
/// Listing the threads takes about two microseconds for each, so this keeps it under 0.05% of the time.
const LISTING_INTERVAL_PER_THREAD: u64 = 5_000_000;

#[derive(Clone, Copy)]
struct Thread {
    os_id: i32,
    used: u64,
    delay: u64,
    /// The last reading at which both were known to be up to date, or 0.
    reading: u64,
    was_busy: bool,
}

#[derive(Default)]
pub struct RunQueue {
    /// Those that were busy first, and then those that have gone unread for longest.
    threads: Vec<Thread>,
    readings: u64,
    next_listing: Nanos,
}

/// The second number of a `schedstat` file.
fn delay_in(path: &str) -> Option<u64> {
    let mut text = [0; 64];
    let length = File::open(path).ok()?.read(&mut text).ok()?;
    str::from_utf8(&text[..length])
        .ok()?
        .split(' ')
        .nth(1)?
        .parse()
        .ok()
}

/// The calling thread's time in line so far, or 0 if the kernel does not keep it.
pub fn own_delay() -> u64 {
    delay_in("/proc/thread-self/schedstat").unwrap_or(0)
}

impl RunQueue {
    /// The time in line since the last call, during which the process has `used` this much.
    pub fn delay(&mut self, now: Nanos, used: u64) -> u64 {
        if now >= self.next_listing {
            self.list();
            self.next_listing =
                Nanos(now.0 + self.threads.len() as u64 * LISTING_INTERVAL_PER_THREAD);
        }
        self.readings += 1;
        let (mut files, mut covered, mut their_use, mut their_delay) = (0, 0, 0, 0);
        for thread in self.threads.iter_mut().take(MOST_CLOCKS) {
            let last = *thread;
            thread.used = clock::thread_time(thread.os_id).unwrap_or(last.used);
            thread.was_busy = thread.used != last.used;
            if thread.was_busy {
                files += 1;
                let path = format!("/proc/self/task/{}/schedstat", thread.os_id);
                let Some(delay) = (files <= MOST_FILES).then(|| delay_in(&path)).flatten() else {
                    *thread = Thread {
                        was_busy: false,
                        ..last
                    };
                    continue;
                };
                thread.delay = delay;
            }
            thread.reading = self.readings;
            if last.reading != 0 && last.reading + 1 == self.readings {
                covered += 1;
                their_use += thread.used.saturating_sub(last.used);
                their_delay += thread.delay.saturating_sub(last.delay);
            }
        }
        // Some room stays for the others' turns.
        let mut kept = 0;
        for thread in &mut self.threads {
            kept += usize::from(thread.was_busy);
            thread.was_busy &= kept <= MOST_FILES * 3 / 4;
        }
        self.threads
            .sort_by_key(|thread| (!thread.was_busy, thread.reading));
        scaled(
            their_delay,
            (used, their_use),
            (self.threads.len() as u64, covered),
        )
    }

    fn list(&mut self) -> Option<()> {
        let known: FxHashMap<_, _> = self
            .threads
            .iter()
            .map(|thread| (thread.os_id, *thread))
            .collect();
        let names = std::fs::read_dir("/proc/self/task")
            .ok()?
            .flatten()
            .map(|entry| entry.file_name());
        let ids = names.filter_map(|name| name.to_str()?.parse().ok());
        let new = |os_id| Thread {
            os_id,
            used: 0,
            delay: 0,
            reading: 0,
            was_busy: false,
        };
        self.threads = ids
            .map(|id| known.get(&id).copied().unwrap_or(new(id)))
            .collect();
        self.threads
            .sort_by_key(|thread| (!thread.was_busy, thread.reading));
        Some(())
    }
}

/// The delay of all threads from that of some. Each pair is a figure for all and for those: their
/// processor time, and their number. The lesser ratio counts, so that a guess errs low.
fn scaled(delay: u64, used: (u64, u64), threads: (u64, u64)) -> u64 {
    let ratio = |(all, some): (u64, u64)| all as f64 / some.max(1) as f64;
    (delay as f64 * ratio(used).min(ratio(threads)).max(1.0)) as u64
}

#[cfg(test)]
mod tests {
    use super::scaled;

    #[test]
    fn the_threads_that_were_read_stand_for_the_rest() {
        assert_eq!(scaled(300, (100, 100), (5000, 20)), 300);
        assert_eq!(scaled(300, (1000, 100), (5000, 20)), 3000);
        assert_eq!(scaled(300, (1000, 1), (20, 20)), 300);
    }
}
