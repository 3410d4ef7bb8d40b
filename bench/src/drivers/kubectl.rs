//! kubectl, as the cluster's administrator.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use eksnodes_sim::{ControlPlane, Simulator};

use super::running::Running;
use super::sandbox::Sandbox;

pub struct Kubectl {
    program: PathBuf,
    kubeconfig: PathBuf,
    sandbox: Sandbox,
}

impl Kubectl {
    /// It has run once, so its binary and its cache of the API's resources are warm.
    pub fn warmed_up(bin: &Path, kubernetes: &ControlPlane, aws: &Simulator) -> Result<Self> {
        let program = bin.canonicalize()?.join("kubectl");
        let kubectl = Self { program, kubeconfig: kubernetes.kubeconfig(), sandbox: Sandbox::on(aws)? };
        kubectl.run(&["get", "nodes"])?;
        Ok(kubectl)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Duration> {
        let mut command = self.sandbox.command(&self.program);
        Running::start(command.env("KUBECONFIG", &self.kubeconfig).args(arguments))?.finish()
    }
}
