//! Create: makes a group, or finishes the one that an interrupted run began.

mod outcome;
mod preview;

use eksnodes_model::check;
use eksnodes_model::cloud::{Cluster, Group, Status};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership::{self, Marks, Relation};
use eksnodes_model::inputs::Draft;
use eksnodes_model::plan::Desired;
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::state::Adoption;
use eksnodes_rpc::{CreateRequest, Error, Log, Resource, Value};

use super::family;
use crate::failure::Failure;
use crate::memory::Predecessor;
use crate::run::{DEFAULT_CREATE_TIMEOUT, Run};
use crate::session::Session;

pub async fn create(session: &Session, request: CreateRequest, log: &Log) -> Result<Resource, Error> {
    let claim = uuid::Uuid::new_v4().simple().to_string();
    let marks = Marks::for_create(request.urn.as_str(), session.provider_id.as_deref(), claim);
    let (draft, problems) = Draft::parse(&Value::reveal_all(&request.inputs));
    problems.into_result().map_err(Error::Plain)?;

    let mut creation =
        Creation { session, request: &request, log, marks, draft, predecessor: None, is_replacing: false };
    creation.find_predecessor().await?;
    if request.preview {
        return Ok(creation.preview().await?);
    }
    let (mut run, desired, obsolete) =
        creation.prepare().await.map_err(|failure| Error::Plain(creation.blame(&failure)))?;
    session.memory.clear_obstacle(&request.urn);
    match build(&mut run, desired, obsolete, log).await {
        Ok(()) => creation.succeed(run).await,
        Err(failure) => Err(creation.fail(run, failure).await),
    }
}

struct Creation<'a> {
    session: &'a Session,
    request: &'a CreateRequest,
    log: &'a Log,
    marks: Marks,
    draft: Draft,
    predecessor: Option<Predecessor>,
    /// The predecessor is still running, and the engine deletes it if we return any state.
    is_replacing: bool,
}

impl<'a> Creation<'a> {
    /// The engine says nothing of the group that is being replaced.
    async fn find_predecessor(&mut self) -> Result<(), Failure> {
        let Self { session, log, .. } = *self;
        let (mut predecessor, exists) = match session.memory.predecessor(&self.request.urn) {
            Some(remembered) => {
                let mut run = Run::of(session, remembered.state.clone(), log).await?;
                let exists = match run.observe().await {
                    Ok(()) => run.observed.group.is_some(),
                    // It is in the region that the provider is leaving.
                    Err(Failure::Refused(_)) => true,
                    Err(failure) => return Err(failure),
                };
                (Predecessor { state: run.state, ..remembered }, exists)
            }
            None => match family::predecessor_by_tag(session, &self.request.urn, &self.draft, log).await? {
                Some(state) => (Predecessor { state, ..Predecessor::default() }, true),
                None => return Ok(()),
            },
        };
        self.is_replacing = exists && !predecessor.state.status.is_some_and(Status::is_beyond_repair);
        self.draft =
            session.memory.ignored(&self.request.urn).unwrap_or_default().left_to_the_live_group(&self.draft);
        if let Some(adoption) = &mut predecessor.state.retained.adoption {
            self.draft = adoption.complete(&self.draft);
        }
        self.predecessor = Some(predecessor);
        Ok(())
    }

    fn prior(&self) -> Prior<'_> {
        self.predecessor
            .as_ref()
            .map_or(Prior::New, |predecessor| Prior::Replacing(&predecessor.state.retained))
    }

    fn id(&self) -> Result<GroupId, Failure> {
        let resolver = Resolver { draft: &self.draft, facts: &Default::default(), prior: self.prior() };
        Ok(GroupId { cluster: resolver.cluster_name()?, name: resolver.name()? })
    }

    fn blame(&self, failure: &Failure) -> String {
        self.id().map_or_else(|_| failure.to_string(), |id| failure.about(id))
    }

    /// Everything that can fail before the group is touched. Gives the run to go on with, and the
    /// unfinished groups that are of no use to it.
    async fn prepare(&self) -> Result<(Run<'a>, Desired, Vec<Run<'a>>), Failure> {
        let mut run = Run::at(self.session, self.id()?, true, self.log).await?;
        run.allow(self.request.timeout.unwrap_or(DEFAULT_CREATE_TIMEOUT));
        let mut desired = self.desired(&run).await?;

        let mut unfinished = family::unfinished(self.session, &run.id.cluster, &self.marks, self.log).await?;
        // A group whose mark could not be cleared is in the state all the same.
        unfinished.retain(|left| self.predecessor.as_ref().is_none_or(|old| old.state.arn != left.state.arn));
        let may_differ_in_name = self.draft.is_unset("nodeGroupName");
        let prefix: String = self.draft.get_or_default("nodeGroupNamePrefix")?;
        let resumable = unfinished.iter().position(|left| {
            (left.id == run.id || (may_differ_in_name && left.id.name.starts_with(&prefix)))
                && desired.can_resume(&left.observed)
        });
        if let Some(position) = resumable {
            run = unfinished.swap_remove(position);
            run.allow(self.request.timeout.unwrap_or(DEFAULT_CREATE_TIMEOUT));
            desired.take_over(&run.state.retained);
        } else if let Some(holder) = family::namesake(run.lookups, &run.id).await?
            && unfinished.iter().all(|left| left.id != run.id)
        {
            return Err(self.name_is_taken(&holder));
        }
        let resolver = Resolver { draft: &self.draft, facts: &Default::default(), prior: self.prior() };
        run.state.hint_basis = resolver.hint_basis()?;
        run.state.retained.adoption =
            Adoption::of_successor(&resolver, self.request.inputs.values().any(Value::has_secret))?;
        Ok((run, desired, unfinished))
    }

    async fn desired(&self, run: &Run<'_>) -> Result<Desired, Failure> {
        let look_up = async || run.lookups.facts_for_writing(&self.draft, self.prior()).await;
        let mut facts = look_up().await?;
        if facts.cluster.as_ref().is_some_and(Cluster::is_busy) {
            run.await_cluster().await?;
            facts = look_up().await?;
        }
        let resolver = Resolver { draft: &self.draft, facts: &facts, prior: self.prior() };
        check::before_creating(&resolver).into_result().map_err(Failure::Refused)?;
        Ok(Desired::of(&resolver, self.marks.clone())?)
    }

    fn name_is_taken(&self, holder: &Group) -> Failure {
        let fix = match self.marks.relation(&holder.tags) {
            Relation::Finished => {
                "That is the group which this one is to replace, or one from another stack of the same name. Use \
                 nodeGroupNamePrefix to run both side by side, or the option deleteBeforeReplace to accept an outage."
            }
            _ if holder.tags.contains_key(ownership::OWNER) => {
                "Another eksnodes resource owns it. If this resource was renamed, give it an alias; otherwise choose \
                 another name."
            }
            _ => "Choose another name, or import that group.",
        };
        Failure::Refused(format!(
            "nodeGroupName: cluster {} already has a group named {}. {fix}",
            holder.cluster, holder.name
        ))
    }
}

/// An obsolete group with healthy nodes goes only once the new one is up, unless it is in the way.
async fn build(
    run: &mut Run<'_>,
    desired: Desired,
    obsolete: Vec<Run<'_>>,
    log: &Log,
) -> Result<(), Failure> {
    let (later, first): (Vec<_>, Vec<_>) =
        obsolete.into_iter().partition(|left| left.id != run.id && left.state.status == Some(Status::Active));
    for mut left in first {
        left.remove().await?;
    }
    family::sweep_templates(run, &desired.marks).await?;
    if run.observed.group.is_some() {
        run.settle(false).await?;
    }
    run.converge(&desired).await?;
    run.require_health()?;
    for mut left in later {
        // Failing now would throw away the healthy new group.
        if let Err(failure) = left.remove().await {
            log.warn(&format!("delete the leftover {} by hand: {failure}", left.id)).await;
        }
    }
    Ok(())
}
