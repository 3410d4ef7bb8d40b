//! A launch template of the user's own is read and checked, and never changed.

use eksnodes_sim::{Service, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, UNKNOWN, add_version, assert_mentions, make_template, with};

fn with_disk(size: u32) -> Json {
    json!({"BlockDeviceMapping": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": size, "VolumeType": "gp3"}}]})
}

#[test]
fn it_is_passed_on_and_outlives_the_group() {
    let mut stack = Stack::new();
    let id = make_template(&stack.aws, "mine", with_disk(31));
    (32..=34).for_each(|size| add_version(&stack.aws, &id, with_disk(size)));
    let inputs = json!({"launchTemplate": {"id": id, "version": "3"}, "tags": {"a": "b"}});

    stack.deploy(&inputs);
    assert_eq!(stack.request("CreateNodegroup")["launchTemplate"], json!({"id": id, "version": "3"}));
    assert_eq!(stack.node().disks[0].size, 33);
    stack.assert_settled(&inputs);
    stack.assert_settled(&with(&inputs, json!({"launchTemplate": {"name": "mine", "version": "3"}})));

    stack.destroy().succeeded();
    assert!(stack.aws.writes().iter().all(|call| call.service != Service::Ec2));
    assert_eq!(stack.aws.launch_template(&id).unwrap().versions.len(), 4);
}

#[test]
fn an_alias_settles_until_the_template_really_moves() {
    for alias in ["$Latest", "$Default"] {
        let mut stack = Stack::new();
        let id = make_template(&stack.aws, "mine", with_disk(30));
        let inputs = json!({"launchTemplate": {"id": id, "version": alias}});
        stack.deploy(&inputs);
        stack.assert_settled(&inputs);

        add_version(&stack.aws, &id, with_disk(40));
        if alias == "$Default" {
            stack.assert_settled(&inputs);
            let request = json!({"LaunchTemplateId": id, "SetDefaultVersion": "2"});
            stack.aws.call(Service::Ec2, "ModifyLaunchTemplate", request).unwrap();
        }
        assert_mentions(
            &stack.deploy(&inputs).warnings,
            &["rolls 2 nodes", "launchTemplate.version changes from 1 to 2"],
        );
        assert_eq!((stack.node().disks[0].size, stack.group().rolls), (40, 1));
        stack.assert_settled(&inputs);
    }
}

#[test]
fn an_unknown_version_of_the_same_template_is_no_replacement() {
    let mut stack = Stack::new();
    make_template(&stack.aws, "mine", with_disk(30));
    stack.deploy(&json!({"launchTemplate": {"name": "mine", "version": "1"}}));
    let preview = stack.preview(&json!({"launchTemplate": {"name": "mine", "version": UNKNOWN}})).succeeded();
    assert_eq!(preview.op, Op::Update);
    assert_mentions(&preview.warnings, &["may roll 2 nodes"]);
}

#[test]
fn another_template_or_none_is_a_replacement() {
    let mut stack = Stack::new();
    let [first, second] = ["first", "second"].map(|name| make_template(&stack.aws, name, with_disk(30)));
    stack.deploy(&json!({"launchTemplate": {"id": first}}));
    assert_eq!(stack.deploy(&json!({"launchTemplate": {"id": second}})).op, Op::Replace);
    assert_eq!(stack.deploy(&json!({})).op, Op::Replace);
    assert_eq!(stack.aws.launch_templates().len(), 2);
}

#[test]
fn its_instance_type_decides_the_image() {
    let mut stack = Stack::new();
    let id = make_template(&stack.aws, "mine", json!({"InstanceType": "m7g.large"}));
    let inputs = json!({"launchTemplate": {"id": id, "version": "$Latest"}});
    stack.deploy(&inputs);
    assert_eq!(stack.group().ami_type, "AL2023_ARM_64_STANDARD");
    stack.assert_refused(
        &with(&inputs, json!({"instanceTypes": ["m6g.large"]})),
        &["instanceTypes: ", "m7g.large"],
    );

    add_version(&stack.aws, &id, json!({"InstanceType": "m6g.large"}));
    assert_eq!(stack.deploy(&inputs).op, Op::Update);
    add_version(&stack.aws, &id, json!({"InstanceType": "m5.large"}));
    assert_eq!(stack.deploy(&inputs).op, Op::Replace);
    stack.assert_settled(&inputs);
}

#[test]
fn with_an_image_in_it_no_version_or_type_is_ever_sent() {
    let mut stack = Stack::new();
    let data = json!({"ImageId": seed::CUSTOM_UBUNTU_IMAGE, "UserData": "IyEvYmluL3No"});
    let id = make_template(&stack.aws, "mine", data.clone());
    let inputs = json!({"launchTemplate": {"id": id, "version": "$Latest"}, "version": "1.33"});
    assert_mentions(&stack.deploy(&inputs).warnings, &["version: has no effect"]);
    add_version(&stack.aws, &id, with(&data, json!({"KeyName": seed::KEY_PAIR})));
    stack.deploy(&inputs);

    for request in [stack.request("CreateNodegroup"), stack.request("UpdateNodegroupVersion")] {
        assert!(
            ["version", "releaseVersion", "amiType"].iter().all(|field| request[field].is_null()),
            "{request}"
        );
    }
    assert_eq!((stack.output("amiType"), stack.output("releaseVersion")), (&json!("CUSTOM"), &Json::Null));
    assert_eq!(stack.output("imageId"), seed::CUSTOM_UBUNTU_IMAGE);
    stack.assert_settled(&inputs);
}

#[test]
fn what_eks_would_refuse_in_it_or_beside_it_fails_the_preview() {
    let mut stack = Stack::new();
    let bad = json!({"IamInstanceProfile": {"Name": "p"}, "InstanceMarketOptions": {"MarketType": "spot"}});
    let (bad, good) =
        (make_template(&stack.aws, "bad", bad), make_template(&stack.aws, "good", with_disk(30)));
    stack.assert_refused(
        &json!({"launchTemplate": {"id": bad}}),
        &["IamInstanceProfile and Spot InstanceMarketOptions"],
    );
    stack.assert_refused(
        &json!({"launchTemplate": {"id": good}, "diskSize": 50, "enableIMDSv2": true}),
        &["diskSize: ", "enableIMDSv2: "],
    );
    stack.assert_refused(
        &json!({"launchTemplate": {"id": good, "version": "9"}}),
        &["no such template with a version 9"],
    );
}

#[test]
fn a_name_may_be_previewed_before_its_template_exists() {
    let (mut stack, inputs) =
        (Stack::new(), json!({"launchTemplate": {"name": "later", "version": "$Latest"}}));
    assert_mentions(&stack.preview(&inputs).succeeded().warnings, &["unless it makes one first"]);
    stack.up(&inputs).failed_with(&["launchTemplate: there is no such template"]);
    assert!(stack.written().is_empty());
}

#[test]
fn a_group_that_leaves_it_and_its_image_is_replaced_in_one_run() {
    let mut stack = Stack::new();
    let data = json!({"ImageId": seed::CUSTOM_UBUNTU_IMAGE, "UserData": "IyEvYmluL3No"});
    let id = make_template(&stack.aws, "mine", data);
    stack.deploy(&json!({"launchTemplate": {"id": id, "version": "1"}}));
    assert_eq!(stack.deploy(&json!({})).op, Op::Replace);
    assert_eq!(stack.aws.node_groups().len(), 1);
}
