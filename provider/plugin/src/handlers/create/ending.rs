//! The end of a Create: handing the group to the engine, or keeping it from the engine.

use eksnodes_model::eks::ownership;
use eksnodes_model::plan::ending::{self, Ending, FailedCreate};
use eksnodes_model::state::{Sighting, State};
use eksnodes_rpc::{Error, Resource};

use super::Creation;
use crate::execute::Executor;
use crate::failure::{Failure, Trying};
use crate::handlers::outputs;
use crate::session::DEFAULT_TIMEOUT;

impl Creation<'_> {
    pub(super) async fn succeed(&self, mut new: Sighting) -> Result<Resource, Error> {
        self.operation.identify_image(&mut new).await;
        let state = self.hand_over(new).await?;
        let outputs = outputs::complete(&self.request.inputs, &state, self.operation.log);
        Ok(Resource { id: state.retained.id().to_string(), outputs, inputs: None })
    }

    pub(super) async fn fail(&self, new: Sighting, failure: Failure) -> Error {
        let (reason, exists) = (failure.about(&new.id), new.group().is_some());
        let failed = FailedCreate {
            has_live_predecessor: self.has_live_predecessor,
            was_interrupted: failure.is_interruption(),
        };
        let aftermath = match failed.ending(&new) {
            Ending::HandOver => {
                return match self.hand_over(new).await {
                    Ok(state) => outputs::partial(reason, &self.request.inputs, &state, self.operation.log),
                    Err(error) => error,
                };
            }
            Ending::LeavePending => {
                "\nThe old group is untouched. The new one is not in the stack's state yet: run `pulumi up` with this \
                 program to finish it before you undo the edit."
                    .into()
            }
            Ending::RollBack => match self.roll_back(new).await {
                Ok(()) if exists => "\nThe new group has been removed, and the old one is untouched.".into(),
                Ok(()) => String::new(),
                Err(second) => format!("\nThe next `pulumi up` clears away what this run made, since it {second}"),
            },
        };
        Error::Plain(reason + &aftermath)
    }

    /// From here on it is the engine that remembers the group, so the engine must still be there.
    async fn hand_over(&self, new: Sighting) -> Result<State, Error> {
        if !self.operation.log.engine_is_alive().await {
            return Err(Error::Plain(format!(
                "the engine is gone; node group {} is left for the next run",
                new.id
            )));
        }
        let mut executor = Executor::new(self.operation, new);
        executor.clear_pending().await;
        Ok(State { owner: Some(self.marks.owner.clone()), ..executor.finish().state })
    }

    async fn roll_back(&self, mut new: Sighting) -> Result<(), Failure> {
        let aws = &self.operation.lookups.aws;
        // Answers may have been lost, so AWS is asked what there is.
        new.observed.group = aws.group(&new.id).await.trying("read the group")?;
        let mut executor =
            Executor::new(self.operation.allowing(DEFAULT_TIMEOUT), ending::to_roll_back(new, &self.marks));
        executor.remove().await?;
        let pending = aws.templates_tagged(ownership::PENDING).await.trying("list the launch templates")?;
        executor.run(ending::roll_back_templates(&pending, &self.marks)).await
    }
}
