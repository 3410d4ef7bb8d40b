//! The groups that every contender makes, and the AWS that it makes them in.

use anyhow::{Result, ensure};
use eksnodes_sim::{NodeGroup, Options, Pace, Simulator, Status, seed};
use serde_json::{Value, json};

/// How many groups a figure is about, unless it says otherwise.
pub const GROUPS: usize = 100;

pub fn names(groups: usize) -> impl Iterator<Item = String> {
    (0..groups).map(|number| format!("workers-{number}"))
}

/// A group with a launch template, and with tags, which go on its Auto Scaling group too.
pub fn inputs(name: &str) -> Value {
    json!({
        "clusterName": seed::CLUSTER,
        "nodeRoleArn": seed::NODE_ROLE,
        "subnetIds": seed::SUBNETS,
        "instanceTypes": ["m6i.large", "m5.large"],
        "scalingConfig": {"minSize": 1, "maxSize": 4, "desiredSize": 2},
        "labels": {"pool": name},
        "tags": {"team": "platform"},
        "enableIMDSv2": true,
        "diskSize": 50,
    })
}

/// The same group as two resources of terraform-provider-aws. Its Auto Scaling group is not tagged.
pub fn opentofu_resources(name: &str) -> Value {
    let of_template = |attribute| format!("${{aws_launch_template.{name}.{attribute}}}");
    json!({
        "aws_launch_template": {name: {
            "name_prefix": name,
            "block_device_mappings": {"device_name": "/dev/xvda", "ebs": {"volume_size": 50, "volume_type": "gp3"}},
            "metadata_options": {"http_tokens": "required", "http_put_response_hop_limit": 2},
            "tags": {"team": "platform"},
        }},
        "aws_eks_node_group": {name: {
            "cluster_name": seed::CLUSTER,
            "node_group_name_prefix": name,
            "node_role_arn": seed::NODE_ROLE,
            "subnet_ids": seed::SUBNETS,
            "instance_types": ["m6i.large", "m5.large"],
            "scaling_config": {"min_size": 1, "max_size": 4, "desired_size": 2},
            "labels": {"pool": name},
            "tags": {"team": "platform"},
            "launch_template": {"id": of_template("id"), "version": of_template("latest_version")},
        }},
    })
}

/// An AWS that answers at once, and has finished each operation by the first poll.
pub fn instant_aws() -> Options {
    Options { pace: Pace::Polls(0), group_quota: usize::MAX, ..Options::default() }
}

/// A figure counts only if the work behind it was done.
pub fn verify(aws: &Simulator, groups: usize) -> Result<()> {
    let is_done =
        |group: &&NodeGroup| group.status == Status::Active && !group.tags.contains_key("eksnodes:pending");
    let active = aws.node_groups().iter().filter(is_done).count();
    let templates = aws.launch_templates().len();
    ensure!([active, templates] == [groups; 2], "{active} groups and {templates} templates, not {groups}");
    Ok(())
}
