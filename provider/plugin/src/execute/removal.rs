//! Deleting a group, and after it its placement group and its template.

use std::time::Duration;

use eksnodes_aws::Error;
use eksnodes_model::cloud::{Status, Template};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership;
use eksnodes_model::plan::{Step, removal};
use eksnodes_model::state::Sighting;
use tokio::time::Instant;

use super::Executor;
use crate::failure::{Failure, Trying};
use crate::lookups::{CONSULTING, confirmed};

/// For a moment after an attempt to delete it, a group may still show its earlier status.
const TIME_OF_STALE_STATUS: Duration = Duration::from_secs(5);
/// Instances leave a placement group soon after they end. Any that stay longer are not ours.
const TIME_TO_EMPTY: Duration = Duration::from_secs(120);

impl Executor<'_> {
    /// Drains and deletes what was last observed. The pods are meant for the `successor`, if there is one.
    ///
    /// It keeps to the clock by itself, and must not be raced: after Cancel it has marks to take off.
    pub async fn remove(&mut self, successor: Option<&Sighting>) -> Result<(), Failure> {
        let clock = self.operation.clock;
        let outcome = clock.race(CONSULTING, self.remove_in_order(successor)).await;
        self.abort_drain_after(outcome).await
    }

    /// The first half of [`Executor::remove`], for a group whose Delete is yet to come. Its nodes stay cordoned.
    pub async fn drain_ahead(&mut self, successor: &Sighting) -> Result<(), Failure> {
        let mut steps = removal::group(&self.sighting, Some(successor));
        steps.retain(|step| matches!(step, Step::Drain(_)));
        let outcome = self.run(steps).await;
        self.abort_drain_after(outcome).await
    }

    async fn abort_drain_after(&mut self, outcome: Result<(), Failure>) -> Result<(), Failure> {
        if outcome.is_err() {
            self.abort_drain().await;
        }
        outcome
    }

    async fn remove_in_order(&mut self, successor: Option<&Sighting>) -> Result<(), Failure> {
        match self.run(removal::group(&self.sighting, successor)).await {
            Err(Failure::Unhealthy { .. }) if self.glance().await && removal::is_held_up(&self.sighting) => {
                self.run(removal::deletion(&self.sighting)).await?
            }
            outcome => outcome?,
        }
        let Some(id) = removal::template_left_by(&self.sighting) else { return Ok(()) };
        let template = confirmed(|| self.aws().template(id), Option::is_some).await;
        let (group, state) = (self.sighting.id.clone(), &self.sighting.state);
        let is_imported = state.retained.foreign_template().is_some();
        match template.trying("read the launch template")? {
            Some(template) if !ownership::claimed_by_another(&template.tags, state.claim.as_deref()) => {
                self.remove_template(template, &group, is_imported).await
            }
            _ => Ok(()),
        }
    }

    /// For a template that has lost its `group`.
    pub async fn remove_template(
        &mut self,
        mut template: Template,
        group: &GroupId,
        is_imported: bool,
    ) -> Result<(), Failure> {
        template.others = self.operation.lookups.other_users(&template, group, is_imported).await?;
        // A resource that names it is noted before its group is deleted, so one of the two finds it.
        let stays = self.operation.session.handoff.shared().named_templates.get(&template.id).copied();
        self.run(removal::template(&template, stays.is_some_and(|stays| stays || is_imported))).await
    }

    pub(super) async fn delete_placement_group(&self, name: &str) -> Result<(), Failure> {
        let deletion = self.when_idle("waiting for the placement group to empty", || {
            self.aws().delete_placement_group(name)
        });
        let Ok(deleted) = tokio::time::timeout(TIME_TO_EMPTY, deletion).await else {
            let advice = "Delete it by hand once it is empty";
            self.warn(&format!("kept placement group {name}, which still has instances. {advice}.")).await;
            return Ok(());
        };
        deleted?.trying("delete the placement group")
    }

    pub(super) async fn delete_group(&mut self) -> Result<(), Failure> {
        let (aws, id) = (self.aws(), &self.sighting.id.clone());
        let (arn, mut status) = self.group().map(|group| (group.arn.clone(), group.status))?;
        let find = || async { Ok::<_, Error>(aws.group(id).await?.filter(|found| found.arn == arn)) };
        // EKS may take the call for one about a group that it cannot find, and do nothing.
        loop {
            if status != Status::Deleting {
                let accepted =
                    self.when_idle("waiting until EKS can delete the group", || aws.delete_group(id));
                accepted.await?.trying("delete the group")?;
            }
            self.drainer.iter_mut().for_each(|drainer| drainer.let_go());
            let started = Instant::now();
            let is_news =
                |now| now != Status::Deleting && (now != status || started.elapsed() > TIME_OF_STALE_STATUS);
            let remains = self.poll("deleting the group", || async {
                Ok(match find().await? {
                    Some(found) => is_news(found.status).then_some(Some(found)),
                    None => find().await?.is_none().then_some(None),
                })
            });
            match remains.await? {
                Some(found) if found.status == Status::DeleteFailed => {
                    return Err(Failure::unhealthy(&found));
                }
                Some(found) => status = found.status,
                None => break,
            }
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
