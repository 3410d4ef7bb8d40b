//! Waiting for EKS, and telling the user how it is going.

use std::time::Duration;

use eksnodes_model::change::forecast::Blockers;
use eksnodes_model::cloud::{Group, HealthIssue, Progress, Status, Update};
use eksnodes_model::plan::{self, Wait};

use super::Executor;
use crate::failure::{Failure, Trying};
use crate::lookups::{READING, confirmed, once_listed, patiently, until_answered};

/// Groups that roll together share a census.
const AGE_OF_BLOCKERS: Duration = Duration::from_secs(1);
/// A failure is not to be kept waiting for its explanation.
const TIME_TO_EXPLAIN: Duration = Duration::from_secs(10);

impl Executor<'_> {
    /// Observes the group once nothing is under way in it.
    ///
    /// Just after a call, a busy group can still read `ACTIVE`; `suspicious` looks for a running
    /// update all the same.
    pub async fn settle(&mut self, mut suspicious: bool) -> Result<(), Failure> {
        loop {
            self.observe().await?;
            if std::mem::take(&mut suspicious) || self.group()?.status == Status::Updating {
                let running = patiently(|| self.aws().running_update(&self.live.id)).await;
                self.live.observed.running_update = running.trying("find the running update")?;
                // It may have ended just now, and a plan from what we saw before would roll again.
                if self.live.observed.running_update.is_none() {
                    self.observe().await?;
                }
            }
            match plan::wait(&self.live.observed) {
                Some(wait) => self.wait(wait).await?,
                None => break,
            }
        }
        self.operation.clock.race(READING, self.operation.lookups.observe_template(&mut self.live)).await
    }

    pub(super) async fn wait(&mut self, wait: Wait) -> Result<(), Failure> {
        match wait {
            Wait::Active => self.await_active().await,
            Wait::Update(update) => self.await_update(update).await,
        }
    }

    async fn await_active(&mut self) -> Result<(), Failure> {
        let settled = until_answered(|| async {
            let group = once_listed(|| self.aws().group(&self.live.id)).await?;
            self.show_a_new_word("the group", group.as_ref().and_then(|it| it.new_words.status.as_ref()))
                .await;
            let is_busy = |group: &Group| matches!(group.status, Status::Creating | Status::Unrecognised);
            Ok((!group.as_ref().is_some_and(is_busy)).then_some(group))
        });
        self.live.observed.group = self.follow("waiting for the nodes to join", settled).await?;
        self.live.record();
        self.require_health()
    }

    pub fn require_health(&self) -> Result<(), Failure> {
        let group = self.group()?;
        match group.status {
            Status::Active | Status::Updating => Ok(()),
            _ => Err(Failure::unhealthy(group)),
        }
    }

    /// Success is the update's own status. After a failure the group is `ACTIVE` again too.
    pub(super) async fn await_update(&mut self, mut update: Update) -> Result<(), Failure> {
        let phase = if update.rolls_nodes { "rolling the nodes" } else { "changing the group's settings" };
        self.live.state.rolling = update.rolls_nodes;
        if update.progress == Progress::Running {
            update = self.follow(phase, until_answered(|| self.look_for_the_end(&update.id))).await?;
        }
        self.live.state.rolling = false;
        match update.progress {
            Progress::Succeeded => Ok(()),
            Progress::Running => {
                Err(Failure::UnknownEnding { id: update.id, status: update.new_status.unwrap_or_default() })
            }
            Progress::Failed(issues) => {
                let blockers = self.blockers_behind(&issues).await;
                Err(Failure::UpdateFailed { id: update.id, issues, blockers })
            }
        }
    }

    /// A status that we do not know may be how the update has ended. The group's own status then tells.
    async fn look_for_the_end(&self, id: &str) -> eksnodes_aws::Result<Option<Update>> {
        let read = || patiently(|| self.aws().update(&self.live.id, id));
        let update = read().await?;
        self.show_a_new_word(&format!("update {id}"), update.new_status.as_ref()).await;
        if update.progress != Progress::Running || update.new_status.is_none() {
            return Ok(Some(update).filter(|update| update.progress != Progress::Running));
        }
        let is_busy = |group: &Option<Group>| group.as_ref().is_some_and(|it| it.status == Status::Updating);
        if is_busy(&confirmed(|| self.aws().group(&self.live.id), is_busy).await?) {
            return Ok(None);
        }
        // It may have ended only just now, with a known status or with errors.
        Ok(Some(read().await?).filter(|last| last.progress != Progress::Running || last.new_status.is_some()))
    }

    async fn show_a_new_word(&self, subject: &str, status: Option<&String>) {
        if let Some(word) = status.filter(|word| self.operation.session.is_news((&self.live.state.arn, word)))
        {
            let news = format!(
                "EKS gives {subject} the status {word}, which this version of eksnodes does not know"
            );
            self.warn(&format!("{news}. Upgrade the plugin and the SDK.")).await;
        }
    }

    /// Awaits the `outcome` of what EKS is doing to the group.
    pub(super) async fn follow<T>(
        &self,
        phase: &'static str,
        outcome: impl Future<Output = eksnodes_aws::Result<T>>,
    ) -> Result<T, Failure> {
        let news = || async {
            let parts = [self.node_count().await, self.blockers().await];
            parts.into_iter().flatten().reduce(|nodes, blockers| format!("{nodes}; {blockers}"))
        };
        self.operation.wait(phase, news, async { outcome.await.trying("follow EKS's progress") }).await
    }

    async fn node_count(&self) -> Option<String> {
        // A new group's Auto Scaling group gets its name only after a while.
        let name = match self.live.group()?.auto_scaling_group.clone() {
            Some(name) => name,
            None => self.aws().group(&self.live.id).await.ok()??.auto_scaling_group?,
        };
        let nodes = self.aws().auto_scaling_group(&name).await.ok()??;
        let goal =
            if nodes.in_service <= nodes.desired { format!(" of {}", nodes.desired) } else { String::new() };
        Some(format!("{}{goal} nodes in service", nodes.in_service))
    }

    /// The budgets and pods that hold up a roll, which EKS does not name.
    async fn blockers(&self) -> Option<String> {
        self.live
            .observed
            .auto_scaling_group
            .as_ref()
            .filter(|it| self.live.state.rolling && !it.instances.is_empty())?;
        let census = self.operation.census_if_any(&self.live.id.cluster, AGE_OF_BLOCKERS).await?;
        Blockers::of_roll(&self.live.id.name, &census).told()
    }

    /// What is behind a `PodEvictionFailure` among the `issues`, if Kubernetes tells.
    async fn blockers_behind(&self, issues: &[HealthIssue]) -> Option<Blockers> {
        let (issue, id) = (issues.iter().find(|issue| issue.code == "PodEvictionFailure")?, &self.live.id);
        let census =
            tokio::time::timeout(TIME_TO_EXPLAIN, self.operation.census_if_any(&id.cluster, Duration::ZERO));
        Some(Blockers::of_failed_roll(&id.name, &issue.resource_ids, &*census.await.ok()??))
    }
}
