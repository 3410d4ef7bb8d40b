//! The functions, as far as they need no Kubernetes.

use eksnodes_sim::seed;
use serde_json::json;

use crate::harness::{Stack, secret, with};

#[test]
fn an_image_is_the_newest_or_that_of_the_release() {
    let mut stack = Stack::new();
    for ami_type in ["AL2023_ARM_64_NVIDIA", "BOTTLEROCKET_x86_64", "WINDOWS_CORE_2022_x86_64"] {
        let releases = stack.aws.releases(ami_type, "1.33");
        let query = json!({"amiType": ami_type, "version": "1.33"});
        let pinned = with(&query, json!({"releaseVersion": releases[0].version}));
        for (query, release) in [(query, releases.last().unwrap()), (pinned, &releases[0])] {
            let outcome = stack.invoke("getNodeImage", &query);
            if ami_type.starts_with("WINDOWS") && query["releaseVersion"].is_string() {
                outcome.failed_with(&["releaseVersion: ", "only the newest Windows image"]);
            } else {
                assert_eq!(
                    outcome.outputs,
                    json!({"imageId": release.image_id, "releaseVersion": release.version})
                );
            }
        }
    }
}

#[test]
fn instance_types_are_of_one_shape_and_in_a_stable_order() {
    let mut stack = Stack::new();
    let size = |vcpus, gib, more| with(&json!({"vcpus": vcpus, "memoryGib": gib}), more);
    for (query, expected) in [
        (size(2, 8, json!({})), "m5.large m5a.large m6a.large m6i.large m7i.large"),
        (size(2, 8, json!({"families": ["m7i", "t", "m5"]})), "m7i.large t3.large m5.large"),
        (size(2, 8, json!({"architecture": "ARM64"})), "m6g.large m7g.large"),
        (size(4, 16, json!({"families": []})), "m5.xlarge m5a.xlarge m6i.xlarge"),
        (size(4, 16, json!({"gpus": 1})), "g4dn.xlarge g5.xlarge"),
        (size(4, 16, json!({"families": ["inf"]})), "inf2.xlarge"),
        (
            size(2, 4, json!({"architecture": "arm64", "families": ["a1", "c"], "zones": seed::ZONES[..2]})),
            "a1.large c7g.large",
        ),
        (
            size(2, 4, json!({"architecture": "arm64", "families": ["a1", "c"], "zones": seed::ZONES})),
            "c7g.large",
        ),
    ] {
        let found = stack.invoke("getInstanceTypes", &query).succeeded().outputs;
        assert_eq!(found["instanceTypes"], json!(Vec::from_iter(expected.split(' '))), "{query}");
        let inputs = crate::harness::with(&found, json!({"operatingSystem": "Bottlerocket"}));
        assert_eq!(stack.preview(&inputs).succeeded().warnings, "");
    }
}

#[test]
fn bad_arguments_and_empty_results_are_errors() {
    let mut stack = Stack::new();
    let image = |more| with(&json!({"amiType": "AL2_x86_64", "version": "1.32"}), more);
    for (function, arguments, message) in [
        ("getNodeImage", image(json!({"version": 1.3})), "version: is a number"),
        ("getNodeImage", image(json!({"version": "1.33"})), "EKS has no AL2_x86_64 for Kubernetes 1.33"),
        ("getNodeImage", image(json!({"releaseVersion": "../x"})), "is not a release of AL2"),
        ("getNodeImage", image(json!({"releaseVersion": "1.32.1-20200101"})), "AWS publishes no such"),
        ("getInstanceTypes", json!({"vcpu": 2}), "Did you mean vcpus?"),
        ("getInstanceTypes", json!({"vcpus": 3, "memoryGib": 8}), "no instance type with 3 vCPUs and 8 GiB"),
        (
            "getInstanceTypes",
            json!({"vcpus": 2, "memoryGib": 8, "zones": ["nowhere"]}),
            "zones: do not all offer m5.large",
        ),
        (
            "getInstanceTypes",
            json!({"vcpus": 2, "memoryGib": 8, "families": ["m6i", "m5.large"]}),
            "families: has m5.large",
        ),
        ("getNothing", json!({}), "has no function"),
    ] {
        stack.invoke(function, &arguments).failed_with(&[message]);
    }
}

#[test]
fn a_secret_argument_makes_the_result_secret() {
    let found = Stack::new().invoke("getInstanceTypes", &json!({"vcpus": secret(16), "memoryGib": 64}));
    assert_eq!(found.outputs["instanceTypes"], secret(json!(["m5.4xlarge"])));
}

#[test]
fn a_forecast_takes_a_group_and_for_its_nodes_kubernetes() {
    let mut stack = Stack::new();
    let query = json!({"clusterName": seed::CLUSTER, "nodeGroupName": "workers"});
    stack.invoke("getDrainForecast", &query).failed_with(&["demo:workers", "EKS has no group of that name"]);

    let sized =
        |nodes| json!({"nodeGroupName": "workers", "scalingConfig": {"minSize": 0, "desiredSize": nodes}});
    stack.deploy(&sized(0));
    assert_eq!(
        stack.invoke("getDrainForecast", &query).succeeded().outputs,
        json!({"summary": "no pod has to move", "nodes": [], "workloads": [], "blockingBudgets": [], "strandedWorkloads": [],
               "findings": [], "addedNodes": 0})
    );
    stack.deploy(&sized(1));
    stack.invoke("getDrainForecast", &query).failed_with(&["The drain mode is Off", "EKSNODES_DRAIN"]);
}
