//! Telling the user what a change will do to the nodes.

use serde_json::Value as Json;

use crate::change::{Cause, Change, Changes};
use crate::eks::ami::OperatingSystem;
use crate::inputs::UpdateConfig;
use crate::resolve::{Prior, Resolver};
use crate::state::Retained;
use crate::value::Known;
use crate::value::words::listed;

const FORCED_DELETION: &str = "EKS deletes the old nodes without honouring disruption budgets";
const MOST_CAUSES: usize = 3;
const LONGEST_QUOTE: usize = 60;

/// "rolls 12 nodes, 2 at a time, because diskSize changes from 50 to 100"
pub fn roll(changes: &Changes, nodes: i32, pace: &UpdateConfig) -> String {
    let verb = if is_uncertain(changes) { "may roll" } else { "rolls" };
    let pace = if nodes > 1 { format!(", {} at a time,", pace.batch(nodes)) } else { String::new() };
    format!("{verb} {}{pace} because {}", count(nodes), reasons(changes))
}

/// "replaces the group (12 nodes) because subnetIds changed; EKS deletes the old nodes without…"
pub fn replacement(changes: &Changes, old: &Retained, successor: &Resolver) -> String {
    let verb = if is_uncertain(changes) { "may replace" } else { "replaces" };
    let order =
        if changes.name_is_taken { "the old group goes before the new one is made, and " } else { "" };
    let hops = hop_limit_drop(old, successor).ok().flatten().unwrap_or_default();
    format!(
        "{verb} the group ({}) because {}; {order}{FORCED_DELETION}{hops}",
        sizes(old, successor),
        reasons(changes)
    )
}

/// For a Create that finds a predecessor although Diff asked for no replacement.
pub fn ordered_replacement(old: &Retained, successor: &Resolver) -> String {
    format!(
        "takes over from {} ({}), which a resource of the same name and stack name made, and so keeps its size, \
         subnets, instance types and image where those are unset; if Pulumi is replacing that group, {FORCED_DELETION}",
        old.name,
        sizes(old, successor)
    )
}

fn sizes(old: &Retained, successor: &Resolver) -> String {
    match successor.size().map(|size| size.desired) {
        Ok(fewer) if fewer < old.size.desired => {
            format!("{}, and the new group has {fewer}", count(old.size.desired))
        }
        _ => count(old.size.desired),
    }
}

/// What is said when an update moves the number of nodes against the program's or the
/// autoscaler's will. Growing to a size that the program names is no news.
pub fn resize(from: i32, to: i32, asked_for: bool) -> Option<String> {
    match to.cmp(&from) {
        std::cmp::Ordering::Less => Some(format!(
            "shrinks the group from {} to {to}; EKS removes nodes without honouring disruption budgets",
            count(from)
        )),
        std::cmp::Ordering::Greater if !asked_for => {
            Some(format!("grows the group from {} to {to}, to meet scalingConfig.minSize", count(from)))
        }
        _ => None,
    }
}

pub(crate) fn count(nodes: i32) -> String {
    if nodes == 1 { "1 node".into() } else { format!("{nodes} nodes") }
}

fn is_uncertain(changes: &Changes) -> bool {
    changes.causes().all(Change::is_uncertain)
}

pub(super) fn reasons(changes: &Changes) -> String {
    let mut reasons: Vec<String> = changes.causes().map(reason).collect();
    reasons.dedup();
    if reasons.len() > MOST_CAUSES + 1 {
        let more = reasons.split_off(MOST_CAUSES).len();
        reasons.push(format!("of {more} more changes"));
    }
    listed(reasons, "and")
}

fn reason(change: &Change) -> String {
    let path = &change.path;
    match (change.cause, change.before.as_ref().map(quote), change.after.as_ref().map(quote)) {
        (Cause::NeedsTemplate, ..) => {
            format!("{path} needs a launch template, which EKS cannot add to a group")
        }
        (Cause::NeedsNamedImage, ..) => {
            format!("{path} needs a launch template that names the image, which EKS cannot switch a group to")
        }
        (Cause::NewerRelease, Some(Some(before)), Some(Some(after))) => {
            format!("followLatestRelease moves the release from {before} to {after}")
        }
        (Cause::ForeignVersion, ..) => {
            "the launch template version in use was not made from these inputs".into()
        }
        (Cause::MissingTemplate, ..) => {
            "its launch template was deleted, and EKS cannot roll it to another".into()
        }
        (Cause::SharedTemplate, ..) => {
            "another group uses its launch template too, so a change to that takes a template of its own"
                .into()
        }
        (Cause::UnfinishedRoll, ..) => "an earlier roll did not finish".into(),
        (Cause::BeyondRepair(status), ..) => format!("it is {status}"),
        (Cause::NewAmiType, Some(Some(before)), Some(Some(after))) => {
            format!("{path} changes the AMI type from {before} to {after}")
        }
        _ if change.is_uncertain() => format!("{path} is not known yet"),
        (_, Some(Some(before)), Some(Some(after))) => format!("{path} changes from {before} to {after}"),
        (_, None, Some(Some(after))) => format!("{path} is set to {after}"),
        (_, None, _) => format!("{path} is set"),
        (_, _, None) => format!("{path} is removed"),
        _ => format!("{path} changed"),
    }
}

/// A value that is short enough to show. It is shown whole, so that a secret can be masked.
fn quote(value: &Json) -> Option<String> {
    let text = match value {
        Json::String(text) => text.clone(),
        Json::Bool(_) | Json::Number(_) => value.to_string(),
        Json::Array(items) if items.len() == 1 => items[0].as_str()?.into(),
        _ => return None,
    };
    (text.len() <= LONGEST_QUOTE && !text.contains('\n')).then_some(text)
}

/// Moving to AL2023 cuts pods off from instance metadata, which has broken the EBS CSI driver.
fn hop_limit_drop(old: &Retained, successor: &Resolver) -> Known<Option<&'static str>> {
    let successor = Resolver { prior: Prior::Replacing(old), ..*successor };
    let was_elsewhere =
        old.image.stock_type().is_none_or(|ami_type| ami_type.os() != OperatingSystem::AL2023);
    let is_left_to_the_system = ["launchTemplate", "enableIMDSv2", "metadataOptions.httpPutResponseHopLimit"]
        .into_iter()
        .all(|input| successor.draft.is_unset(input));
    Ok((was_elsewhere && is_left_to_the_system && successor.default_hop_limit()? == 1).then_some(
        ". On AL2023 the metadata hop limit is 1, not 2, so pods lose access to instance metadata; \
         set metadataOptions.httpPutResponseHopLimit to keep it",
    ))
}
