//! Deleting a group, and after it its template.

use eksnodes_model::observed::Status;
use eksnodes_model::ownership;

use super::Run;
use crate::failure::{Failure, Trying};

/// For a few polls after a second attempt starts, a group may still show the first one's failure.
const POLLS_OF_STALE_FAILURE: u32 = 5;

impl Run<'_> {
    /// Deletes what was last observed, unless another Create has claimed it since.
    pub async fn remove(&mut self) -> Result<(), Failure> {
        let claim = self.state.claim.clone();
        let is_ours = |tags: &_| !ownership::claimed_by_another(tags, claim.as_deref());
        match &self.observed.group {
            Some(group) if !is_ours(&group.tags) => {
                self.log.warn(&format!("left {} alone: a later deployment has taken it over", self.id)).await;
                return Ok(());
            }
            Some(_) => self.delete_group().await?,
            None => {}
        }
        let Some(in_use) = self.state.shape.built_template() else { return Ok(()) };
        let template = self.aws().template(&in_use.id).await.trying("read the launch template")?;
        match template.filter(|template| is_ours(&template.tags)) {
            Some(template) => {
                self.aws().delete_template(&template.id).await.trying("delete the launch template")
            }
            None => Ok(()),
        }
    }

    async fn delete_group(&self) -> Result<(), Failure> {
        let (aws, id, group) = (self.aws(), &self.id, self.group()?);
        self.clock.check("getting ready to delete the group")?;
        if group.status != Status::Deleting {
            match aws.delete_group(id).await {
                Err(error) if error.is_in_use() => self.delete_when_idle().await?,
                other => other.trying("delete the group")?,
            }
        }

        let mut stale_polls = if group.status == Status::DeleteFailed { POLLS_OF_STALE_FAILURE } else { 0 };
        let remains = self.poll("deleting the group", || {
            stale_polls = stale_polls.saturating_sub(1);
            let failure_is_new = stale_polls == 0;
            async move {
                Ok(match aws.group(id).await?.filter(|found| found.arn == group.arn) {
                    Some(found) => {
                        (found.status == Status::DeleteFailed && failure_is_new).then_some(Some(found))
                    }
                    None => Some(None),
                })
            }
        });
        remains.await?.map_or(Ok(()), |group| Err(Failure::unhealthy(&group)))
    }

    async fn delete_when_idle(&self) -> Result<(), Failure> {
        self.poll("waiting until EKS can delete the group", || async {
            match self.aws().delete_group(&self.id).await {
                Err(error) if error.is_in_use() => Ok(None),
                other => other.map(Some),
            }
        })
        .await
    }
}
