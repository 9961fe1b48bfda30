//! The lines that the reader derives: the event log's facts, and metadata.

use std::io::Write;

use evtrace_analysis::event_log::{Fact, Line, LockState, ParkReason, ThreadState, Waiter};
use evtrace_format::{Header, MonitorUse, Nanos, Reference};

use super::events;
use super::fields::Fields;

pub(super) fn write_fact<W: Write>(f: &mut Fields<'_, W>, line: &Line) {
    let &Line { time, thread, .. } = line;
    match &line.fact {
        &Fact::Event(kind) => events::write(f, time, thread, kind),
        &Fact::StateChange(state) => {
            f.begin("thread_state_change", time, thread)
                .put("state", state_name(state));
        }
        Fact::ParkEnd(end) => {
            f.begin("thread_park_end", time, thread)
                .put("reason", end.reason.map(reason_name))
                .lock(end.lock)
                .put("duration_ns", end.duration.map(|duration| duration.0));
            match end.unpark {
                Some(unpark) => f.object("unpark", |f| {
                    f.put("time_ns", unpark.time.0)
                        .thread("thread", unpark.thread)
                        .stack("stack", unpark.stack);
                }),
                None => f.put("unpark", ()),
            };
        }
        &Fact::MonitorEntered {
            lock,
            stack,
            owner,
            duration,
            reentry,
            slept,
        } => {
            f.begin("monitor_contended_entered", time, thread)
                .lock(lock)
                .thread("owner", owner)
                .put("reentry", reentry)
                .put("slept", slept)
                .put("duration_ns", duration.map(|duration| duration.0))
                .stack("stack", stack);
        }
        Fact::Group(group) => {
            f.begin("group", time, thread)
                .lock(group.lock)
                .put("parks", group.parks)
                .put("start_ns", group.start.0)
                .put("end_ns", group.end.map(|end| end.0))
                .put("reentry", group.reentry)
                .stack("stack", group.stack);
        }
        Fact::MonitorDump(locks) => {
            f.begin("monitor_dump", time, thread)
                .objects("locks", locks, write_lock_state);
        }
    }
}

fn write_lock_state<W: Write>(f: &mut Fields<'_, W>, state: &LockState) {
    let write_waiter = |f: &mut Fields<'_, W>, waiter: &Waiter| {
        f.thread("thread", waiter.thread)
            .put("since_ns", waiter.since.0)
            .stack("stack", waiter.stack);
    };
    f.lock(state.lock)
        .thread("owner", state.owner)
        .stack("owner_stack", state.owner_stack)
        .objects("entering", &state.entering, write_waiter)
        .objects("waiting", &state.waiting, write_waiter);
}

/// Opens and fills the line for `id`; false if it has none.
pub(super) fn write_metadata<W: Write>(f: &mut Fields<'_, W>, time: Nanos, id: Reference) -> bool {
    let definitions = f.definitions;
    match id {
        Reference::Class(id) => definitions.class(id).map(|class| {
            f.begin("class_metadata", time, None)
                .put("class", &class.name)
                .put("file", Some(&class.file).filter(|file| !file.is_empty()))
                .put(
                    "origin",
                    Some(&class.origin).filter(|origin| !origin.is_empty()),
                )
                .put("class_id", id.get())
        }),
        Reference::Method(id) => definitions.method(id).map(|method| {
            f.begin("method_metadata", time, None)
                .put("name", &method.name)
                .method(id)
                .put("class_id", method.class.get())
        }),
        Reference::Stack(id) => definitions.stack(id).map(|stack| {
            f.begin("stack_metadata", time, None)
                .put("stack_id", id.get())
                .put("cut", stack.cut);
            f.objects("frames", &stack.frames, |f, frame| {
                let class = definitions
                    .method(frame.method)
                    .and_then(|method| definitions.class(method.class));
                f.method(frame.method)
                    .put(
                        "file",
                        class
                            .map(|class| &class.file)
                            .filter(|file| !file.is_empty()),
                    )
                    .put("line", Some(frame.line).filter(|&line| line != 0))
                    .put("bci", frame.bci)
                    .put("synchronized", frame.monitor != MonitorUse::None);
            })
        }),
        Reference::Thread(_) | Reference::Lock(_) | Reference::Text(_) => None,
    }
    .is_some()
}

pub(super) fn write_header<W: Write>(f: &mut Fields<'_, W>, header: &Header) {
    f.json.open(b'{');
    f.put("event", "recording")
        .put("pid", header.pid)
        .put("program", &header.program)
        .put("vm_name", &header.vm_name)
        .put("vm_version", &header.vm_version)
        .put("agent_version", &header.agent_version)
        .put("start_ns", header.start_ns)
        .put("start_unix_ns", header.start_unix_ns)
        .put("labels", &header.labels)
        .put("attached", header.attached)
        .put("groups", &header.groups)
        .put("mechanisms", &header.mechanisms);
}

fn state_name(state: ThreadState) -> &'static str {
    match state {
        ThreadState::Runnable => "RUNNABLE",
        ThreadState::Blocked => "BLOCKED",
        ThreadState::Waiting => "WAITING",
        ThreadState::TimedWaiting => "TIMED_WAITING",
        ThreadState::Terminated => "TERMINATED",
    }
}

fn reason_name(reason: ParkReason) -> &'static str {
    match reason {
        ParkReason::Unparked => "unparked",
        ParkReason::Interrupted => "interrupted",
        ParkReason::TimedOut => "timed_out",
        ParkReason::Immediate => "immediate",
        ParkReason::Spurious => "spurious",
    }
}
