//! EFA, placement groups and reserved capacity.

use eksnodes_sim::{Operation, Service, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Op, Stack, UNKNOWN, assert_mentions, with};

fn efa(more: Json) -> Json {
    let inputs = json!({"enableEfaSupport": true, "instanceTypes": ["p5.48xlarge"], "placementGroupAvailabilityZone": seed::ZONES[0]});
    with(&inputs, more)
}

fn make_placement_group(stack: &Stack, name: &str, strategy: &str) {
    stack
        .aws
        .call(Service::Ec2, "CreatePlacementGroup", json!({"GroupName": name, "Strategy": strategy}))
        .unwrap();
}

fn placement_groups(stack: &Stack) -> Vec<String> {
    stack.aws.placement_groups().into_iter().map(|group| group.name).collect()
}

#[test]
fn efa_takes_every_card_one_zone_and_a_placement_group_that_goes_with_the_group() {
    let inputs = efa(json!({"securityGroupIds": [seed::SECURITY_GROUPS[0]], "subnetIds": seed::SUBNETS}));
    let mut stack = Stack::new();
    stack.deploy(&inputs);

    let data = &stack.request("CreateLaunchTemplate")["LaunchTemplateData"];
    assert!(data["SecurityGroupId"].is_null());
    for (card, interface) in data["NetworkInterface"].as_array().unwrap().iter().enumerate() {
        assert_eq!([&interface["NetworkCardIndex"], &interface["DeviceIndex"]], [card, card.min(1)]);
        assert_eq!(
            interface["SecurityGroupId"],
            json!([seed::CLUSTER_SECURITY_GROUP, seed::SECURITY_GROUPS[0]])
        );
    }
    assert_eq!(stack.node().capacity["vpc.amazonaws.com/efa"], 32);
    assert_eq!(stack.group().subnets, seed::SUBNETS[..1]);
    assert_eq!(json!(placement_groups(&stack)), json!([stack.output("placementGroupName")]));
    assert_eq!(json!(stack.node().placement_group), *stack.output("placementGroupName"));

    stack.assert_settled(&inputs);
    stack.aws.clear_journal();
    stack.preview(&inputs).succeeded();
    assert_eq!(stack.aws.journal(), []);
    stack.assert_settled(&with(&inputs, json!({"subnetIds": seed::SUBNETS[..2]})));

    stack.destroy().succeeded();
    assert_eq!(stack.aws.placement_groups(), []);
}

#[test]
fn efa_on_reserved_capacity_gets_no_placement_group_unless_one_is_asked_for() {
    let inputs =
        efa(json!({"capacityReservationId": seed::GPU_RESERVATION, "placementGroupAvailabilityZone": null}));
    let mut stack = Stack::deployed(&inputs);
    let node = stack.node();
    assert_eq!(
        (node.capacity["vpc.amazonaws.com/efa"], node.capacity_reservation.as_deref()),
        (32, Some(seed::GPU_RESERVATION))
    );
    assert_eq!((node.placement_group, placement_groups(&stack)), (None, vec![]));

    make_placement_group(&stack, "mine", "cluster");
    assert_eq!(stack.deploy(&with(&inputs, json!({"placementGroupName": "mine"}))).op, Op::Update);
    assert_eq!(stack.node().placement_group.unwrap(), "mine");
    stack.destroy().succeeded();
    assert_eq!(placement_groups(&stack), ["mine"]);
}

#[test]
fn within_one_zone_efa_comes_and_goes_by_a_roll() {
    let plain = json!({"launchTemplatePolicy": "Always", "instanceTypes": ["c5n.18xlarge"], "subnetIds": [seed::SUBNETS[1]]});
    let mut stack = Stack::deployed(&plain);
    let with_efa = with(&plain, json!({"enableEfaSupport": true}));
    for (inputs, rolls, placed) in
        [(&with_efa, 1, 1), (&with(&with_efa, json!({"diskSize": 50})), 2, 1), (&plain, 3, 0)]
    {
        assert_eq!(stack.deploy(inputs).op, Op::Update);
        assert_eq!((stack.group().rolls, placement_groups(&stack).len()), (rolls, placed));
        stack.assert_settled(inputs);
    }
    assert_eq!(stack.aws.calls("CreatePlacementGroup").len(), 1);

    // The placement group of a roll that failed goes when the edit is undone.
    stack.aws.fail_next(Operation::VersionUpdate, "NodeCreationFailure");
    stack.up(&with_efa).failed_with(&["NodeCreationFailure"]);
    stack.up(&plain).succeeded();
    assert_eq!((stack.group().rolls, placement_groups(&stack).len()), (3, 0));
}

#[test]
fn another_zone_is_a_replacement_with_a_placement_group_of_its_own() {
    let mut stack = Stack::deployed(&efa(json!({})));
    let first = placement_groups(&stack);
    let preview = stack.deploy(&efa(json!({"placementGroupAvailabilityZone": seed::ZONES[1]})));
    assert_mentions(
        &preview.warnings,
        &["replaces the group", "placementGroupAvailabilityZone changes from"],
    );
    assert_eq!(stack.node().zone, seed::ZONES[1]);
    assert!(placement_groups(&stack).len() == 1 && placement_groups(&stack) != first);
}

#[test]
fn a_capacity_block_rolls_only_while_it_is_empty() {
    let inputs = json!({
        "capacityType": "CAPACITY_BLOCK", "capacityReservationId": seed::CAPACITY_BLOCK, "instanceTypes": ["p5.48xlarge"],
    });
    let mut stack = Stack::deployed(&inputs);
    assert_eq!(
        (stack.node().zone, stack.group().capacity_type),
        (seed::ZONES[1].into(), "CAPACITY_BLOCK".into())
    );

    let larger = with(&inputs, json!({"diskSize": 500}));
    stack.assert_refused(&larger, &["only while there are none", "has 2 nodes"]);
    stack.deploy(&with(&larger, json!({"scalingConfig": {"minSize": 0, "desiredSize": 0}})));
    assert_eq!(stack.group().rolls, 1);
}

#[test]
fn what_could_never_launch_fails_the_preview() {
    let mut stack = Stack::new();
    make_placement_group(&stack, "tight", "cluster");
    let [a, b, c] = seed::ZONES;
    let zone = |zone| json!({"placementGroupAvailabilityZone": zone});
    let reserved =
        |id, more| with(&json!({"capacityReservationId": id, "instanceTypes": ["m5.large"]}), more);
    for (inputs, message) in [
        (
            efa(json!({"instanceTypes": ["p5.48xlarge", "m5.large"], "gpu": true})),
            "there is no EFA on m5.large",
        ),
        (efa(json!({"placementGroupAvailabilityZone": null})), "Set placementGroupAvailabilityZone"),
        (efa(zone(c)), "instanceTypes: EC2 does not offer p5.48xlarge in us-west-2c"),
        (
            efa(zone("us-west-2z")),
            "needs a subnet in us-west-2z, but the cluster's subnets are in us-west-2a",
        ),
        (efa(json!({"subnetIds": [seed::SUBNETS[1]]})), "but subnetIds are in us-west-2b"),
        (efa(json!({"operatingSystem": "Windows"})), "Windows cannot use EFA"),
        (
            efa(with(&zone(b), json!({"capacityReservationId": seed::GPU_RESERVATION}))),
            "needs the zone us-west-2a",
        ),
        (zone(a), "has no effect without enableEfaSupport"),
        (json!({"placementGroupName": "tight", "instanceTypes": ["m5.large"]}), "lies in one zone"),
        (
            with(&zone(a), json!({"placementGroupName": "tight"})),
            "t3.medium cannot go in a cluster placement group",
        ),
        (reserved("0123", json!({})), "starts with cr-"),
        (reserved("cr-0123", json!({})), "there is no reservation cr-0123"),
        (reserved(seed::EXPIRED_RESERVATION, json!({})), "is expired"),
        (reserved(seed::GPU_RESERVATION, json!({})), "reserves p5.48xlarge, but the group runs m5.large"),
        (reserved(seed::RESERVATION, json!({"capacityType": "SPOT"})), "is SPOT, but"),
        (reserved(seed::CAPACITY_BLOCK, json!({"instanceTypes": ["p5.48xlarge"]})), "Use CAPACITY_BLOCK"),
        (json!({"capacityType": "CAPACITY_BLOCK"}), "Set capacityReservationId"),
    ] {
        stack.assert_refused(&inputs, &[message]);
    }
}

#[test]
fn what_the_same_deployment_may_make_passes_the_preview() {
    let mut stack = Stack::new();
    let later = json!({"placementGroupName": "later"});
    assert_mentions(&stack.preview(&later).succeeded().warnings, &["unless it makes one first"]);
    stack.up(&later).failed_with(&["placementGroupName: there is no such placement group"]);
    assert!(stack.written().is_empty());

    for input in [
        "clusterName",
        "subnetIds",
        "capacityReservationId",
        "placementGroupAvailabilityZone",
        "instanceTypes",
    ] {
        stack.preview(&efa(json!({input: UNKNOWN}))).succeeded();
    }
}

/// <https://github.com/terraform-aws-modules/terraform-aws-eks/issues/3533>
#[test]
fn several_cards_in_a_public_subnet_earn_a_warning() {
    let (mut stack, inputs) = (Stack::new(), efa(json!({"subnetIds": [seed::SUBNETS[0]]})));
    assert!(!stack.preview(&inputs).succeeded().warnings.contains("public"));
    stack.aws.set_default_route(seed::SUBNETS[0], Some("igw-0a1b2c3d4e5f60001"));
    assert_mentions(&stack.preview(&inputs).succeeded().warnings, &["subnetIds: ", "get no public address"]);
}
