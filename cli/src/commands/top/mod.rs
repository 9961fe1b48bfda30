//! `evtrace top`: the worst locks of the last seconds, and their holders.
//!
//! ```text
//! trace -> feed (a thread of its own) -> recent -> picture -> screen, or plain text in a pipe
//! ```

mod feed;
mod picture;
mod recent;
mod screen;

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use evtrace_control::messages::{Command, Status};
use evtrace_control::options::parse_time;

use self::picture::Picture;
use crate::client::agent::{Agent, Target};
use crate::client::jvm::PrivateFolder;
use crate::client::remote_trace::{RemoteTrace, staged_name};
use crate::client::settings::{Checked, Settings};
use crate::interrupt::Interrupt;
use crate::output::say;

/// Bounds on a recording of our own, which matter if we are killed before we can stop it.
const OWN_RECORDING: [(&str, &str); 3] = [("duration", "1h"), ("roll", "16m"), ("maxsize", "64m")];

/// How often keys and signals are looked for.
const TICK: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
#[command(after_help = "\
Follows the recording under way. If there is none it starts one, with --duration 1h --roll 16m
--maxsize 64m unless you say otherwise, and stops and deletes that on exit.

Examples:
  evtrace top 4242
  evtrace top 4242 --window 60
  evtrace top 4242 -n 5 > top.txt    Five refreshes as plain text")]
pub struct Top {
    #[command(flatten)]
    target: Target,
    /// How many seconds the figures cover
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = window_seconds)]
    window: u64,
    /// Print this many refreshes as plain text, and exit
    #[arg(short = 'n', long, value_name = "N")]
    iterations: Option<u64>,
    #[command(flatten)]
    settings: Settings,
}

impl Top {
    pub fn run(self) -> Result<()> {
        let settings = self.settings.check(&OWN_RECORDING)?;
        let agent = self.target.open()?;
        let interrupt = Interrupt::catch()?;
        let (status, _own) = match agent.recording()? {
            Some(status) => (status, None),
            None => {
                OwnRecording::start(&agent, &settings).map(|(status, own)| (status, Some(own)))?
            }
        };
        let (jvm, trace) = (&agent.jvm, RemoteTrace::of(&agent.jvm, &status)?);
        let title = format!("{jvm}, {}", jvm.program().unwrap_or_default());
        let is_interactive =
            io::stdout().is_terminal() && io::stdin().is_terminal() && self.iterations.is_none();
        let (sender, pictures) = mpsc::sync_channel(1);
        thread::scope(|scope| {
            scope.spawn(|| feed::run(jvm, &trace, self.window, sender));
            match is_interactive {
                true => screen::show(&title, pictures, &interrupt),
                false => print(&title, pictures, self.iterations, &interrupt),
            }
        })
    }
}

/// A number of seconds, or a time with its unit.
fn window_seconds(text: &str) -> Result<u64, &'static str> {
    let time = text
        .trim()
        .parse()
        .map(Duration::from_secs)
        .or_else(|_| parse_time(text));
    let whole = time.ok().filter(|time| time.subsec_nanos() == 0);
    (whole.map(|time| time.as_secs()))
        .filter(|seconds| (1..=3600).contains(seconds))
        .ok_or("expected whole seconds from 1 to 3600, such as 30, 30s or 5min")
}

fn print(
    title: &str,
    pictures: Receiver<Result<Picture>>,
    limit: Option<u64>,
    interrupt: &Interrupt,
) -> Result<()> {
    let mut printed = 0;
    while !interrupt.came() && limit.is_none_or(|limit| printed < limit) {
        match pictures.recv_timeout(TICK) {
            Ok(picture) => {
                writeln!(io::stdout(), "{}", picture?.plain(title))?;
                printed += 1;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Ok(())
}

/// A recording that exists only for this view. Dropping it stops it and deletes its files.
struct OwnRecording<'a> {
    agent: &'a Agent,
    private: PrivateFolder,
}

impl<'a> OwnRecording<'a> {
    fn start(agent: &'a Agent, settings: &Checked) -> Result<(Status, Self)> {
        let private = agent.private_folder()?;
        let options = settings.with_out(staged_name(&private).pattern()?);
        let status = agent
            .ask(Command::Start { options })?
            .context("the agent began no recording")?;
        Ok((status, Self { agent, private }))
    }

    fn stop(&self) -> Result<()> {
        let is_ours =
            |file: &String| std::path::Path::new(file).starts_with(&self.private.folder.path);
        if self
            .agent
            .recording()?
            .is_some_and(|status| status.files.iter().any(is_ours))
        {
            self.agent.ask(Command::Stop)?;
        }
        Ok(())
    }
}

impl Drop for OwnRecording<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.stop()
            && self.agent.jvm.process.is_alive()
        {
            say(&format!(
                "warning: the recording could not be stopped: {error:#}"
            ));
        }
    }
}
