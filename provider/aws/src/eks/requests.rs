//! The model's values as parts of EKS's requests.

use aws_sdk_eks::types as eks;
use eksnodes_model::cloud::{MapChange, TemplateRef};
use eksnodes_model::inputs::{
    NodeRepairConfig, NodeRepairOverride, RemoteAccess, Taint, UpdateConfig, WarmPoolConfig,
};

use crate::unless_empty;

pub(super) fn scaling(min: i32, max: i32, desired: Option<i32>) -> eks::NodegroupScalingConfig {
    eks::NodegroupScalingConfig::builder().min_size(min).max_size(max).set_desired_size(desired).build()
}

/// EKS gives back both id and name, but accepts only one.
pub(super) fn template(template: &TemplateRef) -> eks::LaunchTemplateSpecification {
    eks::LaunchTemplateSpecification::builder().id(&template.id).version(template.version.to_string()).build()
}

pub(super) fn remote_access(access: &RemoteAccess) -> eks::RemoteAccessConfig {
    eks::RemoteAccessConfig::builder()
        .set_ec2_ssh_key(access.ec2_ssh_key.clone())
        .set_source_security_groups(unless_empty(access.source_security_group_ids.iter().flatten().cloned()))
        .build()
}

pub(super) fn labels(change: &MapChange) -> eks::UpdateLabelsPayload {
    eks::UpdateLabelsPayload::builder()
        .set_add_or_update_labels(unless_empty(change.set.clone()))
        .set_remove_labels(unless_empty(change.remove.clone()))
        .build()
}

pub(super) fn taint(taint: &Taint) -> eks::Taint {
    eks::Taint::builder()
        .key(&taint.key)
        .set_value(taint.value.clone())
        .effect(taint.effect.as_str().into())
        .build()
}

pub(super) fn taints(set: &[Taint], remove: &[Taint]) -> Option<eks::UpdateTaintsPayload> {
    let payload = eks::UpdateTaintsPayload::builder()
        .set_add_or_update_taints(unless_empty(set.iter().map(taint)))
        .set_remove_taints(unless_empty(remove.iter().map(taint)));
    (!set.is_empty() || !remove.is_empty()).then(|| payload.build())
}

pub(super) fn update_config(config: &UpdateConfig) -> eks::NodegroupUpdateConfig {
    eks::NodegroupUpdateConfig::builder()
        .set_max_unavailable(config.max_unavailable)
        .set_max_unavailable_percentage(config.max_unavailable_percentage)
        .set_update_strategy(config.update_strategy.map(|strategy| strategy.as_str().into()))
        .build()
}

pub(super) fn node_repair(config: &NodeRepairConfig) -> eks::NodeRepairConfig {
    let overrides = config.node_repair_config_overrides.iter().flatten().map(repair_override);
    eks::NodeRepairConfig::builder()
        .set_enabled(config.enabled)
        .set_max_unhealthy_node_threshold_count(config.max_unhealthy_node_threshold_count)
        .set_max_unhealthy_node_threshold_percentage(config.max_unhealthy_node_threshold_percentage)
        .set_max_parallel_nodes_repaired_count(config.max_parallel_nodes_repaired_count)
        .set_max_parallel_nodes_repaired_percentage(config.max_parallel_nodes_repaired_percentage)
        .set_node_repair_config_overrides(unless_empty(overrides))
        .build()
}

fn repair_override(repair: &NodeRepairOverride) -> eks::NodeRepairConfigOverrides {
    eks::NodeRepairConfigOverrides::builder()
        .node_monitoring_condition(&repair.node_monitoring_condition)
        .node_unhealthy_reason(&repair.node_unhealthy_reason)
        .min_repair_wait_time_mins(repair.min_repair_wait_time_mins)
        .repair_action(repair.repair_action.as_str().into())
        .build()
}

pub(super) fn warm_pool(config: &WarmPoolConfig) -> eks::WarmPoolConfig {
    eks::WarmPoolConfig::builder()
        .set_enabled(config.enabled)
        .set_min_size(config.min_size)
        .set_max_group_prepared_capacity(config.max_group_prepared_capacity)
        .set_pool_state(config.pool_state.map(|state| state.as_str().into()))
        .set_reuse_on_scale_in(config.reuse_on_scale_in)
        .build()
}
