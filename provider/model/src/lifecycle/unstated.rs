//! What a program leaves to a group's predecessor, and what is lost if Create never sees that.

use crate::cloud::Size;
use crate::eks::ami::OperatingSystem;
use crate::inputs::{Draft, ScalingConfig};
use crate::state::Retained;

#[derive(Clone, Copy, Debug, Default)]
pub struct Unstated {
    /// The sizes that it does state.
    size_wish: ScalingConfig,
    os: bool,
    instance_types: bool,
    subnets: bool,
}

impl Unstated {
    pub fn of(draft: &Draft) -> Self {
        let are_unset = |inputs: &[&str]| inputs.iter().all(|input| draft.is_unset(*input));
        let mut size_wish: ScalingConfig = draft.known_part("scalingConfig").unwrap_or_default();
        size_wish.desired_size.take_if(|_| draft.known_part("ignoreScalingChanges") == Some(true));
        Self {
            size_wish,
            os: are_unset(&["operatingSystem", "amiType", "amiId", "launchTemplate"]),
            instance_types: are_unset(&["instanceTypes", "instanceType", "launchTemplate"]),
            subnets: are_unset(&["subnetIds", crate::inputs::hidden::ZONE]),
        }
    }

    /// The inputs in which a `new` group is not what it would be, had it taken over from the `old` one.
    pub(super) fn lost(self, old: &Retained, new: &Retained) -> Vec<&'static str> {
        let Size { min, max, desired } = old.size.fitted_to(self.size_wish);
        let is_smaller = self.size_wish.desired_size.is_none() && new.size.desired < desired;
        let differences = [
            (is_smaller || (min, max) != (new.size.min, new.size.max), "scalingConfig"),
            (self.os && old.os() != new.os(), "operatingSystem"),
            (self.instance_types && old.instance_types != new.instance_types, "instanceTypes"),
            (self.subnets && old.cluster == new.cluster && old.subnets != new.subnets, "subnetIds"),
        ];
        differences.into_iter().filter_map(|(differs, input)| differs.then_some(input)).collect()
    }

    /// Whether a group that is made from the program alone has fewer nodes than `old`, or another system.
    pub(super) fn falls_short_of(self, old: &Retained) -> bool {
        let [alone, inherited] =
            [Size::default(), old.size].map(|size| size.fitted_to(self.size_wish).desired);
        alone < inherited || (self.os && old.os() != Some(OperatingSystem::AL2023))
    }
}

/// Once a group is deleted first, only this process remembers what its successor should keep.
pub fn what_would_be_lost(old: &Retained) -> String {
    format!(
        "The next run will know nothing of node group {}, so copy into your program any of these settings \
         that you want to keep: {}.",
        old.id(),
        settings(old)
    )
}

pub(super) fn settings(retained: &Retained) -> String {
    let Retained { size: Size { min, max, desired }, instance_types, subnets, version, .. } = retained;
    let inputs = [
        Some(format!("scalingConfig: {{minSize: {min}, maxSize: {max}, desiredSize: {desired}}}")),
        retained.os().map(|os| format!("operatingSystem: {os}")),
        Some(format!("instanceTypes: {instance_types:?}")),
        Some(format!("subnetIds: {:?}", Vec::from_iter(subnets))),
        version.map(|version| format!("version: \"{version}\"")),
    ];
    inputs.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
