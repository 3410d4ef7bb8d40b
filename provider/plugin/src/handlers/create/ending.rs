//! The end of a Create: handing the group to the engine, or keeping it from the engine.

use eksnodes_model::eks::ownership;
use eksnodes_model::plan::ending::{Ending, FailedCreate, claim_template};
use eksnodes_model::plan::leftovers;
use eksnodes_model::plan::succession::{self, Unstated};
use eksnodes_model::state::{Sighting, State};
use eksnodes_rpc::{Error, Resource, Value};

use super::Creation;
use crate::execute::Executor;
use crate::failure::{Failure, Trying};
use crate::handlers::outputs;
use crate::session::{Notes, Successor};

impl Creation<'_> {
    /// The `obsolete` leftovers go now that their pods have somewhere to go.
    pub(super) async fn succeed(
        &self,
        mut new: Sighting,
        obsolete: Vec<Sighting>,
    ) -> Result<Resource, Error> {
        self.remove_obsolete(obsolete, &new).await;
        self.operation.identify_image(&mut new).await;
        let state = State { unfinished: false, ..self.hand_over(new).await? };
        self.leave_the_drain_to_the_next(&state).await;
        let outputs = outputs::complete(&self.request.inputs, &state, self.operation.log);
        Ok(Resource { id: state.retained.id().to_string(), outputs, inputs: None })
    }

    /// It only warns, since failing now would throw away the healthy `new` group.
    async fn remove_obsolete(&self, obsolete: Vec<Sighting>, new: &Sighting) {
        for left in obsolete {
            let (id, mut removal) = (left.id.clone(), Executor::new(self.operation, left));
            if let Err(failure) = removal.remove(Some(new)).await {
                let warning = format!("delete the leftover node group {id} by hand: {failure}");
                self.operation.log.warn(&warning).await;
            }
        }
    }

    /// For a failure before anything was written.
    pub(super) fn refuse(&self, failure: &Failure) -> Error {
        self.without_state(self.id().map_or_else(|_| failure.to_string(), |id| failure.about(id)))
    }

    pub(super) async fn fail(
        &self,
        mut executor: Executor<'_>,
        failure: Failure,
        obsolete: Vec<Sighting>,
    ) -> Error {
        let _only_warns = executor
            .run(leftovers::warning(&Vec::from_iter(obsolete.into_iter().map(|left| left.id)), &[]))
            .await;
        executor.abort_drain().await;
        // Answers may have been lost, so AWS is asked what there is.
        let failed = FailedCreate {
            is_sighting_fresh: executor.glance().await,
            has_live_predecessor: self.has_live_predecessor(),
        };
        let new = executor.finish();
        let (id, reason) = (new.id.clone(), failure.about(&new.id));
        let untouched = if failed.has_live_predecessor { "The old group is untouched. " } else { "" };
        let aftermath = match failed.ending(&new, &self.marks) {
            Ending::HandOver => {
                let mut tidying = Executor::new(self.operation.tidying_up(), new.clone());
                let _the_next_update_claims_it = tidying.run(claim_template(&new, &self.marks)).await;
                return match self.hand_over(new).await {
                    Ok(state) => outputs::partial(reason, &self.request.inputs, &state, self.operation.log),
                    Err(error) => error,
                };
            }
            Ending::LeavePending => format!(
                "\n{untouched}Whatever was made of node group {id} is tagged {}, and is not in the stack's state. \
                 `pulumi up` with this program finishes it. If you undo the edit instead, delete it by hand.",
                ownership::PENDING
            ),
            ending => match self.roll_back(new, ending).await {
                Ok(()) if ending == Ending::RollBack => {
                    "\nThe new group has been removed, and the old one is untouched.".into()
                }
                Ok(()) => String::new(),
                Err(second) => format!(
                    "\n{untouched}What this run made for node group {id} is still there ({second}) `pulumi up` with this \
                     program clears it away. If you undo the edit instead, delete by hand what is tagged {}.",
                    ownership::PENDING
                ),
            },
        };
        self.without_state(reason + &aftermath)
    }

    fn without_state(&self, message: String) -> Error {
        let deleted = |notes: &mut Notes| notes.current.clone().filter(|_| notes.is_deleted_first);
        Error::Plain(match self.operation.session.handoff.with(&self.request.urn, deleted) {
            Some(old) => format!(
                "{message}\nThe old group was deleted first. {}",
                succession::what_would_be_lost(&old.retained)
            ),
            None => message,
        })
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
        let still_pending = !executor.clear_pending().await;
        let (owner, claim) = (Some(self.marks.owner.clone()), self.marks.claim.clone());
        let state = State { owner, claim, still_pending, ..executor.finish().state };
        // This run may also delete a group that the predecessor was to replace, and never saw.
        let started_afresh = self.predecessor.as_ref().is_none_or(|old| old.state.started_afresh);
        let successor = Successor {
            state: State { started_afresh, ..state.clone() },
            unstated: Unstated::of(&self.draft),
        };
        let handoff = &self.operation.session.handoff;
        if self.predecessor.is_none() {
            handoff.shared().fresh_groups.push((Value::reveal_all(&self.request.inputs), successor.clone()));
        }
        handoff.with(&self.request.urn, |notes| notes.successor = Some(successor));
        Ok(state)
    }

    async fn roll_back(&self, mut new: Sighting, ending: Ending) -> Result<(), Failure> {
        let operation = self.operation.tidying_up();
        let id = new.id.clone();
        // A resumed group may still have the claim of the run that began it.
        new.state.claim = None;
        let mut executor = Executor::new(operation, new);
        if ending == Ending::RollBack {
            executor.remove(None).await?;
        }
        let removal = async {
            let pending = operation.lookups.aws.templates_tagged(ownership::PENDING).await;
            for template in pending.trying("list the launch templates")? {
                if template.tags.get(ownership::CLAIM) == self.marks.claim.as_ref() {
                    executor.remove_template(template, &id, false).await?;
                }
            }
            Ok(())
        };
        operation.clock.race("removing the new group", removal).await
    }
}
