//! Events of the Trace Event Format, as text.

use serde::Serialize;
use serde_json::{Value, json};

/// Times are rounded to this. Readers add microseconds as floating-point numbers, and only binary
/// fractions add exactly: with any other, slices that touch would overlap and be nested wrongly.
const TICK_NS: u64 = 125;

/// The events that are not written yet. Each comes after a comma.
#[derive(Default)]
pub struct Events {
    pub text: Vec<u8>,
    /// The number of the current recording. Real process ids repeat across containers.
    pub process: u32,
    /// When it began.
    pub origin: u64,
    arrows: u64,
}

#[derive(Default, Serialize)]
struct Event<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    cat: &'a str,
    ph: &'a str,
    pid: u32,
    tid: u32,
    /// Microseconds, as is `dur`.
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bp: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    s: Option<&'a str>,
    #[serde(skip_serializing_if = "Value::is_null")]
    args: Value,
}

/// A track's number and a time.
pub type Place = (u32, u64);

impl Events {
    /// Whether some time is left of a span after rounding.
    pub fn lasts(&self, start: u64, end: u64) -> bool {
        self.micros(start) < self.micros(end)
    }

    /// Even a moment takes a tick, since an arrow has to start and end within slices.
    pub fn slice(&mut self, from: Place, end: u64, name: &str, cat: &str, args: Value) {
        let begin = self.at(from, name, cat, "X");
        let dur = Some((self.micros(end) - begin.ts).max(TICK_NS as f64 / 1000.0));
        self.push(&Event { dur, args, ..begin });
    }

    pub fn marker(&mut self, place: Place, name: &str) {
        self.push(&Event {
            s: Some("p"),
            ..self.at(place, name, "marker", "i")
        });
    }

    /// `what` is `process_name` or `thread_name`.
    pub fn name(&mut self, what: &str, tid: u32, name: &str) {
        let args = json!({ "name": name });
        self.push(&Event {
            args,
            ..self.at((tid, 0), what, "__metadata", "M")
        });
    }

    /// Viewers show these beside the process's name.
    pub fn labels(&mut self, labels: &str) {
        self.push(&Event {
            args: json!({ "labels": labels }),
            ..self.at((0, 0), "process_labels", "__metadata", "M")
        });
    }

    pub fn arrow(&mut self, release: Place, wake_up: Place) {
        self.arrows += 1;
        let id = Some(self.arrows);
        for (place, name, phase, bp) in [
            (release, "release", "s", None),
            (wake_up, "wake-up", "f", Some("e")),
        ] {
            self.slice(place, place.1, name, "", Value::Null);
            self.push(&Event {
                id,
                bp,
                ..self.at(place, "hand-off", "release", phase)
            });
        }
    }

    fn at<'a>(&self, (tid, time): Place, name: &'a str, cat: &'a str, ph: &'a str) -> Event<'a> {
        Event {
            name,
            cat,
            ph,
            pid: self.process,
            tid,
            ts: self.micros(time),
            ..Event::default()
        }
    }

    fn micros(&self, time: u64) -> f64 {
        (time.saturating_sub(self.origin) / TICK_NS * TICK_NS) as f64 / 1000.0
    }

    fn push(&mut self, event: &Event<'_>) {
        self.text.extend(b",\n");
        serde_json::to_writer(&mut self.text, event).expect("an event has only string keys");
    }
}
