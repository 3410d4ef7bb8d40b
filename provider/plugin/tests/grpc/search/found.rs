//! What the search has found, each cut down to the steps that matter.

use eksnodes_sim::{Effect, Fault, Service};
use serde_json::json;

use crate::harness::mishaps::{elastic, grown, has_stalled, kill_after, meanwhile, spot, stray};
use crate::harness::{Flags, Op, Plugin, Stack, assert_mentions};
use crate::released;

#[test]
fn a_group_that_the_old_provider_deletes_first_hands_down_its_live_size() {
    for sends_provider_id in [true, false] {
        let mut stack = grown(&elastic(json!({})));
        (stack.sends_provider_id, stack.delete_before_replace) = (sends_provider_id, Some(true));
        stack.change_provider("provider-2", stack.config.clone());
        assert_eq!(stack.up(&spot(json!({}))).succeeded().op, Op::DeleteAndReplace);
        assert_eq!(stack.group().nodes.len(), 15);
    }
}

#[test]
fn a_successor_that_was_made_blind_must_have_the_old_bounds_even_if_it_is_large_enough() {
    let program = json!({"enableIMDSv2": true});
    let mut stack = Stack::deployed(&elastic(json!({})));
    stack.deploy(&program);
    stack.aws.inject(Fault::on("ListNodegroups", Effect::Missing));
    stack.replace(&program).failed_with(&["Set scalingConfig", "maxSize: 20"]);
    stack.up(&elastic(json!({}))).succeeded();
    assert_eq!(stack.aws.node_groups().len(), 1);
}

#[test]
fn with_no_provider_id_a_group_that_a_kill_kept_out_of_the_state_is_named() {
    let mut stack = Stack::new();
    stack.sends_provider_id = false;
    stack.deploy(&elastic(json!({})));
    kill_after(&mut stack, "UntagResource", &spot(json!({})));
    let undone = stack.up_with(&elastic(json!({})), Flags { refresh: true, ..Flags::default() });
    assert_mentions(&undone.succeeded().warnings, &[&stray(&stack).name]);
}

#[test]
fn a_group_that_a_kill_kept_out_of_the_state_is_named_after_a_rename_and_then_a_new_provider() {
    let mut stack = Stack::deployed(&elastic(json!({})));
    stack.alias("others");
    kill_after(&mut stack, "UntagResource", &spot(json!({})));
    let left = stray(&stack).name;

    stack.change_provider("provider-2", stack.config.clone());
    assert_mentions(&stack.up(&spot(json!({}))).succeeded().warnings, &[&left]);
}

#[test]
fn a_resumed_group_that_ctrl_c_hands_over_is_deleted_with_its_template() {
    let (mut stack, program) = (Stack::new(), json!({"enableIMDSv2": true}));
    stack.sends_provider_id = false;
    kill_after(&mut stack, "CreateNodegroup", &program);
    stack.aws.inject(Fault::on("TagResource", Effect::StallReply));
    meanwhile(&mut stack, has_stalled, Plugin::cancel, |stack| stack.up(&program))
        .failed_with(&["cancelled"]);

    stack.destroy().succeeded();
    assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_templates().len()), (0, 0));
}

#[test]
fn a_twin_only_names_the_last_releases_template_once_its_group_is_gone() {
    let (ours, _) = released::left_by("0.1.0", "rolled");
    let group = ours.group();
    let request = json!({"clusterName": group.cluster, "nodegroupName": group.name});
    ours.aws.call(Service::Eks, "DeleteNodegroup", request).unwrap();
    ours.aws.settle();

    let mut twin = Stack::on(ours.aws.clone());
    twin.provider_id = "twin".into();
    let template = group.launch_template.unwrap().id;
    assert_mentions(&twin.up(&json!({})).succeeded().warnings, &[&template]);
    assert!(ours.aws.launch_template(&template).is_some());
}

#[test]
fn a_tag_comes_off_a_template_that_reads_as_it_was_before_the_tag() {
    let mut stack = Stack::deployed(&elastic(json!({})));
    stack.deploy(&elastic(json!({"tags": {"a": "1"}})));
    stack.aws.inject(Fault::on("DescribeLaunchTemplates", Effect::Stale).always());
    stack.up(&elastic(json!({}))).succeeded();
    assert_eq!(stack.aws.launch_templates()[0].tags.get("a"), None);
}
