//! Event records: an event without its time. A chunk holds each distinct one once.
//!
//! The table below is the format. A number is never changed or reused, and a new field goes last, after
//! a `+`. A record that ends before such a field has its default value.

use std::hash::{Hash, Hasher};

use super::Invalid;
use super::field::Field;
use super::record::{put, put_record, take};
use crate::{EventKind, Reference, ThreadId};

/// The largest step between two times of a run: three bytes, or about 17 ms.
pub(crate) const MAX_DELTA: u64 = (1 << 24) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EventRecord {
    pub thread: Option<ThreadId>,
    pub kind: EventKind,
}

macro_rules! event_records {
    ($($number:literal $name:ident { $($field:ident),* $(+ $added:ident)* })*) => {
        impl EventRecord {
            pub fn encode(&self, out: &mut Vec<u8>) {
                put_record(out, |out| match self.kind {
                    $(EventKind::$name { $($field,)* $($added),* } => {
                        put(out, ($number as u32, self.thread.word(), $($field,)* $($added),*));
                    })*
                });
            }

            /// `None` for a type that this build does not know.
            pub fn decode(mut body: &[u8]) -> Result<Option<Self>, Invalid> {
                let body = &mut body;
                let number: u32 = take(body)?;
                let thread = ThreadId::new(take(body)?);
                let kind = match number {
                    $($number => EventKind::$name {
                        $($field: take(body)?,)*
                        $($added: if body.is_empty() { Default::default() } else { take(body)? },)*
                    },)*
                    _ => return Ok(None),
                };
                Ok(Some(Self { thread, kind }))
            }
        }

        impl Hash for EventRecord {
            #[inline]
            fn hash<H: Hasher>(&self, state: &mut H) {
                state.write_u64(self.thread.word());
                match self.kind {
                    $(EventKind::$name { $($field,)* $($added),* } => {
                        state.write_u32($number);
                        $(state.write_u64($field.word());)*
                        $(state.write_u64($added.word());)*
                    })*
                }
            }
        }

        impl EventKind {
            /// Visits every id in the fields. [`Event::references`](crate::Event::references)
            /// adds the event's own thread.
            #[inline]
            pub fn references(&self, mut visit: impl FnMut(Reference)) {
                match *self {
                    $(Self::$name { $($field,)* $($added),* } => {
                        $($field.reference().map(&mut visit);)*
                        $($added.reference().map(&mut visit);)*
                    })*
                }
            }
        }
    };
}

event_records! {
    1 ThreadStart {}
    2 ThreadExit {}
    3 ThreadNameChange { name }
    4 ThreadInterrupt { target }
    5 SleepBegin { stack, timeout }
    6 SleepEnd {}
    7 ParkBegin { lock, stack, owner, timeout, flags }
    8 ParkEnd { interrupted + owned }
    9 Unpark { target, lock, stack }
    10 ConditionSignal { lock, target, stack }
    11 MonitorEnter { lock, stack, owner, flags }
    12 MonitorEntered { lock, slept }
    13 MonitorExit { lock, stack, uncertain_site }
    14 MonitorWait { lock, stack, timeout, flags }
    15 MonitorWaited { lock, timed_out }
    16 MonitorNotify { lock, stack, all }
    17 MonitorInflate { class }
    18 MonitorDeflate { class }
    19 HolderSample { lock, owner, stack, source + uncertain_frames + finer_stack }
    20 MonitorDump {}
    21 SafepointBegin { operation }
    22 SafepointEnd { operation, operations }
    23 GcStart {}
    24 GcFinish { used, committed }
    25 ClassLoad { class, loader, loader_class }
    26 ClassUnload { class, loader, loader_class }
    27 ClassLoaderUnload { loader, loader_class }
    28 CompiledMethodLoad { method, address, size }
    29 CompiledMethodUnload { method, address, size }
    30 Marker { name }
    31 MetadataReset {}
    32 Lost { count, until }
    33 Notice { text }
    34 AgentCost { background, probes, stack_hits, stack_misses }
    35 VmEnd {}
    36 ThreadFork { target }
    37 ThreadSample { stack, running }
    38 SharedHolder { lock, stack }
    39 PoolWorker { pool, workers, queued, own_task }
    40 TaskRunner { runner }
    41 CarrierQueue { queued, carriers }
    42 CarrierUse { stack, pinned }
    43 ProcessStopped { until }
    44 ProcessorUse { until, used, ready, throttled }
    45 ReleaseSite { stack, frame }
    46 ReturnSite { stack, frame }
    47 MonitorSpin { lock, weight }
    48 Pinned { lock }
    50 MechanismOff { mechanism, why }
    51 VmEventsLost { count }
    60 SpanBegin { span, name, id, mode }
    61 SpanId { span, id }
    62 SpanName { span, name }
    63 SpanEnter { span, since, from }
    64 SpanLeave { span }
    65 SpanEnd { span }
}
