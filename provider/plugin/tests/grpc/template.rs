//! The template that the provider builds: gaining it, keeping it, and what goes in it.

use eksnodes_sim::seed::{CLUSTER_SECURITY_GROUP, KEY_PAIR, SECURITY_GROUPS};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, with};

#[test]
fn gaining_a_template_is_a_replacement_and_losing_the_need_is_not() {
    let mut stack = Stack::deployed(&json!({}));
    let gain = stack.deploy(&json!({"enableIMDSv2": true}));
    assert_eq!((gain.op, gain.diff.replaces), (Op::Replace, vec!["enableIMDSv2".to_owned()]));
    assert_mentions(&gain.warnings, &["because enableIMDSv2 needs a launch template"]);

    let template = stack.group().launch_template.unwrap().id;
    assert_eq!(stack.deploy(&json!({})).op, Op::Update);
    assert_eq!(stack.group().launch_template.unwrap().id, template);
    stack.assert_settled(&json!({}));
}

#[test]
fn a_template_from_the_start_makes_later_changes_rolls() {
    let always = json!({"launchTemplatePolicy": "Always", "instanceTypes": ["m5.large", "m6i.large"]});
    let mut stack = Stack::deployed(&always);
    assert_eq!(stack.deploy(&with(&always, json!({"enableIMDSv2": true, "diskSize": 30}))).op, Op::Update);
    assert_eq!((stack.group().rolls, stack.node().disks[0].size), (1, 30));
}

#[test]
fn in_a_replacement_the_new_group_is_up_before_the_old_one_is_touched() {
    let mut stack = Stack::deployed(&json!({"enableIMDSv2": true}));
    stack.deploy(&json!({"enableIMDSv2": true, "capacityType": "spot"}));
    let writes = stack.written();
    let position = |action: &str| writes.iter().position(|written| written == action).unwrap();
    assert!(position("UntagResource") < position("DeleteNodegroup"), "{writes:?}");
    assert!(position("DeleteNodegroup") < position("DeleteLaunchTemplate"), "{writes:?}");
    assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_templates().len()), (1, 1));
}

#[test]
fn another_plugin_process_writes_nothing_and_another_provider_only_its_tag() {
    let inputs = json!({"enableIMDSv2": true, "diskSize": 50, "labels": {"a": "b"}});
    let mut stack = Stack::deployed(&inputs);
    stack.restart_plugin();
    assert_eq!(stack.deploy(&inputs).op, Op::Same);
    assert_eq!(stack.aws.journal().len(), 0, "an unchanged group costs no call");

    stack.provider_id = "the provider of the next release".into();
    assert_eq!(stack.deploy(&inputs).warnings, "");
    assert_eq!(stack.written(), ["TagResource", "CreateTags"]);
    stack.assert_settled(&inputs);
}

#[test]
fn the_ssh_key_moves_into_the_template() {
    let mut stack = Stack::new();
    stack.deploy(&json!({"remoteAccess": {"ec2SshKey": KEY_PAIR}, "enableIMDSv2": true}));
    assert_eq!(stack.request("CreateNodegroup")["remoteAccess"], Json::Null);
    assert_eq!(stack.node().key_name.as_deref(), Some(KEY_PAIR));
}

#[test]
fn source_groups_are_honoured_without_a_template_and_refused_with_one() {
    let access =
        json!({"remoteAccess": {"ec2SshKey": KEY_PAIR, "sourceSecurityGroupIds": [SECURITY_GROUPS[0]]}});
    let mut stack = Stack::new();
    stack.deploy(&access);
    assert_eq!(
        stack.request("CreateNodegroup")["remoteAccess"]["sourceSecurityGroups"],
        json!([SECURITY_GROUPS[0]])
    );

    let refusal = ["remoteAccess.sourceSecurityGroupIds: ", "securityGroupIds"];
    stack.assert_refused(&with(&access, json!({"enableIMDSv2": true})), &refusal);
    // Only the state knows of a template that no input needs any more.
    Stack::deployed(&json!({"enableIMDSv2": true})).assert_refused(&access, &refusal);
}

#[test]
fn a_key_without_source_groups_earns_a_warning() {
    let preview = Stack::new().preview(&json!({"remoteAccess": {"ec2SshKey": KEY_PAIR}})).succeeded();
    assert_eq!(preview.warnings.lines().count(), 1);
    assert_mentions(&preview.warnings, &["open the port to every address"]);
}

#[test]
fn the_cluster_security_group_stays_unless_the_user_opts_out() {
    let inputs = json!({"securityGroupIds": [SECURITY_GROUPS[0]]});
    let mut stack = Stack::deployed(&inputs);
    assert_eq!(stack.node().security_groups, [CLUSTER_SECURITY_GROUP, SECURITY_GROUPS[0]]);
    stack.deploy(&with(&inputs, json!({"attachClusterSecurityGroup": false})));
    assert_eq!(stack.node().security_groups, [SECURITY_GROUPS[0]]);
}

#[test]
fn a_move_to_al2023_mentions_the_hop_limit_which_an_input_can_set() {
    let mut stack = Stack::deployed(&json!({"clusterName": "legacy", "amiType": "AL2_x86_64"}));
    let al2023 = json!({"clusterName": "legacy", "amiType": "AL2023_x86_64_STANDARD"});
    assert_mentions(&stack.deploy(&al2023).warnings, &["hop limit is 1, not 2"]);
    assert_eq!(stack.node().metadata_options.hop_limit, 1);

    stack.deploy(&with(&al2023, json!({"metadataOptions": {"httpPutResponseHopLimit": 2}})));
    assert_eq!(stack.node().metadata_options.hop_limit, 2);
    stack.assert_refused(
        &with(&al2023, json!({"metadataOptions": {"httpPutResponseHopLimit": 65}})),
        &["from 1 to 64"],
    );
}

#[test]
fn a_template_does_not_move_the_hop_limit_by_itself() {
    for (os, hops) in [("AL2023", 1), ("Bottlerocket", 2)] {
        let stack = Stack::deployed(&json!({"operatingSystem": os, "launchTemplatePolicy": "Always"}));
        assert_eq!(stack.node().metadata_options.hop_limit, hops);
    }
}

#[test]
fn imdsv2_sets_tokens_either_way_and_its_long_form_is_no_change() {
    let mut stack = Stack::deployed(&json!({"enableIMDSv2": false}));
    let options =
        |stack: &Stack| (stack.node().metadata_options.http_tokens, stack.node().metadata_options.hop_limit);
    assert_eq!(options(&stack), ("optional".into(), 2));
    stack.deploy(&json!({"enableIMDSv2": true}));
    assert_eq!(options(&stack), ("required".into(), 2));
    stack.assert_settled(
        &json!({"metadataOptions": {"httpTokens": "required", "httpPutResponseHopLimit": 2}}),
    );
}

#[test]
fn destroy_removes_the_group_and_then_its_template() {
    let mut stack = Stack::deployed(&json!({"enableIMDSv2": true}));
    stack.destroy().succeeded();
    assert_eq!(stack.written(), ["DeleteNodegroup", "DeleteLaunchTemplate"]);
    assert!(stack.aws.node_groups().is_empty() && stack.aws.launch_templates().is_empty());
}
