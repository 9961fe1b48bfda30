use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn refusal(text: &str) -> String {
    Options::parse(text).unwrap_err().to_string()
}

fn groups(edits: &str) -> String {
    Options::parse(&format!("events={edits}"))
        .unwrap()
        .groups
        .names()
        .join(" ")
}

#[test]
fn every_option_is_read() {
    let text = "out=a=b.bin,depth=0,holders=safe,memory=64MB,delay=1.5s,duration=5min,maxsize=2g,roll=10m,recompile=on,";
    let expected = Options {
        out: "a=b.bin".into(),
        depth: 0,
        groups: Groups::default(),
        holders: Holders::Safe,
        memory: 64 << 20,
        delay: Some(Duration::from_millis(1500)),
        duration: Some(Duration::from_secs(300)),
        maxsize: 2 << 30,
        roll: Some(10 << 20),
        recompile: true,
        labels: Vec::new(),
    };
    assert_eq!(Options::parse(text), Ok(expected));
}

#[test]
fn case_and_spaces_change_nothing() {
    let clean = "out=My Trace.bin,holders=safe,roll=off,events=+compile-class-unload,recompile=on,duration=1s";
    let typed = " OUT = My Trace.bin , Holders=SAFE,\troll=Off,events=+Compile - class_unload,recompile= ON,duration=1 S\r\n";
    assert_eq!(Options::parse(typed), Ok(Options::parse(clean).unwrap()));
    let listed = Options::from_pairs(&[("events".into(), "monitor, gc".into())]).unwrap();
    assert_eq!(listed.groups.names(), ["monitor", "gc"]);
}

#[test]
fn a_later_option_overrides_an_earlier_one() {
    assert_eq!(Options::parse(""), Ok(Options::default()));
    assert_eq!(
        Options::parse("roll=1m,delay=1s,duration=1s,roll=off,delay=0,duration=none"),
        Ok(Options::default())
    );
}

#[test]
fn groups_are_added_dropped_or_listed() {
    assert_eq!(
        groups("+compile-idle"),
        "monitor park thread safepoint gc class-unload marker compile"
    );
    assert_eq!(
        groups("-class-unload+class-load-gc-thread-idle"),
        "monitor park safepoint marker class-load"
    );
    assert_eq!(groups("monitor+gc"), "monitor gc");
    assert_eq!(groups("-all+park"), "park");
    assert_eq!(groups("all").split(' ').count(), 11);
}

#[test]
fn sizes_and_times_take_the_usual_spellings() {
    for text in [
        "64m", "64M", "64MB", "64MiB", "64 mb", "65536k", "0.0625g", "67108864",
    ] {
        assert_eq!(parse_size(text), Ok(64 << 20), "{text}");
    }
    for text in ["", "m", ".", "-1", "1.2.3k", "1x", "1e3", "99999999999t"] {
        assert!(parse_size(text).is_err(), "{text}");
    }
    for text in [
        "90s",
        "1.5min",
        "1.5m",
        "1.5M",
        "1m30s",
        "90000ms",
        "90S",
        " 90 s ",
        "90\u{a0}SEC",
        "1 min 30 seconds",
        "+90s",
        ".025h",
        "90000000µs",
    ] {
        assert_eq!(parse_time(text), Ok(Duration::from_secs(90)), "{text}");
    }
    for text in [
        "",
        "30",
        "-1s",
        "soon",
        "1,5s",
        "1 5s",
        "100years",
        "18446744073709551615s 1000ms",
    ] {
        assert!(parse_time(text).is_err(), "{text}");
    }
}

#[test]
fn a_refusal_names_the_mistake_and_what_is_valid() {
    for (text, parts) in [
        ("ouy=x", ["\"ouy\"", "out, depth, events"]),
        ("verbose", ["\"verbose\"", "out, depth, events"]),
        ("out", ["out=VALUE", "jcmd"]),
        ("out=", ["option out", "a file name"]),
        ("depth=4097", ["\"4097\" for option depth", "0 to 4096"]),
        ("out=x.bin depth=5", ["a comma before depth", "\"out\""]),
        ("out=x.bin;Depth = 5", ["a comma before Depth", "\"out\""]),
        ("depth=5 out=x.bin", ["a comma before out", "\"depth\""]),
        ("events=monitor,park", ["\"park\"", "events=monitor+park"]),
        ("out=~/x.bin", ["option out", "$HOME"]),
        ("holders=fast", ["\"fast\"", "full or safe"]),
        ("events=+gcc", ["\"+gcc\"", "monitor, park, idle"]),
        ("events=+gc-", ["\"+gc-\"", "monitor, park, idle"]),
        ("memory=32", ["option memory", "from 1m"]),
        ("duration=30", ["option duration", "30s"]),
        ("duration=0s", ["option duration", "above zero"]),
        ("maxsize=0", ["option maxsize", "at least 1k"]),
        ("roll=2g", ["roll", "raise maxsize"]),
        ("recompile=yes", ["\"yes\"", "on or off"]),
    ] {
        let message = refusal(text);
        assert!(
            parts.iter().all(|part| message.contains(part)),
            "{text}: {message}"
        );
    }
}

#[test]
fn a_refusal_holds_no_terminal_escapes() {
    assert!(!refusal("\x1b[2J=1").contains('\x1b'));
    assert!(!refusal("depth=\x1b[2J").contains('\x1b'));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_path_survives_escaping_and_pairs(path in r"([a-c,;\\= %é]|depth){1,12}") {
        let parsed = Options::parse(&format!("out={},depth=1", escape(&path))).unwrap();
        prop_assert_eq!((&parsed.out, parsed.depth), (&path, 1));
        prop_assert_eq!(Options::from_pairs(&[("out".into(), path.clone())]).unwrap().out, path);
    }
}
