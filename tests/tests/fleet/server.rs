//! `evtrace serve` and other servers as children of a test, and a client for them. All on loopback.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use evtrace_tests::{evtrace_command, until};
use tempfile::NamedTempFile;

/// A server that listens. Dropping it kills it.
pub struct Server {
    pub address: SocketAddr,
    pub child: Child,
    log: NamedTempFile,
}

impl Server {
    /// `command` gets the address to listen on.
    pub fn start(command: impl FnOnce(SocketAddr) -> Command) -> Self {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let log = NamedTempFile::new().unwrap();
        let stderr = File::create(&log).unwrap();
        let child = command(address).stderr(stderr).spawn().unwrap();
        let mut server = Self {
            address,
            child,
            log,
        };
        until("the server listens", || {
            assert_eq!(server.child.try_wait().unwrap(), None, "{}", server.log());
            TcpStream::connect(address).is_ok()
        });
        server
    }

    pub fn serve(folder: &Path, args: &[&str]) -> Self {
        Self::start(|address| {
            let mut command = evtrace_command();
            command.arg("serve").arg(folder).args(args);
            command.args(["--listen", &address.port().to_string()]);
            command
        })
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// The status and the body.
    pub fn request(&self, method: &str, path: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        let request = format!("{method} {path} HTTP/1.0\r\nHost: {}\r\n\r\n", self.address);
        stream.write_all(request.as_bytes()).unwrap();
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let response = String::from_utf8_lossy(&bytes);
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (
            head.split(' ').nth(1).unwrap().parse().unwrap(),
            body.to_owned(),
        )
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> String {
        let (status, body) = self.request("GET", path);
        assert_eq!(status, 200, "{body}");
        body
    }

    pub fn metrics(&self) -> Metrics {
        Metrics(self.get("/metrics"))
    }

    /// The first metrics in which the series that have `wanted` add up to `value`.
    #[track_caller]
    pub fn metrics_when(&self, wanted: &[&str], value: f64) -> Metrics {
        until(&format!("{wanted:?} is {value}"), || {
            (self.metrics().sum(wanted) - value).abs() < 1e-7
        });
        self.metrics()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub const BLOCKED: &str = "evtrace_blocked_seconds_total";

pub struct Metrics(pub String);

impl Metrics {
    /// The values of the series that have each of the texts in `wanted`.
    pub fn values(&self, wanted: &[&str]) -> Vec<f64> {
        (self.0.lines())
            .filter(|line| !line.starts_with('#') && wanted.iter().all(|text| line.contains(text)))
            .map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
            .collect()
    }

    pub fn sum(&self, wanted: &[&str]) -> f64 {
        self.values(wanted).iter().sum()
    }

    /// A sum of seconds, in nanoseconds.
    pub fn ns(&self, wanted: &[&str]) -> u64 {
        (self.sum(wanted) * 1e9).round() as u64
    }
}
