//! A temporary home folder, and an environment that leads nowhere but to the simulator.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::Result;
use eksnodes_sim::Simulator;
use serde_json::Value;
use tempfile::TempDir;

pub struct Sandbox {
    home: TempDir,
    aws: [(&'static str, String); 5],
}

impl Sandbox {
    pub fn on(aws: &Simulator) -> Result<Self> {
        Ok(Self { home: TempDir::with_prefix("eksnodes-bench-")?, aws: aws.env() })
    }

    pub fn path(&self) -> &Path {
        self.home.path()
    }

    pub fn write(&self, name: &str, content: &Value) -> Result<()> {
        Ok(fs::write(self.path().join(name), format!("{content:#}"))?)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path())
            .env_clear()
            .envs(self.aws.clone())
            .envs(["HOME", "TMPDIR"].map(|name| (name, self.path())))
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .stdin(Stdio::null());
        command
    }
}
