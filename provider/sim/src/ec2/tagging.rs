//! EC2's tags. Only those of launch templates can be changed here.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::code::{INVALID_VALUE, MISSING_PARAMETER};
use crate::error::{Result, ensure};
use crate::region::Region;
use crate::{Tags, tags};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Tag {
    key: String,
    value: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct TagSpecification {
    pub resource_type: String,
    #[serde(default)]
    pub tag: Vec<Tag>,
}

pub(super) fn checked(list: &[Tag]) -> Result<Tags> {
    ensure!(!list.is_empty(), INVALID_VALUE, "A list of tags must not be empty");
    ensure!(list.len() <= tags::MAX_TAGS, "TagLimitExceeded", "A resource can have at most 50 tags");
    let mut tags = Tags::new();
    for Tag { key, value } in list {
        let value = value.clone().unwrap_or_default();
        tags::check(key, &value, INVALID_VALUE)?;
        ensure!(tags.insert(key.clone(), value).is_none(), INVALID_VALUE, "Tag key '{key}' is given twice");
    }
    Ok(tags)
}

/// The tags that a Create call gives the one `kind` of resource that it makes.
pub(super) fn on_creation(specifications: &[TagSpecification], kind: &str) -> Result<Tags> {
    let mut tags = Tags::new();
    for TagSpecification { resource_type, tag } in specifications {
        ensure!(resource_type == kind, INVALID_VALUE, "This call cannot tag a '{resource_type}'");
        tags.extend(checked(tag)?);
    }
    Ok(tags)
}

pub(super) fn tag_set(tags: &Tags) -> Option<Vec<Value>> {
    (!tags.is_empty())
        .then(|| tags.iter().map(|(key, value)| json!({ "key": key, "value": value })).collect())
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct TagCall {
    resource_id: Vec<String>,
    #[serde(default)]
    tag: Vec<Tag>,
}

impl TagCall {
    /// Applies `edit` to the tags of all the resources, or of none.
    fn apply(&self, region: &mut Region, edit: impl Fn(&mut Tags) -> Result<()>) -> Result<Value> {
        let mut drafts = Vec::new();
        for id in &self.resource_id {
            ensure!(id.starts_with("lt-"), "InvalidID", "The simulator cannot tag '{id}'");
            let mut tags = region.templates.by_id(id)?.tags.clone();
            edit(&mut tags)?;
            drafts.push((id, tags));
        }
        for (id, tags) in drafts {
            region.templates.by_id(id)?.tags = tags;
        }
        Ok(json!({ "return": true }))
    }
}

pub(super) fn create(region: &mut Region, call: TagCall) -> Result<Value> {
    ensure!(!call.tag.is_empty(), MISSING_PARAMETER, "The request must contain the parameter tagSet");
    let new = checked(&call.tag)?;
    call.apply(region, |tags| tags::extend(tags, new.clone(), "TagLimitExceeded"))
}

/// A tag given with a value goes only if the value matches. Naming no tag deletes them all.
pub(super) fn delete(region: &mut Region, call: TagCall) -> Result<Value> {
    let is_named = |key: &String, value: &String| {
        call.tag.iter().any(|tag| tag.key == *key && tag.value.as_ref().is_none_or(|wanted| wanted == value))
    };
    call.apply(region, |tags| {
        tags.retain(|key, value| !call.tag.is_empty() && !is_named(key, value));
        Ok(())
    })
}
