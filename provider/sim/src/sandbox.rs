//! A temporary folder, and an environment that knows nothing of the user's AWS or Pulumi set-up.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use tempfile::TempDir;

use crate::seed;

const CLEARED_PREFIXES: [&str; 4] = ["AWS_", "EKSNODES_", "PULUMI_", "TF_"];
const ENVIRONMENT: [(&str, &str); 13] = [
    ("AWS_REGION", seed::REGION),
    ("AWS_ACCESS_KEY_ID", seed::ACCESS_KEY),
    ("AWS_SECRET_ACCESS_KEY", seed::SECRET_KEY),
    ("AWS_CONFIG_FILE", "/dev/null"),
    ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("PULUMI_CONFIG_PASSPHRASE", "test"),
    ("PULUMI_SKIP_UPDATE_CHECK", "true"),
    ("PULUMI_DISABLE_REGISTRY_RESOLVE", "true"),
    ("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true"),
    // Otherwise a copy of the plugin on PATH would run instead of the one that was installed.
    ("PULUMI_IGNORE_AMBIENT_PLUGINS", "true"),
    ("NO_PROXY", "127.0.0.1"),
    ("no_proxy", "127.0.0.1"),
];

/// A place to run the simulator's clients in. It is deleted when it is dropped.
pub struct Sandbox(TempDir);

impl Sandbox {
    /// Makes the folder.
    pub fn new() -> io::Result<Self> {
        let root = TempDir::with_prefix("eksnodes-")?;
        for name in ["tmp", "pulumi-home", "state"] {
            fs::create_dir(root.path().join(name))?;
        }
        Ok(Self(root))
    }

    /// Where its commands start.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// A command with dummy AWS keys, a private `PULUMI_HOME` and a file backend. It has no endpoint yet.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if CLEARED_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.path())
            .envs(ENVIRONMENT)
            .env("TMPDIR", self.folder("tmp"))
            .env("PULUMI_HOME", self.folder("pulumi-home"))
            .env("PULUMI_BACKEND_URL", format!("file://{}", self.folder("state").display()));
        command
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }
}
