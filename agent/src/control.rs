//! What an attach asks of the agent: a request in a file from the `evtrace` command, or plain options
//! from `jcmd` or the Attach API.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;

use evtrace_control::messages::{Command, Reply, Request, Status, VERSION};
use evtrace_control::options::Options;
use evtrace_format::EndReason;
use jni_bridge::Jni;

use crate::jvm::Jvm;
use crate::{fault, probes, session};

const LARGEST_REQUEST: u64 = 4 << 20;

/// The JVM, or why the agent cannot live in it.
pub type Residence = Result<&'static Jvm, String>;

/// Returns whether the caller is to be told of success. One that sent a file reads the reply there.
pub fn serve(jni: Jni<'_>, jvm: Residence, text: &str) -> bool {
    let outcome = match text {
        "stop" => jvm.and_then(|jvm| execute(jni, jvm, Command::Stop)),
        "status" => jvm.map(|_| fault::say(describe(session::status()))),
        _ => match text.strip_prefix("control=") {
            Some(path) => answer(jni, jvm, path)
                .map_err(|error| format!("cannot use the control file {path}: {error}")),
            None => jvm.and_then(|jvm| {
                start(
                    jni,
                    jvm,
                    Options::parse(text).map_err(|error| error.to_string())?,
                )
            }),
        },
    };
    outcome.map_err(fault::say).is_ok()
}

fn answer(jni: Jni<'_>, jvm: Residence, path: &str) -> std::io::Result<()> {
    let mut file = File::options()
        .read(true)
        .write(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)?;
    let mut request = Vec::new();
    (&file).take(LARGEST_REQUEST).read_to_end(&mut request)?;
    // A file that holds no request is not ours to overwrite.
    let request: serde_json::Value = serde_json::from_slice(&request)?;
    let version = request["version"]
        .as_u64()
        .ok_or_else(|| std::io::Error::other("it holds no request"))?;
    let command = serde_json::from_value::<Request>(request)
        .ok()
        .filter(|_| version <= VERSION.into())
        .map(|request| request.command);
    let too_old = || {
        format!(
            "this JVM's agent is evtrace {}, which does not know the request; use that version, or restart the JVM",
            env!("CARGO_PKG_VERSION")
        )
    };
    let error = jvm
        .and_then(|jvm| execute(jni, jvm, command.ok_or_else(too_old)?))
        .err();
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(&serde_json::to_vec(&Reply {
        version: VERSION,
        error,
        status: session::status(),
    })?)
}

fn execute(jni: Jni<'_>, jvm: &'static Jvm, command: Command) -> Result<(), String> {
    match command {
        Command::Start { options } => start(
            jni,
            jvm,
            Options::from_pairs(&options).map_err(|error| error.to_string())?,
        ),
        Command::Stop => session::stop(EndReason::Stopped),
        Command::Status => Ok(()),
        Command::Mark { .. } if !session::is_recording() => {
            Err("no recording is under way".to_owned())
        }
        Command::Mark { text } => probes::marker(jni, &text).ok_or_else(|| {
            "this recording takes no markers; its events lack the group marker".to_owned()
        }),
        Command::Snapshot { out } => session::snapshot(jni, jvm, &out),
    }
}

fn start(jni: Jni<'_>, jvm: &'static Jvm, options: Options) -> Result<(), String> {
    session::Plan::new(options)?.start(jni, jvm, true)
}

fn describe(status: Option<Status>) -> String {
    let Some(Status {
        delayed,
        ended,
        files,
        events,
        lost_events,
        ..
    }) = status
    else {
        return "nothing has been recorded".to_owned();
    };
    let state = match (ended, delayed) {
        (Some(_), _) => "recorded",
        (None, true) => "will record",
        (None, false) => "recording",
    };
    format!(
        "{state} to {}: {events} events, {lost_events} lost",
        files.last().map_or("", String::as_str)
    )
}
