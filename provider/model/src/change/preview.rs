//! Telling the user what a replacement or a removal will do to the nodes.

use super::outlook::{Notice, Outlook, Promise};
use super::wording::{continued, count, joined, reasons, template_advice};
use crate::change::forecast::Forecast;
use crate::change::{Change, Changes};
use crate::eks::ami::OperatingSystem;
use crate::inputs::{Draft, Place, ScalingConfig};
use crate::resolve::{Prior, Resolver};
use crate::state::Retained;
use crate::value::Known;
use crate::value::words::listed;

/// When a member of a set is disturbed, if it takes turns.
pub(super) fn turn(draft: &Draft) -> Option<String> {
    Place::of(draft)?.told()
}

/// The sizes that the program surely asks for.
pub(super) fn known_wish(resolver: &Resolver) -> ScalingConfig {
    let given: ScalingConfig = resolver.draft.known_part("scalingConfig").unwrap_or_default();
    let desired_size = given.desired_size.filter(|_| resolver.ignores_desired_size() == Ok(false));
    ScalingConfig { desired_size, ..given }
}

/// The unknown input that may leave the group with fewer `nodes`, if there is one.
pub(super) fn shrinking_unknown(resolver: &Resolver, nodes: i32) -> Option<&'static str> {
    const DESIRED: &str = "scalingConfig.desiredSize";
    const MAX: &str = "scalingConfig.maxSize";
    let wish = known_wish(resolver);
    if nodes <= wish.min_size.unwrap_or(0) || wish.desired_size.is_some() {
        return None;
    }
    match (resolver.draft.get::<i32>(DESIRED), resolver.ignores_desired_size()) {
        (Err(_), Ok(false) | Err(_)) => Some(DESIRED),
        (Ok(Some(desired)), Err(_)) if desired < nodes => Some("ignoreScalingChanges"),
        _ => resolver.draft.get::<i32>(MAX).is_err().then_some(MAX),
    }
}

/// "replaces the group (12 nodes) because subnetIds changed; drains 84 pods of 19 workloads"
pub fn replacement(changes: &Changes, old: &Retained, successor: &Resolver, outlook: &Outlook) -> String {
    let verb = if is_uncertain(changes) { "may replace" } else { "replaces" };
    let order = changes.name_is_taken.then(|| "the old group goes before the new one is made".into());
    let separator = if outlook.promise == Promise::Drain { "; " } else { ", and " };
    let fate = continued("; ", joined([order, outlook.of_deletion(Some(old.size.desired))], separator));
    let hops = hop_limit_drop(old, successor).ok().flatten().unwrap_or_default();
    let turn = continued("; ", turn(successor.draft));
    let advice = continued(". ", template_advice(changes));
    let strategy = continued(", ", changes.is_blue_green.then(|| blue_green(old, successor)));
    format!(
        "{verb} the group ({}) because {}{strategy}{turn}{fate}{hops}{advice}",
        sizes(old, successor),
        reasons(changes)
    )
}

fn blue_green(old: &Retained, successor: &Resolver) -> String {
    let nodes = old.size.desired.saturating_add(old.size.fitted_to(known_wish(successor)).desired);
    let template = old.built_template().map(|_| "launchTemplateId");
    let outputs = ["nodeGroupName", "arn", "autoScalingGroupName"].into_iter().chain(template);
    format!(
        "and rollStrategy BlueGreen makes a replacement of that roll; {} run side by side for a while; the outputs {} change",
        count(nodes),
        listed(outputs, "and")
    )
}

/// For a group in a region that the provider is leaving.
pub fn replacement_elsewhere(changes: &Changes, outlook: &Outlook) -> String {
    format!(
        "replaces the group because {}; the new group takes its size and other settings from the program alone{}",
        reasons(changes),
        continued(", and ", outlook.of_deletion(None))
    )
}

/// For a replacement that Diff did not ask for, such as that of `replaceOnChanges`.
pub fn ordered_replacement(old: &Retained, successor: &Resolver, outlook: &Outlook) -> String {
    let fate =
        continued("; ", joined([turn(successor.draft), outlook.of_deletion(Some(old.size.desired))], "; "));
    format!("replaces the group ({}) because Pulumi was told to{fate}", sizes(old, successor))
}

/// For a Create that has found a predecessor by its owner tags, and so cannot tell if the state holds it.
pub fn takeover(old: &Retained, successor: &Resolver, outlook: &Outlook) -> String {
    let fate = continued("; ", outlook.of_deletion(Some(old.size.desired)));
    format!(
        "takes over from {} ({}), which carries this resource's tags, and so keeps its size, subnets, instance types \
         and image where those are unset. If Pulumi is replacing that group, it is deleted{fate}. If not, that group is \
         not in this stack's state, so delete it by hand unless it belongs to another stack",
        old.name,
        sizes(old, successor)
    )
}

/// For a Delete, which no preview has told of.
pub fn removal(nodes: usize, forecast: Forecast) -> Option<Notice> {
    let (nodes, outlook) = (count(nodes.try_into().unwrap_or(i32::MAX)), Outlook::of_a_deletion(forecast));
    outlook.notice(Some(format!("removes the group ({nodes}){}", continued("; ", outlook.of_pods()))), true)
}

/// Whether a replacement needs no warning beyond the risks that its `outlook` has.
pub fn is_routine(
    changes: Option<&Changes>,
    old: &Retained,
    successor: &Resolver,
    outlook: &Outlook,
) -> bool {
    let goes_first = changes.is_some_and(|changes| changes.name_is_taken);
    hop_limit_drop(old, successor).ok().flatten().is_none()
        && (old.size.desired == 0 || (outlook.forecast.is_some() && !goes_first))
}

fn sizes(old: &Retained, successor: &Resolver) -> String {
    let (before, after) = (old.size.desired, old.size.fitted_to(known_wish(successor)).desired);
    match shrinking_unknown(successor, after) {
        None if after < before => format!("{}, and the new group has {after}", count(before)),
        Some(_) if known_wish(successor).min_size < Some(before) => {
            format!("{}, and the new group may have fewer", count(before))
        }
        _ => count(before),
    }
}

/// Whether all that is to blame is not known yet.
pub fn is_uncertain(changes: &Changes) -> bool {
    changes.causes().all(Change::is_uncertain)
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
