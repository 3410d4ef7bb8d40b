//! User data byte for byte, and what Check refuses in the inputs behind it.

use serde_json::{Value as Json, json};

use crate::checks::refusals;
use crate::effects::stamp;
use crate::fixtures::{custom_image, desired, facts, user_data};

pub fn on(os: &str, inputs: Json) -> Json {
    merged(json!({"operatingSystem": os, "version": "1.32"}), inputs)
}

pub fn merged(mut base: Json, more: Json) -> Json {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub fn hook(fields: Json) -> Json {
    json!({"hooks": [fields]})
}

pub fn node_config(body: &str) -> Json {
    let content = format!("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n{body}");
    json!({"nodeadmExtraOptions": [{"contentType": "application/node.eks.aws", "content": content}]})
}

/// As much as each system can do.
fn everything(os: &str) -> Json {
    let script = json!({"name": "tune", "script": "sysctl -w vm.swappiness=1", "essential": true});
    let common = json!({
        "taints": [{"key": "example.com/a", "value": "b", "effect": "NO_SCHEDULE"}, {"key": "example.com/a", "effect": "NO_EXECUTE"}],
        "egressProxy": {"url": "http://proxy.example:3128", "noProxy": ["*.corp.example"]},
        "hooks": [script],
    });
    let linux = json!({
        "fileAssets": [{"path": "/etc/motd", "content": "no final newline", "mode": "644"}],
        "hooks": [
            script,
            {"name": "warm", "execContainer": {"image": "123456789012.dkr.ecr.eu-west-1.amazonaws.com/warm", "command": ["run", "a b"]}},
            {"name": "agent", "manifest": "ExecStart=/usr/bin/agent\nRestart=always"},
            {"name": "update-motd.timer", "disabled": true},
        ],
    });
    merged(
        common,
        match os {
            "AL2023" => merged(
                linux,
                json!({"kubeletExtraArgs": "--eviction-hard='nodefs.available<10%'", "maxPods": 50}),
            ),
            "AL2" => linux,
            "Bottlerocket" => {
                json!({"maxPods": 50, "bottlerocketSettings": {"settings": {"motd": "say \"hi\"", "kubernetes": {"node-labels": {"example.com/x": "y"}}}}})
            }
            _ => json!({"fileAssets": [{"path": "C:\\app\\it's.txt", "content": "x"}]}),
        },
    )
}

#[test]
fn each_system_with_eks_joining_the_nodes_and_with_us_doing_it() {
    let mut facts = facts();
    facts.cluster.as_mut().unwrap().certificate_authority = "Q0E=".into();
    for os in ["AL2023", "AL2", "Bottlerocket", "Windows"] {
        let flags = json!({"kubeletExtraArgs": "--register-with-taints c:NoSchedule --eviction-hard=nodefs.available<10%", "maxPods": 50});
        let flags = if os == "Bottlerocket" { json!({}) } else { flags };
        let named = merged(merged(custom_image(os), everything(os)), flags);
        for (mode, inputs) in [("merged", on(os, everything(os))), ("named", named)] {
            let text = String::from_utf8(user_data(&inputs, &facts)).unwrap();
            // The stamp is pinned with it: if that changes, an upgrade rolls users' nodes.
            insta::assert_snapshot!(format!("{os}_{mode}"), format!("{}\n\n{text}", stamp(&inputs)));
        }
    }
}

#[test]
fn what_a_system_cannot_do() {
    let part = json!([{"contentType": "text/x-shellscript", "content": "true"}]);
    insta::assert_snapshot!(refusals(&[
        on(
            "AL2023",
            json!({"bootstrapExtraArgs": "--x", "bottlerocketSettings": {"settings": {"motd": "x"}}})
        ),
        on("AL2", json!({"nodeadmExtraOptions": part})),
        on("Bottlerocket", json!({"kubeletExtraArgs": "--x", "fileAssets": [{"path": "/x"}]})),
        on(
            "Bottlerocket",
            hook(json!({"name": "a_b", "manifest": "ExecStart=/x", "requires": ["x"], "before": ["x"]}))
        ),
        on(
            "Bottlerocket",
            hook(json!({"execContainer": {"image": "x", "command": ["y"], "environment": {"A": "b"}}}))
        ),
        on(
            "Bottlerocket",
            merged(hook(json!({"script": "x"})), json!({"releaseVersion": "1.34.0-18d04e52"}))
        ),
        on(
            "Windows",
            merged(
                hook(json!({"execContainer": {"image": "x"}})),
                json!({"fileAssets": [{"path": "/x", "mode": "0644"}]})
            )
        ),
        on("AL2023", json!({"egressProxy": {"url": "http://p"}, "releaseVersion": "1.32.9-20250920"})),
        on("AL2", json!({"maxPods": 50, "warmPoolConfig": {"enabled": true}})),
        json!({"followLatestRelease": true, "releaseVersion": "1.33.1-20260101"}),
        merged(
            custom_image("AL2023"),
            json!({"amiType": "AL2023_x86_64_STANDARD", "followLatestRelease": true})
        ),
    ]));
}

#[test]
fn bad_hooks_and_files() {
    insta::assert_snapshot!(refusals(&[
        json!({"hooks": [{"name": "a b", "script": "x"}, {"name": "kubelet", "disabled": true}, {"name": "c"}, {"name": "c.service", "script": "x"}]}),
        hook(json!({"script": "x", "manifest": "ExecStart=/x"})),
        hook(json!({"script": "#\0!\0"})),
        hook(json!({"name": "a.timer", "manifest": "echo hello"})),
        hook(json!({"manifest": "ExecStart=/x", "useRawManifest": true, "before": ["kubelet"]})),
        hook(json!({"script": "x", "requires": ["a b"]})),
        hook(json!({"execContainer": {"image": "-x", "environment": {"A=B": ""}}})),
        hook(json!({"script": "x", "requires": ["docker.service"]})),
        hook(json!({"manifest": "ExecStart=/usr/bin/docker run x"})),
        on("AL2", hook(json!({"script": "x", "essential": true, "requires": ["cloud-final.service"]}))),
        hook(json!({"execContainer": {"image": "x"}, "before": ["containerd"]})),
        hook(json!({"script": "x", "before": ["nodeadm-config"]})),
        hook(json!({"script": "x", "before": ["local-fs.target"]})),
        hook(json!({"script": "mkfs", "before": ["data.mount"]})),
        hook(json!({"script": "x", "before": ["kublet"], "requires": ["sandbox-image"]})),
        hook(json!({"manifest": "ExecStart=/x\nAfter=other.service"})),
        on("Windows", hook(json!({"script": "#!/bin/bash\ntrue"}))),
        json!({"hooks": [{"name": "drivers", "roles": ["Gpu"], "script": "x"}, {"script": "x", "requires": ["drivers"]}]}),
        json!({"hooks": [{"name": "a", "script": "x", "before": ["kubelet"], "requires": ["b"]}, {"name": "b", "script": "x", "requires": ["kubelet"]}]}),
        json!({"hooks": [{"script": "x", "requires": ["b"]}, {"name": "b", "disabled": true}]}),
        json!({"fileAssets": [{"path": "etc/x", "mode": "rw"}, {"path": "/a", "content": "!", "isBase64": true}, {"path": "/a"}, {"path": "/a/b"}]}),
    ]));
}

#[test]
fn bad_flags_and_documents() {
    let settings = |table: Json| on("Bottlerocket", json!({"bottlerocketSettings": table, "maxPods": 9}));
    insta::assert_snapshot!(refusals(&[
        json!({"kubeletExtraArgs": "--a='b"}),
        json!({"kubeletExtraArgs": "—max-pods=5 --a='b c'"}),
        json!({"kubeletExtraArgs": "--node-labels a=b,node-role.kubernetes.io/x=y --register-with-taints=a:NO_SCHEDULE"}),
        json!({"kubeletExtraArgs": "--max-pods=40", "maxPods": 50}),
        json!({"kubeletExtraArgs": "--node-labels=a=b c=d --register-with-taints=a=b=c:NoSchedule,:NoExecute"}),
        node_config(
            "spec:\n  kubelet:\n    flags: [--node-labels=node-role.kubernetes.io/a=b, '--register-with-taints a:NO_SCHEDULE']"
        ),
        node_config("spec:\n  containerd:\n    config: {a: b}\n  kubelet:\n    config: 5"),
        settings(
            json!({"settings": {"kubernetes": {"maxPods": 1, "node-taints": {"a": ["b:NO_SCHEDULE"]}}, "kernel": {"sysctl": {"a.b": 1}}}})
        ),
        json!({"egressProxy": {"url": "proxy:3128", "noProxy": ["a,b"]}}),
        json!({"nodeadmExtraOptions": [{"contentType": "text/x-shelscript", "content": "x"}, {"contentType": "application/node.eks.aws", "content": "a: ["}]}),
        node_config("spec:\n  kubelet:\n    confg: {}\n    flags: --v=2"),
        settings(json!({"kubernetes": {"max-pods": 1}})),
        settings(
            json!({"settings": {"kubernets": {"a": 1}, "kubernetes": {"max-pods": 1, "node-labels": {"kubernetes.io/role": "x"}}}})
        ),
        settings(json!({"settings": {"motd": "it's \"x\"", "ntp": {"options": [1, "a"]}}})),
        json!({"userData": "IyEvYmluL2Jhc2g", "maxPods": 5}),
        json!({"userData": "#!/bin/bash\n/etc/eks/bootstrap.sh demo"}),
        on("Bottlerocket", json!({"userData": "#!/bin/sh\necho"})),
    ]));
}

#[test]
fn what_cannot_fit_is_refused_with_its_size_the_limit_and_the_largest_parts() {
    let noise = |bytes: u64, seed: u64| -> String {
        let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
        std::iter::successors(Some(seed), next)
            .take(bytes as usize)
            .map(|state| char::from(b'a' + (state >> 40) as u8 % 26))
            .collect()
    };
    // An unknown hook can only add to it.
    let inputs = json!({
        "hooks": [{"script": noise(3000, 1)}, {"script": noise(15_000, 2)}, {"script": "true"}, {"script": null}],
        "fileAssets": [{"path": "/x", "content": noise(6000, 3)}],
    });
    let report = refusals(&[inputs]);
    for part in [
        "hooks[1]: the user data comes to 1",
        "the limit is 13312",
        "hooks[1] (about 1",
        "), fileAssets[0] (about 5",
        " and hooks[0] (about 2",
    ] {
        assert!(report.contains(part), "{part:?} is not in {report}");
    }
}

fn rendered(inputs: Json) -> String {
    String::from_utf8(user_data(&inputs, &facts())).unwrap()
}

#[test]
fn a_daemon_before_the_kubelet_is_not_made_a_oneshot_which_systemd_would_not_load() {
    let unit = |manifest: &str| rendered(hook(json!({"manifest": manifest, "essential": true})));
    assert!(
        unit("ExecStart=/job").contains("Type=oneshot")
            && !unit("ExecStart=/agent\nRestart=always").contains("oneshot")
    );
}

#[test]
fn a_raw_unit_that_the_kubelet_requires_holds_it_back_and_is_enabled() {
    let manifest = "[Service]\nType=oneshot\nExecStart=/gate\n[Install]\nRequiredBy=kubelet.service";
    let text = rendered(hook(json!({"name": "gate", "manifest": manifest, "useRawManifest": true})));
    assert!(
        text.contains("Requires=gate.service\nAfter=gate.service")
            && text.contains("systemctl enable gate.service"),
        "{text}"
    );
}

#[test]
fn container_hooks_never_share_an_id() {
    let names = ["a_b", "a-b", "a--b", "a@b"];
    let text =
        rendered(json!({"hooks": names.map(|name| json!({"name": name, "execContainer": {"image": "x"}}))}));
    let ids: std::collections::BTreeSet<_> =
        text.lines().filter(|line| line.contains("containers delete")).collect();
    assert_eq!(ids.len(), names.len());
}

#[test]
fn own_user_data_starts_with_its_mark_and_has_unix_line_endings() {
    let text =
        rendered(on("AL2", json!({"userData": "\u{feff}\r\n  #!/bin/bash\r\n/etc/eks/bootstrap.sh demo"})));
    assert_eq!(text, "#!/bin/bash\n/etc/eks/bootstrap.sh demo\n");
}

#[test]
fn what_means_nothing_on_a_system_changes_nothing_there() {
    for os in ["Bottlerocket", "Windows"] {
        let disabled = on(os, hook(json!({"name": "x", "disabled": true})));
        assert!(matches!(desired(&disabled, &facts()).launch, eksnodes_model::plan::Launch::WithoutTemplate));
        let ordered = on(os, hook(json!({"script": "x", "before": ["kubelet"]})));
        assert_eq!(stamp(&ordered), stamp(&on(os, hook(json!({"script": "x"})))));
    }
}

#[test]
fn a_windows_parameter_with_a_colon_stays_a_parameter() {
    let text =
        rendered(on("Windows", json!({"bootstrapExtraArgs": "-ContainerRuntime:containerd -Verbose:$true"})));
    assert!(text.contains(" -ContainerRuntime:'containerd' -Verbose:$true\n"), "{text}");
}
