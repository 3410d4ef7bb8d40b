//! `tools/cached.py`, through which clones share the tools that make fetches.

use std::fs;

use crate::harness::{Outcome, Run, Sandbox, toolchain};

/// Counts its runs, and fails halfway if the input says so.
const COMMAND: &str = r#"echo >> ../runs; cp input "$out"; ! grep -q broken input"#;

fn make_tool(sandbox: &Sandbox, clone: &str, input: &str) -> Outcome {
    fs::write(sandbox.folder(clone).join("input"), input).unwrap();
    let mut command = sandbox.command(toolchain::built("python/bin/python"));
    command.current_dir(sandbox.folder(clone)).env("XDG_CACHE_HOME", sandbox.folder("cache"));
    Run::start(command.arg(toolchain::source("tools/cached.py")).args(["tool", COMMAND, "input"])).finish()
}

fn read(sandbox: &Sandbox, path: &str) -> String {
    fs::read_to_string(sandbox.folder(".").join(path)).unwrap()
}

#[test]
fn a_tool_is_built_once_for_each_input() {
    let sandbox = Sandbox::new();
    make_tool(&sandbox, "first", "old").succeeded();
    make_tool(&sandbox, "second", "old").succeeded();
    assert_eq!([read(&sandbox, "runs"), read(&sandbox, "second/tool/input")], ["\n", "old"]);

    make_tool(&sandbox, "second", "new").succeeded();
    assert_eq!([read(&sandbox, "first/tool/input"), read(&sandbox, "second/tool/input")], ["old", "new"]);
}

#[test]
fn a_failed_build_is_not_kept() {
    let sandbox = Sandbox::new();
    make_tool(&sandbox, "clone", "broken").failed();
    make_tool(&sandbox, "clone", "broken").failed();
    assert_eq!(read(&sandbox, "runs"), "\n\n");
    assert!(!sandbox.folder("clone").join("tool").exists());
}
