//! The one executor: it carries out the steps of the model's plans on one group.

mod auto_scaling;
mod polling;
mod removal;
mod steps;
mod waits;

use std::time::Duration;

use eksnodes_aws::Aws;
use eksnodes_model::cloud::Group;
use eksnodes_model::plan::{self, Desired, Step};
use eksnodes_model::state::Sighting;

use crate::failure::Failure;
use crate::lookups::READING;
use crate::session::Operation;

const TIME_FOR_A_GLANCE: Duration = Duration::from_secs(10);

/// After every step, its state is fit to be handed to the engine, however the operation ends.
pub struct Executor<'a> {
    operation: Operation<'a>,
    sighting: Sighting,
    /// Whether it has asked EKS to roll the nodes.
    has_rolled: bool,
    has_written: bool,
}

impl<'a> Executor<'a> {
    pub fn new(operation: Operation<'a>, sighting: Sighting) -> Self {
        Self { operation, sighting, has_rolled: false, has_written: false }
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
        for step in steps {
            self.has_written |= !matches!(step, Step::Warn(_));
            self.operation.clock.check("getting ready for the next step")?;
            self.take(step).await?;
        }
        Ok(())
    }

    /// Takes the group from what was last observed to `desired`.
    pub async fn converge(&mut self, desired: &Desired) -> Result<(), Failure> {
        let desired = Desired { may_roll: desired.may_roll && !self.has_rolled, ..desired.clone() };
        desired.record_start(&mut self.sighting);
        self.run(plan::converge(&desired, &self.sighting.observed)).await?;
        desired.record_end(&mut self.sighting.state);
        Ok(())
    }

    /// Takes the pending marks off, even after Cancel.
    ///
    /// A failure only warns. Withholding the state for it would orphan the group if the mark did
    /// come off after all.
    pub async fn clear_pending(&mut self) {
        for step in plan::ending::hand_over(&self.sighting) {
            if let Err(failure) = self.take(step).await {
                let (mark, id) = (eksnodes_model::eks::ownership::PENDING, &self.sighting.id);
                return self
                    .warn(&format!("the tag {mark} stays on {id} until its next update: {failure}"))
                    .await;
            }
        }
    }

    pub async fn observe(&mut self) -> Result<(), Failure> {
        let Operation { clock, lookups, .. } = self.operation;
        clock.race(READING, lookups.observe(&mut self.sighting)).await?
    }

    /// After a failure, a timeout or Cancel: the state should say what the group is now, if AWS
    /// will tell at once.
    pub async fn glance(&mut self) {
        let look = self.operation.lookups.observe(&mut self.sighting);
        let _left_as_it_was = tokio::time::timeout(TIME_FOR_A_GLANCE, look).await;
    }

    fn aws(&self) -> &'a Aws {
        &self.operation.lookups.aws
    }

    async fn warn(&self, message: &str) {
        self.operation.log.warn(message).await;
    }
}
