//! `UpdateNodegroupVersion`: the changes that replace every node.

use serde::Deserialize;
use serde_json::{Value, json};

use super::launch_rules::{Launch, Template, TemplateSpec};
use super::lifecycle::Work;
use super::{Address, update};
use crate::catalog::Image;
use crate::error::code::{INVALID_PARAMETER, INVALID_REQUEST};
use crate::error::{Result, ensure, refuse};
use crate::node::Blueprint;
use crate::region::Region;
use crate::{Failure, NodeGroup};

/// The health issues that do not stand in the way of a roll.
const TOLERATED_ISSUES: [&str; 5] = [
    "AsgInstanceLaunchFailures",
    "ClusterUnreachable",
    "Ec2LaunchTemplateVersionMismatch",
    "InstanceLimitExceeded",
    "InsufficientFreeAddresses",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    #[serde(flatten)]
    address: Address,
    version: Option<String>,
    release_version: Option<String>,
    launch_template: Option<TemplateSpec>,
    #[serde(default)]
    force: bool,
}

pub(super) fn update(region: &mut Region, request: Request) -> Result<Value> {
    let group = request.address.find(region)?.clone();
    check_ready(&group)?;

    // With neither field the group moves to the cluster's version and its newest release. A release
    // alone is looked up under the group's own version.
    let keeps_version = request.release_version.is_some() && !group.blueprint.is_custom();
    let version = request.version.as_deref().map(str::parse).transpose()?;
    let launch = Launch {
        cluster: &group.cluster,
        template: template(region, &group, request.launch_template)?,
        ami_type: Some(&group.ami_type),
        version: version.or(keeps_version.then_some(group.blueprint.version)),
        release: request.release_version.as_deref(),
        instance_types: &group.instance_types,
        capacity_type: &group.capacity_type,
        disk_size: group.disk_size,
        subnets: &group.placements,
    };
    let blueprint = launch.blueprint(region)?;
    let (from, to) = (group.blueprint.version, blueprint.version);
    ensure!(to >= from, INVALID_PARAMETER, "A node group cannot go back from Kubernetes {from} to {to}");

    if let Some(stock) = blueprint
        .image
        .stock
        .as_ref()
        .filter(|_| region.options.refuses_old_releases && !blueprint.is_custom())
    {
        let newest = region.images.releases(stock.ami_type, to).last().map_or("", Image::release);
        ensure!(
            stock.release == newest,
            INVALID_PARAMETER,
            "Requested release version {} is invalid. Allowed release version is {newest}",
            stock.release
        );
    }
    let params = vec![
        ("Version", json!(to.to_string())),
        ("ReleaseVersion", json!(blueprint.release_version())),
        ("LaunchTemplateName", json!(blueprint.source.as_ref().map(|source| &source.name))),
        ("LaunchTemplateVersion", json!(blueprint.source.as_ref().map(|source| source.version))),
    ];
    let reply = update::start(region, &request.address, Work::Roll(Box::new(blueprint)), params)?;
    if let Some(transition) = &mut request.address.find(region)?.transition {
        transition.is_forced = request.force;
    }
    Ok(reply)
}

fn check_ready(group: &NodeGroup) -> Result<()> {
    update::check_idle(group)?;
    for Failure { code, .. } in &group.health_issues {
        let is_tolerated = TOLERATED_ISSUES.contains(&code.as_str());
        ensure!(
            is_tolerated,
            INVALID_REQUEST,
            "The node group cannot be updated while it has the issue {code}"
        );
    }
    ensure!(
        group.capacity_type != "CAPACITY_BLOCK" || group.asg.size.desired_size == 0,
        INVALID_REQUEST,
        "A capacity block must be scaled to 0 before it is updated"
    );
    Ok(())
}

/// The template version to roll to. Most of what was decided at creation cannot change.
fn template(region: &mut Region, group: &NodeGroup, spec: Option<TemplateSpec>) -> Result<Option<Template>> {
    let (current, spec) = match (&group.launch_template, spec) {
        (None, None) => return Ok(None),
        (None, Some(_)) => refuse!(INVALID_PARAMETER, "A node group cannot gain a launch template"),
        (Some(current), Some(spec)) => (current, spec),
        (Some(_), None) if group.blueprint.is_custom() => {
            refuse!(INVALID_PARAMETER, "A node group with a custom AMI needs launch template details")
        }
        (Some(current), None) => {
            let (id, version) = (Some(current.id.clone()), Some(current.version.to_string()));
            (current, TemplateSpec { id, name: None, version })
        }
    };
    let template = spec.resolve(region)?;
    let (old, new) = (&group.blueprint.data, &template.data);
    ensure!(
        template.source.id == current.id,
        INVALID_PARAMETER,
        "A node group cannot move to another template"
    );
    ensure!(
        old.image_id.is_some() == new.image_id.is_some(),
        INVALID_PARAMETER,
        "A node group cannot change between an image that EKS picks and one that the template names"
    );
    ensure!(
        old.instance_type.is_some() == new.instance_type.is_some(),
        INVALID_REQUEST,
        "The instance type cannot move between the node group and its launch template"
    );
    Ok(Some(template))
}

/// Why a roll could not replace the nodes.
pub(super) fn obstacle(group: &NodeGroup, blueprint: &Blueprint) -> Option<Failure> {
    if let Some(obstacle) = group.obstacle(blueprint) {
        // Updates have fewer error codes than health has issues.
        return Some(Failure::new("NodeCreationFailure").message(obstacle.message));
    }
    let can_replace = group.asg.may("Launch") && group.asg.may("Terminate");
    if !can_replace && !group.nodes.is_empty() {
        let message = "The Auto Scaling group has Launch or Terminate suspended";
        return Some(Failure::new("NodeCreationFailure").message(message));
    }
    None
}

/// Ends a roll. Every node is replaced, even if the blueprint is the one in use.
pub(super) fn move_to(group: &mut NodeGroup, blueprint: Blueprint) {
    group.version = blueprint.version.to_string();
    group.release_version = blueprint.release_version().to_owned();
    group.launch_template = blueprint.source.clone();
    group.blueprint = blueprint;
    group.health_issues.retain(|issue| !TOLERATED_ISSUES.contains(&issue.code.as_str()));
    group.rolls += 1;
}
