//! Putting the causes of a change into words.

use std::fmt::Display;

use serde_json::Value as Json;

use super::{Cause, Change, Changes};
use crate::value::words::listed;

const MOST_CAUSES: usize = 3;
const LONGEST_QUOTE: usize = 60;

pub(crate) fn count(nodes: i32) -> String {
    if nodes == 1 { "1 node".into() } else { format!("{nodes} nodes") }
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

/// A sentence to end the news of a replacement with, if a launch template would have spared the group.
pub(super) fn template_advice(changes: &Changes) -> Option<&'static str> {
    changes.template_would_roll.then_some(
        "A group that has a launch template takes this change as a roll, and launchTemplatePolicy: Always gives it one from the start",
    )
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
            "another group uses its launch template too, so this group needs a copy of the template before it can change"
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

pub(super) fn joined(parts: impl IntoIterator<Item = Option<String>>, separator: &str) -> Option<String> {
    parts.into_iter().flatten().reduce(|first, second| format!("{first}{separator}{second}"))
}

/// `clause`, as the continuation of a message.
pub(super) fn continued(separator: &str, clause: Option<impl Display>) -> String {
    clause.map(|clause| format!("{separator}{clause}")).unwrap_or_default()
}
