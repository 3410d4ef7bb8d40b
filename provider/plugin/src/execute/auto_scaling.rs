//! Keeping the Auto Scaling group's tags and processes in step with the group.

use eksnodes_model::cloud::{AutoScalingGroup, TemplateRef};
use eksnodes_model::plan::{AutoScalingChange, AutoScalingGoal};

use super::Executor;
use crate::failure::{Failure, Trying};
use crate::lookups::{confirmed, once_listed, patiently};

impl Executor<'_> {
    /// Looks afresh, since a roll may have taken hours, and EKS may have touched the tags in it.
    pub(super) async fn align_auto_scaling(
        &mut self,
        goal: &AutoScalingGoal,
        template: Option<TemplateRef>,
    ) -> Result<(), Failure> {
        let aws = self.aws();
        let Some(live) = self.find_auto_scaling_group().await? else {
            self.warn(
                "the group has no Auto Scaling group, so its tags and autoscaler hints were not written",
            )
            .await;
            return Ok(());
        };
        let change =
            AutoScalingChange::between(goal, template.as_ref(), &live, &self.live.state.auto_scaling);
        if let Some(tags) = &change.tags {
            if !change.left_out.is_empty() {
                let hints = change.left_out.join(", ");
                self.warn(&format!("the Auto Scaling group has no room for these hints: {hints}")).await;
            }
            self.live.state.auto_scaling.tags.extend(tags.set.clone());
            patiently(|| aws.tag_auto_scaling_group(&live.name, tags))
                .await
                .trying("tag the Auto Scaling group")?;
        }
        self.live.state.auto_scaling.suspended.extend(change.suspend.clone());
        patiently(|| aws.suspend_and_resume(&live.name, &change.suspend, &change.resume))
            .await
            .trying("set the scaling processes")?;
        self.live.state.auto_scaling = change.outcome;
        Ok(())
    }

    pub(super) fn auto_scaling_group_name(&self) -> Result<String, Failure> {
        self.group()?.auto_scaling_group.clone().ok_or(Failure::Vanished)
    }

    /// A new one takes a while to be named by EKS, and then to be listed.
    async fn find_auto_scaling_group(&self) -> Result<Option<AutoScalingGroup>, Failure> {
        let (aws, group) = (self.aws(), self.group()?);
        let named = || async {
            match &group.auto_scaling_group {
                Some(name) => Ok(Some(name.clone())),
                None => aws.group(&self.live.id).await.map(|now| now?.auto_scaling_group),
            }
        };
        let Some(name) = confirmed(named, Option::is_some).await.trying("read the group")? else {
            return Ok(None);
        };
        let found =
            once_listed(|| aws.auto_scaling_group(&name)).await.trying("read the Auto Scaling group")?;
        found.map(Some).ok_or(Failure::AutoScalingGroupUnlisted(name))
    }
}
