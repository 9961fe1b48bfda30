//! The user that a process runs as, and acting as that user.

use std::{fs, io, thread};

use rustix::process::{Gid, Uid, getegid, geteuid};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};

/// Effective ids, as our user namespace sees them.
#[derive(Clone)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

impl User {
    /// Whether we run as this user.
    pub fn is_us(&self) -> bool {
        geteuid().as_raw() == self.uid
    }

    /// Does `work` with this user's rights, if we are root, and otherwise with our own.
    ///
    /// That makes files that the JVM accepts, passes the check of its attach socket, and keeps a
    /// planted path from reaching anything that the user could not reach alone. Linux keeps ids per
    /// thread, so a thread of its own leaves the rest of the command as it was.
    pub fn act<T: Send>(&self, work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        if !geteuid().is_root() || (self.is_us() && getegid().as_raw() == self.gid) {
            return work();
        }
        let switched = || {
            let groups: Vec<Gid> = self.groups.iter().map(|&id| Gid::from_raw(id)).collect();
            set_thread_groups(&groups)?;
            set_thread_res_gid(None, Gid::from_raw(self.gid), None)?;
            set_thread_res_uid(None, Uid::from_raw(self.uid), None)?;
            work()
        };
        thread::scope(|scope| scope.spawn(switched).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// The name in /etc/passwd, or else the number.
    pub fn name(&self) -> String {
        let uid = self.uid.to_string();
        let passwd = fs::read_to_string("/etc/passwd").unwrap_or_default();
        let name = passwd.lines().find_map(|line| {
            let mut fields = line.split(':');
            let name = fields.next()?;
            (fields.nth(1)? == uid).then(|| name.to_owned())
        });
        name.unwrap_or(uid)
    }
}
