//! A temporary folder, and an environment that knows nothing of the user's AWS or Pulumi set-up.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use eksnodes_sim::seed;
use tempfile::TempDir;

use super::toolchain;

const ENVIRONMENT: [(&str, &str); 17] = [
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
    // Otherwise a copy of the plugin on PATH would be tested instead of this build.
    ("PULUMI_IGNORE_AMBIENT_PLUGINS", "true"),
    ("NO_PROXY", "127.0.0.1"),
    ("no_proxy", "127.0.0.1"),
    ("GOPROXY", "off"),
    // Otherwise Go would compile the SDK again for each sandbox.
    ("GOFLAGS", "-trimpath"),
    // `make lint` checks the types once, instead of at every run.
    ("PULUMI_NODEJS_TRANSPILE_ONLY", "true"),
    // The tests start the CLI hundreds of times, for a second or two each.
    ("GOGC", "800"),
];

pub struct Sandbox {
    root: TempDir,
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
        Self { root: TempDir::with_prefix("eksnodes-").unwrap(), search_path }
    }

    /// A folder in the sandbox, made on first use.
    pub fn folder(&self, name: &str) -> PathBuf {
        let path = self.root.path().join(name);
        fs::create_dir_all(&path).unwrap();
        path
    }

    /// A command with dummy AWS keys, a private `PULUMI_HOME` and a file backend.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if ["AWS_", "EKSNODES_", "PULUMI_", "TF_"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command
            .current_dir(&self.root)
            .envs(ENVIRONMENT)
            .env("PATH", &self.search_path)
            .env("TMPDIR", self.folder("tmp"))
            .env("PULUMI_HOME", self.folder("pulumi-home"))
            .env("PULUMI_BACKEND_URL", format!("file://{}", self.folder("state").display()));
        command
    }
}
