//! `pulumi import`, the `import` option and `get`, on groups that other tools made.

use eksnodes_sim::{Simulator, seed};
use serde_json::{Value, json};

use crate::harness::{Scenario, Stack, with};
use crate::peers::{self, Peer};

const TOKEN: &str = "eksnodes:index:ManagedNodeGroup";
const UP: [&str; 3] = ["up", "--yes", "--skip-preview"];

fn simulator_with(names: &[&str]) -> Simulator {
    let aws = Simulator::start(peers::options()).unwrap();
    names.iter().for_each(|name| peers::named(&aws, name).create(&aws));
    aws
}

/// Imports every peer's group, and gives the code that Pulumi prints for them.
fn import_all(stack: &Stack, aws: &Simulator) -> String {
    let resource = |peer: &Peer| {
        peer.create(aws);
        json!({"type": TOKEN, "name": peer.name.replace('-', "_"), "id": peer.id()})
    };
    let resources: Vec<Value> = peers::all(aws).iter().map(resource).collect();
    stack.write_file("import.json", &json!({"resources": resources}).to_string());
    stack
        .run(&["import", "--yes", "--skip-preview", "--file", "import.json", "--out", "printed"])
        .never_printed("warning");
    stack.read_file("printed")
}

#[track_caller]
fn assert_short(code: &str) {
    for noise in
        ["__", "ON_DEMAND", "eks:", "ersion", "nodeGroupName", "node_group_name", "esired", "lt-", "gp3"]
    {
        assert!(!code.contains(noise), "{noise} is in:\n{code}");
    }
}

#[test]
fn the_code_printed_in_python_previews_no_change() {
    let aws = simulator_with(&[]);
    let stack = Stack::of_python_on_oldest_cli("", aws.endpoint());
    let code = import_all(&stack, &aws);
    assert_short(&code);
    stack.write_file("__main__.py", &code);
    stack.assert_empty_preview();
    stack.run(&["up", "--yes", "--skip-preview", "--refresh", "--expect-no-changes"]);
    assert_eq!(aws.writes(), []);
}

#[test]
fn the_code_printed_in_yaml_previews_no_change() {
    let aws = simulator_with(&[]);
    let stack = Stack::of_yaml("", aws.endpoint());
    let code = import_all(&stack, &aws);
    assert_short(&code);
    stack.write_yaml(&code);
    stack.assert_empty_preview();
    assert_eq!(aws.writes(), []);
}

/// For a program that imports `pulumi-al2023` with pulumi-eks's arguments, and gets `eksctl`.
fn assert_imports_and_gets(stack: &Stack, aws: &Simulator) {
    stack.run(&UP);
    assert_eq!((stack.outputs(), aws.writes()), (json!({"otherDiskSize": 80}), vec![]));

    let before = aws.nodes(seed::CLUSTER, "pulumi-al2023").remove(0);
    stack.run(&[&UP[..], &["--config", "diskSize=100"]].concat());
    let group = aws.node_group(seed::CLUSTER, "pulumi-al2023").unwrap();
    let node = &group.nodes[0];
    assert_eq!((group.rolls, node.disks[0].size), (1, 100));
    assert_eq!((&node.user_data, &node.image_id), (&before.user_data, &before.image_id));

    stack.run(&["destroy", "--yes", "--skip-preview"]);
    assert_eq!(Vec::from_iter(aws.node_groups().into_iter().map(|group| group.name)), ["eksctl"]);
    assert_eq!(Vec::from_iter(aws.launch_templates().into_iter().map(|template| template.name)), ["eksctl"]);
}

#[test]
fn the_import_option_and_get_from_typescript() {
    let aws = simulator_with(&["pulumi-al2023", "eksctl"]);
    let stack = Stack::of_example("typescript", aws.endpoint());
    stack.write_file("index.ts", include_str!("programs/adopted_group.ts"));
    assert_imports_and_gets(&stack, &aws);
}

#[test]
fn the_import_option_and_get_from_go() {
    let aws = simulator_with(&["pulumi-al2023", "eksctl"]);
    let stack = Stack::of_example("go", aws.endpoint());
    stack.write_file("main.go", include_str!("programs/adopted_group/main.go"));
    assert_imports_and_gets(&stack, &aws);
}

/// The engine stores no program for an import that changes nothing, and tells nobody of a
/// replacement that an option orders.
#[test]
fn the_program_that_imports_is_the_baseline_and_the_next_is_an_edit() {
    let scenario = Scenario::new();
    let aws = &scenario.aws;
    ["cluster-api", "eksctl", "terraform"].iter().for_each(|name| peers::named(aws, name).create(aws));
    peers::named(aws, "eksctl").create_group(aws, seed::CLUSTER, "twin");
    let named = json!({"launchTemplate": {"name": "eksctl", "version": "2"}});
    let importing = |id: &str, inputs| with(&json!({"options": {"import": format!("demo:{id}")}}), inputs);
    scenario.declare_all(&json!({
        "flags": importing("cluster-api", json!({"kubeletExtraArgs": "--max-pods=44"})),
        "adopter": importing("eksctl", json!({})),
        "borrower": importing("twin", named.clone()),
        "replaced": importing("terraform", json!({})),
    }));
    scenario.without_writes(|| scenario.up().succeeded());

    let before = scenario.group_named("terraform").nodes.remove(0);
    let replaced = json!({"diskSize": 60, "options": {"replaceOnChanges": ["diskSize"]}});
    let flags = json!({"kubeletExtraArgs": "--max-pods=99"});
    scenario.declare_all(&json!({"flags": flags, "adopter": {}, "borrower": named, "replaced": replaced}));
    scenario.up().succeeded();
    assert_eq!(scenario.group_named("cluster-api").nodes[0].capacity["pods"], 99);
    assert_eq!(scenario.group_named("replaced").nodes[0].user_data, before.user_data);

    scenario.run(&["destroy"]).succeeded();
    assert_eq!(Vec::from_iter(aws.launch_templates().into_iter().map(|template| template.name)), ["eksctl"]);
}

/// That CLI fails an import whose inputs differ from the resource in any way.
#[test]
fn every_program_of_pulumi_eks_imports_on_the_oldest_cli() {
    let aws = simulator_with(&[]);
    let declared = |peer: Peer| {
        peer.create(&aws);
        let identity = json!({"clusterName": peer.cluster, "options": {"import": peer.id()}});
        Some((peer.name.to_owned(), with(peer.arguments.as_ref()?, identity)))
    };
    let groups: Value = peers::all(&aws).into_iter().filter_map(declared).collect();
    let stack = Stack::of_python_on_oldest_cli(include_str!("programs/declared_groups.py"), aws.endpoint());
    stack.write_file("groups.json", &groups.to_string());
    stack.run(&UP).printed("10 imported");
    stack.assert_empty_preview();
    assert_eq!(aws.writes(), []);
}
