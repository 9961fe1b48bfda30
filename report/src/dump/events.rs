//! The lines for events as they were recorded.

use std::io::Write;

use evtrace_format::{EventKind, LockId, Nanos, Owner, SampleSource, ThreadId, WaitFlags};

use super::fields::Fields;

pub(super) fn write<W: Write>(
    fields: &mut Fields<'_, W>,
    time: Nanos,
    thread: Option<ThreadId>,
    kind: EventKind,
) {
    let f = fields.begin(name(kind), time, thread);
    let nonzero = |value: u64| (value != 0).then_some(value);
    match kind {
        EventKind::ThreadStart | EventKind::ThreadExit | EventKind::ThreadNameChange { .. } => {
            f.identity(thread)
        }
        EventKind::ThreadInterrupt { target } | EventKind::ThreadFork { target } => {
            f.thread("target", target)
        }
        EventKind::ThreadSample { stack, running } => {
            f.put("running", running).stack("stack", stack)
        }
        EventKind::SharedHolder { lock, stack } => f.lock(lock).stack("stack", stack),
        EventKind::PoolWorker {
            pool,
            workers,
            queued,
            own_task,
        } => f
            .lock(pool)
            .put("workers", workers)
            .put("queued", queued)
            .put("own_task", own_task),
        EventKind::MonitorSpin { lock, weight } => f.lock(lock).put("weight_ns", weight.0),
        EventKind::Pinned { lock } => f.lock(lock),
        EventKind::TaskRunner { runner } => f.thread("runner", runner),
        EventKind::ReleaseSite { stack, frame } | EventKind::ReturnSite { stack, frame } => {
            f.put("frame", frame).stack("stack", Some(stack))
        }
        EventKind::CarrierQueue { queued, carriers } => {
            f.put("queued", queued).put("carriers", carriers)
        }
        EventKind::CarrierUse { stack, pinned } => f.put("pinned", pinned).stack("stack", stack),
        EventKind::ProcessStopped { until } => f.put("until_ns", until.0),
        EventKind::ProcessorUse {
            until,
            used,
            ready,
            throttled,
        } => f
            .put("until_ns", until.0)
            .put("used_ns", used.0)
            .put("ready_ns", ready.0)
            .put("throttled_ns", throttled.0),
        EventKind::SleepBegin { stack, timeout } => {
            f.put("timeout_ns", timeout.0).stack("stack", stack)
        }
        EventKind::ParkBegin {
            lock,
            stack,
            owner,
            timeout,
            flags,
        } => {
            let absolute = flags.has(WaitFlags::ABSOLUTE);
            f.put("blocker", lock.map(LockId::get))
                .lock(lock)
                .thread("owner", owner)
                .put("timeout_ns", nonzero(timeout).filter(|_| !absolute))
                .put("absolute", absolute)
                .put("deadline_unix_ms", absolute.then_some(timeout))
                .put("condition", flags.has(WaitFlags::CONDITION));
            wait_flags(f, flags).stack("stack", stack)
        }
        EventKind::Unpark {
            target,
            lock,
            stack,
        } => f.thread("target", target).lock(lock).stack("stack", stack),
        EventKind::ConditionSignal {
            lock,
            target,
            stack,
        } => f.lock(lock).thread("target", target).stack("stack", stack),
        EventKind::MonitorEnter {
            lock,
            stack,
            owner,
            flags,
        } => {
            f.lock(lock)
                .thread("owner", owner)
                .put("reentry", flags.has(WaitFlags::REENTRY));
            wait_flags(f, flags).stack("stack", stack)
        }
        EventKind::MonitorExit {
            lock,
            stack,
            uncertain_site,
        } => f
            .lock(lock)
            .put("uncertain", uncertain_site != 0)
            .stack("stack", stack),
        EventKind::MonitorWait {
            lock,
            stack,
            timeout,
            flags,
        } => {
            f.lock(lock).put("timeout_ns", nonzero(timeout.0));
            wait_flags(f, flags).stack("stack", stack)
        }
        EventKind::MonitorWaited { lock, timed_out } => f.lock(lock).put("timed_out", timed_out),
        EventKind::MonitorNotify { lock, stack, all } => {
            f.lock(lock).put("all", all).stack("stack", stack)
        }
        EventKind::MonitorInflate { class } | EventKind::MonitorDeflate { class } => {
            f.text("class", class)
        }
        EventKind::HolderSample {
            lock,
            owner,
            stack,
            source,
            uncertain_frames,
            finer_stack,
        } => {
            let (owner, state) = match owner {
                Owner::Free => (None, "free"),
                Owner::Unnamed => (None, "unnamed"),
                Owner::Running(owner) => (Some(owner), "running"),
                Owner::Resting(owner) => (Some(owner), "resting"),
            };
            let source = match source {
                SampleSource::Read => "read",
                SampleSource::Signal => "signal",
                SampleSource::Walk => "walk",
                SampleSource::Dump => "dump",
            };
            f.lock(lock)
                .thread("owner", owner)
                .put("owner_state", state)
                .put("source", source)
                .put("uncertain_frames", uncertain_frames)
                .stack("finer_stack", finer_stack)
                .stack("stack", stack)
        }
        EventKind::SafepointBegin { operation } => f.text("reason", operation),
        EventKind::SafepointEnd {
            operation,
            operations,
        } => f
            .text("reason", operation)
            .put("operations", nonzero(operations.into())),
        EventKind::GcFinish { used, committed } => f
            .put("heap_used", nonzero(used))
            .put("heap_committed", nonzero(committed)),
        EventKind::ClassLoad {
            class,
            loader,
            loader_class,
        }
        | EventKind::ClassUnload {
            class,
            loader,
            loader_class,
        } => f
            .text("class", class)
            .put("loader", loader)
            .text("loader_class", loader_class),
        EventKind::ClassLoaderUnload {
            loader,
            loader_class,
        } => f
            .text("class", loader_class)
            .put("loader", loader)
            .text("loader_class", loader_class),
        EventKind::CompiledMethodLoad {
            method,
            address,
            size,
        } => f.method(method).put("address", address).put("size", size),
        EventKind::CompiledMethodUnload {
            method,
            address,
            size,
        } => f.method(method).put("address", address).put("size", size),
        EventKind::Marker { name } => f.text("name", name),
        EventKind::SpanBegin { span, name, id, .. } => {
            f.span(span).text("name", name).put("id", id.text())
        }
        EventKind::SpanId { span, id } => f.span(span).put("id", id.text()),
        EventKind::SpanName { span, name } => f.span(span).text("name", name),
        EventKind::SpanEnter { span, since, from } => f
            .span(span)
            .put("since_ns", nonzero(since.0))
            .put("from_id", nonzero(from)),
        EventKind::SpanLeave { span } | EventKind::SpanEnd { span } => f.span(span),
        EventKind::Lost { count, until } => f.put("count", count).put("until_ns", until.0),
        EventKind::Notice { text } => f.text("text", text),
        EventKind::MechanismOff { mechanism, why } => {
            f.text("mechanism", mechanism).text("why", why)
        }
        EventKind::VmEventsLost { count } => f.put("count", count),
        EventKind::AgentCost {
            background,
            probes,
            stack_hits,
            stack_misses,
        } => f
            .put("background_ns", background.0)
            .put("probes_ns", probes.0)
            .put("stack_hits", stack_hits)
            .put("stack_misses", stack_misses),
        // The event log replaces these three by facts with more in them.
        EventKind::ParkEnd { .. } | EventKind::MonitorEntered { .. } | EventKind::MonitorDump => f,
        EventKind::SleepEnd | EventKind::GcStart | EventKind::MetadataReset | EventKind::VmEnd => f,
    };
}

fn wait_flags<'f, 'a, W: Write>(
    fields: &'f mut Fields<'a, W>,
    flags: WaitFlags,
) -> &'f mut Fields<'a, W> {
    fields
        .put("again", flags.has(WaitFlags::AGAIN))
        .put("ongoing", flags.has(WaitFlags::ONGOING))
        .put("pinned", flags.has(WaitFlags::PINNED))
}

fn name(kind: EventKind) -> &'static str {
    match kind {
        EventKind::ThreadStart => "thread_start",
        EventKind::ThreadExit => "thread_exit",
        EventKind::ThreadNameChange { .. } => "thread_name_change",
        EventKind::ThreadInterrupt { .. } => "thread_interrupt",
        EventKind::ThreadFork { .. } => "thread_fork",
        EventKind::ThreadSample { .. } => "thread_sample",
        EventKind::SharedHolder { .. } => "shared_holder",
        EventKind::PoolWorker { .. } => "pool_worker",
        EventKind::MonitorSpin { .. } => "monitor_spin",
        EventKind::Pinned { .. } => "thread_pinned",
        EventKind::TaskRunner { .. } => "task_runner",
        EventKind::ReleaseSite { .. } => "release_site",
        EventKind::ReturnSite { .. } => "return_site",
        EventKind::CarrierQueue { .. } => "carrier_queue",
        EventKind::CarrierUse { .. } => "carrier_use",
        EventKind::ProcessStopped { .. } => "process_stopped",
        EventKind::ProcessorUse { .. } => "processor_use",
        EventKind::SleepBegin { .. } => "thread_sleep_begin",
        EventKind::SleepEnd => "thread_sleep_end",
        EventKind::ParkBegin { .. } => "thread_park_begin",
        EventKind::ParkEnd { .. } => "thread_park_end",
        EventKind::Unpark { .. } => "thread_unpark",
        EventKind::ConditionSignal { .. } => "condition_signal",
        EventKind::MonitorEnter { .. } => "monitor_contended_enter",
        EventKind::MonitorEntered { .. } => "monitor_contended_entered",
        EventKind::MonitorExit { .. } => "monitor_contended_exited",
        EventKind::MonitorWait { .. } => "monitor_wait",
        EventKind::MonitorWaited { .. } => "monitor_waited",
        EventKind::MonitorNotify { .. } => "monitor_notify",
        EventKind::MonitorInflate { .. } => "monitor_inflate",
        EventKind::MonitorDeflate { .. } => "monitor_deflate",
        EventKind::HolderSample { .. } => "holder_sample",
        EventKind::MonitorDump => "monitor_dump",
        EventKind::SafepointBegin { .. } => "safepoint_begin",
        EventKind::SafepointEnd { .. } => "safepoint_end",
        EventKind::GcStart => "gc_start",
        EventKind::GcFinish { .. } => "gc_finish",
        EventKind::ClassLoad { .. } => "class_load",
        EventKind::ClassUnload { .. } => "class_unload",
        EventKind::ClassLoaderUnload { .. } => "class_loader_unload",
        EventKind::CompiledMethodLoad { .. } => "compiled_method_load",
        EventKind::CompiledMethodUnload { .. } => "compiled_method_unload",
        EventKind::Marker { .. } => "marker",
        EventKind::SpanBegin { .. } => "span_begin",
        EventKind::SpanId { .. } => "span_id",
        EventKind::SpanName { .. } => "span_name",
        EventKind::SpanEnter { .. } => "span_enter",
        EventKind::SpanLeave { .. } => "span_leave",
        EventKind::SpanEnd { .. } => "span_end",
        EventKind::MetadataReset => "metadata_reset",
        EventKind::Lost { .. } => "lost",
        EventKind::Notice { .. } => "notice",
        EventKind::MechanismOff { .. } => "mechanism_off",
        EventKind::VmEventsLost { .. } => "vm_events_lost",
        EventKind::AgentCost { .. } => "agent_cost",
        EventKind::VmEnd => "vm_end",
    }
}
