//! What the sources share during one recording: the lower floors, and the little that only
//! probes need.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};

use evtrace_control::options::{Group, Options};
use evtrace_format::Nanos;

use super::class_waiters::ClassWaiters;
use super::deferred::Deferred;
use super::first_carrier::FirstCarrier;
use super::prior_waits::PriorWaits;
use super::stack::KeyTrust;
use crate::buffers::Outbox;
use crate::clock;
use crate::jvm::VmAccess;
use crate::registry::Registry;

pub struct Recording {
    pub vm: VmAccess,
    pub registry: Registry,
    pub outbox: Arc<Outbox>,
    pub prior_waits: PriorWaits,
    pub deferred: Deferred,
    pub first_carrier: FirstCarrier,
    pub class_waiters: ClassWaiters,
    serial: u64,
    start: Nanos,
    options: Options,
    pub(super) frame_key: KeyTrust,
    hears_waits: AtomicBool,
    hears_virtual_rests: AtomicBool,
}

impl Recording {
    pub fn new(vm: VmAccess, options: Options) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        // The last quarter is for the JVM's own events.
        let share = options.memory as usize / 8 * 3;
        let start = clock::now();
        Self {
            vm,
            registry: Registry::new(vm, options.depth as usize, share),
            outbox: Arc::new(Outbox::new(share, start)),
            prior_waits: PriorWaits::default(),
            deferred: Deferred::new(),
            first_carrier: FirstCarrier::new(),
            class_waiters: ClassWaiters::new(),
            serial: SERIAL.fetch_add(1, Relaxed),
            start,
            options,
            frame_key: KeyTrust::new(),
            hears_waits: AtomicBool::new(false),
            hears_virtual_rests: AtomicBool::new(false),
        }
    }

    /// Tells this recording from the earlier ones of the process.
    #[inline]
    pub fn serial(&self) -> u64 {
        self.serial
    }

    pub fn start(&self) -> Nanos {
        self.start
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    #[inline]
    pub fn records(&self, group: Group) -> bool {
        self.options.groups.has(group)
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.options.depth as usize
    }

    /// Whether a stack may be known by its raw frame key.
    #[inline]
    pub fn trusts_frame_key(&self) -> bool {
        self.frame_key.holds()
    }

    /// Whether every `Object.wait` is announced, so that an unannounced one can be told apart.
    #[inline]
    pub fn hears_waits(&self) -> bool {
        self.hears_waits.load(Relaxed)
    }

    pub fn begin_hearing_waits(&self) {
        self.hears_waits.store(true, SeqCst);
    }

    /// Whether the sleeps and the I/O of virtual threads are recorded. Only spans need them.
    #[inline]
    pub fn hears_virtual_rests(&self) -> bool {
        self.hears_virtual_rests.load(Relaxed)
    }

    pub fn begin_hearing_virtual_rests(&self) {
        (self.hears_virtual_rests).store(self.records(Group::Idle), SeqCst);
    }

    /// See [`Outbox::notice`].
    pub fn notice(&self, text: String) {
        self.outbox.notice(text);
    }
}
