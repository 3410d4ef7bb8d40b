//! Groups whose launch template names the image, so that EKS adds nothing to their user data.

use eksnodes_sim::{Service, seed};
use serde_json::{Value as Json, json};

use crate::bootstrap::{template_image, user_data};
use crate::harness::{Op, Stack, UNKNOWN, assert_mentions, with};

fn al2023_image() -> Json {
    json!({"amiId": seed::CUSTOM_AL2023_IMAGE, "operatingSystem": "AL2023"})
}

fn assert_no_version_fields(request: &Json) {
    assert!(
        ["version", "releaseVersion", "amiType"].iter().all(|field| request[field].is_null()),
        "{request}"
    );
}

#[test]
fn the_version_only_chooses_a_pinned_image() {
    let inputs = json!({"clusterName": "legacy", "operatingSystem": "AL2", "version": "1.30", "kubeletExtraArgs": "--max-pods=50"});
    let mut stack = Stack::new();
    stack.deploy(&inputs);
    assert_no_version_fields(&stack.request("CreateNodegroup"));
    assert_eq!((&*stack.node().version, stack.output("version")), ("1.30", &json!("1.30")));
    stack.assert_settled(&inputs);

    let upgraded = with(&inputs, json!({"version": "1.31", "releaseVersion": "1.31.3-20250103"}));
    stack.deploy(&upgraded);
    assert_no_version_fields(&stack.request("UpdateNodegroupVersion"));
    assert_eq!(
        (&*stack.node().release, stack.output("imageId")),
        ("1.31.3-20250103", &template_image(&stack))
    );
    stack.assert_settled(&upgraded);
}

#[test]
fn a_roll_of_a_custom_image_names_only_the_template() {
    let inputs = with(&al2023_image(), json!({"diskSize": 50}));
    let mut stack = Stack::deployed(&inputs);
    stack.deploy(&with(&inputs, json!({"diskSize": 100})));
    let roll = stack.request("UpdateNodegroupVersion");
    assert_no_version_fields(&roll);
    assert_eq!(roll["launchTemplate"], json!({"id": stack.output("launchTemplateId"), "version": "2"}));
    assert_eq!(stack.node().disks[0].size, 100);
}

#[test]
fn taking_or_leaving_a_custom_image_is_a_replacement_and_changing_it_a_roll() {
    let stock = json!({"enableIMDSv2": true});
    let custom = with(&stock, al2023_image());
    let mut stack = Stack::deployed(&stock);
    for inputs in [&custom, &stock, &custom] {
        let preview = stack.deploy(inputs);
        assert_eq!((preview.op, preview.diff.replaces), (Op::Replace, vec!["amiId".to_owned()]));
        assert_mentions(&preview.warnings, &["because amiId changes the AMI type"]);
    }
    assert_eq!(stack.preview(&with(&custom, json!({"amiId": UNKNOWN}))).succeeded().op, Op::Update);
    let other = json!({"amiId": seed::CUSTOM_BOTTLEROCKET_IMAGE, "operatingSystem": "Bottlerocket"});
    assert_eq!(stack.deploy(&with(&custom, other)).op, Op::Update);
    assert_eq!(stack.node().image_id, seed::CUSTOM_BOTTLEROCKET_IMAGE);
}

#[test]
fn the_system_is_read_from_the_image_or_asked_for_and_then_kept() {
    let mut stack = Stack::new();
    stack.assert_refused(&json!({"amiId": seed::CUSTOM_AL2023_IMAGE}), &["operatingSystem: is needed"]);
    stack.deploy(&al2023_image());
    assert_mentions(
        &user_data(&stack),
        &["name: \"demo\"", "apiServerEndpoint", "certificateAuthority", seed::SERVICE_IPV4_CIDR],
    );
    stack.assert_settled(&json!({"amiId": seed::CUSTOM_AL2023_IMAGE}));

    let mut stack = Stack::new();
    let al2 = json!({"clusterName": "legacy", "amiId": stack.aws.releases("AL2_x86_64", "1.31")[0].image_id});
    stack.assert_refused(
        &with(&al2, json!({"operatingSystem": "AL2023"})),
        &["but the image in amiId is AL2"],
    );
    stack.deploy(&al2);
    assert_mentions(&user_data(&stack), &["/etc/eks/bootstrap.sh legacy"]);
    assert_mentions(
        &user_data(&Stack::deployed(&json!({"amiId": seed::CUSTOM_WINDOWS_IMAGE}))),
        &["Start-EKSBootstrap"],
    );
}

#[test]
fn an_image_that_is_missing_or_of_another_architecture_is_refused() {
    let mut stack = Stack::new();
    stack.assert_refused(&json!({"amiId": "ami-0123456789abcdef0"}), &["amiId: there is no image"]);
    let arm = with(&al2023_image(), json!({"amiId": seed::CUSTOM_AL2023_ARM_IMAGE}));
    stack.assert_refused(&arm, &["amiId: is an arm64 image, which does not run on t3.medium"]);
}

#[test]
fn the_sized_device_is_the_images_own_root() {
    let inputs =
        json!({"amiId": seed::CUSTOM_UBUNTU_IMAGE, "userData": "#!/bin/sh\r\n/opt/join\r\n", "diskSize": 90});
    let mut stack = Stack::deployed(&inputs);
    let disks = stack.node().disks;
    assert_eq!((disks.len(), &*disks[0].device, disks[0].size), (1, "/dev/sda1", 90));
    assert_eq!(user_data(&stack), "#!/bin/sh\n/opt/join\n");
    stack.assert_refused(&with(&inputs, json!({"diskSize": 29})), &["Use 30 or more"]);
}

#[test]
fn the_users_own_user_data_pins_a_stock_image_and_is_compressed_when_it_must_be() {
    let text = format!("#!/bin/bash\n{}/etc/eks/bootstrap.sh legacy\n", "echo filler\n".repeat(3000));
    let inputs = json!({"clusterName": "legacy", "operatingSystem": "AL2", "userData": text});
    let mut stack = Stack::deployed(&inputs);
    assert_eq!((user_data(&stack), template_image(&stack)), (text, stack.node().image_id.into()));

    let tainted = with(&inputs, json!({"taints": [{"key": "a", "effect": "NO_SCHEDULE"}]}));
    assert_eq!((&*stack.deploy(&tainted).warnings, stack.group().rolls), ("", 0));
}

#[test]
fn bootstrap_arguments_pin_the_image_which_then_stays_pinned() {
    let merged = json!({"clusterName": "legacy", "operatingSystem": "AL2", "hooks": [{"script": "true"}]});
    let mut stack = Stack::deployed(&merged);
    assert!(
        user_data(&stack).starts_with("MIME-Version: 1.0\nContent-Type: multipart/mixed")
            && template_image(&stack).is_null()
    );

    let preview =
        stack.deploy(&with(&merged, json!({"bootstrapExtraArgs": "--container-runtime containerd"})));
    assert_eq!(preview.op, Op::Replace);
    assert_mentions(&preview.warnings, &["bootstrapExtraArgs needs a launch template that names the image"]);
    assert_eq!(user_data(&stack).matches("/etc/eks/bootstrap.sh").count(), 1);
    assert_mentions(&user_data(&stack), &["--container-runtime containerd"]);

    assert_eq!(stack.deploy(&merged).op, Op::Update);
    assert!(template_image(&stack).is_string());
    stack.assert_settled(&merged);
}

#[test]
fn there_a_taint_edit_is_a_roll_and_a_label_edit_is_not() {
    let inputs = json!({"amiId": seed::CUSTOM_BOTTLEROCKET_IMAGE, "operatingSystem": "Bottlerocket", "labels": {"team": "a"}});
    let mut stack = Stack::deployed(&inputs);
    let relabelled = with(&inputs, json!({"labels": {"team": "b"}}));
    stack.deploy(&relabelled);
    assert_eq!((stack.group().rolls, user_data(&stack).contains("team")), (0, false));

    let taint = json!({"key": "role", "value": "infra", "effect": "NO_SCHEDULE"});
    let tainted = with(&relabelled, json!({"taints": [taint]}));
    assert_mentions(&stack.deploy(&tainted).warnings, &["rolls 2 nodes", "because taints is set"]);
    assert_mentions(&user_data(&stack), &["node-taints.role = [\"infra:NoSchedule\"]"]);
    assert_eq!((stack.group().rolls, stack.group().taints.len()), (1, 1));

    // The user data still has a taint that was taken off by hand, so putting it back needs no roll.
    let removal = json!({"clusterName": "demo", "nodegroupName": stack.group().name, "taints": {"removeTaints": [taint]}});
    stack.aws.call(Service::Eks, "UpdateNodegroupConfig", removal).unwrap();
    stack.aws.settle();
    stack.refresh().succeeded();
    assert_eq!(
        (&*stack.deploy(&tainted).warnings, stack.group().rolls, stack.group().taints.len()),
        ("", 1, 1)
    );
}
