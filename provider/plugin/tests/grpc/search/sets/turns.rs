//! The sixth and seventh invariants: who was disturbed together, and in which order.

use std::collections::BTreeSet;

use eksnodes_sim::Call;

use super::history::Program;
use crate::harness::kubernetes::{Event, EventKind};
use crate::search::{Verdict, require};

/// Something that a run has done to a group.
#[derive(Debug)]
pub struct Act {
    pub group: String,
    pub kind: Kind,
    /// The groups that were being rolled, drained or deleted from then on.
    disturbed: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Create,
    Roll,
    Cordon,
    /// Of the pod that belongs to the group's own member.
    Eviction,
    Delete,
}

/// The key of the member that a group belongs to.
pub fn member_of(group: &str) -> &str {
    group.strip_prefix("set-").unwrap().rsplit_once('-').unwrap().0
}

/// The writes to AWS and to Kubernetes, in one order.
pub fn acts(calls: &[Call], events: &[Event]) -> Vec<Act> {
    let (mut acts, mut events) = (Vec::new(), events.iter().peekable());
    // Those that this run has cordoned or deleted, and that have neither gone nor been opened again.
    let mut draining = BTreeSet::<String>::new();
    for position in 0..=calls.len() {
        while let Some(Event { kind, group, under_way, groups, .. }) =
            events.next_if(|it| it.calls <= position)
        {
            draining.retain(|it| groups.contains(it) && (it != group || *kind != EventKind::Uncordon));
            let kind = match kind {
                EventKind::Cordon => Kind::Cordon,
                EventKind::Eviction { workload } if group.starts_with(workload) => Kind::Eviction,
                EventKind::Eviction { .. } | EventKind::Uncordon => continue,
            };
            draining.insert(group.clone());
            acts.push(Act {
                group: group.clone(),
                kind,
                disturbed: draining.iter().chain(under_way).cloned().collect(),
            });
        }
        let Some(call) = calls.get(position).filter(|call| call.write && call.took_effect()) else {
            continue;
        };
        let group = call.params["nodegroupName"].as_str().unwrap_or_default().to_owned();
        let kind = match &*call.action {
            "CreateNodegroup" => Kind::Create,
            "UpdateNodegroupVersion" => Kind::Roll,
            "DeleteNodegroup" => Kind::Delete,
            // A shrink's cordoned nodes have ended, and EKS is told the new size.
            "UpdateNodegroupConfig" if draining.remove(&group) => continue,
            _ => continue,
        };
        // From here on it is EKS that tells.
        draining.remove(&group);
        let disturbed = draining.iter().chain(&call.under_way).chain([&group]).cloned().collect();
        acts.push(Act { group, kind, disturbed });
    }
    acts
}

fn is_within(program: &Program, members: &BTreeSet<&str>, own: &str) -> bool {
    let zones = members.iter().filter(|member| member.starts_with("data-")).count();
    program.max_concurrent.map_or(zones <= 1 || !own.starts_with("data-"), |most| members.len() <= most)
}

/// An old group goes by the limit that it was stored or tagged with, so any of the `programs` may allow it.
pub fn keep_the_limit(acts: &[Act], programs: &[Program], was_serving: impl Fn(&str) -> bool) -> Verdict {
    // A member that has been deleted first is disturbed until it has a group again.
    let mut missing = BTreeSet::new();
    for act in acts {
        let own = member_of(&act.group);
        if act.kind == Kind::Create {
            missing.remove(own);
        }
        if act.kind == Kind::Create || !was_serving(&act.group) {
            continue;
        }
        let groups = act.disturbed.iter().filter(|group| was_serving(group));
        let members =
            BTreeSet::from_iter(groups.map(|group| member_of(group)).chain(missing.iter().copied()));
        require(programs.iter().any(|program| is_within(program, &members, own)), || {
            format!("6: {members:?} were disturbed together, at the {:?} of {}", act.kind, act.group)
        })?;
        let stays = |program: &Program| {
            program.has_fixed_names && program.members().iter().any(|(key, _)| key == own)
        };
        missing.extend((act.kind == Kind::Delete && programs.last().is_some_and(stays)).then_some(own));
    }
    Ok(())
}

/// `is_done` says whether a canary was as the program says, with its pod, when the run ended. `moves_late` excuses
/// one whose pod leaves its old group only with that.
pub fn follow_the_canaries(
    acts: &[Act],
    program: &Program,
    is_done: impl Fn(&str) -> bool,
    moves_late: bool,
) -> Verdict {
    let stage = |member: &str| program.first.iter().position(|key| *key == member).unwrap_or(usize::MAX);
    for (position, act) in acts.iter().enumerate().filter(|(_, act)| !matches!(act.kind, Kind::Create)) {
        for canary in program.first.iter().take(stage(member_of(&act.group))) {
            let is_its_change = |later: &&Act| {
                let counts = matches!(later.kind, Kind::Create | Kind::Roll)
                    || (later.kind == Kind::Eviction && !moves_late);
                counts && member_of(&later.group) == *canary
            };
            require(is_done(canary) && !acts[position..].iter().any(|later| is_its_change(&later)), || {
                format!("7: the {:?} of {} came before {canary} was done", act.kind, act.group)
            })?;
        }
    }
    Ok(())
}
