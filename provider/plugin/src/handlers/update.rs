//! Update: plans from the live group, never from the difference between two sets of inputs.

use std::time::Duration;

use eksnodes_model::change::damage::Damage;
use eksnodes_model::change::{self, Comparison, limit};
use eksnodes_model::check;
use eksnodes_model::cloud::Status;
use eksnodes_model::eks::ownership::{self, Owner, OwnerTags};
use eksnodes_model::inputs::{Disruption, Place};
use eksnodes_model::lifecycle::Succession;
use eksnodes_model::lifecycle::rollout::Rollout;
use eksnodes_model::plan::{self, Desired, Step};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{LiveGroup, Owned, Shared, State};
use eksnodes_model::value::Object;
use eksnodes_rpc::{Error, Log, Properties, UpdateRequest};
use eksnodes_wait::{Pace, Patience};

use super::{outputs, secrecy, stored};
use crate::discover::{self, leftovers};
use crate::execute::{self, Executor};
use crate::failure::Failure;
use crate::lookups::CONSULTING;
use crate::session::{LONG_TIMEOUT, Operation, RolloutPermit, Session, compute};

/// For starting over when EKS turns out to be busy with another update of the group.
const AFTER_A_COLLISION: Pace =
    Pace::growing(Duration::from_millis(100), 2.0, Duration::from_secs(10)).with(Patience::Attempts(6));
/// How often to start over when AWS does not show what the plan should have led to.
const MOST_STALE_READS: u32 = 2;

pub async fn update(session: &Session, request: UpdateRequest, log: &Log) -> Result<Properties, Error> {
    let counted = session.calls.begin();
    let (urn, inputs) = (&request.diff.old.urn, &request.diff.inputs);
    let comparison = stored::comparison(&request.diff)?;
    let owner = secrecy::owner(session, log, urn, &comparison.new, inputs, Some(&comparison.state));
    if !comparison.needs_aws(&owner) {
        return Ok(outputs::complete(inputs, &comparison.state, log));
    }

    let rollout = Place::of(&comparison.new).and_then(|place| Rollout::of(urn.as_str(), &place));
    let mut permit = session.rollouts.resume(urn, rollout.clone().filter(|_| !request.preview));
    // What a failure leaves for the engine to store. After a plain error, it drops a group whose Create a hook retries.
    let mut left = Some(comparison.state.clone()).filter(|state| state.unfinished && !request.preview);
    let id = comparison.state.retained.id();
    let outcome = async {
        let operation = Operation::allowed(request.timeout.unwrap_or(LONG_TIMEOUT), session, log).await?;
        let operation = operation.draining(comparison.new.known_part("drain").unwrap_or_default());
        let mut update = Update { operation, comparison, owner, rollout };
        operation.inform(&mut update.comparison).await?;
        if request.preview {
            let live = operation.clock.race(CONSULTING, update.preview()).await?;
            return Ok(outputs::foreseen(inputs, live, &update.comparison.resolver(), log));
        }
        update.await_turn(&mut permit, counted).await?;
        Ok(outputs::complete(inputs, &update.deploy(&mut permit, &mut left).await?, log))
    };
    let outcome: Result<_, Failure> = outcome.await;
    match outcome {
        Err(_) if !request.preview => session.withdraw_the_edit_of(&id),
        _ => session.dequeue(&id),
    }
    permit.finish(outcome).map_err(|failure| match left {
        Some(state) => outputs::partial(failure.about(&id), inputs, &state, log),
        None => Error::Plain(failure.about(&id)),
    })
}

struct Update<'a> {
    operation: Operation<'a>,
    comparison: Comparison,
    owner: Owner,
    rollout: Option<Rollout>,
}

impl Update<'_> {
    fn limit(&self) -> Result<Disruption, Failure> {
        Ok(self.operation.session.config.max_disruption(&self.comparison.new)?)
    }

    fn damage<'a>(&'a self, live: &'a LiveGroup) -> Result<Damage<'a>, Failure> {
        Damage::of(&self.comparison, live, self.limit().ok()).map_err(Failure::Refused)
    }

    async fn preview(&self) -> Result<Object, Failure> {
        let Self { operation, comparison, .. } = self;
        if comparison.may_concern_pods() {
            let live = operation.observe(LiveGroup::of(comparison.state.clone())).await?;
            live.group().ok_or(Failure::Vanished)?;
            let damage = self.damage(&live)?;
            operation.count_addresses(&live.id, damage.extra_nodes(), &comparison.resolver()).await;
            operation
                .tell(operation.outlook(&damage.disturbance()).await, |outlook| damage.notice(outlook))
                .await?;
        }
        let mut stored = LiveGroup::of(comparison.state.clone());
        operation.identify_image(&mut stored).await;
        Ok(change::outputs::before_update(&stored.state, &comparison.resolver(), &comparison.changes))
    }

    fn check_limit(&self) -> Result<(), Failure> {
        let changes = &self.comparison.changes;
        let needs_a_replacement =
            || "this change needs a replacement, but Pulumi planned an update. Run `pulumi up` again.".into();
        let refusal = limit::refusal(changes, changes.disruption(), self.limit()?);
        refusal
            .or(changes.replaces().then(needs_a_replacement))
            .map_or(Ok(()), |why| Err(Failure::Refused(why)))
    }

    /// The call is `counted` until the run's other groups can know of its edit.
    async fn await_turn(
        &mut self,
        permit: &mut RolloutPermit<'_>,
        counted: impl Drop,
    ) -> Result<(), Failure> {
        self.check_limit()?;
        let (state, mut edit) = (self.state(), None);
        if state.unchecked_roll.is_none() && self.rollout.is_some() && self.comparison.may_move_pods() {
            let live = self.operation.observe(LiveGroup::of(state.clone())).await?;
            let damage = self.damage(&live)?;
            edit = damage.moves_pods().then(|| damage.disturbance());
        }
        edit.iter().for_each(|edit| self.operation.session.enqueue(edit));
        drop(counted);
        if let Some(edit) = edit.as_ref().filter(|edit| edit.concerns_pods()) {
            self.operation.give_way_if_need_be(edit).await?;
        }
        if edit.is_some() || state.unchecked_roll.is_some() {
            permit.await_turn(&mut self.operation, &state.retained.cluster).await?;
        }
        Ok(())
    }

    fn state(&self) -> State {
        State { resizing: self.comparison.sets_the_size(), ..State::clone(&self.comparison.state) }
    }

    async fn deploy(
        mut self,
        permit: &mut RolloutPermit<'_>,
        left: &mut Option<Shared<State>>,
    ) -> Result<State, Failure> {
        let mut executor = Executor::new(self.operation, LiveGroup::of(self.state()));
        let outcome = self.operation.clock.race(CONSULTING, self.carry_out(&mut executor)).await;
        let state = &executor.live().state;
        if outcome.is_err() && (executor.has_written() || state.unfinished || state.rolling) {
            executor.abort_drain().await;
            executor.glance().await;
            *left = Some(executor.finish().state);
        }
        let live = outcome?;
        *left = Some(live.state.clone());
        Box::pin(self.see_to_the_replaced(&live, permit)).await?;
        Ok(State { taking_over: false, ..live.into_state() })
    }

    /// Their Deletes are to go by today's settings, and a canary is done only when their pods have moved.
    async fn see_to_the_replaced(
        &mut self,
        live: &LiveGroup,
        permit: &mut RolloutPermit<'_>,
    ) -> Result<(), Failure> {
        let replaced =
            self.operation.clock.race(CONSULTING, discover::replaced_by(self.operation, &live.state)).await?;
        let drain =
            self.operation.session.chosen_drain(self.comparison.new.known_part("drain").unwrap_or_default());
        let mut tasks = Succession::new(live.id.clone(), &self.owner, self.rollout.clone(), drain)
            .announcements(&replaced);
        if live.state.taking_over && self.operation.may_call_kubernetes() {
            tasks.extend(Succession::takeovers(&replaced, live));
        }
        execute::in_turn(&mut self.operation, permit, tasks).await
    }

    async fn carry_out(&self, executor: &mut Executor<'_>) -> Result<LiveGroup, Failure> {
        let owner_tags = OwnerTags::of(self.owner.clone(), self.comparison.state.owner.clone());
        leftovers::name_strays(self.operation, executor.live(), &owner_tags).await;

        let (mut attempts, mut previously_owned) = (AFTER_A_COLLISION.attempts(), Owned::default());
        loop {
            executor.settle(attempts.made() > 0 || executor.live().state.rolling).await?;
            let mut desired = Desired { previously_owned, ..self.desired(executor.live()).await? };
            // A deployment may have had no preview. It waits for no forecast.
            if attempts.made() == 0
                && let Some(news) = self.damage(executor.live())?.message(&self.operation.blind_outlook())
            {
                self.operation.log.info(&news).await;
            }
            let outcome = executor.converge(&mut desired).await;
            if let Ok(()) | Err(Failure::UnknownEnding { .. }) = outcome {
                executor.observe().await?;
            }
            let is_reached = plan::is_reached(&desired, &executor.live().observed);
            let again = match &outcome {
                Ok(()) => !is_reached && attempts.made() < MOST_STALE_READS,
                // The steps after that update are still to be taken, unless it was a roll that has come to nothing.
                Err(Failure::UnknownEnding { .. }) => {
                    !(executor.has_rolled() && plan::needs_roll(&desired, &executor.live().observed))
                }
                Err(failure) => failure.is_collision(),
            };
            if !(again && attempts.pause(Duration::ZERO).await) {
                break outcome?;
            }
            previously_owned = desired.previously_owned;
        }
        if executor.live().state.unchecked_roll.is_some() && !executor.has_checked_the_roll() {
            executor.run([Step::CheckRoll]).await?;
        }
        if ownership::pending(&executor.group()?.tags).is_some() {
            executor.clear_pending().await;
        }
        let group = executor.group()?;
        if group.status == Status::Degraded {
            self.operation.log.warn(&Failure::unhealthy(group).about(group.id())).await;
        }

        let mut live = executor.live().clone();
        self.operation.identify_image(&mut live).await;
        let prior = Prior::Updating(&live.state.retained);
        let hint_basis = Resolver { prior, ..self.comparison.resolver() }.hint_basis()?;
        live.state = State {
            hint_basis,
            unfinished: false,
            rolling: false,
            unchecked_roll: None,
            resizing: false,
            still_pending: false,
            has_unseen_inputs: false,
            ..live.state.into_inner()
        }
        .into();
        Ok(live)
    }

    /// The desired group, given the live one, or the reason not to write anything.
    async fn desired(&self, live: &LiveGroup) -> Result<Desired, Failure> {
        let (group, retained) = (live.group().ok_or(Failure::Vanished)?, &live.state.retained);
        if group.status.is_beyond_repair() {
            return Err(Failure::unhealthy(group));
        }
        let (draft, prior) = (&self.comparison.inputs_for(live), Prior::Updating(retained));

        let facts = self.operation.lookups.facts_for_writing(draft, prior).await?;
        let resolver = Resolver { draft, facts: &facts, prior };
        let (update, state, owner) = (self.comparison.clone(), live.state.clone(), self.owner.clone());
        let desired = compute(&resolver, move |resolver| {
            update.excuse(check::before_updating(resolver)).into_result().map_err(Failure::Refused)?;
            Ok::<_, Failure>(Desired::of_update(&update, resolver, &state, owner)?)
        });
        let mut desired = desired.await?;
        let disturbance = self.damage(live)?.disturbance();
        desired.disturbance = disturbance.concerns_pods().then(|| disturbance.into());
        if desired.may_roll && retained.built_template().is_some_and(|in_use| in_use.missing) {
            return Err(Failure::TemplateVanished);
        }
        if !desired.may_roll && plan::needs_roll(&desired, &live.observed) {
            let news = "the nodes' version or template was changed outside this program, and was not \
                changed back in this run. The next `pulumi up` previews the roll that puts it back.";
            self.operation.log.warn(news).await;
        }
        Ok(desired)
    }
}
