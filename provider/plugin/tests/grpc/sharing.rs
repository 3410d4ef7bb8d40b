//! Our tag on a template or a placement group does not prove that nobody else uses it.

use eksnodes_sim::{Effect, Fault, Service, seed};
use serde_json::{Value as Json, json};

use crate::harness::mishaps::{elastic, kill_after, spot};
use crate::harness::{Op, Stack, assert_mentions, by_hand, with};
use crate::released::left_by;

/// Another resource of the same stack, deployed.
fn neighbour(ours: &Stack, inputs: &Json) -> Stack {
    let mut other = Stack::on(ours.aws.clone());
    other.urn += "-neighbour";
    other.deploy(&with(inputs, json!({"nodeGroupName": "neighbour"})));
    other
}

fn template_id(stack: &Stack) -> String {
    stack.aws.launch_templates().remove(0).id
}

fn borrow_template(ours: &Stack, cluster: &str) -> Stack {
    neighbour(
        ours,
        &json!({"clusterName": cluster, "launchTemplate": {"id": template_id(ours), "version": "1"}}),
    )
}

fn efa() -> Json {
    json!({"enableEfaSupport": true, "instanceTypes": ["c5n.18xlarge"], "subnetIds": [seed::SUBNETS[0]]})
}

/// A wait for what another group holds would otherwise last an hour.
fn impatient(mut stack: Stack) -> Stack {
    stack.timeout = 60.0;
    stack
}

#[test]
fn a_template_that_another_group_uses_outlives_ours() {
    let ends: [fn(&mut Stack) -> _; 2] = [Stack::destroy, |stack| stack.up(&spot(json!({})))];
    for end in ends {
        for cluster in [seed::CLUSTER, seed::NEXT_CLUSTER] {
            let mut stack = Stack::deployed(&elastic(json!({})));
            let id = template_id(&stack);
            borrow_template(&stack, cluster);
            assert_mentions(&end(&mut stack).succeeded().warnings, &[&format!("{cluster}:neighbour")]);
            assert!(stack.aws.launch_template(&id).is_some());
        }
    }
}

#[test]
fn so_does_one_that_the_last_release_made() {
    let (mut stack, _) = left_by("0.1.0", "rolled");
    borrow_template(&stack, seed::CLUSTER);
    assert_mentions(&stack.destroy().succeeded().warnings, &["demo:neighbour"]);
    assert_eq!(stack.aws.launch_templates().len(), 1);
}

#[test]
fn a_template_that_was_kept_for_another_group_is_not_swept_by_the_next_creation() {
    let mut stack = Stack::deployed(&elastic(json!({})));
    let id = template_id(&stack);
    borrow_template(&stack, seed::CLUSTER);
    stack.remove().succeeded();
    stack.deploy(&elastic(json!({"diskSize": 60})));
    stack.remove().succeeded();
    assert_eq!(stack.aws.launch_template(&id).map(|it| it.versions.len()), Some(1));
}

#[test]
fn nor_is_it_named_as_a_leftover() {
    let mut stack = Stack::deployed(&elastic(json!({})));
    borrow_template(&stack, seed::CLUSTER);
    stack.up(&spot(json!({}))).succeeded();
    assert_eq!(stack.refresh().succeeded().warnings, "");
}

#[test]
fn a_pending_template_that_another_group_uses_is_not_swept() {
    let mut stack = Stack::new();
    kill_after(&mut stack, "CreateLaunchTemplate", &elastic(json!({})));
    let id = template_id(&stack);
    borrow_template(&stack, seed::CLUSTER);
    stack.deploy(&json!({}));
    assert!(stack.aws.launch_template(&id).is_some());
}

#[test]
fn a_version_that_another_group_uses_is_not_pruned() {
    let sized = |size: u32| elastic(json!({"diskSize": size, "launchTemplateVersionsToKeep": 1}));
    let mut stack = Stack::deployed(&sized(20));
    borrow_template(&stack, seed::CLUSTER);
    for size in [30, 40, 50] {
        assert_eq!(stack.deploy(&sized(size)).op, Op::Update);
    }
    let versions = stack.aws.launch_templates().remove(0).versions;
    assert!(versions.contains_key(&1) && !versions.contains_key(&2), "{:?}", versions.keys());
}

#[test]
fn a_template_is_not_deleted_while_its_users_cannot_be_listed() {
    for effect in [Effect::AccessDenied, Effect::error("ServerException")] {
        let mut stack = Stack::deployed(&elastic(json!({})));
        borrow_template(&stack, seed::CLUSTER);
        stack.aws.inject(Fault::on("ListNodegroups", effect).always());
        stack.destroy();
        assert_eq!(stack.aws.launch_templates().len(), 1);
    }
}

#[test]
fn a_copy_of_our_template_that_has_a_tag_of_eks_is_never_swept() {
    let mut stack = Stack::deployed(&elastic(json!({})));
    let mut tags = stack.aws.launch_templates().remove(0).tags;
    tags.insert("eks:nodegroup-name".into(), stack.group().name);
    let tags = Vec::from_iter(tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})));
    let copy = json!({
        "LaunchTemplateName": "eks-copy", "LaunchTemplateData": {"InstanceType": "t3.medium"},
        "TagSpecification": [{"ResourceType": "launch-template", "Tag": tags}],
    });
    stack.aws.call(Service::Ec2, "CreateLaunchTemplate", copy).unwrap();

    by_hand(&stack, "DeleteNodegroup", json!({}));
    stack.refresh().succeeded();
    stack.deploy(&elastic(json!({})));
    stack.deploy(&spot(json!({})));
    stack.destroy().succeeded();
    assert_eq!(Vec::from_iter(stack.aws.launch_templates().into_iter().map(|it| it.name)), ["eks-copy"]);
}

#[test]
fn a_placement_group_that_another_group_uses_outlives_ours() {
    let without_efa = with(&efa(), json!({"enableEfaSupport": null, "enableIMDSv2": true}));
    for next in [None, Some(without_efa)] {
        let mut stack = impatient(Stack::deployed(&efa()));
        let name = stack.aws.placement_groups().remove(0).name;
        neighbour(&stack, &with(&efa(), json!({"placementGroupName": name})));
        let outcome = match next {
            Some(inputs) => stack.up(&inputs),
            None => stack.destroy(),
        };
        assert_mentions(&outcome.succeeded().warnings, &[&name]);
        assert_eq!(stack.aws.placement_groups().len(), 1);
    }
}

#[test]
fn an_efa_group_that_was_imported_again_leaves_its_placement_group_to_its_successor() {
    let mut stack = impatient(Stack::deployed(&efa()));
    let id = stack.resource.take().unwrap().id;
    stack.import(&id).succeeded();
    let mut program = stack.resource.clone().unwrap().inputs;
    program.as_object_mut().unwrap().retain(|name, _| !name.starts_with("__"));

    assert_eq!(stack.deploy(&with(&program, json!({"capacityType": "SPOT"}))).op, Op::Replace);
    let placed_in = stack.node().placement_group.unwrap();
    assert!(stack.aws.placement_groups().iter().any(|group| group.name == placed_in));
    assert_eq!(stack.aws.node_groups().len(), 1);
}
