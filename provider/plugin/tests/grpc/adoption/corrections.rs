//! A first program that did not describe the imported user data can be put right without losing that.

use serde_json::{Value as Json, json};

use super::{imported, printed};
use crate::harness::{Op, Stack, UNKNOWN, assert_mentions, with};

fn hook() -> Json {
    json!({"hooks": [{"name": "agent", "script": "echo hello"}]})
}

#[track_caller]
fn assert_undisturbed(stack: &mut Stack, program: &Json, user_data: &Option<String>) {
    let warnings = stack.deploy(program).warnings;
    assert!(!warnings.contains("rolls") && !warnings.contains("replaces"), "{warnings}");
    assert_eq!((stack.group().rolls, &stack.node().user_data), (0, user_data));
    stack.assert_settled(program);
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
