//! Launch templates in EC2.

use eksnodes_sim::{Effect, Fault, Options, seed};
use serde_json::{Value, json};

use crate::client::{Aws, Reply, base64, volume};

fn with_versions(count: u64, options: Options) -> Aws {
    let aws = Aws::with(options);
    for _ in 0..count {
        aws.template(json!({ "KeyName": "ops" })).ok();
    }
    aws
}

fn delete_versions(aws: &Aws, versions: &[u64]) -> Reply {
    aws.ec2(
        "DeleteLaunchTemplateVersions",
        json!({ "LaunchTemplateName": "nodes", "LaunchTemplateVersion": versions }),
    )
}

#[test]
fn data_is_stored_as_sent_and_echoed_under_the_replys_names() {
    let aws = Aws::start();
    let data = json!({
        "BlockDeviceMapping": [{ "DeviceName": "/dev/xvda", "Ebs": { "VolumeSize": 50, "Encrypted": true } }],
        "NetworkInterface": [{ "DeviceIndex": 0, "SecurityGroupId": ["sg-1"] }],
        "TagSpecification": [{ "ResourceType": "volume", "Tag": [{ "Key": "a<b", "Value": "7" }] }],
        "CreditSpecification": { "CpuCredits": "unlimited" },
    });
    aws.template(data.clone()).ok();
    assert_eq!(aws.launch_template("nodes").unwrap().versions[&1].data, data);
    assert_eq!(aws.journal()[0].params["LaunchTemplateData"], data);

    let reply = aws.ec2("DescribeLaunchTemplateVersions", json!({ "LaunchTemplateName": "nodes" }));
    assert!(reply.all("blockDeviceMappingSet")[0].contains("<volumeSize>50</volumeSize>"));
    assert_eq!(reply.all("groupSet"), ["<groupId>sg-1</groupId>"]);
    assert_eq!(reply.all("tagSet"), ["<item><key>a&lt;b</key><value>7</value></item>"]);
    assert_eq!(reply.all("cpuCredits"), ["unlimited"]);
}

#[test]
fn bad_templates_are_refused_with_ec2s_codes() {
    const VALUE: &str = "InvalidParameterValue";
    let aws = with_versions(1, Options::default());
    let data = |data: Value| json!({ "LaunchTemplateData": data });
    let rows = [
        (json!({ "LaunchTemplateName": "nodes" }), "InvalidLaunchTemplateName.AlreadyExistsException"),
        (json!({ "LaunchTemplateName": "a:b" }), "InvalidLaunchTemplateName.MalformedException"),
        (json!({ "VersionDescription": "d".repeat(256) }), VALUE),
        (json!({ "ClientToken": "t".repeat(129) }), VALUE),
        (json!({ "TagSpecification": [{ "ResourceType": "launch-template" }] }), VALUE),
        (json!({ "TagSpecification": [{ "ResourceType": "instance", "Tag": [{ "Key": "a" }] }] }), VALUE),
        (data(json!({})), "MissingParameter"),
        (data(json!({ "UserData": "not base64" })), "InvalidUserData.Malformed"),
        (data(json!({ "UserData": base64([0; 16_385]) })), "InvalidUserData.Malformed"),
        (data(json!({ "MetadataOptions": { "HttpPutResponseHopLimit": 65 } })), VALUE),
        (data(volume("/dev/xvda", json!({ "VolumeSize": "large" }))), VALUE),
    ];
    for (fields, code) in rows {
        let mut request = json!({ "LaunchTemplateName": "new", "LaunchTemplateData": { "KeyName": "ops" } });
        request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        assert_eq!(aws.ec2("CreateLaunchTemplate", request).code, code, "{fields}");
    }
    aws.template(json!({ "UserData": base64([0; 16_384]) })).ok();
}

#[test]
fn an_impossible_volume_only_earns_a_warning() {
    let reply =
        Aws::start().template(volume("/dev/xvda", json!({ "VolumeSize": 20, "VolumeType": "io1" }))).ok();
    assert_eq!(reply.all("warning").len(), 1);
}

#[test]
fn each_kind_of_absence_has_its_own_code() {
    let aws = with_versions(1, Options::default());
    for (params, code) in [
        (json!({ "LaunchTemplateId": "lt-0aaa" }), "InvalidLaunchTemplateId.Malformed"),
        (json!({ "LaunchTemplateId": "lt-00000000" }), "InvalidLaunchTemplateId.NotFound"),
        (json!({ "LaunchTemplateName": "absent" }), "InvalidLaunchTemplateName.NotFoundException"),
        (
            json!({ "LaunchTemplateName": "nodes", "LaunchTemplateVersion": [2] }),
            "InvalidLaunchTemplateId.VersionNotFound",
        ),
    ] {
        let reply = aws.ec2("DescribeLaunchTemplateVersions", params);
        assert_eq!((reply.status, &*reply.code), (400, code));
    }
}

#[test]
fn a_version_inherits_only_from_a_named_source() {
    let aws = with_versions(1, Options::default());
    let data = json!({ "InstanceType": "m5.large" });
    aws.template(data.clone()).ok();
    let request = json!({ "LaunchTemplateName": "nodes", "SourceVersion": "1", "LaunchTemplateData": data });
    aws.ec2("CreateLaunchTemplateVersion", request).ok();
    let template = aws.launch_template("nodes").unwrap();
    assert_eq!(template.versions[&2].data, data);
    assert_eq!(template.versions[&3].data, json!({ "InstanceType": "m5.large", "KeyName": "ops" }));
    assert_eq!(template.default_version, 1);
}

#[test]
fn the_default_fails_a_whole_deletion_and_other_versions_fail_alone() {
    let aws = with_versions(4, Options::default());
    assert_eq!(delete_versions(&aws, &[1, 2]).code, "InvalidParameterValue");
    aws.ec2("ModifyLaunchTemplate", json!({ "LaunchTemplateName": "nodes", "SetDefaultVersion": 2 })).ok();

    aws.inject(Fault::on("DeleteLaunchTemplateVersions", Effect::FailVersions(vec![3])));
    let reply = delete_versions(&aws, &[1, 3, 4, 9]).ok();
    assert_eq!(reply.all("code"), ["unexpectedError", "launchTemplateVersionDoesNotExist"]);

    aws.template(json!({ "KeyName": "ops" })).ok();
    assert_eq!(aws.launch_template("nodes").unwrap().versions.into_keys().collect::<Vec<_>>(), [2, 3, 5]);
}

#[test]
fn versions_come_in_pages() {
    let aws = with_versions(3, Options { page_size: 2, ..Options::default() });
    let describe = |params| aws.ec2("DescribeLaunchTemplateVersions", params);
    let first = describe(json!({ "LaunchTemplateName": "nodes", "MaxResults": 200 }));
    let second = describe(json!({ "LaunchTemplateName": "nodes", "NextToken": first.all("nextToken")[0] }));
    assert_eq!([first.all("versionNumber"), second.all("versionNumber")], [vec!["1", "2"], vec!["3"]]);
    assert!(second.all("nextToken").is_empty());
    assert_eq!(
        describe(json!({ "LaunchTemplateName": "nodes", "MaxResults": 201 })).code,
        "InvalidParameterValue"
    );
}

#[test]
fn a_repeated_token_makes_no_second_version() {
    let aws = with_versions(1, Options::default());
    let create = |key| {
        let data = json!({ "KeyName": key });
        let request =
            json!({ "LaunchTemplateName": "nodes", "ClientToken": "t", "LaunchTemplateData": data });
        aws.ec2("CreateLaunchTemplateVersion", request).code
    };
    assert_eq!([create("a"), create("a"), create("b")], ["ok", "ok", "IdempotentParameterMismatch"]);
    assert_eq!(aws.launch_template("nodes").unwrap().latest_version(), 2);
}

#[test]
fn templates_are_found_by_their_tags() {
    let aws = with_versions(1, Options::default());
    let id = aws.launch_template("nodes").unwrap().id;
    let tag = |action, value| {
        aws.ec2(action, json!({ "ResourceId": [id], "Tag": [{ "Key": "owner", "Value": value }] }))
    };
    let found = || {
        let filter = json!({ "Filter": [{ "Name": "tag:owner", "Value": ["m*"] }] });
        aws.ec2("DescribeLaunchTemplates", filter).ok().all("launchTemplateId").len()
    };
    for (action, value, expected) in
        [("CreateTags", "me", 1), ("DeleteTags", "you", 1), ("DeleteTags", "me", 0)]
    {
        tag(action, value).ok();
        assert_eq!(found(), expected, "after {action} {value}");
    }
}

#[test]
fn a_group_outlives_its_template_but_cannot_roll() {
    let aws = Aws::with_group(json!({}), json!({ "KeyName": seed::KEY_PAIR }));
    let delete = || aws.ec2("DeleteLaunchTemplate", json!({ "LaunchTemplateName": "nodes" })).code;
    assert_eq!([delete(), delete()], ["ok", "InvalidLaunchTemplateName.NotFoundException"]);
    assert_eq!(aws.status(), "ACTIVE");
    assert_eq!(aws.roll(json!({})).code, crate::client::IPE);
}
