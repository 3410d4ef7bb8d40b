//! Moving pods off nodes before those end.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::words::{fold, listed, words};

/// Outranks every other source of the mode, since only it reaches each Delete.
pub const DRAIN_VARIABLE: &str = "EKSNODES_DRAIN";
const DEFAULT_STALL_SECONDS: u32 = 600;

words! {
    /// What happens when pods cannot be moved off nodes that are about to end.
    DrainMode {
        /// Warn, and let EKS remove the nodes with their pods.
        BestEffort = "BestEffort",
        /// Fail, and end no node.
        Required = "Required",
        /// Never call Kubernetes. EKS removes nodes without honouring disruption budgets.
        Off = "Off",
    }
}

/// How pods are evicted before a replacement, a removal or a lower size ends their nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Drain {
    /// What happens when Kubernetes cannot be reached, or the drain stalls. Defaults to `BestEffort`.
    /// The environment variable `EKSNODES_DRAIN` overrides it.
    pub mode: Option<DrainMode>,
    /// How long a drain may go without a pod moving before it counts as stalled. Defaults to 600.
    #[schemars(range(min = 1, max = 86400))]
    pub stall_timeout_seconds: Option<u32>,
}

impl Drain {
    /// From the value of [`DRAIN_VARIABLE`].
    pub fn from_variable(value: &str) -> Result<Self, String> {
        let mode = DrainMode::ALL.iter().copied().find(|mode| fold(mode.as_str()) == fold(value));
        if mode.is_none() && !value.trim().is_empty() {
            let modes = listed(DrainMode::ALL, "or");
            return Err(format!("{DRAIN_VARIABLE}: \"{value}\" is not a drain mode. Use {modes}."));
        }
        Ok(Self { mode, stall_timeout_seconds: None })
    }

    /// With what is unset here taken from `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            mode: self.mode.or(fallback.mode),
            stall_timeout_seconds: self.stall_timeout_seconds.or(fallback.stall_timeout_seconds),
        }
    }

    pub fn mode(self) -> DrainMode {
        self.mode.unwrap_or(DrainMode::BestEffort)
    }

    pub fn stall_timeout(self) -> Duration {
        Duration::from_secs(self.stall_timeout_seconds.unwrap_or(DEFAULT_STALL_SECONDS).into())
    }
}
