//! The provider's configuration.

use std::sync::Arc;

use eksnodes_rpc::pb::{self, diff_response::DiffChanges};
use eksnodes_sim::{Effect, Fault, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Plugin, Stack, UNKNOWN, assert_mentions, decode, encode, secret, with};

/// A stack whose plugin finds nothing in its environment but `variables`.
fn bare_stack(config: Json, variables: Vec<(&'static str, String)>) -> Stack {
    let mut stack = Stack::new();
    stack.plugin = Arc::new(Plugin::start_with(variables));
    stack.config = with(&json!({"endpointUrl": stack.aws.endpoint()}), config);
    stack
}

fn signers(stack: &Stack) -> Vec<String> {
    let mut keys: Vec<String> = stack.aws.journal().into_iter().map(|call| call.access_key).collect();
    keys.dedup();
    keys
}

#[test]
fn region_keys_and_endpoint_are_enough() {
    let config = json!({"region": seed::REGION, "accessKey": secret("configured"), "secretKey": secret("s"), "token": "t"});
    let mut stack = bare_stack(config, vec![]);
    stack.deploy(&json!({}));
    assert_eq!(signers(&stack), ["configured"]);
}

#[test]
fn a_named_profile_wins_over_keys_in_the_environment() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let profile =
        "[profile prod]\nregion = us-west-2\naws_access_key_id = from-profile\naws_secret_access_key = s\n";
    std::fs::write(&file, profile).unwrap();
    let variables = vec![
        ("AWS_CONFIG_FILE", file.path().display().to_string()),
        ("AWS_ACCESS_KEY_ID", "from-environment".into()),
        ("AWS_SECRET_ACCESS_KEY", "s".into()),
    ];
    let mut stack = bare_stack(json!({"profile": "prod"}), variables);
    stack.deploy(&json!({}));
    assert_eq!(signers(&stack), ["from-profile"]);
}

#[test]
fn a_role_is_assumed_once_a_run() {
    let mut stack = Stack::new();
    let role = json!({"roleArn": "arn:aws:iam::123456789012:role/deployer", "sessionName": "ci", "externalId": 12345});
    stack.config = json!({"assumeRole": role.to_string()});
    stack.up(&json!({"enableIMDSv2": true})).succeeded();
    let request = stack.request("AssumeRole");
    assert_eq!([&request["RoleSessionName"], &request["ExternalId"]], ["ci", "12345"]);
    assert!(matches!(&signers(&stack)[..], [base, assumed] if base == seed::ACCESS_KEY && assumed != base));
}

#[test]
fn a_missing_region_says_how_to_set_one() {
    bare_stack(json!({}), vec![])
        .preview(&json!({}))
        .failed_with(&["no AWS region is set", "eksnodes:region"]);
}

#[test]
fn throttling_of_either_kind_is_retried_up_to_max_retries() {
    for effect in [Effect::Throttle, Effect::ThrottleAsBadRequest] {
        let mut stack = Stack::new();
        stack.config = json!({"maxRetries": "1"});
        stack.aws.inject(Fault::on("CreateNodegroup", effect).times(3));
        stack.up(&json!({})).failed_with(&["raise maxRetries"]);
        assert_eq!(stack.aws.calls("CreateNodegroup").len(), 2);
        stack.up(&json!({})).succeeded();
    }
}

#[test]
fn default_tags_lie_under_the_groups_own_and_change_in_place() {
    let mut stack = Stack::new();
    let inputs = json!({"tags": {"team": "own"}, "enableIMDSv2": true});
    stack.config = json!({"defaultTags": r#"{"team": "default", "env": "test", "cost": 42}"#});
    stack.deploy(&inputs);
    let tags = |stack: &Stack| {
        ["team", "env", "cost"].map(|key| stack.group().tags.get(key).cloned().unwrap_or_default())
    };
    assert_eq!(tags(&stack), ["own", "test", "42"]);
    stack.assert_settled(&inputs);

    stack.config = json!({"defaultTags": {"env": "prod"}});
    assert_eq!(stack.deploy(&inputs).op, Op::Update);
    assert_eq!((tags(&stack), stack.group().rolls), (["own", "prod", ""].map(String::from), 0));
    assert_eq!(stack.aws.launch_templates()[0].tags["env"], "prod");
}

#[test]
fn check_config_reports_every_problem_and_returns_its_input() {
    let news = json!({
        "version": "0.1.0", "regoin": "x", "accessKey": "a", "maxRetries": "many", "endpointUrl": "localhost",
        "maxDisruption": "Rol", "defaultTags": r#"{"aws:x": "y"}"#, "profile": UNKNOWN,
    });
    let request = pb::CheckRequest { news: encode(&news), ..Default::default() };
    let checked = Stack::new().plugin.call(async |client| client.check_config(request).await).unwrap();
    assert_eq!(decode(checked.inputs), news);
    let reasons: Vec<String> = checked.failures.into_iter().map(|failure| failure.reason).collect();
    assert_eq!(reasons.len(), 6, "{reasons:#?}");
    assert_mentions(
        &reasons.concat(),
        &["Did you mean region?", "without secretKey", "Did you mean Roll?", "reserved"],
    );
}

#[test]
fn drain_and_kubernetes_are_checked_in_their_json_form() {
    let stack = Stack::new();
    let reasons = |drain: Json, kubernetes: Json| {
        let news = json!({"drain": drain.to_string(), "kubernetes": kubernetes.to_string()});
        let request = pb::CheckRequest { news: encode(&news), ..Default::default() };
        let checked = stack.plugin.call(async |client| client.check_config(request).await).unwrap();
        String::from_iter(checked.failures.into_iter().map(|it| format!("{} {}\n", it.property, it.reason)))
    };
    let kubernetes = json!({"roleArn": seed::NODE_ROLE, "proxyUrl": "http://127.0.0.1:3128"});
    for seconds in [json!(90), json!("90")] {
        assert_eq!(
            reasons(json!({"mode": "required", "stallTimeoutSeconds": seconds}), kubernetes.clone()),
            ""
        );
    }
    assert_mentions(
        &reasons(
            json!({"mode": "Requird", "stallTimeoutSeconds": 0}),
            json!({"roleArn": 7, "proxyUrl": "proxy:3128"}),
        ),
        &["Did you mean Required?", "from 1 to 86400", "kubernetes.roleArn", "kubernetes.proxyUrl"],
    );
}

#[test]
fn only_a_move_between_known_regions_replaces_the_provider() {
    let stack = Stack::new();
    let diff = |olds: Json, news: Json| {
        let request = pb::DiffRequest {
            olds: encode(&olds),
            old_inputs: encode(&olds),
            news: encode(&news),
            ..Default::default()
        };
        let diff = stack.plugin.call(async |client| client.diff_config(request).await).unwrap();
        (diff.changes() == DiffChanges::DiffSome, !diff.replaces.is_empty())
    };
    let west = json!({"region": "us-west-2"});
    assert_eq!(diff(west.clone(), json!({"region": "eu-west-1"})), (true, true));
    assert_eq!(diff(json!({"maxRetries": "3"}), json!({"maxRetries": 3})), (false, false));
    for news in [
        json!({}),
        json!({"region": UNKNOWN}),
        with(&west, json!({"version": "9.0.0"})),
        with(
            &west,
            json!({"profile": "other", "accessKey": "a", "secretKey": "b", "defaultTags": "{\"a\":\"b\"}"}),
        ),
    ] {
        assert_eq!(diff(west.clone(), news.clone()), (true, false), "{news}");
    }
    assert_eq!(diff(json!({}), west), (true, false));
}
