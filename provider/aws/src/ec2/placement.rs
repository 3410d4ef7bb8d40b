//! Placement groups and Capacity Reservations.

use aws_sdk_ec2::{Client, types as ec2};
use eksnodes_model::cloud::Reservation;
use eksnodes_model::value::TextMap;

use super::tags_on_creation;
use crate::Aws;
use crate::error::{Result, found};

impl Aws {
    pub async fn placement_strategy(&self, name: &str) -> Result<Option<String>> {
        let send = |ec2: &Client| ec2.describe_placement_groups().group_names(name).send();
        let answer = found(self.ec2.call("ec2:DescribePlacementGroups", send).await)?;
        Ok(answer.and_then(|answer| Some(answer.placement_groups().first()?.strategy()?.to_string())))
    }

    /// A cluster placement group. The call takes no token, so one that exists is no error.
    pub async fn create_placement_group(&self, name: &str, tags: &TextMap) -> Result<()> {
        let send = |ec2: &Client| {
            ec2.create_placement_group()
                .group_name(name)
                .strategy(ec2::PlacementStrategy::Cluster)
                .tag_specifications(tags_on_creation(ec2::ResourceType::PlacementGroup, tags))
                .send()
        };
        match self.ec2.call("ec2:CreatePlacementGroup", send).await {
            Err(error) if error.is_duplicate() => Ok(()),
            other => other.map(drop),
        }
    }

    /// One that is already gone is no error.
    pub async fn delete_placement_group(&self, name: &str) -> Result<()> {
        let send = |ec2: &Client| ec2.delete_placement_group().group_name(name).send();
        found(self.ec2.call("ec2:DeletePlacementGroup", send).await).map(drop)
    }

    /// The reservation, and its state.
    pub async fn reservation(&self, id: &str) -> Result<Option<(Reservation, String)>> {
        let send = |ec2: &Client| ec2.describe_capacity_reservations().capacity_reservation_ids(id).send();
        let answer = found(self.ec2.call("ec2:DescribeCapacityReservations", send).await)?;
        Ok(answer.and_then(|answer| {
            let found = answer.capacity_reservations?.into_iter().next()?;
            let reservation = Reservation {
                instance_type: found.instance_type?,
                zone: found.availability_zone?,
                is_capacity_block: found.reservation_type
                    == Some(ec2::CapacityReservationType::CapacityBlock),
            };
            Some((reservation, found.state?.to_string()))
        }))
    }
}
