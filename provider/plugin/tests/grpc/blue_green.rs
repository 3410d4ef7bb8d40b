//! `rollStrategy: BlueGreen`.

use eksnodes_sim::{Options, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, add_version, assert_mentions, by_hand, make_template, with};
use crate::peers;
use crate::roll_checks::{NEW, OLD, SHOP, at, before_a_bad_image};

fn blue_green(inputs: &Json) -> Json {
    with(inputs, json!({"rollStrategy": "BlueGreen", "maxDisruption": "Roll"}))
}

/// The pods fail on the group that `edited` brings, and `undone` keeps the very nodes that there were.
#[track_caller]
fn assert_undoes_itself(stack: Stack, edited: &Json, undone: &Json) {
    let (mut stack, kubernetes) = before_a_bad_image(stack);
    let instances = |stack: &Stack| Vec::from_iter(stack.group().nodes.into_iter().map(|it| it.instance_id));
    let before = instances(&stack);
    assert_eq!(stack.up(edited).failed_with(&["were put back"]).op, Op::Replace);
    assert!(kubernetes.cluster().pods[SHOP].is_well());

    stack.up(undone).succeeded();
    assert_eq!((instances(&stack), stack.aws.node_groups().len()), (before, 1));
    assert_eq!(stack.aws.calls("UpdateNodegroupVersion").len(), 0);
    stack.assert_settled(undone);
}

#[test]
fn choosing_it_disturbs_nothing_and_then_a_roll_is_a_replacement_that_says_so() {
    let mut stack = Stack::deployed(&at(OLD));
    let old = stack.group().name;
    stack.deploy(&blue_green(&at(OLD)));
    assert_eq!(stack.written(), [""; 0]);
    assert_eq!(
        stack.up(&with(&blue_green(&at(OLD)), json!({"labels": {"a": "b"}}))).succeeded().op,
        Op::Update
    );

    assert_mentions(
        &stack.preview(&blue_green(&at(NEW))).succeeded().warnings,
        &[
            &format!(
                "replaces the group (2 nodes) because releaseVersion changes from {OLD} to {NEW}, and rollStrategy"
            ),
            "4 nodes run side by side",
            "the outputs nodeGroupName, arn and autoScalingGroupName change",
        ],
    );
    let strictest = with(&blue_green(&at(NEW)), json!({"maxDisruption": "InPlace"}));
    stack.assert_refused(&strictest, &["set maxDisruption to Roll"]);
    stack.assert_refused(&with(&blue_green(&at(NEW)), json!({"capacityType": "SPOT"})), &["to Replace"]);

    stack.deploy(&blue_green(&at(NEW)));
    assert!(stack.group().name != old && stack.node().release == NEW);
    stack.assert_settled(&blue_green(&at(NEW)));
}

#[test]
fn the_new_group_has_what_a_roll_would_have_kept() {
    let elastic = json!({"scalingConfig": {"minSize": 1, "maxSize": 9}, "labels": {"ours": "old"}});
    let mut stack = Stack::deployed(&with(&blue_green(&at(OLD)), elastic.clone()));
    stack.aws.autoscale(seed::CLUSTER, &stack.group().name, 7).unwrap();
    let taint = json!({"key": "theirs", "effect": "NO_SCHEDULE"});
    let settings = json!({
        "labels": {"addOrUpdateLabels": {"theirs": "yes"}}, "taints": {"addOrUpdateTaints": [taint]},
        "updateConfig": {"maxUnavailable": 3},
    });
    by_hand(&stack, "UpdateNodegroupConfig", settings);
    stack.aws.settle();

    stack.deploy(&with(&blue_green(&at(NEW)), json!({"scalingConfig": elastic["scalingConfig"]})));
    let group = stack.group();
    assert_eq!((group.nodes.len(), group.update_config.max_unavailable), (7, Some(3)));
    assert_eq!((json!(group.labels), &*group.taints[0].key), (json!({"theirs": "yes"}), "theirs"));
}

#[test]
fn it_is_refused_where_two_groups_cannot_run_side_by_side() {
    let mut stack = Stack::new();
    stack.assert_refused(
        &blue_green(&json!({"nodeGroupName": "fixed"})),
        &["rollStrategy: ", "nodeGroupNamePrefix"],
    );
    stack.assert_refused(
        &blue_green(&json!({"capacityType": "CAPACITY_BLOCK"})),
        &["rollStrategy: ", "Capacity Block"],
    );

    stack.deploy(&blue_green(&at(OLD)));
    stack.delete_before_replace = Some(true);
    stack.up(&blue_green(&at(NEW))).failed_with(&["Remove the option deleteBeforeReplace"]);
    assert_eq!(stack.node().release, OLD);
}

#[test]
fn a_bad_release_undoes_itself_even_if_the_undone_edit_also_chose_the_strategy() {
    assert_undoes_itself(Stack::deployed(&at(OLD)), &blue_green(&at(NEW)), &at(OLD));
}

#[test]
fn so_does_one_that_is_followed() {
    let following = with(&blue_green(&at("")), json!({"followLatestRelease": true}));
    assert_undoes_itself(Stack::deployed(&blue_green(&at(OLD))), &following, &blue_green(&at(OLD)));
}

#[test]
fn so_does_a_trigger() {
    let triggered = |month| with(&blue_green(&at(OLD)), json!({"rollTrigger": month}));
    assert_undoes_itself(Stack::deployed(&triggered("may")), &triggered("june"), &triggered("may"));
}

#[test]
fn so_does_a_version_of_the_users_own_template() {
    let mut stack = Stack::new();
    let id = make_template(&stack.aws, "own", json!({"EbsOptimized": true}));
    add_version(&stack.aws, &id, json!({"EbsOptimized": false}));
    let on = |version| with(&blue_green(&at(OLD)), json!({"launchTemplate": {"id": id, "version": version}}));
    stack.deploy(&on("1"));
    let aws = stack.aws.clone();
    assert_undoes_itself(stack, &on("2"), &on("1"));
    assert!(aws.launch_template(&id).is_some());
}

#[test]
fn so_does_an_edit_of_an_imported_group() {
    let mut stack = Stack::with_options(peers::options());
    let peer = peers::named(&stack.aws, "eksctl");
    peer.create(&stack.aws);
    stack.import(&peer.id()).succeeded();
    let mut program = with(&stack.resource.as_ref().unwrap().inputs, blue_green(&at("")));
    program.as_object_mut().unwrap().retain(|name, _| !name.starts_with("__"));
    stack.deploy(&program);
    assert_undoes_itself(stack, &with(&program, json!({"diskSize": 123})), &program);
}

/// Question 11 of docs/acceptance.md.
#[test]
fn a_group_behind_its_cluster_is_safe_whether_or_not_eks_creates_another() {
    for refuses_old_versions in [false, true] {
        let mut stack = Stack::with_options(Options { refuses_old_versions, ..Options::default() });
        stack.aws.upgrade_cluster(seed::CLUSTER, "1.33").unwrap();
        let triggered = |month| blue_green(&json!({"rollTrigger": month}));
        stack.deploy(&triggered("may"));
        let (old, templates) = (stack.group(), stack.aws.launch_templates().len());
        stack.aws.upgrade_cluster(seed::CLUSTER, "1.34").unwrap();

        let outcome = stack.up(&triggered("june"));
        assert_eq!((stack.aws.node_groups().len(), stack.aws.launch_templates().len()), (1, templates));
        if refuses_old_versions {
            outcome.failed_with(&["Set version to the cluster's", "rollStrategy Rolling"]);
            assert_eq!(stack.group().nodes, old.nodes);
            stack.deploy(&with(&triggered("june"), json!({"rollStrategy": "Rolling"})));
            assert_eq!((stack.group().rolls, stack.node().version), (1, "1.33".into()));
            stack.deploy(&with(&triggered("july"), json!({"version": "1.34"})));
        }
        assert_ne!(stack.group().name, old.name);
        assert_eq!(stack.node().version, if refuses_old_versions { "1.34" } else { "1.33" });
    }
}
