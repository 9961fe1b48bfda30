//! Safepoints and monitor inflation, from whichever source this JDK has.

use std::sync::Mutex;

use evtrace_control::options::{Group, Holders, Options};
use evtrace_format::Nanos;
use evtrace_hotspot::vm_log::{LogFile, Parser, PollingPage, Record};
use jni_bridge::{Jni, Jvmti, Vm};

use super::diagnostic::Commands;
use super::queue::{Queue, VmEvent};
use super::{locked, now};
use crate::fault::{self, Site, fenced};
use crate::jvm::Capabilities;
use crate::mechanisms::Mechanisms;

enum Source {
    Log {
        file: LogFile,
        parser: Parser,
        commands: Commands,
    },
    PollingPage(PollingPage),
}

/// The lock is never held during a call into the JVM.
#[derive(Default)]
pub(super) struct Safepoints(Mutex<Option<Source>>);

impl Safepoints {
    pub fn start(
        &self,
        jni: Jni<'_>,
        jvmti: Jvmti,
        options: &Options,
        capabilities: Capabilities,
        mechanisms: &mut Mechanisms,
    ) {
        // One log serves both, so it must be known beforehand which of them will start.
        let wants = |group, name| options.groups.has(group) && !fault::check_fails(name);
        let safepoints = wants(Group::Safepoint, "safepoints");
        let inflation = wants(Group::Inflation, "inflation");
        let has_log = capabilities.has_unified_log;
        let source = if has_log && (safepoints || inflation) {
            open_log(jni, jvmti, safepoints, inflation)
        } else if safepoints {
            watch_polling_page(options.holders)
        } else {
            Err(String::new())
        };
        let outcome = source.map(|source| *locked(&self.0) = Some(source));

        if options.groups.has(Group::Safepoint) {
            let blind_to = "safepoints other than collections";
            mechanisms.start("safepoints", blind_to, || outcome.clone());
        }
        if options.groups.has(Group::Inflation) {
            mechanisms.start("inflation", "the inflation of monitors", || match has_log {
                true => outcome,
                false => Err("the JVM logs inflation only from JDK 11 on".to_owned()),
            });
        }
    }

    /// Queues what has happened since the last call.
    pub fn read(&self, queue: &Queue) {
        if let Some(source) = &mut *locked(&self.0) {
            source.read(queue);
        }
    }

    pub fn stop(&self, jni: Jni<'_>, queue: &Queue) {
        let Some(mut source) = locked(&self.0).take() else {
            return;
        };
        let trouble = match &source {
            Source::Log { file, commands, .. } => {
                let outcome = commands.run(jni, &file.stop_command());
                let is_trouble = |reason: &String| !LogFile::is_harmless(reason);
                outcome.err().filter(is_trouble).map(|reason| {
                    format!("The JVM's safepoint log could not be turned off: {reason}.")
                })
            }
            Source::PollingPage(page) => page.is_displaced().then(|| {
                "Another tool replaced the safepoint hook, so safepoints may be missing.".to_owned()
            }),
        };
        source.read(queue);
        if let Some(text) = trouble {
            queue.push(now(), VmEvent::Notice(text));
        }
    }
}

impl Source {
    fn read(&mut self, queue: &Queue) {
        let push = |record| match record {
            Record::Safepoint {
                operation,
                operations,
                begin_ns,
                end_ns,
            } => {
                queue.push(
                    Nanos(begin_ns),
                    VmEvent::Safepoint {
                        operation,
                        operations,
                        end: Nanos(end_ns),
                    },
                );
            }
            Record::Inflate { class, time_ns } => {
                queue.push(Nanos(time_ns), VmEvent::Inflate(java_name(class)))
            }
            Record::Deflate { class, time_ns } => {
                queue.push(Nanos(time_ns), VmEvent::Deflate(java_name(class)))
            }
        };
        match self {
            Self::Log { file, parser, .. } => {
                // What could not be read is still there the next time.
                let _ = file.read_new(|bytes| parser.feed(bytes, push));
            }
            Self::PollingPage(page) => queue.count_dropped(page.drain(push)),
        }
    }
}

fn open_log(
    jni: Jni<'_>,
    jvmti: Jvmti,
    safepoints: bool,
    inflation: bool,
) -> Result<Source, String> {
    let commands = Commands::find(jvmti)?;
    let file =
        LogFile::create().map_err(|error| format!("no memory file for the JVM's log: {error}"))?;
    commands.run(jni, &file.start_command(safepoints, inflation))?;
    Ok(Source::Log {
        file,
        parser: Parser::default(),
        commands,
    })
}

fn watch_polling_page(holders: Holders) -> Result<Source, String> {
    if holders == Holders::Safe {
        return Err("on JDK 8 they need an import hook, which holders=safe forbids".to_owned());
    }
    let fence = |body: &mut dyn FnMut()| {
        fenced(Site::Safepoint, || {
            body();
            Some(())
        });
    };
    let vm = Vm::known().ok_or("the JVM is not known")?;
    // SAFETY: the address is in libjvm, and the JVM never unloads an agent that has started.
    let page = unsafe { PollingPage::watch(vm.code_address(), fence) };
    page.map(Source::PollingPage)
        .map_err(|error| error.to_string())
}

/// The log has `[I` and `[La.B;` where the rest of the trace has `int[]` and `a.B[]`.
fn java_name(class: String) -> String {
    if class.starts_with('[') {
        jni_bridge::java_name(&class.replace('.', "/"))
    } else {
        class
    }
}
