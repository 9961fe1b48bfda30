//! Where results go: never over a trace, never half-written, and quietly into a closed pipe.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use evtrace_tests::{evtrace, evtrace_command, synthetic};

use crate::{Scratch, assert_has};

#[test]
fn no_command_writes_over_a_trace() {
    let scratch = Scratch::new();
    let trace = scratch.shop();
    let (input, other, link) = (
        scratch.arg("shop.bin"),
        scratch.arg("other.bin"),
        scratch.arg("link.html"),
    );
    let bytes = fs::read(&input).unwrap();
    fs::write(&other, &bytes).unwrap();
    symlink(&input, &link).unwrap();
    for target in [&input, &other, &link] {
        let uses: [(&str, &[&str]); 5] = [
            ("html", &["-o", target]),
            ("export", &["--format", "chrome", "-o", target]),
            ("diff", &[&input, "-o", target]),
            ("check", &["--junit", target]),
            ("check", &["--markdown", target]),
        ];
        for (command, args) in uses {
            assert_has(
                &trace.command(command, args).code(2).stderr,
                &["is a trace"],
            );
            assert_eq!(fs::read(target).unwrap(), bytes);
        }
    }
}

#[test]
fn a_failed_command_leaves_the_earlier_result() {
    let scratch = Scratch::new();
    fs::write(scratch.path("timeline.json"), "earlier").unwrap();
    evtrace([
        "export",
        &scratch.arg("missing.bin"),
        "--format",
        "chrome",
        "-o",
        &scratch.arg("timeline.json"),
    ])
    .code(2);
    assert_eq!(scratch.read("timeline.json"), "earlier");
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

#[test]
fn a_killed_export_leaves_nothing() {
    let (scratch, results) = (Scratch::new(), Scratch::new());
    let mut export = evtrace_command()
        .args([
            "export",
            "-",
            "--format",
            "chrome",
            "-o",
            &results.arg("timeline.json"),
        ])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // Once it has taken more than a pipe holds, it has opened its output, and waits for the rest.
    let trace = scratch.path("storm.bin");
    synthetic::storm(&trace, 100_000);
    let bytes = fs::read(trace).unwrap();
    assert!(bytes.len() > 128 << 10, "{}", bytes.len());
    export
        .stdin
        .as_mut()
        .unwrap()
        .write_all(&bytes[..bytes.len() - 100])
        .unwrap();
    export.kill().unwrap();
    assert_eq!(export.wait().unwrap().code(), None);
    assert_eq!(fs::read_dir(results.path("")).unwrap().count(), 0);
}

#[test]
fn a_result_has_the_mode_of_any_new_file_or_of_the_one_that_it_replaces() {
    let scratch = Scratch::new();
    let mode = |name| {
        fs::metadata(scratch.path(name))
            .unwrap()
            .permissions()
            .mode()
    };
    for name in ["plain", "old.txt"] {
        fs::write(scratch.path(name), "").unwrap();
    }
    fs::set_permissions(scratch.path("old.txt"), fs::Permissions::from_mode(0o640)).unwrap();
    for name in ["new.txt", "old.txt"] {
        scratch
            .shop()
            .command(
                "export",
                &["--format", "collapsed", "-o", &scratch.arg(name)],
            )
            .success();
    }
    assert_eq!(
        (mode("new.txt"), mode("old.txt") & 0o777),
        (mode("plain"), 0o640)
    );
}

#[test]
fn a_link_is_written_through() {
    let scratch = Scratch::new();
    symlink(scratch.path("page.html"), scratch.path("latest.html")).unwrap();
    scratch
        .shop()
        .command("html", &["-o", &scratch.arg("latest.html")])
        .success();
    assert!(scratch.read("page.html").starts_with("<!doctype html>"));
}

#[test]
fn a_failure_to_write_names_the_file() {
    let scratch = Scratch::new();
    let trace = scratch.shop();
    for path in [scratch.arg("missing/timeline.json").as_str(), "/dev/full"] {
        let stderr = trace
            .command("export", &["--format", "chrome", "-o", path])
            .code(2)
            .stderr;
        assert_has(&stderr, &[&format!("cannot write {path}")]);
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_hides_no_failed_check() {
    let scratch = Scratch::new();
    let trace = scratch.shop();
    let uses: [(&[&str], i32); 7] = [
        (&["html", "-o", "-"], 0),
        (&["export", "--format", "collapsed"], 0),
        (&["export", "--format", "pprof"], 0),
        (&["export", "--format", "chrome"], 0),
        (&["diff", &scratch.arg("shop.bin")], 0),
        (&["check"], 0),
        (&["check", "--max-wait", "1ms"], 1),
    ];
    for (args, status) in uses {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = evtrace_command()
            .args(args)
            .arg(&trace)
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(status), &b""[..]),
            "{args:?}"
        );
    }
}

#[test]
fn help_has_examples() {
    for command in ["html", "export", "diff", "check"] {
        assert_has(
            &evtrace([command, "--help"]).success().stdout,
            &["Examples:", &format!("  evtrace {command} ")],
        );
    }
}
