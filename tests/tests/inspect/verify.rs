//! The verdicts of `evtrace verify`.

use crate::sample::{self, Sample};

#[test]
fn a_sound_trace_passes() {
    let output = Sample::new().trace.command("verify", &[]).success();
    assert!(
        output.stdout.contains("ok (11 events, 0 lost, complete"),
        "{output}"
    );
}

#[test]
fn a_flipped_byte_fails_with_its_offset() {
    let mut bytes = sample::bytes();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    let output = Sample::of(&bytes).trace.command("verify", &[]).code(1);
    let offset = output
        .stderr
        .split("offset ")
        .nth(1)
        .and_then(|rest| rest.split(':').next()?.parse::<usize>().ok());
    assert!(
        offset.is_some_and(|offset| (middle - 100..=middle).contains(&offset)),
        "{output}"
    );
}

#[test]
fn a_newer_format_is_refused_with_a_way_out() {
    let output = Sample::of(b"EVTRACE\0\x03\0\0\0")
        .trace
        .command("verify", &[])
        .code(2);
    assert!(
        output
            .stderr
            .contains("uses format 3; this build reads up to 1\nhelp:"),
        "{output}"
    );
}
