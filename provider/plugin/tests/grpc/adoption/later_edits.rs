//! Each edit changes its own part of the imported version, and no other.

use eksnodes_sim::{Service, seed};
use serde_json::{Value as Json, json};

use super::{adopted, data_in_use, imported, template};
use crate::harness::{Op, assert_mentions, secret, with};

#[test]
fn an_edit_reaches_its_fields_alone_and_undoing_it_restores_them() {
    let [first, second] = seed::SECURITY_GROUPS;
    let cases = [
        (
            "eksctl",
            json!({"securityGroupIds": [second]}),
            "/SecurityGroupId",
            json!([seed::CLUSTER_SECURITY_GROUP, second]),
        ),
        (
            "terraform",
            json!({"securityGroupIds": [first, second]}),
            "/SecurityGroupId",
            json!([first, second]),
        ),
        ("terraform", json!({"detailedMonitoring": false}), "/Monitoring", Json::Null),
        (
            "terraform",
            json!({"enableIMDSv2": true, "metadataOptions": null}),
            "/MetadataOptions/HttpPutResponseHopLimit",
            json!(2),
        ),
        (
            "eksctl",
            json!({"remoteAccess": {"ec2SshKey": seed::OTHER_KEY_PAIR}}),
            "/KeyName",
            json!(seed::OTHER_KEY_PAIR),
        ),
        (
            "eksctl",
            json!({"volume": {"type": "gp2"}}),
            "/BlockDeviceMapping/0/Ebs",
            json!({"VolumeSize": 80, "VolumeType": "gp2"}),
        ),
        (
            "pulumi-bottlerocket",
            json!({"volume": {"type": "gp3"}}),
            "/BlockDeviceMapping/0/Ebs",
            json!({"VolumeSize": 60, "VolumeType": "gp3"}),
        ),
        ("cluster-api", json!({"instanceTypes": ["m6i.large"]}), "/InstanceType", json!("m6i.large")),
        (
            "pulumi-efa",
            json!({"securityGroupIds": [first]}),
            "/NetworkInterface/0/SecurityGroupId",
            json!([seed::CLUSTER_SECURITY_GROUP, first]),
        ),
    ];
    for (name, edit, field, value) in cases {
        let (mut stack, program) = adopted(name);
        let found = data_in_use(&stack);
        stack.deploy(&with(&program, edit.clone()));
        let mut expected = found.clone();
        *expected.pointer_mut(field).unwrap() = value;
        assert_eq!(data_in_use(&stack), with(&expected, json!({})), "{name}: {edit}");
        stack.assert_settled(&with(&program, edit.clone()));

        // An untyped volume that has been given a type is like any other: its default is gp3.
        if name != "pulumi-bottlerocket" {
            stack.deploy(&program);
            assert_eq!((data_in_use(&stack), stack.group().rolls), (found, 2), "{name}: {edit}");
        }
    }
}

#[test]
fn instance_tags_change_by_key() {
    let (mut stack, _) = imported("cluster-api");
    stack.deploy(&json!({"instanceTags": {"team": "red"}}));
    let node = stack.node();
    assert_eq!(node.instance_tags["sigs.k8s.io/cluster-api-provider-aws/role"], "node");
    assert_eq!(
        json!([node.volume_tags, node.interface_tags]),
        json!([{"Name": "pool", "team": "red"}, {"team": "red"}])
    );
}

#[test]
fn user_data_is_carried_until_a_bootstrap_input_changes() {
    let (mut stack, peer) = imported("pulumi-al2023");
    let (program, found) = (peer.arguments.unwrap(), stack.node().user_data);
    stack.deploy(&program);

    let edited = with(&program, json!({"kubeletExtraArgs": "--max-pods=70"}));
    assert_mentions(
        &stack.deploy(&edited).warnings,
        &["kubeletExtraArgs: replaces the imported user data", "rolls 2 nodes"],
    );
    assert_eq!(stack.node().capacity["pods"], 70);
    let warnings = stack.deploy(&with(&edited, json!({"diskSize": 70}))).warnings;
    assert!(!warnings.contains("imported"), "{warnings}");

    stack.deploy(&program);
    assert_eq!(stack.node().user_data, found);
}

#[test]
fn a_taint_rolls_only_nodes_whose_user_data_holds_taints() {
    let taints = json!({"taints": [{"key": "spot", "effect": "NO_EXECUTE"}]});
    for (name, rolls) in [("pulumi-al2023", 1), ("cluster-api", 0), ("pulumi-ubuntu", 0)] {
        let (mut stack, program) = adopted(name);
        stack.deploy(&with(&program, taints.clone()));
        let keys: Vec<_> = stack.node().taints.into_iter().map(|taint| taint.key).collect();
        assert_eq!((stack.group().rolls, keys), (rolls, vec!["spot".to_owned()]), "{name}");
        stack.assert_settled(&with(&program, taints.clone()));
    }
}

#[test]
fn a_pinned_image_moves_with_the_version_or_the_release() {
    for edit in [json!({"version": "1.34"}), json!({"followLatestRelease": true})] {
        let (mut stack, program) = adopted("cluster-api");
        stack.aws.upgrade_cluster(seed::CLUSTER, "1.34").unwrap();
        let (found, program) = (data_in_use(&stack), with(&program, edit.clone()));
        stack.deploy(&program);
        let newest =
            stack.aws.releases("AL2023_x86_64_STANDARD", edit["version"].as_str().unwrap_or("1.33")).pop();
        assert_eq!(data_in_use(&stack), with(&found, json!({"ImageId": newest.unwrap().image_id})), "{edit}");
        stack.assert_settled(&program);
    }
}

#[test]
fn an_image_of_unknown_system_takes_no_hook_until_that_is_named() {
    let (mut stack, program) = adopted("pulumi-own-image");
    let hooked = with(&program, json!({"hooks": [{"name": "agent", "script": "echo hello"}]}));
    stack.assert_refused(&hooked, &["operatingSystem: is needed"]);
    stack.deploy(&with(&hooked, json!({"operatingSystem": "AL2023"})));
    assert_mentions(&stack.node().user_data.unwrap(), &["agent"]);
}

#[test]
fn the_imported_version_is_never_pruned() {
    let (mut stack, program) = adopted("eksctl");
    for size in [81, 82, 83] {
        stack.deploy(&with(&program, json!({"diskSize": size, "launchTemplateVersionsToKeep": 1})));
    }
    assert_eq!(Vec::from_iter(template(&stack).versions.into_keys()), [2, 5, 6]);

    let request = json!({"LaunchTemplateName": "eksctl", "LaunchTemplateVersion": ["2"]});
    stack.aws.call(Service::Ec2, "DeleteLaunchTemplateVersions", request).unwrap();
    stack.assert_refused(&program, &["version 2 of launch template", "import the group again"]);
}

#[test]
fn every_kind_of_replacement_inherits_and_so_does_the_next() {
    let (mut stack, peer) = imported("pulumi-al2023");
    let (mut program, found) = (peer.arguments.unwrap(), stack.node().user_data);
    stack.deploy(&program);
    program = with(&program, json!({"subnetIds": [seed::SUBNETS[0]], "maxDisruption": "Outage"}));
    assert_eq!(stack.deploy(&program).op, Op::DeleteAndReplace);
    assert_eq!(stack.node().user_data, found);

    program = with(&program, json!({"nodeGroupName": null, "diskSize": 90}));
    stack.deploy(&program);
    stack.replace(&program).succeeded();
    stack.assert_settled(&program);
    stack.deploy(&with(&program, json!({"diskSize": 60})));
    assert_eq!((stack.node().user_data, stack.node().disks[0].size), (found, 60));

    let edited = with(&program, json!({"kubeletExtraArgs": "--max-pods=70"}));
    stack.deploy(&edited);
    stack.replace(&edited).succeeded();
    assert_eq!(stack.node().capacity["pods"], 70);
    assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_templates().len()), (1, 1));
}

#[test]
fn a_replacement_that_pulumi_orders_inherits_from_the_imported_version() {
    let (mut stack, program) = adopted("terraform");
    let (found, program) = (data_in_use(&stack), with(&program, json!({"labels": {"a": "b"}})));
    stack.deploy(&program);
    stack.replace(&program).succeeded();
    assert_eq!(data_in_use(&stack), with(&found, json!({"InstanceType": "m6i.large"})));
}

#[test]
fn one_that_comes_with_a_bootstrap_edit_is_refused() {
    let (mut stack, program) = adopted("terraform");
    stack.deploy(&with(&program, json!({"labels": {"a": "b"}})));
    stack
        .replace(&with(&program, json!({"kubeletExtraArgs": "--max-pods=70"})))
        .failed_with(&["would lose the imported user data"]);
}

#[test]
fn the_template_gets_our_tags_and_keeps_its_own() {
    let (mut stack, program) = adopted("terraform");
    let theirs = json!({"ResourceId": [template(&stack).id], "Tag": [{"Key": "Name", "Value": "theirs"}]});
    stack.aws.call(Service::Ec2, "CreateTags", theirs).unwrap();
    for team in ["red", "blue"] {
        stack.deploy(&with(&program, json!({"tags": {"Name": "default", "team": team}})));
        assert_eq!(json!(template(&stack).tags), json!({"Name": "theirs", "team": team}));
    }
    stack.deploy(&with(&program, json!({"tags": null})));
    assert_eq!(json!(template(&stack).tags), json!({"Name": "theirs"}));
}

#[test]
fn another_system_starts_from_the_inputs_and_says_so() {
    let (mut stack, _) = imported("eksctl");
    stack.deploy(&json!({}));
    let preview = stack.deploy(&json!({"operatingSystem": "Bottlerocket"}));
    assert_mentions(&preview.warnings, &["operatingSystem: leaves behind the imported launch template"]);
    let node = stack.node();
    assert_eq!((node.user_data.clone(), node.disk("/dev/xvdb").unwrap().size), (None, 80));
    assert_eq!(node.security_groups, [seed::CLUSTER_SECURITY_GROUP, seed::SECURITY_GROUPS[0]]);
    stack.assert_settled(&json!({"operatingSystem": "Bottlerocket"}));
}

#[test]
fn a_secret_that_a_replacement_took_down_outlasts_its_input_as_a_secret() {
    let (mut stack, program) = adopted("eksctl");
    let moved = with(&program, json!({"subnetIds": [seed::SUBNETS[0]]}));
    stack.deploy(&with(&moved, json!({"instanceTags": {"token": secret("hunter2")}})));
    for size in [90, 100] {
        stack.deploy(&with(&moved, json!({"diskSize": size})));
    }
    let state = stack.output("__state");
    assert_eq!(*state, secret(state["value"].clone()));
}
