//! A scratch root: the only place where rendered scripts run.
//!
//! Under bubblewrap it has no network, its own processes, and of this machine only `/usr`, read-only
//! and off `PATH`. A script finds a few ordinary programs and whatever stand-ins a test puts there.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::tools::{built, stdout};

const PROGRAMS: &str = "base64 basename bash cat chmod cp cut dirname env grep gunzip gzip head install ln \
    mkdir mktemp mv sed seq tail tee touch tr";

/// Records its arguments and environment, and fails as often as `/fail/NAME` has lines.
const STAND_IN: &str = r#"#!/bin/bash
name=${0##*/}
{ printf '%s\0' "$(($# + 1))" "$name" "$@"; env -0; printf '\0'; } >> /calls
if [[ -s /fail/$name ]]; then sed -i 1d "/fail/$name"; exit 1; fi
if [[ -f /answers/$name ]]; then cat "/answers/$name"; fi
"#;

pub struct Root(TempDir);

/// One run of a stand-in.
#[derive(Debug)]
pub struct Call {
    /// The program's name, then its arguments.
    pub words: Vec<String>,
    environment: Vec<String>,
}

impl Call {
    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|other| other == word)
    }

    /// The word after each use of `option`.
    pub fn values(&self, option: &str) -> Vec<&str> {
        self.words.windows(2).filter(|pair| pair[0] == option).map(|pair| pair[1].as_str()).collect()
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
    }
}

impl Root {
    pub fn new() -> Self {
        let root = Self(TempDir::new().unwrap());
        for folder in ["/usr/bin", "/etc/systemd/system", "/run", "/tmp", "/var/lib"] {
            fs::create_dir_all(root.path(folder)).unwrap();
        }
        for (link, target) in [("/bin", "usr/bin"), ("/lib", "/host/lib"), ("/lib64", "/host/lib64")] {
            symlink(target, root.path(link)).unwrap();
        }
        for program in PROGRAMS.split_whitespace() {
            symlink(format!("/host/bin/{program}"), root.path("/usr/bin").join(program)).unwrap();
        }
        for program in ["awk", "jq", "python3", "xz"] {
            symlink(format!("/checkers/conda/bin/{program}"), root.path("/usr/bin").join(program)).unwrap();
        }
        // As on Amazon Linux.
        symlink("bash", root.path("/usr/bin/sh")).unwrap();
        root.write("/etc/passwd", "root:x:0:0::/tmp:/bin/bash\n");
        root.write("/calls", "");
        root
    }

    /// Where a path inside the root is on this machine.
    pub fn path(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(inside.as_ref().strip_prefix("/").unwrap())
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn write_program(&self, path: &str, content: impl AsRef<[u8]>) {
        self.write(path, content);
        fs::set_permissions(self.path(path), Permissions::from_mode(0o700)).unwrap();
    }

    #[track_caller]
    pub fn bytes(&self, path: &str) -> Vec<u8> {
        let bytes = fs::read(self.path(path));
        assert!(bytes.is_ok(), "{path:?} is not among {:#?}", self.files());
        bytes.unwrap()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    pub fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.path(path)).unwrap().permissions().mode() & 0o7777
    }

    /// Every regular file, in order.
    pub fn files(&self) -> Vec<String> {
        let (mut files, mut folders) = (Vec::new(), vec![PathBuf::from("/")]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.path(&folder)).unwrap().map(Result::unwrap) {
                let (path, kind) = (folder.join(entry.file_name()), entry.file_type().unwrap());
                if kind.is_dir() {
                    folders.push(path);
                } else if kind.is_file() {
                    files.push(path.to_str().unwrap().to_owned());
                }
            }
        }
        files.sort();
        files
    }

    pub fn stand_in(&self, path: &str) {
        self.write_program(path, STAND_IN);
    }

    /// Makes `rm` move files to `/removed`, where a script's temporary files can be checked.
    pub fn keep_removed_files(&self) {
        fs::create_dir(self.path("/removed")).unwrap();
        self.write_program("/usr/bin/rm", "#!/bin/bash\nmv \"${@: -1}\" /removed/\n");
    }

    pub fn answer(&self, stand_in: &str, output: &str) {
        self.write(&format!("/answers/{stand_in}"), output);
    }

    pub fn fail(&self, stand_in: &str, times: usize) {
        self.write(&format!("/fail/{stand_in}"), "\n".repeat(times));
    }

    /// The calls to stand-ins since this was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        let log = self.read("/calls");
        self.write("/calls", "");
        let mut fields = log.split_terminator('\0').map(str::to_owned);
        let mut calls = Vec::new();
        while let Some(count) = fields.next() {
            let words = fields.by_ref().take(count.parse().unwrap()).collect();
            let environment = fields.by_ref().take_while(|entry| !entry.is_empty()).collect();
            calls.push(Call { words, environment });
        }
        calls
    }

    #[track_caller]
    pub fn shellcheck(&self, scripts: &[impl AsRef<Path>]) {
        let mut command = Command::new(built("python/bin/shellcheck"));
        command.args(["--norc", "--external-sources", "--source-path"]).arg(self.0.path());
        stdout(command.args(scripts.iter().map(|script| self.path(script))));
    }

    /// Runs `program` inside the root, for at most two minutes.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(built("checkers/conda/bin/bwrap"));
        command.env_clear().env("PATH", "/usr/bin").env("HOME", "/tmp");
        command.args(["--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--cap-drop", "ALL"]);
        command.args(["--die-with-parent", "--new-session", "--bind"]).arg(self.0.path()).arg("/");
        command.args(["--ro-bind", "/usr", "/host", "--ro-bind"]).arg(built("checkers")).arg("/checkers");
        command.args(["--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc", "--chdir", "/"]);
        command.args(["/host/bin/timeout", "120", program]);
        command
    }
}
