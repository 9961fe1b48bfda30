//! Recognizes a command whose JVM dumps a class archive. Such a JVM refuses every native agent, and
//! exits before the application starts.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

use crate::output::say;

const DUMPING: [&str; 3] = [
    "-XX:ArchiveClassesAtExit=",
    "-XX:+RecordDynamicDumpInfo",
    "-Xshare:dump",
];
/// With this a JVM dumps only if its archive is missing or out of date.
const MAYBE_DUMPING: &str = "-XX:+AutoCreateSharedArchive";
/// The variables from which a JVM takes further options.
const VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
const HELP: &str =
    "help: leave the option out for this run, or start the JVM as usual and use `evtrace attach`";

#[derive(Debug, PartialEq)]
enum Dump {
    Certain(&'static str),
    Possible(&'static str),
}

/// Fails if the command is sure to start such a JVM, and warns if it may.
pub fn check(command: &[OsString]) -> Result<()> {
    let words: Vec<String> = command
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let inherited: Vec<String> = VARIABLES.iter().flat_map(env::var).collect();
    match find(&words, &inherited.join(" ")) {
        Some(Dump::Certain(option)) => bail!(
            "with {} the JVM dumps a class archive, and so refuses any native agent and exits\n{HELP}",
            option.trim_end_matches('=')
        ),
        Some(Dump::Possible(option)) => say(&format!(
            "warning: a JVM that dumps a class archive, as {} can make it, refuses any native agent and exits\n{HELP}",
            option.trim_end_matches('=')
        )),
        None => {}
    }
    Ok(())
}

fn find(words: &[String], inherited: &str) -> Option<Dump> {
    let (program, arguments) = words.split_first()?;
    let is_java = Path::new(program).ends_with("java");
    let mut options = jvm_options(arguments).chain(inherited.split_whitespace());
    let certain = options.find_map(|word| {
        DUMPING
            .into_iter()
            .find(|option| is_java && word.starts_with(option))
    });
    let is_mentioned = |option: &&str| {
        inherited.contains(option) || arguments.iter().any(|word| word.contains(option))
    };
    let possible = || {
        DUMPING
            .into_iter()
            .chain([MAYBE_DUMPING])
            .find(is_mentioned)
    };
    certain
        .map(Dump::Certain)
        .or_else(|| possible().map(Dump::Possible))
}

/// The arguments of `java` before its main class, jar or module. It may stop early, but never late.
fn jvm_options(arguments: &[String]) -> impl Iterator<Item = &str> {
    const WITH_A_PATH: [&str; 5] = ["-cp", "-classpath", "--class-path", "-p", "--module-path"];
    let mut previous = "";
    arguments
        .iter()
        .map(String::as_str)
        .take_while(move |&word| {
            let is_path = WITH_A_PATH.contains(&std::mem::replace(&mut previous, word));
            is_path || word.starts_with('-') && !word.starts_with("--module=")
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dump_is_certain_only_for_an_option_that_java_itself_gets() {
        let (certain, possible) = (
            Some(Dump::Certain("-Xshare:dump")),
            Some(Dump::Possible("-Xshare:dump")),
        );
        for (command, inherited, expected) in [
            ("/jdk/bin/java -cp a.jar -Xshare:dump Main", "", &certain),
            ("java -jar a.jar", "-Xmx1g -Xshare:dump", &certain),
            ("java -jar a.jar -Xshare:dump", "", &possible),
            ("mvn test -DargLine=-Xshare:dump", "", &possible),
            (
                "java -XX:+AutoCreateSharedArchive Main",
                "",
                &Some(Dump::Possible(MAYBE_DUMPING)),
            ),
            (
                "java -Xshare:on -XX:SharedArchiveFile=a.jsa Main",
                "",
                &None,
            ),
        ] {
            let words: Vec<_> = command.split(' ').map(str::to_owned).collect();
            assert_eq!(&find(&words, inherited), expected, "{command}");
        }
    }
}
