//! What the first program after an import leaves out, and what it gives.

use eksnodes_sim::{Effect, Fault, Service, seed};
use serde_json::json;

use super::{data_in_use, imported, printed, template};
use crate::harness::mishaps::now;
use crate::harness::{Flags, Op, Stack, assert_mentions, with};

#[test]
fn what_it_leaves_out_stays_and_is_not_ours() {
    for name in ["pulumi-plain", "eksctl", "cloudposse", "cluster-api", "pulumi-ubuntu"] {
        let (mut stack, _) = imported(name);
        let (group, node) = (stack.group(), stack.node());
        stack.assert_settled(&json!({}));

        stack.deploy(&json!({"labels": {"a": "b"}, "tags": {"a": "b"}}));
        stack.deploy(&json!({}));
        let mut after = stack.group();
        after.tags.retain(|key, _| !key.starts_with("eksnodes:"));
        assert_eq!((after.labels, after.tags, after.rolls), (group.labels, group.tags, 0), "{name}");

        stack.deploy(&json!({"nodeRoleArn": "arn:aws:iam::123456789012:role/other"}));
        let (successor, new) = (stack.group(), stack.node());
        assert_eq!(successor.capacity_type, group.capacity_type, "{name}");
        assert_eq!(
            (new.disks, new.key_name, new.image_id),
            (node.disks, node.key_name, node.image_id),
            "{name}"
        );
    }
}

#[test]
fn what_it_gives_is_ours_to_remove() {
    let (mut stack, _) = imported("eksctl");
    let program = printed(&stack);
    stack.deploy(&program);
    let labels = json!({"alpha.eksctl.io/cluster-name": "demo"});
    stack.deploy(&with(&program, json!({"labels": labels, "remoteAccess": null, "diskSize": null})));
    assert_eq!(json!(stack.group().labels), labels);
    assert_eq!((stack.node().key_name, stack.node().disks[0].size, stack.group().rolls), (None, 20, 1));
}

#[test]
fn where_it_differs_from_the_group_it_is_an_edit() {
    let (mut stack, peer) = imported("eksctl");
    let program = json!({"diskSize": 100, "labels": {"a": "b"}, "scalingConfig": {"maxSize": 9}});
    assert_mentions(&stack.deploy(&program).warnings, &["rolls 2 nodes", "diskSize changes from 80 to 100"]);
    assert_eq!((stack.group().labels.len(), stack.group().scaling.max_size), (3, 9));
    assert_eq!(data_in_use(&stack)["UserData"], peer.template.unwrap()["UserData"]);
    stack.assert_settled(&program);
}

#[test]
fn a_failed_first_update_is_finished_by_the_next() {
    let (mut stack, peer) = imported("pulumi-al2023");
    let program = with(peer.arguments.as_ref().unwrap(), json!({"diskSize": 100}));
    stack.aws.inject(Fault::on("UpdateNodegroupVersion", Effect::LoseReply));
    stack.up(&program).failed_with(&["start the roll"]);
    stack.deploy(&program);
    assert_eq!((stack.group().rolls, template(&stack).versions_created), (1, 4));
    assert_eq!(data_in_use(&stack)["UserData"], peer.template.unwrap()["UserData"]);
    stack.assert_settled(&program);
}

#[test]
fn bootstrap_inputs_are_taken_on_trust_only_where_there_is_user_data() {
    let flags = json!({"kubeletExtraArgs": "--max-pods=50"});
    let trusted = imported("pulumi-al2023").0.deploy(&flags);
    assert_eq!(trusted.op, Op::Same);
    assert_mentions(&trusted.warnings, &["kubeletExtraArgs: the imported user data is left as it is"]);

    let (mut stack, _) = imported("pulumi-imds");
    assert_eq!(stack.deploy(&flags).op, Op::Update);
    assert_eq!(stack.node().capacity["pods"], 50);
    let key = json!({"remoteAccess": {"ec2SshKey": seed::KEY_PAIR}});
    assert_eq!(imported("pulumi-plain").0.preview(&with(&flags, key)).succeeded().op, Op::Replace);
}

#[test]
fn a_release_that_pulumi_eks_ignored_is_refused_and_not_rolled_to() {
    let (mut stack, peer) = imported("pulumi-al2023");
    let [running, newest] =
        [0, 1].map(|age| stack.aws.releases("AL2023_x86_64_STANDARD", "1.33")[age].version.clone());
    let program = |release| with(peer.arguments.as_ref().unwrap(), json!({"releaseVersion": release}));
    stack.assert_refused(&program(&newest), &["releaseVersion: ", &format!("the nodes run {running}")]);
    stack.assert_settled(&program(&running));
    assert_eq!(stack.deploy(&program(&newest)).op, Op::Update);
    assert_eq!(stack.node().release, newest);
}

#[test]
fn a_template_that_it_names_is_never_changed_or_deleted() {
    for name in ["pulumi-own-template", "cluster-api"] {
        let (mut stack, _) = imported(name);
        let program = json!({"launchTemplate": {"name": name, "version": "2"}});
        assert_eq!(stack.deploy(&program).op, Op::Same, "{name}");
        stack.destroy().succeeded();
        assert!(stack.aws.writes().iter().all(|call| call.service != Service::Ec2), "{name}");
    }
}

#[test]
fn a_later_program_can_name_it_too() {
    let (mut stack, _) = imported("eksctl");
    stack.deploy(&with(&printed(&stack), json!({"diskSize": 100})));
    let program = json!({"launchTemplate": {"name": "eksctl", "version": "4"}, "maxDisruption": "InPlace"});
    stack.deploy(&program);
    stack.assert_settled(&program);
    stack.destroy().succeeded();
    assert!(stack.aws.launch_template("eksctl").is_some());
}

#[test]
fn a_replacement_that_deletes_first_keeps_the_template_that_it_names() {
    let (mut stack, _) = imported("eksctl");
    let program = json!({
        "launchTemplate": {"name": "eksctl", "version": "2"}, "nodeGroupName": "eksctl",
        "instanceTypes": ["m6i.large"], "maxDisruption": "Outage",
    });
    assert_eq!(stack.deploy(&program).op, Op::DeleteAndReplace);
    assert_eq!((stack.node().instance_type, template(&stack).name), ("m6i.large".into(), "eksctl".into()));
    stack.assert_settled(&program);
}

#[test]
fn encryption_that_it_leaves_out_outlasts_the_size_that_it_gives() {
    let (mut stack, _) = imported("cloudposse");
    stack.deploy(&json!({"diskSize": 50}));
    stack.deploy(&json!({}));
    assert_eq!((stack.node().disks[0].size, stack.node().disks[0].encrypted), (20, true));
}

#[test]
fn an_image_that_it_leaves_out_is_named_where_it_is_in_the_way() {
    let (mut stack, _) = imported("pulumi-own-image");
    let stock = json!({"amiType": "AL2023_x86_64_STANDARD"});
    stack.assert_refused(&stock, &["amiType: ", "deploy amiId as", seed::CUSTOM_AL2023_IMAGE]);
    stack.deploy(&json!({"amiId": seed::CUSTOM_AL2023_IMAGE}));
    assert_eq!(stack.deploy(&stock).op, Op::Replace);
}

#[test]
fn a_replacement_that_cannot_inherit_keeps_the_old_group_until_one_has() {
    let (mut stack, peer) = imported("pulumi-al2023");
    let (program, old) = (with(&peer.arguments.unwrap(), json!({"nodeGroupName": null})), stack.group());
    stack.deploy(&program);
    stack.replace(&program).failed_with(&["kept node group", "without its user data", "--refresh --replace"]);
    stack.up(&program).failed_with(&["kept node group"]);
    assert_eq!(now(&stack, &old).map(|it| it.nodes), Some(old.nodes.clone()));

    stack.up_with(&program, Flags { refresh: true, replace: true, preview: false }).succeeded();
    assert_eq!((stack.node().user_data, stack.aws.node_groups().len()), (old.nodes[0].user_data.clone(), 1));
}

#[test]
fn undoing_an_unfinished_replacement_goes_back_to_the_imported_group() {
    for (name, is_updated_first) in [("eksctl", false), ("eksctl", true), ("pulumi-al2023", false)] {
        let (mut stack, mut program) = super::adopted(name);
        if is_updated_first {
            program["labels"]["edited"] = "yes".into();
            stack.deploy(&program);
        }
        let old = stack.group();
        stack.aws.inject(Fault::on("DeleteNodegroup", Effect::AccessDenied));
        let edited = with(&program, json!({"nodeGroupName": null, "subnetIds": [seed::SUBNETS[0]]}));
        stack.up(&edited).failed_with(&["DeleteNodegroup"]);

        stack.aws.clear_journal();
        stack.up(&program).succeeded();
        assert_eq!((stack.group().nodes, stack.aws.node_groups().len()), (old.nodes, 1), "{name}");
        assert!(stack.aws.calls("CreateNodegroup").is_empty());
        stack.assert_settled(&program);
        stack.destroy().succeeded();
        assert!(stack.aws.node_groups().is_empty());
    }
}

#[test]
fn until_there_is_a_program_the_template_is_not_ours_to_delete() {
    let (mut stack, _) = imported("eksctl");
    assert_eq!(stack.refresh().succeeded().op, Op::Same);
    assert_mentions(&stack.destroy().succeeded().warnings, &["kept launch template lt-"]);
    assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_templates().len()), (0, 1));
}

#[test]
fn a_group_whose_template_was_deleted_imports_all_the_same() {
    for name in ["eksctl", "pulumi-ubuntu"] {
        let (mut stack, peer) = imported(name);
        stack.aws.call(Service::Ec2, "DeleteLaunchTemplate", json!({"LaunchTemplateName": name})).unwrap();
        stack.import(&peer.id()).succeeded();
        stack.assert_settled(&printed(&stack));
    }
}

#[test]
fn the_resources_that_pulumi_eks_takes_are_answered_with_what_to_write() {
    let program = json!({"clusterName": null, "nodeRoleArn": null, "cluster": {"core": {}}, "nodeRole": seed::NODE_ROLE});
    Stack::new().assert_refused(
        &program,
        &["cluster: ", "set clusterName to", "cluster.eksCluster.name", "nodeRole: ", "set nodeRoleArn to"],
    );
}
