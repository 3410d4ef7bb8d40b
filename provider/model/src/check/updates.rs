//! Rules for the pace of rolls and repairs.

use super::{Rule, exclusive};
use crate::inputs::NodeRepairConfig;
use crate::resolve::Resolver;
use crate::value::{Known, Problems};

pub(super) const RULES: &[Rule] = &[count_or_percentage, unavailable_within_size, repair_is_switched];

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
