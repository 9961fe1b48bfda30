//! Follows a growing trace, and sends a picture of it each second until nobody listens.

use std::io;
use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use evtrace_analysis::{Analyzer, Filter};
use evtrace_format::{Next, Recording};

use super::TICK;
use super::picture::{Picture, State};
use super::recent::Recent;
use crate::client::jvm::Jvm;
use crate::client::remote_trace::RemoteTrace;

const REFRESH: Duration = Duration::from_secs(1);
/// How many events are read between looks at the clock.
const BATCH: usize = 10_000;

pub fn run(jvm: &Jvm, trace: &RemoteTrace, window: u64, sender: SyncSender<Result<Picture>>) {
    // The reader finds rolled files by name, so it gets no rights beyond those of their writer.
    let outcome = jvm
        .user
        .act(|| io::Result::Ok(follow(jvm, trace, window, &sender)));
    if let Err(error) = outcome.unwrap_or_else(|error| Err(error.into())) {
        let _ = sender.send(Err(error));
    }
}

fn follow(
    jvm: &Jvm,
    trace: &RemoteTrace,
    window: u64,
    sender: &SyncSender<Result<Picture>>,
) -> Result<()> {
    // A recording that waits for its delay has written nothing yet.
    while trace.extent().is_some_and(|(_, size)| size == 0) && jvm.process.is_alive() {
        if sender.send(Ok(Picture::default())).is_err() {
            return Ok(());
        }
        thread::sleep(REFRESH);
    }
    let mut recording = trace.follow()?;
    let mut analyzer = Analyzer::new(Filter::default(), Recent::new(window));
    analyzer.begin(recording.header());
    loop {
        let due = Instant::now() + REFRESH;
        let state = read_until(due, &mut recording, &mut analyzer);
        if !jvm.process.is_alive() {
            recording.stop_following();
        }
        if state != State::Behind {
            analyzer.advance(recording.watermark().0);
        }
        let picture = Picture::take(&mut analyzer, recording.header(), state);
        if sender.send(Ok(picture)).is_err() || state == State::Ended {
            return Ok(());
        }
    }
}

fn read_until(due: Instant, recording: &mut Recording, analyzer: &mut Analyzer<Recent>) -> State {
    loop {
        let mut state = State::Behind;
        for _ in 0..BATCH {
            match recording.poll_event() {
                Next::Event(event) => analyzer.feed(&event, recording.definitions()),
                Next::End => return State::Ended,
                Next::Pending => {
                    state = State::Live;
                    break;
                }
            }
        }
        if Instant::now() >= due {
            return state;
        }
        if state == State::Live {
            thread::sleep(TICK);
        }
    }
}
