//! The quota, the rate limit and the latency.

use std::num::NonZeroU32;
use std::time::Duration;

use eksnodes_sim::Options;
use serde_json::{Value, json};

use crate::client::{Aws, Reply};

#[test]
fn the_quota_of_groups_can_be_raised() {
    let aws = Aws::with(Options { group_quota: 32, ..Options::default() });
    let create = |number| aws.create(json!({ "nodegroupName": format!("group-{number}") }), Value::Null);
    let refusal = (0..40).map(create).find(|reply| reply.code != "ok").unwrap();
    assert_eq!((aws.node_groups().len(), &*refusal.code), (32, "ResourceLimitExceededException"));
}

#[test]
fn each_service_throttles_in_its_own_words_over_the_rate_limit() {
    let aws = Aws::with(Options { calls_per_second: NonZeroU32::new(1), ..Options::default() });
    let first_refusal = |call: &dyn Fn() -> Reply| {
        let reply = (0..1000).map(|_| call()).find(|reply| reply.code != "ok").unwrap();
        format!("{} {}", reply.status, reply.code)
    };
    aws.get("/clusters/demo").ok();
    assert_eq!(
        [
            first_refusal(&|| aws.get("/clusters/demo")),
            first_refusal(&|| aws.ec2("DescribeVpcs", json!({}))),
            first_refusal(&|| aws.query("autoscaling", "DescribeAutoScalingGroups", json!({}))),
            first_refusal(&|| aws.ssm("GetParameters", json!({ "Names": ["/x"] }))),
            first_refusal(&|| aws.query("sts", "GetCallerIdentity", json!({}))),
        ],
        [
            "429 TooManyRequestsException",
            "503 RequestLimitExceeded",
            "400 Throttling",
            "400 ThrottlingException",
            "400 Throttling"
        ]
    );
}

#[test]
fn latency_holds_the_answer_back() {
    let aws = Aws::with(Options { latency: Duration::from_secs(3600), ..Options::default() });
    let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(Duration::from_millis(200)));
    let request = config.build().new_agent().get(format!("{}/clusters/demo", aws.endpoint()));
    let answer = request.header("authorization", "Credential=key/20260101/us-west-2/eks/aws4_request").call();
    assert!(matches!(answer, Err(ureq::Error::Timeout(_))), "{answer:?}");
}
