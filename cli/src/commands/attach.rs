//! `evtrace attach`: records a running JVM, and reports.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use evtrace_control::messages::{Command, Status};
use evtrace_control::options::Options;
use indicatif::{ProgressBar, ProgressStyle};

use super::report;
use crate::client::agent::{Agent, Target};
use crate::client::jvm;
use crate::client::remote_trace::{RemoteTrace, Stage};
use crate::client::settings::Settings;
use crate::client::trace_name::{TraceName, describe};
use crate::interrupt::Interrupt;
use crate::output::recording::{describe_end, note_file_changes, warn_of_notices};
use crate::output::say;

const TICK: Duration = Duration::from_millis(50);

/// The agent writes at least once a second, so a trace that stands still for this long has probably
/// ended. We ask only then.
const STANDSTILL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  evtrace attach 4242 --duration 30s
  evtrace attach 4242 -o slow.bin                        Until Ctrl-C
  evtrace attach 4242 --detach --roll 64m --maxsize 1g   Until `evtrace stop 4242`")]
pub struct Attach {
    #[command(flatten)]
    target: Target,
    /// The trace file, or a folder for it [default: evtrace-PID.bin]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Return as soon as the recording has begun
    #[arg(long)]
    detach: bool,
    /// Keep the trace, and print no report
    #[arg(long)]
    no_report: bool,
    #[command(flatten)]
    settings: Settings,
}

impl Attach {
    pub fn run(self) -> Result<()> {
        let settings = self.settings.check(&[])?;
        let agent = self.target.open()?;
        let (jvm, pid) = (&agent.jvm, agent.jvm.pid());
        let destination = TraceName::chosen(self.output.as_deref())?.for_pid(pid);
        ensure!(
            agent.recording()?.is_none(),
            "{jvm} is already recording\n\
             help: watch it with `evtrace top {pid}`, or end it with `evtrace stop {pid}`"
        );
        let interrupt = Interrupt::catch()?;
        let mut stage = Stage::if_needed(&agent, &destination)?;
        let out = stage
            .as_ref()
            .map_or_else(|| destination.clone(), Stage::trace_name);
        let options = settings.with_out(out.pattern()?);
        let status = agent
            .ask(Command::Start { options })?
            .context("the agent began no recording")?;
        stage.iter_mut().for_each(Stage::keep);
        let mut trace = RemoteTrace::of(jvm, &status)?;
        note_file_changes(&status, None);

        if self.detach {
            warn_of_notices(&status);
            say(&format!(
                "Recording {jvm} to {}.",
                describe(&trace.files_for_us(jvm))
            ));
            say(&match stage {
                Some(_) => format!(
                    "`evtrace stop {pid}` ends it, and moves the trace to {}.",
                    describe(&[destination.0])
                ),
                None => format!("`evtrace stop {pid}` ends it."),
            });
            return Ok(());
        }
        say(&announcement(&agent, &settings.options));
        let ending = match wait(&agent, &trace, &settings.options, &interrupt) {
            Ok(Some(last)) => {
                note_file_changes(&last, Some(&status));
                // Somebody may have moved it.
                trace = RemoteTrace::of(jvm, &last).unwrap_or(trace);
                describe_end(&last)
            }
            Ok(None) => "The recording was ended from elsewhere".to_owned(),
            Err(_) if is_exiting(&agent) => format!("{jvm} has ended"),
            Err(error) => {
                say(&format!(
                    "The recording may go on. `evtrace stop {pid}` ends it."
                ));
                return Err(error);
            }
        };
        let is_foreign = stage.is_none() && !jvm.user.is_us();
        let files = stage.map_or_else(|| Ok(trace.files()), |stage| stage.fetch(&trace))?;
        ensure!(
            !files.is_empty(),
            "{ending}, but its trace has been deleted or moved"
        );
        say(&format!("{ending}. The trace is {}.\n", describe(&files)));
        if self.no_report {
            Ok(())
        } else if is_foreign {
            // The JVM's user could put a link in the place of a name.
            let open = files
                .iter()
                .map(|file| trace.open(file))
                .collect::<Result<Vec<_>>>()?;
            report::print_default(&open.iter().map(jvm::path_of).collect::<Vec<_>>())
        } else {
            report::print_default(&files)
        }
    }
}

fn announcement(agent: &Agent, options: &Options) -> String {
    let time = humantime::format_duration;
    let when = options
        .delay
        .map(|delay| format!(", beginning in {}", time(delay)))
        .unwrap_or_default();
    match options.duration {
        Some(duration) => format!(
            "Recording {} for {}{when}. Ctrl-C stops early.",
            agent.jvm,
            time(duration)
        ),
        None => format!("Recording {} until Ctrl-C{when}.", agent.jvm),
    }
}

/// Waits for the recording's end, and gives its last status unless another has taken its place.
fn wait(
    agent: &Agent,
    trace: &RemoteTrace,
    options: &Options,
    interrupt: &Interrupt,
) -> Result<Option<Status>> {
    let begin = Instant::now() + options.delay.unwrap_or_default();
    let mut end = options.duration.map(|duration| begin + duration + TICK);
    let progress = Progress::new(begin, options.duration);
    let (mut extent, mut next_look) = (None, begin + STANDSTILL);
    loop {
        ensure!(agent.jvm.process.is_alive(), "{} has ended", agent.jvm);
        progress.show();
        let now = Instant::now();
        let mut is_doubtful = interrupt.came() || end.is_some_and(|end| now >= end);
        if now >= next_look {
            let before = std::mem::replace(&mut extent, trace.extent());
            is_doubtful |= before == extent;
            next_look = now + STANDSTILL;
        }
        if is_doubtful {
            match agent.status()?.filter(|status| trace.is_in(status)) {
                Some(status) if status.ended.is_none() && interrupt.came() => {
                    return agent.ask(Command::Stop);
                }
                // The agent keeps the time, and may be a little behind us.
                Some(status) if status.ended.is_none() => {
                    end = end.map(|end| end.max(now + 4 * TICK))
                }
                over => return Ok(over),
            }
        }
        thread::sleep(TICK);
    }
}

/// An exiting JVM stops answering some time before it is gone.
fn is_exiting(agent: &Agent) -> bool {
    jvm::poll(STANDSTILL, || (!agent.jvm.process.is_alive()).then_some(())).is_some()
}

/// The bar on stderr, which shows only on a terminal.
struct Progress {
    bar: ProgressBar,
    begin: Instant,
    duration: Option<Duration>,
}

impl Progress {
    fn new(begin: Instant, duration: Option<Duration>) -> Self {
        let template = if duration.is_some() {
            "{bar:40} {msg}"
        } else {
            "{spinner} {msg}"
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let length = duration.map_or(u64::MAX, |duration| duration.as_millis() as u64);
        Self {
            bar: ProgressBar::new(length).with_style(style),
            begin,
            duration,
        }
    }

    fn show(&self) {
        let seconds =
            |time: Duration| humantime::format_duration(Duration::from_secs(time.as_secs()));
        let elapsed = self.begin.elapsed();
        let ahead = self.begin.saturating_duration_since(Instant::now());
        self.bar.set_position(elapsed.as_millis() as u64);
        self.bar.set_message(match self.duration {
            _ if !ahead.is_zero() => format!("begins in {}", seconds(ahead)),
            Some(duration) => format!(
                "{} of {}",
                seconds(elapsed),
                humantime::format_duration(duration)
            ),
            None => seconds(elapsed).to_string(),
        });
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
