//! Placement groups, and the seeded Capacity Reservations.

use serde::Deserialize;
use serde_json::{Value, json};

use super::filter::{Entry, Listing, select};
use super::tagging::{self, TagSpecification};
use crate::error::code::INVALID_VALUE;
use crate::error::{Result, ensure};
use crate::region::Region;
use crate::{Tags, seed};

const UNKNOWN: &str = "InvalidPlacementGroup.Unknown";

/// An EC2 placement group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlacementGroup {
    pub name: String,
    /// `cluster`, `spread` or `partition`.
    pub strategy: String,
    pub tags: Tags,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reservation {
    pub id: &'static str,
    pub instance_type: &'static str,
    pub zone: &'static str,
    pub is_block: bool,
    pub state: &'static str,
}

impl Reservation {
    pub fn seeded() -> Vec<Self> {
        let [a, b, _] = seed::ZONES;
        let gpus = Self {
            id: seed::GPU_RESERVATION,
            instance_type: "p5.48xlarge",
            zone: a,
            is_block: false,
            state: "active",
        };
        vec![
            gpus,
            Self { id: seed::RESERVATION, instance_type: "m5.large", zone: b, ..gpus },
            Self { id: seed::CAPACITY_BLOCK, zone: b, is_block: true, ..gpus },
            Self { id: seed::EXPIRED_RESERVATION, state: "expired", ..gpus },
        ]
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Create {
    group_name: String,
    strategy: String,
    #[serde(default)]
    tag_specification: Vec<TagSpecification>,
}

pub(super) fn create(region: &mut Region, request: Create) -> Result<Value> {
    let Create { group_name: name, strategy, tag_specification } = request;
    ensure!(
        (1..=255).contains(&name.len()) && name.is_ascii(),
        INVALID_VALUE,
        "'{name}' is not a valid name"
    );
    ensure!(
        ["cluster", "spread", "partition"].contains(&&*strategy),
        INVALID_VALUE,
        "'{strategy}' is no strategy"
    );
    let is_taken = region.placement_groups.iter().any(|group| group.name == name);
    ensure!(!is_taken, "InvalidPlacementGroup.Duplicate", "The placement group '{name}' already exists");
    let group =
        PlacementGroup { name, strategy, tags: tagging::on_creation(&tag_specification, "placement-group")? };
    let reply = json!({ "placementGroup": description(&group) });
    region.placement_groups.push(group);
    Ok(reply)
}

fn description(group: &PlacementGroup) -> Value {
    let tags = tagging::tag_set(&group.tags);
    json!({ "groupName": group.name, "strategy": group.strategy, "state": "available", "tagSet": tags })
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Delete {
    group_name: String,
}

pub(super) fn delete(region: &mut Region, Delete { group_name: name }: Delete) -> Result<Value> {
    select(&region.placement_groups, std::slice::from_ref(&name), |it| &it.name, UNKNOWN)?;
    let is_empty = region
        .groups()
        .flat_map(|group| &group.nodes)
        .all(|node| node.placement_group.as_ref() != Some(&name));
    ensure!(is_empty, "InvalidPlacementGroup.InUse", "The placement group '{name}' has instances");
    region.placement_groups.retain(|group| group.name != name);
    Ok(json!({ "return": true }))
}

#[derive(Deserialize)]
pub(super) struct Describe {
    #[serde(default, rename = "GroupName", alias = "CapacityReservationId")]
    keys: Vec<String>,
    #[serde(flatten)]
    listing: Listing,
}

pub(super) fn describe(region: &mut Region, request: Describe) -> Result<Value> {
    let groups = select(&region.placement_groups, &request.keys, |it| &it.name, UNKNOWN)?;
    let entries =
        groups.into_iter().map(|group| Entry::new(description(group), &[("group-name", &group.name)]));
    request.listing.reply(region, "placementGroupSet", 5..=1000, entries)
}

pub(super) fn describe_reservations(region: &mut Region, request: Describe) -> Result<Value> {
    let found =
        select(&region.reservations, &request.keys, |it| it.id, "InvalidCapacityReservationId.NotFound")?;
    let entries = found.into_iter().map(|it| {
        let description = json!({
            "capacityReservationId": it.id,
            "instanceType": it.instance_type,
            "availabilityZone": it.zone,
            "state": it.state,
            "reservationType": if it.is_block { "capacity-block" } else { "default" },
        });
        Entry::new(description, &[("instance-type", it.instance_type), ("state", it.state)])
    });
    request.listing.reply(region, "capacityReservationSet", 1..=1000, entries)
}
