//! EC2: launch templates, placement, and descriptions of images, instance types and the network.

mod filter;
mod images;
mod instance_types;
mod instances;
mod network;
mod placement;
mod tagging;
mod template;
mod template_actions;
mod template_data;

use serde_json::Value;

pub(crate) use filter::{Filter, passes};
pub(crate) use network::{Network, Subnet};
pub use placement::PlacementGroup;
pub(crate) use placement::Reservation;
pub(crate) use template::Templates;
pub use template::{LaunchTemplate, TemplateVersion};
pub(crate) use template_data::{Ebs, Mapping, TemplateData};

use crate::error::{Result, ensure};
use crate::region::Region;
use crate::wire::Request;

pub(crate) fn answer(region: &mut Region, request: &Request) -> Result<Value> {
    ensure!(request.params["DryRun"] != true, "DryRunOperation", "The request was only a dry run");
    match request.action.as_str() {
        "CreateLaunchTemplate" => region.run(request, template_actions::create),
        "CreateLaunchTemplateVersion" => region.run(request, template_actions::create_version),
        "ModifyLaunchTemplate" => region.run(request, template_actions::modify),
        "DescribeLaunchTemplates" => region.run(request, template_actions::describe),
        "DescribeLaunchTemplateVersions" => region.run(request, template_actions::describe_versions),
        "DeleteLaunchTemplateVersions" => region.run(request, template_actions::delete_versions),
        "DeleteLaunchTemplate" => region.run(request, template_actions::delete),
        "CreateTags" => region.run(request, tagging::create),
        "DeleteTags" => region.run(request, tagging::delete),
        "DescribeInstanceTypes" => region.run(request, instance_types::describe),
        "DescribeInstanceTypeOfferings" => region.run(request, instance_types::describe_offerings),
        "CreatePlacementGroup" => region.run(request, placement::create),
        "DeletePlacementGroup" => region.run(request, placement::delete),
        "DescribePlacementGroups" => region.run(request, placement::describe),
        "DescribeCapacityReservations" => region.run(request, placement::describe_reservations),
        "DescribeImages" => region.run(request, images::describe),
        "DescribeSnapshots" => region.run(request, images::describe_snapshots),
        "DescribeSubnets" => region.run(request, network::describe_subnets),
        "DescribeRouteTables" => region.run(request, network::describe_route_tables),
        "DescribeVolumes" => region.run(request, instances::describe_volumes),
        "DescribeInstanceAttribute" => region.run(request, instances::describe_attribute),
        "DescribeVpcs" => region.run(request, network::describe_vpcs),
        "DescribeSecurityGroups" => region.run(request, network::describe_security_groups),
        _ => Err(request.unsupported()),
    }
}
