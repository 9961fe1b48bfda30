//! A recording that has ended takes its changes back, and the next one makes them again.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::process::Command;

use evtrace_tests::{Jdk, Jvm, Scenario, jdks, run_to_end};

use crate::{attach, contend, scripted_waits, stop};

/// What a recording changes, as far as it shows from outside.
#[derive(Debug, PartialEq)]
struct Changes {
    handles_sigurg: bool,
    keeps_debug_information: bool,
    /// Pointers to the agent's code in libjvm's imports and tables.
    hooks: usize,
}

fn changes(jdk: &Jdk, jvm: &Jvm) -> Changes {
    const SIGURG: u32 = 23;
    let hex = |text: &str| u64::from_str_radix(text.trim(), 16).unwrap();
    let path = |name: &str| format!("/proc/{}/{name}", jvm.pid());
    let status = fs::read_to_string(path("status")).unwrap();
    let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:"));

    let mut jcmd = Command::new(jdk.tool("jcmd"));
    let flags = run_to_end(jcmd.args([&jvm.pid().to_string(), "VM.flags", "-all"])).success();
    let flag = flags
        .stdout
        .lines()
        .find(|line| line.contains(" DebugNonSafepoints "));

    let maps = fs::read_to_string(path("maps")).unwrap();
    let ranges = |library: &str, is_code: bool| -> Vec<_> {
        let lines = maps.lines().filter(|line| line.contains(library));
        let fields = lines.filter_map(|line| line.split_once(' '));
        fields
            .filter(|(_, rest)| rest.starts_with('r') && rest.starts_with("r-x") == is_code)
            .filter_map(|(range, _)| range.split_once('-'))
            .map(|(start, end)| hex(start)..hex(end))
            .collect()
    };
    let (memory, agent) = (File::open(path("mem")).unwrap(), ranges("libevtrace", true));
    let hooks_in = |range: std::ops::Range<u64>| {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        memory.read_exact_at(&mut bytes, range.start).unwrap();
        let words = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_ne_bytes(word));
        words
            .filter(|word| agent.iter().any(|code| code.contains(word)))
            .count()
    };
    Changes {
        handles_sigurg: hex(caught.unwrap()) >> (SIGURG - 1) & 1 != 0,
        keeps_debug_information: flag.unwrap().contains("true"),
        hooks: ranges("libjvm.so", false).into_iter().map(hooks_in).sum(),
    }
}

#[test]
fn a_stop_takes_back_the_hooks_the_signal_handler_and_the_flag() {
    let mut ends = vec![&jdks()[0], jdks().last().unwrap()];
    ends.dedup_by_key(|jdk| jdk.version);
    for jdk in ends {
        let mut jvm = Scenario::new(jdk, "OnRequest")
            .flag("-XX:+UnlockDiagnosticVMOptions")
            .start();
        jvm.expect("ready");
        let before = changes(jdk, &jvm);
        attach(&jvm, "first.bin", &[]);
        stop(&jvm);

        attach(&jvm, "trace.bin", &[]);
        let during = changes(jdk, &jvm);
        assert!(
            during.handles_sigurg && during.keeps_debug_information && during.hooks >= 5,
            "{jdk}: {during:?}"
        );
        contend(&mut jvm, "lock=block waits=4 hold=20");
        stop(&jvm);
        assert_eq!(changes(jdk, &jvm), before, "{jdk}");

        let run = jvm.finish();
        assert_eq!(scripted_waits(&run.trace()), 4, "{run}");
        assert!(
            !run.trace()
                .dump()
                .events("monitor_contended_exited")
                .is_empty(),
            "{run}"
        );
    }
}
