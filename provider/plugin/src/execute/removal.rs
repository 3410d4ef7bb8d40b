//! Deleting a group, and after it its placement group and its template.

use std::time::Duration;

use eksnodes_aws::Error;
use eksnodes_model::cloud::Status;
use eksnodes_model::eks::ownership;
use eksnodes_model::plan::{Retirement, Step, removal};
use eksnodes_wait::{Pace, retry};
use tokio::time::Instant;

use super::Executor;
use crate::failure::{Failure, Trying};
use crate::lookups::{confirmed, until_answered};

/// For a moment after an attempt to delete it, a group may still show its earlier status.
const TIME_OF_STALE_STATUS: Duration = Duration::from_secs(5);
/// Instances leave a placement group soon after they end. Any that stay longer are not ours.
const TIME_TO_EMPTY: Duration = Duration::from_secs(120);

impl Executor<'_> {
    /// The steps that the retirement comes to, now that the template's group has gone.
    pub(super) async fn plan_retirement(&self, retirement: Retirement) -> Result<Vec<Step>, Failure> {
        let Retirement { id, group, claim, is_imported } = retirement;
        let found = confirmed(|| self.aws().template(&id), Option::is_some)
            .await
            .trying("read the launch template")?;
        let ours = found.filter(|template| !ownership::claimed_by_another(&template.tags, claim.as_deref()));
        let Some(mut template) = ours else { return Ok(vec![]) };
        template.others = self.operation.lookups.other_users(&template, &group, is_imported).await?;
        // Another resource may use this template. Either its group still exists and we have just found it, or its
        // Delete has already been recorded.
        let is_named = self.operation.session.resources().names_template(&id, is_imported);
        Ok(removal::template(&template, is_named))
    }

    pub(super) async fn delete_placement_group(&self, name: &str) -> Result<(), Failure> {
        let (phase, pace) = ("waiting for the placement group to empty", Pace::POLLING.within(TIME_TO_EMPTY));
        match self.when_idle(phase, pace, || self.aws().delete_placement_group(name)).await? {
            Err(error) if error.is_in_use() => {
                let advice = "Delete it by hand once it is empty";
                self.warn(&format!("kept placement group {name}, which still has instances. {advice}."))
                    .await;
                Ok(())
            }
            outcome => outcome.trying("delete the placement group"),
        }
    }

    /// Also gives the steps for one more attempt, if this one has been held up by something that we can undo.
    pub(super) async fn delete_group(&mut self) -> Result<Vec<Step>, Failure> {
        let was_held_up = removal::is_held_up(&self.live);
        match self.await_deletion().await {
            Err(Failure::Unhealthy { .. })
                if !was_held_up && self.glance().await && removal::is_held_up(&self.live) =>
            {
                Ok(removal::deletion(&self.live))
            }
            outcome => outcome.map(|()| vec![]),
        }
    }

    async fn await_deletion(&mut self) -> Result<(), Failure> {
        let (aws, id) = (self.aws(), &self.live.id.clone());
        let (arn, mut status) = self.group().map(|group| (group.arn.clone(), group.status))?;
        let find = || async { Ok::<_, Error>(aws.group(id).await?.filter(|found| found.arn == arn)) };
        // EKS may take the call for one about a group that it cannot find, and do nothing.
        loop {
            if status != Status::Deleting {
                let phase = "waiting until EKS can delete the group";
                self.when_idle(phase, Pace::POLLING, || aws.delete_group(id))
                    .await?
                    .trying("delete the group")?;
            }
            self.drainer.iter_mut().for_each(|drainer| drainer.let_go());
            let started = Instant::now();
            let is_news =
                |now| now != Status::Deleting && (now != status || started.elapsed() > TIME_OF_STALE_STATUS);
            let remains = until_answered(|| async {
                Ok(match find().await? {
                    Some(found) => is_news(found.status).then_some(Some(found)),
                    None => find().await?.is_none().then_some(None),
                })
            });
            match self.follow("deleting the group", remains).await? {
                Some(found) if found.status == Status::DeleteFailed => {
                    return Err(Failure::unhealthy(&found));
                }
                Some(found) => status = found.status,
                None => break,
            }
        }
        self.live.observed.group = None;
        Ok(())
    }

    /// Makes a call, again and again while AWS answers that its object is in use.
    async fn when_idle<F: Future<Output = eksnodes_aws::Result<()>>>(
        &self,
        phase: &'static str,
        pace: Pace,
        call: impl Fn() -> F,
    ) -> Result<eksnodes_aws::Result<()>, Failure> {
        let is_in_use = |outcome: &eksnodes_aws::Result<()>| outcome.as_ref().is_err_and(Error::is_in_use);
        match call().await {
            refused if is_in_use(&refused) => {
                self.follow(phase, async { Ok(retry(pace, call, is_in_use).await) }).await
            }
            outcome => Ok(outcome),
        }
    }
}
