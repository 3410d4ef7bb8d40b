//! The Auto Scaling group that EKS makes for a node group.

use aws_sdk_autoscaling::types::LifecycleState;
use eksnodes_model::observed::AutoScalingGroup;

use crate::Aws;
use crate::error::{During, Result};

impl Aws {
    pub async fn auto_scaling_group(&self, name: &str) -> Result<Option<AutoScalingGroup>> {
        let request = self.autoscaling.describe_auto_scaling_groups().auto_scaling_group_names(name);
        let answer = request.send().await.during("autoscaling:DescribeAutoScalingGroups")?;
        Ok(answer.auto_scaling_groups().first().map(|group| {
            let in_service =
                group.instances().iter().filter(|i| i.lifecycle_state() == Some(&LifecycleState::InService));
            AutoScalingGroup {
                name: name.into(),
                desired: group.desired_capacity().unwrap_or_default(),
                in_service: in_service.count().try_into().unwrap_or(i32::MAX),
            }
        }))
    }
}
