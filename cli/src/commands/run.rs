//! `evtrace run`: starts a command so that each of its JVMs loads the agent, and reports.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result};
use evtrace_control::options::escape;
use rustix::process::{Pid, Signal};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::report;
use crate::client::libc::Libc;
use crate::client::settings::{Checked, Settings};
use crate::client::trace_name::{Part, TraceName, describe};
use crate::client::{class_dump, library, maven};
use crate::interrupt;
use crate::output::{say, warn};

const TOOL_OPTIONS: &str = "JAVA_TOOL_OPTIONS";
const PASSED_ON: [Signal; 6] = [
    Signal::HUP,
    Signal::INT,
    Signal::QUIT,
    Signal::TERM,
    Signal::USR1,
    Signal::USR2,
];

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evtrace run -- java -jar app.jar
  evtrace run -o trace.bin --delay 20s -- java -jar app.jar
  evtrace run -o traces/ -- mvn test    One file for each JVM of the tests")]
pub struct Run {
    /// The trace file, or a folder for those of several JVMs [default: evtrace-PID.bin]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the trace, and add nothing to the command's stdout
    #[arg(long)]
    no_report: bool,
    /// The program to run, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    settings: Settings,
}

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        let settings = self.settings.check(&[])?;
        class_dump::check(&self.command)?;
        let traces = Traces::new(
            TraceName::chosen(self.output.as_deref())?,
            settings.options.maxsize,
        );
        let mut tool_options = env::var_os(TOOL_OPTIONS).unwrap_or_default();
        if !tool_options.is_empty() {
            tool_options.push(" ");
        }
        tool_options.push(agent_option(
            &library::path(Libc::expected(Some(&self.command[0])))?,
            &settings,
            traces.pattern()?,
        )?);
        let mut arguments = self.command[1..].to_vec();
        let _listener = maven::is_command(&self.command[0]).then(|| {
            maven::add_listener(&mut arguments)
                .inspect_err(|error| warn(format!("the tests will not be named: {error:#}")))
        });
        let mut command = Command::new(&self.command[0]);
        let status = run_to_end(command.args(arguments).env(TOOL_OPTIONS, tool_options))?;
        // Whatever goes wrong from here on, the status stays the command's.
        if let Err(error) = self.conclude(&traces)
            && !crate::output::is_closed_pipe(&error)
        {
            say(&format!("error: {error:#}"));
        }
        let code = status.code().or(status.signal().map(|signal| 128 + signal));
        Ok(code
            .and_then(|code| u8::try_from(code).ok())
            .map_or(ExitCode::FAILURE, ExitCode::from))
    }

    fn conclude(&self, traces: &Traces) -> Result<()> {
        traces.drop_bystanders()?;
        let by_jvm = traces.give_final_names()?;
        match &by_jvm[..] {
            [] => {
                say(&format!(
                    "warning: the command started no JVM that wrote a trace\n\
                     help: a JVM that was running before, or that does not inherit {TOOL_OPTIONS}, \
                     needs `evtrace attach`"
                ));
                return Ok(());
            }
            [only] => say(&format!("The trace is {}.\n", describe(only))),
            several => {
                let lines: Vec<String> = several.iter().map(|files| describe(files)).collect();
                say(&format!(
                    "{} JVMs were traced:\n  {}\n",
                    several.len(),
                    lines.join("\n  ")
                ));
            }
        }
        if self.no_report {
            Ok(())
        } else {
            report::print_default(&by_jvm.concat())
        }
    }
}

/// The `-agentpath` option, quoted for `JAVA_TOOL_OPTIONS`.
fn agent_option(library: &Path, settings: &Checked, out: String) -> Result<String> {
    let library = library
        .to_str()
        .filter(|path| !path.contains('='))
        .with_context(|| {
            format!(
                "a JVM cannot be given the agent's path {library:?}\n\
             help: run `evtrace agent-path --dir DIR` with a plain name that has no `=`, \
             and set EVTRACE_AGENT to the path that it prints"
            )
        })?;
    let pairs = settings.with_out(out);
    let options: Vec<String> = pairs
        .iter()
        .map(|(key, value)| format!("{key}={}", escape(value)))
        .collect();
    let option = format!("-agentpath:{library}={}", options.join(","));
    if !option.contains(|c: char| c.is_whitespace() || matches!(c, '"' | '\'')) {
        return Ok(option);
    }
    // The JVM knows no escapes here, only quotes of two kinds.
    Ok(format!("\"{}\"", option.replace('"', "\"'\"'\"")))
}

/// Runs the command in our own process group, so that it keeps the terminal.
fn run_to_end(command: &mut Command) -> Result<ExitStatus> {
    // A signal that we catch would no longer be ignored by the command, as `nohup` wants it.
    let passed_on = PASSED_ON
        .into_iter()
        .filter(|&signal| !interrupt::is_ignored(signal));
    let mut signals =
        SignalsInfo::<WithRawSiginfo>::new(passed_on.chain([Signal::CHILD]).map(Signal::as_raw))?;
    let program = command.get_program().display().to_string();
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot run {program}"))?;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        for received in signals.wait() {
            let signal = PASSED_ON
                .into_iter()
                .find(|signal| signal.as_raw() == received.si_signo);
            // The terminal has sent Ctrl-C and Ctrl-\ to the whole group. A process's code is <= 0.
            let is_new = |signal: &Signal| received.si_code <= 0 || *signal == Signal::HUP;
            if let Some(signal) = signal.filter(is_new) {
                let _ = rustix::process::kill_process(Pid::from_child(&child), signal);
            }
        }
    };
    // A long report must not be deaf to Ctrl-C.
    for signal in [Signal::INT, Signal::TERM] {
        signal_hook::flag::register_conditional_default(
            signal.as_raw(),
            std::sync::Arc::new(true.into()),
        )?;
    }
    Ok(status)
}

/// The traces of one run.
///
/// They are written next to their destination under names of this run, and renamed at its end. So
/// JVMs that follow one another do not overwrite each other, and one that outlives the run, such
/// as a build daemon, can go on writing and starting others.
struct Traces {
    destination: TraceName,
    prefix: String,
    maxsize: u64,
}

impl Traces {
    fn new(destination: TraceName, maxsize: u64) -> Self {
        let prefix = format!("evtrace-run{:08x}-", RandomState::new().hash_one(()) as u32);
        Self {
            destination,
            prefix,
            maxsize,
        }
    }

    fn pattern(&self) -> Result<String> {
        let start = TraceName(self.destination.folder().join(&self.prefix));
        Ok(format!("{}%p-%t.bin", start.pattern()?))
    }

    /// Deletes the trace of Maven's own JVM, whose waiting would count in every later command.
    fn drop_bystanders(&self) -> Result<()> {
        let jvms: Vec<Vec<PathBuf>> = (self.written()?.iter())
            .map(|(name, parts)| parts.iter().map(|&part| name.file(part)).collect())
            .collect();
        for (files, _) in jvms
            .iter()
            .zip(maven::bystanders(&jvms))
            .filter(|(_, is)| *is)
        {
            files.iter().try_for_each(fs::remove_file)?;
            say("Maven's own JVM is left out.");
        }
        Ok(())
    }

    /// Gives the files of each JVM, in the order in which the JVMs began.
    fn give_final_names(&self) -> Result<Vec<Vec<PathBuf>>> {
        let mut taken: Vec<TraceName> = Vec::new();
        let mut by_jvm = Vec::new();
        for (written, parts) in self.written()? {
            let pid = self.pid_of(&written).unwrap_or_default();
            let plain = self.destination.for_pid(pid);
            let beside = self.destination.with("-%p").for_pid(pid);
            let numbered = (2..).map(|number| beside.with(&format!("-{number}")));
            let mut names = [plain, beside.clone()].into_iter().chain(numbered);
            let name = names
                .find(|name| !taken.contains(name) && name.is_available())
                .unwrap_or(beside.clone());
            by_jvm.push(name.receive(&parts, Some(self.maxsize), |part, to| {
                let from = written.file(part);
                fs::rename(&from, to).with_context(|| {
                    format!("cannot rename {} to {}", from.display(), to.display())
                })
            })?);
            taken.push(name);
        }
        Ok(by_jvm)
    }

    fn written(&self) -> Result<Vec<(TraceName, Vec<Part>)>> {
        let mut parts: BTreeMap<PathBuf, Vec<Part>> = BTreeMap::new();
        for entry in fs::read_dir(self.destination.folder())? {
            let entry = entry?;
            if !entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(self.prefix.as_bytes())
            {
                continue;
            }
            // A JVM that failed to start has opened its file and written nothing.
            if entry.metadata()?.len() == 0 {
                fs::remove_file(entry.path())?;
                continue;
            }
            let (name, part) = TraceName::of_file(&entry.path());
            parts.entry(name.0).or_default().push(part);
        }
        let mut traces: Vec<_> = parts
            .into_iter()
            .map(|(path, parts)| (TraceName(path), parts))
            .collect();
        traces.iter_mut().for_each(|(_, parts)| parts.sort());
        traces.sort_by_cached_key(|(name, parts)| {
            let opened = evtrace_format::open(&[name.file(parts[0])]).ok();
            opened
                .and_then(|recordings| Some(recordings.first()?.header().start_unix_ns))
                .unwrap_or(u64::MAX)
        });
        Ok(traces)
    }

    fn pid_of(&self, written: &TraceName) -> Option<u32> {
        written
            .file_name()
            .to_str()?
            .strip_prefix(&self.prefix)?
            .split('-')
            .next()?
            .parse()
            .ok()
    }
}
