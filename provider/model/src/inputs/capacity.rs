//! How many instances there are, and how they are bought.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::words::words;

words! {
    /// How instances are bought.
    CapacityType {
        /// On-Demand instances.
        OnDemand = "ON_DEMAND",
        /// Spot instances, which EC2 can take back.
        Spot = "SPOT",
        /// A Capacity Block for machine learning.
        CapacityBlock = "CAPACITY_BLOCK",
    }
}

/// The number of nodes, and its bounds. A new group has a minimum of 1, a maximum of 2 and 2 nodes, and these
/// defaults adjust to fit the sizes that you give. An existing group keeps the sizes that you leave out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScalingConfig {
    /// The fewest nodes.
    #[schemars(range(min = 0))]
    pub min_size: Option<i32>,
    /// The most nodes.
    #[schemars(range(min = 1))]
    pub max_size: Option<i32>,
    /// The number of nodes. Leave it out where an autoscaler decides.
    #[schemars(range(min = 0))]
    pub desired_size: Option<i32>,
}

words! {
    /// The state in which instances wait in a warm pool.
    WarmPoolState {
        /// Stopped, so that only their volumes cost money.
        Stopped = "STOPPED",
        /// Running.
        Running = "RUNNING",
        /// Hibernated, with their memory kept on disk. Bottlerocket does not support it.
        Hibernated = "HIBERNATED",
    }
}

/// A pool of instances that are initialised ahead of need. It cannot be used with a custom image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WarmPoolConfig {
    /// Whether there is a pool.
    #[schemars(extend("x-default" = false))]
    pub enabled: Option<bool>,
    /// The fewest instances in the pool.
    #[schemars(range(min = 0), extend("x-default" = 0))]
    pub min_size: Option<i32>,
    /// The most instances in the pool and the group together; -1 stands for the group's maximum.
    #[schemars(range(min = -1), extend("x-default" = -1))]
    pub max_group_prepared_capacity: Option<i32>,
    /// The state in which instances wait.
    #[schemars(extend("x-default" = "STOPPED"))]
    pub pool_state: Option<WarmPoolState>,
    /// Whether instances go back to the pool when the group shrinks. Bottlerocket does not support it.
    #[schemars(extend("x-default" = false))]
    pub reuse_on_scale_in: Option<bool>,
}

impl WarmPoolConfig {
    /// With nothing left to EKS, which keeps the old value of whatever an update leaves out.
    pub fn spelt_out(&self) -> Self {
        match self.enabled {
            Some(true) => Self {
                enabled: Some(true),
                min_size: self.min_size.or(Some(0)),
                max_group_prepared_capacity: self.max_group_prepared_capacity.or(Some(-1)),
                pool_state: self.pool_state.or(Some(WarmPoolState::Stopped)),
                reuse_on_scale_in: self.reuse_on_scale_in.or(Some(false)),
            },
            _ => Self { enabled: Some(false), ..Self::default() },
        }
    }
}
