//! The table of effects, and the digest that decides whether nodes roll.

use eksnodes_model::inputs::Inputs;
use eksnodes_model::plan::Launch;
use eksnodes_model::resolve::effects::Setting;
use serde_json::{Value as Json, json};

use crate::fixtures::{desired, elaborate, facts};

pub fn stamp(inputs: &Json) -> String {
    let Launch::Built(built) = desired(inputs, &facts()).launch else {
        panic!("{inputs} builds no template")
    };
    built.stamp.to_string()
}

#[test]
fn every_input_is_in_the_table_of_effects() {
    let fields = &Inputs::record().fields;
    assert!(fields.len() > 30);
    for field in fields {
        assert!(Setting::decided_by(&field.name).is_some(), "{} has no effect in the table", field.name);
    }
}

/// These stamps are on users' launch templates. If one changes, an upgrade rolls their nodes.
#[test]
fn released_digests_never_change() {
    assert_eq!(
        stamp(&json!({"launchTemplatePolicy": "Always"})),
        "eksnodes:v1:64cc4647e4ca0268ae0c715b2fe4ef65"
    );
    assert_eq!(stamp(&elaborate()), "eksnodes:v1:115afefa6887392fd7c3aaed98d0bca8");
}

#[test]
fn other_spellings_of_the_same_template_have_the_same_digest() {
    let extra = |name: &str| json!({"deviceName": name, "size": 5});
    let encrypted =
        |extra: Json| json!({"diskSize": 30, "volume": {"encrypted": true}, "extraVolumes": [extra]});
    let hooks = |scripts: [(&str, &str); 2]| json!({"hooks": scripts.map(|(name, script)| json!({"name": name, "script": script}))});
    for (one, other) in [
        (hooks([("a", "one\ntwo"), ("b", "x")]), hooks([("a", "one\rtwo\r"), ("b", "x")])),
        (encrypted(extra("xvdf")), encrypted(json!({"deviceName": "xvdf", "size": 5, "encrypted": true}))),
        (
            hooks([("a", "one\ntwo\n"), ("b", "x")]),
            hooks([("b.service", "x\n"), ("a", "\u{feff}one\r\ntwo")]),
        ),
        (
            json!({"kubeletExtraArgs": "--v=1 --max-pods=2"}),
            json!({"kubeletExtraArgs": " --v='1' \\\r\n --max-pods=2"}),
        ),
        (
            json!({"securityGroupIds": ["sg-a", "sg-b"]}),
            json!({"securityGroupIds": ["sg-b", "sg-a"], "attachClusterSecurityGroup": true}),
        ),
        (
            json!({"extraVolumes": [extra("xvdf"), extra("xvdg")]}),
            json!({"extraVolumes": [extra("xvdg"), extra("xvdf")], "volume": {}}),
        ),
        (
            json!({"diskSize": 30, "volume": {"type": "gp3"}}),
            json!({"diskSize": 30, "volume": {"iops": 3000, "encrypted": false}}),
        ),
        (
            json!({"diskSize": 30, "volume": {"kmsKeyId": "alias/k"}}),
            json!({"diskSize": 30, "volume": {"kmsKeyId": "alias/k", "encrypted": true}}),
        ),
        (
            json!({"launchTemplatePolicy": "Always"}),
            json!({"metadataOptions": {"httpPutResponseHopLimit": 1}, "instanceType": "t3.medium"}),
        ),
        (
            json!({"enableIMDSv2": true}),
            json!({"enableIMDSv2": true, "labels": {"a": "b"}, "tags": {"a": "b"}, "version": "1.32"}),
        ),
    ] {
        assert_eq!(stamp(&one), stamp(&other), "{one} and {other}");
    }
}
