//! The groups that a release records.

use eksnodes_sim::{Effect, Options, Service, seed};
use serde_json::{Value as Json, json};

use super::fixture::{Ending, Fixture};
use super::recorder::Recorder;
use crate::harness::{Op, secret, with};
use crate::{peers, sets};

pub fn record() -> Vec<Fixture> {
    [created(), on_what_the_user_made(), adopted(), members(), unfinished()].into_iter().flatten().collect()
}

fn recorder() -> Recorder {
    Recorder::new(Options::default())
}

fn taints() -> Json {
    json!([{"key": "b", "value": "c", "effect": "NO_EXECUTE"}, {"key": "a", "effect": "NoSchedule"}])
}

/// A digest covers all of a group's template inputs, so a few groups pin the form of every one.
fn created() -> Vec<Fixture> {
    let key = "arn:aws:kms:us-west-2:123456789012:key/11111111-2222-3333-4444-555555555555";
    let container =
        json!({"image": "example.com/agent:1", "command": ["run", "-v"], "environment": {"A": "b"}});
    let programs = json!({
        "plain": {
            "diskSize": 50, "instanceTypes": ["m6i.large", "m5.large"], "capacityType": "spot",
            "remoteAccess": {"ec2SshKey": seed::KEY_PAIR, "sourceSecurityGroupIds": [seed::SECURITY_GROUPS[0]]},
        },
        "settings": {
            "launchTemplatePolicy": "Always", "launchTemplateVersionsToKeep": 2, "nodeGroupName": "fixed",
            "scalingConfig": {"minSize": 0, "maxSize": 9, "desiredSize": 1}, "ignoreScalingChanges": true,
            "labels": {"a": "b"}, "taints": taints(), "tags": {"a": "b"}, "propagateTags": false,
            "autoscalerHints": {"enabled": true}, "suspendedProcesses": ["AZRebalance"],
            "updateConfig": {"maxUnavailable": 2}, "nodeRepairConfig": {"enabled": true},
            "warmPoolConfig": {"enabled": true}, "forceUpdateVersion": true, "maxDisruption": "Outage",
            "followLatestRelease": true,
        },
        "disks": {
            "diskSize": 80, "instanceTypes": ["m6i.large", "m5.large"], "nodeGroupNamePrefix": "disks-", "capacityType": "SPOT",
            "volume": {"type": "gp3", "iops": 4000, "throughput": 250, "encrypted": true, "kmsKeyId": key},
            "extraVolumes": [
                {"deviceName": "/dev/xvdg", "size": 20, "type": "io2", "iops": 500, "kmsKeyId": key.replace('5', "6")},
                {"deviceName": "/dev/xvdf", "size": 10, "throughput": 200, "encrypted": true, "kmsKeyId": key},
            ],
        },
        "machine": {
            "instanceType": "m5.2xlarge", "detailedMonitoring": true, "enableEnclaves": true,
            "cpuOptions": {"coreCount": 2, "threadsPerCore": 1}, "instanceTags": {"c": "d"},
            "metadataOptions": {"httpTokens": "optional", "httpPutResponseHopLimit": 3, "httpEndpoint": "enabled"},
            "securityGroupIds": seed::SECURITY_GROUPS, "attachClusterSecurityGroup": false,
            "remoteAccess": {"ec2SshKey": seed::KEY_PAIR}, "version": "1.33", "releaseVersion": "1.33.3-20260120",
            "extraVolumes": [{"deviceName": "xvdf", "size": 5, "encrypted": true}],
        },
        "efa": {
            "enableEfaSupport": true, "instanceTypes": ["c5n.18xlarge"], "placementGroupAvailabilityZone": seed::ZONES[0],
        },
        "reserved": {
            "capacityReservationId": seed::GPU_RESERVATION, "instanceTypes": ["p5.48xlarge"], "gpu": true,
            "enableIMDSv2": true, "diskSize": 100, "volume": {"type": "gp2", "encrypted": true},
        },
        "bootstrap": {
            "maxPods": 15, "kubeletExtraArgs": "--v=2  --image-gc-high-threshold '70'", "groupRole": "Batch",
            "nodeadmExtraOptions": [{"contentType": "text/x-shellscript", "content": "#!/bin/sh\r\ntrue\r\n"}],
            "egressProxy": {"url": "http://proxy.example:3128", "noProxy": [".b.example", ".a.example"]},
            "hooks": [
                {"name": "first", "script": "true", "essential": true, "roles": ["Batch"]},
                {"manifest": "ExecStart=/bin/true", "before": ["kubelet.service"], "requires": ["containerd.service"]},
                {"name": "raw", "manifest": "[Service]\nExecStart=/bin/true", "useRawManifest": true},
                {"execContainer": container},
                {"name": "chronyd", "disabled": true},
                {"script": "false", "roles": ["Other"]},
            ],
            "fileAssets": [
                {"path": "/etc/b", "content": "Yg==", "isBase64": true, "mode": "0600", "roles": ["Batch"]},
                {"path": "/etc/a", "content": "a"},
                {"path": "/etc/c", "content": "c", "roles": ["Other"]},
            ],
        },
        "bottlerocket": {
            "operatingSystem": "Bottlerocket", "diskSize": 40, "maxPods": 15, "enableIMDSv2": true,
            "bottlerocketSettings": {"settings": {"motd": "hello", "kernel": {"sysctl": {"vm.max_map_count": "262144"}}}},
        },
        "reserving": {
            "instanceTypes": ["g4dn.xlarge"], "instanceStore": "RAID0", "rollTrigger": "january",
            "extraVolumes": [{"deviceName": "/dev/xvdf", "size": 30, "snapshotId": seed::SNAPSHOT}],
            "kubelet": {
                "kubeReserved": {"memory": "1Gi"}, "systemReserved": {"cpu": "100m"},
                "evictionHard": {"memory.available": "500Mi"},
            },
            "drain": {"mode": "BestEffort", "stallTimeoutSeconds": 900},
        },
        "secrets": {"hooks": [{"script": secret("echo hunter2")}], "labels": {"token": secret("hunter3")}},
        "pinned": {
            "clusterName": seed::LEGACY_CLUSTER, "operatingSystem": "AL2", "version": "1.30", "taints": taints(),
            "bootstrapExtraArgs": "--container-runtime containerd", "kubeletExtraArgs": "--max-pods=50",
        },
        "pinned-windows": {"amiType": "WINDOWS_CORE_2022_x86_64", "maxPods": 15, "diskSize": 60},
        "pinned-user-data": {
            "clusterName": seed::LEGACY_CLUSTER, "operatingSystem": "AL2", "taints": taints(),
            "userData": "#!/bin/bash\n/etc/eks/bootstrap.sh legacy\n",
        },
        "custom": {"amiId": seed::CUSTOM_AL2023_IMAGE, "operatingSystem": "AL2023", "taints": taints(), "diskSize": 50},
        "custom-bottlerocket": {"amiId": seed::CUSTOM_BOTTLEROCKET_IMAGE, "operatingSystem": "Bottlerocket"},
        "custom-user-data": {"amiId": seed::CUSTOM_UBUNTU_IMAGE, "userData": "#!/bin/sh\r\n/opt/join\r\n"},
    });
    let mut fixtures =
        Vec::from_iter(programs.as_object().unwrap().iter().map(|(name, it)| recorder().deploy(name, it)));

    let mut rolled = recorder();
    rolled.stack.config["defaultTags"] = json!({"team": "red"});
    rolled.stack.deploy(&sized(20));
    fixtures.push(rolled.deploy("rolled", &sized(30)));
    fixtures
}

fn on_what_the_user_made() -> Vec<Fixture> {
    let (mut placed, mut borrowing, mut based) = (recorder(), recorder(), recorder());
    placed.prepare(Service::Ec2, "CreatePlacementGroup", json!({"GroupName": "mine", "Strategy": "spread"}));
    let template = json!({"LaunchTemplateName": "mine", "LaunchTemplateData": {"KeyName": seed::KEY_PAIR}});
    borrowing.prepare(Service::Ec2, "CreateLaunchTemplate", template.clone());
    based.prepare(Service::Ec2, "CreateLaunchTemplate", template);
    vec![
        placed.deploy(
            "own-placement-group",
            &json!({"placementGroupName": "mine", "subnetIds": [seed::SUBNETS[0]]}),
        ),
        borrowing.deploy("own-template", &json!({"launchTemplate": {"name": "mine", "version": "1"}})),
        based.deploy(
            "own-base",
            &json!({"baseLaunchTemplate": {"name": "mine", "version": "1"}, "diskSize": 50}),
        ),
    ]
}

/// Each as it was imported, after an update in place, and after a roll if it has a template.
fn adopted() -> Vec<Fixture> {
    let mut fixtures = Vec::new();
    for (kind, peer) in [
        ("plain", "pulumi-plain"),
        ("stock", "terraform"),
        ("pinned", "cluster-api"),
        ("custom", "pulumi-ubuntu"),
    ] {
        let mut recorder = Recorder::new(peers::options());
        let mut group = json!({
            "clusterName": seed::CLUSTER, "nodegroupName": peer, "nodeRole": seed::NODE_ROLE, "subnets": seed::SUBNETS,
            "labels": {"team": "red"}, "tags": {"team": "red"},
        });
        if let Some(data) = peers::named(&recorder.stack.aws, peer).template {
            let template = json!({"LaunchTemplateName": peer, "LaunchTemplateData": data});
            recorder.prepare(Service::Ec2, "CreateLaunchTemplate", template);
            group["launchTemplate"] = json!({"name": peer, "version": "1"});
        }
        recorder.prepare(Service::Eks, "CreateNodegroup", group);
        recorder.stack.import(&format!("{}:{peer}", seed::CLUSTER)).succeeded();

        let mut program = recorder.stack.resource.clone().unwrap().inputs;
        program.as_object_mut().unwrap().retain(|name, _| !name.starts_with("__"));
        fixtures.push(recorder.fixture(&format!("adopted-{kind}"), &program, Ending::Finished));
        program["labels"]["tier"] = "gold".into();
        fixtures.push(recorder.deploy(&format!("adopted-{kind}-updated"), &program));
        if kind != "plain" {
            program["diskSize"] = 123.into();
            assert_eq!(recorder.stack.preview(&program).succeeded().op, Op::Update);
            fixtures.push(recorder.deploy(&format!("adopted-{kind}-rolled"), &program));
        }
    }
    fixtures
}

/// Named `set-web`, `set-zonal-us-west-2a` and `set-zonal-us-west-2b`.
fn members() -> Vec<Fixture> {
    let defaults = json!({
        "diskSize": 40, "labels": {"a": "shared"}, "hooks": [{"name": "agent", "script": "true", "roles": ["Web"]}],
    });
    let groups = json!({
        "web": {"groupRole": "Web", "labels": {"b": "own"}, "hooks": [{"script": "echo own"}]},
        "zonal": {"zones": seed::ZONES[..2], "taints": taints()},
    });
    let record = |(name, program): (String, Json)| {
        let mut recorder = recorder();
        recorder.stack.urn = format!(
            "urn:pulumi:test::app::eksnodes:index:NodeGroupSet$eksnodes:index:ManagedNodeGroup::{name}"
        );
        recorder.set = Some((defaults.clone(), groups.clone()));
        recorder.deploy(&name, &program)
    };
    sets::members(&defaults, &groups).into_iter().map(record).collect()
}

fn sized(disk_size: u32) -> Json {
    json!({"enableIMDSv2": true, "diskSize": disk_size, "suspendedProcesses": ["AZRebalance"]})
}

fn unfinished() -> Vec<Fixture> {
    let deployed = || {
        let mut recorder = recorder();
        recorder.stack.deploy(&sized(20));
        recorder
    };
    let edited =
        with(&sized(30), json!({"labels": {"a": "b"}, "scalingConfig": {"maxSize": 4, "desiredSize": 3}}));
    let spot = with(&sized(30), json!({"capacityType": "SPOT"}));
    vec![
        deployed().fail_roll("update-failed", &edited),
        deployed().cancel_roll("update-cancelled", &edited),
        recorder().kill_at("CreateNodegroup", Effect::StallReply, "pending-creating", &sized(30)),
        recorder().kill_at("UntagResource", Effect::Stall, "pending-active", &sized(30)),
        deployed().kill_at("CreateNodegroup", Effect::StallReply, "pending-replacement", &spot),
    ]
}
