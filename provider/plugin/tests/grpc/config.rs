//! The provider's configuration.

use eksnodes_rpc::pb::{self, diff_response::DiffChanges};
use eksnodes_sim::{Effect, Fault, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, UNKNOWN, assert_mentions, decode, encode, with};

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
