//! Finding the groups that the engine says nothing of. What becomes of them is for the model to say.

pub mod division;
pub mod import;
pub mod leftovers;
pub mod predecessor;

use eksnodes_model::cloud::Group;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::eks::ownership;
use eksnodes_model::state::Sighting;

use crate::failure::{Failure, Trying};
use crate::lookups::Lookups;
use crate::session::Operation;

const SEARCHING: &str = "look for what earlier runs left";

/// The group that holds the name in `id`, if one does.
pub async fn namesake(lookups: &Lookups, id: &GroupId) -> Result<Option<Group>, Failure> {
    match lookups.groups(&id.cluster).await.trying(SEARCHING)?.get(&id.name) {
        Some(_) => lookups.aws.group(id).await.trying(SEARCHING),
        None => Ok(None),
    }
}

/// A fresh look at a group from the listing. Without a state, only the template's own tags can
/// say whether it was built for this group.
async fn observe(operation: Operation<'_>, group: &Group) -> Result<Sighting, Failure> {
    let templates = operation.lookups.built_templates().await.trying(SEARCHING)?;
    let id = group.id().to_string();
    let template = group.template.as_ref().and_then(|in_use| templates.get(&in_use.id));
    let built = template.is_some_and(|template| template.tags.get(ownership::GROUP) == Some(&id));
    operation.observe(Sighting::at(group.id(), built)).await
}
