//! The folder in which a JVM keeps its attach socket and its counters: `/tmp`, whatever
//! `java.io.tmpdir` says, or that of `-XX:AltTempDir`.

use std::path::PathBuf;

use super::Jvm;

const FLAG: &str = "AltTempDir";
const MAX_LIBJVM_BYTES: u64 = 1 << 30;
/// The room for a path in a socket's address, less its closing zero.
const LONGEST_SOCKET_PATH: usize = 107;

impl Jvm {
    /// Its temporary folder, as it sees it. Its counters show where that is; without them, its
    /// options do.
    pub fn temporary_path(&self) -> PathBuf {
        let of_counters = || {
            self.perf_data()?;
            let maps = self.maps().ok()?;
            Some(
                maps.perf_data(self.inner_pid)?
                    .parent()?
                    .parent()?
                    .to_owned(),
            )
        };
        of_counters()
            .or_else(|| self.chosen_folder())
            .unwrap_or_else(|| "/tmp".into())
    }

    /// Whether the path of its attach socket would be too long, so that it could only complain.
    pub(super) fn has_no_room_for_socket(&self) -> bool {
        // The JVM binds it under this name, and then renames it.
        let socket = |folder: PathBuf| format!("{}/{}.tmp", folder.display(), self.socket_name());
        self.chosen_folder()
            .is_some_and(|folder| socket(folder).len() > LONGEST_SOCKET_PATH)
    }

    /// The JVM ignores a relative path, and takes any other, even if nothing is there.
    fn chosen_folder(&self) -> Option<PathBuf> {
        let folder = PathBuf::from(self.launch().value(FLAG)?);
        (folder.is_absolute() && self.knows_the_flag() != Some(false)).then_some(folder)
    }

    /// With `-XX:+IgnoreUnrecognizedVMOptions`, any JVM can be given it.
    fn knows_the_flag(&self) -> Option<bool> {
        let maps = self.maps().ok()?;
        let libjvm = self
            .root
            .read(&maps.find("libjvm.so")?.path, MAX_LIBJVM_BYTES)
            .ok()?;
        Some(
            libjvm
                .split(|&byte| byte == 0)
                .any(|text| text.ends_with(FLAG.as_bytes())),
        )
    }
}
