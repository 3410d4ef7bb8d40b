//! Stopping a change that does more than `maxDisruption` allows, or that EKS cannot make.

use super::Comparison;
use super::wording::{count, reasons, template_advice};
use crate::change::{Cause, Changes};
use crate::cloud::Status;
use crate::inputs::{CapacityType, Disruption};

/// Why `changes` may not go ahead under `limit`, if they may not. `needed` is what they amount to.
pub fn refusal(changes: &Changes, needed: Disruption, limit: Disruption) -> Option<String> {
    // There is nothing in such a group to protect, and no other way out of it.
    let failed = changes.list.iter().any(|c| c.cause == Cause::BeyondRepair(Status::CreateFailed));
    if needed <= limit || failed {
        return None;
    }
    let damage = match needed {
        Disruption::InPlace | Disruption::Roll => "roll the nodes",
        Disruption::Replace => "replace the group",
        Disruption::Outage => "delete the group before its replacement exists",
    };
    let side_by_side = match changes.name_is_taken && needed == Disruption::Outage {
        true => {
            " To have both groups run side by side, use nodeGroupNamePrefix or a generated name in place of a fixed one."
        }
        false => "",
    };
    let advice = template_advice(changes).map(|advice| format!(" {advice}.")).unwrap_or_default();
    Some(format!(
        "maxDisruption is {limit}, but this would {damage}, because {}. Undo the edit, or set maxDisruption to {needed}.{side_by_side}{advice}",
        reasons(changes)
    ))
}

/// Refuses what surely goes beyond the `limit`, and gives a warning for what may.
pub fn verdict(changes: &Changes, limit: Disruption) -> Result<Option<String>, String> {
    let certain = changes.certain();
    refusal(&certain, certain.disruption(), limit).map_or(Ok(()), Err)?;
    let doubt = refusal(changes, changes.disruption(), limit);
    Ok(doubt.map(|refusal| format!("the deployment may be refused once all inputs are known: {refusal}")))
}

/// Why an `update` may not go ahead, which takes the group `from` one number of nodes `to` another.
pub(super) fn refusal_of_update(
    update: &Comparison,
    from: i32,
    to: i32,
    limit: Option<Disruption>,
) -> Option<String> {
    let rolled = update.resolver().capacity_type().ok().filter(|_| update.rolls());
    let beyond_the_limit =
        |limit| refusal_to_shrink(from, to, limit).or_else(|| refusal_to_taint(update, limit));
    limit.and_then(beyond_the_limit).or_else(|| refusal_to_roll(rolled?, to))
}

/// A taint that evicts moves as many pods as a roll, and less gently.
fn refusal_to_taint(update: &Comparison, limit: Disruption) -> Option<String> {
    let taint = update.new_evicting_taints().into_iter().next().filter(|_| limit < Disruption::Roll)?;
    Some(format!(
        "maxDisruption is {limit}, but the new taint {} would evict the pods that do not tolerate it. Use NO_SCHEDULE, \
         undo the edit, or set maxDisruption to Roll.",
        taint.in_kubelet_form()
    ))
}

/// Why the group may not shrink under `limit`, if it may not.
pub(crate) fn refusal_to_shrink(from: i32, to: i32, limit: Disruption) -> Option<String> {
    (to < from && limit < Disruption::Roll).then(|| {
        format!(
            "maxDisruption is {limit}, but scalingConfig would shrink the group from {} to {to}. \
             Undo the edit, or set maxDisruption to Roll.",
            count(from)
        )
    })
}

/// Why a group of this many `nodes` cannot roll, if it cannot.
fn refusal_to_roll(capacity: CapacityType, nodes: i32) -> Option<String> {
    (capacity == CapacityType::CapacityBlock && nodes > 0).then(|| {
        format!(
            "EKS updates the nodes of a Capacity Block only while there are none, and this group has {}. \
             Set scalingConfig's minSize and desiredSize to 0 along with this edit, and raise them afterwards.",
            count(nodes)
        )
    })
}
