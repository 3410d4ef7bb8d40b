//! What earlier runs left of a resource: the group that it replaces, and groups and templates
//! that never reached the stack's state.

use eksnodes_model::adoption;
use eksnodes_model::cloud::Group;
use eksnodes_model::eks::naming::{self, GroupId};
use eksnodes_model::eks::ownership::{self, Marks, Relation};
use eksnodes_model::inputs::Draft;
use eksnodes_model::state::State;
use eksnodes_rpc::{Log, Urn};

use super::adopt::adopt;
use crate::failure::{Failure, Trying};
use crate::lookups::Lookups;
use crate::run::Run;
use crate::session::Session;

const SEARCHING: &str = "look for what earlier runs left";

/// The newest group in the cluster that an earlier Create of `urn` handed to the engine.
pub(super) async fn predecessor_by_tag(
    session: &Session,
    urn: &Urn,
    draft: &Draft,
    log: &Log,
) -> Result<Option<State>, Failure> {
    let Some(cluster) = draft.known_part::<String>("clusterName").filter(|name| naming::is_cluster(name))
    else {
        return Ok(None);
    };
    let marks = Marks { owner: ownership::owner(urn.as_str()), ..Marks::default() };
    let kin = kin(session, &cluster, &marks, Relation::Finished).await?;
    let Some(newest) = kin.into_iter().max_by_key(|group| (!group.status.is_beyond_repair(), group.created))
    else {
        return Ok(None);
    };
    let mut run = observed(session, &newest, log).await?;
    if draft.is_unset("launchTemplate") && adoption::is_evident(&run.observed) {
        // What the state says of the import is out of reach, so the group is read afresh.
        run = Run::at(session, newest.id(), true, log).await?;
        run.observe().await?;
        let found = Draft::checked(&Box::pin(adopt(session, &mut run)).await?);
        adoption::reconcile(&mut run.state, found, draft.clone());
    }
    Ok(run.observed.group.is_some().then_some(run.state))
}

/// The groups that an earlier Create with these `marks` did not live to report.
pub(super) async fn unfinished<'a>(
    session: &'a Session,
    cluster: &str,
    marks: &Marks,
    log: &'a Log,
) -> Result<Vec<Run<'a>>, Failure> {
    let mut runs = Vec::new();
    for group in kin(session, cluster, marks, Relation::Unfinished).await? {
        let run = observed(session, &group, log).await?;
        if run.observed.group.as_ref().is_some_and(|now| marks.relation(&now.tags) == Relation::Unfinished) {
            runs.push(run);
        }
    }
    Ok(runs)
}

/// Deletes this resource's templates whose groups were never made, or were deleted by hand.
pub(super) async fn sweep_templates(run: &Run<'_>, marks: &Marks) -> Result<(), Failure> {
    let lookups = run.lookups;
    let templates = lookups.built_templates().await.trying(SEARCHING)?;
    for template in templates.owned_by(&marks.owner) {
        // The run sees to its own group's template, and may have deleted it since the survey.
        let is_the_runs = run.state.retained.built_template().is_some_and(|own| own.id == template.id)
            && !ownership::claimed_by_another(&template.tags, run.state.claim.as_deref());
        if is_the_runs || marks.relation(&template.tags) == Relation::Foreign {
            continue;
        }
        let Some(id) = template.tags.get(ownership::GROUP).and_then(|id| GroupId::parse(id)) else {
            continue;
        };
        let group = lookups.aws.group(&id).await.trying(SEARCHING)?;
        if !group.is_some_and(|group| group.uses_template(&template.id)) {
            run.delete_template(template).await?;
        }
    }
    Ok(())
}

/// The group that holds the name in `id`, if one does.
pub(super) async fn namesake(lookups: &Lookups, id: &GroupId) -> Result<Option<Group>, Failure> {
    match lookups.groups(&id.cluster).await.trying(SEARCHING)?.get(&id.name) {
        Some(_) => lookups.aws.group(id).await.trying(SEARCHING),
        None => Ok(None),
    }
}

async fn kin(
    session: &Session,
    cluster: &str,
    marks: &Marks,
    relation: Relation,
) -> Result<Vec<Group>, Failure> {
    let groups = session.lookups().await?.groups(cluster).await.trying(SEARCHING)?;
    Ok(groups
        .owned_by(&marks.owner)
        .into_iter()
        .filter(|group| marks.relation(&group.tags) == relation)
        .cloned()
        .collect())
}

/// A fresh look at a group from the survey. Without a state, only the template's own tags can
/// say whether it was built for this group.
async fn observed<'a>(session: &'a Session, group: &Group, log: &'a Log) -> Result<Run<'a>, Failure> {
    let templates = session.lookups().await?.built_templates().await.trying(SEARCHING)?;
    let id = group.id().to_string();
    let template = group.template.as_ref().and_then(|in_use| templates.get(&in_use.id));
    let built = template.is_some_and(|template| template.tags.get(ownership::GROUP) == Some(&id));
    let mut run = Run::at(session, group.id(), built, log).await?;
    run.observe().await?;
    Ok(run)
}
