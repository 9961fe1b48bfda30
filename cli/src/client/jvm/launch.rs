//! The options and the program that a JVM was launched with, from its arguments and environment.

use std::collections::VecDeque;
use std::mem;

/// Options of the `java` launcher whose value is the next argument.
const TAKE_A_VALUE: &[&str] = &[
    "-cp",
    "-classpath",
    "--class-path",
    "-p",
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-exports",
    "--add-opens",
    "--add-reads",
    "--patch-module",
    "--enable-native-access",
    "--source",
];

/// A bound on files of options that name one another.
const MAX_FILES: usize = 32;

/// What a launch asked of the JVM.
#[derive(Default)]
pub struct Launch {
    /// In the order in which the JVM applies them, so the last one wins.
    options: Vec<String>,
    /// The main class, jar, module or source file.
    pub program: Option<String>,
    /// A file of options that could not be read, so that some options are not known.
    pub unread_file: Option<String>,
}

impl Launch {
    /// Takes the content of `/proc/PID/cmdline` and `environ`, and a way to read files of options.
    pub fn parse(cmdline: &str, environ: &str, read: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name: &str| {
            let value = |entry| str::strip_prefix(entry, name)?.strip_prefix('=');
            words(environ.split('\0').find_map(value).unwrap_or_default())
        };
        let arguments = cmdline.split_terminator('\0').skip(1).map(str::to_owned);
        let mut launch = Self::default();
        launch.take(variable("JAVA_TOOL_OPTIONS"), &read);
        launch.take(
            variable("JDK_JAVA_OPTIONS")
                .into_iter()
                .chain(arguments)
                .collect(),
            &read,
        );
        launch.take(variable("_JAVA_OPTIONS"), &read);
        launch
    }

    /// The value of a boolean `-XX` flag, if it was given.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.options.iter().rev().find_map(|option| {
            match option.strip_prefix("-XX:")?.strip_suffix(name)? {
                "+" => Some(true),
                "-" => Some(false),
                _ => None,
            }
        })
    }

    /// The value of an `-XX` flag that takes one, if it was given.
    pub fn value(&self, name: &str) -> Option<&str> {
        let mut options = self.options.iter().rev();
        options.find_map(|option| {
            option
                .strip_prefix("-XX:")?
                .strip_prefix(name)?
                .strip_prefix('=')
        })
    }

    /// The libraries of the `-agentpath` options, as they were written.
    pub fn agent_paths(&self) -> impl Iterator<Item = &str> {
        self.options
            .iter()
            .filter_map(|option| option.strip_prefix("-agentpath:")?.split('=').next())
    }

    fn take(&mut self, mut ahead: VecDeque<String>, read: &impl Fn(&str) -> Option<String>) {
        let mut files = 0;
        while let Some(word) = ahead.pop_front() {
            if let Some((file, prefix)) = file_of_options(&word) {
                files += 1;
                let Some(text) = read(file).filter(|_| files <= MAX_FILES) else {
                    self.unread_file = Some(file.to_owned());
                    continue;
                };
                let lines = text
                    .lines()
                    .filter(|line| !line.trim_start().starts_with('#'));
                for option in lines.flat_map(words).rev() {
                    ahead.push_front(format!("{prefix}{option}"));
                }
            } else if TAKE_A_VALUE.contains(&word.as_str()) {
                ahead.pop_front();
            } else if word == "-Xrs" {
                self.options.push("-XX:+ReduceSignalUsage".to_owned());
            } else if let Some(option) = word.strip_prefix("-J") {
                ahead.push_front(option.to_owned());
            } else if let Some(module) = word.strip_prefix("--module=") {
                self.program = Some(module.to_owned());
                return;
            } else if word.starts_with('-') {
                self.options.push(word);
            } else {
                self.program.get_or_insert(word);
                // The rest is the program's, except that a tool such as javac takes -J anywhere.
                ahead.retain(|word| word.starts_with("-J-"));
            }
        }
    }
}

/// The file that `word` names, and what its words lack to be options.
fn file_of_options(word: &str) -> Option<(&str, &'static str)> {
    [
        ("@", ""),
        ("-XX:VMOptionsFile=", ""),
        ("-XX:Flags=", "-XX:"),
    ]
    .into_iter()
    .find_map(|(option, prefix)| Some((word.strip_prefix(option)?, prefix)))
}

/// Splits at white space outside quotes, as the JVM does.
fn words(text: &str) -> VecDeque<String> {
    let (mut words, mut word, mut quote) = (VecDeque::new(), String::new(), None);
    for character in text.chars() {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (None, _) if character.is_whitespace() => words.push_back(mem::take(&mut word)),
            _ if quote == Some(character) => quote = None,
            _ => word.push(character),
        }
    }
    words.push_back(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    const DISABLE: &str = "DisableAttachMechanism";

    fn launch(arguments: &str, environ: &str) -> Launch {
        Launch::parse(&arguments.replace(' ', "\0"), environ, |file| match file {
            "args" => Some("# -Xrs\n-cp \"my lib\"\n-XX:Flags=flags shop.Main".to_owned()),
            "flags" => Some(format!("+{DISABLE}")),
            "loop" => Some("@loop".to_owned()),
            _ => None,
        })
    }

    #[test]
    fn arguments_of_the_program_are_no_options() {
        let launch = launch("java -cp lib -jar app.jar -Xrs", "");
        assert_eq!(launch.program.as_deref(), Some("app.jar"));
        assert_eq!(launch.flag("ReduceSignalUsage"), None);
    }

    #[test]
    fn the_source_that_the_jvm_reads_last_wins() {
        let first = format!("JAVA_TOOL_OPTIONS=-Xrs '-XX:+{DISABLE}'\0");
        let arguments = format!("java -XX:-{DISABLE} Main");
        assert_eq!(launch("java Main", &first).flag(DISABLE), Some(true));
        assert_eq!(
            launch("java Main", &first).flag("ReduceSignalUsage"),
            Some(true)
        );
        assert_eq!(launch(&arguments, &first).flag(DISABLE), Some(false));
        let last = format!("_JAVA_OPTIONS=-XX:+{DISABLE}");
        assert_eq!(launch(&arguments, &last).flag(DISABLE), Some(true));
    }

    #[test]
    fn files_of_options_are_read() {
        let launch = launch("java @args", "");
        assert_eq!(launch.flag(DISABLE), Some(true));
        assert_eq!(launch.flag("ReduceSignalUsage"), None);
        assert_eq!(launch.program.as_deref(), Some("shop.Main"));
        assert_eq!(launch.unread_file, None);
    }

    #[test]
    fn a_missing_or_endless_file_is_noted() {
        for file in ["gone", "loop"] {
            let launch = launch(&format!("java @{file} Main"), "");
            assert_eq!(launch.unread_file.as_deref(), Some(file));
        }
    }

    #[test]
    fn tools_pass_options_on_with_j() {
        assert_eq!(
            launch("javac A.java -J-Xrs", "").flag("ReduceSignalUsage"),
            Some(true)
        );
    }
}
