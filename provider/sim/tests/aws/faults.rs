//! Injected faults, and what the journal says of them.

use std::thread;
use std::time::Duration;

use eksnodes_sim::{Effect, Fault, Outcome, Service};
use serde_json::{Value, json};

use crate::client::{Aws, GROUP, IRE};

#[test]
fn a_fault_skips_then_strikes_then_is_spent() {
    let aws = Aws::start();
    aws.inject(Fault::on("eks:DescribeCluster", Effect::error("ServerException")).skip(1).times(2));
    assert_eq!([(); 4].map(|()| aws.get("/clusters/demo").status), [200, 500, 500, 200]);
    assert_eq!(aws.journal()[1].error_code(), Some("ServerException"));
}

#[test]
fn the_nth_write_counts_neither_reads_nor_outsiders() {
    let aws = Aws::start();
    aws.inject(Fault::on_write(2, Effect::AccessDenied));
    let template = json!({ "LaunchTemplateName": "theirs", "LaunchTemplateData": { "KeyName": "ops" } });
    aws.call(Service::Ec2, "CreateLaunchTemplate", template).unwrap();
    aws.get("/clusters/demo").ok();
    assert_eq!(aws.create(json!({}), json!({ "KeyName": "ops" })).code, "AccessDeniedException");

    assert!(aws.node_groups().is_empty());
    let writes: Vec<_> = aws.writes().iter().map(|call| (call.iam_action(), call.took_effect())).collect();
    assert_eq!(writes, [("ec2:CreateLaunchTemplate".into(), true), ("eks:CreateNodegroup".into(), false)]);
}

#[test]
fn each_service_refuses_in_its_own_words() {
    let aws = Aws::start();
    let rows = [
        (
            Effect::Throttle,
            ["TooManyRequestsException", "RequestLimitExceeded", "Throttling", "ThrottlingException"],
        ),
        (Effect::ThrottleAsBadRequest, [IRE, "RequestLimitExceeded", "Throttling", "ThrottlingException"]),
        (
            Effect::AccessDenied,
            ["AccessDeniedException", "UnauthorizedOperation", "AccessDenied", "AccessDeniedException"],
        ),
        (
            Effect::ExpiredCredentials,
            ["ExpiredTokenException", "RequestExpired", "ExpiredToken", "ExpiredTokenException"],
        ),
    ];
    for (effect, codes) in rows {
        aws.inject(Fault::on_any(effect).always());
        let replies = [
            aws.get("/clusters/demo"),
            aws.ec2("DescribeVpcs", json!({})),
            aws.query("autoscaling", "DescribeAutoScalingGroups", json!({})),
            aws.ssm("GetParameter", json!({ "Name": "/x" })),
        ];
        assert_eq!(replies.map(|reply| reply.code), codes);
        aws.clear_faults();
    }
    aws.get("/clusters/demo").ok();
}

#[test]
fn a_lost_reply_follows_a_call_that_took_effect() {
    let aws = Aws::start();
    aws.inject(Fault::on("CreateNodegroup", Effect::LoseReply));
    assert_eq!(aws.create(json!({}), Value::Null).code, "no reply");
    assert_eq!((aws.node_groups().len(), &aws.journal()[0].outcome), (1, &Outcome::ReplyLost));
}

#[test]
fn a_stall_comes_before_or_after_the_effect_and_ends_on_release() {
    for (effect, groups_meanwhile) in [(Effect::Stall, 0), (Effect::StallReply, 1), (Effect::StallBody, 1)] {
        let aws = Aws::start();
        aws.inject(Fault::on_write(1, effect));
        thread::scope(|scope| {
            let caller = scope.spawn(|| aws.create(json!({}), Value::Null));
            assert!(aws.wait_for_stall(Duration::from_secs(30)));
            let groups = aws.node_groups().len();
            aws.get("/clusters/demo").ok();
            aws.release_stalls();
            caller.join().unwrap().ok();
            assert_eq!(groups, groups_meanwhile);
        });
        assert_eq!((aws.node_groups().len(), &aws.journal()[0].outcome), (1, &Outcome::Ok));
    }
}

#[test]
fn the_nth_read_counts_no_writes() {
    let aws = Aws::start();
    aws.inject(Fault::on_read(2, Effect::AccessDenied));
    aws.create(json!({}), Value::Null).ok();
    assert_eq!([(); 3].map(|()| aws.get(GROUP).status), [200, 403, 200]);
}

#[test]
fn half_a_reply_comes_with_either_length() {
    let aws = Aws::start();
    let whole = aws.ec2("DescribeVpcs", json!({})).ok().body;
    aws.inject(Fault::on_any(Effect::CutShort));
    assert_eq!(aws.ec2("DescribeVpcs", json!({})).ok().body, whole[..whole.len() / 2]);

    aws.inject(Fault::on_any(Effect::CutOff));
    let reply = aws.create(json!({}), Value::Null);
    assert_eq!((reply.status, reply.code.as_str()), (200, "broken reply"));
    assert_eq!((aws.node_groups().len(), &aws.writes()[0].outcome), (1, &Outcome::ReplyLost));
}

#[test]
fn a_group_or_an_update_can_be_described_in_new_words() {
    let aws = Aws::start();
    aws.create(json!({ "taints": [{ "key": "a", "effect": "NO_SCHEDULE" }] }), Value::Null).ok();
    aws.settle();
    aws.reword("demo", "workers", "/status", "SCALING").unwrap();
    aws.reword("demo", "workers", "/taints/0/effect", "NO_ADMIT").unwrap();
    let group = aws.get(GROUP).json()["nodegroup"].take();
    assert_eq!([&group["status"], &group["taints"][0]["effect"]], ["SCALING", "NO_ADMIT"]);

    aws.inject(Fault::on("UpdateNodegroupVersion", Effect::reword("/update/status", "Queued")));
    assert_eq!(aws.post(&format!("{GROUP}/update-version"), json!({})).json()["update"]["status"], "Queued");
    aws.clear_faults();
    assert_eq!(aws.get(GROUP).json()["nodegroup"]["status"], "UPDATING");
}
