//! Amazon Linux: joining the cluster, files, the proxy and the size limit.

use serde_json::{Value as Json, json};

use crate::cases::{AWKWARD_LINES, Group, PROXY, as_people_save, long_hook, self_copying};
use crate::harness::node::{BOOTSTRAP, Node};
use crate::harness::tools::stdout;

const FLAGS: &str = "--v=2 --eviction-hard=nodefs.available<10% --max-pods=58";
const TAINTS: &str = "--register-with-taints=team=data:NoSchedule";

#[track_caller]
pub fn boot(group: Group, inputs: &Json) -> Node {
    Node::boot(group.os, &group.user_data(inputs))
}

/// Boots a node that uses everything, and checks what is the same on both systems.
fn boot_with_everything(group: Group) -> Node {
    let script = format!("record tuned\n{}", group.padding());
    let mut inputs = json!({
        "taints": [{"key": "team", "value": "data", "effect": "NO_SCHEDULE"}],
        "egressProxy": {"url": PROXY},
        "fileAssets": [{"path": "/etc/app/app.conf", "content": "a = 1\n", "mode": "0640"}],
        "hooks": [
            {"name": "tune", "before": ["kubelet.service"], "script": script},
            {"name": "prepare", "essential": true, "execContainer": {"image": "busybox"}},
            {"name": "agent", "manifest": "ExecStart=/usr/bin/record agent"},
        ],
    });
    // On AL2 these would pin the image.
    if group.pinned || group.os == "AL2023" {
        inputs["kubeletExtraArgs"] = json!("--v=2 '--eviction-hard=nodefs.available<10%'");
        inputs["maxPods"] = json!(58);
    }
    let node = boot(group, &inputs);

    let is_readable = node.parts.iter().any(|part| part.text.contains("record tuned"));
    assert_eq!(is_readable, !group.compressed);
    assert!(
        node.parts.iter().all(|part| part.name.starts_with("part-")),
        "a named part would run after EKS's"
    );
    node.shellcheck();
    assert_eq!(node.complaints(), "");
    assert_eq!(node.root.read("/etc/app/app.conf"), "a = 1\n");
    assert_eq!(node.root.mode("/etc/app/app.conf"), 0o640);
    assert_eq!(node.root.read("/opt/eksnodes/hooks/tune"), format!("#!/bin/bash\n{script}"));

    for unit in ["containerd.service", "kubelet.service", "agent.service"] {
        assert_unit_has_proxy(group, &node, unit);
    }
    let tuned = node.run("tune.service").remove(0);
    assert_has_proxy(group, |name| tuned.variable(name));
    let calls = node.run("prepare.service");
    assert_has_proxy(group, |name| calls[0].variable(name));
    let container = &calls.last().unwrap().words;
    assert_has_proxy(group, |name| {
        container.iter().find_map(|word| word.strip_prefix(&format!("--env={name}=")))
    });
    for path in node.written.iter().filter(|path| node.root.read(path).contains(PROXY)) {
        assert_eq!(node.root.mode(path) & 0o077, 0, "anyone can read the proxy's password in {path}");
    }
    node
}

#[track_caller]
fn assert_has_proxy<'a>(group: Group, variable: impl Fn(&str) -> Option<&'a str>) {
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
        assert_eq!(variable(name), Some(PROXY), "{name}");
    }
    assert_eq!(variable("NO_PROXY"), variable("no_proxy"));
    group.assert_goes_direct(&variable("NO_PROXY").unwrap().split(',').collect::<Vec<_>>());
}

#[track_caller]
fn assert_unit_has_proxy(group: Group, node: &Node, unit: &str) {
    let environment = node.unit(unit).environment(&node.root);
    assert_has_proxy(group, |name| {
        environment.iter().find_map(|entry| entry.strip_prefix(&format!("{name}=")))
    });
}

#[test]
fn al2023_gets_a_node_config() {
    for group in Group::each("AL2023") {
        let (node, cluster) = (boot_with_everything(group), group.cluster());
        let [config] = node.node_configs()[..] else { panic!("{:#?}", node.parts) };
        assert_eq!([&config["apiVersion"], &config["kind"]], ["node.eks.aws/v1alpha1", "NodeConfig"]);
        let spec = &config["spec"];
        let details = group.pinned.then_some(json!({
            "name": "demo",
            "apiServerEndpoint": cluster.endpoint,
            "certificateAuthority": cluster.certificate_authority,
            "cidr": cluster.service_cidr,
        }));
        assert_eq!(spec["cluster"], json!(details));
        let flags: Vec<_> = FLAGS.split(' ').chain(group.pinned.then_some(TAINTS)).collect();
        assert_eq!(spec["kubelet"]["flags"], json!(flags));
        assert_has_proxy(group, |name| spec["instance"]["environment"]["default"][name].as_str());
        assert!(node.calls_to("bootstrap.sh").is_empty());
    }
}

#[test]
fn al2_calls_the_bootstrap_script_unless_eks_will() {
    for group in Group::each("AL2") {
        let (node, cluster) = (boot_with_everything(group), group.cluster());
        assert!(node.node_configs().is_empty());
        assert_unit_has_proxy(group, &node, "sandbox-image.service");
        assert_eq!(node.calls_to("bootstrap.sh").len(), usize::from(group.pinned));
        if !group.pinned {
            stdout(node.root.command(BOOTSTRAP).arg("demo"));
            let by_eks = node.root.take_calls().remove(0);
            assert_has_proxy(group, |name| by_eks.variable(name));
            continue;
        }
        let call = node.calls.last().unwrap();
        assert_eq!(call.words[..2], ["bootstrap.sh", "demo"]);
        assert_has_proxy(group, |name| call.variable(name));
        let family = if group.ipv6 { "ipv6" } else { "ipv4" };
        for (option, value) in [
            ("--apiserver-endpoint", &*cluster.endpoint),
            ("--b64-cluster-ca", &cluster.certificate_authority),
            ("--ip-family", family),
            (&format!("--service-{family}-cidr"), &cluster.service_cidr),
            ("--dns-cluster-ip", group.dns_address()),
            ("--use-max-pods", "false"),
        ] {
            assert_eq!(call.values(option), [value], "{option}");
        }

        node.write_kubelet_flags(call);
        assert_eq!(
            node.unit("kubelet.service").all("Environment"),
            [format!("KUBELET_EXTRA_ARGS={FLAGS} {TAINTS}")]
        );
    }
}

#[test]
fn files_arrive_exactly_and_with_their_modes() {
    let node = boot(
        Group::on("AL2023"),
        &json!({"fileAssets": [
            {"path": "/etc/app/default", "content": "\u{feff}a\r\nb"},
            {"path": "/etc/app/empty", "content": "", "mode": "600"},
            {"path": "/srv/it's a $folder/é", "content": "AP8K", "isBase64": true, "mode": "2755"},
        ]}),
    );
    for (path, content, mode) in [
        ("/etc/app/default", "\u{feff}a\r\nb".as_bytes(), 0o440),
        ("/etc/app/empty", b"", 0o600),
        ("/srv/it's a $folder/é", b"\0\xff\n", 0o2755),
    ] {
        assert_eq!((&*node.root.bytes(path), node.root.mode(path)), (content, mode), "{path}");
    }
    assert_eq!(node.root.mode("/etc/app"), 0o755);
}

#[test]
fn scripts_arrive_however_they_were_saved() {
    let ascii: String = AWKWARD_LINES.chars().filter(char::is_ascii).collect();
    let no_boundary = ascii.replace("--", "");
    for lines in [AWKWARD_LINES, &ascii, &no_boundary] {
        // Each copy is named after the file that was run.
        let script = self_copying("/tmp", lines);
        let saved = as_people_save(&script);
        let files =
            saved.iter().enumerate().map(|(n, text)| json!({"path": format!("/srv/{n}"), "content": text}));
        let inputs = json!({
            "hooks": saved.each_ref().map(|text| json!({"script": text})),
            "fileAssets": files.collect::<Vec<_>>(),
            "nodeadmExtraOptions": saved.each_ref().map(|text| json!({"contentType": "text/x-shellscript", "content": text})),
        });
        let node = boot(Group::on("AL2023"), &inputs);
        for folder in ["/opt/eksnodes/hooks/", "/srv/", "/tmp/"] {
            let paths = node.written.iter().filter(|path| path.starts_with(folder));
            assert_eq!(paths.map(|path| node.root.read(path)).collect::<Vec<_>>(), [&*script; 5], "{folder}");
        }
    }
}

#[test]
fn forty_kilobytes_of_ordinary_script_fit_and_arrive() {
    let whole = std::fs::read_to_string(crate::harness::tools::built("checkers/debian/usr/bin/ucf")).unwrap();
    let script = format!("{}\n", &whole[..40_000]);
    for group in ["AL2023", "AL2"].map(Group::on).into_iter().flat_map(|group| [group, group.pinned()]) {
        assert!(
            boot(group, &long_hook(&script)).root.read("/opt/eksnodes/hooks/long") == script,
            "{group:?}"
        );
    }
}

#[test]
fn the_longest_script_that_fits_arrives() {
    for group in ["AL2023", "AL2"].map(Group::on).into_iter().flat_map(|group| [group, group.pinned()]) {
        let script = group.longest_script();
        let node = boot(group, &long_hook(&script));
        node.run("long.service");
        assert!(node.root.read("/arrived") == script, "{group:?}");
        // The cargo is not ours to lint.
        node.root.write("/arrived", "");
        node.root.write("/opt/eksnodes/hooks/long", "");
        node.shellcheck();
    }
}
