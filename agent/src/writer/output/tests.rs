use std::ffi::CString;
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use tempfile::{TempDir, tempdir};

use super::*;

const TRACE: &[u8] = b"EVTRACE\0 and so on";

fn open(folder: &TempDir, options: &str) -> Result<Output, OutputError> {
    Output::open(&Options::parse(&format!("out={}/{options}", folder.path().display())).unwrap())
}

fn listing(folder: &TempDir) -> Vec<String> {
    let entries = folder.path().read_dir().unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn placeholders_are_filled_in() {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(86_400 + 3661);
    assert_eq!(
        names::expand("%p/%t-%%p-%x%", 42, time),
        "42/19700102T010101Z-%p-%x%"
    );
}

#[test]
fn an_empty_file_is_taken_and_made_private() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("t.bin");
    fs::write(&path, "").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
    assert_eq!(
        open(&folder, "t.bin").unwrap().files(),
        std::slice::from_ref(&path)
    );
    let found = path.metadata().unwrap();
    assert_eq!(
        (found.len(), found.permissions().mode() & 0o777),
        (0, 0o600)
    );
}

#[test]
fn a_live_recording_keeps_its_file_even_after_closing_it() {
    let folder = tempdir().unwrap();
    let mut first = open(&folder, "t.bin").unwrap();
    first.take_file().write_all(TRACE).unwrap();
    drop(open(&folder, "t.bin").unwrap());
    drop(open(&folder, "t.bin").unwrap());
    let pid = std::process::id();
    assert_eq!(
        listing(&folder),
        [
            format!("t-{pid}-2.bin"),
            format!("t-{pid}.bin"),
            "t.bin".into()
        ]
    );
    assert_eq!(fs::read(first.current_path()).unwrap(), TRACE);
}

#[test]
fn a_path_that_cannot_be_written_is_named_with_the_cause() {
    let folder = tempdir().unwrap();
    let precious = folder.path().join("precious");
    fs::write(&precious, "keep").unwrap();
    symlink(&precious, folder.path().join("link")).unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    for (name, cause) in [
        ("link", "symbolic link"),
        ("precious", "no evtrace trace"),
        ("precious/t.bin", "Not a directory"),
        ("sub", "is a folder"),
    ] {
        let message = open(&folder, name).unwrap_err().to_string();
        assert!(
            message.contains(folder.path().join(name).to_str().unwrap()),
            "{message}"
        );
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(fs::read(precious).unwrap(), b"keep");
}

#[test]
fn a_pipe_without_a_reader_opens_at_once_and_is_left_as_it_is() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("pipe");
    let name = CString::new(path.to_str().unwrap()).unwrap();
    // SAFETY: `name` is a C string.
    assert_eq!(unsafe { libc::mkfifo(name.as_ptr(), 0o700) }, 0);
    let mut output = open(&folder, "pipe").unwrap();
    let mut reader = File::open(&path).unwrap();
    output.take_file().write_all(TRACE).unwrap();
    let mut read = Vec::new();
    reader.read_to_end(&mut read).unwrap();
    assert_eq!(read, TRACE);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert!(
        open(&folder, "pipe,roll=1m")
            .unwrap_err()
            .to_string()
            .contains("cannot be rolled")
    );
}

#[test]
fn a_file_is_full_before_another_chunk_could_pass_maxsize() {
    let folder = tempdir().unwrap();
    let output = open(&folder, "t.bin,maxsize=64k").unwrap();
    assert_eq!(output.after_flush(48 << 10), Room::Enough);
    assert_eq!(
        output.after_flush((64 << 10) - output.chunk_limit() as u64),
        Room::Full
    );
}

#[test]
fn rolling_drops_the_oldest_files_and_still_keeps_other_jvms_off() {
    let folder = tempdir().unwrap();
    let mut output = open(&folder, "t.bin,roll=10k,maxsize=30k").unwrap();
    assert_eq!(output.after_flush(10 << 10), Room::Roll);
    for _ in 0..4 {
        output
            .lock
            .as_ref()
            .unwrap()
            .set_len((10 << 10) - END_RESERVE)
            .unwrap();
        output.roll().unwrap();
        output.make_room(10 << 10).unwrap();
    }
    assert_eq!(
        listing(&folder),
        ["t.000002.bin", "t.000003.bin", "t.000004.bin"]
    );
    assert_eq!(
        output.files(),
        listing(&folder)
            .iter()
            .map(|name| folder.path().join(name))
            .collect::<Vec<_>>()
    );
    let other = open(&folder, "t.bin,roll=10k").unwrap();
    assert!(
        other
            .current_path()
            .ends_with(format!("t-{}.000000.bin", std::process::id()))
    );
}

#[test]
fn rolling_goes_on_after_the_files_of_earlier_runs() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("t.000007.bin"), TRACE).unwrap();
    fs::write(folder.path().join("t.000008.bin"), "").unwrap();
    let mut output = open(&folder, "t.bin,roll=1m").unwrap();
    assert!(output.current_path().ends_with("t.000008.bin"));
    fs::write(folder.path().join("t.000009.bin"), "no trace").unwrap();
    output.roll().unwrap();
    assert!(output.current_path().ends_with("t.000010.bin"));
    assert_eq!(listing(&folder).len(), 4);
}

#[test]
fn maxsize_deletes_only_traces_of_its_own_name_and_the_oldest_first() {
    let folder = tempdir().unwrap();
    let trace = [TRACE, &[0; 10_000]].concat();
    let names = [
        "t.bin.1",
        "u.bin",
        "t.bin.7",
        "t.000003.bin",
        "t.bin.2",
        "t.bin",
    ];
    for (name, age) in names.into_iter().zip(0..) {
        let mut file = File::create(folder.path().join(name)).unwrap();
        file.write_all(&trace[usize::from(name == "t.bin.1")..])
            .unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age))
            .unwrap();
    }
    let mut output = open(&folder, "t.bin,maxsize=48k").unwrap();
    output.make_room(8000).unwrap();
    assert_eq!(listing(&folder).len(), 7);
    output.make_room(20_000).unwrap();
    assert_eq!(
        listing(&folder),
        ["t.bin", "t.bin.1", "t.bin.2", "t.bin.8", "u.bin"]
    );
}

#[test]
fn maxsize_spares_a_recording_that_is_under_way() {
    let folder = tempdir().unwrap();
    let mut rolling = open(&folder, "t.bin,roll=1m").unwrap();
    rolling.take_file().write_all(TRACE).unwrap();
    rolling.roll().unwrap().write_all(TRACE).unwrap();
    open(&folder, "t.bin,maxsize=1k")
        .unwrap()
        .make_room(1 << 10)
        .unwrap();
    assert_eq!(listing(&folder), ["t.000000.bin", "t.000001.bin", "t.bin"]);
}
