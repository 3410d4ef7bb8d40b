//! Whether a replaced group may go. Delete may run days after Create, and Create may never have seen it.

use super::{Step, Wait};
use crate::change::wording::count;
use crate::cloud::{ConfigChange, Size};
use crate::inputs::{Draft, ScalingConfig, hidden};
use crate::state::{Retained, Sighting};
use crate::value::Object;

/// What a program leaves to a group's predecessor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unstated {
    /// The sizes that it does state.
    size_wish: ScalingConfig,
    os: bool,
    instance_types: bool,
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
        }
    }
}

/// Of the `groups` that a run has made from nothing, the only one with the `inputs` of a group that is to
/// go. Or the reverse: of those that it has deleted, the only one with the inputs of a group to be made.
///
/// Under `--replace` with an alias, the engine creates under the new URN and deletes under the old, just
/// as for two resources that have nothing to do with each other. Equal inputs are all that joins them.
/// It is taken out of `groups`, since it stands for one other group at most.
pub fn take_renamed<T>(inputs: &Object, groups: &mut Vec<(Object, T)>) -> Option<T> {
    let includes = |these: &Object, those: &Object| {
        let mut stated = those.iter().filter(|(name, _)| !name.starts_with("__") || *name == hidden::ZONE);
        stated.all(|(name, value)| these.get(name) == Some(value))
    };
    let mut alike =
        (0..groups.len()).filter(|&at| includes(inputs, &groups[at].0) && includes(&groups[at].0, inputs));
    let only = alike.next().filter(|_| alike.next().is_none())?;
    Some(groups.swap_remove(only).1)
}

/// The steps to take on the `successor` before the `old` group is deleted, or why that must stay.
pub fn before_deleting(
    old: &Sighting,
    successor: &Sighting,
    unstated: Unstated,
) -> Result<Vec<Step>, String> {
    if old.observed.is_expendable() {
        return Ok(vec![]);
    }
    let kept = |why: String| {
        Err(format!("kept node group {}, since its replacement {} {why}", old.id, successor.id))
    };
    if !successor.observed.is_serving() {
        let status = successor.group().map_or("gone".into(), |group| group.status_word().to_owned());
        return kept(format!("is {status}. Run `pulumi up --refresh` to repair or replace that one first."));
    }
    if !successor.state.started_afresh || successor.state.replaces.as_ref() == Some(&old.state.arn) {
        return Ok(vec![]);
    }

    // As under `--replace` together with an alias, where nothing leads Create to the old group.
    let (before, after) = (&old.state.retained, &successor.state.retained);
    let differences = [
        (unstated.os && before.os() != after.os(), "operatingSystem"),
        (unstated.instance_types && before.instance_types != after.instance_types, "instanceTypes"),
    ];
    if let Some((_, input)) = differences.into_iter().find(|(differs, _)| *differs) {
        return kept(format!(
            "was made without the old group's settings, and differs in {input}, which the program leaves \
             unset. Set {input} to what \
             the nodes should have. The old group has {}.",
            as_inputs(before)
        ));
    }
    let Size { min, max, desired } = before.size.fitted_to(unstated.size_wish);
    let grows = desired > after.size.desired;
    let max = max.max(after.size.desired);
    if !grows && (min, max) == (after.size.min, after.size.max) {
        return Ok(vec![]);
    }
    let size = Size { min, max, desired: desired.max(after.size.desired) };
    let resize = Step::Configure(Box::new(ConfigChange::resizing(size)));
    if !grows {
        return Ok(vec![resize]);
    }
    let news = format!("grows {} to {}, to match the group that it replaces", successor.id, count(desired));
    Ok(vec![Step::Warn(news), resize, Step::Await(Wait::Nodes(desired))])
}

/// Once a group is deleted first, only this process remembers what its successor should keep.
pub fn what_would_be_lost(old: &Retained) -> String {
    format!(
        "The next run will know nothing of node group {}, so copy into your program any of these settings \
         that you want to keep: {}.",
        old.id(),
        as_inputs(old)
    )
}

fn as_inputs(retained: &Retained) -> String {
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
