//! The schema that the SDKs are generated from, as Pulumi sees it.

use serde_json::Value;

use crate::harness::{Outcome, Run, Sandbox, toolchain};

fn pulumi(args: &[&str]) -> Outcome {
    let sandbox = Sandbox::new();
    Run::start(sandbox.command("pulumi").args(args)).finish().succeeded()
}

#[test]
fn pulumi_accepts_the_schema() {
    let outcome = pulumi(&["schema", "check", toolchain::built("schema.json").to_str().unwrap()]);
    assert!(!outcome.stderr.to_lowercase().contains("warning"), "{outcome}");
}

#[test]
fn the_plugin_serves_the_schema_of_the_sdks() {
    let bound_by_pulumi = |source: &str| -> Value { pulumi(&["package", "get-schema", source]).json() };
    let of_the_sdks = bound_by_pulumi(toolchain::built("schema.json").to_str().unwrap());
    assert_eq!(of_the_sdks["version"], toolchain::VERSION);
    assert_eq!(bound_by_pulumi(toolchain::PLUGIN), of_the_sdks);
}
