//! Node groups as other tools leave them, made through the simulator's AWS API.

mod user_data;

use base64::prelude::{BASE64_STANDARD, Engine};
use eksnodes_sim::{Options, Service, Simulator, seed};
use serde_json::{Value as Json, json};

use self::user_data::Cluster;

const AL2023: &str = "AL2023_x86_64_STANDARD";

pub struct Peer {
    /// Of the group, and of its template.
    pub name: &'static str,
    pub cluster: &'static str,
    /// For `CreateNodegroup`.
    group: Json,
    pub template: Option<Json>,
    /// The arguments that pulumi-eks would make this from, but for the cluster and the role.
    pub arguments: Option<Json>,
}

/// pulumi-eks gives a volume a size and no type, which EKS accepts from most of its users.
pub fn options() -> Options {
    Options { refuses_untyped_volumes: false, ..Options::default() }
}

pub fn named(aws: &Simulator, name: &str) -> Peer {
    all(aws).into_iter().find(|peer| peer.name == name).unwrap()
}

pub fn all(aws: &Simulator) -> Vec<Peer> {
    pulumi_eks(aws).into_iter().chain(others(aws)).collect()
}

impl Peer {
    fn new(name: &'static str, group: Json, template: Json) -> Self {
        let template = Some(template).filter(|data| !data.is_null());
        Self { name, cluster: seed::CLUSTER, group, template, arguments: None }
    }

    fn made_from(self, arguments: Json) -> Self {
        Self { arguments: Some(arguments), ..self }
    }

    pub fn id(&self) -> String {
        format!("{}:{}", self.cluster, self.name)
    }

    /// The group runs the second of three versions: neither the default nor the latest.
    pub fn create(&self, aws: &Simulator) {
        if let Some(data) = &self.template {
            let unused =
                json!({"LaunchTemplateName": self.name, "LaunchTemplateData": {"EbsOptimized": false}});
            let in_use = json!({"LaunchTemplateName": self.name, "LaunchTemplateData": data});
            aws.call(Service::Ec2, "CreateLaunchTemplate", unused.clone()).unwrap();
            for version in [in_use, unused] {
                aws.call(Service::Ec2, "CreateLaunchTemplateVersion", version).unwrap();
            }
            if let Some(name) = data["Placement"].get("GroupName") {
                let placement = json!({"GroupName": name, "Strategy": "cluster"});
                aws.call(Service::Ec2, "CreatePlacementGroup", placement).unwrap();
            }
        }
        self.create_group(aws, self.cluster, self.name);
    }

    /// One more group like it, on the same template.
    pub fn create_group(&self, aws: &Simulator, cluster: &str, name: &str) {
        let mut request = json!({
            "clusterName": cluster, "nodegroupName": name, "nodeRole": seed::NODE_ROLE, "subnets": seed::SUBNETS,
            "scalingConfig": {"minSize": 1, "maxSize": 2, "desiredSize": 2},
        });
        if self.template.is_some() {
            request["launchTemplate"] = json!({"name": self.name, "version": "2"});
        }
        request.as_object_mut().unwrap().extend(self.group.as_object().unwrap().clone());
        aws.call(Service::Eks, "CreateNodegroup", request).unwrap();
        aws.settle();
        assert!(
            !aws.nodes(cluster, name).is_empty(),
            "{:?}",
            aws.node_group(cluster, name).unwrap().health_issues
        );
    }
}

fn pulumi_eks(aws: &Simulator) -> Vec<Peer> {
    let (cluster, legacy) = (Cluster::named(aws, seed::CLUSTER), Cluster::named(aws, seed::LEGACY_CLUSTER));
    let sized = |device: &str| json!([{"DeviceName": device, "Ebs": {"VolumeSize": 60}}]);
    let imds_v2 = json!({"HttpEndpoint": "enabled", "HttpTokens": "required", "HttpPutResponseHopLimit": 2});
    let taints = json!([{"key": "dedicated", "value": "batch", "effect": "NO_SCHEDULE"}]);
    let sizes = json!({"minSize": 1, "maxSize": 5, "desiredSize": 3});
    let flags = "--max-pods=50 --node-labels=team=red --register-with-taints=dedicated=batch:NoSchedule";
    let own_script = "#!/bin/bash\n/opt/acme/join demo --max-pods=33\n";
    vec![
        Peer::new(
            "pulumi-plain",
            json!({
                "instanceTypes": ["m5.large", "m6i.large"], "capacityType": "SPOT", "diskSize": 60, "scalingConfig": sizes,
                "labels": {"team": "red"}, "tags": {"team": "red", "from-provider": "yes"},
                "remoteAccess": {"ec2SshKey": seed::KEY_PAIR, "sourceSecurityGroups": [seed::SECURITY_GROUPS[0]]},
            }),
            Json::Null,
        )
        .made_from(json!({
            "instanceTypes": ["m5.large", "m6i.large"], "capacityType": "SPOT", "diskSize": 60, "scalingConfig": sizes,
            "labels": {"team": "red"}, "tags": {"team": "red"}, "version": "1.33", "forceUpdateVersion": true,
            "remoteAccess": {"ec2SshKey": seed::KEY_PAIR, "sourceSecurityGroupIds": [seed::SECURITY_GROUPS[0]]},
        })),
        Peer::new(
            "pulumi-imds",
            json!({"instanceTypes": ["m7g.large"], "amiType": "AL2023_ARM_64_STANDARD", "scalingConfig": sizes}),
            json!({"MetadataOptions": imds_v2, "BlockDeviceMapping": sized("/dev/xvda")}),
        )
        .made_from(json!({
            "instanceTypes": ["m7g.large"], "operatingSystem": "AL2023", "enableIMDSv2": true, "diskSize": 60,
            "nodeGroupNamePrefix": "pulumi-", "ignoreScalingChanges": true,
            "scalingConfig": {"minSize": 1, "maxSize": 5, "desiredSize": 1},
        })),
        Peer::new(
            "pulumi-efa",
            json!({"instanceTypes": ["c5n.18xlarge"], "subnets": [seed::SUBNETS[0]]}),
            json!({
                "Placement": {"GroupName": "pulumi-efa"},
                "NetworkInterface": [{
                    "InterfaceType": "efa", "DeviceIndex": 0, "NetworkCardIndex": 0, "AssociatePublicIpAddress": false,
                    "SecurityGroupId": [seed::CLUSTER_SECURITY_GROUP],
                }],
            }),
        )
        .made_from(json!({
            "instanceTypes": ["c5n.18xlarge"], "enableEfaSupport": true, "placementGroupAvailabilityZone": seed::ZONES[0],
        })),
        Peer::new(
            "pulumi-al2023",
            json!({"instanceTypes": ["m5.large"], "labels": {"team": "red"}, "taints": taints}),
            json!({
                "ImageId": oldest_image(aws, AL2023, "1.33"), "BlockDeviceMapping": sized("/dev/xvda"),
                "UserData": encoded(&cluster.node_config("BOUNDARY", flags)),
            }),
        )
        .made_from(json!({
            "instanceTypes": ["m5.large"], "labels": {"team": "red"}, "taints": taints, "diskSize": 60,
            "kubeletExtraArgs": "--max-pods=50", "version": "1.33", "nodeGroupName": "pulumi-al2023",
        })),
        Peer {
            cluster: seed::LEGACY_CLUSTER,
            ..Peer::new(
                "pulumi-al2",
                json!({}),
                json!({"ImageId": oldest_image(aws, "AL2_x86_64", "1.31"), "UserData": encoded(&legacy.bootstrap_script())}),
            )
            .made_from(json!({
                "amiType": "AL2_x86_64", "kubeletExtraArgs": "--max-pods=50", "bootstrapExtraArgs": "--use-max-pods false",
            }))
        },
        Peer::new(
            "pulumi-bottlerocket",
            json!({}),
            json!({
                "ImageId": oldest_image(aws, "BOTTLEROCKET_x86_64", "1.33"), "BlockDeviceMapping": sized("/dev/xvdb"),
                "UserData": encoded(&cluster.bottlerocket_settings()),
            }),
        )
        .made_from(json!({
            "operatingSystem": "Bottlerocket", "diskSize": 60,
            "bottlerocketSettings": {"settings": {"kubernetes": {"max-pods": 50}}},
        })),
        Peer::new(
            "pulumi-stock-by-id",
            json!({}),
            json!({"ImageId": oldest_image(aws, AL2023, "1.33"), "UserData": encoded(&cluster.node_config("BOUNDARY", ""))}),
        )
        .made_from(json!({"amiId": oldest_image(aws, AL2023, "1.33")})),
        Peer::new(
            "pulumi-own-image",
            json!({}),
            json!({"ImageId": seed::CUSTOM_AL2023_IMAGE, "UserData": encoded(&cluster.node_config("BOUNDARY", ""))}),
        )
        .made_from(json!({"amiId": seed::CUSTOM_AL2023_IMAGE})),
        Peer::new("pulumi-ubuntu", json!({}), json!({"ImageId": seed::CUSTOM_UBUNTU_IMAGE, "UserData": encoded(own_script)}))
            .made_from(json!({"amiId": seed::CUSTOM_UBUNTU_IMAGE, "userData": own_script})),
        Peer::new("pulumi-own-template", json!({}), json!({"KeyName": seed::KEY_PAIR, "BlockDeviceMapping": sized("/dev/xvda")}))
            .made_from(json!({"launchTemplate": {"name": "pulumi-own-template", "version": "2"}})),
    ]
}

fn others(aws: &Simulator) -> Vec<Peer> {
    let cluster = Cluster::named(aws, seed::CLUSTER);
    let everywhere = ["instance", "volume", "network-interface"];
    let tokens = |hops: u32| json!({"HttpEndpoint": "enabled", "HttpTokens": "required", "HttpPutResponseHopLimit": hops});
    let [first, second] = seed::SECURITY_GROUPS;
    let eksctl = |name, ami_type: &str, device: &str, user_data: String| {
        Peer::new(
            name,
            json!({
                "instanceTypes": ["m5.large"], "amiType": ami_type, "scalingConfig": {"minSize": 2, "maxSize": 2, "desiredSize": 2},
                "labels": {"alpha.eksctl.io/cluster-name": "demo", "alpha.eksctl.io/nodegroup-name": name},
                "tags": {"alpha.eksctl.io/nodegroup-name": name, "alpha.eksctl.io/nodegroup-type": "managed"},
            }),
            json!({
                "BlockDeviceMapping": [
                    {"DeviceName": device, "Ebs": {"VolumeSize": 80, "VolumeType": "gp3", "Iops": 3000, "Throughput": 125}},
                ],
                "MetadataOptions": {"HttpTokens": "required", "HttpPutResponseHopLimit": 2},
                "SecurityGroupId": [seed::CLUSTER_SECURITY_GROUP, first], "KeyName": seed::KEY_PAIR, "EbsOptimized": true,
                "TagSpecification": tagged(&everywhere, &[("Name", "demo-ng-Node"), ("alpha.eksctl.io/nodegroup-type", "managed")]),
                "UserData": encoded(&user_data),
            }),
        )
    };
    let mut capa_tags = tagged(&["volume"], &[("Name", "pool")]);
    capa_tags.extend(tagged(
        &["instance"],
        &[("Name", "pool"), ("sigs.k8s.io/cluster-api-provider-aws/role", "node")],
    ));
    vec![
        Peer::new(
            "terraform",
            json!({
                "instanceTypes": ["m6i.large"], "amiType": AL2023, "subnets": seed::SUBNETS[..2],
                "scalingConfig": {"minSize": 1, "maxSize": 3, "desiredSize": 1},
                "updateConfig": {"maxUnavailablePercentage": 33}, "tags": {"Name": "default"},
            }),
            json!({
                "MetadataOptions": tokens(1), "SecurityGroupId": [first], "Monitoring": {"Enabled": true},
                "TagSpecification": tagged(&everywhere, &[("Name", "default")]),
                "UserData": encoded(&user_data::script("MIMEBOUNDARY")),
                "CreditSpecification": {"CpuCredits": "standard"}, "MaintenanceOptions": {"AutoRecovery": "disabled"},
                "PrivateDnsNameOptions": {"HostnameType": "resource-name"},
            }),
        ),
        eksctl("eksctl", AL2023, "/dev/xvda", user_data::script("8f1c07e2").replace('\n', "\r\n")),
        eksctl(
            "eksctl-bottlerocket",
            "BOTTLEROCKET_x86_64",
            "/dev/xvdb",
            "[settings.kubernetes]\nmax-pods = 29\n".into(),
        ),
        Peer::new(
            "cluster-api",
            json!({"tags": {"kubernetes.io/cluster/demo": "owned"}, "updateConfig": {"maxUnavailable": 1}}),
            json!({
                "ImageId": oldest_image(aws, AL2023, "1.33"), "InstanceType": "m5.large", "SecurityGroupId": [second, first],
                "BlockDeviceMapping": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 40, "VolumeType": "gp3", "Encrypted": false}}],
                "TagSpecification": capa_tags, "UserData": encoded(&cluster.node_config("//", "--max-pods=44")),
            }),
        ),
        Peer::new(
            "cloudposse",
            json!({
                "instanceTypes": ["m5.large"], "labels": {"team": "blue"},
                "tags": {"Attributes": "workers", "k8s.io/cluster-autoscaler/node-template/label/team": "blue"},
            }),
            json!({
                "BlockDeviceMapping": [
                    {"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 20, "VolumeType": "gp3", "Encrypted": true, "DeleteOnTermination": true}},
                    {"DeviceName": "/dev/xvdf", "Ebs": {"VolumeSize": 200, "DeleteOnTermination": false}},
                    {"DeviceName": "/dev/sdg", "VirtualName": "ephemeral0"},
                ],
                "MetadataOptions": tokens(2), "SecurityGroupId": [seed::CLUSTER_SECURITY_GROUP],
                "EbsOptimized": true, "Monitoring": {"Enabled": false},
                "TagSpecification": tagged(&everywhere, &[("Attributes", "workers")]), "UserData": encoded(&user_data::script("//")),
            }),
        ),
    ]
}

/// Not the newest, so that a look-up of that would show as a change.
fn oldest_image(aws: &Simulator, ami_type: &str, version: &str) -> String {
    aws.releases(ami_type, version).remove(0).image_id
}

fn encoded(user_data: &str) -> String {
    BASE64_STANDARD.encode(user_data)
}

fn tagged(kinds: &[&str], tags: &[(&str, &str)]) -> Vec<Json> {
    let tags: Vec<_> = tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect();
    kinds.iter().map(|kind| json!({"ResourceType": kind, "Tag": tags})).collect()
}
