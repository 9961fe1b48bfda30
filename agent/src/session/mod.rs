//! Starts and stops recordings, one at a time. Whoever asks hands the work to the controller's thread.

mod controller;
mod displacement;
mod loaded_code;
mod setup;

use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use evtrace_control::messages::Status;
use evtrace_control::options::Options;
use evtrace_format::{EndReason, ThreadId};
use jni_bridge::{Event, Jni, Obj};
use once_cell::sync::OnceCell;

use crate::fault::{self, Site, fenced};
use crate::jvm::Jvm;
use crate::sync::locked;
use crate::writer::output::{Output, Whereabouts};
use controller::{Controller, Order};

/// The JVM must exit within two seconds, whatever has become of us.
const EXIT_PATIENCE: Duration = Duration::from_millis(1700);
const PATIENCE: Duration = Duration::from_secs(30);

/// How to reach the controller.
#[derive(Clone)]
struct Line {
    orders: Sender<Order>,
    /// Nothing is sent; it disconnects when the controller has finished.
    finished: Receiver<()>,
}

struct State {
    line: Option<Line>,
    /// The last recording's status.
    last: Option<Status>,
    /// The id and the files of the recording under way, or else the last one. They stay locked, so
    /// that no child JVM moves them aside.
    files: Option<(u64, Whereabouts)>,
}

static STATE: Mutex<State> = Mutex::new(State {
    line: None,
    last: None,
    files: None,
});

fn line() -> Option<Line> {
    locked(&STATE).line.clone()
}

/// A recording that is ready to start.
pub struct Plan {
    options: Options,
    output: Output,
}

impl Plan {
    /// Opens the trace file.
    pub fn new(options: Options) -> Result<Self, String> {
        if line().is_some() {
            let file = status()
                .and_then(|status| status.files.last().cloned())
                .unwrap_or_default();
            return Err(format!("a recording to {file} is under way; stop it first"));
        }
        let last = locked(&STATE).files.clone();
        last.as_ref().inspect(|(_, files)| files.release());
        let output = Output::open(&options).map_err(|error| error.to_string())?;
        let mut state = locked(&STATE);
        state.files = Some((last.map_or(1, |(id, _)| id + 1), output.whereabouts()));
        state.last = None;
        Ok(Self { options, output })
    }

    /// Returns once the probes are on, or at once if there is a delay.
    /// The JVM has started, and the caller is in native code or no Java thread.
    pub fn start(self, jvm: &'static Jvm, has_history: bool) -> Result<(), String> {
        let spawn = |jni: Jni<'_>| jni.scope(|jni| self.spawn(jni, jvm, has_history));
        // SAFETY: only `control` starts recordings: on VMInit, on an attach, or from the listener.
        let spawned = unsafe { jvm.vm.attached(c"evtrace-listen", spawn) };
        let outcome =
            spawned.ok_or("the JVM takes no further thread; it is out of memory, or ending")??;
        outcome.recv_timeout(PATIENCE).unwrap_or_else(|_| {
            Err(fault::take().unwrap_or_else(|| "the recording did not start in time".to_owned()))
        })
    }

    /// Starts the controller's thread, which will say whether the recording has begun.
    fn spawn(
        self,
        jni: Jni<'_>,
        jvm: &'static Jvm,
        has_history: bool,
    ) -> Result<Receiver<Result<(), String>>, String> {
        let ((orders, inbox), (finishing, finished), (report, outcome)) =
            (unbounded(), bounded(0), bounded(1));
        let java = jvm.java(jni).map_err(|error| error.to_string())?;
        jvm.jvmti
            .set_event(Event::VmDeath, true)
            .map_err(|error| error.to_string())?;
        let id = Arc::new(OnceCell::new());
        let controller_id = id.clone();
        let note_id = |thread: Obj<'_>| {
            id.get_or_init(|| {
                java.as_thread(jni, thread)
                    .and_then(|thread| java.id(jni, thread))
            });
        };
        locked(&STATE).line = Some(Line { orders, finished });
        let body = move |jni: Jni<'_>| {
            let start = Start {
                jvm,
                has_history,
                controller: controller_id.get().copied().flatten(),
                report,
            };
            let ended = fenced(Site::Control, || self.record(jni, start, &inbox));
            jni.delete_dropped();
            let _ = jvm.jvmti.set_event(Event::VmDeath, false);
            let mut state = locked(&STATE);
            state.last = ended;
            state.line = None;
            drop::<Sender<()>>(finishing);
        };
        if let Err(error) = jvm.jvmti.spawn(jni, "evtrace-control", note_id, body) {
            locked(&STATE).line = None;
            return Err(format!("the agent's thread cannot start: {error}"));
        }
        Ok(outcome)
    }

    /// The controller's thread.
    fn record(self, jni: Jni<'_>, start: Start, orders: &Receiver<Order>) -> Option<Status> {
        let mut report = Some(start.report);
        let mut stop = None;
        if let Some(delay) = self.options.delay {
            report.take().inspect(|report| drop(report.send(Ok(()))));
            stop = self.wait_out(delay, orders);
        }
        // Stopped during its delay, a recording still leaves a trace that opens.
        let has_history = start.has_history || self.options.delay.is_some();
        let engaged = setup::engage(jni, start.jvm, self.options, has_history, start.controller);
        let controller =
            engaged.and_then(|engaged| Controller::new(jni, engaged, self.output, has_history));
        match (report, controller.as_ref()) {
            (Some(report), outcome) => drop(report.send(outcome.map(drop).map_err(Clone::clone))),
            (None, Err(error)) => fault::say(error),
            (None, Ok(_)) => {}
        }
        let mut controller = controller.ok()?;
        let reason = stop.or_else(|| fenced(Site::Session, || Some(controller.run(jni, orders))));
        Some(controller.finish(jni, reason.unwrap_or(EndReason::Fault)))
    }

    /// Returns early, with the reason, if told to stop.
    fn wait_out(&self, delay: Duration, orders: &Receiver<Order>) -> Option<EndReason> {
        let began = Instant::now();
        loop {
            match orders
                .recv_timeout(delay.saturating_sub(began.elapsed()))
                .ok()?
            {
                Order::Stop(reason) => return Some(reason),
                Order::Status(reply) => drop(
                    reply.try_send(Status {
                        delayed: true,
                        duration_ns: self
                            .options
                            .duration
                            .map(|duration| duration.as_nanos() as u64),
                        ..Status::default()
                    }),
                ),
                Order::Snapshot(_, reply) => drop(
                    reply.try_send(Err(
                        "the recording is waiting for its delay; stop it, or ask again later"
                            .to_owned(),
                    )),
                ),
            }
        }
    }
}

struct Start {
    jvm: &'static Jvm,
    has_history: bool,
    controller: Option<ThreadId>,
    report: Sender<Result<(), String>>,
}

/// Ends the recording, and returns once its trace is closed.
pub fn stop(reason: EndReason) -> Result<(), String> {
    let line = line().ok_or("no recording is under way")?;
    let _ = line.orders.send(Order::Stop(reason));
    match line.finished.recv_timeout(if reason == EndReason::VmExit {
        EXIT_PATIENCE
    } else {
        PATIENCE
    }) {
        Err(error) if error.is_timeout() => Err("the recording did not stop in time".to_owned()),
        _ => Ok(()),
    }
}

/// Asks the controller. None if there is none, or it finished instead of answering.
fn ask<T>(order: impl FnOnce(Sender<T>) -> Order) -> Option<T> {
    let (line, (reply, answer)) = (line()?, bounded(1));
    line.orders.send(order(reply)).ok()?;
    crossbeam_channel::select! {
        recv(answer) -> answer => answer.ok(),
        recv(line.finished) -> _ => None,
        default(PATIENCE) => None,
    }
}

/// The recording under way, or else the last one.
pub fn status() -> Option<Status> {
    let mut status = ask(Order::Status).or_else(|| locked(&STATE).last.clone())?;
    let (id, files) = locked(&STATE).files.clone()?;
    status.id = id;
    files.describe(&mut status);
    Some(status)
}

pub fn is_recording() -> bool {
    ask(Order::Status).is_some_and(|status| !status.delayed)
}

/// Writes the waits that are open now, and their owners, to `out`.
pub fn snapshot(jvm: &'static Jvm, out: &str, watch: Duration) -> Result<(), String> {
    let options = Options {
        out: out.to_owned(),
        ..Options::default()
    };
    if line().is_some() {
        std::thread::sleep(watch);
        let file: File = Output::open(&options)
            .map_err(|error| error.to_string())?
            .take_file();
        return ask(|reply| Order::Snapshot(file, reply))
            .unwrap_or_else(|| Err("the recording ended meanwhile; ask again".to_owned()));
    }
    // A recording ends with a dump. This one is not to take the place of the last real one.
    let last = locked(&STATE).last.take();
    let output = Output::open(&options).map_err(|error| error.to_string());
    let outcome = output
        .map(Output::without_code)
        .and_then(|output| Plan { options, output }.start(jvm, true))
        .map(|()| std::thread::sleep(watch))
        .and_then(|()| stop(EndReason::Stopped));
    locked(&STATE).last = last;
    outcome
}
