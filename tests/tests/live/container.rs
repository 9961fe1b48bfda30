//! A JVM with mount and pid namespaces, a /tmp and a user of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use evtrace_tests::{Jdk, harness_jar, skip};

use crate::service::{Service, on_request};

pub const UID: u32 = 54321;

/// The JDK and the jar go into the new /tmp, as the user may not reach them where they are.
const ENTER: &str = r#"
set -eu
uid=$1 jdk=$2 jar=$3 setup=$4
shift 5
mkdir inside
mount -t tmpfs -o mode=1777 tmpfs inside
mkdir inside/jdk
mount --rbind "$jdk" inside/jdk
install -m 644 "$jar" inside/harness.jar
mount --rbind inside /tmp
cd /tmp
eval "$setup"
exec setpriv --reuid "$uid" --regid "$uid" --clear-groups /tmp/jdk/bin/java "$@"
"#;

/// Starts a service in a container, in which the shell commands `setup` have run as root.
pub fn contained(jdk: &Jdk, setup: &str) -> Option<Service> {
    let probe = Command::new("unshare")
        .args(["--mount", "--pid", "--fork", "true"])
        .output();
    if !probe.is_ok_and(|output| output.status.success()) {
        skip("root, and unshare");
        return None;
    }
    let (uid, home, jar) = (UID.to_string(), jdk.home.to_str()?, harness_jar().to_str()?);
    let unshare = ["unshare", "--mount-proc", "--pid", "--fork", "--kill-child"];
    let wrapper = [
        &unshare[..],
        &["sh", "-c", ENTER, "sh", &uid, home, jar, setup],
    ]
    .concat();
    let mut service = Service::ready(
        on_request(jdk)
            .flags(&["-cp", "/tmp/harness.jar"])
            .start_under(&wrapper),
    );
    service.pid = child_of(service.jvm.pid());
    Some(service)
}

/// A path of the container, as we reach it.
pub fn inside(service: &Service, path: &str) -> PathBuf {
    format!("/proc/{}/root{path}", service.pid).into()
}

fn child_of(parent: u32) -> u32 {
    let is_child = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status"));
        status.is_ok_and(|status| status.contains(&format!("\nPPid:\t{parent}\n")))
    };
    crate::service::names("/proc")
        .iter()
        .filter_map(|name| name.parse().ok())
        .find(is_child)
        .unwrap()
}
