//! Delete: by the stored id, since a group and its replacement share a URN. It starts from the
//! top every time, and what is already gone is no error.

use eksnodes_model::eks::ownership::Marks;
use eksnodes_model::inputs::{Draft, Place, hidden};
use eksnodes_model::plan::removal::{self, Occasion};
use eksnodes_model::plan::succession;
use eksnodes_model::state::{Sighting, State, StateError};
use eksnodes_rpc::{DeleteRequest, Error, Log, Stored, Urn, Value};

use super::rollout;
use super::stored::take_last_deployed;
use crate::discover::leftovers;
use crate::execute::Executor;
use crate::failure::Failure;
use crate::lookups::CONSULTING;
use crate::session::{LONG_TIMEOUT, Operation, Request, Seat, Session, Successor};

pub async fn delete(session: &Session, mut request: DeleteRequest, log: &Log) -> Result<(), Error> {
    let deletion = async {
        let state = take_last_deployed(&mut request.old)?.ok_or(StateError::Damaged)?;
        let operation = Operation::allowed(request.timeout.unwrap_or(LONG_TIMEOUT), session, log).await?;
        let mut deletion = Deletion::new(operation, &request.old, &state);
        let stored_place = Place::of(&Draft::checked(&Value::reveal_all(&request.old.inputs)));
        let mut seat = session.rollouts.seat_for_deletion(&deletion.urn, stored_place);
        let outcome = deletion.carry_out(state, seat.as_ref()).await;
        if let Some(seat) = seat.as_mut().filter(|_| deletion.goes_first()) {
            session.rollouts.keep_turn(seat);
        }
        Seat::leave(seat, outcome)
    };
    deletion.await.map_err(|failure| Error::Plain(failure.about(&request.old.id)))
}

/// What the earlier calls of this run have shown of the group that is to go.
struct Deletion<'a> {
    operation: Operation<'a>,
    stored: &'a Stored,
    /// The resource's, in this run.
    urn: Urn,
    occasion: Occasion,
    /// If it is this group whose replacement we asked for.
    request: Option<Request>,
    successor: Option<Successor>,
}

impl<'a> Deletion<'a> {
    fn new(operation: Operation<'a>, stored: &'a Stored, state: &State) -> Self {
        let is_this = |other: &State| (&other.arn, &other.claim) == (&state.arn, &state.claim);
        let handoff = &operation.session.handoff;
        let urn = handoff.shared().urns.get(&state.arn).unwrap_or(&stored.urn).clone();
        let inputs = Value::reveal_all(&stored.inputs);
        let renamed = match handoff.with(&urn, |notes| notes.is_in_the_program) {
            true => None,
            false => succession::take_renamed(&inputs, &mut handoff.shared().fresh_groups),
        };
        let old_drain = Draft::checked(&inputs).known_part("drain").unwrap_or_default();
        handoff.with(&urn, |notes| Self {
            urn: urn.clone(),
            operation: operation.draining(Some(notes.drain.or(old_drain))),
            stored,
            occasion: match notes.is_in_the_program {
                true => Occasion::Replacement { is_announced: notes.current.as_ref().is_some_and(is_this) },
                false => Occasion::Removal {
                    has_program: !stored.inputs.contains_key(hidden::IMPORTED)
                        || operation.log.engine_updates_after_import(),
                },
            },
            request: notes.request.clone().filter(|_| notes.current.as_ref().is_some_and(is_this)),
            successor: notes.successor.clone().or(renamed).filter(|successor| !is_this(&successor.state)),
        })
    }

    /// Whether the group is being replaced, and its successor is yet to be made.
    fn goes_first(&self) -> bool {
        matches!(self.occasion, Occasion::Replacement { .. }) && self.successor.is_none()
    }

    async fn carry_out(&mut self, state: State, seat: Option<&Seat>) -> Result<(), Failure> {
        let session = self.operation.session;
        let (id, marks) = (&self.stored.id, Marks::of(session.owner(&self.urn), state.owner.clone()));
        match &self.request {
            Some(Request { refusal: Some(refusal), .. }) => return Err(Failure::Refused(refusal.clone())),
            Some(Request { obstacle: Some(obstacle), .. }) => {
                let kept =
                    format!("kept node group {id}, since its replacement could not be created:\n{obstacle}");
                return Err(Failure::Refused(kept));
            }
            _ => {}
        }
        if self.successor.as_ref().is_some_and(|successor| successor.state.arn == state.arn) {
            return self.leave_to_its_new_entry().await;
        }
        session.handoff.account_for(&state.arn);
        if let Some(template) = state.retained.template.as_ref() {
            session.handoff.account_for(&template.id);
            if !template.built {
                session.handoff.shared().named_templates.entry(template.id.clone()).or_insert(false);
            }
        }

        if let Some(seat) = seat {
            self.operation =
                Box::pin(rollout::await_turn(self.operation, seat, &state.retained.cluster)).await?;
        }
        let clock = self.operation.clock;
        let (mut old, successor) = clock.race(CONSULTING, self.prepare(state)).await?;
        let spared = removal::spare_imported_template(&mut old.state, self.occasion);
        let mut executor = Executor::new(self.operation, old);
        executor.run(spared).await?;
        executor.remove(successor.as_deref()).await?;

        match self.occasion {
            // No Create will come to finish an interrupted replacement.
            Occasion::Removal { .. } if marks.owner.is_unique() => {
                Box::pin(self.clear_up(&mut executor, &marks)).await?
            }
            Occasion::Removal { .. } => {}
            // Create sees to them.
            Occasion::Replacement { .. } => return Ok(()),
        }
        clock.race(CONSULTING, leftovers::name_strays(self.operation, &marks, executor.sighting())).await
    }

    /// Everything before the group is touched. Gives the group and its successor as they are now.
    async fn prepare(&self, state: State) -> Result<(Sighting, Option<Box<Sighting>>), Failure> {
        let (old, log) = (self.operation.observe(Sighting::of(state)).await?, self.operation.log);
        let mut new = None;
        match (&self.successor, self.occasion) {
            (Some(successor), _) => {
                new = Some(Box::pin(self.ready_the_successor(&old, successor)).await?.into())
            }
            (None, Occasion::Replacement { .. }) => {
                self.hand_down(&old.state).await?;
                let lost = succession::what_would_be_lost(&old.state.retained);
                log.warn(&format!(
                    "deletes the group before its replacement exists. If this run stops before the new \
                     group is up: {lost}"
                ))
                .await;
            }
            (None, Occasion::Removal { .. }) => {
                self.hand_down(&old.state).await?;
                // A preview never calls Delete, so nothing has told the damage yet.
                if let Some(forecast) = self.operation.forecast_of_removal(&old).await {
                    log.warn(&forecast).await;
                }
            }
        }
        self.warn_of_the_config_map(&old).await;
        Ok((old, new))
    }

    /// Of several groups that go together, the last to get here warns. It is not worth failing for.
    async fn warn_of_the_config_map(&self, old: &Sighting) {
        let (Some(group), Operation { session, lookups, log, .. }) = (old.group(), self.operation) else {
            return;
        };
        let Ok(Some(users)) = lookups.mapped_users(&group.cluster, &group.role).await else { return };
        let is_last = {
            let leaving = &mut session.handoff.shared().leaving;
            leaving.insert(group.arn.clone());
            users.iter().all(|user| leaving.contains(&user.arn))
        };
        if is_last {
            log.warn(&removal::warning_of_last_user(group)).await;
        }
    }

    /// The state holds this very group twice, since a Create has resumed it.
    async fn leave_to_its_new_entry(&self) -> Result<(), Failure> {
        let id = &self.stored.id;
        if self.operation.session.handoff.with(&self.urn, |notes| notes.current.is_none()) {
            return Err(Failure::Refused(format!(
                "node group {id} was not replaced: it still had the tag eksnodes:pending, and so was taken for the \
                 replacement. The tag is off now. Run `pulumi up`, and then replace the group again."
            )));
        }
        self.operation.log.warn(&format!("kept {id}, which a later deployment has put back in use")).await;
        Ok(())
    }

    async fn ready_the_successor(&self, old: &Sighting, successor: &Successor) -> Result<Sighting, Failure> {
        let mut executor = Executor::new(self.operation, Sighting::of(successor.state.clone()));
        executor.observe().await?;
        // A group that has only just come up may still read as it was before.
        if !executor.sighting().observed.is_serving() {
            executor.observe().await?;
        }
        let steps = succession::before_deleting(old, executor.sighting(), successor.unstated);
        executor.run(steps.map_err(Failure::Refused)?).await?;
        Ok(executor.finish())
    }

    /// If this is a replacement that deletes first, the Create that follows starts from this `state`.
    async fn hand_down(&self, state: &State) -> Result<(), Failure> {
        let handoff = &self.operation.session.handoff;
        handoff.shared().deleted_groups.push((Value::reveal_all(&self.stored.inputs), state.clone()));
        handoff
            .with(&self.urn, |notes| (notes.current, notes.is_deleted_first) = (Some(state.clone()), true));
        // It also derives its template from this version, which must be read while it exists.
        match self.operation.lookups.source(state.retained.source_version()).await {
            Err(failure @ Failure::Aws { .. }) => Err(failure),
            _ => Ok(()),
        }
    }

    async fn clear_up(&self, executor: &mut Executor<'_>, marks: &Marks) -> Result<(), Failure> {
        let (clock, cluster) = (self.operation.clock, &executor.sighting().id.cluster);
        for left in clock.race(CONSULTING, leftovers::unfinished(self.operation, cluster, marks)).await? {
            self.operation.session.handoff.account_for(&left.state.arn);
            Executor::new(self.operation, left).remove(None).await?;
        }
        clock.race(CONSULTING, leftovers::sweep(self.operation, executor, marks)).await
    }
}
