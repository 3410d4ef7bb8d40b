//! Secrets stay secret in state, diffs, messages and errors.

use eksnodes_sim::{Effect, Fault, Operation, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, assert_mentions, by_hand, required, secret, with};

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

#[test]
fn what_a_failed_update_wrote_stays_secret_until_it_is_gone() {
    let before = json!({"version": "1.32", "labels": {"known": "plain"}, "tags": {"known": "plain"}});
    let edited = json!({
        "version": "1.33", "labels": {"known": secret("hunter2"), "new": secret("hunter3")},
        "tags": secret(json!({"known": "hunter4", "hunter5": "x"})),
    });
    let mut stack = Stack::deployed(&before);
    stack.aws.inject(Fault::on("UpdateNodegroupVersion", Effect::AccessDenied).times(2));
    for _ in 0..2 {
        stack.up(&edited).failed_with(&["start the roll"]);
        assert_eq!(stack.group().labels["new"], "hunter3");
        for _ in 0..2 {
            assert_hidden(&stack);
            stack.refresh().succeeded();
        }
    }
    stack.deploy(&before);
    assert_hidden(&stack);
    assert_eq!(stack.output("nodeLabels")["known"], "plain");
    assert!(stack.output("__state").is_string());
}

#[test]
fn an_update_that_fails_before_it_removes_a_secret_leaves_it_secret() {
    let mut stack = Stack::deployed(&json!({"labels": {"token": secret("hunter2")}}));
    stack.aws.inject(Fault::on("UpdateNodegroupConfig", Effect::AccessDenied));
    stack.up(&json!({"tags": {"a": "b"}})).failed_with(&["UpdateNodegroupConfig"]);
    assert_hidden(&stack);
}

#[test]
fn a_failed_update_of_the_last_release_keeps_its_secrets_too() {
    let before = json!({"version": "1.32", "labels": {"token": "plain"}});
    let mut stack = Stack::deployed(&before);
    stack.aws.inject(Fault::on("UpdateNodegroupVersion", Effect::AccessDenied));
    stack.up(&json!({"version": "1.33", "labels": {"token": secret("hunter2")}})).failed_with(&["roll"]);
    let mut state: Json = stack.output("__state")["value"].as_str().unwrap().parse().unwrap();
    state.as_object_mut().unwrap().remove("secrets").unwrap();
    stack.resource.as_mut().unwrap().outputs["__state"] = secret(state.to_string());
    for _ in 0..2 {
        stack.refresh().succeeded();
        assert_hidden(&stack);
    }
}

#[test]
fn a_label_from_a_secret_bootstrap_input_is_secret() {
    let config = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  kubelet:\n    flags: [--node-labels=a=hunter2]\n";
    for inputs in [
        json!({"nodeadmExtraOptions": [{"contentType": "application/node.eks.aws", "content": secret(config)}]}),
        json!({"kubeletExtraArgs": secret("--node-labels=a=hunter2")}),
    ] {
        let mut stack = Stack::deployed(&inputs);
        assert_eq!(stack.output("nodeLabels")["value"]["a"], "hunter2");
        stack.aws.inject(Fault::on("UpdateNodegroupVersion", Effect::AccessDenied));
        stack.up(&json!({})).failed_with(&["start the roll"]);
        assert_hidden(&stack);
    }
}

#[test]
fn a_kept_value_stays_secret_without_its_input_and_in_a_successor() {
    let subnet = seed::SUBNETS[0];
    let mut stack = Stack::deployed(
        &json!({"instanceTypes": secret(json!(["m5.large"])), "subnetIds": [secret(subnet)]}),
    );
    let assert_kept_hidden = |stack: &Stack, said: &str| {
        let stored = stack.resource.as_ref().unwrap();
        let clear = in_the_clear(&stored.inputs) + &in_the_clear(&stored.outputs) + said;
        assert!(!clear.contains("m5.large") && !clear.contains(subnet), "{clear}");
    };
    let spot = json!({"capacityType": "SPOT"});
    for (program, op) in [(&json!({}), Op::Same), (&spot, Op::Replace)] {
        let preview = stack.deploy(program);
        assert_eq!((preview.op, stack.node().instance_type), (op, "m5.large".into()));
        assert_kept_hidden(&stack, &preview.warnings);
        stack.refresh().succeeded();
        assert_kept_hidden(&stack, "");
    }
    let warnings = stack.preview(&with(&spot, json!({"instanceTypes": ["m6i.large"]}))).succeeded().warnings;
    assert_mentions(&warnings, &["instanceTypes changes from [secret] to m6i.large"]);
}

#[test]
fn naming_a_live_value_as_a_secret_marks_it_and_naming_it_in_the_clear_unmarks_it() {
    let mut stack = Stack::deployed(&json!({}));
    let version = stack.output("version").clone();
    stack.deploy(&json!({"version": secret(version.clone())}));
    assert_eq!(*stack.output("version"), secret(version.clone()));
    stack.deploy(&json!({"version": version}));
    assert_eq!(*stack.output("version"), version);
    assert!(stack.output("__state").is_string());
}

#[test]
fn an_import_keeps_secret_default_tags_secret() {
    let mut stack = Stack::new();
    stack.config = json!({"defaultTags": secret(r#"{"token": "hunter2"}"#)});
    stack.deploy(&json!({}));
    let id = stack.resource.take().unwrap().id;
    stack.import(&id).succeeded();
    assert_hidden(&stack);
    assert_eq!(stack.deploy(&json!({})).op, Op::Same);
}

#[test]
fn a_key_of_a_secret_map_is_masked_where_a_path_escapes_it() {
    let inputs = json!({"labels": secret(json!({"hunter\"2": "x"}))});
    let error = Stack::new().preview(&inputs).failed_with(&["labels[\"[secret]\"]"]).error.unwrap();
    assert!(!error.contains("hunter"), "{error}");
}

#[test]
fn a_secret_of_one_letter_garbles_nothing() {
    let labels = json!({"labels": {"tier": secret("a")}});
    let warnings = Stack::deployed(&labels).deploy(&with(&labels, json!({"enableIMDSv2": true}))).warnings;
    assert_mentions(&warnings, &["needs a launch template, which EKS cannot add to a group"]);
}

#[test]
fn a_secret_that_the_group_has_kept_stays_one_under_replace() {
    let subnets = json!([seed::SUBNETS[1]]);
    let (plain, secretive) =
        (json!({"subnetIds": subnets}), json!({"subnetIds": secret(subnets), "version": secret("1.32")}));
    for history in [vec![secretive.clone()], vec![with(&plain, json!({"version": "1.32"})), secretive]] {
        let mut stack = Stack::new();
        history.iter().chain([&json!({})]).for_each(|inputs| drop(stack.deploy(inputs)));
        for _ in 0..2 {
            let outcome = stack.replace(&json!({})).succeeded();
            let shown = in_the_clear(&stack.resource.as_ref().unwrap().outputs)
                + &outcome.warnings
                + &outcome.notices;
            assert!(!shown.contains(seed::SUBNETS[1]) && !shown.contains("1.32"), "{shown}");
            assert_eq!(stack.group().subnets, [seed::SUBNETS[1]]);
        }
    }
}

#[test]
fn one_groups_secret_is_masked_in_anothers_messages() {
    let mut stack = Stack::new();
    stack.aws.inject(Fault::on("CreateNodegroup", Effect::error("hunter2Exception")));
    let outcome = stack.run(|stack, outcome| {
        let mut other = stack.clone();
        other.urn += "-other";
        other.check(&json!({}), &with(&required(), json!({"labels": {"a": secret("hunter2")}})))?;
        let inputs = stack.check(&json!({}), &required())?;
        stack.create(inputs, false, outcome)
    });
    outcome.failed_with(&["[secret]Exception"]);
}
