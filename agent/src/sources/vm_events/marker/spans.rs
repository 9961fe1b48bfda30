//! The native methods of `evtrace.internal.Spans`, which application threads call.
//!
//! Only `token` reads from the heap. The agent keeps nothing of a span: its events say all.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use evtrace_control::options::Group;
use evtrace_format::{EventKind, IdPiece, Nanos, SpanMode, TextId};
use jni_bridge::{Jni, Native, Obj};

use crate::context::{Context, with_context};
use crate::fault::Site;

/// A thread takes this many numbers at a time, so that threads seldom write to one counter.
const NUMBERS_PER_BLOCK: u64 = 1024;
/// Tells Java to ask for a new token.
const STALE: u64 = u64::MAX;

pub(super) fn natives() -> [Native<'static>; 7] {
    [
        (c"token", c"(Ljava/lang/String;)J", token as *const _),
        (c"piece", c"(JJJJ)J", piece as *const _),
        (c"open", c"(JIJJJJ)J", open as *const _),
        (c"name", c"(JJ)Z", name as *const _),
        (c"entered", c"(JJJ)V", entered as *const _),
        (c"left", c"(J)V", left as *const _),
        (c"ended", c"(J)V", ended as *const _),
    ]
    .map(|(name, signature, function)| Native {
        name,
        signature,
        function,
    })
}

#[inline(always)]
fn with_spans<T>(body: impl FnOnce(&mut Context<'_>) -> Option<T>) -> Option<T> {
    with_context(Site::Thread, |context| {
        context.recording.records(Group::Marker).then_some(())?;
        body(context)
    })
}

#[inline(always)]
fn record(context: &mut Context<'_>, jni: Jni<'_>, kind: EventKind) -> Option<()> {
    let actor = context.actor(jni, None)?;
    let time = context.now();
    context.record(time, actor.id, kind);
    Some(())
}

/// `given`, or else a number that no span of this process has had.
#[inline]
fn number(context: &mut Context<'_>, given: u64) -> u64 {
    static BLOCKS: AtomicU64 = AtomicU64::new(1);
    if given != 0 {
        return given;
    }
    let next = &mut context.local.next_span;
    if next.is_multiple_of(NUMBERS_PER_BLOCK) {
        *next = BLOCKS.fetch_add(1, Relaxed) * NUMBERS_PER_BLOCK;
    }
    std::mem::replace(next, *next + 1)
}

/// The text that a token stands for, unless it is from another recording or from before a reset.
#[inline]
fn text(context: &Context<'_>, token: u64) -> Option<TextId> {
    let (recording, id) = (context.recording, token as u32);
    TextId::new(id)
        .filter(|_| token >> 32 == recording.serial() && recording.registry.catalog.is_current(id))
}

extern "system" fn token(jni: Jni<'_>, _: Obj<'_>, name: Option<Obj<'_>>) -> u64 {
    with_spans(|context| {
        // The first span of a recording comes here, since its name needs a token.
        context.recording.begin_hearing_virtual_rests();
        // SAFETY: the parameter's type.
        let name = unsafe { jni.text(name?) }.ok()?;
        let id = context.recording.registry.catalog.text(&name)?;
        Some(context.recording.serial() << 32 | u64::from(id.get()))
    })
    .unwrap_or(0)
}

extern "system" fn piece(jni: Jni<'_>, _: Obj<'_>, given: u64, a: u64, b: u64, c: u64) -> u64 {
    with_spans(|context| {
        let (span, id) = (number(context, given), IdPiece([a, b, c]));
        record(context, jni, EventKind::SpanId { span, id }).map(|()| span)
    })
    .unwrap_or(given)
}

extern "system" fn open(
    jni: Jni<'_>,
    _: Obj<'_>,
    given: u64,
    mode: i32,
    token: u64,
    a: u64,
    b: u64,
    c: u64,
) -> u64 {
    with_spans(|context| {
        let Some(name) = text(context, token) else {
            return Some(STALE);
        };
        let span = number(context, given);
        let begin = EventKind::SpanBegin {
            span,
            name,
            id: IdPiece([a, b, c]),
            mode: match mode {
                1 => SpanMode::Detached,
                2 => SpanMode::Test,
                _ => SpanMode::OnThread,
            },
        };
        record(context, jni, begin).map(|()| span)
    })
    .unwrap_or(0)
}

extern "system" fn name(jni: Jni<'_>, _: Obj<'_>, span: u64, token: u64) -> bool {
    with_spans(|context| {
        let name = text(context, token)?;
        record(context, jni, EventKind::SpanName { span, name })
    })
    .is_some()
}

extern "system" fn entered(jni: Jni<'_>, _: Obj<'_>, span: u64, since: u64, from: u64) {
    let since = Nanos(since);
    with_spans(|context| record(context, jni, EventKind::SpanEnter { span, since, from }));
}

extern "system" fn left(jni: Jni<'_>, _: Obj<'_>, span: u64) {
    with_spans(|context| record(context, jni, EventKind::SpanLeave { span }));
}

extern "system" fn ended(jni: Jni<'_>, _: Obj<'_>, span: u64) {
    with_spans(|context| record(context, jni, EventKind::SpanEnd { span }));
}
