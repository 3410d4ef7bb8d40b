//! How nodes are replaced and repaired.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::words::words;

words! {
    /// What a change does to running nodes, from least to most.
    Disruption {
        /// No node is taken away.
        InPlace = "InPlace",
        /// EKS replaces the nodes a few at a time, honouring disruption budgets. Lowering the
        /// number of nodes counts as this too.
        Roll = "Roll",
        /// A new group comes up, and then the old one is deleted.
        Replace = "Replace",
        /// The old group is deleted before the new one is made, as under a fixed name.
        Outage = "Outage",
    }
}

words! {
    /// How an edit that needs new nodes gets them.
    RollStrategy {
        /// EKS replaces the group's nodes a few at a time.
        Rolling = "Rolling",
        /// A new group comes up beside the old one. If pods fail on it, they are moved back.
        BlueGreen = "BlueGreen",
    }
}

words! {
    /// The order in which a roll adds and removes nodes.
    UpdateStrategy {
        /// New nodes come up before old ones go.
        Default = "DEFAULT",
        /// Old nodes go first, so that no spare capacity is needed.
        Minimal = "MINIMAL",
    }
}

/// How fast nodes are replaced during a roll.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpdateConfig {
    /// How many nodes are replaced at a time. Set this or `maxUnavailablePercentage`, not both.
    #[schemars(range(min = 1, max = 100), extend("x-default" = 1))]
    pub max_unavailable: Option<i32>,
    /// What share of the nodes is replaced at a time. Set this or `maxUnavailable`, not both.
    #[schemars(range(min = 1, max = 100))]
    pub max_unavailable_percentage: Option<i32>,
    /// The order in which nodes are added and removed.
    #[schemars(extend("x-default" = "DEFAULT"))]
    pub update_strategy: Option<UpdateStrategy>,
}

impl UpdateConfig {
    /// With the defaults filled in: EKS refuses a strategy that comes without a maximum.
    pub fn spelt_out(&self) -> Self {
        Self {
            max_unavailable: self.max_unavailable.or(self.max_unavailable_percentage.is_none().then_some(1)),
            max_unavailable_percentage: self.max_unavailable_percentage,
            update_strategy: self.update_strategy.or(Some(UpdateStrategy::Default)),
        }
    }

    /// How many of `nodes` a roll takes out at once.
    pub fn batch(&self, nodes: i32) -> i32 {
        let share = self.max_unavailable_percentage.map(|percent| nodes.saturating_mul(percent) / 100);
        share.or(self.max_unavailable).unwrap_or(1).min(nodes).clamp(1, 100)
    }
}

words! {
    /// What EKS does about an unhealthy node.
    RepairAction {
        /// Replace the instance.
        Replace = "Replace",
        /// Reboot the instance.
        Reboot = "Reboot",
        /// Leave it alone.
        NoAction = "NoAction",
    }
}

/// Automatic repair of unhealthy nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeRepairConfig {
    /// Whether EKS repairs nodes.
    #[schemars(extend("x-default" = false))]
    pub enabled: Option<bool>,
    /// Repairs stop above this many unhealthy nodes. Set this or the percentage, not both.
    #[schemars(range(min = 1))]
    pub max_unhealthy_node_threshold_count: Option<i32>,
    /// Repairs stop above this share of unhealthy nodes. Set this or the count, not both.
    #[schemars(range(min = 1, max = 100))]
    pub max_unhealthy_node_threshold_percentage: Option<i32>,
    /// How many nodes are repaired at a time. Set this or the percentage, not both.
    #[schemars(range(min = 1))]
    pub max_parallel_nodes_repaired_count: Option<i32>,
    /// What share of the unhealthy nodes is repaired at a time. Set this or the count, not both.
    #[schemars(range(min = 1, max = 100))]
    pub max_parallel_nodes_repaired_percentage: Option<i32>,
    /// Other actions or waits than EKS's own, for particular conditions.
    #[schemars(extend("uniqueItems" = true))]
    pub node_repair_config_overrides: Option<Vec<NodeRepairOverride>>,
}

impl NodeRepairConfig {
    /// In the one form that all its equals share.
    pub fn spelt_out(&self) -> Self {
        if self.enabled != Some(true) {
            return Self { enabled: Some(false), ..Self::default() };
        }
        let mut overrides = self.node_repair_config_overrides.clone().unwrap_or_default();
        overrides.sort();
        overrides.dedup();
        Self { node_repair_config_overrides: (!overrides.is_empty()).then_some(overrides), ..self.clone() }
    }
}

/// The repair for one condition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeRepairOverride {
    /// The condition that the node monitoring agent reports, such as `AcceleratedHardwareReady`.
    pub node_monitoring_condition: String,
    /// The reason that it gives.
    pub node_unhealthy_reason: String,
    /// How many minutes to wait before the repair.
    #[schemars(range(min = 1))]
    pub min_repair_wait_time_mins: i32,
    /// What to do.
    pub repair_action: RepairAction,
}
