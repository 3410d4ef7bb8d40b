//! `CreateNodegroup`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::launch_rules::{Launch, TemplateSpec, check_references};
use super::lifecycle::{self, Work};
use super::settings::check_word;
use super::{Address, cluster_mut, kubernetes, tagging};
use crate::catalog::Minor;
use crate::ec2::Subnet;
use crate::error::code::{IN_USE, INVALID_PARAMETER, INVALID_REQUEST, OVER_QUOTA};
use crate::error::{Result, ensure, refuse};
use crate::node::Blueprint;
use crate::region::Region;
use crate::{
    AutoScalingGroup, Failure, LaunchTemplate, NodeGroup, RemoteAccess, RepairConfig, Scaling, Status, Tags,
    Taint, UpdateConfig, WarmPoolConfig, clock, seed, sts,
};

/// How many minor versions a new group may trail its cluster by.
const MAX_SKEW: u16 = 3;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Create {
    #[serde(flatten)]
    address: Address,
    node_role: String,
    subnets: Vec<String>,
    #[serde(default)]
    scaling_config: Scaling,
    #[serde(default)]
    instance_types: Vec<String>,
    ami_type: Option<String>,
    capacity_type: Option<String>,
    disk_size: Option<u32>,
    remote_access: Option<RemoteAccess>,
    #[serde(default)]
    labels: BTreeMap<String, String>,
    #[serde(default)]
    taints: Vec<Taint>,
    tags: Option<Tags>,
    launch_template: Option<TemplateSpec>,
    version: Option<String>,
    release_version: Option<String>,
    #[serde(default)]
    update_config: UpdateConfig,
    node_repair_config: Option<RepairConfig>,
    warm_pool_config: Option<WarmPoolConfig>,
}

pub(super) fn create(region: &mut Region, request: Create) -> Result<Value> {
    request.check_place(region)?;
    request.check_settings(region)?;
    let placements = request.placements(region)?;
    let blueprint = request.blueprint(region, &placements)?;
    request.warm_pool_config.iter().try_for_each(|pool| pool.check(&blueprint, request.capacity_type()))?;

    let mut group = request.into_group(region, placements, blueprint);
    let mut transition = lifecycle::begin(region, Work::Create);
    if std::mem::take(&mut region.options.lacks_service_linked_role) {
        let message = "Amazon EKS was unable to assume the service-linked role in your account";
        transition.planned_failure = Some(Failure::new("AccessDenied").message(message));
    }
    group.transition = Some(transition);
    let reply = json!({ "nodegroup": group.description() });
    cluster_mut(region, &group.cluster)?.groups.insert(group.name.clone(), group);
    Ok(reply)
}

impl Create {
    fn capacity_type(&self) -> &str {
        self.capacity_type.as_deref().unwrap_or("ON_DEMAND")
    }

    fn check_place(&self, region: &mut Region) -> Result<()> {
        let Address { cluster_name, nodegroup_name: name } = &self.address;
        ensure!(
            name.len() <= 63
                && name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
            INVALID_PARAMETER,
            "A node group name has up to 63 letters, digits, - and _, and starts with a letter or digit"
        );
        let quota = region.options.group_quota;
        let cluster = cluster_mut(region, cluster_name)?;
        ensure!(cluster.status == "ACTIVE", INVALID_REQUEST, "Cluster {cluster_name} is not ACTIVE");
        ensure!(
            !cluster.groups.contains_key(name),
            IN_USE,
            "Cluster {cluster_name} already has a node group {name}"
        );
        ensure!(cluster.groups.len() < quota, OVER_QUOTA, "A cluster can have at most {quota} node groups");
        Ok(())
    }

    fn check_settings(&self, region: &Region) -> Result<()> {
        let role = &self.node_role;
        let ours = sts::parse_role_arn(role, region.options.partition)
            .filter(|(account, _)| *account == region.account);
        let Some((_, name)) = ours else {
            refuse!(INVALID_PARAMETER, "nodeRole {role} is not the ARN of a role in this account");
        };
        region.roles.check_for_nodes(name, region.options.role_lag)?;
        ensure!(
            role != seed::UNTRUSTED_ROLE,
            INVALID_PARAMETER,
            "nodeRole {role} does not trust ec2.amazonaws.com"
        );

        if self.launch_template.is_some() {
            ensure!(
                self.disk_size.is_none(),
                INVALID_PARAMETER,
                "Disk size must be given in the launch template"
            );
            ensure!(
                self.remote_access.is_none(),
                INVALID_PARAMETER,
                "remoteAccess cannot go with a launch template"
            );
        }
        ensure!(self.disk_size != Some(0), INVALID_PARAMETER, "diskSize must be greater than 0");
        if let Some(RemoteAccess { ec2_ssh_key, source_security_groups }) = &self.remote_access {
            ensure!(ec2_ssh_key.is_some(), INVALID_PARAMETER, "remoteAccess needs ec2SshKey");
            check_references(
                region,
                source_security_groups.as_deref().unwrap_or_default(),
                ec2_ssh_key.as_deref(),
            )?;
        }

        check_word("capacityType", Some(self.capacity_type()), &["ON_DEMAND", "SPOT", "CAPACITY_BLOCK"])?;
        self.scaling_config.check()?;
        self.update_config.check()?;
        self.node_repair_config.iter().try_for_each(RepairConfig::check)?;
        self.tags.iter().try_for_each(|tags| tagging::check(tags, INVALID_PARAMETER))?;
        kubernetes::check_labels(&self.labels)?;
        kubernetes::check_taints(&self.taints)
    }

    fn placements(&self, region: &Region) -> Result<Vec<Subnet>> {
        ensure!(!self.subnets.is_empty(), INVALID_PARAMETER, "A node group needs a subnet");
        let find = |id: &String| match region.network.subnets.iter().find(|subnet| subnet.id == id) {
            Some(subnet) => Ok(*subnet),
            None => refuse!(INVALID_PARAMETER, "The subnet {id} does not exist"),
        };
        let subnets: Vec<Subnet> = self.subnets.iter().map(find).collect::<Result<_>>()?;
        ensure!(
            self.capacity_type() != "CAPACITY_BLOCK" || subnets.len() == 1,
            INVALID_PARAMETER,
            "A capacity block needs subnets in its own zone only"
        );
        Ok(subnets)
    }

    fn blueprint(&self, region: &mut Region, subnets: &[Subnet]) -> Result<Blueprint> {
        let launch = Launch {
            cluster: &self.address.cluster_name,
            template: self.launch_template.as_ref().map(|spec| spec.resolve(region)).transpose()?,
            ami_type: self.ami_type.as_deref(),
            version: self.version.as_deref().map(str::parse).transpose()?,
            release: self.release_version.as_deref(),
            instance_types: &self.instance_types,
            capacity_type: self.capacity_type(),
            disk_size: self.disk_size,
            subnets,
        };
        let blueprint = launch.blueprint(region)?;
        let skew = if region.options.refuses_old_versions { 0 } else { MAX_SKEW };
        let oldest = Minor(cluster_mut(region, &self.address.cluster_name)?.version.0.saturating_sub(skew));
        ensure!(
            blueprint.version >= oldest,
            INVALID_PARAMETER,
            "The cluster takes no Kubernetes version older than {oldest}"
        );
        Ok(blueprint)
    }

    fn into_group(self, region: &mut Region, placements: Vec<Subnet>, blueprint: Blueprint) -> NodeGroup {
        let block = region.clusters.get_mut(&self.address.cluster_name).and_then(super::Cluster::take_block);
        let capacity_type = self.capacity_type().to_owned();
        let Address { cluster_name: cluster, nodegroup_name: name } = self.address;
        let (uuid, now) = (region.ids.uuid(), clock::now());
        let types_on_group =
            blueprint.instance_types.iter().filter(|_| blueprint.data.instance_type.is_none());
        let mut copied = Tags::new();
        if region.options.copies_tags {
            let source = blueprint.source.as_ref().and_then(|source| region.templates.by_id(&source.id).ok());
            copied.extend(self.tags.clone().into_iter().chain(source.map(|it| it.tags.clone())).flatten());
        }
        copied.extend([
            ("eks:cluster-name".into(), cluster.clone()),
            ("eks:nodegroup-name".into(), name.clone()),
        ]);
        NodeGroup {
            template_copy: LaunchTemplate::of_eks(&uuid, copied),
            arn: region.arn("eks", &format!("nodegroup/{cluster}/{name}/{uuid}")),
            asg: AutoScalingGroup::new(&cluster, &name, &uuid, self.scaling_config),
            cluster,
            name,
            status: Status::Creating,
            health_issues: Vec::new(),
            node_role: self.node_role,
            subnets: self.subnets,
            capacity_type,
            instance_types: types_on_group.map(|it| it.name.to_owned()).collect(),
            ami_type: blueprint.ami_type().to_owned(),
            version: blueprint.version.to_string(),
            release_version: blueprint.release_version().to_owned(),
            launch_template: blueprint.source.clone(),
            disk_size: blueprint.disks.last().filter(|_| blueprint.source.is_none()).map(|disk| disk.size),
            remote_access: self.remote_access,
            scaling: self.scaling_config,
            labels: self.labels,
            taints: self.taints,
            tags: self.tags.unwrap_or_default(),
            update_config: self.update_config,
            node_repair_config: self.node_repair_config,
            warm_pool_config: self.warm_pool_config.filter(|pool| pool.enabled == Some(true)),
            nodes: Vec::new(),
            updates: Vec::new(),
            rolls: 0,
            created_at: now,
            modified_at: now,
            placements,
            blueprint,
            launches: 0,
            block,
            terminating: Vec::new(),
            transition: None,
        }
    }
}
