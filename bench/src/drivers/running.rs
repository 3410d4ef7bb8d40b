//! A command that is being timed.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub struct Running {
    command_line: String,
    child: Child,
    started: Instant,
}

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        let (command_line, started) = (format!("{command:?}"), Instant::now());
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        Ok(Self {
            child: child.with_context(|| format!("cannot start {command_line}"))?,
            command_line,
            started,
        })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits for it to succeed, and gives its wall time.
    pub fn finish(self) -> Result<Duration> {
        let output = self.child.wait_with_output()?;
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(output.status.success(), "{} failed:\n{stdout}{stderr}", self.command_line);
        Ok(self.started.elapsed())
    }
}
