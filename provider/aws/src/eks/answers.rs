//! EKS's answers as the model's values.

use aws_sdk_eks::types as eks;
use eksnodes_model::cloud::{
    Cluster, ConfigMapUse, FargateSelector, Group, HealthIssue, NewWords, Progress, Size, Status,
    TemplateRef, Update,
};
use eksnodes_model::eks::Minor;
use eksnodes_model::eks::ami::AmiType;
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::{
    CapacityType, NodeRepairConfig, NodeRepairOverride, RemoteAccess, RepairAction, Taint, TaintEffect,
    UpdateConfig, UpdateStrategy, WarmPoolConfig, WarmPoolState,
};
use serde_json::Value as Json;

use crate::error::{Error, Result, present};
use crate::unless_empty;

pub(super) fn cluster(cluster: Option<eks::Cluster>, call: &'static str) -> Result<Cluster> {
    let cluster = present(cluster, call, "cluster")?;
    let (vpc, network) = (cluster.resources_vpc_config(), cluster.kubernetes_network_config());
    let version = present(cluster.version(), call, "version")?;
    Ok(Cluster {
        version: minor(version).ok_or_else(|| Error::NewVersion(version.into()))?,
        status: present(cluster.status(), call, "status")?.to_string(),
        subnets: vpc.map(|vpc| vpc.subnet_ids().to_vec()).unwrap_or_default(),
        security_group: vpc.and_then(|vpc| vpc.cluster_security_group_id.clone()),
        vpc: vpc.and_then(|vpc| vpc.vpc_id.clone()),
        endpoint: cluster.endpoint.clone().unwrap_or_default(),
        private_endpoint: vpc.is_some_and(|vpc| vpc.endpoint_private_access),
        public_endpoint: vpc.is_some_and(|vpc| vpc.endpoint_public_access),
        public_access_cidrs: vpc.map(|vpc| vpc.public_access_cidrs().to_vec()).unwrap_or_default(),
        certificate_authority: cluster
            .certificate_authority()
            .and_then(|ca| ca.data.clone())
            .unwrap_or_default(),
        service_cidr: network
            .and_then(|net| net.service_ipv6_cidr().or(net.service_ipv4_cidr()))
            .unwrap_or_default()
            .into(),
        ipv6: network.and_then(|network| network.ip_family()) == Some(&eks::IpFamily::Ipv6),
        config_map: match cluster.access_config().and_then(|access| access.authentication_mode()) {
            Some(eks::AuthenticationMode::Api) => ConfigMapUse::None,
            Some(eks::AuthenticationMode::ConfigMap) | None => ConfigMapUse::Alone,
            Some(_) => ConfigMapUse::BesideAccessEntries,
        },
        has_auto_mode: cluster.compute_config().is_some_and(|compute| compute.enabled == Some(true)),
    })
}

pub(super) fn fargate_selectors(profile: eks::FargateProfile) -> impl Iterator<Item = FargateSelector> {
    let selectors = profile.selectors.filter(|_| profile.status == Some(eks::FargateProfileStatus::Active));
    selectors.into_iter().flatten().filter_map(|selector| {
        Some(FargateSelector {
            namespace: selector.namespace?,
            labels: selector.labels.into_iter().flatten().collect(),
        })
    })
}

pub(super) fn group(group: Option<eks::Nodegroup>, id: &GroupId, call: &'static str) -> Result<Group> {
    let group = present(group, call, "node group")?;
    let mut new_words = new_words(&group);
    let word = group.status.as_ref().map_or("", eks::NodegroupStatus::as_str);
    // Nothing may be planned from a description that we cannot read, but a deletion can be followed.
    let status =
        Status::from_word(word).filter(|status| !new_words.is_illegible || status.is_beyond_repair());
    new_words.status = status.is_none().then(|| word.into());
    let capacity_type = group.capacity_type.and_then(|word| CapacityType::from_word(word.as_str()));
    Ok(Group {
        cluster: id.cluster.clone(),
        name: id.name.clone(),
        arn: present(group.nodegroup_arn, call, "ARN")?,
        created: group.created_at.map_or(0, |time| time.secs()),
        status: status.unwrap_or(Status::Unrecognised),
        new_words,
        issues: group.health.into_iter().flat_map(|health| health.issues).flatten().map(issue).collect(),
        role: group.node_role.unwrap_or_default(),
        subnets: group.subnets.into_iter().flatten().collect(),
        capacity_type: capacity_type.unwrap_or(CapacityType::OnDemand),
        instance_types: group.instance_types.unwrap_or_default(),
        ami_type: group.ami_type.map(|word| word.as_str().into()).unwrap_or_default(),
        version: group.version.as_deref().and_then(minor),
        release: group.release_version,
        disk_size: group.disk_size,
        remote_access: group.remote_access.map(|access| RemoteAccess {
            ec2_ssh_key: access.ec2_ssh_key,
            source_security_group_ids: unless_empty(access.source_security_groups.into_iter().flatten()),
        }),
        template: group.launch_template.and_then(template),
        size: group.scaling_config.as_ref().and_then(size).unwrap_or_default(),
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

/// What tells whose a group is and what it uses, from a whole reply that the SDK could not read.
pub(super) fn salvaged(body: &[u8]) -> Option<eks::Nodegroup> {
    let reply: Json = serde_json::from_slice(body).ok()?;
    let text = |path: &str| reply["nodegroup"].pointer(path)?.as_str().map(String::from);
    let tags = reply["nodegroup"]["tags"].as_object().into_iter().flatten();
    let template = eks::LaunchTemplateSpecification::builder()
        .set_id(text("/launchTemplate/id"))
        .set_version(text("/launchTemplate/version"));
    let group = eks::Nodegroup::builder()
        .set_nodegroup_arn(text("/nodegroupArn"))
        .set_status(text("/status").as_deref().map(Into::into))
        .set_tags(unless_empty(tags.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into())))))
        .launch_template(template.build());
    Some(group.build())
}

/// All but the status.
fn new_words(group: &eks::Nodegroup) -> NewWords {
    fn unknown<T>(
        field: &str,
        word: Option<impl AsRef<str>>,
        parse: fn(&str) -> Option<T>,
    ) -> Option<String> {
        word.filter(|word| parse(word.as_ref()).is_none()).map(|word| format!("{field} {}", word.as_ref()))
    }
    let strategy = group.update_config().and_then(|config| config.update_strategy());
    let pool = group.warm_pool_config().and_then(|pool| pool.pool_state());
    let repairs = group.node_repair_config().into_iter().flat_map(|it| it.node_repair_config_overrides());
    let mut others = vec![
        unknown("updateStrategy", strategy, UpdateStrategy::from_word),
        unknown("poolState", pool, pool_state),
    ];
    others
        .extend(group.taints().iter().map(|it| unknown("taint effect", it.effect(), TaintEffect::from_word)));
    others.extend(repairs.map(|it| unknown("repairAction", it.repair_action(), RepairAction::from_word)));
    let is_known = |word: &&str| *word == "CUSTOM" || AmiType::from_word(word).is_some();
    let is_numbered = |template: &eks::LaunchTemplateSpecification| {
        template.id.is_some() && template.version().is_some_and(|text| text.parse::<i64>().is_ok())
    };
    NewWords {
        status: None,
        capacity_type: group
            .capacity_type()
            .map(eks::CapacityTypes::to_string)
            .filter(|word| CapacityType::from_word(word).is_none()),
        ami_type: group
            .ami_type()
            .map(eks::AmiTypes::as_str)
            .filter(|word| !is_known(word))
            .map(String::from),
        version: group.version.clone().filter(|text| minor(text).is_none()),
        others: others.into_iter().flatten().collect(),
        is_illegible: group.scaling_config().and_then(size).is_none()
            || !group.launch_template().is_none_or(is_numbered),
    }
}

/// `1.33`, also within `v1.33.2` or `1.33-lts`.
fn minor(version: &str) -> Option<Minor> {
    let rest = version.trim_start_matches('v').strip_prefix("1.")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok().map(Minor)
}

pub(super) fn update(update: Option<eks::Update>, call: &'static str) -> Result<Update> {
    let update = present(update, call, "update")?;
    let error = |error: eks::ErrorDetail| HealthIssue {
        code: error.error_code.map(|code| code.as_str().into()).unwrap_or_default(),
        message: error.error_message.unwrap_or_default(),
        resource_ids: error.resource_ids.unwrap_or_default(),
    };
    let word = update.status().map_or("", eks::UpdateStatus::as_str);
    let new_status =
        (!["InProgress", "Successful", "Failed", "Cancelled"].contains(&word)).then(|| word.to_owned());
    let has_failed =
        matches!(word, "Failed" | "Cancelled") || (new_status.is_some() && !update.errors().is_empty());
    Ok(Update {
        new_status,
        id: present(update.id, call, "update id")?,
        rolls_nodes: update.r#type == Some(eks::UpdateType::VersionUpdate),
        progress: match update.status {
            Some(eks::UpdateStatus::Successful) => Progress::Succeeded,
            _ if has_failed => Progress::Failed(update.errors.into_iter().flatten().map(error).collect()),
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

/// A version that is no number makes the group illegible, and the first then stands in for it.
fn template(template: eks::LaunchTemplateSpecification) -> Option<TemplateRef> {
    let version = template.version.and_then(|text| text.parse().ok());
    Some(TemplateRef { id: template.id?, version: version.unwrap_or(1) })
}

fn size(scaling: &eks::NodegroupScalingConfig) -> Option<Size> {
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

/// AWS's API and its guide disagree on the case.
fn pool_state(word: &str) -> Option<WarmPoolState> {
    WarmPoolState::from_word(&word.to_uppercase())
}

fn warm_pool(config: eks::WarmPoolConfig) -> WarmPoolConfig {
    WarmPoolConfig {
        enabled: config.enabled,
        min_size: config.min_size,
        max_group_prepared_capacity: config.max_group_prepared_capacity,
        pool_state: config.pool_state.and_then(|word| pool_state(word.as_str())),
        reuse_on_scale_in: config.reuse_on_scale_in,
    }
}
