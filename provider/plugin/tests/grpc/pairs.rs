//! From any valid inputs to any others, what the preview says is what happens to the nodes.

use std::collections::BTreeSet;

use eksnodes_model::inputs::Inputs;
use eksnodes_sim::{NodeGroup, Options, Pace, Service, seed};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::harness::{Op, Outcome, Stack, add_version, make_template, with};

/// How many valid pairs must differ in each input.
const PAIRS_PER_INPUT: usize = 2;
const PLACEMENT_GROUPS: [&str; 2] = ["one", "two"];

/// Two values for every input, besides unset.
fn choices(template: &str) -> Json {
    let [a, b, _] = seed::SUBNETS;
    let part = |text: &str| json!([{"contentType": "text/x-shellscript", "content": text}]);
    let joining = |comment: &str| format!("#!/bin/sh\n# {comment}\n/etc/eks/bootstrap.sh demo next");
    let first = json!({
        "clusterName": ["demo", "next"],
        "nodeRoleArn": [seed::NODE_ROLE, "arn:aws:iam::123456789012:role/other"],
        "subnetIds": [[a], [b, a]],
        "nodeGroupName": ["one", "two"],
        "nodeGroupNamePrefix": ["one-", "two-"],
        "instanceTypes": [["m5.large"], ["m6i.large", "m5.large"]],
        "instanceType": ["m6i.large", "m7g.large"],
        "capacityType": ["SPOT", "ON_DEMAND"],
        "scalingConfig": [{"minSize": 2, "maxSize": 6}, {"minSize": 1, "desiredSize": 3, "maxSize": 4}],
        "ignoreScalingChanges": [true, false],
        "warmPoolConfig": [{"enabled": true}, {"enabled": true, "minSize": 2}],
        "operatingSystem": ["Bottlerocket", "AL2"],
        "amiType": ["AL2023_x86_64_STANDARD", "WINDOWS_CORE_2022_x86_64"],
        "gpu": [true, false],
        "amiId": [seed::CUSTOM_WINDOWS_IMAGE, seed::CUSTOM_AL2023_IMAGE],
        "version": ["1.32", "1.33"],
        "releaseVersion": ["1.33.3-20260120", "1.33.9-20260520"],
        "followLatestRelease": [true, false],
        "updateConfig": [{"maxUnavailable": 2}, {"maxUnavailablePercentage": 50}],
        "nodeRepairConfig": [{"enabled": true}, {"enabled": true, "maxParallelNodesRepairedCount": 2}],
        "forceUpdateVersion": [true, false],
        "rollStrategy": ["Rolling", "BlueGreen"],
        "maxDisruption": ["Outage", "Replace"],
        "drain": [{"mode": "Off"}, {"stallTimeoutSeconds": 60, "failPreviewOn": ["Stranded"]}],
        "rollTrigger": ["one", "two"],
        "kubelet": [{"kubeReserved": {"cpu": "100m"}}, {"evictionHard": {"memory.available": "5%"}}],
        "instanceStore": ["RAID0", null],
        "baseLaunchTemplate": [{"id": template, "version": "1"}, {"id": template, "version": "$Latest"}],
        "labels": [{"a": "1"}, {"a": "2", "b": "1"}],
        "taints": [[{"key": "a", "effect": "NO_SCHEDULE"}], [{"key": "a", "value": "b", "effect": "NO_EXECUTE"}]],
        "diskSize": [60, 80],
        "remoteAccess": [{"ec2SshKey": seed::KEY_PAIR}, {"ec2SshKey": seed::OTHER_KEY_PAIR}],
    });
    with(
        &first,
        json!({
            "volume": [{"encrypted": true}, {"type": "gp2"}],
            "extraVolumes": [[{"deviceName": "xvdf", "size": 5}], [{"deviceName": "xvdg", "size": 9}]],
            "enableIMDSv2": [true, false],
            "metadataOptions": [{"httpPutResponseHopLimit": 3}, {"httpTokens": "required"}],
            "securityGroupIds": [[seed::SECURITY_GROUPS[0]], seed::SECURITY_GROUPS],
            "attachClusterSecurityGroup": [true, false],
            "instanceTags": [{"a": "1"}, {"b": "1"}],
            "detailedMonitoring": [true, false],
            "cpuOptions": [{"threadsPerCore": 1}, {"coreCount": 1, "threadsPerCore": 2}],
            "enableEnclaves": [true, false],
            "capacityReservationId": [seed::RESERVATION, seed::GPU_RESERVATION],
            "enableEfaSupport": [true, false],
            "placementGroupAvailabilityZone": seed::ZONES[..2],
            "placementGroupName": PLACEMENT_GROUPS,
            "kubeletExtraArgs": ["--v=2", "--v=3"],
            "bootstrapExtraArgs": ["--one", "--two"],
            "maxPods": [10, 15],
            "nodeadmExtraOptions": [part("one"), part("two")],
            "bottlerocketSettings": [{"settings": {"motd": "one"}}, {"settings": {"motd": "two"}}],
            "hooks": [[{"script": "one"}], [{"script": "two", "roles": ["Gpu"]}]],
            "fileAssets": [[{"path": "/one"}], [{"path": "/two", "roles": ["Gpu"]}]],
            "groupRole": ["Gpu", "Other"],
            "egressProxy": [{"url": "http://one.example"}, {"url": "http://two.example"}],
            "userData": [joining("one"), joining("two")],
            "launchTemplate": [{"id": template, "version": "1"}, {"id": template, "version": "$Latest"}],
            "launchTemplatePolicy": ["Always", "WhenNeeded"],
            "launchTemplateVersionsToKeep": [1, 2],
            "tags": [{"a": "1"}, {"b": "1"}],
            "propagateTags": [true, false],
            "autoscalerHints": [{"enabled": true}, {"resources": {"pods": "5"}}],
            "suspendedProcesses": [["AZRebalance"], ["HealthCheck"]],
        }),
    )
}

/// Without these, the input is hardly ever valid.
fn companions(input: &str) -> Json {
    match input {
        "volume" => json!({"diskSize": 60}),
        "attachClusterSecurityGroup" => json!({"securityGroupIds": seed::SECURITY_GROUPS}),
        "bootstrapExtraArgs" | "userData" | "operatingSystem" => {
            json!({"operatingSystem": "AL2", "version": "1.32"})
        }
        "enableEnclaves" => json!({"instanceTypes": ["m5.xlarge"]}),
        "capacityReservationId" => json!({"instanceTypes": ["m5.large"]}),
        "enableEfaSupport" => json!({"instanceTypes": ["c5n.18xlarge"], "subnetIds": [seed::SUBNETS[0]]}),
        "placementGroupAvailabilityZone" => json!({"placementGroupName": PLACEMENT_GROUPS[0]}),
        "bottlerocketSettings" => json!({"operatingSystem": "Bottlerocket"}),
        "groupRole" => json!({"hooks": [{"script": "two", "roles": ["Gpu"]}]}),
        _ => json!({}),
    }
}

/// The first inputs, and the second, which differ in `input` and perhaps in two more.
fn draw(random: &mut Rng, choices: &Json, input: &str) -> [Json; 2] {
    let names: Vec<&String> = choices.as_object().unwrap().keys().collect();
    let some = |random: &mut Rng, most: usize, options: usize| -> Json {
        let count = random.usize(..=most);
        let picked: Vec<&String> = random.choose_multiple(names.iter().copied(), count);
        picked
            .into_iter()
            .map(|name| (name.clone(), choices[name][random.usize(..options)].clone()))
            .collect()
    };
    // The third option of each is `null`, which unsets it.
    let (before, step) = (random.usize(..3), random.usize(1..3));
    let first = with(&with(&some(random, 8, 2), companions(input)), json!({input: choices[input][before]}));
    let second = with(&with(&first, some(random, 2, 3)), json!({input: choices[input][(before + step) % 3]}));
    [first, second]
}

/// The group that the first inputs made.
struct Before {
    inputs: Json,
    outputs: Json,
    group: NodeGroup,
}

impl Before {
    fn system(&self) -> &str {
        let ami_type = self.outputs["amiType"].as_str().unwrap();
        match ami_type.split('_').next().unwrap() {
            "CUSTOM" if self.inputs["amiId"] == seed::CUSTOM_WINDOWS_IMAGE => "Windows",
            "CUSTOM" => self.inputs["operatingSystem"].as_str().unwrap_or("AL2023"),
            "BOTTLEROCKET" => "Bottlerocket",
            "WINDOWS" => "Windows",
            amazon_linux => amazon_linux,
        }
    }

    /// `inputs`, with what the design says that a group keeps. Nothing here may come from the result.
    fn with_what_is_kept(&self, inputs: &Json, is_replaced: bool) -> Json {
        let group = &self.group;
        let cluster = inputs["clusterName"].as_str().unwrap_or(seed::CLUSTER);
        let version = match cluster {
            _ if cluster == group.cluster => self.outputs["version"].clone(),
            seed::NEXT_CLUSTER => "1.35".into(),
            _ => "1.33".into(),
        };
        // A group that is sent to another zone or cluster takes the cluster's subnets there.
        let is_elsewhere =
            subnet_called_for(inputs).is_some_and(|id| group.subnets.iter().all(|own| own != id));
        let subnets = (cluster == group.cluster && !is_elsewhere).then_some(&group.subnets);
        let types = match &group.instance_types[..] {
            [] => json!([group.nodes[0].instance_type]),
            several => json!(several),
        };
        let types = inputs["instanceType"].is_null().then_some(types);
        let kept =
            with(&json!({"instanceTypes": types, "subnetIds": subnets, "version": version}), inputs.clone());

        let has_ours = group.launch_template.is_some() && self.inputs["launchTemplate"].is_null();
        let policy =
            if has_ours && !is_replaced { "Always".into() } else { inputs["launchTemplatePolicy"].clone() };
        let size = self.size_under(inputs);
        let overrides = json!({"scalingConfig": size, "launchTemplatePolicy": policy, "nodeGroupName": null, "nodeGroupNamePrefix": null});
        with(&with(&self.image_under(&kept), kept), overrides)
    }

    /// The system stays. So do the AMI type and the release, until an input forces another.
    fn image_under(&self, inputs: &Json) -> Json {
        if inputs["amiId"].is_string() {
            return json!({});
        }
        let old = self.outputs["amiType"].as_str().unwrap();
        let system = inputs["operatingSystem"].as_str().unwrap_or(self.system());
        let is_arm = inputs["instanceType"] == "m7g.large" || inputs["instanceTypes"][0] == "m7g.large";
        let stays = inputs["amiType"].as_str().map_or(
            old != "CUSTOM"
                && system == self.system()
                && is_arm == old.contains("ARM")
                && inputs["gpu"]
                    .as_bool()
                    .is_none_or(|gpu| gpu == (old.contains("NVIDIA") || old.contains("GPU"))),
            |given| given == old,
        );
        if !stays {
            return json!({"operatingSystem": inputs["amiType"].is_null().then_some(system)});
        }
        let keeps_release =
            inputs["version"] == self.outputs["version"] && inputs["followLatestRelease"] != true;
        json!({"amiType": old, "releaseVersion": keeps_release.then(|| &self.outputs["releaseVersion"])})
    }

    /// Bounds that are not given stay, and so does the count, as far as the bounds allow.
    fn size_under(&self, inputs: &Json) -> Json {
        let given = |name: &str| inputs["scalingConfig"][name].as_i64();
        let min = given("minSize").unwrap_or(self.group.scaling.min_size.into());
        let max = given("maxSize").unwrap_or(self.group.scaling.max_size.into());
        let desired = given("desiredSize").filter(|_| inputs["ignoreScalingChanges"] != true);
        let live = i64::try_from(self.group.nodes.len()).unwrap().clamp(min, max);
        json!({"minSize": min, "maxSize": max, "desiredSize": desired.unwrap_or(live)})
    }
}

/// That of the one zone to which `inputs` tie a group.
fn subnet_called_for(inputs: &Json) -> Option<&'static str> {
    let zone = match inputs["capacityReservationId"].as_str() {
        Some(seed::RESERVATION) => 1,
        Some(_) => 0,
        None => seed::ZONES.iter().position(|zone| inputs["placementGroupAvailabilityZone"] == *zone)?,
    };
    Some(seed::SUBNETS[zone])
}

/// All that two groups made from the same inputs have in common.
fn essence(group: &NodeGroup, with_user_data: bool) -> Json {
    let is_shared = |key: &&String| {
        !["eksnodes:", "nodegroup", "sourceLaunchTemplate", "hostname", "cloud-provider-aws"]
            .iter()
            .any(|own| key.contains(own))
    };
    let shared = |map: &eksnodes_sim::Tags| {
        map.iter().filter(|(key, _)| is_shared(key)).map(|pair| format!("{pair:?}")).collect::<Vec<_>>()
    };
    let mut node = json!(group.nodes.iter().min_by_key(|node| &node.zone).unwrap());
    for own in ["group", "name", "instanceId", "labels", "instanceTags", "zone", "subnetId", "placementGroup"]
        .into_iter()
        .chain((!with_user_data).then_some("userData"))
    {
        node[own] = Json::Null;
    }
    // EKS makes a security group for each node group that has remote access and no template.
    let is_seeded = |id: &Json| {
        seed::SECURITY_GROUPS.into_iter().chain([seed::CLUSTER_SECURITY_GROUP]).any(|seeded| id == seeded)
    };
    node["securityGroups"].as_array_mut().unwrap().retain(is_seeded);
    let pace = json!(group.update_config);
    let pool = Some(json!(group.warm_pool_config)).filter(|pool| pool["enabled"] == true);
    let repair = Some(json!(group.node_repair_config)).filter(|repair| repair["enabled"] == true);
    json!([
        [
            node,
            shared(&group.nodes[0].instance_tags),
            group.nodes.len(),
            group.nodes[0].placement_group.is_some()
        ],
        [group.scaling.min_size, group.scaling.max_size, group.launch_template.is_some()],
        [group.node_role, group.subnets, group.capacity_type, group.labels, shared(&group.tags)],
        [pace["maxUnavailable"], pace["maxUnavailablePercentage"], pool, repair],
        [shared(&group.asg.tags), group.asg.suspended_processes],
    ])
}

fn assert_the_preview_is_true(
    stack: &mut Stack,
    twin: &mut Stack,
    [first, second]: &[Json; 2],
    preview: &Outcome,
) -> &'static str {
    let (before, outputs) = (stack.group(), stack.resource.as_ref().unwrap().outputs.clone());
    stack.aws.clear_journal();
    assert_eq!(stack.up(second).succeeded().op, preview.op);
    let after = stack.group();

    let ids =
        |group: &NodeGroup| group.nodes.iter().map(|node| node.instance_id.clone()).collect::<BTreeSet<_>>();
    let said = match preview.op {
        Op::Same => "nothing",
        Op::Update if preview.warnings.contains("rolls ") => "roll",
        Op::Update => "in place",
        _ => "replacement",
    };
    let happened = match after.rolls {
        _ if after.arn != before.arn => "replacement",
        0 if preview.op == Op::Same && stack.written().is_empty() => "nothing",
        0 if !ids(&after).is_disjoint(&ids(&before)) => "in place",
        1 if ids(&after).is_disjoint(&ids(&before)) => "roll",
        _ => "something else",
    };
    assert_eq!(said, happened, "{}", preview.warnings);
    assert_eq!(preview.warnings.contains("replaces the group"), said == "replacement");
    assert!(
        after.nodes.len() >= before.nodes.len()
            || preview.warnings.contains("shrinks")
            || preview.warnings.contains("the new group has")
    );
    for (name, foreseen) in preview
        .outputs
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, value)| !value.to_string().contains(crate::harness::UNKNOWN))
    {
        assert!(
            name == "__state" || stack.output(name) == foreseen,
            "the preview said that {name} would be {foreseen}"
        );
    }
    stack.assert_settled(second);

    let before = Before { inputs: first.clone(), outputs, group: before };
    twin.up(&before.with_what_is_kept(second, said == "replacement")).succeeded();
    // A group that once had to name its image goes on doing so, with the user data that this takes.
    let same_mode = twin.group().ami_type == after.ami_type;
    assert_eq!(essence(&after, same_mode), essence(&twin.group(), same_mode));
    said
}

/// Whether the inputs are valid. Those that are not must fail as early as a preview does.
fn deploys(stack: &mut Stack, inputs: &Json) -> bool {
    stack.aws.clear_journal();
    let Some(error) = stack.up(inputs).error else { return true };
    assert!(stack.written().is_empty(), "{inputs} failed only after a write: {error}");
    assert!(stack.preview(inputs).error.is_some(), "{inputs} passes a preview and fails with: {error}");
    false
}

fn run(seed: u64, share: impl Fn(usize) -> bool) {
    let mut stack = Stack::with_options(Options { pace: Pace::Polls(0), ..Options::default() });
    stack.config["maxDisruption"] = "Outage".into();
    let mut twin = Stack::on(stack.aws.clone());
    twin.urn += "-twin";
    let template = make_template(&stack.aws, "own", json!({"KeyName": seed::KEY_PAIR}));
    add_version(&stack.aws, &template, json!({"KeyName": seed::OTHER_KEY_PAIR}));
    for name in PLACEMENT_GROUPS {
        let request = json!({"GroupName": name, "Strategy": "spread"});
        stack.aws.call(Service::Ec2, "CreatePlacementGroup", request).unwrap();
    }
    let (choices, mut random, mut seen) = (choices(&template), Rng::with_seed(seed), BTreeSet::new());

    for (_, field) in Inputs::record().fields.iter().enumerate().filter(|(index, _)| share(*index)) {
        assert!(choices[&field.name].is_array(), "{} takes no part in this test", field.name);
        let mut valid_pairs = 0;
        for _ in 0..100 {
            let pair @ [first, second] = &draw(&mut random, &choices, &field.name);
            // Nothing shows that this image would not boot with user data for another system.
            let is_blind = |inputs: &Json| inputs["amiId"].is_string() && inputs["userData"].is_string();
            if pair.iter().any(is_blind)
                || stack.preview(second).error.is_some()
                || !deploys(&mut stack, first)
            {
                continue;
            }
            let preview = stack.preview(second);
            let goes_back = preview.op == Op::Update && preview.warnings.contains("older than the group's");
            if preview.error.is_none() && goes_back {
                // Only a warning, since EKS allows it after a rollback. Here there was none.
                stack.up(second).failed_with(&["cannot go back"]);
                assert_eq!(stack.group().rolls, 0);
            } else if preview.error.is_none() {
                println!("from {first}\n  to {second}");
                seen.insert(assert_the_preview_is_true(&mut stack, &mut twin, pair, &preview));
                twin.destroy().succeeded();
                valid_pairs += 1;
            }
            stack.destroy().succeeded();
            if valid_pairs == PAIRS_PER_INPUT {
                break;
            }
        }
        assert_eq!(valid_pairs, PAIRS_PER_INPUT, "{}", field.name);
    }
    assert_eq!(seen.len(), 4, "{seen:?}");
}

/// Set `EKSNODES_SEED` to try other pairs.
fn seed() -> u64 {
    std::env::var("EKSNODES_SEED").map_or(1, |seed| seed.parse().unwrap())
}

#[test]
fn for_one_half_of_the_inputs() {
    run(seed(), |index| index % 2 == 0);
}

#[test]
fn for_the_other_half() {
    run(seed(), |index| index % 2 == 1);
}
