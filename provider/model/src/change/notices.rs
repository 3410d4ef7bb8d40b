//! What would otherwise surprise: a size that nobody wrote, an edit that does nothing, an update with no edit.

use super::wording::count;
use super::{Cause, Comparison};
use crate::inputs::Draft;
use crate::resolve::{Prior, Resolver};
use crate::value::Problems;
use crate::value::words::listed;

const DESIRED_SIZE: &str = "scalingConfig.desiredSize";

/// For a new group that may shrink to nothing, and so is easily taken to start with nothing.
pub fn of_default_size(resolver: &Resolver) -> Problems {
    let mut problems = Problems::default();
    if let (Prior::New, true, Ok(size)) =
        (resolver.prior, resolver.draft.is_unset(DESIRED_SIZE), resolver.size())
        && size.min == 0
    {
        let types = resolver.instance_types().ok().filter(|types| types.len() == 1);
        let kind = types.map(|types| format!(" of type {}", types.concat())).unwrap_or_default();
        problems.warn(
            DESIRED_SIZE,
            format!("is not set, so the group starts with {}{kind}, although minSize is 0", count(size.desired)),
            "To start with none, set it to 0, and set ignoreScalingChanges so that an autoscaler can raise it",
        );
    }
    problems.located_in(resolver.draft)
}

/// For a new group, which keeps for life the subnets that it starts with.
pub fn of_default_subnets(resolver: &Resolver) -> Option<String> {
    let subnets = resolver.subnets().ok().filter(|_| resolver.takes_the_clusters_subnets())?;
    let located = |id: &String| resolver.zone_of(id).map_or(id.clone(), |zone| format!("{id} ({zone})"));
    Some(format!(
        "uses the cluster's subnets, since subnetIds is not set: {}",
        listed(subnets.iter().map(located), "and")
    ))
}

impl Comparison {
    /// For a new `desiredSize` that `ignoreScalingChanges` keeps from taking effect.
    pub fn notice_of_ignored_size(&self) -> Problems {
        let desired = |draft: &Draft| draft.known_part::<i32>(DESIRED_SIZE);
        let mut problems = Problems::default();
        if let Some(size) = desired(&self.new).filter(|size| Some(*size) != desired(&self.old))
            && self.new.known_part("ignoreScalingChanges") == Some(true)
            && !self.old.is_imported()
        {
            problems.warn(
                DESIRED_SIZE,
                format!("is now {size}, but ignoreScalingChanges is on, so that does not change the number of nodes"),
                "To apply it, turn ignoreScalingChanges off for one deployment",
            );
        }
        problems.located_in(&self.new)
    }

    /// What the difference that is shown under `autoScalingGroupName` stands for.
    pub fn notice_of_drift(&self) -> Option<&'static str> {
        self.changes.list.iter().any(|change| change.cause == Cause::StaleCompanions).then_some(
            "puts back the tags or suspended processes of the Auto Scaling group or the launch template. That disturbs no node",
        )
    }
}
