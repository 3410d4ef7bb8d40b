//! The one executor: it carries out the steps of the model's plans on one group.

mod auto_scaling;
mod backend;
mod blockers;
mod polling;
mod removal;
mod steps;
mod waits;

use std::time::Duration;

use eksnodes_aws::Aws;
use eksnodes_drain::Drainer;
use eksnodes_model::cloud::{Group, Observed};
use eksnodes_model::eks::ownership::PENDING;
use eksnodes_model::plan::drain::DrainStep;
use eksnodes_model::plan::{self, Desired, Step, additions, ending};
use eksnodes_model::state::Sighting;

use self::backend::Live;
use crate::failure::Failure;
use crate::lookups::READING;
use crate::session::Operation;

const AWAITING: &str = "waiting for the new nodes to be Ready";
const DRAINING: &str = "draining the nodes";
const TIME_FOR_A_GLANCE: Duration = Duration::from_secs(10);
const GRACE_FOR_A_GLANCE: Duration = Duration::from_secs(1);

/// After every step, its state is fit to be handed to the engine, however the operation ends.
pub struct Executor<'a> {
    operation: Operation<'a>,
    sighting: Sighting,
    /// Whether it has asked EKS to roll the nodes.
    has_rolled: bool,
    has_written: bool,
    /// Made by the first step that needs it.
    drainer: Option<Box<Drainer<'a, Live<'a>>>>,
}

impl<'a> Executor<'a> {
    pub fn new(operation: Operation<'a>, sighting: Sighting) -> Self {
        Self { operation, sighting, has_rolled: false, has_written: false, drainer: None }
    }

    pub fn sighting(&self) -> &Sighting {
        &self.sighting
    }

    pub fn finish(self) -> Sighting {
        self.sighting
    }

    pub fn group(&self) -> Result<&Group, Failure> {
        self.sighting.group().ok_or(Failure::Vanished)
    }

    /// Whether any write may have reached AWS.
    pub fn has_written(&self) -> bool {
        self.has_written
    }

    /// Takes the steps in turn, for as long as the clock allows.
    pub async fn run(&mut self, steps: impl IntoIterator<Item = Step>) -> Result<(), Failure> {
        let clock = self.operation.clock;
        for step in steps {
            if !matches!(step, Step::Warn(_)) {
                clock.check("getting ready for the next step")?;
                self.has_written = true;
            }
            match &step {
                Step::Drain(DrainStep::AwaitNodes { .. }) => {
                    clock.race_as_one(AWAITING, self.take(step)).await?
                }
                Step::Drain(_) => clock.race_as_one(DRAINING, self.take(step)).await?,
                _ => clock.race("waiting for an answer", self.take(step)).await?,
            }
        }
        Ok(())
    }

    /// Takes the group from what was last observed to `desired`.
    pub async fn converge(&mut self, desired: &mut Desired) -> Result<(), Failure> {
        let warning = additions::recover(&mut self.sighting, &desired.owned);
        self.run(warning).await?;
        desired.record_start(&mut self.sighting);
        let desired = &Desired { may_roll: desired.may_roll && !self.has_rolled, ..desired.clone() };
        let mut steps = plan::converge(desired, &self.sighting.observed);
        if steps.iter().any(Step::needs_other_users)
            && let Sighting { id, state, observed: Observed { template: Some(template), .. }, .. } =
                &mut self.sighting
        {
            let is_imported = state.retained.foreign_template().is_some();
            template.others = self.operation.lookups.other_users(template, id, is_imported).await?;
            steps = plan::converge(desired, &self.sighting.observed);
        }
        let needs_kubernetes =
            |step: &Step| matches!(step, Step::Drain(DrainStep::Shrink(_) | DrainStep::AwaitNodes { .. }));
        let is_connected = steps.iter().any(needs_kubernetes) && self.connect().await?;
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
        desired.record_end(&mut self.sighting.state);
        Ok(())
    }

    /// Finds out whether Kubernetes can be used, while nothing has been written yet.
    pub async fn connect(&mut self) -> Result<bool, Failure> {
        let (clock, drainer) = (self.operation.clock, self.drainer());
        let connection = async { drainer.connect().await.map_err(|stop| Failure::Refused(stop.to_string())) };
        clock.race("connecting to Kubernetes", connection).await
    }

    /// After a failure, a timeout or Cancel: takes off what a drain has written, if one has begun.
    pub async fn abort_drain(&mut self) {
        if let Some(drainer) = &mut self.drainer {
            Box::pin(drainer.abort()).await;
        }
    }

    fn drainer(&mut self) -> &mut Drainer<'a, Live<'a>> {
        let (operation, id) = (self.operation, &self.sighting.id);
        let new = || Box::new(Drainer::new(Live::new(operation, id.clone()), id.clone(), operation.drain));
        self.drainer.get_or_insert_with(new)
    }

    /// Takes the pending marks off, even after Cancel, and says whether the group's came off.
    ///
    /// A failure only warns. Withholding the state for it would orphan the group if the mark did
    /// come off after all.
    pub async fn clear_pending(&mut self) -> bool {
        let mut tidying = Self::new(self.operation.tidying_up(), self.sighting.clone());
        let _decides_nothing = tidying.run(ending::unmark_template(&self.sighting)).await;
        let mut failures = Vec::new();
        for attempt in ending::unmark_group() {
            match tidying.run([attempt]).await {
                Ok(()) => return true,
                Err(failure) => failures.push(failure.to_string()),
            }
        }
        let (id, reason) = (&self.sighting.id, failures.into_iter().next().unwrap_or_default());
        self.warn(&format!("the tag {PENDING} stays on {id} until the next `pulumi up`: {reason}")).await;
        false
    }

    pub async fn observe(&mut self) -> Result<(), Failure> {
        let Operation { clock, lookups, .. } = self.operation;
        clock.race(READING, lookups.observe(&mut self.sighting)).await
    }

    /// After a failure, a timeout or Cancel: the state should say what the group is now, if AWS
    /// will tell at once. Says whether it did.
    pub async fn glance(&mut self) -> bool {
        let Operation { clock, lookups, .. } = self.operation;
        let clock = clock.with_grace(GRACE_FOR_A_GLANCE);
        let look = clock.race(READING, lookups.observe(&mut self.sighting));
        matches!(tokio::time::timeout(TIME_FOR_A_GLANCE, look).await, Ok(Ok(())))
    }

    fn aws(&self) -> &'a Aws {
        &self.operation.lookups.aws
    }

    async fn warn(&self, message: &str) {
        self.operation.log.warn(message).await;
    }
}
