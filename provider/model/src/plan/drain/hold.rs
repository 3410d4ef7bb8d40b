//! Keeping the autoscaler from growing a group for the very pods that a drain evicts from it.
//!
//! Without its two tags the autoscaler drops the group within a minute. Suspending `Launch` would not
//! do: it would pick the group all the same. `AZRebalance` ends nodes unasked, and is suspended.
//!
//! A note on the Auto Scaling group says what to put back. It is also how a refresh learns that the group's
//! nodes may bear marks, so it is the first thing to be written and the last to go.

use crate::cloud::{AutoScalingGroup, MapChange, Observed};

/// Holds words such as `AZRebalance cluster=owned enabled=true`.
const NOTE: &str = "eksnodes:held";
/// All that the note says while nothing is taken away.
const NODES: &str = "nodes";
const REBALANCING: &str = "AZRebalance";
/// Follows the name of a tag that new instances did not get. EKS's own are all propagated.
const UNPROPAGATED: &str = ":unpropagated";

/// One call to Auto Scaling.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    Tag(MapChange),
    /// Sets tags that new instances get too.
    Propagate(MapChange),
    Suspend(&'static str),
    Resume(&'static str),
}

/// Each with its name in the note.
fn discovery_tags(cluster: &str) -> [(&'static str, String); 2] {
    [
        ("enabled", "k8s.io/cluster-autoscaler/enabled".into()),
        ("cluster", format!("k8s.io/cluster-autoscaler/{cluster}")),
    ]
}

fn words(live: &AutoScalingGroup) -> impl Iterator<Item = &str> {
    let note = live.tags.get(NOTE).into_iter();
    note.flat_map(|note| note.split_whitespace()).filter(|word| *word != NODES)
}

pub fn is_noted(live: &AutoScalingGroup) -> bool {
    live.tags.contains_key(NOTE)
}

pub fn is_on(observed: &Observed) -> bool {
    observed.auto_scaling_group.as_ref().is_some_and(is_noted)
}

/// For a group whose nodes are only to be shielded.
pub fn note(live: &AutoScalingGroup) -> Option<Write> {
    (!is_noted(live)).then(|| Write::Tag(MapChange::setting(NOTE, NODES)))
}

pub fn take(live: &AutoScalingGroup, cluster: &str) -> Vec<Write> {
    let (mut note, mut remove) = (Vec::from_iter(words(live).map(String::from)), Vec::new());
    for (name, key) in discovery_tags(cluster) {
        if let Some(value) = live.tags.get(&key).filter(|value| !value.contains(char::is_whitespace)) {
            note.push(format!("{name}={value}"));
            note.extend((!live.propagated.contains(&key)).then(|| format!("{name}{UNPROPAGATED}")));
            remove.push(key);
        }
    }
    let suspends = !live.suspended.contains(REBALANCING);
    note.extend(suspends.then(|| REBALANCING.into()));
    note.sort();
    note.dedup();

    let note = if note.is_empty() { NODES.into() } else { note.join(" ") };
    let writes = [
        Some(Write::Tag(MapChange::setting(NOTE, note))),
        (!remove.is_empty()).then(|| Write::Tag(MapChange { remove, ..MapChange::default() })),
        suspends.then_some(Write::Suspend(REBALANCING)),
    ];
    writes.into_iter().flatten().collect()
}

/// Puts back what was taken away, and strikes it off the note. That stays, for the sake of the nodes.
pub fn restore(live: &AutoScalingGroup, cluster: &str) -> Vec<Write> {
    let struck_off = words(live).next().map(|_| Write::Tag(MapChange::setting(NOTE, NODES)));
    put_back(live, cluster).into_iter().chain(struck_off).collect()
}

/// Leaves the note as it is, in case a write that takes something away is still to land.
pub fn put_back(live: &AutoScalingGroup, cluster: &str) -> Vec<Write> {
    let (mut propagated, mut others) = (MapChange::default(), MapChange::default());
    for (name, key) in discovery_tags(cluster) {
        let value = words(live).find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        let stays_here = words(live).any(|word| word.strip_suffix(UNPROPAGATED) == Some(name));
        let tags = if stays_here { &mut others } else { &mut propagated };
        tags.set.extend(value.map(|value| (key, value.into())));
    }
    let writes = [
        (!propagated.set.is_empty()).then_some(Write::Propagate(propagated)),
        words(live).any(|word| word == REBALANCING).then_some(Write::Resume(REBALANCING)),
        (!others.set.is_empty()).then_some(Write::Tag(others)),
    ];
    writes.into_iter().flatten().collect()
}

/// Once all is restored, and the nodes bear no mark.
pub fn forget() -> Write {
    Write::Tag(MapChange::removing(NOTE))
}
