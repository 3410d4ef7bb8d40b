//! Whether hooks run when they say, judged by the jobs that systemd would start.

use serde_json::{Value as Json, json};

use crate::cases::Group;
use crate::fixtures::custom_image;
use crate::harness::node::{BOOTSTRAP, Node};
use crate::harness::systemd::start_transaction;
use crate::harness::tools::stdout;
use crate::linux::boot;

const HOOK: &str = "hook.service";
const SNAP: &str = "snap.kubelet-eks.daemon.service";

fn with_hook(mut hook: Json) -> Json {
    hook["name"] = "hook".into();
    json!({"hooks": [hook]})
}

/// Starting `unit` gives the hook a job too, which goes first.
#[track_caller]
fn assert_waits(node: &Node, unit: &str) {
    assert_eq!(node.complaints(), "");
    assert!(start_transaction(&node.root, unit).contains(HOOK), "{unit} does not pull the hook in");
    assert!(node.unit(unit).related("After").contains(HOOK), "{unit} does not wait for the hook");
}

#[test]
fn every_unit_that_a_hook_comes_before_waits_for_it() {
    let shared = ["kubelet.service", "containerd.service", "chronyd.service"];
    for (os, own) in [("AL2023", "nodeadm-run.service"), ("AL2", "sandbox-image.service")] {
        for unit in shared.into_iter().chain([own]) {
            let node = boot(Group::on(os), &with_hook(json!({"script": "record", "before": [unit]})));
            assert_waits(&node, unit);
            // At the first boot such a unit is running already, and takes a restart.
            let is_running = unit == "chronyd.service" || (os == "AL2" && unit != "kubelet.service");
            assert_eq!(
                node.systemctl("try-restart").iter().any(|call| call.has(unit)),
                is_running,
                "{unit} on {os}"
            );
        }
    }
}

#[test]
fn on_al2_a_hook_before_the_kubelet_has_ended_before_the_bootstrap_unless_it_needs_containerd() {
    let hooks = json!([
        {"name": "edit", "before": ["kubelet"], "script": "record"},
        {"name": "image", "before": ["kubelet"], "execContainer": {"image": "busybox"}},
        {"name": "late", "before": ["kubelet"], "requires": ["containerd"], "script": "record"},
    ]);
    let node = boot(Group::on("AL2").pinned(), &json!({"hooks": hooks}));
    let [.., start, bootstrap] = &node.calls[..] else { panic!("{:?}", node.calls) };
    assert_eq!(start.words, ["systemctl", "start", "edit.service"]);
    assert!(BOOTSTRAP.ends_with(&bootstrap.words[0]), "{bootstrap:?}");

    // The hook fails, and is not run again when the kubelet starts.
    node.root.write_program("/usr/bin/systemctl", "#!/bin/bash\n[[ $1 != start ]]\n");
    stdout(&mut node.root.command(&format!("/var/lib/cloud/instance/scripts/{}", node.parts[0].name)));
    let drop_in = node.root.read("/run/systemd/system/edit.service.d/50-eksnodes-failed.conf");
    assert_eq!(drop_in, "[Unit]\nAssertPathExists=!/\n");
}

/// <https://github.com/awslabs/amazon-eks-ami/issues/2414>
#[test]
fn a_hook_before_nodeadm_gets_a_job_while_that_of_nodeadm_is_already_queued() {
    let node = boot(Group::on("AL2023"), &with_hook(json!({"script": "record", "before": ["nodeadm-run"]})));
    assert!(node.systemctl("start")[0].has(HOOK));
    let jobs = start_transaction(&node.root, HOOK);
    assert!(["kubelet.service", "containerd.service"].iter().all(|unit| !jobs.contains(*unit)), "{jobs:?}");
}

#[test]
fn on_al2023_a_hook_may_come_between_cloud_init_and_the_kubelet() {
    let manifest = "[Unit]\nAfter=cloud-final.service\nBefore=kubelet.service\n[Service]\nType=oneshot\nExecStart=/usr/bin/record";
    let node = boot(Group::on("AL2023"), &with_hook(json!({"manifest": manifest, "useRawManifest": true})));
    assert_waits(&node, "kubelet.service");
}

/// <https://github.com/terraform-aws-modules/terraform-aws-eks/issues/1740>
#[test]
fn an_essential_hook_holds_back_the_kubelet_of_ubuntu_whether_or_not_the_image_says_what_it_is() {
    for is_recognised in [true, false] {
        let mut inputs = with_hook(json!({"script": "record", "essential": true}));
        inputs["__image"] = custom_image("AL2")["__image"].take();
        inputs["__image"]["isUbuntu"] = is_recognised.into();
        let node = Node::boot("Ubuntu", &Group::on("AL2").pinned().user_data(&inputs));
        assert_waits(&node, SNAP);
        assert!(node.unit(SNAP).related("Requires").contains(HOOK));
    }
}

#[test]
fn a_unit_with_only_a_stop_command_loads_and_stays_active() {
    let node = boot(Group::on("AL2023"), &with_hook(json!({"manifest": "ExecStop=/usr/bin/record goodbye"})));
    assert_eq!(node.unit(HOOK).all("RemainAfterExit"), ["yes"]);
}

#[test]
fn the_instance_store_is_striped_by_each_systems_own_means() {
    let inputs = json!({"instanceStore": "RAID0"});
    let al2023 = boot(Group::on("AL2023"), &inputs);
    assert_eq!(al2023.node_configs()[0]["spec"]["instance"]["localStorage"]["strategy"], "RAID0");
    assert_eq!(boot(Group::on("AL2"), &inputs).calls[0].words, ["setup-local-disks", "raid0"]);
}
