//! Drains that a release left half done. Every later version must finish them, or undo them.
//!
//! `make pin-release` adds a file to the folder `released`. Never edit one.

use std::path::PathBuf;
use std::{env, fs};

use eksnodes_sim::{Call, Service, Workload};
use serde_json::{Value as Json, from_value, json};

use crate::bed::{Bed, EXCLUDED, impatient, ledger, on_spot, sized, stack_on, web, while_running};
use crate::grpc::{Condemned, Provider, Stack, Stored};

/// A service, an action and its parameters.
type Write = (Service, String, Json);

fn folder() -> PathBuf {
    crate::cli::toolchain::source("provider/plugin/tests/drain/released")
}

fn writes(stack: &Stack) -> Vec<Write> {
    let calls = stack.aws.writes().into_iter().filter(Call::took_effect);
    calls.map(|call| (call.service, call.action, call.params)).collect()
}

/// Replaces a group until `shop/ledger` holds the drain up and `stop` ends the run. Gives all that is left.
fn record(stop: impl FnOnce(&Bed, &mut Stack)) -> Json {
    let (bed, aws) = Bed::with_simulator();
    let mut stack = stack_on(&aws, "workers");
    // Far from where a restored stack starts, so that a later Create draws a new name.
    stack.seed = 1_000_000;
    stack.up(&sized(2)).succeeded();
    let before = writes(&stack);
    bed.fill(&[ledger(), web()]);
    aws.clear_journal();
    stop(&bed, &mut stack);

    let entry = |it: &Stored| json!({"id": it.id, "inputs": it.inputs, "outputs": it.outputs});
    let marks = |node: Json| {
        let metadata = &node["metadata"];
        let patch = json!({
            "metadata": {
                "annotations": metadata["annotations"],
                "labels": {EXCLUDED: metadata["labels"][EXCLUDED]},
            },
            "spec": {"unschedulable": node["spec"]["unschedulable"]},
        });
        (metadata["name"].as_str().unwrap().to_owned(), patch)
    };
    json!({
        "writesBeforeThePods": before,
        "writes": writes(&stack),
        "nodes": Json::from_iter(bed.nodes().unwrap().into_iter().map(marks)),
        "resource": entry(stack.resource.as_ref().unwrap()),
        "replaced": entry(&stack.condemned[0].stored),
    })
}

fn restore(left: &Json) -> (Bed, Stack) {
    let (bed, aws) = Bed::with_simulator();
    let replay = |key: &str| {
        for (service, action, params) in from_value::<Vec<Write>>(left[key].clone()).unwrap() {
            aws.call(service, &action, params).unwrap();
            aws.settle();
        }
    };
    replay("writesBeforeThePods");
    bed.fill(&[ledger(), web()]);
    replay("writes");
    bed.sync().unwrap();
    for (node, patch) in left["nodes"].as_object().unwrap() {
        bed.patch(&format!("/api/v1/nodes/{node}"), patch).unwrap();
    }

    let entry = |key: &str| Stored {
        id: left[key]["id"].as_str().unwrap().into(),
        inputs: left[key]["inputs"].clone(),
        outputs: left[key]["outputs"].clone(),
        has_init_errors: false,
    };
    let mut stack = stack_on(&aws, "workers");
    let provider = Provider { id: stack.provider_id.clone(), config: stack.config.clone() };
    stack.resource = Some(entry("resource"));
    stack.condemned = vec![Condemned { stored: entry("replaced"), provider }];
    (bed, stack)
}

fn left_by_releases() -> Vec<Json> {
    let files = fs::read_dir(folder()).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    let drains = files.map(|text| text.parse::<Json>().unwrap());
    let drains = Vec::from_iter(drains.flat_map(|it| [it["stalled"].clone(), it["killed"].clone()]));
    assert!(!drains.is_empty());
    drains
}

#[test]
#[ignore = "`make pin-release` runs it"]
fn pin_what_this_build_leaves() {
    let stalled = record(|_, stack| {
        stack.up(&on_spot(&impatient(&sized(2)))).failed_with(&["the drain stalled"]);
    });
    let killed = record(|bed, stack| {
        while_running(
            stack,
            |stack| stack.up(&on_spot(&sized(2))),
            |plugin| {
                bed.wait_for_refusal();
                plugin.kill();
            },
        );
    });
    let file = folder().join(format!("{}.json", env::var("EKSNODES_PIN_RELEASE").unwrap()));
    assert!(!file.exists(), "{} is already recorded", file.display());
    fs::write(file, format!("{:#}\n", json!({"stalled": stalled, "killed": killed}))).unwrap();
}

#[test]
fn the_same_program_finishes_them() {
    for left in left_by_releases() {
        let (bed, mut stack) = restore(&left);
        bed.deploy(&Workload::new("shop/ledger", 2).min_available(1)).unwrap();

        stack.up(&on_spot(&sized(2))).succeeded();
        assert_eq!((stack.aws.node_groups().len(), &*stack.group().capacity_type), (1, "SPOT"));
        bed.assert_unharmed(&[("shop/web", 2), ("shop/ledger", 1)]);
        bed.assert_unmarked(&stack.aws);
    }
}

#[test]
fn undoing_the_edit_goes_back_to_the_original_group() {
    for left in left_by_releases() {
        let (bed, mut stack) = restore(&left);

        stack.up(&sized(2)).succeeded();
        assert_eq!(stack.resource.as_ref().unwrap().id, left["replaced"]["id"]);
        assert_eq!(stack.aws.node_groups().len(), 1);
        bed.assert_unharmed(&[("shop/web", 2), ("shop/ledger", 1)]);
        bed.assert_unmarked(&stack.aws);
    }
}
