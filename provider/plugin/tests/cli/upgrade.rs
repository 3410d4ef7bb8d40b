//! A stack that 0.1.0 deployed is upgraded as the changelog says: in a run of its own, with both plugins installed.
//!
//! `upgrade.json` has the state and the writes to AWS that the released binary left. During the upgrade the engine only
//! configures the old plugin, so this build stands in for it, unless `EKSNODES_OLD_PLUGIN` names the real one.

use std::path::PathBuf;
use std::{env, fs};

use eksnodes_sim::{Call, Options, Service, Simulator};
use serde_json::{Value, from_value, json};

use crate::harness::Stack;
use crate::harness::toolchain::{self, PLUGIN, VERSION};

const OLD_VERSION: &str = "0.1.0";
const PROGRAM: &str = include_str!("programs/upgraded.yaml");
const RECORDING: &str = "provider/plugin/tests/cli/upgrade.json";

fn with_both_plugins() -> (Stack, Simulator) {
    let aws = Simulator::start(Options::default()).unwrap();
    let mut stack = Stack::of_example("yaml", aws.endpoint());
    stack.link_plugin(OLD_VERSION, &env::var_os("EKSNODES_OLD_PLUGIN").map_or(PLUGIN.into(), PathBuf::from));
    stack.write_file("Pulumi.yaml", PROGRAM);
    stack.let_it_drain();
    (stack, aws)
}

#[test]
fn the_upgrade_only_rewrites_the_owner_tags() {
    let (stack, aws) = with_both_plugins();
    let mut recording: Value = fs::read_to_string(toolchain::source(RECORDING)).unwrap().parse().unwrap();
    for (service, action, params) in
        from_value::<Vec<(Service, String, Value)>>(recording["writes"].take()).unwrap()
    {
        aws.call(service, &action, params).unwrap();
        aws.settle();
    }
    let mut state = stack.export();
    state["deployment"]["resources"] = recording["resources"].take();
    stack.write_file("state.json", &state.to_string());
    stack.run(&["stack", "import", "--file", "state.json"]);
    let running = || {
        let groups = aws.node_groups().into_iter();
        Vec::from_iter(groups.map(|it| {
            (it.arn, it.launch_template, Vec::from_iter(it.nodes.into_iter().map(|node| node.name)))
        }))
    };
    let before = running();
    aws.clear_journal();

    let upgraded = PROGRAM.replace(OLD_VERSION, VERSION);
    stack.write_file("Pulumi.yaml", &upgraded);
    stack.up().printed("5 updated").never_printed("warning");
    let is_a_tag = |call: &Call| call.action.contains("Tag") && call.params.to_string().contains("eksnodes:");
    assert!(aws.writes().iter().all(is_a_tag), "{:#?}", aws.writes());
    assert_eq!((running(), before.len()), (before.clone(), 5));

    stack.run(&["plugin", "rm", "resource", "eksnodes", OLD_VERSION, "--yes"]);
    stack.assert_empty_preview();
    stack.write_file("Pulumi.yaml", &upgraded.replace("tags: {team: shop}", "tags: {team: data}"));
    stack.run(&["up", "--yes", "--skip-preview", "--refresh"]).printed("1 updated");
    assert_eq!(running(), before);
}

#[test]
#[ignore = "it needs the binary of 0.1.0 in EKSNODES_OLD_PLUGIN"]
fn record() {
    let (stack, aws) = with_both_plugins();
    stack.up_without_preview();
    let mut resources = stack.export()["deployment"]["resources"].take();
    assert!(!resources.to_string().contains(VERSION), "this is not the old plugin");
    for resource in resources.as_array_mut().unwrap() {
        resource
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["sourcePosition", "stackTrace"].contains(&key.as_str()));
    }
    let writes =
        aws.writes().into_iter().filter(Call::took_effect).map(|it| (it.service, it.action, it.params));
    let recording = json!({"resources": resources, "writes": Vec::from_iter(writes)});
    fs::write(toolchain::source(RECORDING), format!("{recording}\n")).unwrap();
}
