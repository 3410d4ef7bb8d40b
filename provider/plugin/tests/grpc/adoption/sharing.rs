//! A template that another group uses too is never changed, pruned or deleted.

use eksnodes_sim::{LaunchTemplate, Service, seed};
use serde_json::{Value as Json, json};

use super::{adopted, data_in_use};
use crate::harness::{Op, Stack, assert_mentions, with};
use crate::peers;

/// The other group is in another cluster, and appears only after the import.
fn shared() -> (Stack, Json, LaunchTemplate) {
    let (stack, program) = adopted("terraform");
    peers::named(&stack.aws, "terraform").create_group(&stack.aws, seed::NEXT_CLUSTER, "twin");
    let template = stack.aws.launch_template("terraform").unwrap();
    (stack, program, template)
}

#[test]
fn settings_and_releases_change_without_it() {
    let (mut stack, program, template) = shared();
    stack.aws.upgrade_cluster(seed::CLUSTER, "1.34").unwrap();
    let edits = json!({"tags": {"a": "b"}, "launchTemplateVersionsToKeep": 1, "version": "1.34"});
    assert_eq!(stack.deploy(&with(&program, edits.clone())).op, Op::Update);
    assert_eq!(stack.node().version, "1.34");
    stack.assert_settled(&with(&program, edits));

    assert_mentions(&stack.destroy().succeeded().warnings, &["which next:twin uses too"]);
    assert_eq!(stack.aws.launch_templates(), [template]);
}

#[test]
fn an_edit_of_it_moves_the_group_to_a_copy() {
    let (mut stack, program, template) = shared();
    let (found, edited) = (data_in_use(&stack), with(&program, json!({"diskSize": 100})));
    stack.assert_refused(
        &with(&edited, json!({"maxDisruption": "Roll"})),
        &["another group uses its launch template"],
    );

    assert_eq!(stack.deploy(&edited).op, Op::Replace);
    assert_eq!(with(&data_in_use(&stack), json!({"BlockDeviceMapping": null, "InstanceType": null})), found);
    assert_eq!(stack.node().disks[0].size, 100);
    stack.assert_settled(&edited);
    stack.destroy().succeeded();
    assert_eq!(stack.aws.launch_templates(), [template]);
}

#[test]
fn once_the_other_group_is_gone_it_is_ours() {
    let (mut stack, program, _) = shared();
    let twin = json!({"clusterName": seed::NEXT_CLUSTER, "nodegroupName": "twin"});
    stack.aws.call(Service::Eks, "DeleteNodegroup", twin).unwrap();
    stack.aws.settle();
    assert_eq!(stack.deploy(&with(&program, json!({"diskSize": 100}))).op, Op::Update);
    stack.destroy().succeeded();
    assert!(stack.aws.launch_templates().is_empty());
}

#[test]
fn a_self_managed_group_shares_it_too() {
    let places: [fn(Json) -> Json; 3] = [
        |named| json!({"LaunchTemplate": named}),
        |named| json!({"MixedInstancesPolicy": {"LaunchTemplate": {"LaunchTemplateSpecification": named}}}),
        |named| json!({"MixedInstancesPolicy": {"LaunchTemplate": {"Overrides": [{"LaunchTemplateSpecification": named}]}}}),
    ];
    for (place, is_edited) in places.into_iter().zip([true, false, false]) {
        let (mut stack, program) = adopted("terraform");
        let template = stack.aws.launch_template("terraform").unwrap();
        stack.aws.add_self_managed_group(
            &[],
            place(json!({"LaunchTemplateId": template.id, "Version": "$Latest"})),
        );
        if is_edited {
            assert_eq!(stack.deploy(&with(&program, json!({"diskSize": 100}))).op, Op::Replace);
        } else {
            assert_mentions(
                &stack.destroy().succeeded().warnings,
                &["Auto Scaling group self-managed-0 uses too"],
            );
        }
        assert_eq!(stack.aws.launch_template("terraform"), Some(template));
    }
}
