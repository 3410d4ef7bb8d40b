//! The simulator's sandbox, as the home folder of a program that calls that simulator.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use eksnodes_sim::Simulator;
use serde_json::Value;

pub struct Sandbox {
    inner: eksnodes_sim::Sandbox,
    endpoint: String,
}

impl Sandbox {
    pub fn on(aws: &Simulator) -> Result<Self> {
        Ok(Self { inner: eksnodes_sim::Sandbox::new()?, endpoint: aws.endpoint().into() })
    }

    pub fn path(&self) -> &Path {
        self.inner.path()
    }

    pub fn write(&self, name: &str, content: &Value) -> Result<()> {
        Ok(fs::write(self.path().join(name), format!("{content:#}"))?)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.inner.command(program);
        command.env("AWS_ENDPOINT_URL", &self.endpoint).env("HOME", self.path()).stdin(Stdio::null());
        command
    }
}
