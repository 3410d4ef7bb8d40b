//! OpenTofu's figures. It takes minutes, so one run serves every row.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use eksnodes_sim::Simulator;

use crate::calls::Calls;
use crate::drivers::OpenTofu;
use crate::workload::{self, GROUPS};

pub struct Peer {
    pub apply: Duration,
    pub apply_calls: Calls,
    /// A plan with nothing to do. Unlike a preview, it refreshes.
    pub plan: Duration,
    pub plan_calls: Calls,
    pub peak_rss_mib: f64,
}

impl Peer {
    pub fn measure(installation: &Path) -> Result<Self> {
        eprintln!("Measuring: OpenTofu");
        let aws = Simulator::start(workload::instant_aws())?;
        let tofu = OpenTofu::init(installation, &aws)?;

        let apply = tofu.run(&["apply", "-auto-approve"])?;
        let apply_calls = Calls::take(&aws, GROUPS).polls_aside();
        workload::verify(&aws, GROUPS)?;
        let plan = tofu.run(&["plan", "-detailed-exitcode"])?;
        Ok(Self {
            apply: apply.wall_time,
            apply_calls,
            plan: plan.wall_time,
            plan_calls: Calls::take(&aws, GROUPS),
            peak_rss_mib: apply.peak_rss_mib.max(plan.peak_rss_mib),
        })
    }
}
