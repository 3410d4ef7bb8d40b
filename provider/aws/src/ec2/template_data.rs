//! A launch template version's contents, to EC2 and back.

use aws_sdk_ec2::types as ec2;
use eksnodes_model::TextMap;
use eksnodes_model::bootstrap::UserData;
use eksnodes_model::inputs::MetadataOptions;
use eksnodes_model::observed::TemplateVersion;
use eksnodes_model::template::{Disk, TemplateData};

use super::tag_list;
use crate::unless_empty;

pub(super) fn request(data: &TemplateData) -> ec2::RequestLaunchTemplateData {
    ec2::RequestLaunchTemplateData::builder()
        .set_image_id(data.image_id.clone())
        .set_instance_type(data.instance_type.as_deref().map(Into::into))
        .set_user_data(data.user_data.as_ref().map(UserData::to_base64))
        .set_tag_specifications(unless_empty(launch_tags(&data.instance_tags)))
        .set_key_name(data.key_name.clone())
        .set_block_device_mappings(unless_empty(data.disks.iter().map(mapping)))
        .set_metadata_options(data.metadata.as_ref().map(metadata))
        .set_security_group_ids(
            unless_empty(data.security_group_ids.clone()).filter(|_| data.efa_interfaces == 0),
        )
        .set_network_interfaces(unless_empty(
            (0..data.efa_interfaces).map(|card| efa(card, &data.security_group_ids)),
        ))
        .set_placement(
            data.placement_group
                .as_ref()
                .map(|name| ec2::LaunchTemplatePlacementRequest::builder().group_name(name).build()),
        )
        .set_capacity_reservation_specification(data.reservation_id.as_deref().map(reservation))
        .set_instance_market_options(data.capacity_block.then(|| {
            ec2::LaunchTemplateInstanceMarketOptionsRequest::builder()
                .market_type(ec2::MarketType::CapacityBlock)
                .build()
        }))
        .set_cpu_options(data.cpu_options.map(|cpu| {
            let options = ec2::LaunchTemplateCpuOptionsRequest::builder();
            options.set_core_count(cpu.core_count).set_threads_per_core(cpu.threads_per_core).build()
        }))
        .set_monitoring(
            data.detailed_monitoring
                .then(|| ec2::LaunchTemplatesMonitoringRequest::builder().enabled(true).build()),
        )
        .set_enclave_options(
            data.enclaves.then(|| ec2::LaunchTemplateEnclaveOptionsRequest::builder().enabled(true).build()),
        )
        .build()
}

/// Only the first card has a device 0, which is the node's primary interface.
fn efa(
    card: i32,
    security_groups: &[String],
) -> ec2::LaunchTemplateInstanceNetworkInterfaceSpecificationRequest {
    ec2::LaunchTemplateInstanceNetworkInterfaceSpecificationRequest::builder()
        .interface_type("efa")
        .network_card_index(card)
        .device_index(card.min(1))
        .set_groups(unless_empty(security_groups.iter().cloned()))
        .delete_on_termination(true)
        .build()
}

fn reservation(id: &str) -> ec2::LaunchTemplateCapacityReservationSpecificationRequest {
    let target = ec2::CapacityReservationTarget::builder().capacity_reservation_id(id).build();
    ec2::LaunchTemplateCapacityReservationSpecificationRequest::builder()
        .capacity_reservation_target(target)
        .build()
}

fn launch_tags(tags: &TextMap) -> impl Iterator<Item = ec2::LaunchTemplateTagSpecificationRequest> {
    let kinds = [ec2::ResourceType::Instance, ec2::ResourceType::Volume, ec2::ResourceType::NetworkInterface];
    kinds.into_iter().filter_map(|kind| {
        let tags = tag_list(tags)?;
        Some(
            ec2::LaunchTemplateTagSpecificationRequest::builder()
                .resource_type(kind)
                .set_tags(Some(tags))
                .build(),
        )
    })
}

fn mapping(disk: &Disk) -> ec2::LaunchTemplateBlockDeviceMappingRequest {
    let ebs = ec2::LaunchTemplateEbsBlockDeviceRequest::builder()
        .set_volume_size(disk.size)
        .set_volume_type(disk.volume.kind.map(|kind| kind.as_str().into()))
        .set_iops(disk.volume.iops)
        .set_throughput(disk.volume.throughput)
        .set_encrypted(disk.volume.encrypted)
        .set_kms_key_id(disk.volume.kms_key_id.clone())
        .delete_on_termination(true);
    ec2::LaunchTemplateBlockDeviceMappingRequest::builder().device_name(&disk.device).ebs(ebs.build()).build()
}

fn metadata(options: &MetadataOptions) -> ec2::LaunchTemplateInstanceMetadataOptionsRequest {
    ec2::LaunchTemplateInstanceMetadataOptionsRequest::builder()
        .set_http_tokens(options.http_tokens.map(|word| word.as_str().into()))
        .set_http_put_response_hop_limit(options.http_put_response_hop_limit)
        .set_http_endpoint(options.http_endpoint.map(|word| word.as_str().into()))
        .build()
}

/// Of the contents, only what ties a group to its template, or shapes its nodes' resources, is read back.
pub(super) fn version(version: ec2::LaunchTemplateVersion) -> Option<TemplateVersion> {
    let data =
        version.launch_template_data.unwrap_or_else(|| ec2::ResponseLaunchTemplateData::builder().build());
    Some(TemplateVersion {
        template_id: version.launch_template_id?,
        number: version.version_number?,
        description: version.version_description.unwrap_or_default(),
        refused_by_eks: refused_by_eks(&data),
        data: TemplateData {
            capacity_block: market(&data) == Some(&ec2::MarketType::CapacityBlock),
            disks: data.block_device_mappings().iter().filter_map(sized_disk).collect(),
            efa_interfaces: data
                .network_interfaces()
                .iter()
                .map(|interface| {
                    i32::from(interface.interface_type().is_some_and(|kind| kind.starts_with("efa")))
                })
                .sum(),
            placement_group: data.placement.and_then(|placement| placement.group_name),
            image_id: data.image_id,
            instance_type: data.instance_type.map(|name| name.as_str().into()),
            ..TemplateData::default()
        },
    })
}

fn sized_disk(mapping: &ec2::LaunchTemplateBlockDeviceMapping) -> Option<Disk> {
    Some(Disk {
        device: mapping.device_name()?.into(),
        size: mapping.ebs()?.volume_size(),
        volume: Default::default(),
    })
}

fn market(data: &ec2::ResponseLaunchTemplateData) -> Option<&ec2::MarketType> {
    data.instance_market_options()?.market_type()
}

fn refused_by_eks(data: &ec2::ResponseLaunchTemplateData) -> Vec<&'static str> {
    let interfaces = data.network_interfaces();
    let metadata_tags = data.metadata_options().and_then(|options| options.instance_metadata_tags());
    let settings = [
        ("IamInstanceProfile", data.iam_instance_profile().is_some()),
        ("a SubnetId", interfaces.iter().any(|interface| interface.subnet_id().is_some())),
        ("Spot InstanceMarketOptions", market(data) == Some(&ec2::MarketType::Spot)),
        (
            "HibernationOptions",
            data.hibernation_options().and_then(|options| options.configured()) == Some(true),
        ),
        ("InstanceInitiatedShutdownBehavior", data.instance_initiated_shutdown_behavior().is_some()),
        ("InstanceRequirements", data.instance_requirements().is_some()),
        (
            "InstanceMetadataTags",
            metadata_tags == Some(&ec2::LaunchTemplateInstanceMetadataTagsState::Enabled),
        ),
        ("an ImageId that points to SSM", data.image_id().is_some_and(|id| id.starts_with("resolve:ssm:"))),
        (
            "security groups on both the instance and an interface",
            !data.security_group_ids().is_empty()
                && interfaces.iter().any(|interface| !interface.groups().is_empty()),
        ),
    ];
    settings.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect()
}
