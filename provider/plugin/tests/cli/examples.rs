//! Each program in `examples/`, from its first `pulumi up` to `pulumi destroy`.

use std::collections::BTreeSet;
use std::fs;

use eksnodes_sim::{Node, NodeGroup, Operation, Options, Simulator, UpdateStatus, seed};
use serde_json::json;

use crate::harness::{Stack, toolchain};

#[test]
fn typescript() {
    creates_rolls_and_deletes_a_group("typescript");
}

#[test]
fn python() {
    creates_rolls_and_deletes_a_group("python");
}

#[test]
fn go() {
    creates_rolls_and_deletes_a_group("go");
}

#[test]
fn yaml() {
    creates_rolls_and_deletes_a_group("yaml");
}

#[test]
#[ignore = "`make test-java` builds what it needs, and runs it"]
fn java() {
    let aws = Simulator::start(Options::default()).unwrap();
    let stack = Stack::of_example("java", aws.endpoint());
    let host = toolchain::built("go-tools/java-host/pulumi-language-java");
    stack.run(&["plugin", "install", "language", "java", "1.30.0", "--file", host.to_str().unwrap()]);

    create_roll_and_delete(&stack, &aws);
}

#[test]
fn python_on_the_oldest_cli() {
    let aws = Simulator::start(Options::default()).unwrap();
    let stack = Stack::of_python_on_oldest_cli(
        include_str!("../../../../examples/python/__main__.py"),
        aws.endpoint(),
    );
    let version = stack.run(&["version"]).stdout;
    let claim = format!("Pulumi {} or later", version.trim().trim_start_matches('v').trim_end_matches(".0"));
    assert!(fs::read_to_string(toolchain::source("README.md")).unwrap().contains(&claim), "no {claim:?}");

    create_roll_and_delete(&stack, &aws);
}

#[test]
fn hooks() {
    let aws = Simulator::start(Options::default()).unwrap();
    let stack = Stack::of_example("hooks", aws.endpoint());

    stack.up_without_preview();
    let nodes = only_group(&aws).nodes;
    assert_nodes_match_the_program(&nodes, 50);
    let user_data = nodes[0].user_data.as_deref().unwrap();
    for wanted in ["90-workers.conf", "tune-kernel.service", "prepare-cache.service", "busybox:1.37"] {
        assert!(user_data.contains(wanted), "no {wanted} in {user_data}");
    }
    assert!(!user_data.contains("gpu-persistence"), "{user_data}");
    stack.assert_empty_preview();

    stack.write_file("tune-kernel.sh", "#!/bin/bash\r\nsysctl --system\r\n");
    stack.up_without_preview();
    let rolled = only_group(&aws);
    assert_eq!(rolled.updates.len(), 1, "{:#?}", rolled.updates);
    for node in rolled.nodes {
        assert!(node.user_data.unwrap().contains("#!/bin/bash\nsysctl --system\n"));
    }

    stack.destroy();
    assert!(aws.node_groups().is_empty());
}

#[test]
fn scale_from_zero() {
    let aws = Simulator::start(Options::default()).unwrap();
    let stack = Stack::of_example("scale-from-zero", aws.endpoint());

    stack.up_without_preview();
    let empty = only_group(&aws);
    let hint = |name: &str| &empty.asg.tags[&format!("k8s.io/cluster-autoscaler/node-template/{name}")];
    assert!(empty.nodes.is_empty());
    assert_eq!(
        [hint("label/eks.amazonaws.com/capacityType"), hint("taint/workload")],
        ["SPOT", "batch:NoSchedule"]
    );
    assert_eq!(stack.outputs()["nodeLabels"]["workload"], "batch");

    aws.autoscale(&empty.cluster, &empty.name, 7).unwrap();
    stack.refresh();
    stack.assert_empty_preview();
    stack.set_config("diskSize", "120");
    stack.up_without_preview();
    assert_eq!(Vec::from_iter(only_group(&aws).nodes.iter().map(|node| node.disks[0].size)), [120; 7]);

    stack.destroy();
    assert!(aws.node_groups().is_empty());
}

#[test]
fn upgrade() {
    let aws = Simulator::start(Options::default()).unwrap();
    let stack = Stack::of_example("upgrade", aws.endpoint());
    let upgraded = || {
        let groups = aws.node_groups().into_iter().filter(|group| group.version == "1.34");
        Vec::from_iter(groups.map(|group| group.name.rsplit_once('-').unwrap().0.to_owned()))
    };
    let raise = |variable: &str| {
        let [old, new] = ["1.33", "1.34"].map(|version| format!("{variable}: \"{version}\""));
        stack.write_file("Pulumi.yaml", &stack.read_file("Pulumi.yaml").replace(&old, &new));
    };
    stack.up_without_preview();

    raise("canaryVersion");
    stack.spawn(&["up", "--yes", "--skip-preview"]).finish().failed().printed("groups.canary.version: ");
    assert_eq!(upgraded(), [""; 0]);
    aws.upgrade_cluster(seed::CLUSTER, "1.34").unwrap();
    stack.up_without_preview();
    assert_eq!(upgraded(), ["nodes-canary"]);

    raise("fleetVersion");
    stack.up_by_plan().printed("~ 4 to update").printed("one group at a time");
    assert_eq!(upgraded().len(), 5);
    assert_eq!(Vec::from_iter(aws.node_groups().iter().map(|group| group.rolls)), [1; 5]);
    assert_eq!(stack.outputs(), json!({"canaryVersion": "1.34", "webVersion": "1.34"}));

    stack.destroy();
    assert!(aws.node_groups().is_empty());
}

#[test]
fn every_example_has_a_test() {
    let entries = fs::read_dir(toolchain::source("examples")).unwrap().map(Result::unwrap);
    let folders = entries.filter(|entry| entry.path().is_dir());
    let names: BTreeSet<_> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert_eq!(
        Vec::from_iter(names),
        [
            "go",
            "hooks",
            "java",
            "node-group-set",
            "python",
            "scale-from-zero",
            "typescript",
            "upgrade",
            "yaml"
        ]
    );
}

fn creates_rolls_and_deletes_a_group(example: &str) {
    let aws = Simulator::start(Options::default()).unwrap();
    create_roll_and_delete(&Stack::of_example(example, aws.endpoint()), &aws);
}

fn create_roll_and_delete(stack: &Stack, aws: &Simulator) {
    stack.up();
    let created = only_group(aws);
    assert_nodes_match_the_program(&created.nodes, 50);
    assert_eq!(stack.outputs(), json!({"nodeGroupName": created.name, "launchTemplateVersion": "1"}));

    aws.clear_journal();
    stack.set_config("diskSize", "120");
    assert_eq!(stack.preview()["changeSummary"], json!({"same": 1, "update": 1}));
    assert_eq!(aws.writes(), [], "a preview changed something");

    stack.up_without_preview();
    let rolled = only_group(aws);
    assert_eq!(rolled.arn, created.arn, "the group was replaced");
    let updates: Vec<_> = rolled.updates.iter().map(|update| (update.operation, update.status)).collect();
    assert_eq!(updates, [(Operation::VersionUpdate, UpdateStatus::Successful)]);
    assert_nodes_match_the_program(&rolled.nodes, 120);
    assert_eq!(stack.outputs()["launchTemplateVersion"], "2");

    aws.clear_journal();
    let state_before_refresh = stack.node_groups().remove(0);
    stack.refresh();
    let refreshed = stack.node_groups().remove(0);
    assert_eq!(refreshed["inputs"], state_before_refresh["inputs"]);
    assert_eq!(refreshed["outputs"], state_before_refresh["outputs"]);
    stack.assert_empty_preview();
    assert_eq!(aws.writes(), [], "a refresh changed something");

    stack.destroy();
    assert!(aws.node_groups().is_empty());
    assert_eq!(aws.launch_templates(), []);
    assert!(stack.node_groups().is_empty());
}

#[track_caller]
fn only_group(aws: &Simulator) -> NodeGroup {
    let mut groups = aws.node_groups();
    assert_eq!(groups.len(), 1, "{groups:#?}");
    groups.remove(0)
}

#[track_caller]
fn assert_nodes_match_the_program(nodes: &[Node], disk_size: u32) {
    assert_eq!(nodes.len(), 2);
    for node in nodes {
        let disks: Vec<_> = node.disks.iter().map(|disk| (disk.device.as_str(), disk.size)).collect();
        assert_eq!(disks, [("/dev/xvda", disk_size)]);
        assert_eq!(node.instance_type, "m6i.large");
        assert_eq!(node.labels["workload"], "general");
        assert_eq!(
            (node.metadata_options.http_tokens.as_str(), node.metadata_options.hop_limit),
            ("required", 1)
        );
    }
}
