//! Remembering what an update adds to a group, in case the run is killed before the state says so.
//!
//! Only what this resource has set is ever taken away, and a killed run stores nothing. So before a
//! plan adds a label or the like, its hash goes into a tag on the group: `SERIAL HASHES`. The state
//! keeps the last value that it accounts for, and any other value gives a killed run away.

use std::collections::BTreeSet;

use super::{Desired, Launch, Step};
use crate::cloud::{Group, TemplateRef};
use crate::eks::ownership::{self, ADDED, Owner, OwnerTags, Relation};
use crate::state::{LiveGroup, Owned};
use crate::value::json;
use crate::value::words::listed;

const HASH: usize = 6;
/// As many as fit in the value of a tag.
const MOST_HASHES: usize = 40;
const TOO_MANY: &str = "+";

/// `None` stands for more than can be listed.
struct Additions {
    serial: u32,
    hashes: Option<BTreeSet<String>>,
}

impl Additions {
    fn parse(value: &str) -> Self {
        let (serial, hashes) = value.split_once(' ').unwrap_or_default();
        let each = hashes.as_bytes().chunks(HASH).map(|hash| String::from_utf8_lossy(hash).into());
        Self {
            serial: serial.parse().unwrap_or_default(),
            hashes: (hashes != TOO_MANY).then(|| each.collect()),
        }
    }

    /// Those on the group that its state does not account for.
    fn unaccounted(live: &LiveGroup) -> Option<Self> {
        let value = live.group()?.tags.get(ADDED);
        value.filter(|_| value != live.state.additions.as_ref()).map(|value| Self::parse(value))
    }
}

fn hash(kind: &str, name: &str) -> String {
    json::short_hash(format!("{kind} {name}"))[..HASH].into()
}

fn settings(owned: &mut Owned) -> [(&'static str, &mut bool); 3] {
    [
        ("updateConfig", &mut owned.update_config),
        ("nodeRepairConfig", &mut owned.node_repair_config),
        ("warmPoolConfig", &mut owned.warm_pool_config),
    ]
}

/// The value that the tag must have before the `live` group is taken to `desired`.
pub(super) fn tag(desired: &Desired, live: &LiveGroup) -> Option<String> {
    let current = live.group().and_then(|group| group.tags.get(ADDED));
    let new = hashes_of_what_is_new(desired, live);
    if new.is_empty() {
        return current.cloned();
    }
    let earlier = Additions::unaccounted(live).map_or(Some(BTreeSet::new()), |earlier| earlier.hashes);
    let all = earlier.map(|earlier| &earlier | &new).filter(|all| all.len() <= MOST_HASHES);
    let serial = current.map_or(1, |value| Additions::parse(value).serial.wrapping_add(1));
    Some(format!("{serial} {}", all.map_or(TOO_MANY.into(), String::from_iter)))
}

fn hashes_of_what_is_new(desired: &Desired, live: &LiveGroup) -> BTreeSet<String> {
    let (group, scaling) = (live.group(), live.observed.auto_scaling_group.as_ref());
    let template = (!matches!(desired.launch, Launch::WithoutTemplate)).then(TemplateRef::default);
    let scaling_tags = desired.auto_scaling.tags(&desired.node, template.as_ref(), usize::MAX).tags;
    let lacks = |has: &dyn Fn(&Group) -> bool| !group.is_some_and(has);

    let labels = desired.owned.labels.iter().filter(|key| lacks(&|group| group.labels.contains_key(*key)));
    let taints = (desired.owned.taints.iter())
        .filter(|identity| lacks(&|group| group.taints.iter().any(|taint| taint.identity() == **identity)));
    let tags = (desired.owned.tags.iter().filter(|key| lacks(&|group| group.tags.contains_key(*key))))
        .chain(scaling_tags.keys().filter(|key| scaling.is_none_or(|live| !live.tags.contains_key(*key))));
    let processes = (desired.auto_scaling.suspended.iter().map(|process| process.as_str()))
        .filter(|process| scaling.is_none_or(|live| !live.suspended.contains(*process)));
    let (mut after, mut before) = (desired.owned.clone(), desired.previously_owned.clone());
    let settings = settings(&mut after).into_iter().zip(settings(&mut before));

    (labels.map(|key| hash("label", key)))
        .chain(taints.map(|identity| hash("taint", identity)))
        .chain(tags.map(|key| hash("tag", key)))
        .chain(processes.map(|process| hash("process", process)))
        .chain(
            settings.filter(|((_, is), (_, was))| **is && !**was).map(|((name, _), _)| hash("setting", name)),
        )
        .collect()
}

/// Whether the tag is that of another resource, as when the one with these `owner_tags` comes from `get`.
pub fn are_anothers(live: &LiveGroup, owner_tags: &OwnerTags) -> bool {
    let is_foreign = |tags| Owner::of(tags).is_some() && owner_tags.relation(tags) == Relation::Foreign;
    live.state.owner.is_none() && live.group().is_some_and(|group| is_foreign(&group.tags))
}

/// Takes what a killed run has added for ours, so that the next plan removes it if it is not wanted.
/// Where the tag cannot tell what that is, the step names all that it might be.
pub fn recover(live: &mut LiveGroup, wanted: &Owned) -> Option<Step> {
    let additions = Additions::unaccounted(live);
    let LiveGroup { state, observed, .. } = live;
    let group = observed.group.as_ref()?;
    // Version 0.1.0 wrote no such tag, nor an owner that is unique.
    let may_be_unlisted = ownership::pending(&group.tags).is_some()
        && Owner::of(&group.tags).is_some_and(|owner| !owner.is_unique());
    let Some(Additions { hashes, .. }) = additions else {
        return strangers(group, &state.owned.union(wanted)).filter(|_| may_be_unlisted);
    };
    (state.unfinished, state.has_unseen_inputs) = (true, true);
    let Some(hashes) = hashes else { return strangers(group, &state.owned.union(wanted)) };

    let is_listed = |kind: &str, name: &str| hashes.contains(&hash(kind, name));
    let tags = group.tags.keys().chain(observed.template.iter().flat_map(|template| template.tags.keys()));
    let taints = group.taints.iter().map(|taint| taint.identity());
    state.owned.labels.extend(group.labels.keys().filter(|key| is_listed("label", key)).cloned());
    state.owned.taints.extend(taints.filter(|identity| is_listed("taint", identity)));
    state.owned.tags.extend(tags.filter(|key| is_listed("tag", key)).cloned());
    for (name, is_owned) in settings(&mut state.owned) {
        *is_owned |= is_listed("setting", name);
    }
    if let Some(scaling) = &observed.auto_scaling_group {
        let ours = &mut state.auto_scaling;
        ours.tags.extend(scaling.tags.clone().into_iter().filter(|(key, _)| is_listed("tag", key)));
        ours.suspended.extend(scaling.suspended.iter().filter(|name| is_listed("process", name)).cloned());
        state.owned.auto_scaling |= !(ours.tags.is_empty() && ours.suspended.is_empty());
    }
    None
}

fn strangers(group: &Group, ours: &Owned) -> Option<Step> {
    let labels = group.labels.keys().filter(|key| !ours.labels.contains(*key));
    let taints = group.taints.iter().filter(|taint| !ours.taints.contains(&taint.identity()));
    let tags = (group.tags.keys())
        .filter(|key| !ours.tags.contains(*key) && ownership::reserved_prefix(key).is_none());
    let all: Vec<String> = (labels.map(|key| format!("the label {key}")))
        .chain(taints.map(|taint| format!("the taint {}", taint.key)))
        .chain(tags.map(|key| format!("the tag {key}")))
        .collect();
    (!all.is_empty()).then(|| {
        Step::Warn(format!(
            "node group {} has {}, which an interrupted run may have added. Remove by hand any that you do not want.",
            group.id(),
            listed(all, "and")
        ))
    })
}
