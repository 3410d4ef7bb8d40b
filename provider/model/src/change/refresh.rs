//! Reading a live group back into inputs.

use serde_json::Value as Json;

use crate::cloud::{Cluster, Group, Observed, Status, TemplateVersion};
use crate::inputs::{Draft, Inputs, LaunchTemplate, ScalingConfig, Taint, hidden};
use crate::resolve::UserTemplate;
use crate::state::Retained;
use crate::user_data::reading;
use crate::value::{Object, TextMap, json};

/// The `stored` inputs, overwritten where AWS now differs, so that the next `up` sees the drift.
///
/// What was unset stays unset, or a live value would become a pin. What is unchanged keeps the
/// user's spelling.
pub fn drifted(stored: &Object, retained: &Retained, observed: &Observed) -> Object {
    let Some(group) = observed.group.as_ref().filter(|group| !group.new_words.is_illegible) else {
        return stored.clone();
    };
    let draft = Draft::checked(stored);
    let mut inputs = stored.clone();
    for (name, live) in live_values(&draft, retained, group) {
        let canonical = |value: &Json| match Inputs::record().field(name) {
            Some(field) => field.canonical(value),
            None => Some(value.clone()),
        };
        if draft.json(name).is_some_and(|set| !json::has_unknown(set) && canonical(set) != canonical(&live)) {
            inputs.insert(name.into(), live);
        }
    }
    if let Some(in_use) = observed.version_in_use.as_ref().filter(|_| draft.is_set(hidden::LAUNCH_TEMPLATE)) {
        inputs.insert(hidden::LAUNCH_TEMPLATE.into(), UserTemplate::summarise(in_use));
    }
    inputs
}

/// For a template that names the image. Elsewhere it is EKS that tells nodes of the cluster.
pub fn warning_of_rotation(in_use: &TemplateVersion, cluster: &Cluster) -> Option<&'static str> {
    reading::has_another_authority(in_use.data.user_data.as_ref()?, cluster).then_some(
        "the cluster's certificate authority has changed since the nodes' user data was written, so new nodes may \
         not join. Change rollTrigger to roll the nodes with the new one. If the user data is your own or was \
         imported, put the new certificate in it instead.",
    )
}

pub fn warning_of_withdrawal(retained: &Retained) -> String {
    format!(
        "AWS has withdrawn the image of release {}, so the group can start no new node. Set releaseVersion to the \
         output latestReleaseVersion, or set followLatestRelease.",
        retained.release.as_deref().unwrap_or_default()
    )
}

/// The live counterpart of each input that can change behind our back, narrowed to what it sets.
fn live_values(draft: &Draft, retained: &Retained, group: &Group) -> Vec<(&'static str, Json)> {
    let mut values = vec![
        ("labels", narrowed(draft, "labels", &group.labels, None)),
        ("tags", narrowed(draft, "tags", &group.tags, None)),
        (hidden::DEFAULT_TAGS, narrowed(draft, hidden::DEFAULT_TAGS, &group.tags, Some("tags"))),
        ("taints", taints(draft, group)),
    ];
    values.extend(group.update_config.as_ref().map(|live| ("updateConfig", json::to_json(live))));
    values.extend(setting(draft, "nodeRepairConfig", &group.node_repair_config, |repair| repair.spelt_out()));
    values.extend(setting(draft, "warmPoolConfig", &group.warm_pool_config, |pool| pool.spelt_out()));
    // During a roll, the sizes count EKS's spare nodes, and under a new status they may.
    if !matches!(group.status, Status::Updating | Status::Unrecognised) {
        values.push(("scalingConfig", sizes(draft, retained)));
    }
    if retained.image.stock_type().is_some() {
        values.extend(retained.version.map(|version| ("version", version.to_string().into())));
        values.extend(retained.release.as_deref().map(|release| ("releaseVersion", release.into())));
    }
    if let (Some(given), Some(in_use)) =
        (draft.known_part::<LaunchTemplate>("launchTemplate"), &retained.template)
        && !given.floats()
    {
        let live = LaunchTemplate { version: Some(in_use.version.to_string()), ..given };
        values.push(("launchTemplate", json::to_json(&live)));
    }
    values
}

/// The live values of the keys that `input` sets, but for those that `overridden_by` decides.
fn narrowed(draft: &Draft, input: &str, live: &TextMap, overridden_by: Option<&str>) -> Json {
    let is_overridden =
        |key| overridden_by.is_some_and(|other| draft.entries(other).any(|(own, _)| own == key));
    let current =
        |(key, given)| Some((key, if is_overridden(key) { given? } else { live.get(key)?.as_str() }));
    draft.entries(input).filter_map(current).collect()
}

fn taints(draft: &Draft, group: &Group) -> Json {
    let live =
        |(_, given): (_, Taint)| group.taints.iter().find(|taint| taint.identity() == given.identity());
    json::to_json(&draft.items("taints").into_iter().filter_map(live).collect::<Vec<_>>())
}

/// A switched-off setting has no details to differ in.
fn setting<T>(
    draft: &Draft,
    input: &'static str,
    live: &Option<T>,
    spelt_out: fn(&T) -> T,
) -> Option<(&'static str, Json)>
where
    T: Clone + Default + PartialEq + serde::Serialize + serde::de::DeserializeOwned,
{
    let live = spelt_out(&live.clone().unwrap_or_default());
    (spelt_out(&draft.known_part(input)?) != live).then(|| (input, json::to_json(&live)))
}

fn sizes(draft: &Draft, retained: &Retained) -> Json {
    let given: ScalingConfig = draft.known_part("scalingConfig").unwrap_or_default();
    let autoscaled = draft.known_part("ignoreScalingChanges") == Some(true);
    let live = retained.size.narrowed_to(given);
    json::to_json(&ScalingConfig {
        desired_size: if autoscaled { given.desired_size } else { live.desired_size },
        ..live
    })
}
