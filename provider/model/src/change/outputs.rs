//! What a group gives back besides its inputs.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::change::Changes;
use crate::cloud::{HealthIssue, Size};
use crate::eks::ami::Image;
use crate::inputs::{CapacityType, Disruption, ScalingConfig};
use crate::resolve::Resolver;
use crate::resolve::effects::Trait;
use crate::state::State;
use crate::value::{Known, Object, TextMap, json};

/// The live values. Where one has an input's name, it takes that input's place.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Outputs {
    /// The group's ARN.
    arn: String,
    /// The group's name, given or generated.
    node_group_name: String,
    /// EKS's status of the group, such as `ACTIVE` or `DEGRADED`.
    status: String,
    /// The nodes' Kubernetes version.
    version: String,
    /// The release of the image, unless the image is a custom one.
    release_version: Option<String>,
    /// The newest release for the group's AMI type and version, as of the last refresh or update. If it
    /// differs from `releaseVersion`, the nodes are behind on patches. A custom image has none.
    latest_release_version: Option<String>,
    /// The AMI type, or `CUSTOM` for an image that is not one of EKS's.
    ami_type: String,
    /// The id of the AMI. It is absent if AWS no longer publishes the id for the group's release.
    image_id: Option<String>,
    /// The id of the launch template, built or your own, if there is one.
    launch_template_id: Option<String>,
    /// The version of the launch template that the nodes run.
    launch_template_version: Option<String>,
    /// The name of the Auto Scaling group that EKS made for the group.
    auto_scaling_group_name: Option<String>,
    /// The placement group that the nodes are in, built or your own, if there is one.
    placement_group_name: Option<String>,
    /// The Kubernetes labels that every node of the group has: its own, and those that EKS and
    /// Kubernetes add.
    node_labels: TextMap,
    /// What EKS finds wrong with the group.
    health_issues: Vec<HealthIssue>,
}

/// The live values that stand in for inputs which are unset.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fallbacks {
    /// The subnets that were given, or else those that the group has.
    subnet_ids: Option<BTreeSet<String>>,
    /// The instance types that were given, or else those that the group has.
    instance_types: Option<Vec<String>>,
    /// How the instances are bought.
    capacity_type: Option<CapacityType>,
    /// The sizes that were given. The others are the group's, as of the last refresh or update.
    scaling_config: Option<ScalingConfig>,
}

/// Inputs whose echo gives way to a live value, even an absent one.
pub const LIVE_INPUTS: [&str; 5] =
    ["nodeGroupName", "version", "releaseVersion", "amiType", "placementGroupName"];

/// The inputs that the live `output` follows from, and whose secrecy it so shares.
pub fn sources(output: &str) -> impl Iterator<Item = &str> {
    let others: &[&str] = match output {
        "arn" => &["clusterName", "nodeGroupName", "nodeGroupNamePrefix"],
        "nodeGroupName" | "autoScalingGroupName" => &["nodeGroupName", "nodeGroupNamePrefix"],
        "version" => &["releaseVersion"],
        "releaseVersion" | "latestReleaseVersion" => &["version"],
        "instanceTypes" => &["instanceType"],
        "amiType" => &["operatingSystem"],
        "imageId" => &["amiId", "releaseVersion"],
        "launchTemplateId" | "launchTemplateVersion" => &["launchTemplate"],
        "nodeLabels" => &["capacityType", "nodeGroupName", "nodeGroupNamePrefix", "launchTemplate"],
        _ => &[],
    };
    let labelling = Trait::SetsLabels.inputs().map(|input| -> &str { input });
    labelling.filter(move |_| output == "nodeLabels").chain(others.iter().copied()).chain([output])
}

/// Whether `output` is a live value, and not the echo of an input.
pub fn is_live(output: &str) -> bool {
    serde_json::to_value(Outputs::default()).is_ok_and(|all| all.get(output).is_some())
}

/// The texts in `state` that an input may have put there, and apart from those its sizes.
pub fn held_by(state: &State) -> (Vec<String>, Vec<String>) {
    fn collect(json: Json, texts: &mut Vec<String>) {
        match json {
            Json::String(text) => texts.push(text),
            Json::Array(items) => items.into_iter().for_each(|item| collect(item, texts)),
            Json::Object(entries) => entries.into_iter().for_each(|(_, entry)| collect(entry, texts)),
            _ => {}
        }
    }
    let mut texts = Vec::from_iter(state.labels.keys().chain(state.auto_scaling.tags.keys()).cloned());
    collect(state.encode(), &mut texts);
    let size = state.retained.size;
    (texts, [size.min, size.max, size.desired].map(|size| size.to_string()).into())
}

pub fn live(state: &State) -> Object {
    let (retained, new) = (&state.retained, state.new_words.clone());
    json::to_object(&Outputs {
        arn: state.arn.clone(),
        node_group_name: retained.name.clone(),
        status: new.status.or(state.status.map(|status| status.to_string())).unwrap_or_default(),
        version: new.version.or(retained.version.map(String::from)).unwrap_or_default(),
        release_version: retained.release.clone(),
        latest_release_version: state.latest_release.clone(),
        ami_type: new.ami_type.unwrap_or_else(|| retained.image.type_name().into()),
        image_id: state.image_id.clone(),
        launch_template_id: retained.template.as_ref().map(|template| template.id.clone()),
        launch_template_version: retained.template.as_ref().map(|template| template.version.to_string()),
        auto_scaling_group_name: state.auto_scaling_group.clone(),
        placement_group_name: state.placement_group.clone(),
        node_labels: state.node_labels(),
        health_issues: state.health_issues.clone(),
    })
}

pub fn fallbacks(state: &State) -> Object {
    let (retained, Size { min, max, desired }) = (&state.retained, state.retained.size);
    json::to_object(&Fallbacks {
        subnet_ids: Some(retained.subnets.clone()),
        instance_types: Some(retained.instance_types.clone()),
        capacity_type: state.capacity_type,
        scaling_config: Some(ScalingConfig {
            min_size: Some(min),
            max_size: Some(max),
            desired_size: Some(desired),
        }),
    })
}

/// The [`Fallbacks`] as a preview has them. An autoscaler may move the number of nodes at any time.
pub fn foreseen_fallbacks(resolver: &Resolver) -> Object {
    let size = resolver.size();
    let sizes = json!({"minSize": known(size.map(|it| it.min)), "maxSize": known(size.map(|it| it.max)), "desiredSize": null});
    Object::from_iter([
        ("subnetIds".into(), known(resolver.subnets())),
        ("instanceTypes".into(), known(resolver.instance_types())),
        ("capacityType".into(), known(resolver.capacity_type())),
        ("scalingConfig".into(), sizes),
    ])
}

/// What a preview can tell of a group that is yet to be created.
pub fn before_create(resolver: &Resolver) -> Object {
    let unknown = ["arn", "status", "imageId", "autoScalingGroupName", "nodeLabels", "healthIssues"];
    let mut outputs: Object = unknown.into_iter().map(|name| (name.into(), Json::Null)).collect();
    // A generated name is drawn again for the deployment itself.
    outputs.insert("nodeGroupName".into(), known(resolver.draft.get::<String>("nodeGroupName")));
    outputs.insert("amiType".into(), known(resolver.image_type_name()));
    // An unset version follows a cluster that this very deployment may upgrade.
    let is_stock = resolver.has_custom_image() == Ok(false);
    outputs.insert("latestReleaseVersion".into(), Json::Null);
    outputs.insert(
        "version".into(),
        known(resolver.draft.get::<String>("version").map(|v| v.filter(|_| is_stock))),
    );
    outputs.insert("releaseVersion".into(), known(resolver.draft.get::<String>("releaseVersion")));
    outputs.insert("placementGroupName".into(), known(resolver.draft.get::<String>("placementGroupName")));
    let users = resolver.user_template().ok().flatten();
    outputs.insert("launchTemplateId".into(), users.as_ref().map(|template| template.id.clone()).into());
    outputs
        .insert("launchTemplateVersion".into(), users.and_then(|t| t.version).map(|v| v.to_string()).into());
    outputs
}

/// The live values as they will be after an update. A needless unknown would show false changes
/// in every resource that reads it.
pub fn before_update(state: &State, resolver: &Resolver, changes: &Changes) -> Object {
    let mut outputs = live(state);
    if state.unfinished {
        outputs
            .extend(["status", "healthIssues", "autoScalingGroupName"].map(|name| (name.into(), Json::Null)));
    }
    if state.unfinished || changes.touches("labels") || changes.disruption() == Disruption::Roll {
        outputs.insert("nodeLabels".into(), Json::Null);
    }
    if changes.disruption() != Disruption::Roll {
        return outputs;
    }
    let is_custom = state.retained.image.stock_type().is_none();
    if changes.touches_template() || matches!(state.retained.image, Image::Pinned(_)) {
        outputs.insert("launchTemplateVersion".into(), Json::Null);
    }
    if Trait::Places.inputs().chain(["launchTemplateVersion"]).any(|name| changes.touches(name))
        || state.rolling
    {
        outputs.insert("placementGroupName".into(), Json::Null);
    }
    if is_custom {
        outputs.extend(["version", "imageId"].map(|name| (name.into(), Json::Null)));
    } else if changes.touches("version")
        || changes.touches("releaseVersion")
        || state.rolling
        || resolver.facts.release_is_withdrawn
    {
        outputs.insert("version".into(), known(resolver.version()));
        outputs.insert("releaseVersion".into(), known(resolver.release()));
        if resolver.version().ok() != state.retained.version {
            outputs.insert("latestReleaseVersion".into(), Json::Null);
        }
        outputs.insert("imageId".into(), Json::Null);
    }
    outputs
}

fn known(value: Known<impl Serialize>) -> Json {
    value.map_or(Json::Null, |value| json::to_json(&value))
}
