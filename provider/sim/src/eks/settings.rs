//! The small structures of a node group's configuration, each with its limits.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::catalog::Family;
use crate::error::code::{INVALID_PARAMETER, OVER_QUOTA};
use crate::error::{Result, ensure};
use crate::node::Blueprint;

const MAX_NODES: i32 = 450;
const POSITIVE: RangeInclusive<i32> = 1..=i32::MAX;

fn check_range(name: &str, value: Option<i32>, range: RangeInclusive<i32>) -> Result<()> {
    ensure!(
        value.is_none_or(|value| range.contains(&value)),
        INVALID_PARAMETER,
        "{name} must be in {range:?}"
    );
    Ok(())
}

pub(super) fn check_word(name: &str, value: Option<&str>, words: &[&str]) -> Result<()> {
    ensure!(
        value.is_none_or(|value| words.contains(&value)),
        INVALID_PARAMETER,
        "{name} must be one of {words:?}"
    );
    Ok(())
}

/// A limit that can be a count or a percentage, but not both.
fn check_limit(name: &str, count: Option<i32>, most: i32, percentage: Option<i32>) -> Result<()> {
    ensure!(
        count.is_none() || percentage.is_none(),
        INVALID_PARAMETER,
        "{name} is both a count and a percentage"
    );
    check_range(name, count, 1..=most)?;
    check_range(name, percentage, 1..=100)
}

/// The bounds and desired size of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scaling {
    pub min_size: i32,
    pub max_size: i32,
    pub desired_size: i32,
}

impl Default for Scaling {
    fn default() -> Self {
        Self { min_size: 1, max_size: 2, desired_size: 2 }
    }
}

impl Scaling {
    pub(super) fn check(self) -> Result<()> {
        let Self { min_size: min, max_size: max, desired_size: desired } = self;
        check_range("minSize", Some(min), 0..=i32::MAX)?;
        check_range("maxSize", Some(max), POSITIVE)?;
        ensure!(
            min <= desired,
            INVALID_PARAMETER,
            "Minimum size {min} is greater than desired size {desired}"
        );
        ensure!(
            desired <= max,
            INVALID_PARAMETER,
            "Desired size {desired} is greater than maximum size {max}"
        );
        ensure!(max <= MAX_NODES, OVER_QUOTA, "A node group can have at most {MAX_NODES} nodes");
        Ok(())
    }
}

/// SSH or RDP access to a group without a launch template.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RemoteAccess {
    pub ec2_ssh_key: Option<String>,
    pub source_security_groups: Option<Vec<String>>,
}

/// How a roll proceeds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdateConfig {
    pub max_unavailable: Option<i32>,
    pub max_unavailable_percentage: Option<i32>,
    pub update_strategy: Option<String>,
}

impl Default for UpdateConfig {
    fn default() -> Self {
        Self { max_unavailable: Some(1), max_unavailable_percentage: None, update_strategy: None }
    }
}

impl UpdateConfig {
    pub(super) fn check(&self) -> Result<()> {
        let (count, percentage) = (self.max_unavailable, self.max_unavailable_percentage);
        ensure!(
            count.or(percentage).is_some(),
            INVALID_PARAMETER,
            "updateConfig needs one of its two maxima"
        );
        check_limit("maxUnavailable", count, 100, percentage)?;
        check_word("updateStrategy", self.update_strategy.as_deref(), &["DEFAULT", "MINIMAL"])
    }
}

/// Automatic repair of unhealthy nodes. It is stored and checked; model nodes never fall ill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RepairConfig {
    pub enabled: Option<bool>,
    pub max_unhealthy_node_threshold_count: Option<i32>,
    pub max_unhealthy_node_threshold_percentage: Option<i32>,
    pub max_parallel_nodes_repaired_count: Option<i32>,
    pub max_parallel_nodes_repaired_percentage: Option<i32>,
    pub node_repair_config_overrides: Option<Vec<RepairOverride>>,
}

/// What [`RepairConfig`] does about one condition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RepairOverride {
    pub node_monitoring_condition: String,
    pub node_unhealthy_reason: String,
    pub min_repair_wait_time_mins: i32,
    pub repair_action: String,
}

impl RepairConfig {
    pub(super) fn check(&self) -> Result<()> {
        let (count, percentage) =
            (self.max_unhealthy_node_threshold_count, self.max_unhealthy_node_threshold_percentage);
        check_limit("maxUnhealthyNodeThreshold", count, i32::MAX, percentage)?;
        let (count, percentage) =
            (self.max_parallel_nodes_repaired_count, self.max_parallel_nodes_repaired_percentage);
        check_limit("maxParallelNodesRepaired", count, i32::MAX, percentage)?;
        for rule in self.node_repair_config_overrides.iter().flatten() {
            check_range("minRepairWaitTimeMins", Some(rule.min_repair_wait_time_mins), POSITIVE)?;
            check_word("repairAction", Some(&rule.repair_action), &["Replace", "Reboot", "NoAction"])?;
        }
        Ok(())
    }
}

/// Instances kept ready outside the group. It is stored and checked; the pool is not modelled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WarmPoolConfig {
    pub enabled: Option<bool>,
    pub min_size: Option<i32>,
    pub max_group_prepared_capacity: Option<i32>,
    pub pool_state: Option<String>,
    pub reuse_on_scale_in: Option<bool>,
}

impl WarmPoolConfig {
    /// Fills in what the request leaves out from the pool that exists.
    pub(super) fn over(self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier.filter(|_| self.enabled != Some(false)) else { return self };
        Self {
            enabled: self.enabled.or(earlier.enabled),
            min_size: self.min_size.or(earlier.min_size),
            max_group_prepared_capacity: self
                .max_group_prepared_capacity
                .or(earlier.max_group_prepared_capacity),
            pool_state: self.pool_state.or_else(|| earlier.pool_state.clone()),
            reuse_on_scale_in: self.reuse_on_scale_in.or(earlier.reuse_on_scale_in),
        }
    }

    pub(super) fn check(&self, blueprint: &Blueprint, capacity_type: &str) -> Result<()> {
        let state = self.pool_state.as_deref();
        check_range("warmPoolConfig.minSize", self.min_size, 0..=i32::MAX)?;
        check_range("maxGroupPreparedCapacity", self.max_group_prepared_capacity, -1..=i32::MAX)?;
        check_word("poolState", state, &["STOPPED", "RUNNING", "HIBERNATED"])?;
        if self.enabled == Some(true) {
            ensure!(capacity_type != "SPOT", INVALID_PARAMETER, "A warm pool cannot have Spot instances");
            ensure!(!blueprint.is_custom(), INVALID_PARAMETER, "A warm pool cannot have a custom AMI");
            let keeps_state = state == Some("HIBERNATED") || self.reuse_on_scale_in == Some(true);
            ensure!(
                !keeps_state || blueprint.image.family != Family::Bottlerocket,
                INVALID_PARAMETER,
                "A Bottlerocket warm pool supports neither HIBERNATED nor reuseOnScaleIn"
            );
        }
        Ok(())
    }
}
