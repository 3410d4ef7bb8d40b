//! Delete: by the stored id, since a group and its replacement share a URN. It starts from the
//! top every time, and what is already gone is no error.

use eksnodes_model::change::forecast::Disturbance;
use eksnodes_model::inputs::Draft;
use eksnodes_model::lifecycle::delete::{DeleteReason, Deletion};
use eksnodes_model::lifecycle::{Event, Former, Progress};
use eksnodes_model::plan::Task;
use eksnodes_model::state::{LiveGroup, Shared, State, StateError};
use eksnodes_rpc::{DeleteRequest, Error, Log, Urn, Value};
use futures::FutureExt;

use super::create::Creating;
use super::stored::take_last_deployed;
use crate::discover::{self, SEARCHING, leftovers};
use crate::execute;
use crate::failure::{Failure, Trying};
use crate::lookups::CONSULTING;
use crate::session::{LONG_TIMEOUT, Operation, RolloutPermit, Session};

pub async fn delete(session: &Session, mut request: DeleteRequest, log: &Log) -> Result<(), Error> {
    let counted = session.calls.begin();
    let deletion = async {
        let state = take_last_deployed(&mut request.old)?.ok_or(StateError::Damaged)?;
        let urn = Urn::new(session.resources().urn_of(&state, request.old.urn.as_str()));
        let stored = Draft::checked(&Value::reveal_all(&request.old.inputs));
        let mut known = Deletion {
            urn: urn.as_str().into(),
            owner: session.owner(&urn),
            progress: session.progress(&urn),
            stored_are_a_programs: !stored.is_imported() || log.engine_updates_after_import(),
            stored,
            old: LiveGroup::of(state),
            successor: None,
            is_left_behind: false,
        };
        // A failure stops the rollout even if it comes before AWS has told which that is.
        let mut permit = session.rollouts.permit(&urn, known.rollout(&session.resources()));
        let outcome = async {
            let program = Operation::allowed(request.timeout.unwrap_or(LONG_TIMEOUT), session, log).await?;
            let operation = program.beside(&known.old.state).await?;
            Deleting { program, operation, urn: &urn, known: &mut known }
                .carry_out(&mut permit, counted)
                .await
        };
        let outcome = outcome.await;
        session.withdraw_the_edit_of(&known.old.id);
        permit.finish(outcome)
    };
    deletion.await.map_err(|failure| Error::Plain(failure.about(&request.old.id)))
}

struct Deleting<'a, 'b> {
    /// In the provider's region, which is the successor's.
    program: Operation<'a>,
    /// In the old group's.
    operation: Operation<'a>,
    urn: &'b Urn,
    known: &'b mut Deletion,
}

impl Deleting<'_, '_> {
    /// The call is `counted` until the run's other groups can know what it takes away.
    async fn carry_out(mut self, permit: &mut RolloutPermit<'_>, counted: impl Drop) -> Result<(), Failure> {
        let Operation { session, clock, .. } = self.operation;
        let mut tasks = clock.race(CONSULTING, self.look_and_plan()).await?;
        permit.join(self.known.rollout(&session.resources()));
        let deletes_a_group = tasks.iter().any(Task::deletes_a_group);
        // One that goes first comes back, and one that is removed may have to take pods until its nodes are the last.
        if deletes_a_group && self.known.reason() == DeleteReason::Replaced {
            session.enqueue(&Disturbance::removal(self.known.old.id.clone()));
        }
        drop(counted);
        if deletes_a_group && permit.await_turn(&mut self.operation, &self.known.old.id.cluster).await? {
            self.program = self.program.restarted();
            tasks = self.operation.clock.race(CONSULTING, self.look_and_plan()).await?;
        }
        let (operation, reason, old) = (self.operation, self.known.reason(), &self.known.old);
        if let Some(group) = old.group().filter(|_| deletes_a_group) {
            operation
                .clock
                .race(CONSULTING, discover::aws_auth::spare_self_managed_nodes(operation, group))
                .await?;
        }
        if reason != DeleteReason::Replaced {
            operation.clock.race(CONSULTING, self.provide_for_a_successor(&old.state)).await?;
            session.record(self.urn, Event::Delete(old.state.clone()));
        }
        // A preview never calls Delete, so nothing has told the damage of a removal yet.
        if reason == DeleteReason::Removed {
            operation.clock.race(CONSULTING, operation.announce_a_removal(old).map(Ok)).await?;
        }
        execute::all(operation, tasks).await?;

        if let Progress::Creating { .. } = self.known.progress
            && reason == DeleteReason::GoesFirst
        {
            permit.keep_turn();
        }
        if reason == DeleteReason::Removed {
            let owner_tags = self.known.owner_tags();
            let strays = leftovers::name_strays(operation, old, &owner_tags);
            let _not_worth_failing_for = operation.clock.race(CONSULTING, strays.map(Ok)).await;
        }
        Ok(())
    }

    async fn look_and_plan(&mut self) -> Result<Vec<Task>, Failure> {
        let operation = self.operation;
        self.known.old = operation.observe(self.known.old.clone()).await?;
        self.known.successor = match self.known.successor_to_observe() {
            Some(successor) => Some(self.observe_the_successor(successor).await?),
            None => None,
        };
        if self.known.may_be_left_behind(&operation.session.resources()) {
            let groups = operation.lookups.groups_at_the_end(&self.known.old.id.cluster).await;
            self.known.look_for_its_set(&groups.trying(SEARCHING)?);
        }
        let (old, owner_tags) = (&self.known.old, self.known.owner_tags());
        let (mut replaced, mut unfinished, mut orphans) = Default::default();
        if self.known.reason() == DeleteReason::Removed {
            replaced = discover::replaced_by(operation, &old.state).await?;
        }
        if self.known.clears_up() {
            unfinished = leftovers::unfinished(operation, &old.id.cluster, &owner_tags).await?;
            orphans = leftovers::orphans(operation, old, &owner_tags).await?;
        }
        let resources = operation.session.resources();
        self.operation = operation
            .draining(self.known.drain(&resources, operation.session.config.drain.unwrap_or_default()));
        let tasks = self
            .known
            .plan(&resources, self.operation.drain.mode(), &replaced, &unfinished)
            .map_err(Failure::Refused)?;
        Ok(tasks.into_iter().chain([Task::on(old, orphans)]).collect())
    }

    /// A group that has only just come up may still read as it was before.
    async fn observe_the_successor(&self, successor: LiveGroup) -> Result<LiveGroup, Failure> {
        match self.program.observe(successor).await? {
            stale if !stale.observed.is_serving() => self.program.observe(stale).await,
            serving => Ok(serving),
        }
    }

    /// If this is a replacement that deletes first, the group goes only for a Create that can succeed.
    async fn provide_for_a_successor(&self, old: &Shared<State>) -> Result<(), Failure> {
        if let Progress::Creating { draft, former, .. } = &self.known.progress {
            let creating =
                Creating::begin(self.program, self.urn, draft.clone(), Former::Shown(former.with(old)));
            let foreseen = async { creating.await?.foresee().await };
            Box::pin(foreseen).await.map_err(|failure| Failure::NoSuccessor(failure.into()))?;
        }
        // That Create may derive its template from this version, which must be read while it exists.
        match self.operation.lookups.source(old.retained.source_version()).await {
            Err(failure @ Failure::Aws { .. }) => Err(failure),
            _ => Ok(()),
        }
    }
}
