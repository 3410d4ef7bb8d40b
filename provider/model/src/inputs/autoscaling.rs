//! The Auto Scaling group behind a node group, and what the cluster autoscaler reads off it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::TextMap;
use crate::value::words::words;

/// Tags on the Auto Scaling group that tell the cluster autoscaler what a node of an empty group
/// would look like: its labels, taints and allocatable resources.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AutoscalerHints {
    /// Whether to write them. Defaults to true when `minSize` is 0, or when `resources` or
    /// `options` is set.
    pub enabled: Option<bool>,
    /// Kubernetes quantities by resource name. They override the computed ones, or add to them.
    pub resources: Option<TextMap>,
    /// The autoscaler's settings for this group: `scaleDownUtilizationThreshold`,
    /// `scaleDownGpuUtilizationThreshold`, `scaleDownUnneededTime`, `scaleDownUnreadyTime` and
    /// `ignoreDaemonSetsUtilization`.
    pub options: Option<TextMap>,
}

words! {
    /// Something that an Auto Scaling group does by itself. `Launch` and `Terminate` are not
    /// offered, since EKS can neither roll nor delete a group without them.
    ScalingProcess {
        /// Terminating nodes to even out the zones.
        AzRebalance = "AZRebalance",
        /// Adding new nodes to load balancers.
        AddToLoadBalancer = "AddToLoadBalancer",
        /// Scaling on CloudWatch alarms.
        AlarmNotification = "AlarmNotification",
        /// Marking instances as unhealthy.
        HealthCheck = "HealthCheck",
        /// Instance refreshes.
        InstanceRefresh = "InstanceRefresh",
        /// Replacing instances that are marked as unhealthy.
        ReplaceUnhealthy = "ReplaceUnhealthy",
        /// Scheduled scaling.
        ScheduledActions = "ScheduledActions",
    }
}
