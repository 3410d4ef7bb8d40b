//! Telling the user what a change will do to the nodes.

use super::wording::{count, reasons};
use crate::change::{Change, Changes, Comparison, limit};
use crate::eks::ami::OperatingSystem;
use crate::inputs::{Disruption, ScalingConfig, UpdateConfig};
use crate::resolve::{Prior, Resolver};
use crate::state::{Retained, Sighting};
use crate::value::Known;

const FORCED_SHRINKING: &str = "EKS removes nodes without honouring disruption budgets";
const FORCED_DELETION: &str = "EKS deletes the old nodes without honouring disruption budgets";

/// What an update does to the nodes of the `live` group, if anything, or else why `limit` forbids it.
pub fn update(
    update: &Comparison,
    live: &Sighting,
    limit: Option<Disruption>,
) -> Result<Option<String>, String> {
    let (resolver, size) = (update.resolver(), live.state.retained.size);
    let wish = if update.sets_the_size() { known_wish(&resolver) } else { ScalingConfig::default() };
    let nodes = size.fitted_to(wish).desired;
    if let Some(refusal) = limit::refusal_of_sizes(update, size.desired, nodes, limit) {
        return Err(refusal);
    }
    let roll = update.rolls().then(|| {
        let kept = live.group().and_then(|group| group.update_config.clone());
        let pace = update.new.known_part("updateConfig").or(kept.filter(|_| !live.state.owned.update_config));
        roll(&update.changes, nodes, &pace.unwrap_or_default())
    });
    let resize = resize(size.desired, nodes, wish.desired_size.is_some());
    let doubt = shrinking_unknown(&resolver, nodes).filter(|_| update.sets_the_size()).map(|input| {
        let consequence = match limit {
            Some(Disruption::InPlace) => "maxDisruption is InPlace, so the deployment is refused if it does",
            _ => FORCED_SHRINKING,
        };
        format!("may shrink the group from {}, because {input} is not known yet; {consequence}", count(nodes))
    });
    Ok(resize.into_iter().chain(doubt).chain(roll).reduce(|first, second| format!("{first}; then {second}")))
}

/// The sizes that the program surely asks for.
fn known_wish(resolver: &Resolver) -> ScalingConfig {
    let given: ScalingConfig = resolver.draft.known_part("scalingConfig").unwrap_or_default();
    let desired_size = given.desired_size.filter(|_| resolver.ignores_desired_size() == Ok(false));
    ScalingConfig { desired_size, ..given }
}

/// The unknown input that may leave the group with fewer `nodes`, if there is one.
fn shrinking_unknown(resolver: &Resolver, nodes: i32) -> Option<&'static str> {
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

/// "rolls 12 nodes, 2 at a time, because diskSize changes from 50 to 100"
fn roll(changes: &Changes, nodes: i32, pace: &UpdateConfig) -> String {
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

/// For a group in a region that the provider is leaving, where nothing can be read of it.
pub fn replacement_elsewhere(changes: &Changes) -> String {
    format!(
        "replaces the group because {}; the new group takes its size and other settings from the program alone, and \
         {FORCED_DELETION}",
        reasons(changes)
    )
}

/// For a replacement that Diff did not ask for, such as that of `replaceOnChanges`.
pub fn ordered_replacement(old: &Retained, successor: &Resolver) -> String {
    format!("replaces the group ({}) because Pulumi was told to; {FORCED_DELETION}", sizes(old, successor))
}

/// For a Create that has found a predecessor by its marks, and so cannot tell if the state holds it.
pub fn takeover(old: &Retained, successor: &Resolver) -> String {
    format!(
        "takes over from {} ({}), which carries this resource's tags, and so keeps its size, subnets, instance types \
         and image where those are unset. If Pulumi is replacing that group, {FORCED_DELETION}. If not, this stack \
         does not hold it: delete it by hand, unless another stack does",
        old.name,
        sizes(old, successor)
    )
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

/// What is said when an update moves the number of nodes against the program's or the
/// autoscaler's will. Growing to a size that the program names is no news.
fn resize(from: i32, to: i32, asked_for: bool) -> Option<String> {
    match to.cmp(&from) {
        std::cmp::Ordering::Less => {
            Some(format!("shrinks the group from {} to {to}; {FORCED_SHRINKING}", count(from)))
        }
        std::cmp::Ordering::Greater if !asked_for => {
            Some(format!("grows the group from {} to {to}, to meet scalingConfig.minSize", count(from)))
        }
        _ => None,
    }
}

fn is_uncertain(changes: &Changes) -> bool {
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
