//! The files that a process has mapped, which tell what it is and whether our agent is in it.

use std::path::{Path, PathBuf};

/// One mapped file.
#[derive(Debug, PartialEq, Eq)]
pub struct Mapped {
    /// As the process sees it.
    pub path: PathBuf,
    pub deleted: bool,
}

/// The distinct files in `/proc/PID/maps`.
pub struct Maps(Vec<Mapped>);

impl Maps {
    /// `root` is where the process's root lies in our view, which is not `/` after a `chroot`.
    pub fn parse(text: &str, root: &Path) -> Self {
        let mut files = Vec::new();
        for shown in text
            .lines()
            .filter_map(|line| Some(&line[line.find('/')?..]))
        {
            let present = shown.strip_suffix(" (deleted)");
            let file = Mapped {
                path: within(root, Path::new(present.unwrap_or(shown))),
                deleted: present.is_some(),
            };
            if files.last() != Some(&file) {
                files.push(file);
            }
        }
        Self(files)
    }

    /// Of the files whose names start with `prefix`, the one at the highest address. Linux maps
    /// downwards, so that is mostly the first that was loaded.
    pub fn find(&self, prefix: &str) -> Option<&Mapped> {
        self.0
            .iter()
            .rfind(|file| name_starts_with(&file.path, prefix))
    }

    /// The file of the JVM's performance counters. A monitoring tool maps those of others too.
    pub fn perf_data(&self, inner_pid: u32) -> Option<&Path> {
        self.0.iter().map(|file| file.path.as_path()).find(|path| {
            path.ends_with(inner_pid.to_string())
                && path
                    .parent()
                    .is_some_and(|folder| name_starts_with(folder, "hsperfdata_"))
        })
    }
}

/// Turns a path that `/proc` shows to us into the one that a process under `root` would use.
pub fn within(root: &Path, shown: &Path) -> PathBuf {
    Path::new("/").join(shown.strip_prefix(root).unwrap_or(shown))
}

pub fn name_starts_with(path: &Path, prefix: &str) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAPS: &str = "\
7f00-7f01 rw-p 00000000 00:00 0 \n\
7f01-7f02 r--s 00000000 fe:00 11     /jail/tmp/hsperfdata_app/17\n\
7f02-7f03 rw-s 00000000 fe:00 12     /jail/tmp/hsperfdata_app/7\n\
7f03-7f04 r-xp 00000000 fe:00 13     /jail/my tools/libevtrace-2.so (deleted)\n\
7f04-7f05 rw-p 00000000 00:00 0      [stack]\n";

    #[test]
    fn a_deleted_library_keeps_the_path_that_the_process_knows() {
        let maps = Maps::parse(MAPS, Path::new("/jail"));
        let agent = maps.find("libevtrace").unwrap();
        assert_eq!(agent.path, Path::new("/my tools/libevtrace-2.so"));
        assert!(agent.deleted);
        assert_eq!(maps.find("libjvm.so"), None);
    }

    #[test]
    fn counters_of_other_jvms_are_passed_over() {
        let maps = Maps::parse(MAPS, Path::new("/"));
        assert_eq!(
            maps.perf_data(7),
            Some(Path::new("/jail/tmp/hsperfdata_app/7"))
        );
        assert_eq!(maps.perf_data(1), None);
    }
}
