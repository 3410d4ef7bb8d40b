//! A first program that did not describe the imported user data can be put right without losing that.

use serde_json::{Value as Json, json};

use super::{imported, printed};
use crate::harness::{Flags, Op, Stack, UNKNOWN, assert_mentions, with};

/// It has no word by which to tell that the user data lacks it.
fn hook() -> Json {
    json!({"hooks": [{"name": "agent", "script": ":"}]})
}

#[track_caller]
fn assert_undisturbed(stack: &mut Stack, program: &Json, user_data: &Option<String>) {
    let warnings = stack.deploy(program).warnings;
    assert!(!warnings.contains("rolls") && !warnings.contains("replaces"), "{warnings}");
    assert_eq!((stack.group().rolls, &stack.node().user_data), (0, user_data));
    stack.assert_settled(program);
}

#[test]
fn an_input_that_the_user_data_lacks_is_refused_and_takes_effect_in_the_next_run() {
    let container = json!([{"name": "agent", "execContainer": {"image": "acme/scanner:1"}}]);
    for (name, input, value, path) in [
        (
            "terraform",
            "hooks",
            json!([{"name": "tune", "script": "sysctl -w vm.swappiness=1"}]),
            "hooks[0].script",
        ),
        ("terraform", "hooks", container, "hooks[0]"),
        ("eksctl", "fileAssets", json!([{"path": "/etc/motd", "content": "acme"}]), "fileAssets[0].path"),
        ("eksctl", "fileAssets", json!([{"path": "/bin/acme", "content": "news"}]), "fileAssets[0].content"),
        ("eksctl", "hooks", json!([{"name": "update-motd", "disabled": true}]), "hooks[0]"),
        ("cluster-api", "maxPods", json!(45), "maxPods"),
        ("cluster-api", "kubeletExtraArgs", json!("--max-pods=44 --v=4"), "kubeletExtraArgs"),
        ("cluster-api", "kubelet", json!({"kubeReserved": {"cpu": "1"}}), "kubelet"),
        (
            "eksctl-bottlerocket",
            "bottlerocketSettings",
            json!({"settings": {"motd": "29"}}),
            "bottlerocketSettings",
        ),
    ] {
        let (mut stack, _) = imported(name);
        let (program, found) = (printed(&stack), stack.node().user_data);
        let asking = with(&program, json!({input: value}));
        stack.assert_refused(&asking, &[&format!("{path}: has words that the imported user data lacks")]);
        stack.deploy(&program);
        stack.deploy(&asking);
        assert_ne!(stack.node().user_data, found, "{path}");
    }
}

#[test]
fn inputs_that_say_the_same_in_another_layout_describe_it() {
    for (name, inputs) in [
        (
            "eksctl",
            json!({"hooks": [{"name": "any", "script": "#!/bin/sh\n# For audits.\ndnf install acme-agent -y"}]}),
        ),
        ("cluster-api", json!({"maxPods": 44})),
        (
            "eksctl-bottlerocket",
            json!({"bottlerocketSettings": {"settings": {"kubernetes": {"max-pods": 29}}}}),
        ),
    ] {
        let (mut stack, _) = imported(name);
        assert_eq!(stack.deploy(&with(&printed(&stack), inputs)).op, Op::Same, "{name}");
    }
}

#[test]
fn a_forced_replacement_does_not_drop_an_input_of_the_first_program() {
    let (mut stack, _) = imported("terraform");
    let asking = with(&printed(&stack), json!({"maxPods": 77}));
    stack
        .up_with(&asking, Flags { refresh: true, replace: true, preview: false })
        .failed_with(&["maxPods: has words"]);
}

#[test]
fn a_first_program_that_leaves_the_user_data_behind_need_not_describe_it() {
    let (mut stack, _) = imported("terraform");
    let other = json!({"operatingSystem": "Bottlerocket", "amiType": null, "maxPods": 77});
    assert_eq!(stack.deploy(&with(&printed(&stack), other)).op, Op::Replace);
    assert_eq!(stack.node().capacity["pods"], 77);
}

#[test]
fn a_forced_replacement_does_not_take_a_removed_input_for_an_edit() {
    let (mut stack, _) = imported("terraform");
    let (program, found) = (with(&printed(&stack), json!({"labels": {"a": "b"}})), stack.node().user_data);
    let described =
        with(&program, json!({"hooks": [{"name": "agent", "script": "dnf install -y acme-agent"}]}));
    stack.deploy(&described);
    for _generation in 0..2 {
        stack.aws.clear_journal();
        stack.replace(&program).failed_with(&["would lose the imported user data", "Deploy that edit first"]);
        assert_eq!(stack.written(), [""; 0]);
        stack.replace(&described).succeeded();
    }
    stack.deploy(&program);
    stack.replace(&program).succeeded();
    assert_eq!(stack.node().user_data, found);
}

#[test]
fn going_back_to_the_imported_program_rolls_nothing_and_the_edit_then_takes_effect() {
    for name in ["pulumi-al2023", "terraform", "cluster-api"] {
        for stores_the_baseline in [false, true] {
            let (mut stack, _) = imported(name);
            let (program, found) = (printed(&stack), stack.node().user_data);
            let hooked = with(&program, hook());
            assert_eq!(stack.deploy(&hooked).op, Op::Same, "{name}");
            if stores_the_baseline {
                stack.refresh().succeeded();
                stack.deploy(&with(&hooked, json!({"labels": {"a": "b"}})));
            }
            let warnings = stack.preview(&program).succeeded().warnings;
            assert_mentions(&warnings, &["hooks: is removed, but the imported user data stays"]);
            assert_undisturbed(&mut stack, &program, &found);

            assert_mentions(&stack.deploy(&hooked).warnings, &["hooks: replaces the imported user data"]);
            assert_mentions(&stack.node().user_data.unwrap(), &["agent"]);
            stack.deploy(&program);
            assert_eq!(stack.node().user_data, found, "{name}");
        }
    }
}

#[test]
fn the_inputs_that_do_describe_it_can_stay() {
    let (mut stack, peer) = imported("pulumi-al2023");
    let (program, found) = (peer.arguments.unwrap(), stack.node().user_data);
    stack.deploy(&with(&program, hook()));
    assert_undisturbed(&mut stack, &program, &found);
    stack.replace(&with(&program, json!({"nodeGroupName": null}))).succeeded();
    assert_eq!(stack.node().user_data, found);
}

#[test]
fn it_outlasts_a_correction_that_comes_with_or_after_a_roll_or_a_replacement() {
    for edit in [json!({"diskSize": 99}), json!({"nodeRoleArn": "arn:aws:iam::123456789012:role/other"})] {
        for comes_after in [false, true] {
            let (mut stack, _) = imported("pulumi-al2023");
            let (program, found) = (printed(&stack), stack.node().user_data);
            stack.deploy(&with(&program, hook()));
            let edited = with(&program, edit.clone());
            if comes_after {
                stack.deploy(&with(&edited, hook()));
            }
            stack.deploy(&edited);
            assert_eq!(stack.node().user_data, found, "{edit}");
            stack.assert_settled(&edited);
        }
    }
}

#[test]
fn taints_that_it_holds_can_be_named_later() {
    let (mut stack, _) = imported("pulumi-al2023");
    let (program, found) = (printed(&stack), stack.node().user_data);
    assert!(program["taints"].is_array());
    stack.deploy(&with(&program, json!({"taints": null})));
    assert_undisturbed(&mut stack, &program, &found);
}

#[test]
fn a_system_that_was_taken_on_trust_can_be_taken_back() {
    let (mut stack, _) = imported("pulumi-own-image");
    let (program, found) = (printed(&stack), stack.node().user_data);
    stack.deploy(&with(&with(&program, hook()), json!({"operatingSystem": "AL2023"})));
    assert_undisturbed(&mut stack, &program, &found);
}

#[test]
fn an_unknown_that_may_replace_it_says_so() {
    let (mut stack, _) = imported("pulumi-al2023");
    let program = printed(&stack);
    stack.deploy(&program);
    let preview = stack.preview(&with(&program, json!({"kubeletExtraArgs": UNKNOWN}))).succeeded();
    assert_mentions(&preview.warnings, &["kubeletExtraArgs: may replace the imported user data"]);
}
