//! Where the programs that the tests run are found.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub const PLUGIN: &str = env!("CARGO_BIN_EXE_pulumi-resource-eksnodes");
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A path in the repository.
pub fn source(path: &str) -> PathBuf {
    // Read at run time, because clones that share a target directory also share this binary.
    let package = env::var_os("CARGO_MANIFEST_DIR").expect("run the tests with `make test-cli`");
    Path::new(&package).ancestors().nth(2).unwrap().join(path)
}

/// A path under `build/`, which must exist.
pub fn built(path: &str) -> PathBuf {
    let path = source("build").join(path);
    assert!(path.exists(), "{} is missing: run the tests with `make test-cli`", path.display());
    path
}

/// The simulator's binary, which cargo puts beside the plugin's.
pub fn simulator() -> PathBuf {
    let path = Path::new(PLUGIN).with_file_name("eksnodes-sim");
    assert!(path.exists(), "{} is missing: run the tests with `make test-cli`", path.display());
    path
}

/// `PATH` with a Pulumi CLI on it: the user's if there is one, as in the Makefile.
pub fn search_path() -> OsString {
    let mut folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    if !folders.iter().any(|folder| folder.join("pulumi").is_file()) {
        folders.insert(0, built("pulumi"));
    }
    env::join_paths(folders).unwrap()
}

pub fn search_path_with_oldest_cli() -> OsString {
    let others = search_path();
    env::join_paths([built("oldest-pulumi/bin")].into_iter().chain(env::split_paths(&others))).unwrap()
}
