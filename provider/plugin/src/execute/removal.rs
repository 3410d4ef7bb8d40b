//! Deleting a group, and after it its placement group and its template.

use std::time::Duration;

use eksnodes_model::cloud::Status;
use eksnodes_model::plan::removal::{self, TemplateUse};
use tokio::time::Instant;

use super::Executor;
use crate::failure::{Failure, Trying};

/// For a moment after a second attempt starts, a group may still show the first one's failure.
const TIME_OF_STALE_FAILURE: Duration = Duration::from_secs(5);

impl Executor<'_> {
    /// Deletes what was last observed.
    pub async fn remove(&mut self) -> Result<(), Failure> {
        self.run(removal::group(&self.sighting)).await?;
        let Some(id) = removal::template_left_by(&self.sighting) else { return Ok(()) };
        let found = self.template_use(id).await?;
        self.run(removal::template(&found, self.sighting.state.claim.as_deref())).await
    }

    async fn template_use(&self, id: &str) -> Result<TemplateUse, Failure> {
        let mut found = TemplateUse::default();
        // A group that names the template is noted before it is deleted, so one of the two finds it.
        if self.sighting.state.retained.foreign_template().is_some() {
            let other = self.operation.lookups.other_user(id, &self.sighting.id).await;
            found.other_user = other.trying("see who else uses the launch template")?;
            found.is_named = self.operation.session.handoff.is_named_template(id);
        }
        found.template = self.aws().template(id).await.trying("read the launch template")?;
        Ok(found)
    }

    pub(super) async fn delete_placement_group(&self, name: &str) -> Result<(), Failure> {
        let deleted = self.when_idle("waiting for the placement group to empty", || {
            self.aws().delete_placement_group(name)
        });
        deleted.await?.trying("delete the placement group")
    }

    pub(super) async fn delete_group(&mut self) -> Result<(), Failure> {
        let (aws, id, group) = (self.aws(), &self.sighting.id, self.group()?);
        if group.status != Status::Deleting {
            let accepted = self.when_idle("waiting until EKS can delete the group", || aws.delete_group(id));
            accepted.await?.trying("delete the group")?;
        }

        let started = Instant::now();
        let remains = self.poll("deleting the group", || {
            let failure_is_new =
                group.status != Status::DeleteFailed || started.elapsed() > TIME_OF_STALE_FAILURE;
            async move {
                Ok(match aws.group(id).await?.filter(|found| found.arn == group.arn) {
                    Some(found) => {
                        (found.status == Status::DeleteFailed && failure_is_new).then_some(Some(found))
                    }
                    None => Some(None),
                })
            }
        });
        if let Some(group) = remains.await? {
            return Err(Failure::unhealthy(&group));
        }
        self.sighting.observed.group = None;
        Ok(())
    }

    /// Makes a call, again and again while AWS answers that its object is in use.
    async fn when_idle<F>(
        &self,
        phase: &'static str,
        call: impl Fn() -> F,
    ) -> Result<eksnodes_aws::Result<()>, Failure>
    where
        F: Future<Output = eksnodes_aws::Result<()>>,
    {
        let attempt = async || match call().await {
            Err(error) if error.is_in_use() => Ok(None),
            other => other.map(Some),
        };
        match attempt().await {
            Ok(None) => self.poll(phase, attempt).await.map(Ok),
            other => Ok(other.map(drop)),
        }
    }
}
