//! `UpdateNodegroupConfig`: the changes that leave nodes running.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::lifecycle::Work;
use super::{Address, kubernetes, update};
use crate::error::code::INVALID_PARAMETER;
use crate::error::{Result, ensure};
use crate::region::Region;
use crate::{NodeGroup, RepairConfig, Scaling, Taint, UpdateConfig, WarmPoolConfig};

#[derive(Deserialize)]
pub(super) struct Request {
    #[serde(flatten)]
    address: Address,
    #[serde(flatten)]
    change: Change,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Change {
    labels: Option<LabelChange>,
    taints: Option<TaintChange>,
    scaling_config: Option<ScalingChange>,
    update_config: Option<UpdateConfig>,
    node_repair_config: Option<RepairConfig>,
    warm_pool_config: Option<WarmPoolConfig>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct LabelChange {
    #[serde(rename = "addOrUpdateLabels")]
    add: BTreeMap<String, String>,
    #[serde(rename = "removeLabels")]
    remove: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct TaintChange {
    #[serde(rename = "addOrUpdateTaints")]
    add: Vec<Taint>,
    #[serde(rename = "removeTaints")]
    remove: Vec<Taint>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScalingChange {
    min_size: Option<i32>,
    max_size: Option<i32>,
    desired_size: Option<i32>,
}

pub(super) fn update(region: &mut Region, Request { address, change }: Request) -> Result<Value> {
    let group = address.find(region)?;
    update::check_idle(group)?;
    change.check(group)?;
    let params = change.params();
    update::start(region, &address, Work::Configure(Box::new(change)), params)
}

fn is_empty<T: Default + PartialEq>(payload: &T) -> bool {
    *payload == T::default()
}

impl Change {
    fn check(&self, group: &NodeGroup) -> Result<()> {
        ensure!(!is_empty(self), INVALID_PARAMETER, "The request changes nothing");
        if let Some(labels) = &self.labels {
            ensure!(!is_empty(labels), INVALID_PARAMETER, "labels has nothing to add or remove");
            kubernetes::check_labels(&labels.add)?;
            let is_torn = labels.remove.iter().any(|key| labels.add.contains_key(key));
            ensure!(!is_torn, INVALID_PARAMETER, "A label cannot be both added and removed");
        }
        if let Some(taints) = &self.taints {
            ensure!(!is_empty(taints), INVALID_PARAMETER, "taints has nothing to add or remove");
            kubernetes::check_taints(&taints.add)?;
            kubernetes::check_taints(&taints.remove)?;
            let is_torn =
                taints.remove.iter().any(|old| taints.add.iter().any(|new| new.identity() == old.identity()));
            ensure!(!is_torn, INVALID_PARAMETER, "A taint cannot be both added and removed");
            kubernetes::check_taints(&taints.applied_to(&group.taints))?;
        }
        if let Some(scaling) = self.scaling_config {
            ensure!(!is_empty(&scaling), INVALID_PARAMETER, "scalingConfig has no size in it");
            scaling.applied_to(group.asg.size).check()?;
        }
        self.update_config.iter().try_for_each(UpdateConfig::check)?;
        self.node_repair_config.iter().try_for_each(RepairConfig::check)?;
        match self.warm_pool_config.clone() {
            Some(pool) => {
                pool.over(group.warm_pool_config.as_ref()).check(&group.blueprint, &group.capacity_type)
            }
            None => Ok(()),
        }
    }

    pub fn sets_the_size(&self) -> bool {
        self.scaling_config.is_some_and(|scaling| scaling.desired_size.is_some())
    }

    pub fn apply(self, group: &mut NodeGroup) {
        let (labels, taints) = (self.labels.unwrap_or_default(), self.taints.unwrap_or_default());
        let node_labels = group.nodes.iter_mut().map(|node| &mut node.labels);
        for target in node_labels.chain([&mut group.labels]) {
            target.retain(|key, _| !labels.remove.contains(key));
            target.extend(labels.add.clone());
        }
        group.taints = taints.applied_to(&group.taints);
        for node in &mut group.nodes {
            taints.remove.iter().for_each(|taint| node.untaint(&taint.on_node()));
            taints.add.iter().for_each(|taint| node.taint(taint.on_node()));
        }

        // The autoscaler may have moved the desired size since the call was checked.
        let size = self.scaling_config.unwrap_or_default().applied_to(group.asg.size);
        group.asg.size =
            Scaling { desired_size: size.desired_size.max(size.min_size).min(size.max_size), ..size };

        if let Some(config) = self.update_config {
            group.update_config = config;
        }
        if let Some(config) = self.node_repair_config {
            group.node_repair_config = Some(config);
        }
        if let Some(pool) = self.warm_pool_config {
            let pool = pool.over(group.warm_pool_config.as_ref());
            group.warm_pool_config = (pool.enabled == Some(true)).then_some(pool);
        }
    }

    fn params(&self) -> Vec<(&'static str, Value)> {
        let labels = self.labels.clone().unwrap_or_default();
        let taints = self.taints.clone().unwrap_or_default();
        let scaling = self.scaling_config.unwrap_or_default();
        let (update, pool) = (json!(self.update_config), json!(self.warm_pool_config));
        vec![
            ("LabelsToAdd", json!((!labels.add.is_empty()).then_some(labels.add))),
            ("LabelsToRemove", json!((!labels.remove.is_empty()).then_some(labels.remove))),
            ("TaintsToAdd", json!((!taints.add.is_empty()).then_some(taints.add))),
            ("TaintsToRemove", json!((!taints.remove.is_empty()).then_some(taints.remove))),
            ("MinSize", json!(scaling.min_size)),
            ("MaxSize", json!(scaling.max_size)),
            ("DesiredSize", json!(scaling.desired_size)),
            ("MaxUnavailable", update["maxUnavailable"].clone()),
            ("MaxUnavailablePercentage", update["maxUnavailablePercentage"].clone()),
            ("UpdateStrategy", update["updateStrategy"].clone()),
            ("NodeRepairEnabled", json!(self.node_repair_config)["enabled"].clone()),
            ("NodeRepairConfig", json!(self.node_repair_config)),
            ("WarmPoolEnabled", pool["enabled"].clone()),
            ("WarmPoolMinSize", pool["minSize"].clone()),
            ("WarmPoolMaxGroupPreparedCapacity", pool["maxGroupPreparedCapacity"].clone()),
            ("WarmPoolState", pool["poolState"].clone()),
            ("WarmPoolReuseOnScaleIn", pool["reuseOnScaleIn"].clone()),
        ]
    }
}

impl TaintChange {
    fn applied_to(&self, taints: &[Taint]) -> Vec<Taint> {
        let is_kept =
            |old: &&Taint| !self.add.iter().chain(&self.remove).any(|it| it.identity() == old.identity());
        taints.iter().filter(is_kept).chain(&self.add).cloned().collect()
    }
}

impl ScalingChange {
    fn applied_to(self, live: Scaling) -> Scaling {
        Scaling {
            min_size: self.min_size.unwrap_or(live.min_size),
            max_size: self.max_size.unwrap_or(live.max_size),
            desired_size: self.desired_size.unwrap_or(live.desired_size),
        }
    }
}
