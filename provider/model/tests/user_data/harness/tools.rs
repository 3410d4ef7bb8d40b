//! The checkers that `make` installs, and the readers that are safe to run outside a scratch root.

use std::env;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use serde::de::DeserializeOwned;
use serde_json::json;

fn package() -> PathBuf {
    // Read at run time, because clones that share a target directory also share this binary.
    env::var_os("CARGO_MANIFEST_DIR").expect("run the tests with `make test-user-data`").into()
}

/// A path under `build/`, which must exist.
pub fn built(path: &str) -> PathBuf {
    let path = package().ancestors().nth(2).unwrap().join("build").join(path);
    assert!(path.exists(), "{} is missing: run the tests with `make test-user-data`", path.display());
    path
}

/// What a command that must succeed prints.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}\n{stderr}", output.status);
    stdout.into_owned()
}

/// Each document as one of the functions in `readers.py` reads it.
#[track_caller]
pub fn read_all<T: DeserializeOwned>(reader: &str, documents: &[impl AsRef<str>]) -> Vec<T> {
    let documents: Vec<&str> = documents.iter().map(AsRef::as_ref).collect();
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(json!(documents).to_string().as_bytes()).unwrap();
    input.rewind().unwrap();
    let answer = stdout(
        Command::new(built("python/bin/python"))
            .arg(package().join("tests/user_data/harness/readers.py"))
            .arg(reader)
            .env("PYTHONPATH", built("checkers/debian/usr/lib/python3/dist-packages"))
            .stdin(input),
    );
    serde_json::from_str(&answer).unwrap()
}
