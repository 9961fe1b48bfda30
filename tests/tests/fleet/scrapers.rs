//! Prometheus, promtool and pprof read what `evtrace serve` gives them.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::thread;

use evtrace_format::EndReason;
use evtrace_tests::synthetic::{self, HOSTILE_NAMES, Shop};
use evtrace_tests::{Jvm, Scenario, Trace, jdk, program, repository, run_to_end, until};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::server::{BLOCKED, Server};
use crate::{labelled, shop};

fn prometheus(program: &Path, folder: &Path, target: &Server) -> Server {
    let config = json!({
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [repository().join("deploy/alerts.yml")],
        "scrape_configs": [{"job_name": "evtrace", "static_configs": [{"targets": [target.address]}]}],
    });
    fs::write(folder.join("prometheus.yml"), config.to_string()).unwrap();
    Server::start(|address| {
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .arg(format!("--web.listen-address={address}"));
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
        command
    })
}

/// The series that Prometheus has for `expression`; none while it starts.
fn query(prometheus: &Server, expression: &str) -> Vec<Value> {
    let encoded: String = expression
        .bytes()
        .map(|byte| format!("%{byte:02X}"))
        .collect();
    match prometheus.request("GET", &format!("/api/v1/query?query={encoded}")) {
        (503, _) => Vec::new(),
        (200, body) => {
            let answer: Value = serde_json::from_str(&body).unwrap();
            answer["data"]["result"].as_array().unwrap().clone()
        }
        (_, body) => panic!("{expression}: {body}"),
    }
}

fn value(series: &Value) -> f64 {
    series["value"][1].as_str().unwrap().parse().unwrap()
}

fn start(scenario: Scenario, out: &Path, options: &str) -> Jvm {
    let options = format!("out={},{options}", out.display());
    let mut jvm = scenario.agent(&options).gated().start();
    jvm.expect("ready");
    jvm.send("");
    jvm.expect("done");
    jvm
}

#[test]
fn prometheus_scrapes_two_jvms_and_fires_the_deadlock_alert() {
    let Some(program) = program("prometheus") else {
        return;
    };
    let (traces, data) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let server = Server::serve(traces.path(), &[]);
    let prometheus = prometheus(&program, data.path(), &server);

    let bank = Scenario::new(jdk(), "Deadlock").env("OTEL_SERVICE_NAME", "bank");
    let bank = start(bank, &traces.path().join("bank.bin"), "");
    let shop = Scenario::new(jdk(), "Contend")
        .args("work=sleep warm=100 millis=2500")
        .env("OTEL_RESOURCE_ATTRIBUTES", "service.version=1%2C5");
    let shop = start(
        shop,
        &traces.path().join("shop.bin"),
        "roll=4k,label=service:shop",
    );

    let mut alerts = Vec::new();
    until("the alert fires", || {
        alerts = query(&prometheus, r#"ALERTS{alertstate="firing"}"#);
        !alerts.is_empty()
    });
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let labels = ["alertname", "service", "host"].map(|name| &alerts[0]["metric"][name]);
    assert_eq!(
        (alerts.len(), labels),
        (
            1,
            [
                &json!("EvtraceDeadlock"),
                &json!("bank"),
                &json!(host.trim())
            ]
        )
    );
    until(
        "both JVMs are scraped, and the deadlock's time counts",
        || {
            let waiting = query(&prometheus, &format!("sum by (service) ({BLOCKED}) > 1"));
            waiting.len() == 2
        },
    );

    let dashboard = fs::read_to_string(repository().join("deploy/dashboard.json")).unwrap();
    let dashboard = dashboard.replace("$__rate_interval", "1m");
    let dashboard = dashboard.replace("$service", ".*").replace("$host", ".*");
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
    for panel in dashboard["panels"].as_array().unwrap() {
        for target in panel["targets"].as_array().unwrap() {
            let expression = target["expr"].as_str().unwrap();
            until(expression, || !query(&prometheus, expression).is_empty());
        }
    }

    // As they end, the alert ends, and the counters come to the report's figures.
    for mut jvm in [bank, shop] {
        jvm.send("");
        jvm.finish();
    }
    assert!(traces.path().join("shop.000002.bin").exists());
    until("the alert ends", || {
        query(
            &prometheus,
            r#"ALERTS{alertstate="firing"} or evtrace_recordings > 0"#,
        )
        .is_empty()
    });
    let report = Trace::at(traces.path()).report("label:service,label:service.version");
    for (service, version) in [("bank", "[none]"), ("shop", "1,5")] {
        let row = report.row(&[service, version]);
        let scraped = |name| {
            value(
                &query(
                    &prometheus,
                    &format!("sum({name}{{service=\"{service}\"}})"),
                )[0],
            )
        };
        let share = scraped(BLOCKED) * 1e9 / row.blocked_ns as f64;
        assert!((share - 1.0).abs() < 0.01, "{service}: {share}");
        assert_eq!(scraped("evtrace_wait_seconds_count"), row.waits as f64);
        assert!(scraped("evtrace_agent_cpu_seconds_total") > 0.0);
    }
}

#[test]
fn promtool_accepts_the_metrics_and_the_rules() {
    let Some(promtool) = program("promtool") else {
        return;
    };
    let folder = TempDir::new().unwrap();
    synthetic::hostile(&folder.path().join("hostile.bin"));
    let odd = HOSTILE_NAMES.map(|name| format!("{}={name}", name.replace('=', "").to_lowercase()));
    let labels = ["le=1", "a.b=2", "a_b=3", "__name__=4", "5=5"].into_iter();
    let labels: Vec<_> = labels.chain(odd.iter().map(String::as_str)).collect();
    shop(&folder.path().join("shop.bin"), &labels);
    let metrics = Server::serve(folder.path(), &[]).metrics();
    assert!(metrics.0.contains(r#"a_b="2""#) && metrics.0.contains(r#"label_a_b="3""#));
    let path = folder.path().join("metrics.txt");
    fs::write(&path, metrics.0).unwrap();

    let run = |args: [&str; 2], file: Option<&str>| {
        let mut command = Command::new(&promtool);
        command
            .current_dir(repository().join("deploy"))
            .args(args)
            .args(file);
        run_to_end(command.stdin(File::open(&path).unwrap())).success();
    };
    run(["check", "metrics"], None);
    run(["check", "rules"], Some("alerts.yml"));
    run(["test", "rules"], Some("alerts.test.yml"));
}

#[test]
fn pprof_reads_both_sides_so_far_and_for_some_seconds() {
    let Some(go) = program("go") else { return };
    let (folder, saved) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    shop(&folder.path().join("shop.bin"), &["service=shop"]);
    let server = Server::serve(folder.path(), &[]);
    let top = |path: &str, flags: &[&str]| {
        let mut command = Command::new(&go);
        command
            .args(["tool", "pprof", "-top", "-lines", "-unit=ms"])
            .args(flags);
        command.arg(format!("http://{}/debug/pprof/{path}", server.address));
        let output = run_to_end(command.env("PPROF_TMPDIR", saved.path())).success();
        output
            .stdout
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    for (path, flags, wanted) in [
        (
            "mutex",
            &[][..],
            "200ms 75.47% shop.cart.Cart.checkout shop/cart/Cart.java:40",
        ),
        (
            "block",
            &["-tagfocus=service=shop"],
            "210ms 79.25% shop.cart.Cart.add shop/cart/Cart.java:12",
        ),
        (
            "block",
            &["-sample_index=contentions", "-unit=minimum"],
            "of 15 total",
        ),
    ] {
        let text = top(path, flags);
        assert!(text.contains(wanted), "{text}");
    }

    // More of the same comes all the time, but never a refill.
    let text = thread::scope(|scope| {
        let scrape = scope.spawn(|| {
            let mut text = String::new();
            until("a profile has the new waits", || {
                text = top("mutex", &["-seconds=1"]);
                text.contains("Cart.checkout")
            });
            text
        });
        let mut count = 0;
        until("pprof is done", || {
            count += 1;
            let script = labelled(
                &folder.path().join(format!("{count}.bin")),
                &["service=shop"],
            );
            Shop {
                refill_ms: 0,
                ..Shop::USUAL
            }
            .play(script)
            .finish(EndReason::VmExit);
            scrape.is_finished()
        });
        scrape.join().unwrap()
    });
    assert!(
        text.contains("Duration: ") && !text.contains("refill"),
        "{text}"
    );
    assert!(text.contains("95.24% shop.cart.Cart.checkout"), "{text}");
}
