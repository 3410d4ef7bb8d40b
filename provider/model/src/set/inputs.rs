//! The inputs of `NodeGroupSet`. They are only ever described: the set merges raw values.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::{JsonSchema, Schema};
use serde_json::Value as Json;

use crate::inputs::Inputs;
use crate::value::types::Record;

/// Many managed node groups of one cluster, from shared defaults and hooks.
///
/// A group's own value wins over the default. Maps and objects merge by key, hooks by name, files
/// by path, and taints by key and effect. Each group is a `ManagedNodeGroup` of its own, so an edit
/// disturbs only the groups that it reaches.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetInputs {
    /// The name of the EKS cluster that the nodes join.
    pub cluster_name: String,
    /// The inputs that every group has unless it sets its own. It cannot hold `nodeGroupName` or
    /// `previousNames`. Hooks and files here apply to the groups whose `groupRole` is among their `roles`.
    #[schemars(extend("x-plain" = true))]
    pub defaults: Option<NodeGroupSettings>,
    /// The groups by name. The name is a group's identity: removing it deletes the group, and so does
    /// changing it without `previousNames`. Write a group that has no settings of its own as an empty object,
    /// not as null.
    #[schemars(extend("x-plain" = true))]
    pub groups: BTreeMap<String, NodeGroupSettings>,
    /// Stages rolls, replacements and drains. Without it, all groups go at once, and the zones of each go one
    /// at a time. Adding or changing it disturbs no node.
    #[schemars(extend("x-plain" = true))]
    pub rollout: Option<Rollout>,
}

/// The order and the pace at which a change disturbs the groups of a set. Once a group has failed, no
/// further one is disturbed, and the next `pulumi up` carries on.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// The groups that go one after another, before any other. A group with `zones` goes zone by zone,
    /// and `GROUP-ZONE` names a single one.
    #[schemars(extend("x-plain" = true))]
    pub first: Option<Vec<String>>,
    /// How many groups may be rolling or draining at a time, each zone counting as one. It delays no
    /// creation and no edit in place. By default all groups go at once, and the zones of each go one at a time.
    #[schemars(range(min = 1), extend("x-plain" = true))]
    pub max_concurrent: Option<u32>,
}

/// The inputs of a `ManagedNodeGroup`, for one group of a set or for all of them. `nodeRoleArn` must
/// be set in one of the two places.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = for_a_member)]
pub struct NodeGroupSettings {
    /// Makes a group for each of these zones, named `GROUP-ZONE`, on the subnets in that zone. Sizes are then
    /// per zone. Removing a zone deletes its group, and a group that gains `zones` is deleted once the groups
    /// of those zones are up.
    #[schemars(extend("x-plain" = true, "uniqueItems" = true))]
    pub zones: Option<Vec<String>>,
    /// What this group was called before, so that it keeps its nodes: earlier keys in this set, or the URNs
    /// of `ManagedNodeGroup`s that move into it. With `zones`, each zone keeps the nodes that the earlier
    /// group had in that zone. It cannot be set in `defaults`.
    #[schemars(extend("x-plain" = true))]
    pub previous_names: Option<Vec<String>>,
    #[serde(flatten)]
    pub inputs: Inputs,
}

fn for_a_member(schema: &mut Schema) {
    schema.remove("required");
    if let Some(Json::Object(properties)) = schema.get_mut("properties") {
        properties.remove("clusterName");
    }
}

impl SetInputs {
    /// The description of this struct. A test shows that there is one.
    pub fn record() -> &'static Record {
        static RECORD: LazyLock<Record> = LazyLock::new(|| Record::of::<SetInputs>().unwrap_or_default());
        &RECORD
    }
}
