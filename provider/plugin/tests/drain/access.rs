//! Getting into Kubernetes, and the rights that it takes there and in IAM.

use std::net::TcpListener;

use eksnodes_sim::{ApiServer, Effect, Fault, Workload, seed};
use serde_json::json;

use crate::bed::{Bed, best_effort, on_spot, role_in, sized, wait_until, web, while_running};
use crate::grpc::{Plugin, Stack, assert_mentions, with};

/// What the manual of 0.1.0 had users grant.
const RELEASED_ROLE: &str = r#"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: released}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
"#;
/// Kubernetes answers 429 to every request of the group `throttled`.
const JAIL: &str = r#"
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: jail}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: jail}
spec:
  matchingPrecedence: 100
  priorityLevelConfiguration: {name: jail}
  rules:
    - subjects: [{kind: Group, group: {name: throttled}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], clusterScope: true, namespaces: ["*"]}]
"#;

/// With a key of its own, since the API server remembers a token that it has accepted.
fn sign_in(bed: &Bed, stack: &mut Stack, key: &str, groups: &[&str]) {
    stack.config = with(&stack.config, json!({"accessKey": key, "secretKey": seed::SECRET_KEY}));
    bed.set_access_entry(seed::CALLER, groups);
}

pub fn take_the_released_role(bed: &Bed, stack: &mut Stack) {
    bed.apply_yaml(RELEASED_ROLE).and_then(|()| bed.bind("released", "released")).unwrap();
    sign_in(bed, stack, "released", &["released"]);
}

#[track_caller]
fn assert_stops_the_preview(bed: &Bed, stack: &mut Stack, reasons: &[&str]) {
    stack
        .preview(&on_spot(&sized(2)))
        .failed_with(&[reasons, &["cannot be drained", "EKSNODES_DRAIN=Off"]].concat());
    assert_eq!(bed.writes().unwrap(), []);
}

#[test]
fn an_endpoint_that_hangs_stops_the_preview() {
    let (bed, mut stack) = Bed::running(&sized(2), &[]);
    // Connections wait in its queue, and nothing ever answers them.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("https://{}", silent.local_addr().unwrap());
    stack.aws.set_api_server(seed::CLUSTER, ApiServer { endpoint, ..bed.api_server() }).unwrap();

    assert_stops_the_preview(
        &bed,
        &mut stack,
        &["did not answer", "endpointPublicAccess", "kubernetes.proxyUrl"],
    );
}

#[test]
fn no_access_entry_stops_the_preview_and_so_does_one_without_the_role() {
    let (bed, mut stack) = Bed::running(&sized(2), &[]);
    sign_in(&bed, &mut stack, "stranger", &[]);
    bed.remove_access_entry(seed::CALLER);
    assert_stops_the_preview(&bed, &mut stack, &["does not recognise", seed::CALLER, "access entry"]);

    sign_in(&bed, &mut stack, "visitor", &["visitors"]);
    assert_stops_the_preview(&bed, &mut stack, &["does not allow", "ClusterRole"]);
}

#[test]
fn a_bad_certificate_stops_a_replacement_and_under_best_effort_costs_one_warning() {
    let no_certificate = ApiServer::invalid(seed::CLUSTER);
    for (authority, reason) in
        [(no_certificate, "certificate authority"), (ApiServer::default(), "is not signed by")]
    {
        let (bed, mut stack) = Bed::running(&sized(2), &[]);
        let endpoint = bed.api_server().endpoint;
        stack.aws.set_api_server(seed::CLUSTER, ApiServer { endpoint, ..authority }).unwrap();
        assert_stops_the_preview(&bed, &mut stack, &[reason]);

        let warnings = stack.up(&on_spot(&best_effort(&sized(2)))).succeeded().warnings;
        assert_eq!(warnings.matches(reason).count(), 1, "{warnings}");
        assert_eq!(stack.written(), ["CreateNodegroup", "TagResource", "UntagResource", "DeleteNodegroup"]);
        assert_eq!(bed.journal().unwrap(), []);
    }
}

#[test]
fn a_spell_of_401_or_429_as_a_replacement_begins_is_only_a_pause() {
    for status in [401, 429] {
        let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
        bed.apply_yaml(JAIL).unwrap();
        wait_until("the jail is in force", || {
            bed.get("/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/jail").unwrap()["status"]["conditions"]
                .is_array()
        });
        sign_in(&bed, &mut stack, &format!("refused-with-{status}"), &["eksnodes", "throttled"]);
        if status == 401 {
            bed.remove_access_entry(seed::CALLER);
        }

        let relent = |plugin: &Plugin| {
            plugin.await_message("trying again: ");
            bed.set_access_entry(seed::CALLER, &["eksnodes"]);
        };
        let outcome = while_running(&mut stack, |stack| stack.up(&on_spot(&best_effort(&sized(2)))), relent);
        assert_eq!(outcome.succeeded().warnings, "");
        assert!(bed.journal().unwrap().iter().any(|call| call.status == status));
        assert_eq!((bed.harmed(), bed.lowest_ready("shop/web")), (vec![], 2));
    }
}

#[test]
fn the_released_cluster_role_still_drains_and_is_told_what_it_hides_from_the_forecast() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web(), Workload::new("shop/cart", 3)]);
    take_the_released_role(&bed, &mut stack);
    let gap = "The forecast for cluster demo is incomplete. Its daemonsets and persistentvolumes were not checked, since \
               Kubernetes does not let eksnodes list them. Add that to the ClusterRole.\n";

    let gated = with(&on_spot(&sized(2)), json!({"drain": {"failPreviewOn": ["Unavailable"]}}));
    assert_eq!(stack.preview(&gated).failed_with(&["failPreviewOn has Unavailable"]).warnings, gap);
    assert_eq!(stack.up(&on_spot(&sized(2))).succeeded().warnings, gap);
    assert_eq!((bed.harmed(), bed.lowest_ready("shop/web"), bed.lowest_ready("shop/cart")), (vec![], 2, 2));
    bed.assert_unmarked(&stack.aws);
}

#[test]
fn a_preview_needs_only_the_right_to_list() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    bed.apply_yaml(&role_in("docs/how-to/ci.md"))
        .and_then(|()| bed.bind("eksnodes-preview", "listing"))
        .unwrap();
    sign_in(&bed, &mut stack, "reader", &["listing"]);

    for (edit, told) in [(on_spot(&sized(2)), "drains 3 pods"), (sized(1), "drains about ")] {
        let preview = stack.preview(&edit).succeeded();
        assert_eq!(preview.warnings, "");
        assert_mentions(&preview.notices, &[told]);
    }
}

#[test]
fn without_the_right_to_end_an_instance_a_shrink_stops_in_any_mode() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    stack.aws.inject(Fault::on("TerminateInstanceInAutoScalingGroup", Effect::AccessDenied).always());

    stack
        .up(&best_effort(&sized(1)))
        .failed_with(&["autoscaling:TerminateInstanceInAutoScalingGroup", "EKSNODES_DRAIN=Off"]);
    assert_eq!(stack.group().nodes.len(), 2);
    bed.assert_unharmed(&[("shop/web", 2)]);
    bed.assert_open(&stack.aws);
}

#[test]
fn without_the_optional_iam_actions_a_replacement_warns_once_and_still_drains() {
    let (bed, mut stack) = Bed::running(&sized(2), &[web()]);
    for action in ["CreateOrUpdateTags", "DeleteTags", "SuspendProcesses", "ResumeProcesses"] {
        stack.aws.inject(Fault::on(format!("autoscaling:{action}"), Effect::AccessDenied).always());
    }

    let warnings = stack.up(&on_spot(&sized(2))).succeeded().warnings;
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

    assert_mentions(&stack.preview(&on_spot(&sized(2))).succeeded().notices, &["drains 3 pods"]);
    let calls = bed.journal().unwrap();
    assert!(calls.iter().all(|call| call.user.contains(":assumed-role/drainer/")), "{calls:#?}");
}
