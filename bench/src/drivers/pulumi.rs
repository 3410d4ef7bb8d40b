//! The workload as a stack under the Pulumi CLI.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use eksnodes_sim::Simulator;
use serde_json::{Map, json};

use super::running::Running;
use super::sandbox::Sandbox;
use crate::workload;

pub struct Pulumi(Sandbox);

impl Pulumi {
    /// An empty stack, with `provider` installed as eksnodes. The program is in YAML, whose host
    /// has no interpreter to start that would pad the floor.
    pub fn init(provider: &Path, aws: &Simulator) -> Result<Self> {
        let declare = |name: String| {
            let resource =
                json!({"type": "eksnodes:ManagedNodeGroup", "properties": workload::inputs(&name)});
            (name, resource)
        };
        let resources: Map<_, _> = workload::names(workload::GROUPS).map(declare).collect();
        let stack = Self(Sandbox::on(aws)?);
        stack.0.write("Pulumi.yaml", &json!({"name": "bench", "runtime": "yaml", "resources": resources}))?;

        let provider = provider.to_str().context("the provider's path is not UTF-8")?;
        stack.run(&[
            "plugin",
            "install",
            "resource",
            "eksnodes",
            env!("CARGO_PKG_VERSION"),
            "--file",
            provider,
        ])?;
        stack.run(&["stack", "init", "bench"])?;
        Ok(stack)
    }

    pub fn version() -> Result<String> {
        let output = eksnodes_sim::Sandbox::new()?.command("pulumi").arg("version").output()?;
        Ok(String::from_utf8(output.stdout)?.trim().into())
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Duration> {
        Running::start(self.0.command("pulumi").args(arguments))?.finish()
    }
}
