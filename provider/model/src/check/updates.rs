//! Rules for the pace of rolls and repairs.

use super::{Rule, exclusive};
use crate::inputs::{CapacityType, NodeRepairConfig, Place};
use crate::resolve::Resolver;
use crate::value::{Known, Problems};

pub(super) const RULES: &[Rule] =
    &[count_or_percentage, unavailable_within_size, repair_is_switched, blue_green_has_room];

fn count_or_percentage(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    exclusive(resolver, problems, "updateConfig.maxUnavailable", "updateConfig.maxUnavailablePercentage");
    for limit in ["nodeRepairConfig.maxUnhealthyNodeThreshold", "nodeRepairConfig.maxParallelNodesRepaired"] {
        exclusive(resolver, problems, &format!("{limit}Count"), &format!("{limit}Percentage"));
    }
    Ok(())
}

fn unavailable_within_size(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(unavailable) = resolver.draft.get::<i32>("updateConfig.maxUnavailable")? else { return Ok(()) };
    let max = match resolver.draft.get("scalingConfig.maxSize")? {
        Some(given) => given,
        None => resolver.size()?.max,
    };
    if unavailable > max {
        let what = format!("is {unavailable}, but scalingConfig.maxSize is only {max}");
        problems.fail("updateConfig.maxUnavailable", what, "Lower it, or use maxUnavailablePercentage");
    }
    Ok(())
}

fn repair_is_switched(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver
        .draft
        .get::<NodeRepairConfig>("nodeRepairConfig")?
        .is_some_and(|repair| repair.enabled.is_none())
    {
        problems.fail(
            "nodeRepairConfig.enabled",
            "is not set, so the other settings would do nothing",
            "Set it",
        );
    }
    Ok(())
}

fn blue_green_has_room(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    const INPUT: &str = "rollStrategy";
    let draft = resolver.draft;
    if !draft.is_blue_green() {
        return Ok(());
    }
    let but = |obstacle| format!("is BlueGreen, which runs two groups side by side, but {obstacle}");
    if draft.is_set("nodeGroupName") {
        problems.fail(
            INPUT,
            but("they cannot share a fixed nodeGroupName"),
            "Use nodeGroupNamePrefix, or Rolling",
        );
    }
    if Place::of(draft).is_some_and(|place| place.deletes_first) {
        problems.fail(
            INPUT,
            but("the set has the option deleteBeforeReplace"),
            "Remove that option, or use Rolling",
        );
    }
    if resolver.capacity_type()? == CapacityType::CapacityBlock {
        problems.fail(INPUT, but("a Capacity Block has room for only one"), "Use Rolling");
    } else if draft.is_set("capacityReservationId") {
        let fix = "A deployment fails, with the old group untouched, unless it has room for twice the nodes";
        problems.warn(INPUT, but("both must fit in the capacity reservation"), fix);
    }
    Ok(())
}
