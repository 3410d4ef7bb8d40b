//! Finding the groups that the engine says nothing of. What becomes of them is for the model to say.

pub mod aws_auth;
pub mod import;
pub mod leftovers;
pub mod predecessor;

use eksnodes_model::cloud::Group;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership;
use eksnodes_model::lifecycle::Succession;
use eksnodes_model::state::{LiveGroup, State, TemplateOwner};

use crate::failure::{Failure, Trying};
use crate::lookups::Lookups;
use crate::session::Operation;

pub const SEARCHING: &str = "look for what earlier runs left";

/// The group that holds the name in `id`, if one does.
pub async fn namesake(lookups: &Lookups, id: &GroupId) -> Result<Option<Group>, Failure> {
    match lookups.groups(&id.cluster).await.trying(SEARCHING)?.get(&id.name) {
        Some(_) => lookups.aws.group(id).await.trying(SEARCHING),
        None => Ok(None),
    }
}

/// The groups that wait to be deleted in favour of the one with this `state`.
pub async fn replaced_by(operation: Operation<'_>, state: &State) -> Result<Vec<LiveGroup>, Failure> {
    if state.replaces.is_some() { waiting_for(operation, &state.retained.id()).await } else { Ok(vec![]) }
}

/// The same for a group whose state may not have been shown.
pub async fn waiting_for(operation: Operation<'_>, id: &GroupId) -> Result<Vec<LiveGroup>, Failure> {
    let groups = operation.lookups.groups(&id.cluster).await.trying(SEARCHING)?;
    observe_all(operation, Vec::from_iter(groups.all()), |group| Succession::leads_to(group, id)).await
}

/// A fresh look at those of the `listed` groups that are wanted, and that still are afterwards.
async fn observe_all(
    operation: Operation<'_>,
    mut listed: Vec<&Group>,
    is_wanted: impl Fn(&Group) -> bool,
) -> Result<Vec<LiveGroup>, Failure> {
    listed.retain(|group| is_wanted(group));
    let mut found = Vec::new();
    for group in listed {
        found.push(observe(operation, group).await?);
    }
    found.retain(|now| now.group().is_some_and(&is_wanted));
    Ok(found)
}

/// Without a state, only the template's own tags can say whether it was built for this `group`.
async fn observe(operation: Operation<'_>, group: &Group) -> Result<LiveGroup, Failure> {
    let templates = operation.lookups.built_templates().await.trying(SEARCHING)?;
    let template = group.template.as_ref().and_then(|in_use| templates.get(&in_use.id));
    let owner = match template.and_then(|template| template.tags.get(ownership::GROUP)) {
        Some(id) if *id == group.id().to_string() => TemplateOwner::Provider,
        _ => TemplateOwner::User,
    };
    operation.observe(LiveGroup::at(group.id(), owner)).await
}
