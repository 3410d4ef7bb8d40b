//! Images, snapshots and the network.

use std::collections::BTreeMap;

use aws_sdk_ec2::{Client, types as ec2};
use eksnodes_model::cloud::{Egress, MachineImage, Routes, Subnet, Zone};
use eksnodes_model::eks::ami::Architecture;
use eksnodes_model::inputs::VolumeType;

use super::filter;
use crate::Aws;
use crate::error::{Result, found};

impl Aws {
    pub async fn image(&self, id: &str) -> Result<Option<MachineImage>> {
        let send = |ec2: &Client| ec2.describe_images().image_ids(id).send();
        let answer = found(self.ec2.call("ec2:DescribeImages", send).await)?;
        Ok(answer.as_ref().and_then(|answer| answer.images().first()).map(image))
    }

    /// Whether AWS has a public image of this name.
    pub async fn publishes_image(&self, name: &str) -> Result<bool> {
        let send = |ec2: &Client| {
            ec2.describe_images()
                .owners("amazon")
                .filters(filter("name", &[name.into()]))
                .include_deprecated(true)
                .send()
        };
        let answer = self.ec2.call("ec2:DescribeImages", send).await?;
        Ok(!answer.images().is_empty())
    }

    pub async fn routes(&self, vpc: &str) -> Result<Routes> {
        let list = |ec2: &Client| {
            ec2.describe_route_tables()
                .filters(filter("vpc-id", &[vpc.into()]))
                .into_paginator()
                .items()
                .send()
                .try_collect()
        };
        let mut routes = Routes::default();
        for table in self.ec2.call("ec2:DescribeRouteTables", list).await? {
            for association in table.associations() {
                if association.main() == Some(true) {
                    routes.main = Some(egress(&table));
                }
                routes.by_subnet.extend(association.subnet_id().map(|id| (id.into(), egress(&table))));
            }
        }
        Ok(routes)
    }

    /// Those of the subnets that exist.
    pub async fn subnets(&self, ids: &[String]) -> Result<BTreeMap<String, Subnet>> {
        let list = |ec2: &Client| {
            ec2.describe_subnets()
                .filters(filter("subnet-id", ids))
                .into_paginator()
                .items()
                .send()
                .try_collect()
        };
        let located = |subnet: ec2::Subnet| {
            let zone = Zone { name: subnet.availability_zone?, id: subnet.availability_zone_id };
            Some((subnet.subnet_id?, Subnet { zone, free_addresses: subnet.available_ip_address_count }))
        };
        Ok(self.ec2.call("ec2:DescribeSubnets", list).await?.into_iter().filter_map(located).collect())
    }

    /// Those of the security groups that exist.
    pub async fn security_groups(&self, ids: &[String]) -> Result<BTreeMap<String, ()>> {
        let list = |ec2: &Client| {
            ec2.describe_security_groups()
                .filters(filter("group-id", ids))
                .into_paginator()
                .items()
                .send()
                .try_collect()
        };
        let found = self.ec2.call("ec2:DescribeSecurityGroups", list).await?;
        Ok(found.into_iter().filter_map(|group| Some((group.group_id?, ()))).collect())
    }

    /// The size in GiB of those of the snapshots that the account can use.
    pub async fn snapshots(&self, ids: &[String]) -> Result<BTreeMap<String, i32>> {
        let list = |ec2: &Client| {
            ec2.describe_snapshots()
                .filters(filter("snapshot-id", ids))
                .into_paginator()
                .items()
                .send()
                .try_collect()
        };
        let found = self.ec2.call("ec2:DescribeSnapshots", list).await?;
        Ok(found.into_iter().filter_map(|snapshot| snapshot.snapshot_id.zip(snapshot.volume_size)).collect())
    }

    /// The VPC's IPv4 and IPv6 ranges.
    pub async fn vpc_cidrs(&self, id: &str) -> Result<Vec<String>> {
        let answer = self.ec2.call("ec2:DescribeVpcs", |ec2| ec2.describe_vpcs().vpc_ids(id).send()).await?;
        let ranges = answer.vpcs().iter().flat_map(|vpc| {
            let v4 = vpc.cidr_block_association_set().iter().filter_map(|block| block.cidr_block());
            let v6 = vpc.ipv6_cidr_block_association_set().iter().filter_map(|block| block.ipv6_cidr_block());
            vpc.cidr_block().into_iter().chain(v4).chain(v6)
        });
        Ok(ranges.map(String::from).collect())
    }
}

fn egress(table: &ec2::RouteTable) -> Egress {
    let is_default = |route: &&ec2::Route| {
        route.destination_cidr_block() == Some("0.0.0.0/0")
            && route.state() != Some(&ec2::RouteState::Blackhole)
    };
    match table.routes().iter().find(is_default).map(ec2::Route::gateway_id) {
        Some(Some(gateway)) if gateway.starts_with("igw-") => Egress::Public,
        Some(_) => Egress::Private,
        None => Egress::Unrouted,
    }
}

fn image(image: &ec2::Image) -> MachineImage {
    let disk = |mapping: &ec2::BlockDeviceMapping| {
        Some((mapping.device_name()?.into(), mapping.ebs()?.volume_size()?))
    };
    let disk_type = |mapping: &ec2::BlockDeviceMapping| {
        Some((mapping.device_name()?.into(), VolumeType::from_word(mapping.ebs()?.volume_type()?.as_str())?))
    };
    MachineImage {
        name: image.name().unwrap_or_default().into(),
        description: image.description().unwrap_or_default().into(),
        // EC2 sends the word in another case than its own model has.
        is_windows: image
            .platform()
            .is_some_and(|platform| platform.as_str().eq_ignore_ascii_case("windows")),
        architecture: image.architecture().and_then(|word| Architecture::from_word(word.as_str())),
        root_device: image.root_device_name().unwrap_or_default().into(),
        disks: image.block_device_mappings().iter().filter_map(disk).collect(),
        disk_types: image.block_device_mappings().iter().filter_map(disk_type).collect(),
    }
}
