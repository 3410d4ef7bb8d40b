//! Windows: the PowerShell block, parsed and run by PowerShell.

use serde_json::json;

use crate::cases::{AWKWARD_LINES, Group, PROXY, as_people_save, long_hook};
use crate::harness::powershell::Windows;

/// Without it, Windows PowerShell reads a script in the system's code page.
const BOM: char = '\u{feff}';

#[test]
fn the_proxy_files_and_hooks_come_before_the_bootstrap() {
    for group in Group::each("Windows") {
        let script = format!("Write-Output 'tuned'\n{}", group.padding());
        let mut inputs = json!({
            "taints": [{"key": "team", "value": "data", "effect": "NO_SCHEDULE"}],
            "egressProxy": {"url": PROXY},
            "fileAssets": [{"path": "C:/app/it's é.conf", "content": "a\r\nb"}],
            "hooks": [
                {"name": "tune", "script": script},
                {"name": "off", "disabled": true, "script": "exit"},
                {"name": "prepare", "essential": true, "script": "exit 0"},
            ],
        });
        if group.pinned {
            inputs["kubeletExtraArgs"] = json!(r"--cert-dir=C:\logs");
            inputs["bootstrapExtraArgs"] = json!("-ExcludedSnatCIDRs 10.1.0.0/16");
        }
        let (node, user_data) = (Windows::new(), group.user_data(&inputs));
        assert_eq!(user_data.contains("' -Gzip"), group.compressed);
        assert_eq!(node.boot(&user_data, if group.pinned { "" } else { "record" }), "");

        assert_eq!(node.root.read("/C:/app/it's é.conf"), "a\r\nb");
        let calls = node.root.take_calls();
        let [containerd, kubelet, restart, tune, prepare, bootstrap] = &calls[..] else {
            panic!("{calls:#?}")
        };
        for (call, service) in [(containerd, r"\containerd"), (kubelet, r"\kubelet")] {
            assert!(call.words[2].ends_with(service), "{call:?}");
            assert!(call.values("/d")[0].split(r"\0").any(|pair| pair == format!("HTTPS_PROXY={PROXY}")));
        }
        assert_eq!(restart.words, ["record", "Restart-Service", "containerd"]);
        assert_eq!(node.script_of(tune), format!("{BOM}{script}"));
        assert_eq!(node.script_of(prepare), format!("{BOM}exit 0\n"));
        for call in [tune, bootstrap] {
            assert_eq!(call.variable("HTTPS_PROXY"), Some(PROXY));
            group.assert_goes_direct(&call.variable("NO_PROXY").unwrap().split(',').collect::<Vec<_>>());
        }

        assert_eq!(node.root.path("/bootstrap.json").exists(), group.pinned);
        if group.pinned {
            let cluster = group.cluster();
            let named = json!({
                "EKSClusterName": "demo",
                "APIServerEndpoint": cluster.endpoint,
                "Base64ClusterCA": cluster.certificate_authority,
                "DNSClusterIP": group.dns_address(),
                "ServiceCIDR": cluster.service_cidr,
                "KubeletExtraArgs": r"--cert-dir=C:\logs --register-with-taints=team=data:NoSchedule",
                "ExcludedSnatCIDRs": "10.1.0.0/16",
            });
            assert_eq!(node.bootstrap_arguments(), json!({"named": named, "others": []}));
        }
    }
}

#[test]
fn only_an_essential_hook_that_fails_keeps_the_node_from_joining() {
    for essential in [false, true] {
        let inputs = json!({"hooks": [{"name": "check", "essential": essential, "script": "exit 1"}]});
        let node = Windows::new();
        node.root.fail("powershell.exe", 1);
        let errors = node.boot(&Group::on("Windows").user_data(&inputs), "record joined");
        assert_eq!(errors.contains("check"), essential, "{errors}");
        assert_eq!(node.root.take_calls().last().unwrap().has("joined"), !essential);
    }
}

#[test]
fn scripts_arrive_however_they_were_saved() {
    let node = Windows::new();
    let hooks = as_people_save(AWKWARD_LINES).map(|saved| json!({"script": saved}));
    assert_eq!(node.boot(&Group::on("Windows").user_data(&json!({"hooks": hooks})), ""), "");
    let arrived: Vec<_> = node.root.take_calls().iter().map(|call| node.script_of(call)).collect();
    assert_eq!(arrived, hooks.map(|_| format!("{BOM}{AWKWARD_LINES}")));
}

#[test]
fn the_longest_script_that_fits_arrives() {
    for group in [Group::on("Windows").pinned(), Group::on("Windows")] {
        let (node, script) = (Windows::new(), group.longest_script());
        assert_eq!(node.boot(&group.user_data(&long_hook(&script)), ""), "");
        assert!(node.script_of(&node.root.take_calls()[0]) == format!("{BOM}{script}"), "{group:?}");
    }
}
