//! Create: makes a group, or finishes the one that an interrupted run began.

mod ending;
mod predecessor;
mod preview;

use eksnodes_model::change::{limit, notices};
use eksnodes_model::check;
use eksnodes_model::cloud::Cluster;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership::Marks;
use eksnodes_model::inputs::{Draft, Drain};
use eksnodes_model::plan::drain::{DrainStep, Headcounts, hold};
use eksnodes_model::plan::leftovers::{self, Leftovers};
use eksnodes_model::plan::predecessor::Predecessor;
use eksnodes_model::plan::{self, Desired, Step};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::{Adoption, Sighting};
use eksnodes_rpc::{CreateRequest, Error, Log, Resource, Value};

use crate::discover;
use crate::execute::Executor;
use crate::failure::Failure;
use crate::lookups::CONSULTING;
use crate::session::{DEFAULT_TIMEOUT, Operation, Request, Seat, Session, compute};

pub async fn create(session: &Session, request: CreateRequest, log: &Log) -> Result<Resource, Error> {
    let seat = session.rollouts.seat(&request.urn);
    let outcome = create_from(seat.as_ref(), session, request, log).await;
    Seat::leave(seat, outcome)
}

async fn create_from(
    seat: Option<&Seat>,
    session: &Session,
    request: CreateRequest,
    log: &Log,
) -> Result<Resource, Error> {
    let (draft, problems) = Draft::parse(&Value::reveal_all(&request.inputs));
    problems.into_result().map_err(Error::Plain)?;
    let claim = uuid::Uuid::new_v4().simple().to_string();
    session.handoff.account_for(&claim);

    let operation = Operation::allowed(request.timeout.unwrap_or(DEFAULT_TIMEOUT), session, log).await?;
    // As Delete will have it.
    let former = session.handoff.with(&request.urn, |notes| notes.former_drain);
    let operation =
        operation.draining(Some(draft.known_part::<Drain>("drain").unwrap_or_default().or(former)));
    let (clock, marks) = (operation.clock, Marks::of(session.owner(&request.urn), None).for_create(claim));
    let asked = session.handoff.with(&request.urn, |notes| notes.request.clone());
    let mut creation =
        Creation { operation, request: &request, seat, marks, draft, asked, predecessor: None };
    let found = clock.race(CONSULTING, creation.find_predecessor()).await;
    if request.preview {
        found?;
        return Ok(clock.race(CONSULTING, creation.preview()).await?);
    }
    found.map_err(|failure| creation.refuse(&failure))?;
    Box::pin(creation.follow_the_canaries()).await.map_err(|failure| creation.refuse(&failure))?;
    let (operation, clock) = (creation.operation, creation.operation.clock);
    let prepared = clock.race(CONSULTING, creation.prepare()).await;
    let (new, mut desired, mut leftovers) = prepared.map_err(|failure| creation.refuse(&failure))?;
    session
        .handoff
        .with(&request.urn, |notes| notes.request.iter_mut().for_each(|asked| asked.obstacle = None));

    let mut executor = Executor::new(operation, new);
    let in_the_way = std::mem::take(&mut leftovers.removed_first);
    let built = async {
        for left in in_the_way {
            Executor::new(operation, left).remove(None).await?;
        }
        clock.race(CONSULTING, creation.build(&mut executor, &mut desired)).await
    };
    // The endings are large, and every group under way would otherwise hold room for them.
    match built.await {
        Ok(()) => Box::pin(creation.succeed(executor.finish(), leftovers.removed_last)).await,
        Err(failure) => Err(Box::pin(creation.fail(executor, failure, leftovers.removed_last)).await),
    }
}

struct Creation<'a> {
    operation: Operation<'a>,
    request: &'a CreateRequest,
    seat: Option<&'a Seat>,
    marks: Marks,
    draft: Draft,
    /// Set if it is this provider that asked for a replacement.
    asked: Option<Request>,
    predecessor: Option<Predecessor>,
}

impl Creation<'_> {
    fn prior(&self) -> Prior<'_> {
        self.predecessor.as_ref().map_or(Prior::New, |old| Prior::Replacing(&old.state.retained))
    }

    fn id(&self) -> Result<GroupId, Failure> {
        let resolver = Resolver { draft: &self.draft, facts: &Default::default(), prior: self.prior() };
        Ok(GroupId { cluster: resolver.cluster_name()?, name: resolver.name()? })
    }

    /// Everything that can fail before the group is touched.
    async fn prepare(&self) -> Result<(Sighting, Desired, Leftovers), Failure> {
        let blank = Sighting::at(self.id()?, true);
        let mut desired = self.desired(&blank).await?;
        let resolver = Resolver { draft: &self.draft, facts: &Default::default(), prior: self.prior() };
        let mut leftovers = self.sort_leftovers(&resolver, &mut desired).await?;
        if !leftovers.resumed.as_ref().is_some_and(|resumed| self.goes_back_to(resumed)) {
            self.check_limit()?;
        }
        desired.arrival = self.arrival(&desired.group.id).await?;
        if !leftovers.hold(&desired.group.id)
            && let Some(holder) = discover::namesake(self.operation.lookups, &desired.group.id).await?
        {
            return Err(Failure::Refused(plan::predecessor::name_is_taken(&holder, &self.marks)));
        }
        self.announce(&resolver).await;
        discover::division::announce(self.operation, &self.draft, &desired.group.id.cluster).await?;
        Executor::new(self.operation, blank.clone()).run(leftovers::warning(&leftovers.kept, &[])).await?;

        let mut new = leftovers.resumed.take().unwrap_or(blank);
        plan::predecessor::record(self.predecessor.as_ref(), &mut new.state);
        new.state.hint_basis = resolver.hint_basis()?;
        new.state.retained.adoption =
            Adoption::of_successor(&resolver, self.request.inputs.values().any(Value::has_secret))?;
        Ok((new, desired, leftovers))
    }

    fn check_limit(&self) -> Result<(), Failure> {
        let limit = self.operation.session.max_disruption(&self.draft)?;
        let asked = self.asked.as_ref().filter(|_| self.has_live_predecessor());
        let refusal =
            asked.and_then(|Request { changes, .. }| limit::refusal(changes, changes.disruption(), limit));
        refusal.map_or(Ok(()), |refusal| Err(Failure::Refused(refusal)))
    }

    /// What a preview would have said, since there may have been none. It waits for no forecast.
    async fn announce(&self, resolver: &Resolver<'_>) {
        let operation = self.operation;
        if let Some((log, news)) = self.news_of_replacement(resolver, &operation.blind_outlook()) {
            log.info(&news).await;
        }
        self.tell_of_a_takeover(resolver, &operation.blind_outlook()).await;
        for notice in notices::of_default_size(resolver).warnings {
            operation.log.info(&notice.to_string()).await;
        }
    }

    /// The original of an undone edit counts among them, and comes first.
    async fn sort_leftovers(
        &self,
        resolver: &Resolver<'_>,
        desired: &mut Desired,
    ) -> Result<Leftovers, Failure> {
        let cluster = &desired.group.id.cluster;
        let original =
            self.original(cluster).await?.filter(|original| leftovers::fits(original, resolver, desired));
        let all = original.into_iter().chain(self.unfinished(cluster).await?).collect();
        let limit = self.operation.session.max_disruption(&self.draft)?;
        Leftovers::sort(all, resolver, desired, limit).map_err(Failure::Refused)
    }

    /// The groups that earlier Creates of this resource began, which this one answers for.
    async fn unfinished(&self, cluster: &str) -> Result<Vec<Sighting>, Failure> {
        let mut unfinished = discover::leftovers::unfinished(self.operation, cluster, &self.marks).await?;
        // A group whose mark could not be cleared is in the state all the same.
        unfinished.retain(|left| self.predecessor.as_ref().is_none_or(|old| old.state.arn != left.state.arn));
        unfinished.iter().for_each(|left| self.operation.session.handoff.account_for(&left.state.arn));
        Ok(unfinished)
    }

    async fn desired(&self, new: &Sighting) -> Result<Desired, Failure> {
        let look_up = async || self.operation.lookups.facts_for_writing(&self.draft, self.prior()).await;
        let mut facts = look_up().await?;
        if facts.cluster.as_ref().is_some_and(Cluster::is_busy) {
            Executor::new(self.operation, new.clone()).await_cluster().await?;
            facts = look_up().await?;
        }
        let marks = self.marks.clone();
        compute(&Resolver { draft: &self.draft, facts: &facts, prior: self.prior() }, move |resolver| {
            check::before_creating(resolver).into_result().map_err(Failure::Refused)?;
            Ok(Desired::of(resolver, marks)?)
        })
        .await
    }

    async fn build(&self, executor: &mut Executor<'_>, desired: &mut Desired) -> Result<(), Failure> {
        discover::leftovers::sweep(self.operation, executor, &self.marks).await?;
        discover::leftovers::name_strays(self.operation, &self.marks, executor.sighting()).await?;
        if executor.sighting().group().is_some() {
            executor.settle(false).await?;
        }
        // A drain that was killed may have had no right to leave its note.
        if self.goes_back_to(executor.sighting()) && !hold::is_on(&executor.sighting().observed) {
            executor.run([Step::Drain(DrainStep::Release(Headcounts::Keep))]).await?;
        }
        executor.converge(desired).await?;
        executor.require_health()
    }
}
