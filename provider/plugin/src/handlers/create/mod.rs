//! Create: makes a group, or finishes the one that an interrupted run began.

mod ending;
mod preview;

use eksnodes_model::check;
use eksnodes_model::cloud::{Cluster, Status};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership::Marks;
use eksnodes_model::inputs::Draft;
use eksnodes_model::plan::leftovers::Leftovers;
use eksnodes_model::plan::{Desired, predecessor};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{Adoption, Sighting};
use eksnodes_rpc::{CreateRequest, Error, Log, Resource, Value};

use crate::discover;
use crate::execute::Executor;
use crate::failure::Failure;
use crate::session::{DEFAULT_TIMEOUT, Operation, Replacement, Session};

pub async fn create(session: &Session, request: CreateRequest, log: &Log) -> Result<Resource, Error> {
    let claim = uuid::Uuid::new_v4().simple().to_string();
    let marks = Marks::for_create(request.urn.as_str(), session.provider_id.as_deref(), claim);
    let (draft, problems) = Draft::parse(&Value::reveal_all(&request.inputs));
    problems.into_result().map_err(Error::Plain)?;

    let operation =
        Operation::begin(session, log).await?.allowing(request.timeout.unwrap_or(DEFAULT_TIMEOUT));
    let mut creation = Creation {
        operation,
        request: &request,
        marks,
        draft,
        replacement: None,
        has_live_predecessor: false,
    };
    creation.find_predecessor().await?;
    if request.preview {
        return Ok(creation.preview().await?);
    }
    let (new, desired, leftovers) =
        creation.prepare().await.map_err(|failure| Error::Plain(creation.blame(&failure)))?;
    session.handoff.clear_obstacle(&request.urn);
    let mut executor = Executor::new(operation, new);
    match creation.build(&mut executor, &desired, leftovers).await {
        Ok(()) => creation.succeed(executor.finish()).await,
        Err(failure) => Err(creation.fail(executor.finish(), failure).await),
    }
}

struct Creation<'a> {
    operation: Operation<'a>,
    request: &'a CreateRequest,
    marks: Marks,
    draft: Draft,
    replacement: Option<Replacement>,
    has_live_predecessor: bool,
}

impl Creation<'_> {
    /// The engine says nothing of the group that is being replaced.
    async fn find_predecessor(&mut self) -> Result<(), Failure> {
        let (handoff, urn) = (&self.operation.session.handoff, &self.request.urn);
        let (mut replacement, exists) = match handoff.replacement(urn) {
            Some(noted) => match self.operation.observe(Sighting::of(noted.state.clone())).await {
                Ok(now) => (Replacement { state: now.state, ..noted }, now.observed.group.is_some()),
                // It is in the region that the provider is leaving.
                Err(Failure::Refused(_)) => (noted, true),
                Err(failure) => return Err(failure),
            },
            None => match discover::predecessor::by_marks(self.operation, urn, &self.draft).await? {
                Some(state) => (Replacement { state, ..Replacement::default() }, true),
                None => return Ok(()),
            },
        };
        self.has_live_predecessor = exists && !replacement.state.status.is_some_and(Status::is_beyond_repair);
        self.draft = handoff.ignored(urn).unwrap_or_default().left_to_the_live_group(&self.draft);
        if let Some(adoption) = &mut replacement.state.retained.adoption {
            self.draft = adoption.complete(&self.draft);
        }
        self.replacement = Some(replacement);
        Ok(())
    }

    fn prior(&self) -> Prior<'_> {
        self.replacement.as_ref().map_or(Prior::New, |old| Prior::Replacing(&old.state.retained))
    }

    fn id(&self) -> Result<GroupId, Failure> {
        let resolver = Resolver { draft: &self.draft, facts: &Default::default(), prior: self.prior() };
        Ok(GroupId { cluster: resolver.cluster_name()?, name: resolver.name()? })
    }

    fn blame(&self, failure: &Failure) -> String {
        self.id().map_or_else(|_| failure.to_string(), |id| failure.about(id))
    }

    /// Everything that can fail before the group is touched.
    async fn prepare(&self) -> Result<(Sighting, Desired, Leftovers), Failure> {
        let blank = Sighting::at(self.id()?, true);
        let mut desired = self.desired(&blank).await?;
        let mut unfinished =
            discover::leftovers::unfinished(self.operation, &blank.id.cluster, &self.marks).await?;
        // A group whose mark could not be cleared is in the state all the same.
        unfinished.retain(|left| self.replacement.as_ref().is_none_or(|old| old.state.arn != left.state.arn));
        let mut leftovers = Leftovers::sort(unfinished, &self.draft, &mut desired);
        if !leftovers.hold(&desired.group.id)
            && let Some(holder) = discover::namesake(self.operation.lookups, &desired.group.id).await?
        {
            return Err(Failure::Refused(predecessor::name_is_taken(&holder, &self.marks)));
        }

        let mut new = leftovers.resumed.take().unwrap_or(blank);
        let resolver = Resolver { draft: &self.draft, facts: &Default::default(), prior: self.prior() };
        new.state.hint_basis = resolver.hint_basis()?;
        new.state.retained.adoption =
            Adoption::of_successor(&resolver, self.request.inputs.values().any(Value::has_secret))?;
        Ok((new, desired, leftovers))
    }

    async fn desired(&self, new: &Sighting) -> Result<Desired, Failure> {
        let look_up = async || self.operation.lookups.facts_for_writing(&self.draft, self.prior()).await;
        let mut facts = look_up().await?;
        if facts.cluster.as_ref().is_some_and(Cluster::is_busy) {
            Executor::new(self.operation, new.clone()).await_cluster().await?;
            facts = look_up().await?;
        }
        let resolver = Resolver { draft: &self.draft, facts: &facts, prior: self.prior() };
        check::before_creating(&resolver).into_result().map_err(Failure::Refused)?;
        Ok(Desired::of(&resolver, self.marks.clone())?)
    }

    async fn build(
        &self,
        executor: &mut Executor<'_>,
        desired: &Desired,
        leftovers: Leftovers,
    ) -> Result<(), Failure> {
        let for_a_leftover = || self.operation.allowing(DEFAULT_TIMEOUT);
        for left in leftovers.removed_first {
            Executor::new(for_a_leftover(), left).remove().await?;
        }
        let sweep =
            discover::leftovers::templates(self.operation.lookups, &self.marks, &executor.sighting().state);
        executor.run(sweep.await?).await?;
        if executor.sighting().group().is_some() {
            executor.settle(false).await?;
        }
        executor.converge(desired).await?;
        executor.require_health()?;
        for left in leftovers.removed_last {
            let id = left.id.clone();
            // Failing now would throw away the healthy new group.
            if let Err(failure) = Executor::new(for_a_leftover(), left).remove().await {
                self.operation.log.warn(&format!("delete the leftover {id} by hand: {failure}")).await;
            }
        }
        Ok(())
    }
}
