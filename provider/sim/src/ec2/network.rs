//! The VPC with its subnets and security groups. They can be read but not changed.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::filter::{Entry, Listing, select};
use crate::error::Result;
use crate::region::Region;
use crate::seed;

#[derive(Default)]
pub(crate) struct Network {
    vpcs: Vec<&'static str>,
    pub subnets: Vec<Subnet>,
    pub security_groups: Vec<&'static str>,
    /// For the subnets that do not use the main route table, which leads to a NAT gateway.
    pub default_routes: BTreeMap<&'static str, Option<&'static str>>,
    /// For the subnets that are not empty.
    pub free_addresses: BTreeMap<&'static str, u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Subnet {
    pub id: &'static str,
    pub zone: &'static str,
    pub zone_id: &'static str,
    /// Its addresses are the 8,192 from `10.0.{third_octet}.0`.
    pub third_octet: usize,
}

impl Network {
    pub fn seeded() -> Self {
        let subnet = |n: usize| Subnet {
            id: seed::SUBNETS[n],
            zone: seed::ZONES[n],
            zone_id: seed::ZONE_IDS[n],
            third_octet: 32 * n,
        };
        Self {
            vpcs: vec![seed::VPC],
            default_routes: BTreeMap::new(),
            free_addresses: BTreeMap::new(),
            subnets: (0..seed::SUBNETS.len()).map(subnet).collect(),
            security_groups: [seed::CLUSTER_SECURITY_GROUP]
                .into_iter()
                .chain(seed::SECURITY_GROUPS)
                .collect(),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Describe {
    #[serde(default, rename = "VpcId", alias = "SubnetId", alias = "GroupId")]
    ids: Vec<String>,
    #[serde(flatten)]
    listing: Listing,
}

pub(super) fn describe_vpcs(region: &mut Region, request: Describe) -> Result<Value> {
    let vpcs = select(&region.network.vpcs, &request.ids, |id| id, "InvalidVpcID.NotFound")?;
    let entries = vpcs.into_iter().map(|id| {
        let association = json!({ "cidrBlock": seed::VPC_CIDR, "cidrBlockState": { "state": "associated" } });
        let description = json!({
            "vpcId": id,
            "ownerId": region.account,
            "state": "available",
            "isDefault": false,
            "cidrBlock": seed::VPC_CIDR,
            "cidrBlockAssociationSet": [association],
        });
        Entry::new(description, &[("vpc-id", id)])
    });
    request.listing.reply(region, "vpcSet", 5..=1000, entries)
}

pub(super) fn describe_subnets(region: &mut Region, request: Describe) -> Result<Value> {
    let subnets = select(&region.network.subnets, &request.ids, |it| it.id, "InvalidSubnetID.NotFound")?;
    let entries = subnets.into_iter().map(|subnet| {
        let description = json!({
            "subnetId": subnet.id,
            "vpcId": seed::VPC,
            "ownerId": region.account,
            "state": "available",
            "availabilityZone": subnet.zone,
            "availabilityZoneId": subnet.zone_id,
            "cidrBlock": format!("10.0.{}.0/19", subnet.third_octet),
            "availableIpAddressCount": region.network.free_addresses.get(subnet.id).unwrap_or(&8187),
            "mapPublicIpOnLaunch": false,
        });
        let attributes = [
            ("subnet-id", subnet.id),
            ("vpc-id", seed::VPC),
            ("availability-zone", subnet.zone),
            ("availability-zone-id", subnet.zone_id),
        ];
        Entry::new(description, &attributes)
    });
    request.listing.reply(region, "subnetSet", 5..=1000, entries)
}

pub(super) fn describe_security_groups(region: &mut Region, request: Describe) -> Result<Value> {
    let groups = select(&region.network.security_groups, &request.ids, |id| id, "InvalidGroup.NotFound")?;
    let entries = groups.into_iter().map(|id| {
        let name =
            if *id == seed::CLUSTER_SECURITY_GROUP { "eks-cluster-sg" } else { &id.replace("sg", "extra") };
        let description =
            json!({ "groupId": id, "groupName": name, "vpcId": seed::VPC, "ownerId": region.account });
        Entry::new(description, &[("group-id", id), ("group-name", name), ("vpc-id", seed::VPC)])
    });
    request.listing.reply(region, "securityGroupInfo", 5..=1000, entries)
}

pub(super) fn describe_route_tables(region: &mut Region, listing: Listing) -> Result<Value> {
    let table = |association: Value, target: Option<&str>| {
        let field = |target: &str| if target.starts_with("nat-") { "natGatewayId" } else { "gatewayId" };
        let routes = [(seed::VPC_CIDR, Some("local")), ("0.0.0.0/0", target)].into_iter().filter_map(
            |(range, target)| {
                Some(json!({ "destinationCidrBlock": range, field(target?): target, "state": "active" }))
            },
        );
        let description = json!({ "associationSet": [association], "routeSet": Vec::from_iter(routes) });
        Entry::new(description, &[("vpc-id", seed::VPC)])
    };
    let Network { vpcs, default_routes, .. } = &region.network;
    let main = vpcs.iter().map(|_| table(json!({ "main": true }), Some("nat-0a1b2c3d4e5f60001")));
    let own =
        default_routes.iter().map(|(id, target)| table(json!({ "main": false, "subnetId": id }), *target));
    listing.reply(region, "routeTableSet", 5..=100, main.chain(own))
}
