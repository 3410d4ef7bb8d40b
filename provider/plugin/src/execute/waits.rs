//! Waiting for EKS, and telling the user how it is going.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use eksnodes_model::cloud::{Cluster, Progress, Status, Update};
use eksnodes_model::plan::{self, Wait};
use tokio::sync::watch;
use tokio::time::Instant;

use super::Executor;
use super::polling;
use super::steps::patiently;
use crate::failure::{Failure, Trying};
use crate::lookups::READING;
use crate::session::Operation;

/// What was made a moment ago may not show yet, or may show only now and then.
const TIME_TO_SHOW: Duration = Duration::from_secs(10);

/// Since when a poll has not found what it is following.
#[derive(Default)]
pub(super) struct Absence(Mutex<Option<Instant>>);

impl Absence {
    /// What was `found`, as the poll's answer. Nothing is an answer only once it has lasted.
    pub(super) fn bear<T>(&self, found: Option<T>) -> Option<Option<T>> {
        let mut since = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *since = found.is_none().then(|| since.unwrap_or_else(Instant::now));
        since.is_none_or(|since| since.elapsed() > TIME_TO_SHOW).then_some(found)
    }
}

impl Executor<'_> {
    /// Observes the group once nothing is under way in it.
    ///
    /// Just after a call, a busy group can still read `ACTIVE`; `suspicious` looks for a running
    /// update all the same.
    pub async fn settle(&mut self, mut suspicious: bool) -> Result<(), Failure> {
        loop {
            self.observe().await?;
            if std::mem::take(&mut suspicious) || self.group()?.status == Status::Updating {
                let running = patiently(|| self.aws().running_update(&self.sighting.id)).await;
                self.sighting.observed.running_update = running.trying("find the running update")?;
                // It may have ended just now, and a plan from what we saw before would roll again.
                if self.sighting.observed.running_update.is_none() {
                    self.observe().await?;
                }
            }
            match plan::wait(&self.sighting.observed) {
                Some(wait) => self.wait(wait).await?,
                None => break,
            }
        }
        let Operation { clock, lookups, .. } = self.operation;
        clock.race(READING, lookups.observe_template(&mut self.sighting)).await
    }

    /// Gives EKS a moment to finish with the group, longer after each of several `collisions`.
    pub async fn back_off(&self, collisions: u32) -> Result<(), Failure> {
        let pause = tokio::time::sleep(Duration::from_millis(100) * 3u32.pow(collisions.saturating_sub(1)));
        self.operation.clock.race("waiting for another update", futures::FutureExt::map(pause, Ok)).await
    }

    pub async fn await_cluster(&self) -> Result<(), Failure> {
        self.poll("waiting for the cluster", || async {
            let cluster = self.operation.lookups.cluster_afresh(&self.sighting.id.cluster).await?;
            Ok((!cluster.as_ref().is_some_and(Cluster::is_busy)).then_some(()))
        })
        .await
    }

    /// Until the group is no longer being updated, whatever comes of that.
    pub async fn outwait_update(&self, phase: &'static str) -> Result<(), Failure> {
        self.poll(phase, || async {
            let group = self.aws().group(&self.sighting.id).await?;
            Ok(group.is_none_or(|group| group.status != Status::Updating).then_some(()))
        })
        .await
    }

    pub(super) async fn wait(&mut self, wait: Wait) -> Result<(), Failure> {
        match wait {
            Wait::Active => self.await_active().await,
            Wait::Nodes(count) => self.await_nodes(count).await,
            Wait::Update(update) => self.await_update(update).await,
        }
    }

    async fn await_active(&mut self) -> Result<(), Failure> {
        let absence = Absence::default();
        let group = self
            .poll("waiting for the nodes to join", || async {
                let group = absence.bear(self.aws().group(&self.sighting.id).await?);
                Ok(group.filter(|group| {
                    group
                        .as_ref()
                        .is_none_or(|group| !matches!(group.status, Status::Creating | Status::Unrecognised))
                }))
            })
            .await?;
        self.sighting.observed.group = group;
        self.sighting.record();
        self.require_health()
    }

    async fn await_nodes(&self, count: i32) -> Result<(), Failure> {
        let Some(name) = &self.group()?.auto_scaling_group else { return Ok(()) };
        self.poll("waiting for the nodes to join", || async {
            let nodes = self.aws().auto_scaling_group(name).await?;
            Ok(nodes.is_some_and(|nodes| nodes.in_service >= count).then_some(()))
        })
        .await
    }

    pub fn require_health(&self) -> Result<(), Failure> {
        let group = self.group()?;
        match group.status {
            Status::Active | Status::Updating => Ok(()),
            _ => Err(Failure::unhealthy(group)),
        }
    }

    /// Success is the update's own status. After a failure the group is `ACTIVE` again too.
    pub(super) async fn await_update(&mut self, update: Update) -> Result<(), Failure> {
        let phase = if update.rolls_nodes { "rolling the nodes" } else { "changing the group's settings" };
        self.sighting.state.rolling = update.rolls_nodes;
        let progress = match update.progress {
            Progress::Running => {
                let progress = || async {
                    let now = patiently(|| self.aws().update(&self.sighting.id, &update.id)).await?;
                    if let Some(word) = now.new_status {
                        self.operation.log.status(&format!("{phase}, with the status {word}")).await;
                    }
                    Ok(now.progress)
                };
                let ended =
                    || async { progress().await.map(|now| (now != Progress::Running).then_some(now)) };
                let blockers = watch::Sender::new(None);
                tokio::select! {
                    progress = self.poll_noting(phase, || blockers.borrow().clone(), ended) => progress?,
                    never = self.watch_blockers(&blockers), if update.rolls_nodes => match never {},
                }
            }
            ended => ended,
        };
        self.sighting.state.rolling = false;
        match progress {
            Progress::Failed(issues) => {
                let blockers = self.blockers_behind(&issues).await;
                Err(Failure::UpdateFailed { id: update.id, issues, blockers })
            }
            _ => Ok(()),
        }
    }

    /// Asks until there is an answer.
    pub(super) async fn poll<T, F>(&self, phase: &'static str, ask: impl FnMut() -> F) -> Result<T, Failure>
    where
        F: Future<Output = eksnodes_aws::Result<Option<T>>>,
    {
        self.poll_noting(phase, || None, ask).await
    }

    /// The same, with a `note` at the end of each report.
    async fn poll_noting<T, F>(
        &self,
        phase: &'static str,
        note: impl Fn() -> Option<String> + Copy,
        ask: impl FnMut() -> F,
    ) -> Result<T, Failure>
    where
        F: Future<Output = eksnodes_aws::Result<Option<T>>>,
    {
        let report = |elapsed| async move {
            let nodes = self.node_count().await.unwrap_or_default();
            let note = note().map(|note| format!("; {note}")).unwrap_or_default();
            self.operation.log.status(&format!("{phase}, {elapsed}{nodes}{note}")).await;
        };
        let polling = async {
            self.operation.log.status(phase).await;
            let answer = polling::until_answered(ask, eksnodes_aws::Error::is_transient, report).await;
            answer.trying("follow EKS's progress")
        };
        self.operation.clock.race(phase, polling).await
    }

    async fn node_count(&self) -> Option<String> {
        // A new group's Auto Scaling group gets its name only after a while.
        let name = match self.sighting.observed.group.as_ref()?.auto_scaling_group.clone() {
            Some(name) => name,
            None => self.aws().group(&self.sighting.id).await.ok()??.auto_scaling_group?,
        };
        let nodes = self.aws().auto_scaling_group(&name).await.ok()??;
        let goal =
            if nodes.in_service <= nodes.desired { format!(" of {}", nodes.desired) } else { String::new() };
        Some(format!(", {}{goal} nodes in service", nodes.in_service))
    }
}
