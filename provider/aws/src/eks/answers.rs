//! EKS's answers as the model's values.

use aws_sdk_eks::types as eks;
use eksnodes_model::cloud::{Cluster, Group, HealthIssue, Progress, Size, Status, TemplateRef, Update};
use eksnodes_model::eks::Minor;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::{
    CapacityType, NodeRepairConfig, NodeRepairOverride, RemoteAccess, RepairAction, Taint, TaintEffect,
    UpdateConfig, UpdateStrategy, WarmPoolConfig, WarmPoolState,
};

use crate::error::{Result, present};
use crate::unless_empty;

pub(super) fn cluster(cluster: Option<eks::Cluster>, call: &'static str) -> Result<Cluster> {
    let cluster = present(cluster, call, "cluster")?;
    let (vpc, network) = (cluster.resources_vpc_config(), cluster.kubernetes_network_config());
    Ok(Cluster {
        version: present(cluster.version().and_then(Minor::parse), call, "version")?,
        status: present(cluster.status(), call, "status")?.to_string(),
        subnets: vpc.map(|vpc| vpc.subnet_ids().to_vec()).unwrap_or_default(),
        security_group: vpc.and_then(|vpc| vpc.cluster_security_group_id.clone()),
        vpc: vpc.and_then(|vpc| vpc.vpc_id.clone()),
        endpoint: cluster.endpoint.clone().unwrap_or_default(),
        private_endpoint: vpc.is_some_and(|vpc| vpc.endpoint_private_access),
        certificate_authority: cluster
            .certificate_authority()
            .and_then(|ca| ca.data.clone())
            .unwrap_or_default(),
        service_cidr: network
            .and_then(|net| net.service_ipv6_cidr().or(net.service_ipv4_cidr()))
            .unwrap_or_default()
            .into(),
        ipv6: network.and_then(|network| network.ip_family()) == Some(&eks::IpFamily::Ipv6),
    })
}

pub(super) fn group(group: Option<eks::Nodegroup>, id: &GroupId, call: &'static str) -> Result<Group> {
    let group = present(group, call, "node group")?;
    let capacity_type = group.capacity_type.and_then(|word| CapacityType::from_word(word.as_str()));
    Ok(Group {
        cluster: id.cluster.clone(),
        name: id.name.clone(),
        arn: present(group.nodegroup_arn, call, "ARN")?,
        created: group.created_at.map_or(0, |time| time.secs()),
        status: present(
            group.status.and_then(|word| Status::from_word(word.as_str())),
            call,
            "known status",
        )?,
        issues: group.health.into_iter().flat_map(|health| health.issues).flatten().map(issue).collect(),
        role: group.node_role.unwrap_or_default(),
        subnets: group.subnets.into_iter().flatten().collect(),
        capacity_type: capacity_type.unwrap_or(CapacityType::OnDemand),
        instance_types: group.instance_types.unwrap_or_default(),
        ami_type: group.ami_type.map(|word| word.as_str().into()).unwrap_or_default(),
        version: group.version.as_deref().and_then(Minor::parse),
        release: group.release_version,
        disk_size: group.disk_size,
        remote_access: group.remote_access.map(|access| RemoteAccess {
            ec2_ssh_key: access.ec2_ssh_key,
            source_security_group_ids: unless_empty(access.source_security_groups.into_iter().flatten()),
        }),
        template: group.launch_template.map(|template| self::template(template, call)).transpose()?,
        size: present(group.scaling_config.and_then(size), call, "scaling configuration")?,
        labels: group.labels.into_iter().flatten().collect(),
        taints: group.taints.into_iter().flatten().filter_map(taint).collect(),
        update_config: group.update_config.map(update_config),
        node_repair_config: group.node_repair_config.map(node_repair),
        warm_pool_config: group.warm_pool_config.map(warm_pool),
        tags: group.tags.into_iter().flatten().collect(),
        auto_scaling_group: group
            .resources
            .and_then(|made| made.auto_scaling_groups?.into_iter().next()?.name),
    })
}

pub(super) fn update(update: Option<eks::Update>, call: &'static str) -> Result<Update> {
    let update = present(update, call, "update")?;
    let error = |error: eks::ErrorDetail| HealthIssue {
        code: error.error_code.map(|code| code.as_str().into()).unwrap_or_default(),
        message: error.error_message.unwrap_or_default(),
        resource_ids: error.resource_ids.unwrap_or_default(),
    };
    Ok(Update {
        id: present(update.id, call, "update id")?,
        rolls_nodes: update.r#type == Some(eks::UpdateType::VersionUpdate),
        progress: match update.status {
            Some(eks::UpdateStatus::Successful) => Progress::Succeeded,
            Some(eks::UpdateStatus::Failed | eks::UpdateStatus::Cancelled) => {
                Progress::Failed(update.errors.into_iter().flatten().map(error).collect())
            }
            _ => Progress::Running,
        },
    })
}

fn issue(issue: eks::Issue) -> HealthIssue {
    HealthIssue {
        code: issue.code.map(|code| code.as_str().into()).unwrap_or_default(),
        message: issue.message.unwrap_or_default(),
        resource_ids: issue.resource_ids.unwrap_or_default(),
    }
}

fn template(template: eks::LaunchTemplateSpecification, call: &'static str) -> Result<TemplateRef> {
    Ok(TemplateRef {
        id: present(template.id, call, "launch template id")?,
        version: present(
            template.version.and_then(|text| text.parse().ok()),
            call,
            "launch template version",
        )?,
    })
}

fn size(scaling: eks::NodegroupScalingConfig) -> Option<Size> {
    Some(Size { min: scaling.min_size?, max: scaling.max_size?, desired: scaling.desired_size? })
}

fn taint(taint: eks::Taint) -> Option<Taint> {
    Some(Taint {
        key: taint.key?,
        value: taint.value.filter(|value| !value.is_empty()),
        effect: TaintEffect::from_word(taint.effect?.as_str())?,
    })
}

fn update_config(config: eks::NodegroupUpdateConfig) -> UpdateConfig {
    UpdateConfig {
        max_unavailable: config.max_unavailable,
        max_unavailable_percentage: config.max_unavailable_percentage,
        update_strategy: config.update_strategy.and_then(|word| UpdateStrategy::from_word(word.as_str())),
    }
}

fn node_repair(config: eks::NodeRepairConfig) -> NodeRepairConfig {
    let overrides = config.node_repair_config_overrides.into_iter().flatten().filter_map(repair_override);
    NodeRepairConfig {
        enabled: config.enabled,
        max_unhealthy_node_threshold_count: config.max_unhealthy_node_threshold_count,
        max_unhealthy_node_threshold_percentage: config.max_unhealthy_node_threshold_percentage,
        max_parallel_nodes_repaired_count: config.max_parallel_nodes_repaired_count,
        max_parallel_nodes_repaired_percentage: config.max_parallel_nodes_repaired_percentage,
        node_repair_config_overrides: unless_empty(overrides),
    }
}

fn repair_override(repair: eks::NodeRepairConfigOverrides) -> Option<NodeRepairOverride> {
    Some(NodeRepairOverride {
        node_monitoring_condition: repair.node_monitoring_condition?,
        node_unhealthy_reason: repair.node_unhealthy_reason?,
        min_repair_wait_time_mins: repair.min_repair_wait_time_mins?,
        repair_action: RepairAction::from_word(repair.repair_action?.as_str())?,
    })
}

fn warm_pool(config: eks::WarmPoolConfig) -> WarmPoolConfig {
    WarmPoolConfig {
        enabled: config.enabled,
        min_size: config.min_size,
        max_group_prepared_capacity: config.max_group_prepared_capacity,
        // AWS's API and its guide disagree on the case.
        pool_state: config
            .pool_state
            .and_then(|word| WarmPoolState::from_word(&word.as_str().to_uppercase())),
        reuse_on_scale_in: config.reuse_on_scale_in,
    }
}
