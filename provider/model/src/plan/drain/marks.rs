//! What a drain writes on nodes. Our annotations say what is ours, so that any later run can take it off.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Headcounts;
use crate::cloud::MapChange;
use crate::cloud::kubernetes::{DRAINING, GROUP_LABEL, Node, NodePatch, Tally, Workload};

/// The words of [`DRAINING`].
const CORDON: &str = "cordon";
const EXCLUSION: &str = "exclusion";
const EXCLUSION_LABEL: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
/// On a successor's node: the group whose pods it is waiting for.
const SHIELDED: &str = "eksnodes/shielded";
/// On a new node that pods have failed on, or might: the group that they are moving back to.
const AVOIDED: &str = "eksnodes/avoided";
const NO_SCALE_DOWN: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
/// How many Ready pods each workload had before one left this node, as in `Deployment/shop/web=3`.
pub(super) const HEADCOUNTS: &str = "eksnodes/headcounts";
/// Until when this node's drain alone may evict pods that have no budget, in seconds since the epoch.
const LOCK: &str = "eksnodes/evicting-until";
/// When the removal of this node's group last showed that it is under way, in seconds since the epoch.
const PULSE: &str = "eksnodes/removing-at";

pub(super) fn is_our_cordon(node: &Node) -> bool {
    has(node, CORDON)
}

fn has(node: &Node, mark: &str) -> bool {
    node.annotations.get(DRAINING).is_some_and(|marks| marks.split(' ').any(|own| own == mark))
}

/// The list of marks, with the one that is `gained`.
fn listing(node: &Node, gained: Option<&str>) -> MapChange {
    let is_on = |mark: &&str| gained == Some(mark) || has(node, mark);
    MapChange::setting(DRAINING, Vec::from_iter([CORDON, EXCLUSION].into_iter().filter(is_on)).join(" "))
}

fn annotating(node: &Node, annotations: MapChange) -> NodePatch {
    NodePatch { node: node.name.clone(), annotations, ..NodePatch::default() }
}

pub(super) fn cordon(node: &Node) -> Option<NodePatch> {
    (!node.is_draining()).then(|| NodePatch {
        is_cordoned: (!node.is_cordoned).then_some(true),
        ..annotating(node, listing(node, (!node.is_cordoned).then_some(CORDON)))
    })
}

/// Cordons a new node, in such a way that the `predecessor`'s next drain finds it in whichever group it is.
pub(super) fn avoid(node: &Node, predecessor: &str) -> Option<NodePatch> {
    let mut patch = cordon(node)?;
    patch.annotations.set.insert(AVOIDED.into(), predecessor.into());
    Some(patch)
}

pub(super) fn is_avoided(node: &Node) -> bool {
    node.annotations.contains_key(AVOIDED)
}

pub fn is_avoided_for(node: &Node, predecessor: &str) -> bool {
    node.annotations.get(AVOIDED).is_some_and(|group| group == predecessor)
}

/// Lets a node that was avoided take pods again.
pub fn reopen(node: &Node) -> Option<NodePatch> {
    let remove = [AVOIDED, DRAINING, LOCK].map(String::from).into();
    is_avoided(node).then(|| NodePatch {
        is_cordoned: has(node, CORDON).then_some(false),
        ..annotating(node, MapChange { remove, ..<_>::default() })
    })
}

/// Takes the node out of load balancers. It is a patch of its own, since a policy may forbid labels alone.
pub(super) fn exclude(node: &Node) -> Option<NodePatch> {
    (!node.labels.contains_key(EXCLUSION_LABEL)).then(|| NodePatch {
        labels: MapChange::setting(EXCLUSION_LABEL, "true"),
        ..annotating(node, listing(node, Some(EXCLUSION)))
    })
}

/// The autoscaler would remove a new node that is still empty after ten minutes.
pub fn shield(node: &Node, predecessor: &str) -> Option<NodePatch> {
    let set =
        [(NO_SCALE_DOWN, "true"), (SHIELDED, predecessor)].map(|(key, value)| (key.into(), value.into()));
    (!node.annotations.contains_key(NO_SCALE_DOWN))
        .then(|| annotating(node, MapChange { set: set.into(), remove: vec![] }))
}

/// The new groups whose predecessors are not being drained. Such a drain begins by opening their nodes.
pub fn groups_in_waiting(nodes: &[Node]) -> BTreeSet<&String> {
    let is_leaving = |node: &&Node| node.is_draining() && !is_avoided(node);
    let draining =
        BTreeSet::from_iter(nodes.iter().filter(is_leaving).filter_map(|it| it.labels.get(GROUP_LABEL)));
    let waits = |node: &&Node| node.annotations.get(SHIELDED).is_some_and(|old| !draining.contains(old));
    nodes.iter().filter(waits).filter_map(|node| node.labels.get(GROUP_LABEL)).collect()
}

pub(super) fn is_shielded(node: &Node) -> bool {
    node.annotations.contains_key(SHIELDED)
}

pub fn is_shielded_for(node: &Node, predecessor: &str) -> bool {
    node.annotations.get(SHIELDED).is_some_and(|group| group == predecessor)
}

pub fn unshield(node: &Node) -> Option<NodePatch> {
    let remove = [SHIELDED, NO_SCALE_DOWN].map(String::from).into();
    is_shielded(node).then(|| annotating(node, MapChange { remove, ..<_>::default() }))
}

/// A word that cannot be read is left out.
pub fn headcounts(node: &Node) -> Tally {
    let entry = |word: &str| {
        let (workload, count) = word.rsplit_once('=')?;
        Some((workload.to_owned().try_into().ok()?, count.parse().ok()?))
    };
    node.annotations.get(HEADCOUNTS).into_iter().flat_map(|text| text.split(' ')).filter_map(entry).collect()
}

fn set_headcounts(node: &Node, counts: &Tally) -> Option<NodePatch> {
    let word = |(workload, count): (&Workload, &usize)| format!("{}={count}", String::from(workload.clone()));
    let text = Some(Vec::from_iter(counts.iter().map(word)).join(" ")).filter(|text| !text.is_empty());
    (text.as_ref() != node.annotations.get(HEADCOUNTS)).then(|| {
        annotating(
            node,
            text.map_or(MapChange::removing(HEADCOUNTS), |text| MapChange::setting(HEADCOUNTS, text)),
        )
    })
}

/// Adds these to the node's headcounts.
pub(super) fn write_down(node: &Node, counts: Vec<(Workload, usize)>) -> Option<NodePatch> {
    set_headcounts(node, &headcounts(node).into_iter().chain(counts).collect())
}

pub(super) fn lock(node: &Node, until: Duration) -> NodePatch {
    annotating(node, MapChange::setting(LOCK, until.as_secs().to_string()))
}

pub(super) fn unlock(node: &str) -> NodePatch {
    NodePatch { node: node.into(), annotations: MapChange::removing(LOCK), ..NodePatch::default() }
}

pub(super) fn locked_until(node: &Node) -> Option<Duration> {
    time(node, LOCK)
}

pub(super) fn pulse(node: &Node, now: Duration) -> NodePatch {
    annotating(node, MapChange::setting(PULSE, now.as_secs().to_string()))
}

pub(super) fn last_pulse(node: &Node) -> Option<Duration> {
    time(node, PULSE)
}

fn time(node: &Node, annotation: &str) -> Option<Duration> {
    node.annotations.get(annotation)?.parse().ok().map(Duration::from_secs)
}

pub(super) fn is_locking(patch: &NodePatch) -> bool {
    patch.annotations.set.contains_key(LOCK)
}

/// Takes all our marks off, but for headcounts that are to be kept.
pub fn lift(node: &Node, numbers: Headcounts) -> Option<NodePatch> {
    let kept = if numbers == Headcounts::Keep { headcounts(node) } else { Tally::new() };
    let mut patch = set_headcounts(node, &kept).unwrap_or(annotating(node, MapChange::default()));
    let present =
        [DRAINING, AVOIDED, LOCK, PULSE].into_iter().filter(|key| node.annotations.contains_key(*key));
    patch.annotations.remove.extend(present.map(String::from));
    patch.annotations.remove.extend(unshield(node).into_iter().flat_map(|it| it.annotations.remove));
    patch.is_cordoned = has(node, CORDON).then_some(false);
    patch.labels.remove.extend(has(node, EXCLUSION).then(|| EXCLUSION_LABEL.into()));
    (patch.annotations != MapChange::default()).then_some(patch)
}
