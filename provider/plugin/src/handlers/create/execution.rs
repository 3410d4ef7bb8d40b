//! Carrying out a Create, and then handing the group to the engine or keeping it from the engine.

use eksnodes_model::change::notices;
use eksnodes_model::check;
use eksnodes_model::cloud::Cluster;
use eksnodes_model::eks::ownership;
use eksnodes_model::lifecycle::create::Plan;
use eksnodes_model::lifecycle::ending::{Ending, FailedCreate, claim_template};
use eksnodes_model::lifecycle::{Event, leftovers, rollout};
use eksnodes_model::plan::{Task, removal};
use eksnodes_model::resolve::Resolver;
use eksnodes_model::state::{LiveGroup, State};
use eksnodes_rpc::{Error, Properties, Resource, Value};

use super::Creating;
use crate::discover;
use crate::execute::{self, Executor};
use crate::failure::{Failure, Trying};
use crate::handlers::{outputs, secrecy};
use crate::lookups::CONSULTING;
use crate::session::RolloutPermit;

impl Creating<'_> {
    pub(super) async fn carry_out(
        mut self,
        inputs: &Properties,
        permit: &mut RolloutPermit<'_>,
    ) -> Result<Resource, Error> {
        let old = self.known.predecessor.as_ref().map(|old| &*old.group.state);
        self.known.owner_tags.owner =
            secrecy::owner(self.operation.session, self.operation.log, self.urn, &self.draft, inputs, old);
        let prepared = Box::pin(self.prepare(inputs, permit)).await;
        let mut plan = prepared.map_err(|failure| self.without_state(self.about(&failure)))?;

        let mut executor = Executor::new(self.operation, plan.group.clone());
        // The endings are large, and every group under way would otherwise hold room for them.
        match self.operation.clock.race(CONSULTING, self.build(&mut executor, &mut plan)).await {
            Ok(()) => Box::pin(self.succeed(executor.finish(), plan, inputs, permit)).await,
            Err(failure) => Err(Box::pin(self.fail(executor, failure, plan, inputs)).await),
        }
    }

    /// Everything that can fail before the new group is touched.
    async fn prepare(
        &mut self,
        inputs: &Properties,
        permit: &mut RolloutPermit<'_>,
    ) -> Result<Plan, Failure> {
        if self.known.has_live_predecessor() {
            permit.check()?;
        }
        let mut plan = self.operation.clock.race(CONSULTING, self.look_and_plan(inputs)).await?;
        execute::in_turn(&mut self.operation, permit, std::mem::take(&mut plan.preparation)).await?;
        Ok(plan)
    }

    async fn look_and_plan(&self, inputs: &Properties) -> Result<Plan, Failure> {
        let (operation, id) = (self.operation, self.id()?);
        let look_up = || operation.lookups.facts_for_writing(&self.draft, self.prior());
        let mut facts = look_up().await?;
        if facts.cluster.as_ref().is_some_and(Cluster::is_busy) {
            operation
                .wait(
                    "waiting for the cluster",
                    || async { None },
                    operation.lookups.idle_cluster(&id.cluster),
                )
                .await?;
            facts = look_up().await?;
        }
        let resolver = Resolver { draft: &self.draft, facts: &facts, prior: self.prior() };
        let desired = self.desired(&resolver, check::before_creating).await?;
        let mut plan = self.plan(&resolver, desired, self.neighbours(&resolver).await?)?;
        self.spare_self_managed_nodes().await?;
        plan.note_the_inputs(&resolver, inputs.values().any(Value::has_secret))?;

        // What a preview would have said, since there may have been none. It waits for no forecast.
        let notices =
            notices::of_default_size(&resolver).warnings.into_iter().map(|notice| notice.to_string());
        for news in self.known.news(&resolver, &operation.blind_outlook()).into_iter().chain(notices) {
            operation.log.info(&news).await;
        }
        self.warn_of_other_groups(&resolver, &operation.blind_outlook()).await?;
        let orphans = discover::leftovers::orphans(operation, &plan.group, &self.known.owner_tags).await?;
        plan.preparation.push(Task::on(&plan.group, orphans));
        discover::leftovers::name_strays(operation, &plan.group, &self.known.owner_tags).await;
        Ok(plan)
    }

    async fn build(&self, executor: &mut Executor<'_>, plan: &mut Plan) -> Result<(), Failure> {
        if executor.live().group().is_some() {
            executor.settle(false).await?;
        }
        executor.converge(&mut plan.desired).await?;
        executor.require_health()?;
        execute::all(self.operation, std::mem::take(&mut plan.announcements)).await
    }

    async fn succeed(
        mut self,
        mut new: LiveGroup,
        plan: Plan,
        inputs: &Properties,
        permit: &mut RolloutPermit<'_>,
    ) -> Result<Resource, Error> {
        for removal in plan.obsolete {
            let id = removal.group.id.clone();
            // It only warns, since failing now would throw away the healthy new group.
            if let Err(failure) = execute::in_turn(&mut self.operation, permit, vec![removal]).await {
                self.operation
                    .log
                    .warn(&format!("delete the leftover node group {id} by hand: {failure}"))
                    .await;
            }
        }
        self.operation.identify_image(&mut new).await;
        // Should this fail, the engine gets both groups, and the canary's Update goes on from there.
        let takeover = execute::in_turn(&mut self.operation.for_a_drain(), permit, plan.takeovers).await;
        (new.state.unfinished, new.state.taking_over) = (takeover.is_err(), takeover.is_err());
        let (state, log) = (self.hand_over(new, &plan.desired.owner_tags).await?, self.operation.log);
        let id = state.retained.id();
        takeover.map_err(|failure| outputs::partial(failure.about(&id), inputs, &state, log))?;
        Ok(Resource { id: id.to_string(), outputs: outputs::complete(inputs, &state, log), inputs: None })
    }

    async fn fail(
        &self,
        mut executor: Executor<'_>,
        failure: Failure,
        plan: Plan,
        inputs: &Properties,
    ) -> Error {
        let (log, owner_tags) = (self.operation.log, &plan.desired.owner_tags);
        let obsolete = Vec::from_iter(plan.obsolete.into_iter().map(|removal| removal.group.id));
        if let Some(warning) = leftovers::warning(&obsolete, &[]) {
            log.warn(&warning).await;
        }
        executor.abort_drain().await;
        // Answers may have been lost, so AWS is asked what there is.
        let has_live_predecessor = self.known.has_live_predecessor();
        let failed = FailedCreate { is_look_fresh: executor.glance().await, has_live_predecessor };
        let new = executor.finish();
        let (id, ending) = (new.id.clone(), failed.ending(&new, owner_tags));
        let reason = failure.about(&id) + &self.way_past_the_quota(&failure).await;
        let rollback = match ending {
            Ending::HandOver => {
                let claim = Task::on(&new, claim_template(&new, owner_tags));
                let _the_next_update_claims_it = execute::all(self.operation.tidying_up(), [claim]).await;
                let state = self.hand_over(new, owner_tags).await;
                return state
                    .map_or_else(|error| error, |state| outputs::partial(reason, inputs, &state, log));
            }
            Ending::LeavePending => Ok(()),
            Ending::RollBack | Ending::NothingMade => {
                self.roll_back(new, ending, owner_tags.claim.as_ref()).await
            }
        };
        self.without_state(
            reason + &ending.told(&id, has_live_predecessor, rollback.err().map(|it| it.to_string())),
        )
    }

    async fn way_past_the_quota(&self, failure: &Failure) -> String {
        let (Failure::OverQuota(_), Ok(id)) = (failure, self.id()) else { return String::new() };
        let listing =
            async { self.operation.lookups.groups_afresh(&id.cluster).await.trying(discover::SEARCHING) };
        let groups = self.operation.clock.race(CONSULTING, listing).await.unwrap_or_default();
        format!(
            " {}",
            rollout::way_past_the_quota(&self.operation.session.resources().half_replaced(&groups))
        )
    }

    fn about(&self, failure: &Failure) -> String {
        self.id().map_or_else(|_| failure.to_string(), |id| failure.about(id))
    }

    fn without_state(&self, message: String) -> Error {
        Error::Plain(self.known.former.with_losses(message))
    }

    /// From here on it is the engine that remembers the group, so the engine must still be there.
    async fn hand_over(&self, new: LiveGroup, owner_tags: &ownership::OwnerTags) -> Result<State, Error> {
        if !self.operation.log.engine_is_alive().await {
            return Err(Error::Plain(format!(
                "the engine is gone; node group {} is left for the next run",
                new.id
            )));
        }
        let mut executor = Executor::new(self.operation, new);
        let still_pending = !executor.clear_pending().await;
        let (owner, claim) = (Some(owner_tags.owner.clone()), owner_tags.claim.clone());
        let state = State { owner, claim, still_pending, ..executor.finish().into_state() };
        self.operation.session.record(self.urn, Event::Create(state.clone().into()));
        Ok(state)
    }

    async fn roll_back(
        &self,
        mut new: LiveGroup,
        ending: Ending,
        claim: Option<&String>,
    ) -> Result<(), Failure> {
        let operation = self.operation.tidying_up();
        // A resumed group may still have the claim of the run that began it.
        new.state.claim = None;
        execute::all(operation, (ending == Ending::RollBack).then(|| removal::group(&new, None))).await?;
        let pending = async {
            operation
                .lookups
                .aws
                .templates_tagged(ownership::PENDING)
                .await
                .trying("list the launch templates")
        };
        let mut templates = operation.clock.race("removing the new group", pending).await?;
        templates.retain(|template| template.tags.get(ownership::CLAIM) == claim);
        let retirements =
            Vec::from_iter(templates.iter().map(|template| leftovers::retirement(template, new.id.clone())));
        execute::all(operation, [Task::on(&new, retirements)]).await
    }
}
