//! Which members of a set wait for each other.
//!
//! The order needs no waiting: Construct registers the canaries one by one, and a canary's Create or Update ends
//! only when its pods have moved. What is left is the limit, and stopping after a failure.

use crate::cloud::{Group, Status};
use crate::eks::ownership::{self, Owner};
use crate::inputs::{Disruption, Place};
use crate::value::json;
use crate::value::words::listed;

/// One member's part in the rollout of its set, as hashes that every process arrives at.
#[derive(Clone, Debug, PartialEq)]
pub struct Rollout {
    /// A failure stops all who share it.
    pub set: String,
    pub lane: Option<Lane>,
}

/// Members of which only `limit` may move pods at a time: those of a set, or the zones of one group.
#[derive(Clone, Debug, PartialEq)]
pub struct Lane {
    pub id: String,
    pub limit: usize,
}

impl Rollout {
    /// For the member `urn`, if it takes turns at all.
    pub fn of(urn: &str, place: &Place) -> Option<Self> {
        let set = set_id(urn, place);
        let lane = match (place.max_concurrent, &place.zone_of) {
            (Some(limit), _) => Some(Lane { id: set.clone(), limit }),
            (None, Some(group)) => Some(Lane { id: brief_hash(format!("{set} {group}")), limit: 1 }),
            (None, None) => None,
        };
        place.takes_turns().then_some(Self { set, lane })
    }

    /// Of the `groups` as the run found them, the members that an interrupted run has left EKS at work on. They
    /// hold no turn, and count all the same.
    pub fn left_busy<'a>(&self, groups: &'a [Group]) -> Vec<&'a Group> {
        let members = members(&self.set, groups).map(|(group, _)| group);
        members.filter(|group| is_busy(group)).collect()
    }
}

fn members<'a>(set: &str, groups: &'a [Group]) -> impl Iterator<Item = (&'a Group, Owner)> {
    let owned = groups.iter().filter_map(|group| Some((group, Owner::of(&group.tags)?)));
    owned.filter(move |(_, owner)| owner.set.as_deref() == Some(set))
}

/// Whether some member has been deployed by another provider than the `own` one, so that this is no destroy.
pub(super) fn goes_on_elsewhere(set: &str, groups: &[Group], own: &Owner) -> bool {
    members(set, groups).any(|(group, owner)| {
        owner.has_another_provider_than(own)
            && ownership::pending(&group.tags).is_none()
            && !group.tags.contains_key(ownership::SUCCESSOR)
    })
}

/// For a member that is replaced in the run that moves it to another provider. If it is deleted first, that is done by
/// a process which cannot keep its turn until the new group is up.
pub fn check_a_change_of_provider(place: &Place, disruption: Disruption) -> Result<(), String> {
    let has_a_limit = place.max_concurrent.is_some() || place.zone_of.is_some();
    match has_a_limit && (place.deletes_first || disruption == Disruption::Outage) {
        true => Err("this run deletes the group before its replacement exists, and also moves it to another provider or \
             plugin version. Pulumi would then delete the set's groups without waiting for their replacements. \
             Deploy the new provider or version first, and this edit afterwards."
            .into()),
        false => Ok(()),
    }
}

/// Whether EKS is replacing or ending the group's nodes, or may be.
pub fn is_busy(group: &Group) -> bool {
    matches!(group.status, Status::Updating | Status::Deleting)
}

/// What the owner tag of the member `urn` says of its set.
pub fn set_id(urn: &str, place: &Place) -> String {
    brief_hash(format!("{} {}", without_name(urn), place.set))
}

/// Whether they have the same stack and the same types of parents, as the members of one set do.
pub(super) fn are_siblings(urn: &str, other: &str) -> bool {
    without_name(urn) == without_name(other)
}

fn without_name(urn: &str) -> &str {
    urn.match_indices("::").nth(2).and_then(|(end, _)| urn.get(..end)).unwrap_or(urn)
}

/// Short, since several share the value of one tag.
fn brief_hash(text: String) -> String {
    json::short_hash(text).chars().take(10).collect()
}

/// "nodes-a has its turn, and nodes-b and nodes-c are waiting"
pub fn standing(holders: &[&str], waiting: &[&str]) -> String {
    let turns = match holders {
        [] => "a group of another plugin process has its turn".into(),
        [only] => format!("{only} has its turn"),
        several => format!("{} have their turns", listed(several, "and")),
    };
    match waiting {
        [] => turns,
        [only] => format!("{turns}, and {only} is waiting"),
        several => format!("{turns}, and {} are waiting", listed(several, "and")),
    }
}

/// The way out for a Create that has met the cluster's quota of groups. Pulumi deletes replaced groups only at the
/// end of a run in which nothing has failed, and only it knows which of them it is to keep.
pub fn way_past_the_quota(half_replaced: &[&str]) -> String {
    const RAISE: &str = "ask AWS for a higher quota of managed node groups per cluster";
    if half_replaced.is_empty() {
        return format!(
            "Pulumi deletes groups only at the end of a run, so first remove those that you no longer need in a run of \
             their own. Or {RAISE}."
        );
    }
    let quoted = |urn: &&str| format!(" --target '{}'", urn.replace('\'', r"'\''"));
    format!(
        "The cluster also holds old groups, which Pulumi deletes only at the end of a run. To make room, first finish \
         the {} under way, with the inputs that began them:\n  pulumi up --target-dependents{}\nThen run `pulumi up` again, which gets \
         further each time. Pulumi refuses --target while it changes the provider. In that case undo the edit for \
         the other groups instead, run `pulumi up`, and then edit a few at a time. To replace all groups in one run, {RAISE}.",
        crate::value::counted(half_replaced.len(), "replacement"),
        String::from_iter(half_replaced.iter().map(quoted))
    )
}
