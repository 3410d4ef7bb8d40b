//! The units in a scratch root, as systemd's own parser reads them.

use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::process::Command;

use super::root::Root;
use super::tools::stdout;

/// `env`, ready to run one of systemd's programs.
fn with_libraries(root: &Root) -> Command {
    let libraries = ["usr/lib/{}/systemd", "usr/lib/{}", "lib/{}"]
        .map(|folder| format!("/checkers/debian/{}", folder.replace("{}", &format!("{ARCH}-linux-gnu"))));
    let mut command = root.command("env");
    command.arg(format!("LD_LIBRARY_PATH={}", libraries.join(":")));
    command
}

fn verify(root: &Root, units: &[&str], log_level: &str) -> Command {
    let mut command = with_libraries(root);
    command.arg(format!("SYSTEMD_LOG_LEVEL={log_level}"));
    command.arg("SYSTEMD_UNIT_PATH=/etc/systemd/system:/usr/lib/systemd/system");
    command.args([
        "/checkers/debian/usr/bin/systemd-analyze",
        "verify",
        "--man=no",
        "--recursive-errors=yes",
    ]);
    command.arg("--").args(units);
    command
}

/// What systemd has against starting these units. An ordering cycle that it can break is only a warning.
pub fn complaints(root: &Root, units: &[&str]) -> String {
    let output = verify(root, units, "notice").output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success() || !complaints.is_empty(), "{output:?}");
    complaints
}

/// The units that systemd gives a job to when it is asked to start `unit`.
pub fn start_transaction(root: &Root, unit: &str) -> BTreeSet<String> {
    let log = verify(root, &[unit], "debug").output().unwrap().stderr;
    let job = |line: &str| Some(line.split_once("Installed new job ")?.1.split_once("/start")?.0.to_owned());
    let jobs: BTreeSet<String> = String::from_utf8_lossy(&log).lines().filter_map(job).collect();
    assert!(jobs.contains(unit), "{}", String::from_utf8_lossy(&log));
    jobs
}

/// An `EnvironmentFile`'s assignments. This generator is the one way to reach systemd's parser offline.
fn read_environment_file(root: &Root, path: &str) -> Vec<String> {
    let generator = "usr/lib/systemd/user-environment-generators/30-systemd-environment-d-generator";
    root.write("/run/environment.d/unit.conf", root.bytes(path));
    shlex::split(&stdout(with_libraries(root).arg(format!("/checkers/debian/{generator}")))).unwrap()
}

/// A unit with its drop-ins, in the words of systemd's debugging dump.
#[derive(Debug)]
pub struct Unit(String);

impl Unit {
    #[track_caller]
    pub fn load(root: &Root, name: &str) -> Self {
        assert_eq!(complaints(root, &[name]), "");
        Self(stdout(&mut verify(root, &[name], "debug")))
    }

    /// Every value of a setting. A value may span lines, so it ends only at the next indented one.
    pub fn all(&self, setting: &str) -> Vec<&str> {
        let entries = self.0.split("\n\t\t").map(|entry| entry.trim_start_matches('\t'));
        entries.filter_map(|entry| entry.strip_prefix(setting)?.strip_prefix(": ")).collect()
    }

    /// The units named by a dependency such as `After`, whichever of the two declared it.
    pub fn related(&self, dependency: &str) -> BTreeSet<&str> {
        self.all(dependency).iter().filter_map(|entry| entry.split(' ').next()).collect()
    }

    /// As `NAME=value`.
    pub fn environment(&self, root: &Root) -> Vec<String> {
        let from_files =
            self.all("EnvironmentFile").into_iter().flat_map(|path| read_environment_file(root, path));
        self.all("Environment").into_iter().map(String::from).chain(from_files).collect()
    }

    /// Runs the unit's commands with its environment, and says whether all succeeded.
    pub fn run(&self, root: &Root) -> bool {
        let commands = self.all("Command Line");
        assert!(!commands.is_empty(), "{self:?}");
        commands.iter().all(|line| {
            // systemd would expand these only when it starts the command.
            assert!(!line.contains(['$', '\\']), "these tests cannot expand {line}");
            let mut command = root.command("env");
            let output = command.args(self.environment(root)).args(["bash", "-c", line]).output().unwrap();
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
            output.status.success()
        })
    }
}
