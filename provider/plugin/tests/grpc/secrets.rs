//! Secrets stay secret in state, diffs, messages and errors.

use eksnodes_sim::Operation;
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, by_hand, secret};

/// What Pulumi would store or show in the clear.
pub fn in_the_clear(json: &Json) -> String {
    match json {
        Json::Object(entries) if entries.contains_key("4dabf18193072939515e22adb298388d") => String::new(),
        Json::Object(entries) => {
            entries.iter().map(|(key, value)| format!("{key} {} ", in_the_clear(value))).collect()
        }
        Json::Array(items) => items.iter().map(in_the_clear).collect(),
        scalar => scalar.to_string(),
    }
}

fn assert_hidden(stack: &Stack) {
    let stored = stack.resource.as_ref().unwrap();
    let clear = in_the_clear(&stored.inputs) + &in_the_clear(&stored.outputs);
    assert!(!clear.contains("hunter"), "{clear}");
}

#[test]
fn nested_secrets_reach_aws_and_stay_marked_through_every_operation() {
    let inputs = |version: &str| {
        json!({
            "version": version, "labels": {"plain": "a", "token": secret("hunter2")},
            "tags": secret(json!({"hunter3": "hunter4"})),
            "taints": [{"key": "k", "value": secret("hunter5"), "effect": "NO_SCHEDULE"}],
        })
    };
    let mut stack = Stack::deployed(&inputs("1.32"));
    assert_eq!(stack.node().labels["token"], "hunter2");
    assert_eq!(stack.output("labels"), &inputs("1.32")["labels"]);
    assert_hidden(&stack);
    stack.assert_settled(&inputs("1.32"));

    let drift = json!({
        "labels": {"addOrUpdateLabels": {"token": "hunter6"}},
        "taints": {"addOrUpdateTaints": [{"key": "k", "value": "hunter7", "effect": "NO_SCHEDULE"}]},
    });
    by_hand(&stack, "UpdateNodegroupConfig", drift);
    assert_eq!(stack.refresh().op, Op::Update);
    assert_hidden(&stack);

    stack.aws.fail_next(Operation::VersionUpdate, "PodEvictionFailure");
    stack.up(&inputs("1.33")).failed_with(&["PodEvictionFailure"]);
    assert_hidden(&stack);
}

#[test]
fn problems_and_previews_do_not_quote_them() {
    let mut stack = Stack::deployed(&json!({"enableIMDSv2": true, "diskSize": secret(77)}));
    let preview = stack.preview(
        &json!({"enableIMDSv2": true, "diskSize": secret(88), "tags": secret(json!({"hunter": "1"}))}),
    );
    assert_mentions(&preview.warnings, &["diskSize changes from [secret] to [secret]"]);
    assert_eq!(preview.diff.detailed_diff.keys().collect::<Vec<_>>(), ["diskSize", "tags"]);

    let bad = json!({"labels": {"a": secret("hunter 2")}, "capacityType": secret("hunter3")});
    let error = stack.preview(&bad).failed_with(&["labels.a: ", "capacityType: "]).error.unwrap();
    assert!(!error.contains("hunter"), "{error}");
}

#[test]
fn an_error_from_aws_does_not_quote_them() {
    let error = Stack::new()
        .up(&json!({"nodeRoleArn": secret("arn:aws:iam::999999999999:role/hunter")}))
        .failed_with(&["eks:CreateNodegroup", "[secret]"]);
    assert!(!error.error.unwrap().contains("hunter"));
}

#[test]
fn outputs_that_follow_from_a_secret_are_secret() {
    let mut stack = Stack::new();
    let preview = stack.deploy(&json!({"nodeGroupNamePrefix": secret("hunter-")}));
    assert_mentions(&preview.warnings, &["part of the resource's id"]);
    assert_hidden(&stack);
    assert_eq!(stack.output("status"), "ACTIVE");
}

#[test]
fn a_change_of_secrecy_alone_marks_the_outputs_without_a_call() {
    let mut stack = Stack::deployed(&json!({"labels": {"token": "hunter2"}}));
    assert_eq!(stack.deploy(&json!({"labels": {"token": secret("hunter2")}})).op, Op::Update);
    assert_hidden(&stack);
    assert_eq!(stack.aws.journal().len(), 0);
}

#[test]
fn secret_default_tags_stay_secret() {
    let mut stack = Stack::new();
    stack.config = json!({"defaultTags": secret(r#"{"token": "hunter2"}"#)});
    stack.deploy(&json!({}));
    assert_eq!(stack.group().tags["token"], "hunter2");
    stack.refresh().succeeded();
    assert_hidden(&stack);
}

#[test]
fn the_preview_of_a_replacement_does_not_quote_the_old_secret() {
    let role = |name: &str| json!({"nodeRoleArn": secret(format!("arn:aws:iam::123456789012:role/{name}"))});
    let warnings = Stack::deployed(&role("hunter-old")).preview(&role("hunter-new")).succeeded().warnings;
    assert_mentions(&warnings, &["nodeRoleArn changes from [secret] to [secret]"]);
}
