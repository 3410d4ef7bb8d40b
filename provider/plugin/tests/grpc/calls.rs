//! Exactly how many AWS calls each command makes, and that groups at once share their look-ups.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use eksnodes_sim::{Options, Pace, Status, seed};
use serde_json::{Value as Json, json};

use crate::harness::{Fleet, with};

const GROUPS: usize = 5;
const POLL: &str = "eks:DescribeNodegroup";
const OBSERVATION: [&str; 3] =
    ["eks:DescribeNodegroup", "ec2:DescribeLaunchTemplateVersions", "autoscaling:DescribeAutoScalingGroups"];
const LOOK_UPS: [&str; 5] = [
    "eks:DescribeCluster",
    "ec2:DescribeInstanceTypeOfferings",
    "ec2:DescribeInstanceTypes",
    "ec2:DescribeSubnets",
    "ssm:GetParameters",
];
/// What is asked once a run, to find what earlier runs left.
const LISTINGS: [&str; 2] = ["eks:ListNodegroups", "ec2:DescribeLaunchTemplates"];

/// The latency keeps a look-up under way until every group has asked for it.
fn fleet() -> Fleet {
    Fleet::of(
        GROUPS,
        Options { pace: Pace::Polls(0), latency: Duration::from_millis(50), ..Options::default() },
    )
}

fn deployed(inputs: &Json) -> Fleet {
    let mut fleet = fleet();
    fleet.up(inputs);
    fleet.aws().clear_journal();
    fleet
}

/// The dearest of the usual groups: it has a template, and tags for its Auto Scaling group.
fn tagged_with_a_template() -> Json {
    json!({
        "instanceTypes": ["m6i.large", "m5.large"],
        "subnetIds": seed::SUBNETS,
        "enableIMDSv2": true,
        "diskSize": 50,
        "tags": {"team": "platform"},
    })
}

#[track_caller]
fn assert_calls(fleet: &Fleet, for_each_group: &[&str], once: &[&str]) {
    let made: Vec<String> = fleet.aws().journal().iter().map(|call| call.iam_action()).collect();
    let expected = [&for_each_group.repeat(GROUPS), once].concat();
    assert_eq!(tally(made.iter().map(String::as_str)), tally(expected));
}

fn tally<'a>(actions: impl IntoIterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    actions.into_iter().for_each(|action| *counts.entry(action).or_default() += 1);
    counts
}

#[test]
fn a_create_takes_six_calls_and_its_poll() {
    let mut fleet = fleet();
    fleet.up(&tagged_with_a_template());
    let for_each_group = [
        "ec2:CreateLaunchTemplate",
        "eks:CreateNodegroup",
        POLL,
        "autoscaling:DescribeAutoScalingGroups",
        "autoscaling:CreateOrUpdateTags",
        "ec2:DeleteTags",
        "eks:UntagResource",
    ];
    assert_calls(&fleet, &for_each_group, &[&LOOK_UPS[..], &LISTINGS].concat());
}

#[test]
fn without_a_template_or_tags_it_takes_two() {
    let mut fleet = fleet();
    fleet.up(&json!({}));
    let for_each_group = ["eks:CreateNodegroup", POLL, "eks:UntagResource"];
    assert_calls(&fleet, &for_each_group, &[&LOOK_UPS[..], &LISTINGS, &["ec2:DescribeRouteTables"]].concat());
}

#[test]
fn a_role_and_a_named_image_are_fetched_once_for_all() {
    let mut fleet = fleet();
    fleet.configure_with(json!({"assumeRole": {"roleArn": "arn:aws:iam::123456789012:role/deployer"}}));
    let image = json!({"amiId": seed::CUSTOM_AL2023_IMAGE, "operatingSystem": "AL2023"});
    fleet.up(&with(&tagged_with_a_template(), image));
    assert_eq!(["AssumeRole", "DescribeImages"].map(|action| fleet.aws().calls(action).len()), [1, 1]);
}

#[test]
fn a_preview_of_unchanged_groups_takes_none() {
    let named_image = json!({"amiId": seed::CUSTOM_AL2023_IMAGE, "operatingSystem": "AL2023"});
    for inputs in [json!({}), tagged_with_a_template(), named_image] {
        let mut fleet = deployed(&inputs);
        fleet.configure_with(json!({"assumeRole": {"roleArn": "arn:aws:iam::123456789012:role/deployer"}}));
        fleet.preview(&inputs);
        assert_calls(&fleet, &[], &[]);
    }
}

#[test]
fn a_refresh_takes_three() {
    let mut fleet = deployed(&tagged_with_a_template());
    fleet.refresh();
    assert_calls(&fleet, &OBSERVATION, &[&LISTINGS[..], &["ssm:GetParameters"]].concat());
}

#[test]
fn a_delete_takes_seven_and_its_poll() {
    let mut fleet = deployed(&tagged_with_a_template());
    fleet.destroy_one_by_one();
    // That the group is gone is read twice.
    let removal =
        ["eks:DeleteNodegroup", POLL, POLL, "ec2:DescribeLaunchTemplates", "ec2:DeleteLaunchTemplate"];
    // The listings read each group once, in any of four clusters.
    let other_clusters =
        ["eks:ListClusters", "eks:ListNodegroups", "eks:ListNodegroups", "eks:ListNodegroups"];
    let listings = [
        &LISTINGS[..],
        &["eks:DescribeCluster", "autoscaling:DescribeAutoScalingGroups"],
        &other_clusters,
        &["eks:DescribeNodegroup"; GROUPS],
    ]
    .concat();
    assert_calls(&fleet, &[&OBSERVATION[..], &removal].concat(), &listings);
}

/// `make bench` does the same with 200 groups.
#[test]
fn all_groups_come_up_under_a_rate_limit() {
    let mut fleet = Fleet::of(
        12,
        Options {
            pace: Pace::Polls(0),
            calls_per_second: NonZeroU32::new(10),
            latency: Duration::from_millis(100),
            ..Options::default()
        },
    );
    fleet.configure_with(json!({}));
    fleet.up(&json!({}));
    let groups = fleet.aws().node_groups();
    assert_eq!(Vec::from_iter(groups.iter().map(|group| group.status)), [Status::Active; 12]);
    assert!(groups.iter().all(|group| !group.tags.contains_key("eksnodes:pending")));
}
