//! The thread that serves the `evtrace` command, whatever the JVM thinks of attaching.
//!
//! It sleeps in a read of a nameless pipe. The JVM does not know it, since an exiting JVM waits for
//! its threads in native code.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeWriter, Read};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::thread;

use evtrace_control::messages::Pipe;

use crate::fault::{Site, fenced};

/// A pipe whose requests wait until it is served.
pub struct Listener {
    pub pipe: Pipe,
    requests: File,
    /// Without a writer, the pipe would end after each command.
    _writer: PipeWriter,
}

impl Listener {
    pub fn open() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        // A clone is never numbered 0, 1 or 2, which an application would use even if they were closed.
        let requests = File::from(OwnedFd::from(reader.try_clone()?));
        Ok(Self {
            pipe: Pipe {
                descriptor: requests.as_raw_fd(),
                inode: requests.metadata()?.ino(),
            },
            requests,
            _writer: writer.try_clone()?,
        })
    }

    /// From now on `answer` is given the path of each request.
    pub fn serve(self, answer: impl Fn(&Path) + Send + 'static) -> io::Result<()> {
        let listen = move || {
            // The pipe ends only if the application closes it, and then its numbers are not ours.
            let listener = ManuallyDrop::new(self);
            let mut requests = BufReader::new(&listener.requests);
            loop {
                let (mut next, mut path) =
                    ((&mut requests).take(Pipe::LONGEST_PATH as u64), Vec::new());
                if !matches!(next.read_until(0, &mut path), Ok(1..)) {
                    return;
                }
                fenced(Site::Control, || {
                    answer(Path::new(OsStr::from_bytes(path.strip_suffix(&[0])?)));
                    Some(())
                });
            }
        };
        let builder = thread::Builder::new().name("evtrace-listen".to_owned());
        builder.spawn(listen).map(drop)
    }
}
