//! Hooks on Amazon Linux: when they run, and what they run.

use serde_json::{Value as Json, json};

use crate::cases::Group;
use crate::harness::node::Node;
use crate::harness::root::Call;
use crate::linux::boot;

const ECR_IMAGE: &str = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/tools:1.2";

fn on_each_system(hooks: &Json) -> [Node; 2] {
    ["AL2023", "AL2"].map(|os| {
        let node = boot(Group::on(os), &json!({"hooks": hooks}));
        assert_eq!(node.complaints(), "", "{os}");
        node.shellcheck();
        // cloud-init is running, and most units wait for it.
        for call in node.calls_to("systemctl") {
            let starts_or_stops = call.words.iter().any(|word| word.ends_with("start") || word == "stop");
            let kubelet = node.unit("kubelet.service");
            let awaited = kubelet.related("After");
            let is_awaited_anyway =
                os == "AL2" && call.words.iter().skip(2).all(|unit| awaited.contains(unit.as_str()));
            assert!(
                call.has("--no-block") || is_awaited_anyway || !(starts_or_stops || call.has("--now")),
                "{call:?}"
            );
        }
        node
    })
}

fn container_node(container: &Json) -> Node {
    boot(Group::on("AL2023"), &json!({"hooks": [{"name": "job", "execContainer": container}]}))
}

fn having<'a>(calls: &'a [Call], word: &str) -> Vec<&'a Call> {
    calls.iter().filter(|call| call.has(word)).collect()
}

#[test]
fn the_kubelet_pulls_in_the_hooks_before_it_and_waits_for_them() {
    let hooks = json!([
        {"name": "script", "before": ["kubelet"], "script": "record script"},
        {"name": "manifest", "before": ["kubelet.service"], "manifest": "ExecStart=/usr/bin/record manifest"},
        {"name": "vital", "essential": true, "requires": ["first"], "execContainer": {"image": "busybox"}},
        {"name": "first", "script": "record first"},
        {"name": "disk", "before": ["containerd.service"], "script": "record disk"},
    ]);
    for (node, is_al2) in on_each_system(&hooks).into_iter().zip([false, true]) {
        let kubelet = node.unit("kubelet.service");
        for name in ["script", "manifest", "vital", "first", "disk"].map(|name| format!("{name}.service")) {
            let pulled_in_by = if name == "vital.service" { "Requires" } else { "Wants" };
            assert!(kubelet.related(pulled_in_by).contains(&*name), "{name}");
            assert_eq!(kubelet.related("Requires").contains(&*name), name == "vital.service");
            assert!(kubelet.related("After").contains(&*name), "{name}");
            let is_started_by_hand = is_al2 && name != "vital.service";
            assert_eq!(having(&node.calls, &name).len(), usize::from(is_started_by_hand), "{name}");
            let hook = node.unit(&name);
            let settings = ["Type", "RemainAfterExit", "TimeoutStartSec"].map(|setting| hook.all(setting)[0]);
            assert_eq!(settings, ["oneshot", "yes", "10min"], "{name}");
        }
        let containerd = node.unit("containerd.service");
        assert!(["Wants", "After"].iter().all(|tie| containerd.related(tie).contains("disk.service")));
        let vital = node.unit("vital.service");
        assert!(vital.related("After").is_superset(&["containerd.service", "first.service"].into()));
        assert!(!vital.related("Requires").contains("containerd.service"), "it would rerun at each restart");
        assert_eq!(node.run("script.service")[0].words, ["record", "script"]);
        assert_eq!(node.run("manifest.service")[0].words, ["record", "manifest"]);
        assert_eq!(node.root.mode("/opt/eksnodes/hooks/script"), 0o700);
        assert_eq!(node.systemctl("daemon-reload").len(), 1);
    }
}

#[test]
fn other_hooks_start_without_holding_up_the_node() {
    let timer =
        "[Timer]\r\nOnCalendar=daily\r\nUnit=agent.service\r\n[Install]\r\nWantedBy=multi-user.target";
    let hooks = json!([
        {"name": "agent", "manifest": "ExecStart=/usr/bin/record agent\nRestart=always"},
        {"name": "daily.timer", "useRawManifest": true, "manifest": timer},
        {"name": "joined", "requires": ["kubelet.service"], "script": "record joined"},
    ]);
    for node in on_each_system(&hooks) {
        assert_eq!(node.calls[0].words, ["systemctl", "daemon-reload"]);
        for name in ["agent.service", "daily.timer"] {
            assert!(node.systemctl("start")[0].has(name), "{name}");
            assert!(node.unit("multi-user.target").related("Wants").contains(name), "{name}");
        }
        assert_eq!(node.unit("agent.service").all("Type"), ["simple"]);
        // Starting this one would start the kubelet before it is configured.
        assert!(having(&node.calls, "joined.service").is_empty());
        let kubelet = node.unit("kubelet.service");
        assert!(["Wants", "Before"].iter().all(|tie| kubelet.related(tie).contains("joined.service")));
    }
}

#[test]
fn a_disabled_hook_stops_the_unit_of_its_name_and_writes_nothing() {
    let hooks = json!([{"name": "chronyd", "disabled": true, "before": ["kubelet"], "script": "record"}]);
    for node in on_each_system(&hooks) {
        assert_eq!(node.written, [""; 0]);
        assert!(node.systemctl("disable")[0].has("chronyd.service"));
        assert!(node.systemctl("stop")[0].has("chronyd.service"));
    }
}

#[test]
fn systemd_would_notice_a_cycle_or_a_bad_unit() {
    let [node, _] = on_each_system(&json!([{"name": "early", "before": ["kubelet"], "script": "record"}]));
    for (drop_in, complaint) in [("After=kubelet.service", "ordering cycle"), ("Befor=a.service", "Befor")] {
        node.root.write("/etc/systemd/system/early.service.d/fault.conf", format!("[Unit]\n{drop_in}\n"));
        assert!(node.complaints().contains(complaint), "{}", node.complaints());
    }
}

#[test]
fn a_container_runs_on_containerd_with_the_host_mounted() {
    let node = container_node(
        &json!({"image": "busybox", "command": ["sh", "", "a b"], "environment": {"A": "$1 %n"}}),
    );
    let calls = node.run("job.service");
    assert!(
        calls.iter().all(|call| call.words[..3] == ["ctr", "--namespace", "k8s.io"] && !call.has("--user"))
    );
    let image = "docker.io/library/busybox:latest";
    assert_eq!(calls[0].words[3..], ["images", "pull", image]);
    let run = calls.last().unwrap();
    let host = "--mount=type=bind,src=/,dst=/rootfs,options=rbind:rslave";
    for word in ["run", "--rm", "--net-host", "--privileged", host, "--env=A=$1 %n"] {
        assert!(run.has(word), "no {word} in {run:?}");
    }
    assert_eq!(run.words[run.words.len() - 5..], [image, "job", "sh", "", "a b"]);
}

#[test]
fn a_private_image_is_pulled_with_a_login_for_its_own_region() {
    let node = container_node(&json!({"image": ECR_IMAGE}));
    node.shellcheck();
    node.root.answer("aws", "the token\n");
    let calls = node.run("job.service");
    assert_eq!(calls[0].words, ["aws", "ecr", "get-login-password", "--region", "eu-west-1"]);
    assert_eq!(calls[1].words[3..], ["images", "pull", "--user", "AWS:the token", ECR_IMAGE]);
}

#[test]
fn a_pull_is_tried_five_times() {
    let node = container_node(&json!({"image": ECR_IMAGE}));
    for (failures, runs) in [(4, 1), (5, 0)] {
        node.root.fail("ctr", failures);
        assert_eq!(node.unit("job.service").run(&node.root), runs == 1);
        let calls = node.root.take_calls();
        assert_eq!(["aws", "pull", "sleep", "run"].map(|word| having(&calls, word).len()), [5, 5, 4, runs]);
    }
}
