//! What holds whichever tool made the group.

use eksnodes_sim::{Node, Service, Simulator, seed};
use serde_json::{Value as Json, json};

use super::{data_in_use, imported, printed, template};
use crate::harness::{Op, Stack, with};
use crate::peers::{self, Peer};

fn each_peer() -> impl Iterator<Item = (Stack, Peer)> {
    let all = peers::all(&Simulator::start(peers::options()).unwrap());
    all.into_iter().map(|peer| {
        println!("{}", peer.name);
        imported(peer.name)
    })
}

/// All about a node that its template decides.
fn make_up(mut node: Node) -> Json {
    // For remoteAccess, EKS makes each group a security group of its own.
    node.security_groups
        .retain(|id| id == seed::CLUSTER_SECURITY_GROUP || seed::SECURITY_GROUPS.contains(&&**id));
    let mut node = json!(node);
    for own in [
        "name",
        "group",
        "instanceId",
        "zone",
        "subnetId",
        "labels",
        "instanceType",
        "capacity",
        "allocatable",
    ] {
        node[own].take();
    }
    node["instanceTags"].as_object_mut().unwrap().retain(|key, _| !key.contains(':'));
    node
}

#[test]
fn the_printed_program_changes_nothing_and_then_has_the_run_of_the_group() {
    for (mut stack, peer) in each_peer() {
        let program = printed(&stack);
        assert_eq!(stack.preview(&program).succeeded().op, Op::Same);
        stack.assert_settled(&program);
        assert!(stack.written().is_empty());
        live_on(&mut stack, &peer, program);
    }
}

#[test]
fn so_does_the_program_that_pulumi_eks_made_it_from() {
    for (mut stack, peer) in each_peer() {
        let Some(arguments) = &peer.arguments else { continue };
        let program = with(arguments, json!({"clusterName": peer.cluster}));
        let first = stack.deploy(&program);
        assert_eq!(first.op, Op::Same, "{:?}", first.diff.detailed_diff);
        stack.assert_settled(&program);
        assert!(stack.written().is_empty());
        if program.get("launchTemplate").is_none() {
            live_on(&mut stack, &peer, program);
        }
    }
}

/// A label, a disk size, a replacement and the end.
fn live_on(stack: &mut Stack, peer: &Peer, program: Json) {
    let mut expected = make_up(stack.node());
    let labels = with(program.get("labels").unwrap_or(&json!({})), json!({"tier": "gold"}));
    let mut program = with(&program, json!({"labels": labels, "maxDisruption": "InPlace"}));
    assert_eq!(stack.deploy(&program).op, Op::Update);
    assert_eq!((stack.node().labels["tier"].as_str(), stack.group().rolls), ("gold", 0));
    stack.assert_settled(&program);

    if let Some(found) = &peer.template {
        assert_eq!((template(stack).versions.len(), template(stack).default_version), (3, 1));
        program = with(&program, json!({"diskSize": 123, "maxDisruption": "Roll"}));
        let preview = stack.deploy(&program);
        assert_eq!(
            Vec::from_iter(preview.diff.detailed_diff.keys()).len(),
            2,
            "{:?}",
            preview.diff.detailed_diff
        );
        assert_eq!(stack.group().rolls, 1);
        assert_differs_in_size_alone(found, &data_in_use(stack));
        let pod_disk = usize::from(peer.name.contains("bottlerocket"));
        expected["disks"][pod_disk]["size"] = 123.into();
        assert_eq!(make_up(stack.node()), expected);
        stack.assert_settled(&program);
    }

    let role = "arn:aws:iam::123456789012:role/other";
    program = with(&program, json!({"nodeRoleArn": role, "maxDisruption": null, "nodeGroupName": null}));
    assert_eq!(stack.deploy(&program).op, Op::Replace);
    assert_eq!(make_up(stack.node()), expected);
    assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_template(peer.name)), (1, None));
    stack.assert_settled(&program);

    stack.destroy().succeeded();
    assert!(stack.aws.node_groups().is_empty() && stack.aws.launch_templates().is_empty());
}

#[track_caller]
fn assert_differs_in_size_alone(found: &Json, new: &Json) {
    let mut expected = found.clone();
    match expected.pointer_mut("/BlockDeviceMapping/0/Ebs/VolumeSize") {
        Some(size) => *size = 123.into(),
        // The nodes' disks show that such a mapping says no more than the image did.
        None => expected["BlockDeviceMapping"] = json!([new["BlockDeviceMapping"][0]]),
    }
    assert_eq!(*new, expected);
}

#[test]
fn the_printed_program_is_short() {
    let without_identity =
        |name| with(&printed(&imported(name).0), json!({"clusterName": null, "nodeRoleArn": null}));
    let sizes = json!({"minSize": 1, "maxSize": 2});
    assert_eq!(
        without_identity("pulumi-bottlerocket"),
        json!({
            "operatingSystem": "Bottlerocket", "diskSize": 60, "instanceTypes": ["t3.medium"],
            "subnetIds": seed::SUBNETS, "scalingConfig": sizes,
        })
    );
    assert_eq!(
        without_identity("terraform"),
        json!({
            "instanceTypes": ["m6i.large"], "subnetIds": seed::SUBNETS[..2],
            "scalingConfig": {"minSize": 1, "maxSize": 3}, "updateConfig": {"maxUnavailablePercentage": 33},
            "metadataOptions": {"httpTokens": "required", "httpPutResponseHopLimit": 1}, "detailedMonitoring": true,
            "securityGroupIds": [seed::SECURITY_GROUPS[0]], "attachClusterSecurityGroup": false,
            "tags": {"Name": "default"}, "instanceTags": {"Name": "default"},
        })
    );
}

#[test]
fn what_check_would_refuse_is_not_printed_and_stays() {
    let (mut stack, peer) = imported("terraform");
    let tags = json!({"resourceArn": stack.group().arn, "tags": {"eks:note": "theirs", "team": "red"}});
    stack.aws.call(Service::Eks, "TagResource", tags).unwrap();
    stack.config["defaultTags"] = json!({"team": "red"});
    stack.import(&peer.id()).succeeded();

    let program = printed(&stack);
    assert_eq!(program["tags"], json!({"Name": "default"}));
    stack.assert_settled(&program);
    stack.deploy(&with(&program, json!({"tags": null})));
    assert_eq!(
        Vec::from_iter(stack.group().tags.keys()),
        ["eks:note", "eksnodes:added", "eksnodes:imported", "eksnodes:owner", "team"]
    );
}

#[test]
fn a_group_of_our_own_is_imported_like_any_other() {
    let hooks = json!([{"name": "agent", "script": "echo hello"}]);
    let program = json!({"hooks": hooks, "diskSize": 50, "operatingSystem": "AL2", "maxPods": 20, "clusterName": "legacy"});
    let mut stack = Stack::deployed(&program);
    let before = stack.node().user_data;
    stack.import(&stack.resource.clone().unwrap().id).succeeded();
    stack.assert_settled(&program);

    stack.deploy(&with(&program, json!({"diskSize": 60})));
    assert_eq!((stack.node().user_data, stack.node().disks[0].size), (before, 60));
    stack.destroy().succeeded();
    assert!(stack.aws.launch_templates().is_empty());
}
