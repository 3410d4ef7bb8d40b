//! A cluster, some machines, and inputs that use everything.

use eksnodes_model::check;
use eksnodes_model::cloud::{Cluster, Facts, InstanceType, StockImage, Subnet, Zone};
use eksnodes_model::eks::Minor;
use eksnodes_model::eks::ami::Architecture::{Arm, X86};
use eksnodes_model::eks::ownership::OwnerTags;
use eksnodes_model::inputs::Draft;
use eksnodes_model::plan::{Desired, Launch};
use eksnodes_model::resolve::{Prior, Resolver};
use eksnodes_model::value::Problems;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn facts() -> Facts {
    let machine = |architecture, nvidia_gpus| {
        Some(InstanceType {
            architecture: Some(architecture),
            vcpus: 2,
            memory_mib: 8192,
            interfaces: 3,
            addresses_per_interface: 10,
            gpus: nvidia_gpus,
            nvidia_gpus,
            ..InstanceType::default()
        })
    };
    let instance_types = [
        ("t3.medium", machine(X86, 0)),
        ("m5.large", machine(X86, 0)),
        ("m7g.large", machine(Arm, 0)),
        ("a1.large", machine(Arm, 0)),
        ("g5.xlarge", machine(X86, 1)),
        ("g5g.xlarge", machine(Arm, 1)),
        ("r5.large", machine(X86, 0).map(|it| InstanceType { memory_mib: 16384, ..it })),
        ("mac2.metal", Some(InstanceType::default())),
        ("m5.huge", None),
    ];
    Facts {
        cluster: Some(Cluster {
            version: Minor(33),
            status: "ACTIVE".into(),
            subnets: vec!["subnet-a".into()],
            security_group: Some("sg-cluster".into()),
            vpc: Some("vpc-1".into()),
            endpoint: "https://API.eks.example".into(),
            private_endpoint: true,
            public_endpoint: false,
            public_access_cidrs: vec![],
            // As long as a real one, since it takes room in user data.
            certificate_authority: (0..1476u32)
                .map(|n| char::from(b'A' + (n.wrapping_mul(2_654_435_761) >> 16) as u8 % 26))
                .collect(),
            service_cidr: "172.20.0.0/16".into(),
            ipv6: false,
            config_map: eksnodes_model::cloud::ConfigMapUse::None,
            has_auto_mode: false,
        }),
        instance_types: instance_types.map(|(name, machine)| (name.to_owned(), machine)).into(),
        region: "us-west-2".into(),
        subnets: ["a", "b"]
            .map(|letter| {
                let zone = Zone { name: format!("us-west-2{letter}"), id: None };
                (format!("subnet-{letter}"), Some(Subnet { zone, free_addresses: Some(100) }))
            })
            .into(),
        vpc_cidrs: vec!["10.0.0.0/16".into()],
        stock_image: Some(Some(StockImage { id: "ami-stock".into(), release: "1.32.9-20251117".into() })),
        ..Facts::default()
    }
}

/// `inputs` over the required ones.
pub fn parse(inputs: &Json) -> (Draft, Problems) {
    let mut all = json!({"clusterName": "demo", "nodeRoleArn": "arn:aws:iam::1:role/nodes", "__generatedName": "workers-1"});
    all.as_object_mut().unwrap().extend(inputs.as_object().unwrap().clone());
    Draft::parse(all.as_object().unwrap())
}

/// What Check says of a new group.
pub fn problems(inputs: &Json) -> Problems {
    let (draft, mut problems) = parse(inputs);
    problems.append(check::check(&Resolver { draft: &draft, facts: &facts(), prior: Prior::New }));
    problems
}

pub fn failures(inputs: &Json) -> Vec<String> {
    problems(inputs).failures.iter().map(ToString::to_string).collect()
}

/// A new group from `inputs`, which must pass Check.
pub fn desired(inputs: &Json, facts: &Facts) -> Desired {
    let (draft, mut problems) = parse(inputs);
    let resolver = Resolver { draft: &draft, facts, prior: Prior::New };
    problems.append(check::check(&resolver));
    assert_eq!(problems.failures, []);
    Desired::of(&resolver, OwnerTags::default()).unwrap()
}

/// The user data of a new group, or nothing if it has none.
pub fn user_data(inputs: &Json, facts: &Facts) -> Vec<u8> {
    match desired(inputs, facts).launch {
        Launch::Built(built) => {
            built.data.user_data.map(|rendered| rendered.as_bytes().into()).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

/// Inputs for a private x86 image that is built on `os`, with what Check would find out about it.
pub fn custom_image(os: &str) -> Json {
    let image = json!({"architecture": "x86_64", "rootDevice": "/dev/xvda", "disks": {"/dev/xvda": 20}});
    json!({"amiId": "ami-custom", "operatingSystem": os, "__image": image})
}

/// Valid inputs that fill a launch template.
pub fn elaborate() -> Json {
    json!({
        "subnetIds": ["subnet-b", "subnet-a"],
        "instanceTypes": ["m5.large"],
        "capacityType": "SPOT",
        "scalingConfig": {"minSize": 3, "maxSize": 9, "desiredSize": 4},
        "operatingSystem": "Bottlerocket",
        "version": "1.32",
        "releaseVersion": "1.34.0-18d04e52",
        "updateConfig": {"maxUnavailable": 5},
        "nodeRepairConfig": {"enabled": true, "maxParallelNodesRepairedCount": 2},
                "labels": {"team": "data"},
        "taints": [{"key": "a", "value": "b", "effect": "NO_SCHEDULE"}, {"key": "a", "effect": "NO_EXECUTE"}],
        "diskSize": 100,
        "remoteAccess": {"ec2SshKey": "ops"},
        "volume": {"type": "io2", "iops": 9000, "kmsKeyId": "alias/nodes"},
        "extraVolumes": [{"deviceName": "/dev/xvdf", "size": 50, "iops": 4000, "throughput": 1000}],
        "enableIMDSv2": true,
        "metadataOptions": {"httpTokens": "required", "httpPutResponseHopLimit": 3},
        "securityGroupIds": ["sg-b", "sg-a"],
        "attachClusterSecurityGroup": false,
        "tags": {"team": "data"},
    })
}
