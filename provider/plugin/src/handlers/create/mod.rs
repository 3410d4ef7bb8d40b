//! Create: makes a group, or finishes the one that an interrupted run began.

mod execution;
mod preview;

use eksnodes_model::check;
use eksnodes_model::cloud::Facts;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership::OwnerTags;
use eksnodes_model::inputs::{Draft, Place};
use eksnodes_model::lifecycle::create::{Creation, Neighbours, Plan};
use eksnodes_model::lifecycle::predecessor::{Evidence, Predecessor};
use eksnodes_model::lifecycle::rollout::Rollout;
use eksnodes_model::lifecycle::{Former, Program, Progress, leftovers};
use eksnodes_model::plan::Desired;
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::LiveGroup;
use eksnodes_rpc::{CreateRequest, Error, Log, Resource, Urn, Value};
use futures::FutureExt;

use crate::discover;
use crate::failure::Failure;
use crate::lookups::CONSULTING;
use crate::session::{DEFAULT_TIMEOUT, Operation, Session, compute};

pub async fn create(session: &Session, request: CreateRequest, log: &Log) -> Result<Resource, Error> {
    let CreateRequest { urn, inputs, timeout, preview } = &request;
    let _counted = preview.then(|| session.calls.begin());
    let (draft, problems) = Draft::parse(&Value::reveal_all(inputs));
    let rollout = Place::of(&draft).and_then(|place| Rollout::of(urn.as_str(), &place));
    let mut permit = session.rollouts.resume(urn, rollout.filter(|_| !preview));
    let creation = async {
        problems.into_result().map_err(Error::Plain)?;
        let operation = Operation::allowed(timeout.unwrap_or(DEFAULT_TIMEOUT), session, log).await?;
        let former = session.progress(urn).former();
        let found =
            operation.clock.race(CONSULTING, Creating::begin(operation, urn, draft, former.clone())).await;
        let creating = found.map_err(|failure| Error::Plain(former.with_losses(failure.to_string())))?;
        match preview {
            true => Ok(operation.clock.race(CONSULTING, creating.preview(inputs)).await?),
            false => creating.carry_out(inputs, &mut permit).await,
        }
    };
    let outcome = creation.await;
    permit.finish(outcome)
}

/// A Create that has found its predecessor. Diff and Delete ask one too, before the old group goes for its sake.
pub(super) struct Creating<'a> {
    operation: Operation<'a>,
    urn: &'a Urn,
    draft: Draft,
    known: Creation,
}

impl<'a> Creating<'a> {
    pub(super) async fn begin(
        operation: Operation<'a>,
        urn: &'a Urn,
        draft: Draft,
        former: Former,
    ) -> Result<Self, Failure> {
        let session = operation.session;
        let mut predecessor = discover::predecessor::find(operation, urn, &draft, &former).await?;
        if let (None, Some(refusal)) = (&predecessor, session.disagreements().refusal()) {
            return Err(Failure::Refused(refusal));
        }
        let program = Program::of_a_creation(&draft, &session.progress(urn));
        let draft = former.completed(draft, predecessor.as_mut());
        let former_owner = predecessor.as_ref().and_then(|old| old.group.state.owner.clone());
        let claim = uuid::Uuid::new_v4().simple().to_string();
        let operation = operation.draining(program.drain);
        let known = Creation {
            owner_tags: OwnerTags::of(session.owner(urn), former_owner).for_create(claim),
            rollout: program.place.as_ref().and_then(|place| Rollout::of(urn.as_str(), place)),
            drain: session.chosen_drain(program.drain),
            drain_now: operation.drain,
            program,
            former,
            predecessor,
        };
        Ok(Self { operation, urn, draft, known })
    }

    fn prior(&self) -> Prior<'_> {
        self.known.predecessor.as_ref().map_or(Prior::New, Predecessor::prior)
    }

    fn id(&self) -> Result<GroupId, Failure> {
        let resolver = Resolver { draft: &self.draft, facts: &Facts::default(), prior: self.prior() };
        Ok(GroupId { cluster: resolver.cluster_name()?, name: resolver.name()? })
    }

    /// Fails if the Create would, even once its predecessor had gone.
    pub(super) async fn foresee(&self) -> Result<(), Failure> {
        let facts = self.operation.lookups.facts_for_writing(&self.draft, self.prior()).await?;
        let resolver = Resolver { draft: &self.draft, facts: &facts, prior: self.prior() };
        let desired = self.desired(&resolver, check::before_creating).await?;
        let mut neighbours = self.neighbours(&resolver).await?;
        neighbours.namesake.take_if(|holder| self.known.is_the_predecessor(holder));
        self.plan(&resolver, desired, neighbours).map(drop)
    }

    async fn desired(
        &self,
        resolver: &Resolver<'_>,
        rules: fn(&Resolver) -> eksnodes_model::value::Problems,
    ) -> Result<Desired, Failure> {
        let owner_tags = self.known.owner_tags.clone();
        let desired = move |resolver: &Resolver| {
            rules(resolver).into_result().map_err(Failure::Refused)?;
            Ok(Desired::of(resolver, owner_tags)?)
        };
        compute(resolver, desired).await
    }

    fn plan(&self, resolver: &Resolver, desired: Desired, neighbours: Neighbours) -> Result<Plan, Failure> {
        let limit = self.operation.session.config.max_disruption(&self.draft)?;
        self.known.plan(resolver, desired, limit, neighbours).map_err(Failure::Refused)
    }

    /// Delete looks again. But by then there would be two groups, and undoing the edit would meet the same doubt.
    async fn spare_self_managed_nodes(&self) -> Result<(), Failure> {
        match self.known.predecessor_with_another_role(&self.draft) {
            Some(old) => discover::aws_auth::spare_self_managed_nodes(self.operation, old).boxed().await,
            None => Ok(()),
        }
    }

    async fn neighbours(&self, resolver: &Resolver<'_>) -> Result<Neighbours, Failure> {
        let (operation, id) = (self.operation, self.id()?);
        let mut unfinished =
            discover::leftovers::unfinished(operation, &id.cluster, &self.known.owner_tags).await?;
        // A group whose pending tag could not be taken off is in the state all the same.
        unfinished.retain(|left| !left.group().is_some_and(|group| self.known.is_the_predecessor(group)));
        // If a hook has asked for a second Create, the engine forgets what the first has given it.
        if let Progress::Created { group, .. } = operation.session.progress(self.urn) {
            unfinished.retain(|left| left.state.arn != group.arn);
            unfinished.push(operation.observe(LiveGroup::of(group)).await?);
        }
        let replaced = match self.known.predecessor.as_ref().filter(|old| old.is_surely_ours_and_here()) {
            Some(old) => discover::waiting_for(operation, &old.group.id).await?,
            None => vec![],
        };
        let namesake = discover::namesake(operation.lookups, &id).await?;
        Ok(Neighbours { original: self.way_back(resolver).await?, unfinished, replaced, namesake })
    }

    /// If the user has undone a replacement whose old group is not deleted yet: that group, and what is wanted of it.
    pub(super) async fn way_back(
        &self,
        resolver: &Resolver<'_>,
    ) -> Result<Option<(LiveGroup, Desired)>, Failure> {
        let Creation { predecessor, owner_tags, .. } = &self.known;
        let shown = predecessor
            .as_ref()
            .filter(|old| old.evidence == Evidence::Shown && old.group.state.replaces.is_some());
        let Some(old) = shown else { return Ok(None) };
        let Some(original) =
            discover::predecessor::original(self.operation, &old.group.state, owner_tags).await?
        else {
            return Ok(None);
        };
        let prior = leftovers::prior_of_an_original(&original).unwrap_or(resolver.prior);
        let facts = &self.operation.lookups.facts(&self.draft, prior).await?;
        let (group, owner_tags, size) = (original.clone(), owner_tags.clone(), resolver.size());
        let wanted = move |it: &Resolver| leftovers::way_back(&group, it, owner_tags, size.ok()?);
        Ok(compute(&Resolver { draft: &self.draft, facts, prior }, wanted)
            .await
            .map(|desired| (original, desired)))
    }
}
