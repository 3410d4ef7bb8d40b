//! What a drain writes on nodes. Our annotations say what is ours, so that any later run can take it off.

use crate::cloud::MapChange;
use crate::cloud::kubernetes::{Node, NodePatch};
use crate::plan::Step;

/// Lists what we have changed on a node that is to end. What was so already is somebody else's.
const DRAINING: &str = "eksnodes/draining";
const CORDON: &str = "cordon";
const EXCLUSION: &str = "exclusion";
const EXCLUSION_LABEL: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
/// On a successor's node: the group whose pods it is waiting for.
const SHIELDED: &str = "eksnodes/shielded";
const NO_SCALE_DOWN: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

pub(super) fn is_draining(node: &Node) -> bool {
    node.is_cordoned && node.annotations.contains_key(DRAINING)
}

fn has(node: &Node, mark: &str) -> bool {
    node.annotations.get(DRAINING).is_some_and(|marks| marks.split(' ').any(|own| own == mark))
}

fn setting<const N: usize>(entries: [(&str, &str); N]) -> MapChange {
    MapChange { set: entries.map(|(key, value)| (key.into(), value.into())).into(), remove: vec![] }
}

/// Load balancers stop using a node only once it `has_its_turn`. Excluding all at once would cut off
/// a Service whose traffic stays on the node.
pub(super) fn cordon(node: &Node, has_its_turn: bool) -> Option<NodePatch> {
    let (cordons, excludes) = (!node.is_cordoned, has_its_turn && !node.labels.contains_key(EXCLUSION_LABEL));
    let marks = [(CORDON, cordons), (EXCLUSION, excludes)].into_iter();
    let marks: Vec<&str> =
        marks.filter(|(mark, is_new)| *is_new || has(node, mark)).map(|(mark, _)| mark).collect();
    (cordons || excludes || !is_draining(node)).then(|| NodePatch {
        node: node.name.clone(),
        is_cordoned: cordons.then_some(true),
        labels: if excludes { setting([(EXCLUSION_LABEL, "true")]) } else { MapChange::default() },
        annotations: setting([(DRAINING, &marks.join(" "))]),
    })
}

/// The autoscaler would remove a new node that is still empty after ten minutes.
pub(super) fn shield(node: &Node, drained_group: &str) -> Option<NodePatch> {
    (!node.annotations.contains_key(NO_SCALE_DOWN)).then(|| NodePatch {
        node: node.name.clone(),
        annotations: setting([(NO_SCALE_DOWN, "true"), (SHIELDED, drained_group)]),
        ..NodePatch::default()
    })
}

/// Takes off all that a drain of `group` has written, but for the cordons of nodes that are `ending`.
pub fn lift(group: &str, nodes: &[Node], is_ending: impl Fn(&Node) -> bool) -> Option<Step> {
    let patch = |node: &Node| {
        let mut patch = NodePatch { node: node.name.clone(), ..NodePatch::default() };
        if node.annotations.get(SHIELDED).is_some_and(|drained| drained == group) {
            patch.annotations.remove.extend([SHIELDED, NO_SCALE_DOWN].map(String::from));
        }
        if node.is_in(group) && node.annotations.contains_key(DRAINING) && !is_ending(node) {
            patch.annotations.remove.push(DRAINING.into());
            patch.is_cordoned = has(node, CORDON).then_some(false);
            patch.labels.remove.extend(has(node, EXCLUSION).then(|| EXCLUSION_LABEL.into()));
        }
        (!patch.annotations.remove.is_empty()).then_some(patch)
    };
    let patches: Vec<NodePatch> = nodes.iter().filter_map(patch).collect();
    (!patches.is_empty()).then_some(Step::PatchNodes(patches))
}
