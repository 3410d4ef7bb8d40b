//! Child processes that can be watched and signalled, and that never outlive their test.

use std::fmt;
use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::Descendant;

/// Generous, since a Go program may have to be compiled on a busy machine.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(600);
const TIME_TO_STOP: Duration = Duration::from_secs(15);

/// A running command, in a process group of its own.
pub struct Run {
    command_line: String,
    child: Child,
    // Files and not pipes: a process that the command leaves behind would hold a pipe open.
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Run {
    pub fn start(command: &mut Command) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let command_line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let stdout = NamedTempFile::new().unwrap();
        let stderr = NamedTempFile::new().unwrap();
        let child = command
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("`{command_line}` did not start: {error}"));
        Self { command_line, child, stdout, stderr }
    }

    /// Waits until `text` is on the command's standard output, and returns all of that so far.
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) -> String {
        poll(TIME_LIMIT, || self.has_ended() || read(&self.stdout).contains(text));
        let stdout = read(&self.stdout);
        assert!(stdout.contains(text), "{text:?} never appeared in {}", self.outcome());
        stdout
    }

    /// Signals the whole process group, as a terminal does: `"INT"` is Ctrl-C.
    pub fn signal(&mut self, name: &str) {
        // Once the command has ended, its id may belong to another process.
        if !self.has_ended() {
            let kill = format!("kill -s {name} -- -{}", self.child.id());
            Command::new("bash").args(["-c", &kill]).status().unwrap();
        }
    }

    /// The processes that the command has started, and theirs.
    #[track_caller]
    pub fn descendants(&mut self) -> Vec<Descendant> {
        assert!(!self.has_ended(), "too late to look into {}", self.outcome());
        Descendant::all_of(self.child.id())
    }

    /// Waits for the command to end, with whatever status.
    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        assert!(poll(TIME_LIMIT, || self.has_ended()), "timed out waiting for {}", self.outcome());
        self.outcome()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    fn outcome(&mut self) -> Outcome {
        Outcome {
            command_line: self.command_line.clone(),
            status: self.child.try_wait().unwrap(),
            stdout: read(&self.stdout),
            stderr: read(&self.stderr),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // Gently first: Pulumi's plugins are in other process groups, and only it can stop them.
        for signal in ["TERM", "KILL"] {
            self.signal(signal);
            poll(TIME_TO_STOP, || self.has_ended());
        }
    }
}

/// What a command printed, and how it ended.
pub struct Outcome {
    command_line: String,
    status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.is_success(), "expected success from {self}");
        self
    }

    #[track_caller]
    pub fn failed(self) -> Self {
        assert!(!self.is_success(), "expected a failure from {self}");
        self
    }

    /// Asserts that `text` is on standard output or standard error.
    #[track_caller]
    pub fn printed(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "expected {text:?} from {self}");
        self
    }

    #[track_caller]
    pub fn never_printed(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "unexpected {text:?} from {self}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("no JSON ({error}) from {self}"))
    }

    fn is_success(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command_line, status, stdout, stderr } = self;
        let status = status.map_or("still running".to_owned(), |status| status.to_string());
        write!(f, "`{command_line}` ({status})\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

/// Whether `condition` came true within `limit`.
pub(super) fn poll(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        sleep(Duration::from_millis(25));
    }
    true
}
