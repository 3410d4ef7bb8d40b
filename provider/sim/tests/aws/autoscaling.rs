//! The Auto Scaling group behind a node group.

use serde_json::{Value, json};

use crate::client::{Aws, GROUP, IPE, Reply, size};

fn tag_call(aws: &Aws, action: &str, keys: std::ops::Range<u32>) -> Reply {
    let name = aws.group().asg.name;
    let tag = |n| {
        json!({
            "ResourceId": name,
            "ResourceType": "auto-scaling-group",
            "Key": format!("k{n}"),
            "Value": "v",
            "PropagateAtLaunch": n == 0,
        })
    };
    aws.query("autoscaling", action, json!({ "Tags": keys.map(tag).collect::<Vec<_>>() }))
}

fn end(aws: &Aws, id: &str) -> Reply {
    let params = json!({ "InstanceId": id, "ShouldDecrementDesiredCapacity": true });
    aws.query("autoscaling", "TerminateInstanceInAutoScalingGroup", params)
}

/// An instance that was told to end is gone after two descriptions.
fn end_in_turn(aws: &Aws, id: &str) {
    (0..2).for_each(|_| drop(aws.query("autoscaling", "DescribeAutoScalingGroups", json!({}))));
    end(aws, id).ok();
}

#[test]
fn the_autoscalers_size_is_the_true_one_and_eks_lags() {
    let aws = Aws::with_group(size(1, 2, 9), Value::Null);
    aws.autoscale("demo", "workers", 7).unwrap();
    let reported = || aws.get(GROUP).json()["nodegroup"]["scalingConfig"]["desiredSize"].take();
    let described = aws.query("autoscaling", "DescribeAutoScalingGroups", json!({}));
    assert_eq!((described.all("DesiredCapacity"), described.all("InstanceId").len()), (vec!["7"], 7));
    assert_eq!(reported(), 2);

    assert_eq!(aws.configure(json!({ "scalingConfig": { "maxSize": 5 } })).code, IPE);
    aws.configure(json!({ "scalingConfig": { "minSize": 5 } })).ok();
    aws.settle();
    assert_eq!(reported(), 7);
    assert_eq!(aws.autoscale("demo", "workers", 10).unwrap_err().code, "ValidationError");
}

#[test]
fn tags_are_limited_to_25_a_call_and_50_with_ekss_own() {
    let aws = Aws::with_group(json!({}), Value::Null);
    assert_eq!(tag_call(&aws, "CreateOrUpdateTags", 0..26).code, "ValidationError");
    tag_call(&aws, "CreateOrUpdateTags", 0..25).ok();
    assert_eq!(tag_call(&aws, "CreateOrUpdateTags", 25..46).code, "LimitExceeded");
    assert_eq!(aws.group().asg.tags.len(), 30);
    tag_call(&aws, "DeleteTags", 0..25).ok();
    assert_eq!(aws.group().asg.tags.len(), 5);
}

#[test]
fn propagated_tags_reach_only_later_instances() {
    let aws = Aws::with_group(size(1, 1, 2), Value::Null);
    tag_call(&aws, "CreateOrUpdateTags", 0..2).ok();
    aws.autoscale("demo", "workers", 2).unwrap();
    let has =
        |key| aws.group().nodes.iter().map(|node| node.instance_tags.contains_key(key)).collect::<Vec<_>>();
    assert_eq!([has("k0"), has("k1")], [[false, true], [false, false]]);
}

#[test]
fn nothing_launches_while_launch_is_suspended() {
    let aws = Aws::with_group(size(0, 0, 2), Value::Null);
    let processes = |action, process| {
        let params = json!({ "AutoScalingGroupName": aws.group().asg.name, "ScalingProcesses": [process] });
        aws.query("autoscaling", action, params)
    };
    assert_eq!(processes("SuspendProcesses", "Dawdle").code, "ValidationError");
    processes("SuspendProcesses", "Launch").ok();
    aws.autoscale("demo", "workers", 2).unwrap();
    assert_eq!(aws.group().nodes.len(), 0);
    processes("ResumeProcesses", "Launch").ok();
    assert_eq!(aws.group().nodes.len(), 2);
}

#[test]
fn a_chosen_instance_ends_and_each_call_lowers_the_size_until_the_minimum() {
    let aws = Aws::with_group(size(1, 3, 3), Value::Null);
    let end = |id: &str| end(&aws, id);
    let chosen = aws.node().instance_id;
    assert_eq!(end("i-0123456789abcdef0").code, "ValidationError");
    end(&chosen).ok();
    assert!(aws.group().nodes.iter().all(|node| node.instance_id != chosen));
    let described = aws.query("autoscaling", "DescribeAutoScalingGroups", json!({}));
    assert_eq!(described.all("LifecycleState"), ["InService", "InService", "Terminating:Wait"]);
    assert_eq!((aws.group().asg.size.desired_size, aws.group().scaling.desired_size), (2, 3));

    end(&chosen).ok();
    assert_eq!(aws.group().nodes.len(), 1);
    assert_eq!(end(&chosen).code, "ValidationError");
}

#[test]
fn no_instance_ends_while_another_is_terminating() {
    let aws = Aws::with_group(size(1, 3, 3), Value::Null);
    end(&aws, &aws.node().instance_id).ok();
    assert_eq!(end(&aws, &aws.node().instance_id).code, "ScalingActivityInProgress");
    end_in_turn(&aws, &aws.node().instance_id);
    assert_eq!(aws.group().nodes.len(), 1);
}

#[test]
fn protection_holds_against_a_lower_size_and_not_against_a_call_that_names_the_instance() {
    let aws = Aws::with_group(size(0, 3, 3), Value::Null);
    let (name, newest) = (aws.group().asg.name, aws.group().nodes[2].instance_id.clone());
    let params =
        json!({ "AutoScalingGroupName": name, "InstanceIds": [newest], "ProtectedFromScaleIn": true });
    aws.query("autoscaling", "SetInstanceProtection", params).ok();
    let described = aws.query("autoscaling", "DescribeAutoScalingGroups", json!({}));
    assert_eq!(described.all("ProtectedFromScaleIn"), ["false", "false", "true"]);

    aws.autoscale("demo", "workers", 0).unwrap();
    assert_eq!((aws.group().nodes.len(), aws.node().instance_id), (1, newest.clone()));
    aws.autoscale("demo", "workers", 1).unwrap();
    end(&aws, &newest).ok();
    assert_eq!(aws.group().nodes.len(), 0);
}

#[test]
fn zones_that_differ_by_two_are_rebalanced_once_that_is_allowed() {
    let aws = Aws::with_group(size(1, 6, 6), Value::Null);
    let rebalancing =
        json!({ "AutoScalingGroupName": aws.group().asg.name, "ScalingProcesses": ["AZRebalance"] });
    let in_zone = |zone: &str| Vec::from_iter(aws.group().nodes.into_iter().filter(|node| node.zone == zone));
    let emptied = aws.node().zone;
    aws.query("autoscaling", "SuspendProcesses", rebalancing.clone()).ok();
    in_zone(&emptied).iter().for_each(|node| end_in_turn(&aws, &node.instance_id));
    assert_eq!((in_zone(&emptied).len(), aws.group().nodes.len()), (0, 4));

    aws.query("autoscaling", "ResumeProcesses", rebalancing).ok();
    assert_eq!((in_zone(&emptied).len(), aws.group().nodes.len()), (1, 4));
}
