//! Bootstrap inputs on EKS's own images: what reaches the nodes, and what rolls them.

use eksnodes_model::eks::ami::{AmiType, OperatingSystem};
use eksnodes_sim::seed;
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, UNKNOWN, assert_mentions, secret, with};
use crate::images::home_of;
use crate::secrets::in_the_clear;

pub fn user_data(stack: &Stack) -> String {
    stack.node().user_data.unwrap_or_default()
}

pub fn template_image(stack: &Stack) -> Json {
    let template = stack.aws.launch_template(&stack.group().launch_template.unwrap().id).unwrap();
    template.versions[&template.latest_version()].data["ImageId"].clone()
}

#[test]
fn max_pods_takes_effect_on_all_22_types_and_pins_the_image_only_where_it_must() {
    let mut stack = Stack::new();
    for &ami_type in AmiType::ALL {
        let by_flag = json!({"kubeletExtraArgs": "--max-pods=50"});
        let ways = [json!({"maxPods": 50})]
            .into_iter()
            .chain((ami_type.os() != OperatingSystem::Bottlerocket).then_some(by_flag));
        for way in ways {
            let (inputs, version) = home_of(ami_type);
            stack.up(&with(&inputs, way)).succeeded();
            let newest = stack.aws.releases(ami_type.as_str(), version).pop().unwrap();
            assert_eq!(
                (stack.node().capacity["pods"], stack.node().image_id),
                (50, newest.image_id),
                "{ami_type}"
            );
            let must_pin = matches!(ami_type.os(), OperatingSystem::AL2 | OperatingSystem::Windows);
            assert_eq!(template_image(&stack).is_string(), must_pin, "{ami_type}");
            assert_eq!(
                [stack.output("amiType"), stack.output("releaseVersion")],
                [ami_type.as_str(), &newest.version]
            );
            stack.destroy().succeeded();
        }
    }
}

#[test]
fn arm_machines_get_an_arm_image_with_kubelet_flags_too() {
    for (machine, os) in [("m7g.large", "AL2023"), ("x8g.16xlarge", "AL2"), ("a1.large", "AL2")] {
        let inputs = json!({"clusterName": "legacy", "operatingSystem": os, "instanceTypes": [machine], "kubeletExtraArgs": "--max-pods=50"});
        let stack = Stack::deployed(&inputs);
        assert_mentions(stack.output("amiType").as_str().unwrap(), &["_ARM_64"]);
        assert_eq!(stack.node().instance_type, machine);
    }
    let mixed = json!({"instanceTypes": ["m7g.large", "m5.large"], "kubeletExtraArgs": "--max-pods=50"});
    Stack::new().assert_refused(&mixed, &["mixes architectures"]);
}

#[test]
fn a_new_aws_image_rolls_nothing_and_is_not_picked_up_by_another_roll() {
    for (os, ami_type) in
        [("AL2023", "AL2023_x86_64_STANDARD"), ("AL2", "AL2_x86_64"), ("Windows", "WINDOWS_CORE_2022_x86_64")]
    {
        let inputs =
            json!({"clusterName": "legacy", "operatingSystem": os, "kubeletExtraArgs": "--max-pods=50"});
        let mut stack = Stack::deployed(&inputs);
        let image = stack.node().image_id;
        let newer = if os == "Windows" { "1.31-2026.12.01" } else { "1.31.11-20261201" };
        stack.aws.publish_release(ami_type, "1.31", newer).unwrap();
        stack.assert_settled(&inputs);

        stack.deploy(&with(&inputs, json!({"kubeletExtraArgs": "--max-pods=60"})));
        assert_eq!((stack.node().image_id, stack.node().capacity["pods"]), (image, 60), "{os}");
    }
}

#[test]
fn following_takes_each_newer_release_and_never_an_older_one() {
    for pinning in [json!({}), json!({"operatingSystem": "AL2", "maxPods": 50})] {
        let still = with(&pinning, json!({"clusterName": "legacy"}));
        let following = with(&still, json!({"followLatestRelease": true}));
        let mut stack = Stack::deployed(&still);
        let ami_type = stack.output("amiType").as_str().unwrap().to_owned();
        stack.aws.publish_release(&ami_type, "1.31", "1.31.11-20261201").unwrap();
        stack.assert_settled(&still);

        let told = "rolls 2 nodes, 1 at a time, because followLatestRelease moves the release from 1.31.9-20250920 to 1.31.11-20261201";
        assert_mentions(&stack.deploy(&following).warnings, &[told]);
        assert_eq!((&*stack.node().release, stack.group().rolls), ("1.31.11-20261201", 1));
        stack.assert_settled(&following);

        stack.aws.publish_release(&ami_type, "1.31", "1.31.10-20260101").unwrap();
        stack.assert_settled(&following);
        stack.aws.upgrade_cluster("legacy", "1.32").unwrap();
        stack.assert_settled(&following);
    }
}

#[test]
fn following_sends_the_release_that_check_found_even_if_a_newer_one_has_come_since() {
    let following = json!({"followLatestRelease": true});
    let mut stack = Stack::deployed(&following);
    stack.aws.publish_release("AL2023_x86_64_STANDARD", "1.33", "1.33.11-20261201").unwrap();
    let old = stack.resource.clone().unwrap();
    let mut checked = Json::Null;
    stack
        .run(|stack, _| {
            stack.check(&old.inputs, &with(&old.inputs, json!({}))).map(|inputs| checked = inputs)
        })
        .succeeded();

    stack.aws.publish_release("AL2023_x86_64_STANDARD", "1.33", "1.33.12-20261224").unwrap();
    stack.run(|stack, outcome| stack.update(old, checked, false, outcome)).succeeded();
    assert_eq!(stack.request("UpdateNodegroupVersion")["releaseVersion"], "1.33.11-20261201");
}

#[test]
fn bottlerocket_leaves_taints_to_eks_where_eks_merges() {
    let taints = json!([{"key": "role", "value": "infra", "effect": "NO_SCHEDULE"}]);
    let settings = json!({"settings": {"kernel": {"sysctl": {"vm.max_map_count": "262144"}}}});
    let mut stack = Stack::new();
    stack.deploy(
        &json!({"operatingSystem": "Bottlerocket", "bottlerocketSettings": settings, "taints": taints}),
    );
    assert_eq!(stack.request("CreateNodegroup")["taints"], taints);
    assert_eq!(user_data(&stack), "settings.kernel.sysctl.\"vm.max_map_count\" = \"262144\"\n");
}

#[test]
fn a_hook_and_a_proxy_let_nodes_join_on_every_system_image_and_ip_family() {
    let mut stack = Stack::new();
    stack.aws.publish_release("AL2023_x86_64_STANDARD", "1.32", "1.32.9-20251117").unwrap();
    for cluster in ["demo", "ipv6"] {
        let al2 = stack.aws.releases("AL2_x86_64", "1.32").pop().unwrap().image_id;
        for (os, image) in [
            ("AL2023", seed::CUSTOM_AL2023_IMAGE),
            ("AL2", &*al2),
            ("Bottlerocket", seed::CUSTOM_BOTTLEROCKET_IMAGE),
            ("Windows", seed::CUSTOM_WINDOWS_IMAGE),
        ] {
            for image in [json!({"version": "1.32"}), json!({"amiId": image})] {
                let inputs = with(
                    &image,
                    json!({
                        "clusterName": cluster, "operatingSystem": os, "egressProxy": {"url": "http://proxy.example:3128"},
                        "hooks": [{"script": "echo hello", "essential": true}],
                    }),
                );
                if (cluster, os) == ("ipv6", "Windows") {
                    stack.assert_refused(&inputs, &["Windows nodes cannot join an IPv6 cluster"]);
                    continue;
                }
                stack.up(&inputs).succeeded();
                assert_eq!(template_image(&stack), image["amiId"], "{inputs}");
                let services =
                    if cluster == "ipv6" { seed::SERVICE_IPV6_CIDR } else { seed::SERVICE_IPV4_CIDR };
                assert_mentions(
                    &user_data(&stack),
                    &["proxy.example:3128", seed::VPC_CIDR, services, "169.254.169.254"],
                );
                stack.destroy().succeeded();
            }
        }
    }
}

#[test]
fn only_what_applies_to_the_role_reaches_the_nodes_or_rolls_them() {
    let inputs = |gpu: &str, all: &str| {
        json!({
            "hooks": [{"name": "drivers", "roles": ["Gpu"], "script": gpu}, {"script": all}],
            "fileAssets": [{"path": "/etc/gpu.conf", "content": gpu, "roles": ["gpu"]}],
        })
    };
    let mut stack = Stack::deployed(&inputs("gpu-1", "all-1"));
    assert!(user_data(&stack).contains("all-1") && !user_data(&stack).contains("gpu"));
    stack.assert_settled(&inputs("gpu-2", "all-1"));
    assert_eq!(stack.preview(&inputs(UNKNOWN, "all-1")).succeeded().op, Op::Same);

    let preview = stack.deploy(&inputs("gpu-2", "all-2"));
    assert_mentions(&preview.warnings, &["rolls 2 nodes, 1 at a time, because hooks changed"]);
    let reasons = [
        "hooks[0] (drivers) does not apply: its roles leave out the groupRole, Node",
        "hooks[1] applies: it has no roles",
        "fileAssets[0] (/etc/gpu.conf) does not apply",
    ];
    assert_mentions(&preview.statuses.concat(), &reasons);

    let preview = stack.deploy(&with(&inputs("gpu-2", "all-2"), json!({"groupRole": "Gpu"})));
    assert_mentions(&preview.warnings, &["because groupRole is set to Gpu\n"]);
    assert_mentions(&user_data(&stack), &["gpu-2", "/etc/gpu.conf"]);
    assert_eq!(stack.group().rolls, 2);
}

#[test]
fn bootstrap_inputs_that_come_to_nothing_need_no_template() {
    let stack = Stack::deployed(&json!({
        "hooks": [{"roles": ["Other"], "script": "x"}], "fileAssets": [], "kubeletExtraArgs": " ", "bootstrapExtraArgs": "",
        "bottlerocketSettings": {"settings": {}}, "userData": "", "amiId": "", "groupRole": "Mine",
    }));
    assert!(stack.aws.launch_templates().is_empty());
}

#[test]
fn a_secret_in_any_of_them_stays_secret() {
    let inputs = |word: &str| {
        json!({
            "kubeletExtraArgs": secret(format!("--token='{word}'")),
            "hooks": [{"script": secret(format!("echo {word}\r\n"))}, {"execContainer": {"image": "x", "environment": {"T": secret(word)}}}],
            "fileAssets": secret(json!([{"path": "/etc/token", "content": word}])),
            "egressProxy": {"url": secret(format!("http://me:{word}@proxy.example"))},
        })
    };
    let mut stack = Stack::deployed(&inputs("hunter2"));
    let preview = stack.deploy(&inputs("hunter3"));
    stack.refresh().succeeded();
    assert_mentions(&user_data(&stack), &["hunter3"]);
    let refusal =
        stack.preview(&inputs("hunter 4")).failed_with(&["kubeletExtraArgs: word 1", "egressProxy.url"]);
    let stored = stack.resource.as_ref().unwrap();
    let seen =
        format!("{preview:?}").replace(&format!("{:?}", preview.outputs), "") + &format!("{refusal:?}");
    for text in
        [seen, in_the_clear(&preview.outputs), in_the_clear(&stored.inputs), in_the_clear(&stored.outputs)]
    {
        assert!(!text.contains("hunter"), "{text}");
    }
}
