//! How a Create ends. Whatever it made is either in the state that it returns, removed, or still
//! marked as pending for the next run to find.

use eksnodes_model::eks::ownership::{self, Relation};
use eksnodes_rpc::{Error, Resource};

use super::Creation;
use crate::failure::{Failure, Trying};
use crate::outputs;
use crate::run::{DEFAULT_DELETE_TIMEOUT, Run};

impl Creation<'_> {
    pub(super) async fn succeed(&self, mut run: Run<'_>) -> Result<Resource, Error> {
        run.identify_image().await;
        self.hand_over(&mut run).await?;
        let outputs = outputs::complete(&self.request.inputs, &run.state, self.log);
        Ok(Resource { id: run.id.to_string(), outputs, inputs: None })
    }

    pub(super) async fn fail(&self, mut run: Run<'_>, failure: Failure) -> Error {
        let reason = failure.about(&run.id);
        let exists = run.observed.group.is_some();
        if exists && !self.is_replacing {
            return match self.hand_over(&mut run).await {
                Ok(()) => outputs::partial(reason, &self.request.inputs, &run.state, self.log),
                Err(error) => error,
            };
        }
        // Given any state, even a failed group's, the engine would delete the healthy predecessor.
        let aftermath = if exists && failure.is_interruption() {
            "\nThe old group is untouched. The new one is not in the stack's state yet: run `pulumi up` with this \
             program to finish it before you undo the edit."
                .into()
        } else {
            match self.remove_what_was_made(&mut run).await {
                Ok(()) if exists => "\nThe new group has been removed, and the old one is untouched.".into(),
                Ok(()) => String::new(),
                Err(second) => {
                    format!("\nThe next `pulumi up` clears away what this run made, since it {second}")
                }
            }
        };
        Error::Plain(reason + &aftermath)
    }

    /// From here on it is the engine that remembers the group, so the engine must still be there.
    async fn hand_over(&self, run: &mut Run<'_>) -> Result<(), Error> {
        if !self.log.engine_is_alive().await {
            return Err(Error::Plain(format!(
                "the engine is gone; node group {} is left for the next run",
                run.id
            )));
        }
        run.state.owner = Some(self.marks.owner.clone());
        run.clear_pending().await;
        Ok(())
    }

    async fn remove_what_was_made(&self, run: &mut Run<'_>) -> Result<(), Failure> {
        let aws = &run.lookups.aws;
        let is_pending = |tags: &_| self.marks.relation(tags) == Relation::Unfinished;
        run.allow(DEFAULT_DELETE_TIMEOUT);
        run.state.claim = None;
        // Answers may have been lost, so AWS is asked what there is.
        run.observed.group =
            aws.group(&run.id).await.trying("read the group")?.filter(|group| is_pending(&group.tags));
        run.remove().await?;
        for template in aws.templates_tagged(ownership::PENDING).await.trying("list the launch templates")? {
            if template.tags.get(ownership::CLAIM) == self.marks.claim.as_ref() {
                run.delete_template(&template).await?;
            }
        }
        Ok(())
    }
}
