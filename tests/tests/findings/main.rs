//! Is the first finding right? Programs with a planted stall or hang, on real JVMs.

mod hangs;
mod libraries;
mod machine;
mod pools;
mod stalls;

use std::thread;

use evtrace_tests::{Jdk, Scenario, Trace, evtrace, jdks};
use serde_json::Value;

/// The programs mostly sleep, so this many run at once.
const AT_ONCE: usize = 3;

/// A program, and the first finding that it must get: its kind, and the last part of its cause.
#[derive(Clone, Copy, Debug)]
struct Planted {
    case: &'static str,
    args: &'static str,
    kind: &'static str,
    cause: Option<&'static str>,
}

const fn planted(
    case: &'static str,
    args: &'static str,
    kind: &'static str,
    cause: &'static str,
) -> Planted {
    let cause = if cause.is_empty() { None } else { Some(cause) };
    Planted {
        case,
        args,
        kind,
        cause,
    }
}

impl Planted {
    fn scenario(&self, jdk: &Jdk) -> Scenario {
        Scenario::new(jdk, "Stalled")
            .arg("case", self.case)
            .args(self.args)
    }

    /// Returns the finding's text.
    #[track_caller]
    fn assert_first(&self, findings: &Value, context: impl std::fmt::Display) -> String {
        let first = &findings[0];
        let method = first["cause"]
            .as_str()
            .and_then(|cause| cause.rsplit('.').next());
        assert_eq!(
            (first["kind"].as_str(), method),
            (Some(self.kind), self.cause),
            "{context}: {findings:#}"
        );
        first["text"].as_str().unwrap().to_owned()
    }
}

/// The findings of a report.
#[track_caller]
fn findings(trace: &Trace) -> Value {
    trace.report("kind").rest["findings"].clone()
}

/// Traces a scenario from after its warm-up.
#[track_caller]
fn attached(scenario: Scenario) -> Trace {
    let mut jvm = scenario.gated().start();
    jvm.expect("ready");
    let (pid, trace) = (jvm.pid().to_string(), jvm.trace());
    evtrace([
        "attach",
        &pid,
        "--detach",
        "-o",
        trace.path().to_str().unwrap(),
    ])
    .success();
    jvm.send("go");
    jvm.expect("done");
    evtrace(["stop", &pid]).success();
    trace
}

/// Checks each case on one of the JDKs from `since` on, taking them in turn from the `first`.
fn each<T: Sync>(cases: &[T], since: u32, first: usize, check: impl Fn(&T, &Jdk) + Sync) {
    let jdks: Vec<&Jdk> = jdks().iter().filter(|jdk| jdk.version >= since).collect();
    if jdks.is_empty() {
        return evtrace_tests::skip(&format!("JDK {since} or later"));
    }
    thread::scope(|scope| {
        for lane in 0..AT_ONCE {
            let (jdks, check) = (&jdks, &check);
            let own = cases.iter().enumerate().skip(lane).step_by(AT_ONCE);
            scope.spawn(move || {
                own.for_each(|(index, case)| check(case, jdks[(first + index) % jdks.len()]))
            });
        }
    });
}
