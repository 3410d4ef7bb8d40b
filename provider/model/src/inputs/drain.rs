//! Moving pods off nodes before those end.

use std::collections::BTreeSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::words::{fold, listed, words};

/// Outranks every other source of the mode, since only it reaches each Delete.
pub const DRAIN_VARIABLE: &str = "EKSNODES_DRAIN";
const DEFAULT_STALL_SECONDS: u32 = 600;
const DEFAULT_SOAK_SECONDS: u32 = 60;
const DEFAULT_JOB_SECONDS: u32 = 3600;

words! {
    /// What happens when pods cannot be moved off nodes that are about to end.
    DrainMode {
        /// Move every pod that can move, warn of the rest, and end the nodes.
        BestEffort = "BestEffort",
        /// Fail, and end no node.
        Required = "Required",
        /// Never call Kubernetes. EKS removes nodes without honouring disruption budgets.
        Off = "Off",
    }
}

words! {
    /// A risk that the forecast can find, the worst first.
    Finding {
        /// A workload will have no room.
        Stranded = "Stranded",
        /// A budget allows no eviction, or a pod asks to finish.
        Blocked = "Blocked",
        /// A workload's only Ready pod moves, a pod will not come back, or a DaemonSet loses its nodes.
        Downtime = "Downtime",
        /// The cluster, or something that the forecast needs from it, could not be read.
        Unavailable = "Unavailable",
    }
}

/// A set of findings that can be copied, as [`Drain`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "BTreeSet<Finding>", into = "BTreeSet<Finding>")]
pub struct Findings(u8);

impl Findings {
    pub fn has(self, finding: Finding) -> bool {
        self.0 & (1 << finding as u8) != 0
    }
}

impl From<BTreeSet<Finding>> for Findings {
    fn from(findings: BTreeSet<Finding>) -> Self {
        Self(findings.into_iter().map(|finding| 1 << finding as u8).sum())
    }
}

impl From<Findings> for BTreeSet<Finding> {
    fn from(findings: Findings) -> Self {
        Finding::ALL.iter().copied().filter(|finding| findings.has(*finding)).collect()
    }
}

/// How pods are evicted before a replacement, a removal or a lower size ends their nodes, and how they are
/// checked after that and after a roll.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Drain {
    /// What happens when Kubernetes cannot be reached, the drain stalls, or a workload has no room or does not come
    /// back. Defaults to `Required`. The environment variable `EKSNODES_DRAIN` overrides it.
    pub mode: Option<DrainMode>,
    /// How long a drain may go without a pod moving before it counts as stalled. Defaults to 600.
    #[schemars(range(min = 1, max = 86400))]
    pub stall_timeout_seconds: Option<u32>,
    /// How long moved workloads must stay back before their old nodes end, or before a roll counts as done.
    /// Load balancers get the same time to let go of drained nodes. Defaults to 60.
    #[schemars(range(min = 0, max = 86400))]
    pub soak_seconds: Option<u32>,
    /// How long to wait for jobs that are annotated not to be evicted, before their nodes are drained or
    /// rolled. Defaults to 3600.
    #[schemars(range(min = 0, max = 86400))]
    pub job_timeout_seconds: Option<u32>,
    /// The findings of the forecast that fail a preview. By default they only warn.
    #[schemars(with = "Option<BTreeSet<Finding>>")]
    pub fail_preview_on: Option<Findings>,
}

impl Drain {
    /// However it is spelt.
    pub(crate) fn mode_named(word: &str) -> Option<DrainMode> {
        DrainMode::ALL.iter().copied().find(|mode| fold(mode.as_str()) == fold(word))
    }

    /// From the value of [`DRAIN_VARIABLE`].
    pub fn from_variable(value: &str) -> Result<Self, String> {
        let mode = Self::mode_named(value);
        if mode.is_none() && !value.trim().is_empty() {
            let modes = listed(DrainMode::ALL, "or");
            return Err(format!("{DRAIN_VARIABLE}: \"{value}\" is not a drain mode. Use {modes}."));
        }
        Ok(Self { mode, ..Self::default() })
    }

    /// With what is unset here taken from `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            mode: self.mode.or(fallback.mode),
            stall_timeout_seconds: self.stall_timeout_seconds.or(fallback.stall_timeout_seconds),
            soak_seconds: self.soak_seconds.or(fallback.soak_seconds),
            job_timeout_seconds: self.job_timeout_seconds.or(fallback.job_timeout_seconds),
            fail_preview_on: self.fail_preview_on.or(fallback.fail_preview_on),
        }
    }

    /// What a deployment goes by, with the defaults filled in so that nothing else has a say.
    pub fn spelt_out(self) -> Self {
        Self { fail_preview_on: None, ..self }.or(Self {
            mode: Some(self.mode()),
            stall_timeout_seconds: Some(DEFAULT_STALL_SECONDS),
            soak_seconds: Some(DEFAULT_SOAK_SECONDS),
            job_timeout_seconds: Some(DEFAULT_JOB_SECONDS),
            fail_preview_on: None,
        })
    }

    pub fn mode(self) -> DrainMode {
        self.mode.unwrap_or(DrainMode::Required)
    }

    pub fn stall_timeout(self) -> Duration {
        Duration::from_secs(self.stall_timeout_seconds.unwrap_or(DEFAULT_STALL_SECONDS).into())
    }

    pub fn soak(self) -> Duration {
        Duration::from_secs(self.soak_seconds.unwrap_or(DEFAULT_SOAK_SECONDS).into())
    }

    pub fn job_timeout(self) -> Duration {
        Duration::from_secs(self.job_timeout_seconds.unwrap_or(DEFAULT_JOB_SECONDS).into())
    }
}
