//! A launch template version's contents, as EC2 takes them.

use aws_sdk_ec2::types as ec2;
use eksnodes_model::cloud::{Disk, EfaCard, TemplateData, UserData};
use eksnodes_model::inputs::{CpuOptions, MetadataOptions, Volume};
use eksnodes_model::value::TextMap;

use crate::ec2::tag_list;
use crate::unless_empty;

pub(super) fn request(data: &TemplateData) -> ec2::RequestLaunchTemplateData {
    let TemplateData {
        image_id,
        instance_type,
        key_name,
        disks,
        metadata,
        disables_metadata_tags,
        security_group_ids,
        user_data,
        instance_tags,
        detailed_monitoring,
        cpu_options,
        enclaves,
        reservation_id,
        capacity_block,
        efa_cards,
        placement_group,
    } = data;
    ec2::RequestLaunchTemplateData::builder()
        .set_image_id(image_id.clone())
        .set_instance_type(instance_type.as_deref().map(Into::into))
        .set_user_data(user_data.as_ref().map(UserData::to_base64))
        .set_tag_specifications(unless_empty(launch_tags(instance_tags)))
        .set_key_name(key_name.clone())
        .set_block_device_mappings(unless_empty(disks.iter().map(mapping)))
        .set_metadata_options(
            metadata.as_ref().map(|options| metadata_options(options, *disables_metadata_tags)),
        )
        .set_security_group_ids(unless_empty(security_group_ids.clone()).filter(|_| efa_cards.is_empty()))
        .set_network_interfaces(unless_empty(interfaces(efa_cards, security_group_ids)))
        .set_placement(
            placement_group
                .as_ref()
                .map(|name| ec2::LaunchTemplatePlacementRequest::builder().group_name(name).build()),
        )
        .set_capacity_reservation_specification(reservation_id.as_deref().map(reservation))
        .set_instance_market_options(capacity_block.then(|| {
            ec2::LaunchTemplateInstanceMarketOptionsRequest::builder()
                .market_type(ec2::MarketType::CapacityBlock)
                .build()
        }))
        .set_cpu_options(cpu_options.map(|CpuOptions { core_count, threads_per_core }| {
            let options = ec2::LaunchTemplateCpuOptionsRequest::builder();
            options.set_core_count(core_count).set_threads_per_core(threads_per_core).build()
        }))
        .set_monitoring(
            detailed_monitoring
                .then(|| ec2::LaunchTemplatesMonitoringRequest::builder().enabled(true).build()),
        )
        .set_enclave_options(
            enclaves.then(|| ec2::LaunchTemplateEnclaveOptionsRequest::builder().enabled(true).build()),
        )
        .build()
}

/// Device 0 of the first card is the node's primary interface, which must carry IP traffic.
fn interfaces(
    cards: &[EfaCard],
    security_groups: &[String],
) -> Vec<ec2::LaunchTemplateInstanceNetworkInterfaceSpecificationRequest> {
    const PRIMARY: EfaCard = EfaCard { index: 0, carries_ip: true };
    let interface = |kind: &str, card, device| {
        ec2::LaunchTemplateInstanceNetworkInterfaceSpecificationRequest::builder()
            .interface_type(kind)
            .network_card_index(card)
            .device_index(device)
            .set_groups(unless_empty(security_groups.iter().cloned()))
            .delete_on_termination(true)
            .build()
    };
    let plain = (!cards.is_empty() && !cards.contains(&PRIMARY)).then(|| interface("interface", 0, 0));
    let adapter = |card: &EfaCard| {
        interface(if card.carries_ip { "efa" } else { "efa-only" }, card.index, (*card != PRIMARY).into())
    };
    plain.into_iter().chain(cards.iter().map(adapter)).collect()
}

fn reservation(id: &str) -> ec2::LaunchTemplateCapacityReservationSpecificationRequest {
    let target = ec2::CapacityReservationTarget::builder().capacity_reservation_id(id).build();
    ec2::LaunchTemplateCapacityReservationSpecificationRequest::builder()
        .capacity_reservation_target(target)
        .build()
}

pub(super) fn launch_tags(
    tags: &TextMap,
) -> impl Iterator<Item = ec2::LaunchTemplateTagSpecificationRequest> {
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
    let Disk { device, size, volume: Volume { kind, iops, throughput, encrypted, kms_key_id, snapshot_id } } =
        disk;
    let ebs = ec2::LaunchTemplateEbsBlockDeviceRequest::builder()
        .set_volume_size(*size)
        .set_volume_type(kind.map(|kind| kind.as_str().into()))
        .set_iops(*iops)
        .set_throughput(*throughput)
        .set_encrypted(*encrypted)
        .set_kms_key_id(kms_key_id.clone())
        .set_snapshot_id(snapshot_id.clone())
        .delete_on_termination(true);
    ec2::LaunchTemplateBlockDeviceMappingRequest::builder().device_name(device).ebs(ebs.build()).build()
}

fn metadata_options(
    options: &MetadataOptions,
    disables_tags: bool,
) -> ec2::LaunchTemplateInstanceMetadataOptionsRequest {
    let MetadataOptions { http_tokens, http_put_response_hop_limit, http_endpoint } = *options;
    ec2::LaunchTemplateInstanceMetadataOptionsRequest::builder()
        .set_http_tokens(http_tokens.map(|word| word.as_str().into()))
        .set_instance_metadata_tags(
            disables_tags.then_some(ec2::LaunchTemplateInstanceMetadataTagsState::Disabled),
        )
        .set_http_put_response_hop_limit(http_put_response_hop_limit)
        .set_http_endpoint(http_endpoint.map(|word| word.as_str().into()))
        .build()
}
