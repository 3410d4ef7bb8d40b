//! Auto Scaling: the group that EKS keeps behind each node group.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::code::VALIDATION;
use crate::error::{Result, ensure, refuse};
use crate::ids::Ids;
use crate::paging::Paging;
use crate::region::Region;
use crate::wire::Request;
use crate::{NodeGroup, Scaling, Status, Tags, clock, ec2, tags};

const MAX_TAGS_PER_CALL: usize = 25;
/// How many descriptions of its group still list an instance that was told to end.
const LOOKS_WHILE_TERMINATING: u32 = 2;
const PROCESSES: [&str; 9] = [
    "Launch",
    "Terminate",
    "AddToLoadBalancer",
    "AlarmNotification",
    "AZRebalance",
    "HealthCheck",
    "InstanceRefresh",
    "ReplaceUnhealthy",
    "ScheduledActions",
];

/// The Auto Scaling group of a [`NodeGroup`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AutoScalingGroup {
    pub name: String,
    /// The true size, which EKS's own figures can lag behind.
    pub size: Scaling,
    pub tags: Tags,
    /// The keys of the tags that new instances receive.
    pub propagated_tags: BTreeSet<String>,
    pub suspended_processes: BTreeSet<String>,
    /// The ids of the instances that are protected from scale-in.
    pub protected: BTreeSet<String>,
}

impl AutoScalingGroup {
    pub(crate) fn new(cluster: &str, group: &str, uuid: &str, size: Scaling) -> Self {
        let tags = Tags::from([
            ("eks:cluster-name".to_owned(), cluster.to_owned()),
            ("eks:nodegroup-name".to_owned(), group.to_owned()),
            ("k8s.io/cluster-autoscaler/enabled".to_owned(), "true".to_owned()),
            (format!("k8s.io/cluster-autoscaler/{cluster}"), "owned".to_owned()),
            (format!("kubernetes.io/cluster/{cluster}"), "owned".to_owned()),
        ]);
        Self {
            name: format!("eks-{group}-{uuid}"),
            size,
            propagated_tags: tags.keys().cloned().collect(),
            tags,
            suspended_processes: BTreeSet::new(),
            protected: BTreeSet::new(),
        }
    }

    pub(crate) fn may(&self, process: &str) -> bool {
        !self.suspended_processes.contains(process)
    }
}

pub(crate) fn answer(region: &mut Region, request: &Request) -> Result<Value> {
    match request.action.as_str() {
        "DescribeAutoScalingGroups" => region.run(request, describe),
        "DescribeWarmPool" => region.run(request, describe_warm_pool),
        "CreateOrUpdateTags" => region.run(request, create_or_update_tags),
        "DeleteTags" => region.run(request, delete_tags),
        "SuspendProcesses" => region.run(request, suspend),
        "ResumeProcesses" => region.run(request, resume),
        "SetDesiredCapacity" => region.run(request, set_desired_capacity),
        "SetInstanceProtection" => region.run(request, set_instance_protection),
        "TerminateInstanceInAutoScalingGroup" => region.run(request, terminate),
        _ => Err(request.unsupported()),
    }
}

fn owner<'a>(region: &'a mut Region, name: &str) -> Result<&'a mut NodeGroup> {
    match region.groups_mut().find(|group| group.has_asg() && group.asg.name == name) {
        Some(group) => Ok(group),
        None => refuse!(VALIDATION, "AutoScalingGroup name not found: {name}"),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Describe {
    #[serde(default)]
    auto_scaling_group_names: Vec<String>,
    #[serde(default)]
    filters: Vec<ec2::Filter>,
    #[serde(flatten)]
    paging: Paging,
}

fn describe(region: &mut Region, request: Describe) -> Result<Value> {
    let names = &request.auto_scaling_group_names;
    let named = |group: &&NodeGroup| group.has_asg() && (names.is_empty() || names.contains(&group.asg.name));
    let mut groups = Vec::new();
    for group in region.groups().filter(named) {
        if ec2::passes(&request.filters, &[], &group.asg.tags, VALIDATION)? {
            groups.push(description(region, group));
        }
    }
    for (number, (tags, fields)) in region.self_managed.iter().enumerate().filter(|_| names.is_empty()) {
        if ec2::passes(&request.filters, &[], tags, VALIDATION)? {
            let tags =
                Value::from_iter(tags.iter().map(|(key, value)| json!({ "Key": key, "Value": value })));
            let mut group = fields.clone();
            (group["AutoScalingGroupName"], group["Tags"]) = (format!("self-managed-{number}").into(), tags);
            groups.push(group);
        }
    }
    for group in region.groups_mut().filter(|group| named(&&**group)) {
        group.terminating.iter_mut().for_each(|(_, looks)| *looks -= 1);
        group.terminating.retain(|(_, looks)| *looks > 0);
    }
    let (page, token) = request.paging.cut(groups, region.options.page_size, 1..=100, VALIDATION)?;
    Ok(json!({ "AutoScalingGroups": page, "NextToken": token }))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DescribeWarmPool {
    auto_scaling_group_name: String,
}

/// No instance is ever warm here.
fn describe_warm_pool(region: &mut Region, request: DescribeWarmPool) -> Result<Value> {
    owner(region, &request.auto_scaling_group_name).map(|_| json!({ "Instances": [] }))
}

fn description(region: &Region, group: &NodeGroup) -> Value {
    let asg = &group.asg;
    let tags = asg.tags.iter().map(|(key, value)| {
        json!({
            "ResourceId": asg.name,
            "ResourceType": "auto-scaling-group",
            "Key": key,
            "Value": value,
            "PropagateAtLaunch": asg.propagated_tags.contains(key),
        })
    });
    let terminating = group.terminating.iter().map(|(node, _)| (node, "Terminating:Wait"));
    let instances =
        group.nodes.iter().map(|node| (node, "InService")).chain(terminating).map(|(node, state)| {
            json!({
                "InstanceId": node.instance_id,
                "InstanceType": node.instance_type,
                "AvailabilityZone": node.zone,
                "LifecycleState": state,
                "HealthStatus": "Healthy",
                "ProtectedFromScaleIn": asg.protected.contains(&node.instance_id),
            })
        });
    let suspended = asg.suspended_processes.iter().map(|process| json!({ "ProcessName": process }));
    let resource = format!("autoScalingGroup:simulated:autoScalingGroupName/{}", asg.name);
    json!({
        "AutoScalingGroupName": asg.name,
        "AutoScalingGroupARN": region.arn("autoscaling", &resource),
        "MixedInstancesPolicy": {
            "LaunchTemplate": { "LaunchTemplateSpecification": { "LaunchTemplateId": group.template_copy.id } },
        },
        "MinSize": asg.size.min_size,
        "MaxSize": asg.size.max_size,
        "DesiredCapacity": asg.size.desired_size,
        "DefaultCooldown": 300,
        "HealthCheckType": "EC2",
        "CreatedTime": clock::iso8601(group.created_at),
        "AvailabilityZones": group.placements.iter().map(|subnet| subnet.zone).collect::<Vec<_>>(),
        "VPCZoneIdentifier": group.subnets.join(","),
        "Status": (group.status == Status::Deleting).then_some("Delete in progress"),
        "Instances": instances.collect::<Vec<_>>(),
        "SuspendedProcesses": suspended.collect::<Vec<_>>(),
        "Tags": tags.collect::<Vec<_>>(),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TagCall {
    tags: Vec<Tag>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tag {
    resource_id: String,
    resource_type: String,
    key: String,
    value: Option<String>,
    propagate_at_launch: Option<bool>,
}

impl TagCall {
    /// Applies `edit` for each tag, and keeps the result only if all of them succeed.
    fn apply(self, region: &mut Region, edit: fn(&mut AutoScalingGroup, Tag) -> Result<()>) -> Result<Value> {
        ensure!(
            (1..=MAX_TAGS_PER_CALL).contains(&self.tags.len()),
            VALIDATION,
            "A call takes 1 to {MAX_TAGS_PER_CALL} tags"
        );
        let mut drafts = BTreeMap::new();
        for tag in self.tags {
            ensure!(tag.resource_type == "auto-scaling-group", VALIDATION, "Unknown ResourceType");
            tags::check(&tag.key, tag.value.as_deref().unwrap_or_default(), VALIDATION)?;
            let asg = &owner(region, &tag.resource_id)?.asg;
            edit(drafts.entry(asg.name.clone()).or_insert_with(|| asg.clone()), tag)?;
        }
        for (name, draft) in drafts {
            owner(region, &name)?.asg = draft;
        }
        Ok(json!({}))
    }
}

fn create_or_update_tags(region: &mut Region, call: TagCall) -> Result<Value> {
    call.apply(region, |asg, tag| {
        match tag.propagate_at_launch {
            Some(true) => asg.propagated_tags.insert(tag.key.clone()),
            Some(false) => asg.propagated_tags.remove(&tag.key),
            None => refuse!(VALIDATION, "Tag '{}' needs PropagateAtLaunch", tag.key),
        };
        tags::extend(&mut asg.tags, [(tag.key, tag.value.unwrap_or_default())].into(), "LimitExceeded")
    })
}

fn delete_tags(region: &mut Region, call: TagCall) -> Result<Value> {
    call.apply(region, |asg, tag| {
        if tag.value.is_none() || tag.value.as_ref() == asg.tags.get(&tag.key) {
            asg.tags.remove(&tag.key);
            asg.propagated_tags.remove(&tag.key);
        }
        Ok(())
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ProcessCall {
    auto_scaling_group_name: String,
    #[serde(default)]
    scaling_processes: Vec<String>,
}

impl ProcessCall {
    /// Naming no process means all of them.
    fn processes(&self) -> Result<Vec<String>> {
        for process in &self.scaling_processes {
            ensure!(PROCESSES.contains(&process.as_str()), VALIDATION, "{process} is not a scaling process");
        }
        let all = self.scaling_processes.is_empty();
        Ok(if all { PROCESSES.map(str::to_owned).into() } else { self.scaling_processes.clone() })
    }
}

fn suspend(region: &mut Region, call: ProcessCall) -> Result<Value> {
    owner(region, &call.auto_scaling_group_name)?.asg.suspended_processes.extend(call.processes()?);
    Ok(json!({}))
}

fn resume(region: &mut Region, call: ProcessCall) -> Result<Value> {
    let resumed = call.processes()?;
    let group = owner(region, &call.auto_scaling_group_name)?;
    group.asg.suspended_processes.retain(|process| !resumed.contains(process));
    group.scale();
    group.rebalance();
    Ok(json!({}))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SetDesiredCapacity {
    auto_scaling_group_name: String,
    desired_capacity: i32,
}

fn set_desired_capacity(region: &mut Region, request: SetDesiredCapacity) -> Result<Value> {
    let group = owner(region, &request.auto_scaling_group_name)?;
    let (desired, bounds) = (request.desired_capacity, group.asg.size.min_size..=group.asg.size.max_size);
    ensure!(bounds.contains(&desired), VALIDATION, "Desired capacity {desired} is outside {bounds:?}");
    group.asg.size.desired_size = desired;
    group.scale();
    Ok(json!({}))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SetInstanceProtection {
    auto_scaling_group_name: String,
    instance_ids: Vec<String>,
    protected_from_scale_in: bool,
}

fn set_instance_protection(region: &mut Region, request: SetInstanceProtection) -> Result<Value> {
    let group = owner(region, &request.auto_scaling_group_name)?;
    for id in &request.instance_ids {
        let is_in_service = group.nodes.iter().any(|node| node.instance_id == *id);
        ensure!(is_in_service, VALIDATION, "The instance {id} is not part of the Auto Scaling group");
    }
    group.asg.protected.retain(|id| !request.instance_ids.contains(id));
    group.asg.protected.extend(request.instance_ids.into_iter().filter(|_| request.protected_from_scale_in));
    group.scale();
    group.rebalance();
    Ok(json!({}))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Terminate {
    instance_id: String,
    should_decrement_desired_capacity: bool,
}

/// Asked again while the instance is terminating, it lowers the size again, and another instance ends.
/// Protection from scale-in does not hinder it.
fn terminate(region: &mut Region, request: Terminate) -> Result<Value> {
    let id = &request.instance_id;
    let has_it = |group: &&mut NodeGroup| {
        let terminating = group.terminating.iter().map(|(node, _)| node);
        group.nodes.iter().chain(terminating).any(|node| node.instance_id == *id)
    };
    let Some(group) = region.groups_mut().find(has_it) else {
        refuse!(VALIDATION, "Instance Id not found - No managed instance found for instance ID: {id}");
    };
    let is_scaling = group.terminating.iter().any(|(node, _)| node.instance_id != *id);
    ensure!(!is_scaling, "ScalingActivityInProgress", "The group is still terminating another instance");
    if request.should_decrement_desired_capacity {
        let Scaling { min_size, desired_size, .. } = group.asg.size;
        ensure!(
            desired_size > min_size,
            VALIDATION,
            "Terminating an instance without a replacement would violate the group's min size of {min_size}"
        );
        group.asg.size.desired_size -= 1;
    }
    let ended = group.nodes.extract_if(.., |node| node.instance_id == *id);
    group.terminating.extend(ended.map(|node| (node, LOOKS_WHILE_TERMINATING)));
    group.scale();
    group.rebalance();
    Ok(json!({
        "Activity": {
            "ActivityId": Ids::seeded_by(id).uuid(),
            "AutoScalingGroupName": group.asg.name,
            "Cause": "An instance was taken out of service in response to a user request",
            "Description": format!("Terminating EC2 instance: {id}"),
            "StartTime": clock::iso8601(clock::now()),
            "StatusCode": "InProgress",
        },
    }))
}
