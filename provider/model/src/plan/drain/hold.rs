//! Keeping the autoscaler from growing a group for the very pods that a drain evicts from it.
//!
//! Without its two tags the autoscaler drops the group within a minute. Suspending `Launch` would not
//! do: it would pick the group all the same. `AZRebalance` ends nodes unasked, and is suspended.

use crate::cloud::{AutoScalingGroup, MapChange, Observed};
use crate::plan::Step;

/// On the Auto Scaling group: what we have taken away, as in `enabled=true cluster=owned AZRebalance`.
const HELD: &str = "eksnodes:held";
const REBALANCING: &str = "AZRebalance";

/// Each with its name in the note.
fn discovery_tags(cluster: &str) -> [(&'static str, String); 2] {
    [
        ("enabled=", "k8s.io/cluster-autoscaler/enabled".into()),
        ("cluster=", format!("k8s.io/cluster-autoscaler/{cluster}")),
    ]
}

fn note(live: &AutoScalingGroup) -> impl Iterator<Item = &str> {
    live.tags.get(HELD).into_iter().flat_map(|note| note.split_whitespace())
}

pub fn is_on(observed: &Observed) -> bool {
    observed.auto_scaling_group.as_ref().is_some_and(|live| live.tags.contains_key(HELD))
}

/// The note goes first, so that whichever run comes next can put everything back.
pub fn take(live: &AutoScalingGroup, cluster: &str) -> Vec<Step> {
    let present = discovery_tags(cluster).into_iter().filter_map(|(name, key)| {
        let value = live.tags.get(&key).filter(|value| !value.contains(char::is_whitespace))?;
        Some((format!("{name}{value}"), key))
    });
    let (mut words, remove): (Vec<String>, Vec<String>) = present.unzip();
    let suspend = Vec::from_iter((!live.suspended.contains(REBALANCING)).then(|| REBALANCING.to_owned()));
    words.extend(suspend.clone().into_iter().chain(note(live).map(String::from)));
    words.sort();
    words.dedup();

    let set = [(HELD.into(), words.join(" "))].into();
    let steps = [
        Some(Step::TagAutoScaling(MapChange { set, remove: vec![] })),
        (!remove.is_empty()).then(|| Step::TagAutoScaling(MapChange { remove, ..MapChange::default() })),
        (!suspend.is_empty()).then(|| Step::SetProcesses { suspend, resume: vec![] }),
    ];
    steps.into_iter().flatten().collect()
}

/// The note goes last.
pub fn release(live: &AutoScalingGroup, cluster: &str) -> Vec<Step> {
    let taken = |(name, key): (&str, String)| {
        Some((key, note(live).find_map(|word| word.strip_prefix(name))?.into()))
    };
    let tags =
        MapChange { set: discovery_tags(cluster).into_iter().filter_map(taken).collect(), remove: vec![] };
    let resume = Vec::from_iter(note(live).find(|word| *word == REBALANCING).map(String::from));
    let steps = [
        (!tags.set.is_empty()).then_some(Step::TagAutoScaling(tags)),
        (!resume.is_empty()).then(|| Step::SetProcesses { suspend: vec![], resume }),
        live.tags.contains_key(HELD).then(|| Step::TagAutoScaling(MapChange::removing(HELD))),
    ];
    steps.into_iter().flatten().collect()
}
