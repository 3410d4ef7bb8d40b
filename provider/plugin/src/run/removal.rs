//! Deleting a group, and after it its placement group and its template.

use std::time::Duration;

use eksnodes_model::cloud::{Status, Template};
use eksnodes_model::eks::ownership;
use tokio::time::Instant;

use super::Run;
use crate::failure::{Failure, Trying};

/// For a moment after a second attempt starts, a group may still show the first one's failure.
const TIME_OF_STALE_FAILURE: Duration = Duration::from_secs(5);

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
        let Some(in_use) = self.state.retained.built_template() else { return Ok(()) };
        if let Some(reason) = self.other_use_of_the_template().await? {
            self.log.warn(&format!("kept launch template {}, which {reason}", in_use.id)).await;
            return Ok(());
        }
        let template = self.aws().template(&in_use.id).await.trying("read the launch template")?;
        match template.filter(|template| is_ours(&template.tags)) {
            Some(template) => self.delete_template(&template).await,
            None => Ok(()),
        }
    }

    /// A group that names the template is noted before it is deleted, so one of the two finds it.
    async fn other_use_of_the_template(&self) -> Result<Option<String>, Failure> {
        let Some(template) = self.state.retained.foreign_template() else { return Ok(None) };
        let other = self.lookups.other_user(&template.id, &self.id).await;
        Ok(match other.trying("see who else uses the launch template")? {
            Some(group) => Some(format!("{group} uses too")),
            None => {
                self.memory.is_named_template(&template.id).then(|| "the program names as its own".into())
            }
        })
    }

    /// The placement group goes first, since only the template's tags lead to it.
    pub async fn delete_template(&self, template: &Template) -> Result<(), Failure> {
        if let Some(name) = template.tags.get(ownership::PLACEMENT_GROUP) {
            self.delete_placement_group(name).await?;
        }
        self.aws().delete_template(&template.id).await.trying("delete the launch template")
    }

    pub(super) async fn delete_placement_group(&self, name: &str) -> Result<(), Failure> {
        let deleted = self.when_idle("waiting for the placement group to empty", || {
            self.aws().delete_placement_group(name)
        });
        deleted.await?.trying("delete the placement group")
    }

    async fn delete_group(&self) -> Result<(), Failure> {
        let (aws, id, group) = (self.aws(), &self.id, self.group()?);
        self.clock.check("getting ready to delete the group")?;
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
        remains.await?.map_or(Ok(()), |group| Err(Failure::unhealthy(&group)))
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
