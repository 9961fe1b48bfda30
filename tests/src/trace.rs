//! Reads a trace the way users do: through the `evtrace` command.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::folder::Folder;
use crate::{Output, evtrace_command, run_to_end};

/// A trace file, or a folder of them.
#[derive(Clone, Debug)]
pub struct Trace {
    path: PathBuf,
    _folder: Option<Arc<Folder>>,
}

impl Trace {
    /// The trace at `path`.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            _folder: None,
        }
    }

    pub(crate) fn within(folder: &Arc<Folder>, path: PathBuf) -> Self {
        Self {
            path,
            _folder: Some(Arc::clone(folder)),
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `evtrace COMMAND TRACE ARGS...`, whatever its exit status.
    #[track_caller]
    pub fn command(&self, command: &str, args: &[&str]) -> Output {
        run_to_end(evtrace_command().arg(command).arg(&self.path).args(args))
    }

    /// The default report, as text.
    #[track_caller]
    pub fn text(&self) -> String {
        self.command("report", &[]).success().stdout
    }

    /// The JSON report by aspects such as `lock-class,holder-method`.
    #[track_caller]
    pub fn report(&self, by: &str) -> Report {
        self.report_with(by, &[])
    }

    /// As [`Self::report`], with more arguments, such as filters.
    #[track_caller]
    pub fn report_with(&self, by: &str, args: &[&str]) -> Report {
        let args = [&["--format", "json", "--by", by], args].concat();
        let output = self.command("report", &args).success();
        let report: Report = match serde_json::from_str(&output.stdout) {
            Ok(report) => report,
            Err(error) => panic!("the report is not as documented ({error}): {output}"),
        };
        let sum: u64 = report.rows.iter().map(|row| row.blocked_ns).sum();
        assert_eq!(
            sum, report.blocked_ns,
            "the rows must sum to the total: {output}"
        );
        report
    }

    /// All events.
    #[track_caller]
    pub fn dump(&self) -> Dump {
        let output = self.command("dump", &[]).success();
        let parse =
            |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
        Dump(output.stdout.lines().map(parse).collect())
    }
}

impl AsRef<OsStr> for Trace {
    fn as_ref(&self) -> &OsStr {
        self.path.as_os_str()
    }
}

/// What `report --format json` prints.
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct Report {
    pub duration_ns: u64,
    pub waits: u64,
    pub blocked_ns: u64,
    pub spinning_ns: u64,
    pub handoff_ns: u64,
    pub unknown_ns: u64,
    pub lost_events: u64,
    pub complete: bool,
    pub deadlocks: Vec<Deadlock>,
    pub rows: Vec<Row>,
    /// All other fields.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// One cycle of a [`Report`].
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct Deadlock {
    pub threads: Vec<String>,
    /// All other fields.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// One row of a [`Report`].
#[derive(Clone, Debug, Deserialize)]
#[allow(missing_docs)]
pub struct Row {
    pub key: Vec<String>,
    pub blocked_ns: u64,
    pub waits: u64,
    pub max_ns: u64,
    /// All other fields.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

impl Report {
    /// The rows whose key begins with these strings.
    pub fn rows_under(&self, prefix: &[&str]) -> Vec<&Row> {
        let begins = |row: &&Row| row.key.iter().take(prefix.len()).eq(prefix);
        self.rows.iter().filter(begins).collect()
    }

    /// The one row whose key begins with these strings.
    #[track_caller]
    pub fn row(&self, prefix: &[&str]) -> &Row {
        match self.rows_under(prefix)[..] {
            [row] => row,
            _ => panic!("expected one row under {prefix:?}: {:#?}", self.rows),
        }
    }

    /// The blocked time of all rows whose key begins with these strings.
    pub fn blocked_under(&self, prefix: &[&str]) -> u64 {
        self.rows_under(prefix)
            .iter()
            .map(|row| row.blocked_ns)
            .sum()
    }
}

/// The lines of `evtrace dump`.
#[derive(Clone, Debug)]
pub struct Dump(pub Vec<Value>);

impl Dump {
    /// The lines whose `event` is `name`, in order.
    pub fn events(&self, name: &str) -> Vec<&Value> {
        self.0.iter().filter(|line| line["event"] == name).collect()
    }

    /// The lines whose `event` is `name`, and whose fields have these values.
    pub fn having(&self, name: &str, fields: &[(&str, &str)]) -> Vec<&Value> {
        let mut lines = self.events(name);
        lines.retain(|line| fields.iter().all(|&(field, value)| line[field] == value));
        lines
    }

    /// The only line that [`Self::having`] finds.
    #[track_caller]
    pub fn one(&self, name: &str, fields: &[(&str, &str)]) -> &Value {
        match self.having(name, fields)[..] {
            [line] => line,
            _ => panic!(
                "expected one {name} with {fields:?}: {:#?}",
                self.events(name)
            ),
        }
    }

    /// The mechanisms that the trace's header lists.
    #[track_caller]
    pub fn mechanisms(&self) -> &[Value] {
        self.one("recording", &[])["mechanisms"]
            .as_array()
            .expect("a list of mechanisms")
    }
}

/// The frames of a stack in a [`Dump`] as `a.b.Class.method`, innermost first.
pub fn methods(stack: &Value) -> Vec<&str> {
    let frames = stack
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    frames.filter_map(|frame| frame.split('(').next()).collect()
}
