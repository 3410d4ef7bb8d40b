//! Update: plans from the live group, never from the difference between two sets of inputs.

use eksnodes_model::change::forecast::Ending;
use eksnodes_model::change::preview::Damage;
use eksnodes_model::change::{self, Comparison, limit, refresh};
use eksnodes_model::check;
use eksnodes_model::cloud::Status;
use eksnodes_model::eks::ownership::{self, Marks, Owner};
use eksnodes_model::inputs::{Disruption, Draft};
use eksnodes_model::plan::{self, Desired};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{Owned, Sighting, State};
use eksnodes_model::value::Object;
use eksnodes_rpc::{Error, Log, Properties, UpdateRequest};

use super::{outputs, rollout, stored};
use crate::discover::leftovers;
use crate::execute::Executor;
use crate::failure::Failure;
use crate::lookups::CONSULTING;
use crate::session::{LONG_TIMEOUT, Operation, Seat, Session, compute};

/// How often to start over when EKS turns out to be busy with another update of the group.
const MOST_COLLISIONS: u32 = 5;
/// And when AWS does not show what the plan should have led to.
const MOST_STALE_READS: u32 = 2;

pub async fn update(session: &Session, request: UpdateRequest, log: &Log) -> Result<Properties, Error> {
    let seat = session.rollouts.seat(&request.diff.old.urn);
    let outcome = update_from(seat.as_ref(), session, request, log).await;
    Seat::leave(seat, outcome)
}

async fn update_from(
    seat: Option<&Seat>,
    session: &Session,
    request: UpdateRequest,
    log: &Log,
) -> Result<Properties, Error> {
    let inputs = &request.diff.inputs;
    let mut comparison = stored::comparison(&request.diff)?;
    let owner = session.owner(&request.diff.old.urn);
    if !(comparison.changes.reach_aws() || comparison.state.reason_to_update(&owner).is_some()) {
        return Ok(outputs::complete(inputs, &comparison.state, log));
    }

    let id = comparison.state.retained.id();
    let plain = |failure: Failure| Error::Plain(failure.about(&id));
    let timeout = request.timeout.unwrap_or(LONG_TIMEOUT);
    let operation = Operation::allowed(timeout, session, log).await.map_err(plain)?;
    let operation = operation.draining(comparison.new.known_part("drain"));
    operation.inform(&mut comparison).await.map_err(plain)?;
    let mut update = Update { operation, comparison, owner };
    if request.preview {
        let live = operation.clock.race(CONSULTING, update.preview()).await.map_err(plain)?;
        return Ok(outputs::foreseen(inputs, live, &update.comparison.resolver(), log));
    }
    update.check_limit().map_err(plain)?;
    if let Some(seat) = seat {
        update.await_turn(seat).await.map_err(plain)?;
    }
    let operation = update.operation;
    let state = State { resizing: update.comparison.sets_the_size(), ..update.comparison.state.clone() };
    let mut executor = Executor::new(operation, Sighting::of(state));
    match operation.clock.race(CONSULTING, update.carry_out(&mut executor)).await {
        Ok(state) => Ok(outputs::complete(inputs, &state, log)),
        Err(failure @ (Failure::Refused(_) | Failure::Vanished)) if !executor.has_written() => {
            Err(plain(failure))
        }
        Err(failure) => {
            executor.abort_drain().await;
            executor.glance().await;
            Err(outputs::partial(failure.about(&id), inputs, &executor.sighting().state, log))
        }
    }
}

struct Update<'a> {
    operation: Operation<'a>,
    comparison: Comparison,
    owner: Owner,
}

impl Update<'_> {
    fn limit(&self) -> Result<Disruption, Failure> {
        Ok(self.operation.session.max_disruption(&self.comparison.new)?)
    }

    async fn preview(&self) -> Result<Object, Failure> {
        let Self { operation, comparison, .. } = self;
        if comparison.rolls() || comparison.sets_the_size() || !comparison.new_evicting_taints().is_empty() {
            let live = operation.observe(Sighting::of(comparison.state.clone())).await?;
            live.group().ok_or(Failure::Vanished)?;
            let damage = Damage::of(comparison, &live, self.limit().ok()).map_err(Failure::Refused)?;
            let outlook = match damage.disturbance() {
                Some(disturbance) => operation.outlook(&disturbance).await,
                None => Ok(operation.blind_outlook()),
            };
            // Before a refusal too, which does not say what the drain is for.
            if let Some(message) = damage.message(outlook.as_ref().unwrap_or(&operation.blind_outlook())) {
                operation.log.warn(&message).await;
            }
            outlook?;
        }
        let mut stored = Sighting::of(comparison.state.clone());
        operation.identify_image(&mut stored).await;
        Ok(change::outputs::before_update(&stored.state, &comparison.resolver(), &comparison.changes))
    }

    /// A deployment may have had no preview. It waits for no forecast.
    async fn announce(&self, live: &Sighting) {
        let outlook = self.operation.blind_outlook();
        let Ok(damage) = Damage::of(&self.comparison, live, None) else { return };
        if let Some(message) = damage.message(&outlook) {
            self.operation.log.info(&message).await;
        }
        if damage.disturbance().is_some_and(|disturbance| disturbance.ending == Ending::No) {
            self.operation.make_sure_of_a_view(&live.id.cluster).await;
        }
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

    async fn await_turn(&mut self, seat: &Seat) -> Result<(), Failure> {
        let Self { operation, comparison, .. } = &*self;
        if comparison.rolls() || comparison.sets_the_size() {
            let live = operation.observe(Sighting::of(comparison.state.clone())).await?;
            if Damage::of(comparison, &live, self.limit().ok()).map_err(Failure::Refused)?.ends_nodes() {
                self.operation = rollout::await_turn(*operation, seat, &live.id.cluster).await?;
            }
        }
        Ok(())
    }

    async fn carry_out(&self, executor: &mut Executor<'_>) -> Result<State, Failure> {
        let marks = Marks::of(self.owner.clone(), self.comparison.state.owner.clone());
        self.operation.session.handoff.account_for(&self.comparison.state.arn);
        leftovers::name_strays(self.operation, &marks, executor.sighting()).await?;

        let (mut retries, mut previously_owned) = (0, Owned::default());
        loop {
            executor.settle(retries > 0 || executor.sighting().state.rolling).await?;
            let mut desired = Desired { previously_owned, ..self.desired(executor.sighting()).await? };
            if retries == 0 {
                self.announce(executor.sighting()).await;
            }
            match executor.converge(&mut desired).await {
                Err(failure) if failure.is_collision() && retries < MOST_COLLISIONS => {}
                outcome => {
                    outcome?;
                    executor.observe().await?;
                    if retries >= MOST_STALE_READS
                        || plan::is_reached(&desired, &executor.sighting().observed)
                    {
                        break;
                    }
                }
            }
            (retries, previously_owned) = (retries + 1, desired.previously_owned);
            executor.back_off(retries).await?;
        }
        if ownership::pending(&executor.group()?.tags).is_some() {
            executor.clear_pending().await;
        }
        let group = executor.group()?;
        if group.status == Status::Degraded {
            self.operation.log.warn(&Failure::unhealthy(group).about(group.id())).await;
        }

        let mut live = executor.sighting().clone();
        self.operation.identify_image(&mut live).await;
        let prior = Prior::Updating(&live.state.retained);
        let hint_basis = Resolver { prior, ..self.comparison.resolver() }.hint_basis()?;
        Ok(State {
            hint_basis,
            unfinished: false,
            rolling: false,
            resizing: false,
            still_pending: false,
            has_unseen_inputs: false,
            ..live.state
        })
    }

    /// The desired group, given the live one, or the reason not to write anything.
    async fn desired(&self, live: &Sighting) -> Result<Desired, Failure> {
        let (group, retained) = (live.group().ok_or(Failure::Vanished)?, &live.state.retained);
        if group.status.is_beyond_repair() {
            return Err(Failure::unhealthy(group));
        }
        let Comparison { new, ignored, .. } = &self.comparison;
        let drifted = Draft::checked(&refresh::drifted(new.as_object(), retained, &live.observed));
        let (draft, prior) = (&ignored.frozen(new, &drifted), Prior::Updating(retained));

        let facts = self.operation.lookups.facts_for_writing(draft, prior).await?;
        let resolver = Resolver { draft, facts: &facts, prior };
        let (update, state, owner) = (self.comparison.clone(), live.state.clone(), self.owner.clone());
        let desired = compute(&resolver, move |resolver| {
            update.excuse(check::before_updating(resolver)).into_result().map_err(Failure::Refused)?;
            Ok::<_, Failure>(Desired::of_update(&update, resolver, &state, owner)?)
        });
        let desired = desired.await?;
        let (from, to) = (retained.size.desired, retained.size.fitted_to(desired.size_wish).desired);
        if let Some(refusal) = limit::refusal_of_sizes(&self.comparison, from, to, self.limit().ok()) {
            return Err(Failure::Refused(refusal));
        }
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
