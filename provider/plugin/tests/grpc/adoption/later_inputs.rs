//! A group that was imported before one of today's inputs existed.

use eksnodes_sim::seed;
use serde_json::{Value as Json, json};

use super::{adopted, data_in_use};
use crate::harness::{Op, Stack, assert_mentions, with};

/// A group with detailed monitoring on, as a release with no such input would have left it.
fn imported_before_monitoring() -> (Stack, Json) {
    let (mut stack, program) = adopted("terraform");
    let stored = stack.resource.as_mut().unwrap();
    let mut state = stored.state();
    let record = &mut state["shape"]["adoption"];
    record["knownDefaults"] = json!(["attachClusterSecurityGroup", "volume.type"]);
    for part in ["found", "left"] {
        record[part].as_object_mut().unwrap().remove("detailedMonitoring");
    }
    // The digests are then worked out again, from the inputs that remain.
    record["hasBaseline"] = false.into();
    let without = |inputs: &Json| with(inputs, json!({"detailedMonitoring": null}));
    stored.outputs = with(&without(&stored.outputs), json!({"__state": state.to_string()}));
    stored.inputs = without(&stored.inputs);
    (stack, without(&program))
}

#[test]
fn the_imported_value_stays_while_the_input_is_unset() {
    let (mut stack, program) = imported_before_monitoring();
    stack.assert_settled(&program);
    assert_eq!(stack.group().rolls, 0);

    stack.deploy(&with(&program, json!({"diskSize": 70})));
    assert_eq!((stack.node().detailed_monitoring, stack.group().rolls), (true, 1));
}

#[test]
fn even_the_default_takes_effect_and_removing_it_brings_the_imported_value_back() {
    let (mut stack, program) = imported_before_monitoring();
    let (found, off) = (data_in_use(&stack), with(&program, json!({"detailedMonitoring": false})));
    assert_mentions(&stack.deploy(&off).warnings, &["rolls 1 node", "detailedMonitoring"]);
    assert_eq!(data_in_use(&stack), with(&found, json!({"Monitoring": null})));
    stack.assert_settled(&off);

    stack.deploy(&program);
    assert_eq!((data_in_use(&stack), stack.group().rolls), (found, 2));
}

#[test]
fn a_replacement_takes_the_input_in_the_same_way() {
    let (mut stack, program) = imported_before_monitoring();
    let moved = with(&program, json!({"subnetIds": [seed::SUBNETS[0]]}));
    stack.deploy(&moved);
    assert!(stack.node().detailed_monitoring);

    let off = with(&moved, json!({"detailedMonitoring": false}));
    stack.deploy(&off);
    assert_eq!((stack.node().detailed_monitoring, stack.group().rolls), (false, 1));
    stack.assert_settled(&off);
}

#[test]
fn the_default_of_an_input_that_the_import_knew_is_no_change() {
    let (mut stack, program) = adopted("eksctl");
    let defaults = json!({
        "detailedMonitoring": false, "enableEnclaves": false, "enableEfaSupport": false,
        "attachClusterSecurityGroup": true,
        "metadataOptions": with(&program["metadataOptions"], json!({"httpEndpoint": "enabled"})),
        "volume": {"type": "gp3", "iops": 3000, "throughput": 125, "encrypted": false},
    });
    assert_eq!(stack.deploy(&with(&program, defaults)).op, Op::Same);
}
