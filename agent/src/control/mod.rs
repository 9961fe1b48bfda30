//! What the JVM and the `evtrace` command ask of the agent: options at launch, plain options from
//! `jcmd` or the Attach API, and the command's requests, each in a file.

mod callbacks;
mod listener;
mod residence;

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use evtrace_control::messages::{Command, Reply, Request, Status, VERSION};
use evtrace_control::options::Options;
use evtrace_format::EndReason;
use jni_bridge::{Event, Vm};

use crate::jvm::Jvm;
use crate::sources::hooks;
use crate::sync::locked;
use crate::{fault, session};
use listener::Listener;

const LARGEST_REQUEST: u64 = 4 << 20;

/// The pipe, until the JVM is ready for requests.
static LISTENER: Mutex<Option<Listener>> = Mutex::new(None);
/// Requests are served one at a time, whichever way they come.
static TURN: Mutex<()> = Mutex::new(());

/// The JVM, or why the agent cannot live in it.
pub type Residence = Result<&'static Jvm, String>;

/// Settles in the JVM, unless the agent already has.
pub fn take_up_residence(vm: Vm, from_launch: bool) -> Residence {
    if let Some(jvm) = Jvm::get() {
        return Ok(jvm);
    }
    let listener = Listener::open().map_err(say_deaf).ok();
    residence::claim(listener.as_ref().map(|listener| listener.pipe))?;
    let enter = || {
        let jvm = Jvm::enter(vm, from_launch)?;
        jvm.jvmti.set_callbacks::<callbacks::Callbacks>()?;

        if from_launch {
            jvm.jvmti.set_event(Event::VmInit, true)?;
        }
        Ok(jvm)
    };
    let jvm = enter()
        .map_err(|error: jni_bridge::Error| format!("this JVM cannot be traced: {error}"))?;
    *locked(&LISTENER) = listener;
    if !from_launch {
        listen(jvm);
    }
    Ok(jvm)
}

/// Begins to serve the pipe. The JVM must have started.
fn listen(jvm: &'static Jvm) {
    let answer = move |path: &Path| {
        let _turn = locked(&TURN);
        answer(Ok(jvm), path).unwrap_or_else(fault::say);
    };
    if let Some(listener) = locked(&LISTENER).take() {
        listener.serve(answer).unwrap_or_else(say_deaf);
    }
}

fn say_deaf(error: std::io::Error) {
    fault::say(format!(
        "commands can reach the agent only by an attach: {error}"
    ));
}

/// Prepares the recording that the command line asks for.
pub fn load(vm: Vm, options: &str) -> Result<(), String> {
    let options = Options::parse(options).map_err(|error| error.to_string())?;
    let refusal = match Jvm::get() {
        Some(_) => Some("the agent is already loaded in this JVM".to_owned()),
        None => take_up_residence(vm, true).err(),
    };
    // The application must not fail to start because the agent is both in `JAVA_TOOL_OPTIONS` and
    // on its command line, or has met a JVM that it cannot trace.
    if let Some(refusal) = refusal {
        fault::say(format!("{refusal}; refusing to record to {}", options.out));
        return Ok(());
    }
    *locked(&callbacks::AT_LAUNCH) = Some(session::Plan::new(options)?);
    Ok(())
}

/// Returns whether the caller is to be told of success. One that sent a file reads the reply there.
pub fn serve(jvm: Residence, text: &str) -> bool {
    let _turn = locked(&TURN);
    let outcome = match text {
        "stop" => jvm.and_then(|jvm| execute(jvm, Command::Stop)),
        "status" => jvm.map(|_| fault::say(describe(session::status()))),
        _ => match text.strip_prefix("control=") {
            Some(path) => answer(jvm, Path::new(path)),
            None => jvm.and_then(|jvm| {
                start(
                    jvm,
                    Options::parse(text).map_err(|error| error.to_string())?,
                )
            }),
        },
    };
    outcome.map_err(fault::say).is_ok()
}

fn answer(jvm: Residence, path: &Path) -> Result<(), String> {
    replace_request(jvm, path)
        .map_err(|error| format!("cannot use the control file {}: {error}", path.display()))
}

fn replace_request(jvm: Residence, path: &Path) -> std::io::Result<()> {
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
        .and_then(|jvm| execute(jvm, command.ok_or_else(too_old)?))
        .err();
    file.set_len(0)?;
    file.rewind()?;
    file.write_all(&serde_json::to_vec(&Reply {
        version: VERSION,
        error,
        status: session::status(),
    })?)
}

fn execute(jvm: &'static Jvm, command: Command) -> Result<(), String> {
    match command {
        Command::Start { options } => start(
            jvm,
            Options::from_pairs(&options).map_err(|error| error.to_string())?,
        ),
        Command::Stop => session::stop(EndReason::Stopped),
        Command::Status => Ok(()),
        Command::Mark { .. } if !session::is_recording() => {
            Err("no recording is under way".to_owned())
        }
        Command::Mark { text } => hooks::marker(None, &text).ok_or_else(|| {
            "this recording takes no markers; its events lack the group marker".to_owned()
        }),
        Command::Snapshot { out, watch_ms } => {
            session::snapshot(jvm, &out, Duration::from_millis(watch_ms))
        }
    }
}

fn start(jvm: &'static Jvm, options: Options) -> Result<(), String> {
    session::Plan::new(options)?.start(jvm, true)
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
        files
            .last()
            .map_or("a file that has been deleted", String::as_str)
    )
}
