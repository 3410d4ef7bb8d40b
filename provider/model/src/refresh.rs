//! Reading a live group back into inputs.

use serde_json::Value as Json;

use crate::inputs::{Inputs, LaunchTemplate, ScalingConfig, Taint};
use crate::observed::{Group, Observed, Status};
use crate::state::{Owned, Shape};
use crate::{BorrowedTemplate, Draft, Object, TextMap, hidden, json, ownership};

/// The `stored` inputs, overwritten where AWS now differs, so that the next `up` sees the drift.
///
/// What was unset stays unset, or a live value would become a pin. What is unchanged keeps the
/// user's spelling.
pub fn drifted(stored: &Object, shape: &Shape, observed: &Observed) -> Object {
    let Some(group) = &observed.group else { return stored.clone() };
    let draft = Draft::checked(stored);
    let mut inputs = stored.clone();
    for (name, live) in live_values(&draft, shape, group) {
        let canonical = |value: &Json| match Inputs::record().field(name) {
            Some(field) => field.canonical(value),
            None => Some(value.clone()),
        };
        if draft.json(name).is_some_and(|set| !json::has_unknown(set) && canonical(set) != canonical(&live)) {
            inputs.insert(name.into(), live);
        }
    }
    if let Some(in_use) = observed.version_in_use.as_ref().filter(|_| draft.is_set(hidden::LAUNCH_TEMPLATE)) {
        inputs.insert(hidden::LAUNCH_TEMPLATE.into(), BorrowedTemplate::summarise(in_use));
    }
    inputs
}

/// The live counterpart of each input that can change behind our back, narrowed to what it sets.
fn live_values(draft: &Draft, shape: &Shape, group: &Group) -> Vec<(&'static str, Json)> {
    let mut values = vec![
        ("labels", narrowed(draft, "labels", &group.labels, None)),
        ("tags", narrowed(draft, "tags", &group.tags, None)),
        (hidden::DEFAULT_TAGS, narrowed(draft, hidden::DEFAULT_TAGS, &group.tags, Some("tags"))),
        ("taints", taints(draft, group)),
    ];
    values.extend(group.update_config.as_ref().map(|live| ("updateConfig", json::to_json(live))));
    values.extend(setting(draft, "nodeRepairConfig", &group.node_repair_config, |repair| repair.spelt_out()));
    values.extend(setting(draft, "warmPoolConfig", &group.warm_pool_config, |pool| pool.spelt_out()));
    // During a roll, the sizes count EKS's spare nodes.
    if group.status != Status::Updating {
        values.push(("scalingConfig", sizes(draft, shape)));
    }
    if shape.image.stock_type().is_some() {
        values.extend(shape.version.map(|version| ("version", version.to_string().into())));
        values.extend(shape.release.as_deref().map(|release| ("releaseVersion", release.into())));
    }
    if let (Some(given), Some(in_use)) =
        (draft.known_part::<LaunchTemplate>("launchTemplate"), &shape.template)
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

fn sizes(draft: &Draft, shape: &Shape) -> Json {
    let given: ScalingConfig = draft.known_part("scalingConfig").unwrap_or_default();
    let autoscaled = draft.known_part("ignoreScalingChanges") == Some(true);
    json::to_json(&ScalingConfig {
        min_size: given.min_size.and(Some(shape.size.min)),
        max_size: given.max_size.and(Some(shape.size.max)),
        desired_size: if autoscaled {
            given.desired_size
        } else {
            given.desired_size.and(Some(shape.size.desired))
        },
    })
}

/// Inputs that describe a group which no program has described yet, and what they make it own.
///
/// Its launch template is taken for the user's own. Versions stay unset, and the name counts as
/// generated, so that neither becomes a pin.
pub fn recovered(shape: &Shape, group: &Group, observed: &Observed) -> (Object, Owned) {
    let mut tags = group.tags.clone();
    tags.retain(|key, _| ownership::reserved_prefix(key).is_none());
    let stock_size = shape.image.stock_type().map(|ami_type| ami_type.os().stock_disk_size());
    let inputs = Inputs {
        cluster_name: group.cluster.clone(),
        node_role_arn: group.role.clone(),
        subnet_ids: Some(group.subnets.clone()),
        instance_types: Some(group.instance_types.clone()).filter(|_| !shape.type_in_template),
        capacity_type: Some(group.capacity_type),
        scaling_config: Some(ScalingConfig {
            min_size: Some(group.size.min),
            max_size: Some(group.size.max),
            desired_size: None,
        }),
        warm_pool_config: group.warm_pool_config.clone(),
        ami_type: shape.image.stock_type(),
        update_config: group.update_config.clone(),
        node_repair_config: group.node_repair_config.clone(),
        labels: Some(group.labels.clone()),
        taints: Some(group.taints.clone()),
        disk_size: group.disk_size.filter(|size| group.template.is_none() && Some(*size) != stock_size),
        remote_access: group.remote_access.clone(),
        launch_template: group.template.as_ref().map(|in_use| LaunchTemplate {
            id: Some(in_use.id.clone()),
            name: None,
            version: Some(in_use.version.to_string()),
        }),
        tags: Some(tags),
        ..Inputs::default()
    };
    let draft = Draft::checked(&json::to_object(&inputs));
    let fields = Inputs::record().fields.iter();
    let mut short: Object =
        fields.filter_map(|field| Some((field.name.clone(), draft.canonical(&field.name)?))).collect();
    let owned = Owned {
        update_config: short.contains_key("updateConfig"),
        node_repair_config: short.contains_key("nodeRepairConfig"),
        warm_pool_config: short.contains_key("warmPoolConfig"),
        labels: group.labels.keys().cloned().collect(),
        taints: group.taints.iter().map(Taint::identity).collect(),
        tags: inputs.tags.into_iter().flat_map(TextMap::into_keys).collect(),
        auto_scaling: false,
    };
    short.insert(hidden::GENERATED_NAME.into(), group.name.clone().into());
    if let Some(in_use) = &observed.version_in_use {
        short.insert(hidden::LAUNCH_TEMPLATE.into(), BorrowedTemplate::summarise(in_use));
    }
    (short, owned)
}
