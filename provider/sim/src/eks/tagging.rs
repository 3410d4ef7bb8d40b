//! A node group's own tags, which reach nothing else. These calls have error codes of their own.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::Tags;
use crate::error::{Result, ensure, refuse};
use crate::region::Region;
use crate::tags::{self, MAX_TAGS};

const BAD_REQUEST: &str = "BadRequestException";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TagCall {
    resource_arn: String,
    #[serde(default)]
    tags: Tags,
    #[serde(default)]
    tag_keys: Vec<String>,
}

pub(super) fn check(tags: &Tags, code: &str) -> Result<()> {
    ensure!((1..=MAX_TAGS).contains(&tags.len()), code, "tags must have 1 to {MAX_TAGS} entries");
    let is_allowed = |c: char| c.is_alphanumeric() || " +-=._:/@".contains(c);
    for (key, value) in tags {
        tags::check(key, value, code)?;
        let is_portable = key.chars().chain(value.chars()).all(is_allowed);
        ensure!(is_portable, code, "Tag '{key}' may hold only letters, digits, spaces and +-=._:/@");
    }
    Ok(())
}

fn tags_of<'a>(region: &'a mut Region, arn: &str) -> Result<&'a mut Tags> {
    ensure!(arn.starts_with("arn:"), BAD_REQUEST, "'{arn}' is not an ARN");
    match region.groups_mut().find(|group| group.arn == arn) {
        Some(group) => Ok(&mut group.tags),
        None => refuse!("NotFoundException", "No node group has the ARN {arn}"),
    }
}

pub(super) fn list(region: &mut Region, call: TagCall) -> Result<Value> {
    Ok(json!({ "tags": tags_of(region, &call.resource_arn)? }))
}

pub(super) fn tag(region: &mut Region, call: TagCall) -> Result<Value> {
    check(&call.tags, BAD_REQUEST)?;
    tags::extend(tags_of(region, &call.resource_arn)?, call.tags, BAD_REQUEST)?;
    Ok(json!({}))
}

pub(super) fn untag(region: &mut Region, call: TagCall) -> Result<Value> {
    ensure!(
        (1..=MAX_TAGS).contains(&call.tag_keys.len()),
        BAD_REQUEST,
        "tagKeys must have 1 to {MAX_TAGS} keys"
    );
    call.tag_keys.iter().try_for_each(|key| tags::check(key, "", BAD_REQUEST))?;
    tags_of(region, &call.resource_arn)?.retain(|key, _| !call.tag_keys.contains(key));
    Ok(json!({}))
}
