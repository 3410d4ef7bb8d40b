//! Getting into Kubernetes, and doing without it. The default mode breaks no program that worked before.

use std::net::TcpListener;

use eksnodes_sim::{ApiServer, Effect, Fault, seed};
use serde_json::{Value as Json, json};

use crate::bed::{Bed, on_spot, sized, web};
use crate::grpc::{Stack, assert_mentions, with};

const UNDRAINED: &str = "cannot be drained";

fn by_default(nodes: u32) -> Json {
    with(&sized(nodes), json!({"drain": null}))
}

/// A replacement warns once and is what it was without drains. Under `Required` it writes nothing.
#[track_caller]
fn assert_does_without(bed: &Bed, stack: &mut Stack, reasons: &[&str]) {
    stack.preview(&on_spot(&sized(2))).failed_with(&[reasons, &["Required", "EKSNODES_DRAIN"]].concat());

    let warnings = stack.up(&on_spot(&by_default(2))).succeeded().warnings;
    assert_eq!((warnings.lines().count(), warnings.matches(UNDRAINED).count()), (1, 1), "{warnings}");
    assert_mentions(&warnings, reasons);
    assert_eq!(stack.written(), ["CreateNodegroup", "UntagResource", "DeleteNodegroup"]);
    assert_eq!(bed.writes().unwrap(), []);
}

#[test]
fn an_endpoint_that_hangs_costs_one_warning() {
    let (bed, mut stack) = Bed::running(&by_default(2), &[]);
    // Connections wait in its queue, and nothing ever answers them.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("https://{}", silent.local_addr().unwrap());
    stack.aws.set_api_server(seed::CLUSTER, ApiServer { endpoint, ..bed.api_server() }).unwrap();

    assert_does_without(&bed, &mut stack, &["did not answer", "endpointPublicAccess", "kubernetes.proxyUrl"]);
}

#[test]
fn no_access_entry_costs_one_warning() {
    let (bed, mut stack) = Bed::running(&by_default(2), &[]);
    // Another key, since the API server remembers a token that it has accepted.
    stack.config = with(&stack.config, json!({"accessKey": "stranger", "secretKey": seed::SECRET_KEY}));
    bed.remove_access_entry(seed::CALLER);

    assert_does_without(&bed, &mut stack, &["does not recognise", seed::CALLER, "access entry"]);
}

#[test]
fn an_access_entry_without_the_role_costs_one_warning() {
    let (bed, mut stack) = Bed::running(&by_default(2), &[]);
    stack.config = with(&stack.config, json!({"accessKey": "visitor", "secretKey": seed::SECRET_KEY}));
    bed.set_access_entry(seed::CALLER, &["visitors"]);

    assert_does_without(&bed, &mut stack, &["does not allow", "ClusterRole"]);
}

#[test]
fn a_bad_certificate_costs_one_warning() {
    let endpoint = |bed: &Bed| bed.api_server().endpoint;
    let no_certificate = ApiServer::invalid(seed::CLUSTER);
    for (authority, reason) in
        [(no_certificate, "certificate authority"), (ApiServer::default(), "is not signed by")]
    {
        let (bed, mut stack) = Bed::running(&by_default(2), &[]);
        stack.aws.set_api_server(seed::CLUSTER, ApiServer { endpoint: endpoint(&bed), ..authority }).unwrap();

        assert_does_without(&bed, &mut stack, &[reason]);
        assert_eq!(bed.journal().unwrap(), []);
    }
}

#[test]
fn under_the_old_iam_policy_a_shrink_warns_once_and_goes_through_eks() {
    let (bed, mut stack) = Bed::running(&by_default(2), &[web()]);
    stack.aws.inject(Fault::on("TerminateInstanceInAutoScalingGroup", Effect::AccessDenied).always());

    let warnings = stack.up(&by_default(1)).succeeded().warnings;
    assert_eq!(warnings.lines().count(), 1, "{warnings}");
    assert_mentions(&warnings, &["autoscaling:TerminateInstanceInAutoScalingGroup"]);
    assert_eq!(stack.group().nodes.len(), 1);
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn without_the_optional_iam_actions_a_replacement_warns_once_and_still_drains() {
    let (bed, mut stack) = Bed::running(&by_default(2), &[web()]);
    for action in ["CreateOrUpdateTags", "DeleteTags", "SuspendProcesses", "ResumeProcesses"] {
        stack.aws.inject(Fault::on(format!("autoscaling:{action}"), Effect::AccessDenied).always());
    }

    let warnings = stack.up(&on_spot(&by_default(2))).succeeded().warnings;
    assert_eq!(warnings.lines().count(), 1, "{warnings}");
    assert_mentions(&warnings, &["an autoscaler may grow the group"]);
    bed.assert_unharmed(&[("shop/web", 2)]);
}

#[test]
fn the_provider_signs_in_as_the_role_that_it_is_given() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    let role = format!("arn:aws:iam::{}:role/drainer", seed::ACCOUNT);
    bed.set_access_entry(&role, &["eksnodes"]);
    stack.config = with(&stack.config, json!({"kubernetes": {"roleArn": role}}));

    assert_mentions(&stack.preview(&on_spot(&sized(2))).succeeded().warnings, &["drains 3 pods"]);
    let calls = bed.journal().unwrap();
    assert!(calls.iter().all(|call| call.user.contains(":assumed-role/drainer/")), "{calls:#?}");
}
