//! Bottlerocket: settings as Python's tomllib reads them, and the scripts inside them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use crate::cases::{AWKWARD_LINES, Group, PROXY, as_people_save, long_hook, self_copying};
use crate::harness::root::Root;
use crate::harness::tools::{read_all, stdout};

const USER_DATA: &str = "/.bottlerocket/bootstrap-containers/current/user-data";

#[track_caller]
fn settings(group: Group, inputs: &Json) -> Json {
    let mut document: Json = read_all("toml", &[group.user_data(inputs)]).remove(0);
    assert_eq!(document.as_object().unwrap().len(), 1, "{document}");
    document["settings"].take()
}

/// Runs a script made by [`self_copying`] as the stock bootstrap container would, and returns the copy.
#[track_caller]
fn run_container(container: &Json) -> (Root, String) {
    let root = Root::new();
    root.write_program(USER_DATA, BASE64_STANDARD.decode(container["user-data"].as_str().unwrap()).unwrap());
    stdout(&mut root.command(USER_DATA));
    let copy = root.read("/arrived");
    (root, copy)
}

#[test]
fn inputs_become_settings() {
    for group in Group::each("Bottlerocket") {
        let script = self_copying("/arrived", &group.padding());
        let settings = settings(
            group,
            &json!({
                "maxPods": 58,
                "taints": [{"key": "example.com/team", "effect": "NO_SCHEDULE"}],
                "egressProxy": {"url": PROXY},
                "bottlerocketSettings": {"settings": {"kernel": {"sysctl": {"vm.swappiness": "1"}}}},
                "hooks": [
                    {"name": "tune", "script": script},
                    {"name": "prepare", "essential": true, "execContainer": {"image": "org/tools"}},
                    {"name": "off", "disabled": true, "script": "true"},
                ],
            }),
        );

        let cluster = group.cluster();
        let joining = json!({
            "max-pods": 58,
            "cluster-name": "demo",
            "api-server": cluster.endpoint,
            "cluster-certificate": cluster.certificate_authority,
            "cluster-dns-ip": group.dns_address(),
            "node-taints": {"example.com/team": [":NoSchedule"]},
        });
        assert_eq!(settings["kubernetes"], if group.pinned { joining } else { json!({"max-pods": 58}) });
        assert_eq!(settings["kernel"], json!({"sysctl": {"vm.swappiness": "1"}}));
        assert_eq!(settings["network"]["https-proxy"], PROXY);
        let direct = settings["network"]["no-proxy"].as_array().unwrap();
        group.assert_goes_direct(&direct.iter().filter_map(Json::as_str).collect::<Vec<_>>());

        let containers = &settings["bootstrap-containers"];
        let tune =
            json!({"mode": "always", "essential": false, "user-data": containers["tune"]["user-data"]});
        let prepare = json!({"mode": "always", "essential": true, "source": "docker.io/org/tools:latest"});
        assert_eq!(*containers, json!({"tune": tune, "prepare": prepare}));
        let (root, arrived) = run_container(&tune);
        assert_eq!(arrived, script);

        let sent = root.bytes(USER_DATA);
        let payload = sent.windows(5).position(|bytes| bytes == b"\xfd7zXZ");
        assert_eq!(payload.is_some(), group.compressed);
        root.write("/head", &sent[..payload.unwrap_or(sent.len())]);
        root.shellcheck(&["/head"]);
    }
}

#[test]
fn scripts_arrive_however_they_were_saved() {
    let script = self_copying("/arrived", AWKWARD_LINES);
    for saved in as_people_save(&script) {
        let settings =
            settings(Group::on("Bottlerocket"), &json!({"hooks": [{"name": "saved", "script": saved}]}));
        assert_eq!(run_container(&settings["bootstrap-containers"]["saved"]).1, script, "{saved:?}");
    }
}

#[test]
fn the_longest_script_that_fits_arrives() {
    for group in [Group::on("Bottlerocket").pinned(), Group::on("Bottlerocket")] {
        let script = group.longest_script();
        let settings = settings(group, &long_hook(&script));
        assert!(run_container(&settings["bootstrap-containers"]["long"]).1 == script, "{group:?}");
    }
}

#[test]
fn reservations_the_instance_store_and_a_containers_command_become_settings() {
    let inputs = json!({
        "kubelet": {"kubeReserved": {"memory": "1Gi"}, "evictionHard": {"memory.available": "500Mi"}},
        "instanceStore": "RAID0",
        "hooks": [{"name": "warm", "execContainer": {"image": "org/warm", "command": ["run", "a b"]}}],
    });
    let settings = settings(Group::on("Bottlerocket"), &inputs);
    assert_eq!(settings["kubernetes"]["kube-reserved"], json!({"memory": "1Gi"}));
    // Giving one threshold would otherwise switch off the others.
    let thresholds = &settings["kubernetes"]["eviction-hard"];
    assert_eq!([&thresholds["memory.available"], &thresholds["nodefs.available"]], ["500Mi", "10%"]);
    let commands = &settings["bootstrap-commands"]["000-eksnodes-instance-store"]["commands"];
    assert_eq!(commands[0], json!(["apiclient", "ephemeral-storage", "init"]));
    assert_eq!(settings["bootstrap-containers"]["warm"]["command"], json!(["run", "a b"]));
}
