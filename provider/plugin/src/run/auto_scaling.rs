//! Keeping the Auto Scaling group's tags and processes in step with the group.

use eksnodes_model::cloud::TemplateRef;
use eksnodes_model::plan::{AutoScalingChange, Desired};

use super::Run;
use crate::failure::{Failure, Trying};

impl Run<'_> {
    /// Looks afresh, since a roll may have taken hours, and EKS may have touched the tags in it.
    pub(super) async fn align_auto_scaling(
        &mut self,
        desired: &Desired,
        template: Option<TemplateRef>,
    ) -> Result<(), Failure> {
        let aws = self.aws();
        let live = match &self.group()?.auto_scaling_group {
            Some(name) => aws.auto_scaling_group(name).await.trying("read the Auto Scaling group")?,
            None => None,
        };
        let Some(live) = live else {
            self.log
                .warn("the group has no Auto Scaling group, so its tags and hints have nowhere to go")
                .await;
            return Ok(());
        };
        let change = AutoScalingChange::between(desired, template.as_ref(), &live, &self.state.auto_scaling);
        if let Some(tags) = &change.tags {
            if !change.left_out.is_empty() {
                let hints = change.left_out.join(", ");
                self.log.warn(&format!("the Auto Scaling group has no room for these hints: {hints}")).await;
            }
            self.state.auto_scaling.tags.extend(tags.set.clone());
            aws.tag_auto_scaling_group(&live.name, tags).await.trying("tag the Auto Scaling group")?;
        }
        self.state.auto_scaling.suspended.extend(change.suspend.clone());
        aws.suspend_and_resume(&live.name, &change.suspend, &change.resume)
            .await
            .trying("set the scaling processes")?;
        self.state.auto_scaling = change.outcome;
        Ok(())
    }
}
