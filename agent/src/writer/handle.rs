//! How the controller starts the writer, gives it orders and learns of its progress.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use evtrace_format::{EndReason, Event, Header, Nanos};

use super::Writer;
use crate::buffers::Outbox;
use crate::registry::catalog::Catalog;
use crate::writer::output::Output;

/// What the writer reads.
pub struct Inputs {
    pub start: Nanos,
    pub outbox: Arc<Outbox>,
    pub catalog: Arc<Catalog>,
    pub backlog: Option<Arc<dyn Backlog>>,
}

/// Events that wait in a queue of their own, because their threads cannot run a probe.
pub trait Backlog: Send + Sync {
    /// Appends what has been collected, and returns a time that no later event precedes.
    fn drain(&self, catalog: &Catalog, out: &mut Vec<Event>) -> Nanos;
}

/// What the writer has done so far.
#[derive(Clone, Default)]
pub struct Progress {
    pub events: u64,
    pub lost_events: u64,
    pub bytes: u64,
    /// The file being written.
    pub path: String,
    /// Set when the writer can take no more.
    pub ended: Option<EndReason>,
    /// Set while the writer waits for the disk.
    pub writing_since: Option<Nanos>,
}

pub(super) enum Order {
    /// Write the open waits and these samples as a trace of their own.
    Snapshot(File, Vec<Event>, Sender<io::Result<()>>),
    Finish(EndReason, Nanos),
}

/// The controller's hold on the writer.
pub struct WriterHandle {
    orders: Sender<Order>,
    /// Gives the files back when the trace is closed.
    done: Receiver<Output>,
    thread: std::thread::Thread,
    pub progress: Arc<Mutex<Progress>>,
}

impl WriterHandle {
    pub fn spawn(inputs: Inputs, output: Output, header: Header) -> io::Result<Self> {
        let ((orders, inbox), (finished, done)) = (unbounded(), bounded(1));
        let progress = Arc::new(Mutex::new(Progress {
            path: output.current_path().display().to_string(),
            ..Progress::default()
        }));
        let (shared, outbox) = (progress.clone(), inputs.outbox.clone());
        let thread = std::thread::Builder::new()
            .name("evtrace-writer".to_owned())
            .spawn(move || {
                let output = Writer::new(inputs, output, header, shared).run(&inbox);
                let _ = finished.send(output);
            })?;
        let thread = thread.thread().clone();
        outbox.pool.writer.get_or_init(|| thread.clone());
        Ok(Self {
            orders,
            done,
            thread,
            progress,
        })
    }

    fn order(&self, order: Order) {
        let _ = self.orders.send(order);
        self.thread.unpark();
    }

    pub fn snapshot(&self, file: File, samples: Vec<Event>, patience: Duration) -> io::Result<()> {
        let (reply, outcome) = bounded(1);
        self.order(Order::Snapshot(file, samples, reply));
        outcome
            .recv_timeout(patience)
            .unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
    }

    /// Closes the trace. None if the disk did not take it in time.
    pub fn finish(&self, reason: EndReason, end: Nanos, patience: Duration) -> Option<Output> {
        self.order(Order::Finish(reason, end));
        self.done.recv_timeout(patience).ok()
    }
}
