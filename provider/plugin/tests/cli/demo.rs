//! The script behind `make demo`.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use crate::harness::toolchain::{self, PLUGIN, VERSION};
use crate::harness::{Outcome, Run, Sandbox};

struct Demo {
    run: Run,
    all_processes_ended: Receiver<()>,
    sandbox: Sandbox,
}

impl Demo {
    fn start(plugin: &str) -> Self {
        let sandbox = Sandbox::new();
        // Every process that the demo starts inherits this pipe, which ends when the last one does.
        let pipe = sandbox.folder("pipe").join("held-by-the-demo");
        Run::start(sandbox.command("mkfifo").arg(&pipe)).finish().succeeded();
        let run = Run::start(
            sandbox
                .command("bash")
                .args(["-c", r#"exec "$@" 9>"$0""#])
                .args([&pipe, &toolchain::source("scripts/demo"), &toolchain::built("examples/python")])
                .args([plugin, VERSION])
                .arg(toolchain::simulator())
                // A user's own settings, which the demo must neither use nor write to.
                .env("HOME", sandbox.folder("home"))
                .env("AWS_PROFILE", "does-not-exist"),
        );
        Self { run, all_processes_ended: notice_end_of(pipe), sandbox }
    }

    /// Waits for the script, and asserts that it left no process and no file.
    #[track_caller]
    fn finish_cleanly(self) -> Outcome {
        let outcome = self.run.finish();
        let ended = self.all_processes_ended.recv_timeout(Duration::from_secs(5));
        assert!(ended.is_ok(), "a process outlived {outcome}");
        for name in ["home", "pulumi-home", "state", "tmp"] {
            let left = entries(&self.sandbox.folder(name));
            assert!(left.is_empty(), "{left:?} left by {outcome}");
        }
        outcome
    }
}

fn notice_end_of(pipe: PathBuf) -> Receiver<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        File::open(pipe).unwrap().read_to_end(&mut Vec::new()).unwrap();
        sender.send(())
    });
    receiver
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn shows_the_disks_after_each_step() {
    let outcome = Demo::start(PLUGIN).finish_cleanly().succeeded();

    let listings = outcome.stdout.split("$ eksnodes-sim nodes").skip(1);
    let nodes_with = |listing: &str, disk| listing.split("\n===").next().unwrap().matches(disk).count();
    let disks: Vec<_> =
        listings.map(|listing| (nodes_with(listing, "50 GiB"), nodes_with(listing, "100 GiB"))).collect();
    assert_eq!(disks, [(2, 0), (0, 2), (0, 0)], "{outcome}");
    let mut warnings = outcome.stdout.split("warning: ").skip(1);
    assert!(warnings.all(|warning| warning.starts_with("rolls 2 nodes")), "{outcome}");
}

#[test]
fn cleans_up_after_a_failure() {
    Demo::start("/no/such/plugin").finish_cleanly().failed().printed("/no/such/plugin");
}

#[test]
fn cleans_up_after_ctrl_c() {
    let mut demo = Demo::start(PLUGIN);
    demo.run.wait_for_output("workers creating");
    demo.run.signal("INT");

    let outcome = demo.finish_cleanly().failed();
    assert!(!outcome.stdout.contains("=== 2."), "the demo went on: {outcome}");
}
