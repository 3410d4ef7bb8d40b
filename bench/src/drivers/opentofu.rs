//! The workload as a project of OpenTofu and terraform-provider-aws.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use eksnodes_sim::Simulator;
use serde_json::json;

use super::running::Running;
use super::sandbox::Sandbox;
use crate::{procfs, workload};

const SAMPLE_EVERY: Duration = Duration::from_millis(200);

pub struct OpenTofu {
    installation: PathBuf,
    sandbox: Sandbox,
}

pub struct Cost {
    pub wall_time: Duration,
    /// The provider's alone, without `tofu`'s.
    pub peak_rss_mib: f64,
}

impl OpenTofu {
    pub fn init(installation: &Path, aws: &Simulator) -> Result<Self> {
        let project = Self { installation: installation.canonicalize()?, sandbox: Sandbox::on(aws)? };
        let resources = workload::names(workload::GROUPS).map(|name| workload::opentofu_resources(&name));
        let configuration = json!({
            "terraform": {"required_providers": {"aws": {"source": "mirror.invalid/hashicorp/aws"}}},
            "resource": Vec::from_iter(resources),
        });
        project.sandbox.write("main.tf.json", &configuration)?;
        project.run(&["init", "-plugin-dir", &project.installation.join("plugins").to_string_lossy()])?;
        Ok(project)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Cost> {
        let mut command = self.sandbox.command(self.installation.join("bin/tofu"));
        command.args(arguments).env("CHECKPOINT_DISABLE", "true");

        let running = Running::start(&mut command)?;
        let (tofu, mut peak_rss_mib) = (running.id(), 0.0);
        let waiting = thread::spawn(|| running.finish());
        while !waiting.is_finished() {
            let providers = procfs::children(tofu).filter_map(|child| procfs::peak_rss_mib(child).ok());
            peak_rss_mib = providers.fold(peak_rss_mib, f64::max);
            thread::sleep(SAMPLE_EVERY);
        }
        let wall_time = waiting.join().map_err(|_| anyhow!("the wait for tofu panicked"))??;
        Ok(Cost { wall_time, peak_rss_mib })
    }
}
