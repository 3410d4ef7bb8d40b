//! The one executor: it carries out the steps of the model's plans on one group.

mod auto_scaling;
mod backend;
mod removal;
mod roll;
mod steps;
mod waits;

use std::collections::VecDeque;
use std::time::Duration;

use eksnodes_aws::Aws;
use eksnodes_drain::Drainer;
use eksnodes_model::cloud::Group;
use eksnodes_model::eks::ownership::PENDING;
use eksnodes_model::lifecycle::ending;
use eksnodes_model::plan::drain::DrainStep;
use eksnodes_model::plan::{self, Desired, Step, Task, additions};
use eksnodes_model::state::LiveGroup;

use self::backend::Cloud;
use crate::failure::Failure;
use crate::lookups::READING;
use crate::session::{Operation, RolloutPermit};

const TIME_FOR_A_GLANCE: Duration = Duration::from_secs(10);
const GRACE_FOR_A_GLANCE: Duration = Duration::from_secs(1);

/// Takes the `tasks` one after another. It keeps to the clock by itself, and where a task drains it must not be raced:
/// after Cancel it has marks to take off.
pub async fn all(operation: Operation<'_>, tasks: impl IntoIterator<Item = Task>) -> Result<(), Failure> {
    for Task { group, steps } in tasks {
        let mut executor = Executor::new(operation, group);
        if let Err(failure) = executor.run(steps).await {
            executor.abort_drain().await;
            return Err(failure);
        }
    }
    Ok(())
}

/// The same, once the member has its turn if any of them moves pods.
pub async fn in_turn(
    operation: &mut Operation<'_>,
    permit: &mut RolloutPermit<'_>,
    tasks: Vec<Task>,
) -> Result<(), Failure> {
    if let Some(task) = tasks.iter().find(|task| task.moves_pods()) {
        permit.await_turn(operation, &task.group.id.cluster).await?;
    }
    all(*operation, tasks).await
}

/// After every step, its state is fit to be handed to the engine, however the operation ends.
pub struct Executor<'a> {
    operation: Operation<'a>,
    live: LiveGroup,
    /// Whether it has asked EKS to roll the nodes.
    has_rolled: bool,
    /// A read that lags may still show the tag which says otherwise.
    has_checked_the_roll: bool,
    has_written: bool,
    /// Made by the first step that needs it.
    drainer: Option<Box<Drainer<'a, Cloud<'a>>>>,
}

impl<'a> Executor<'a> {
    pub fn new(operation: Operation<'a>, live: LiveGroup) -> Self {
        Self {
            operation,
            live,
            has_rolled: false,
            has_checked_the_roll: false,
            has_written: false,
            drainer: None,
        }
    }

    pub fn live(&self) -> &LiveGroup {
        &self.live
    }

    pub fn finish(self) -> LiveGroup {
        self.live
    }

    pub fn group(&self) -> Result<&Group, Failure> {
        self.live.group().ok_or(Failure::Vanished)
    }

    /// Whether any write may have reached AWS.
    pub fn has_written(&self) -> bool {
        self.has_written
    }

    /// Takes the steps in turn, for as long as the clock allows.
    pub async fn run(&mut self, steps: impl IntoIterator<Item = Step>) -> Result<(), Failure> {
        let (clock, mut steps) = (self.operation.clock, VecDeque::from_iter(steps));
        while let Some(step) = steps.pop_front() {
            if !matches!(step, Step::Warn(_)) {
                clock.check("getting ready for the next step")?;
            }
            self.has_written |= step.may_write();
            let phase = match step {
                Step::Drain(DrainStep::Connect) => "connecting to Kubernetes",
                Step::Drain(DrainStep::AwaitRoom(_)) => "making sure that the pods have room",
                Step::Drain(DrainStep::AwaitNodes { .. }) => "waiting for the new nodes to be Ready",
                Step::PrepareRoll => "looking at the pods before the roll",
                Step::CheckRoll => "checking the workloads after the roll",
                Step::Drain(_) => "draining the nodes",
                _ => "waiting for an answer",
            };
            let sequel = clock.race(phase, self.take(step)).await;
            let sequel =
                sequel.inspect_err(|_| self.operation.session.withdraw_the_edit_of(&self.live.id))?;
            steps = sequel.into_iter().chain(steps).collect();
        }
        Ok(())
    }

    pub fn has_rolled(&self) -> bool {
        self.has_rolled
    }

    pub fn has_checked_the_roll(&self) -> bool {
        self.has_checked_the_roll
    }

    /// Takes the group from what was last observed to `desired`.
    pub async fn converge(&mut self, desired: &mut Desired) -> Result<(), Failure> {
        let warning = additions::recover(&mut self.live, &desired.owned);
        self.run(warning).await?;
        desired.record_start(&mut self.live);
        let desired = &Desired { may_roll: desired.may_roll && !self.has_rolled, ..desired.clone() };
        let mut steps = plan::converge(desired, &self.live.observed);
        if steps.iter().any(Step::needs_other_users)
            && let LiveGroup { id, state, observed, .. } = &mut self.live
            && let Some(template) = &mut observed.template
        {
            let is_imported = state.retained.foreign_template().is_some();
            template.others = self.operation.lookups.other_users(template, id, is_imported).await?;
            steps = plan::converge(desired, &self.live.observed);
        }
        let needs_kubernetes =
            |step: &Step| matches!(step, Step::Drain(DrainStep::Shrink(_) | DrainStep::AwaitNodes { .. }));
        if steps.iter().any(needs_kubernetes) {
            self.run([Step::Drain(DrainStep::Connect)]).await?;
        }
        let is_connected = self.drainer.as_ref().is_some_and(|drainer| drainer.is_connected());
        match desired.arrival.clone().filter(|_| is_connected) {
            Some(DrainStep::AwaitNodes { predecessor: Some(predecessor), .. }) => {
                let shielding = Box::pin(self.drainer().shield_arrivals(predecessor));
                tokio::select! {
                    outcome = self.run(steps) => outcome?,
                    never = shielding => match never {},
                }
            }
            _ => self.run(steps).await?,
        }
        desired.record_end(&mut self.live.state);
        Ok(())
    }

    /// After a failure, a timeout or Cancel: takes off what a drain has written, if one has begun.
    pub async fn abort_drain(&mut self) {
        if let Some(drainer) = &mut self.drainer {
            Box::pin(drainer.abort()).await;
        }
    }

    fn drainer(&mut self) -> &mut Drainer<'a, Cloud<'a>> {
        let (operation, id) = (self.operation, &self.live.id);
        let new = || Box::new(Drainer::new(Cloud::new(operation, id.clone()), id.clone(), operation.drain));
        self.drainer.get_or_insert_with(new)
    }

    /// Takes the pending tags off, even after Cancel, and says whether the group's came off.
    ///
    /// A failure only warns. Withholding the state for it would orphan the group if the tag did
    /// come off after all.
    pub async fn clear_pending(&mut self) -> bool {
        let mut tidying = Self::new(self.operation.tidying_up(), self.live.clone());
        let _decides_nothing = tidying.run(ending::untag_template(&self.live)).await;
        let mut failures = Vec::new();
        for attempt in ending::untag_group() {
            match tidying.run([attempt]).await {
                Ok(()) => return true,
                Err(failure) => failures.push(failure.to_string()),
            }
        }
        let (id, reason) = (&self.live.id, failures.into_iter().next().unwrap_or_default());
        self.warn(&format!("the tag {PENDING} stays on {id} until the next `pulumi up`: {reason}")).await;
        false
    }

    pub async fn observe(&mut self) -> Result<(), Failure> {
        let Operation { clock, lookups, .. } = self.operation;
        clock.race(READING, lookups.observe(&mut self.live)).await
    }

    /// After a failure, a timeout or Cancel: the state should say what the group is now, if AWS
    /// will tell at once. Says whether it did.
    pub async fn glance(&mut self) -> bool {
        let Operation { clock, lookups, .. } = self.operation;
        let clock = clock.with_grace(GRACE_FOR_A_GLANCE);
        let look = clock.race(READING, lookups.observe(&mut self.live));
        matches!(tokio::time::timeout(TIME_FOR_A_GLANCE, look).await, Ok(Ok(())))
    }

    fn aws(&self) -> &'a Aws {
        &self.operation.lookups.aws
    }

    async fn warn(&self, message: &str) {
        self.operation.log.warn(message).await;
    }
}
