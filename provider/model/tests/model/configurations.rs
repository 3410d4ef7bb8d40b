//! Configurations as people write them: what is taken, what earns a warning, and what is refused.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use crate::bootstrap::{hook, merged, node_config, on};
use crate::checks::refusals;
use crate::effects::stamp;
use crate::fixtures::{custom_image, facts, failures, problems};

const SCRIPT: &str = "#!/bin/bash\n/etc/eks/bootstrap.sh demo\n";

fn bottlerocket(kubernetes: Json) -> Json {
    on("Bottlerocket", json!({"bottlerocketSettings": {"settings": {"kubernetes": kubernetes}}}))
}

fn scripted(line: &str) -> Json {
    on("AL2", json!({"userData": format!("{SCRIPT}{line}\n")}))
}

fn whole_node_config(cluster: &str) -> Json {
    json!({"userData": format!("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {{cluster: {{{cluster}}}}}\n")})
}

fn hinted(inputs: Json) -> Json {
    merged(json!({"scalingConfig": {"minSize": 0}}), inputs)
}

fn ubuntu(inputs: Json) -> Json {
    let mut all = merged(custom_image("AL2"), inputs);
    all["__image"]["isUbuntu"] = true.into();
    all
}

#[test]
fn what_works_is_taken_without_a_word() {
    for inputs in [
        json!({"labels": {"generation": 2, "spot": true}, "diskSize": "50", "volume": {"encrypted": "true"}}),
        json!({"kubeletExtraArgs": "--register-with-taints= --node-labels=a=b, --max_pods 50 -v2", "maxPods": 50}),
        json!({"kubeletExtraArgs": "--reserved-cpus=0 --system-reserved-cgroup '' --kube-reserved-cgroup=\"\""}),
        json!({"egressProxy": {"url": "socks5://proxy.example:1080"}}),
        json!({"nodeadmExtraOptions": [{"contentType": "text/x-shellscript; charset=\"us-ascii\"", "content": "true"}]}),
        node_config(
            "spec:\n  featureGates: {FastImagePull: true}\n  instance: {localStorage: {strategy: RAID0}}\n---\n",
        ),
        hook(json!({"manifest": "ExecStop=/usr/bin/drain"})),
        hook(json!({"manifest": "Type=oneshot\nExecStart=/x\n[Install]\nWantedBy=multi-user.target"})),
        hook(
            json!({"name": "shard@.service", "manifest": "[Service]\nExecStart=/x %i", "useRawManifest": true}),
        ),
        on("AL2", json!({"bootstrapExtraArgs": "--kubelet-extra-args '--node-labels=a=b --v=2'"})),
        scripted(r#"ARGS=$(printf -- '--node-labels=%s' "$LABELS")"#),
        scripted(r#"ARGS="--register-with-taints=team=""$TEAM"":NoSchedule --node-labels=`cat /labels`""#),
        scripted(
            "if is_gpu; then A=--register-with-taints=gpu:NoSchedule; else A=--register-with-taints=cpu:NoSchedule; fi",
        ),
        scripted("echo 'adding --node-labels to the kubelet'; sed -i 's/ --node-labels=.* / /' /etc/args"),
        whole_node_config(&format!(
            "name: demo, apiServerEndpoint: 'https://api.eks.example/', cidr: 172.20.0.0/16, certificateAuthority: {}",
            facts().cluster.unwrap().certificate_authority
        )),
        hook(json!({"script": "# Merci\u{a0}!\necho done \u{2013} at last \"\u{2014}see the log\""})),
        on("Windows", hook(json!({"script": "Get-Item\u{a0}\u{2013}Path x"}))),
        on("Bottlerocket", json!({"diskSize": 10, "volume": {"snapshotId": "snap-1"}})),
        on("Bottlerocket", hook(json!({"execContainer": {"image": "x", "command": ["y"]}}))),
        merged(custom_image("AL2023"), json!({"amiType": "CUSTOM", "releaseVersion": "ami-custom"})),
    ] {
        assert_eq!(problems(&inputs), Default::default(), "{inputs}");
    }
}

#[test]
fn another_tools_spelling_has_the_same_meaning() {
    let user_data = |text: &str| on("AL2", json!({"userData": text}));
    assert_eq!(stamp(&user_data(&BASE64_STANDARD.encode(SCRIPT))), stamp(&user_data(SCRIPT)));
    assert_eq!(stamp(&json!({"instanceTags": {"n": 2}})), stamp(&json!({"instanceTags": {"n": "2"}})));
}

#[test]
fn what_is_only_suspect_earns_a_warning() {
    let taints = json!({"taints": [{"key": "a", "effect": "NO_SCHEDULE"}]});
    let cases = [
        json!({"kubeletExtraArgs": "--flag-of-a-later-kubelet=1"}),
        json!({"maxPods": 110}),
        json!({"instanceStore": "RAID0"}),
        json!({"kubelet": {"systemReserved": {"memory": "7Gi"}}}),
        json!({"nodeadmExtraOptions": [{"contentType": "text/x-acme", "content": "x"}]}),
        json!({"userData": "MIME-Version: 1.0\n\nNodeConfig é"}),
        merged(taints, json!({"kubeletExtraArgs": "--register-with-taints=b:NoSchedule"})),
        on(
            "AL2",
            json!({"userData": format!("{SCRIPT}--register-with-taints=a:NoSchedule --register-with-taints=b:NoSchedule")}),
        ),
        json!({"kubeletExtraArgs": "--image-gc-high-threshold=70"}),
        node_config("spec: {kubelet: {config: {maxPod: 70}}}"),
        json!({"kubelet": {"kubeReserved": {"ephemeral-storage": "50Gi"}}}),
        hinted(json!({"labels": {"nodegroup-name": "x"}})),
        hinted(node_config("spec: {kubelet: {maxPodsExpression: max_pods * 2}}")),
        hinted(hook(json!({"script": "cp x /etc/eks/nodeadm.d/", "before": ["nodeadm-run"]}))),
        hinted(
            json!({"kubeletExtraArgs": format!("--register-with-taints={}.com/{}:NoSchedule", "x".repeat(40), "y".repeat(40))}),
        ),
        hook(json!({"script": "x", "before": ["systemd-journald"]})),
        hook(json!({"script": "x", "before": ["kublet"]})),
        on("AL2", hook(json!({"script": "x", "before": ["nodeadm-run"]}))),
        json!({"hooks": [{"name": "a", "script": "dnf install -y docker"}, {"script": "x", "requires": ["a", "docker"]}]}),
        bottlerocket(json!({"a-later-setting": true})),
        scripted("ARGS='--node-labels=node-role.kubernetes.io/worker=true'"),
        whole_node_config(
            "name: other, apiServerEndpoint: 'https://x', certificateAuthority: AAAA, cidr: 10.0.0.0/16",
        ),
        merged(custom_image("AL2023"), whole_node_config("name: demo")),
        on("AL2", json!({"userData": SCRIPT.replace("demo", "other")})),
        hook(json!({"script": "echo \u{201c}a=1\u{201d} >> /etc/sysctl.conf"})),
        hook(json!({"script": "#!/usr/bin/python3\nprint('''\nAttention\u{a0}: production''')"})),
        hook(json!({"script": "true\necho 'Merci\u{a0}!'"})),
    ];
    let report = |case: &Json| {
        let warnings = problems(case).into_result().unwrap();
        assert!(!warnings.is_empty(), "{case} passed in silence");
        format!("{case}\n{}", String::from_iter(warnings.iter().map(|warning| format!("    {warning}\n"))))
    };
    insta::assert_snapshot!(String::from_iter(cases.iter().map(report)));
}

#[test]
fn what_keeps_every_node_out_is_refused() {
    let indented = "\n    MIME-Version: 1.0\n    Content-Type: multipart/mixed; boundary=B\n\n    --B\n    Content-Type: application/node.eks.aws\n";
    insta::assert_snapshot!(refusals(&[
        node_config("spec: {featureGates: {FastImagePull: \"true\"}, instance: {localStorage: RAID0}}"),
        node_config("spec: {instance: {environment: {default: {PORT: 80}}}, containerd: {config: \"a b\"}}"),
        node_config("spec: {kubelet: {config: {maxPods: \"50\", kubeReserved: {cpu: 1}}}}"),
        node_config("spec:\n  kubelet:\n    flags: [a\n  instance: {}"),
        json!({"nodeadmExtraOptions": [{"contentType": "text/x-shellscript; utf-8", "content": "x"}]}),
        json!({"kubeletExtraArgs": "--network-plugin=cni --max-pod=5 --reserved-cpus=0-1 --node-ip"}),
        json!({"kubelet": {"kubeReserved": {"memroy": "1Gi", "cpu": "a lot"}, "evictionHard": {"memory.available": "200%"}}}),
        json!({"kubelet": {"kubeReserved": {"memory": "1Gi"}}, "kubeletExtraArgs": "--kube-reserved=cpu=1"}),
        json!({"kubelet": {"kubeReserved": {"memory": "8Gi"}}}),
        json!({"kubelet": {"kubeReserved": {"cpu": "250"}}}),
        node_config(
            "spec: {kubelet: {config: {shutdownGracePeriod: 30, registryBurst: \"9\", failSwapOn: \"no\"}}}"
        ),
        json!({"userData": indented}),
        bottlerocket(
            json!({"node-labels": {"generation": 2}, "max-pods": "100", "kube-reservd": {"cpu": "1"}})
        ),
        on(
            "Bottlerocket",
            json!({"userData": "[settings.kubernetes]\napi-server = \"x\"\nmax-pods = \"100\""})
        ),
        on("Windows", json!({"instanceStore": "RAID0"})),
        ubuntu(json!({"instanceStore": "RAID0"})),
        ubuntu(hook(
            json!({"manifest": "[Unit]\nRequires=kubelet.service\n[Service]\nExecStart=/x", "useRawManifest": true})
        )),
    ]));
}

#[test]
fn what_aws_would_refuse_is_refused_first() {
    let volume = |volume: Json| json!({"diskSize": 50, "volume": volume});
    insta::assert_snapshot!(refusals(&[
        volume(json!({"kmsKeyId": "my key"})),
        volume(json!({"kmsKeyId": "arn:aws:kms:eu-west-1:123456789012:alias/nodes"})),
        volume(json!({"snapshotId": "snap-1"})),
        json!({"capacityType": "SPOT", "warmPoolConfig": {"enabled": true}}),
        json!({"instanceTypes": ["a1.large"]}),
        json!({"taints": [{"key": format!("example.com/{}", "x".repeat(61)), "effect": "NO_SCHEDULE"}]}),
        json!({"amiType": "CUSTOM", "fileAssets": [{"path": "/x", "mode": 420}]}),
        json!({"launchTemplate": {"id": "lt-1"}, "baseLaunchTemplate": {"version": 0}}),
    ]));
}

#[test]
fn thousands_of_problems_make_a_short_error_with_a_count() {
    let labels: Json = (0..6000).map(|n| (format!("bad key {n}"), "x")).collect();
    let error =
        problems(&json!({"labels": labels, "capacityType": "x".repeat(100_000)})).into_result().unwrap_err();
    assert!(
        error.len() < 2000 && error.contains("5996 more problems") && error.contains("capacityType: "),
        "{error}"
    );
}

#[test]
fn nested_aliases_and_a_script_that_can_never_fit_are_refused_unexpanded() {
    let levels = (1..30).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)));
    let [refusal] = &failures(&node_config(&format!("a0: &a0 x\n{}", String::from_iter(levels))))[..] else {
        panic!()
    };
    assert!(refusal.contains("is not valid YAML") && refusal.len() < 400, "{refusal}");

    let noise = (0..100_000u64).map(|n| format!("{:x}", n.pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32));
    let [refusal] = &failures(&hook(json!({"script": String::from_iter(noise)})))[..] else { panic!() };
    assert!(refusal.starts_with("hooks[0]: is too large for user data"), "{refusal}");
}

#[test]
fn what_would_not_boot_is_refused_by_name() {
    let in_utf16 =
        String::from_iter("\u{fffd}\u{fffd}".chars().chain(SCRIPT.chars().flat_map(|c| [c, '\0'])));
    let toml = "[settings.kubernetes]\napi-server = 'https://API.eks.example'\ncluster-certificate = 'AAAA'\n[settings.bootstrap-commands.disks]\ncommands = [['apiclient', 'ephemeral-storage', 'init']]\n";
    let signals = json!({"containerfs.available": "5%", "allocatableMemory.available": "1Gi", "nodefs.available": "100%"});
    insta::assert_snapshot!(refusals(&[
        on("Bottlerocket", json!({"userData": toml})),
        whole_node_config("name: demo, apiServerEndpoint: 'https://API.eks.example'"),
        on("Bottlerocket", json!({"kubelet": {"evictionHard": signals, "kubeReserved": {"pid": "100"}}})),
        on("AL2", json!({"instanceStore": "RAID0", "warmPoolConfig": {"enabled": true}})),
        node_config("spec:\n  kubelet:\u{a0}{}"),
        hook(json!({"script": "true\nsysctl\u{a0}-w a=1"})),
        hook(json!({"manifest": "ExecStart=/usr/bin/agent run\u{a0}--now"})),
        hook(json!({"execContainer": {"image": "x", "command": ["\u{200b}sh"]}})),
        json!({"kubeletExtraArgs": "\u{2013}-max-pods=20"}),
        on("AL2", json!({"userData": in_utf16})),
        on("AL2", json!({"userData": BASE64_STANDARD.encode(b"\xff\xfe#\0!\0")})),
        json!({"fileAssets": [{"path": "/opt/tune", "content": "#!/bin/sh\nsysctl\u{3000}-w a=1"}]}),
        whole_node_config(
            "name: demo, apiServerEndpoint: 'https://x', certificateAuthority: '${ca}', cidr: undefined"
        ),
        json!({"userData": "# For nodeadm\nkind: NodeConfig\napiVersion: node.eks.aws/v1alpha1\nspec: {}\n"}),
        json!({"userData": "Content-Type: multipart/mixed; boundary=B\n\n--B\nContent-Type: text/x-shellscript\n\napiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n--B--\n"}),
        on("AL2", json!({"userData": "/etc/eks/bootstrap.sh demo"})),
        bottlerocket(json!({"eviction-soft": {"containerfs.available": "5%"}})),
        json!({"fileAssets": [{"path": "/etc/motd", "content": in_utf16}]}),
    ]));
}
