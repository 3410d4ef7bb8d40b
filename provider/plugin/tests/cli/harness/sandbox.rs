//! The simulator's sandbox, with the tools that make has built.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::toolchain;

const TOOL_SETTINGS: [(&str, &str); 4] = [
    ("GOPROXY", "off"),
    // Otherwise Go would compile the SDK again for each sandbox.
    ("GOFLAGS", "-trimpath"),
    // `make lint` checks the types once, instead of at every run.
    ("PULUMI_NODEJS_TRANSPILE_ONLY", "true"),
    // The tests start the CLI hundreds of times, for a second or two each.
    ("GOGC", "800"),
];

pub struct Sandbox {
    inner: eksnodes_sim::Sandbox,
    search_path: OsString,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::searching(toolchain::search_path())
    }

    /// A sandbox in which `pulumi` is the oldest CLI that is supported.
    pub fn with_oldest_cli() -> Self {
        Self::searching(toolchain::search_path_with_oldest_cli())
    }

    fn searching(search_path: OsString) -> Self {
        Self { inner: eksnodes_sim::Sandbox::new().unwrap(), search_path }
    }

    /// A folder in the sandbox, made on first use.
    pub fn folder(&self, name: &str) -> PathBuf {
        let path = self.inner.path().join(name);
        fs::create_dir_all(&path).unwrap();
        path
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.inner.command(program);
        command.envs(TOOL_SETTINGS).env("PATH", &self.search_path);
        command
    }
}
