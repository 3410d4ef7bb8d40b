//! `baseLaunchTemplate`: the user's template under ours.

use base64::prelude::{BASE64_STANDARD, Engine};
use eksnodes_sim::{Service, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, UNKNOWN, add_version, assert_mentions, make_template, with};

const MIME: &str = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n--B\nContent-Type: text/x-shellscript\n\necho base\n--B--\n";

/// A stack with nothing deployed, and inputs that name a base with this `data`.
fn on_base(data: Json) -> (Stack, Json) {
    let stack = Stack::new();
    make_template(&stack.aws, "base", data);
    (stack, json!({"baseLaunchTemplate": {"name": "base", "version": "$Latest"}}))
}

fn data_in_use(stack: &Stack) -> Json {
    let in_use = stack.group().launch_template.unwrap();
    stack.aws.launch_template(&in_use.id).unwrap().versions[&in_use.version].data.clone()
}

#[test]
fn the_inputs_are_laid_over_the_base_which_is_never_changed_or_deleted() {
    let disk = json!({"VolumeSize": 40, "VolumeType": "io2", "Iops": 5000, "VolumeInitializationRate": 200});
    let (mut stack, inputs) = on_base(json!({
        "CreditSpecification": {"CpuCredits": "standard"},
        "BlockDeviceMapping": [{"DeviceName": "/dev/xvda", "Ebs": disk}],
        "Monitoring": {"Enabled": true},
        "MetadataOptions": {"HttpPutResponseHopLimit": 3, "HttpProtocolIpv6": "enabled"},
        "SecurityGroupId": [seed::SECURITY_GROUPS[0]],
        "TagSpecification": [{"ResourceType": "instance", "Tag": [{"Key": "team", "Value": "base"}, {"Key": "cost", "Value": "1"}]}],
    }));
    let base = stack.aws.launch_template("base");
    let inputs = with(&inputs, json!({"diskSize": 80, "instanceTags": {"team": "own"}}));
    stack.deploy(&inputs);

    let (node, data) = (stack.node(), data_in_use(&stack));
    assert_eq!(data["CreditSpecification"]["CpuCredits"], "standard");
    assert_eq!(data["BlockDeviceMapping"][0]["Ebs"], with(&disk, json!({"VolumeSize": 80})));
    assert_eq!(
        data["MetadataOptions"],
        json!({"HttpPutResponseHopLimit": 3, "HttpProtocolIpv6": "enabled", "InstanceMetadataTags": "disabled"})
    );
    assert_eq!([&node.instance_tags["team"], &node.instance_tags["cost"]], ["own", "1"]);
    assert_eq!(
        (node.detailed_monitoring, node.security_groups),
        (true, vec![seed::SECURITY_GROUPS[0].to_owned()])
    );
    stack.assert_settled(&inputs);

    // Each of these is a default, and still an edit of what the base says.
    let edits = json!({"detailedMonitoring": false, "volume": {"type": "gp3"}, "diskSize": null, "metadataOptions": {"httpPutResponseHopLimit": 1}});
    assert_eq!(stack.deploy(&with(&inputs, edits)).op, Op::Update);
    let node = stack.node();
    assert_eq!((node.detailed_monitoring, node.metadata_options.hop_limit), (false, 1));
    assert_eq!(
        (node.disks[0].size, node.disks[0].volume_type.as_str(), node.disks[0].iops),
        (40, "gp3", Some(3000))
    );

    stack.destroy().succeeded();
    assert_eq!(stack.aws.launch_templates(), Vec::from_iter(base));
}

#[test]
fn another_version_of_the_base_is_a_roll_and_removing_it_is_one_too() {
    let (mut stack, inputs) = on_base(json!({"EbsOptimized": true, "InstanceType": "m5.large"}));
    stack.deploy(&inputs);
    assert!(data_in_use(&stack)["BlockDeviceMapping"].is_null());

    let id = stack.aws.launch_template("base").unwrap().id;
    add_version(&stack.aws, &id, json!({"EbsOptimized": false, "InstanceType": "m6i.large"}));
    assert_mentions(&stack.deploy(&inputs).warnings, &["rolls 2 nodes", "baseLaunchTemplate.version"]);
    assert_eq!(
        (stack.node().instance_type.as_str(), &data_in_use(&stack)["EbsOptimized"]),
        ("m6i.large", &json!(false))
    );

    let unknown = json!({"baseLaunchTemplate": {"name": "base", "version": UNKNOWN}});
    assert_mentions(&stack.preview(&unknown).succeeded().warnings, &["may roll"]);
    stack.deploy(&json!({}));
    assert_eq!((stack.group().rolls, &data_in_use(&stack)["EbsOptimized"]), (2, &Json::Null));
}

#[test]
fn the_bases_user_data_stays_until_an_input_writes_some() {
    let (mut stack, inputs) = on_base(json!({"UserData": BASE64_STANDARD.encode(MIME)}));
    stack.deploy(&inputs);
    assert_eq!(stack.node().user_data.as_deref(), Some(MIME));

    let preview = stack.deploy(&with(&inputs, json!({"maxPods": 20})));
    assert_mentions(&preview.warnings, &["baseLaunchTemplate: has user data that the nodes will not get"]);
    assert_eq!(stack.node().capacity["pods"], 20);
}

#[test]
fn the_bases_image_counts_as_ami_id() {
    let (mut stack, inputs) = on_base(json!({"ImageId": seed::CUSTOM_AL2023_IMAGE}));
    stack.assert_refused(&inputs, &["operatingSystem: is needed"]);
    let inputs = with(&inputs, json!({"operatingSystem": "AL2023"}));
    stack.deploy(&inputs);
    assert_eq!(stack.node().image_id, seed::CUSTOM_AL2023_IMAGE);
    stack.assert_settled(&inputs);
}

#[test]
fn a_base_that_cannot_serve_is_refused() {
    let (mut stack, inputs) = on_base(json!({"IamInstanceProfile": {"Name": "nodes"}}));
    stack.assert_refused(&inputs, &["baseLaunchTemplate: version 1 sets IamInstanceProfile"]);

    let (mut stack, inputs) =
        on_base(json!({"BlockDeviceMapping": [{"DeviceName": "/dev/xvda", "Ebs": {"Encrypted": true}}]}));
    stack.assert_refused(&inputs, &["describes a disk without a size"]);
    stack.deploy(&with(&inputs, json!({"diskSize": 30})));
    assert!(stack.node().disks[0].encrypted);

    let own = json!({"baseLaunchTemplate": {"id": stack.output("launchTemplateId")}});
    stack.assert_refused(&own, &["names the template that this group already has"]);
}

#[test]
fn a_deleted_base_stops_a_roll_and_no_edit_in_place() {
    let (mut stack, _) = on_base(json!({"EbsOptimized": true}));
    let inputs = json!({"baseLaunchTemplate": {"name": "base", "version": 1}});
    stack.deploy(&inputs);
    stack.aws.call(Service::Ec2, "DeleteLaunchTemplate", json!({"LaunchTemplateName": "base"})).unwrap();

    let inputs = with(&inputs, json!({"labels": {"a": "b"}}));
    stack.deploy(&inputs);
    stack.assert_refused(&with(&inputs, json!({"diskSize": 50})), &["baseLaunchTemplate: has been deleted"]);
}

#[test]
fn the_hardware_of_the_base_is_checked_and_hinted() {
    let cpu =
        |cores| json!({"InstanceType": "m6i.large", "CpuOptions": {"CoreCount": cores, "ThreadsPerCore": 1}});
    let (mut stack, inputs) = on_base(cpu(7));
    stack.preview(&inputs).failed_with(&["baseLaunchTemplate: has CPU options", "m6i.large"]);

    let (mut stack, inputs) = on_base(cpu(1));
    let inputs = with(&inputs, json!({"scalingConfig": {"minSize": 0, "desiredSize": 0}}));
    stack.deploy(&inputs);
    let hinted = Json::from_iter(stack.aws.calls("CreateOrUpdateTags").into_iter().map(|call| call.params));
    assert_mentions(&hinted.to_string(), &["940m"]);
    stack.assert_settled(&inputs);

    let target = json!({"CapacityReservationTarget": {"CapacityReservationId": "cr-0a1b2c3d4e5f60001"}});
    let (mut stack, inputs) = on_base(json!({"CapacityReservationSpecification": target}));
    assert_mentions(&stack.preview(&inputs).succeeded().warnings, &["Set capacityReservationId too"]);
}

#[test]
fn what_a_template_holds_is_held_to_the_rules_for_inputs() {
    let with_user_data = |text: &str| json!({"UserData": BASE64_STANDARD.encode(text)});
    let padded = |bytes| MIME.replace("echo base", &"#".repeat(bytes));
    let bad_config = MIME.replace("text/x-shellscript", "application/node.eks.aws");
    let tiny_disk = json!({"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 4, "VolumeType": "gp3"}});
    for (data, os, problem) in [
        (with_user_data("#!/bin/bash\necho bare\n"), "AL2023", ".userData: is not a MIME multipart document"),
        (
            with_user_data(&MIME.replace("boundary=B", "boundary=C")),
            "AL2023",
            "is not a MIME multipart document",
        ),
        (with_user_data(&bad_config), "AL2023", ".userData: is not a NodeConfig"),
        (
            with_user_data(&MIME.replace("echo base", "---\napiVersion: node.eks.aws/v1alpha1")),
            "AL2023",
            "nodeadm does not read",
        ),
        (
            with_user_data(&String::from_iter(MIME.chars().flat_map(|c| [c, '\0']))),
            "AL2023",
            "saved as UTF-16",
        ),
        (with_user_data(&padded(15_000)), "AL2023", "EKS's own part needs"),
        (with_user_data(MIME), "Bottlerocket", ".userData: is not TOML"),
        (
            with_user_data("[settings.kubernetes]\nmax-pods = '5'"),
            "Bottlerocket",
            "whole number for max-pods",
        ),
        (with_user_data("Write-Host bare"), "Windows", "has no <powershell> block"),
        (json!({"MetadataOptions": {"HttpEndpoint": "disabled"}}), "AL2023", "turns instance metadata off"),
        (json!({"BlockDeviceMapping": [tiny_disk]}), "AL2023", "baseLaunchTemplate.blockDeviceMappings: "),
    ] {
        let (mut stack, inputs) = on_base(data);
        stack
            .assert_refused(&with(&inputs, json!({"operatingSystem": os})), &["baseLaunchTemplate", problem]);
    }

    let fast_disk =
        json!({"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 400, "VolumeType": "io1", "Iops": 16000}});
    let (mut stack, inputs) = on_base(json!({"BlockDeviceMapping": [fast_disk]}));
    for volume in [json!(null), json!({"encrypted": true})] {
        stack.assert_refused(
            &with(&inputs, json!({"diskSize": 20, "volume": volume})),
            &["baseLaunchTemplate.blockDeviceMappings.iops: is 16000"],
        );
    }
    stack.assert_refused(
        &with(&inputs, json!({"volume": {"throughput": 300}})),
        &["volume.throughput: cannot be set for io1"],
    );
    stack.preview(&with(&inputs, json!({"volume": {"type": "io1"}}))).succeeded();
    stack.preview(&with(&inputs, json!({"diskSize": 20, "volume": {"type": "gp3"}}))).succeeded();

    for (line, is_run) in
        [("sudo /etc/eks/bootstrap.sh demo", true), ("sed -i s/a/b/ \\\n/etc/eks/bootstrap.sh", false)]
    {
        let (mut stack, inputs) = on_base(with_user_data(&MIME.replace("echo base", line)));
        assert_eq!(stack.preview(&inputs).succeeded().warnings.contains("seems to run bootstrap.sh"), is_run);
    }

    for (size, is_close) in [(13_000, false), (13_700, true)] {
        let (mut stack, inputs) = on_base(with_user_data(&padded(size)));
        assert_eq!(stack.up(&inputs).succeeded().warnings.contains("EKS's own part needs"), is_close);
    }

    let (mut stack, inputs) = on_base(with_user_data("#!/bin/bash\necho bare\n"));
    stack.assert_refused(
        &json!({"launchTemplate": {"name": "base"}}),
        &["launchTemplate.userData: is not a MIME"],
    );
    // This takes the place of the base's user data.
    stack.deploy(&with(&inputs, json!({"maxPods": 20})));
}

#[test]
fn a_base_that_is_made_again_under_its_name_is_found_by_the_next_roll() {
    let (mut stack, _) = on_base(json!({"EbsOptimized": true, "InstanceType": "m5.large"}));
    let inputs = json!({"baseLaunchTemplate": {"name": "base", "version": 1}});
    stack.deploy(&inputs);
    stack.aws.call(Service::Ec2, "DeleteLaunchTemplate", json!({"LaunchTemplateName": "base"})).unwrap();
    make_template(&stack.aws, "base", json!({"EbsOptimized": false, "InstanceType": "m5.large"}));

    let inputs = with(&inputs, json!({"labels": {"a": "b"}}));
    stack.deploy(&inputs);
    assert_eq!(stack.group().rolls, 0);
    let inputs = with(&inputs, json!({"diskSize": 50}));
    stack.deploy(&inputs);
    assert_eq!((stack.group().rolls, &data_in_use(&stack)["EbsOptimized"]), (1, &json!(false)));
    stack.assert_settled(&inputs);
}

#[test]
fn an_instance_tag_that_the_base_has_too_reaches_volumes_and_interfaces() {
    let tags = json!([{"Key": "team", "Value": "shop"}]);
    let (mut stack, inputs) =
        on_base(json!({"TagSpecification": [{"ResourceType": "instance", "Tag": tags}]}));
    stack.deploy(&with(&inputs, json!({"instanceTags": {"team": "shop"}})));
    let data = data_in_use(&stack);
    let tagged = data["TagSpecification"].as_array().unwrap().iter().filter(|kind| kind["Tag"] == tags);
    assert_eq!(tagged.count(), 3, "{data}");
}
