//! How long the process was held back by the processor quota of its cgroup, or of one around that.

use std::fs;
use std::path::{Path, PathBuf};

use evtrace_format::Nanos;

const ROOT: &str = "/sys/fs/cgroup";
/// A quota can be set, or the process moved, while it runs.
const SEARCH_INTERVAL: u64 = 5_000_000_000;

#[derive(Default)]
pub struct Throttling {
    /// Each cgroup with a quota, and its throttled time when last read.
    limited: Vec<(PathBuf, u64)>,
    next_search: Nanos,
}

impl Throttling {
    /// The throttled time since the last call, which the kernel sums over the processors.
    pub fn sum(&mut self, now: Nanos) -> u64 {
        let advance = |(folder, last): &mut (PathBuf, u64)| {
            let total = throttled_in(folder)?;
            Some(total.saturating_sub(std::mem::replace(last, total)))
        };
        let sum = self
            .limited
            .iter_mut()
            .filter_map(advance)
            .max()
            .unwrap_or(0);
        if now >= self.next_search {
            let own = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
            self.limited = limited(Path::new(ROOT), &own);
            self.next_search = Nanos(now.0 + SEARCH_INTERVAL);
        }
        sum
    }
}

/// The wall time of a throttled `sum`. Threads that run side by side are throttled together, and how
/// many they were follows from the time that they `used` or were denied in the `interval`.
pub fn wall_time(sum: u64, used: u64, interval: u64) -> u64 {
    let abreast = (sum + used) as f64 / interval.max(1) as f64;
    (sum as f64 / abreast.max(1.0)) as u64
}

/// The cgroups with a quota that `own`, the text of `/proc/self/cgroup`, puts the process in. In a
/// container the root is the container's cgroup, and the rest of the path may not exist.
fn limited(root: &Path, own: &str) -> Vec<(PathBuf, u64)> {
    let hierarchies = own.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let has_cpu = controllers.is_empty() || controllers.split(',').any(|name| name == "cpu");
        has_cpu.then(|| {
            (
                root.join(controllers),
                Path::new(path.trim_start_matches('/')),
            )
        })
    });
    let folders =
        hierarchies.flat_map(|(top, path)| path.ancestors().map(move |path| top.join(path)));
    let has_quota = |folder: &PathBuf| {
        let mut quotas = ["cpu.max", "cpu.cfs_quota_us"]
            .iter()
            .filter_map(|name| fs::read(folder.join(name)).ok());
        quotas.any(|quota| quota.first().is_some_and(u8::is_ascii_digit))
    };
    folders
        .filter(has_quota)
        .filter_map(|folder| throttled_in(&folder).map(|total| (folder, total)))
        .collect()
}

fn throttled_in(folder: &Path) -> Option<u64> {
    fs::read_to_string(folder.join("cpu.stat"))
        .ok()?
        .lines()
        .find_map(|line| {
            let (name, value) = line.split_once(' ')?;
            let unit = match name {
                "throttled_usec" => 1000,
                "throttled_time" => 1,
                _ => return None,
            };
            value.parse::<u64>().ok()?.checked_mul(unit)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn totals(own: &str, files: &[(&str, &str)]) -> Vec<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        limited(root.path(), own)
            .into_iter()
            .map(|(_, total)| total)
            .collect()
    }

    #[test]
    fn a_quota_is_found_around_the_own_cgroup() {
        let files = [
            ("pod/cpu.max", "50000 100000\n"),
            ("pod/cpu.stat", "nr_throttled 2\nthrottled_usec 7\n"),
            ("pod/app/cpu.max", "max 100000\n"),
            ("pod/app/cpu.stat", "throttled_usec 0\n"),
        ];
        assert_eq!(totals("0::/pod/app\n", &files), [7000]);
    }

    #[test]
    fn a_container_on_version_1_has_its_cgroup_at_the_root() {
        let files = [
            ("cpu,cpuacct/cpu.cfs_quota_us", "50000\n"),
            ("cpu,cpuacct/cpu.stat", "nr_periods 9\nthrottled_time 7\n"),
        ];
        assert_eq!(
            totals("4:cpuset:/docker/a\n3:cpu,cpuacct:/docker/a\n", &files),
            [7]
        );
    }

    #[test]
    fn threads_that_are_throttled_together_count_once() {
        // Four threads use a quota of 100 in 25, and wait out the other 75.
        assert_eq!(wall_time(300, 100, 100), 75);
        assert_eq!(wall_time(20, 10, 100), 20);
    }
}
