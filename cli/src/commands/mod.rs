//! The commands, one to a file.

#[cfg(target_os = "linux")]
mod agent_path;
#[cfg(target_os = "linux")]
mod attach;
mod check;
mod completions;
mod diff;
mod dump;
mod explain;
mod export;
mod html;
#[cfg(target_os = "linux")]
mod mark;
#[cfg(target_os = "linux")]
mod ps;
mod report;
#[cfg(target_os = "linux")]
mod run;
mod serve;
#[cfg(target_os = "linux")]
mod snapshot;
#[cfg(target_os = "linux")]
mod status;
#[cfg(target_os = "linux")]
mod stop;
#[cfg(target_os = "linux")]
mod top;
mod verify;

use std::process::ExitCode;

use clap::CommandFactory;

#[cfg(target_os = "linux")]
const EXAMPLES: &str = "\
Examples:
  evtrace run -- java -jar app.jar      Trace a program and print the report
  evtrace attach 4242 --duration 30s    Trace a JVM that is already running
  evtrace html trace.bin -o locks.html  Explore a trace in the browser";
#[cfg(not(target_os = "linux"))]
const EXAMPLES: &str = "\
Examples:
  evtrace report trace.bin              Read a trace; recording one takes Linux
  evtrace html trace.bin -o locks.html  Explore it in the browser";

/// Shows which code held the lock while other Java threads waited.
#[derive(clap::Parser)]
#[command(name = "evtrace", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Trace every JVM that a command starts, and print the report
    #[cfg(target_os = "linux")]
    Run(run::Run),
    /// List the JVMs that can be attached to
    #[cfg(target_os = "linux")]
    Ps(ps::Ps),
    /// Trace a running JVM, and print the report
    #[cfg(target_os = "linux")]
    Attach(attach::Attach),
    /// End a JVM's recording
    #[cfg(target_os = "linux")]
    Stop(stop::Stop),
    /// Describe a JVM's recording, and what it costs
    #[cfg(target_os = "linux")]
    Status(status::Status),
    /// Put a marker into a JVM's recording
    #[cfg(target_os = "linux")]
    Mark(mark::Mark),
    /// Show who holds and who waits for each lock now, with deadlocks
    #[cfg(target_os = "linux")]
    Snapshot(snapshot::Snapshot),
    /// Watch a JVM's worst locks and their holders live
    #[cfg(target_os = "linux")]
    Top(top::Top),
    /// Show which code held the locks that threads waited for
    Report(report::Report),
    /// Say why one request or test was slow, through the threads that held it up
    Explain(explain::Explain),
    /// Write a report as one interactive page that works offline
    Html(html::Html),
    /// Convert a trace for flame graph tools, pprof or Perfetto
    Export(export::Export),
    /// Follow a folder of traces, and serve metrics, profiles and the report over HTTP
    Serve(serve::Serve),
    /// Show what grew and what shrank between two runs
    Diff(diff::Diff),
    /// Fail on a deadlock, a damaged trace, or more waiting than a budget allows
    Check(check::Check),
    /// Print every event in time order, as JSON lines
    Dump(dump::Dump),
    /// Check a trace's checksums, references and ordering
    Verify(verify::Verify),
    /// Write out the agent's library and print its path, for -agentpath
    #[cfg(target_os = "linux")]
    AgentPath(agent_path::AgentPath),
    /// Print a shell's completion script
    Completions(completions::Completions),
}

impl Cli {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self.command {
            #[cfg(target_os = "linux")]
            Command::Run(command) => return command.run(),
            #[cfg(target_os = "linux")]
            Command::Ps(command) => command.run(),
            #[cfg(target_os = "linux")]
            Command::Attach(command) => command.run(),
            #[cfg(target_os = "linux")]
            Command::Stop(command) => command.run(),
            #[cfg(target_os = "linux")]
            Command::Status(command) => command.run(),
            #[cfg(target_os = "linux")]
            Command::Mark(command) => command.run(),
            #[cfg(target_os = "linux")]
            Command::Snapshot(command) => command.run(),
            #[cfg(target_os = "linux")]
            Command::Top(command) => command.run(),
            Command::Report(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Html(command) => command.run(),
            Command::Export(command) => command.run(),
            Command::Serve(command) => command.run(),
            Command::Diff(command) => command.run(),
            Command::Check(command) => return command.run(),
            Command::Dump(command) => command.run(),
            Command::Verify(command) => return command.run(),
            #[cfg(target_os = "linux")]
            Command::AgentPath(command) => command.run(),
            Command::Completions(command) => command.run(Self::command()),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
