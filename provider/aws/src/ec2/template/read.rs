//! A launch template version as EC2 describes it, as far as inputs can shape it.

use aws_sdk_ec2::types as ec2;
use eksnodes_model::cloud::{Disk, EfaCard, TemplateData, TemplateVersion, UserData};
use eksnodes_model::inputs::{CpuOptions, HttpEndpoint, HttpTokens, MetadataOptions, Volume, VolumeType};

use crate::ec2::tag_map;

pub(super) fn version(version: ec2::LaunchTemplateVersion) -> Option<TemplateVersion> {
    let data =
        version.launch_template_data.unwrap_or_else(|| ec2::ResponseLaunchTemplateData::builder().build());
    Some(TemplateVersion {
        template_id: version.launch_template_id?,
        number: version.version_number?,
        description: version.version_description.unwrap_or_default(),
        refused_by_eks: refused_by_eks(&data),
        data: contents(&data),
    })
}

fn contents(data: &ec2::ResponseLaunchTemplateData) -> TemplateData {
    let interfaces = data.network_interfaces();
    let efa_card = |interface: &ec2::LaunchTemplateInstanceNetworkInterfaceSpecification| {
        let kind = interface.interface_type().filter(|kind| kind.starts_with("efa"))?;
        Some(EfaCard { index: interface.network_card_index().unwrap_or_default(), carries_ip: kind == "efa" })
    };
    let metadata_tags = data.metadata_options().and_then(|options| options.instance_metadata_tags());
    let groups = interfaces.first().map_or(data.security_group_ids(), |primary| primary.groups());
    let mut tags = data.tag_specifications().iter();
    let reserved = data.capacity_reservation_specification().and_then(|it| it.capacity_reservation_target());
    TemplateData {
        image_id: data.image_id.clone(),
        instance_type: data.instance_type().map(|name| name.as_str().into()),
        key_name: data.key_name.clone(),
        disks: data.block_device_mappings().iter().filter_map(disk).collect(),
        metadata: data.metadata_options().map(metadata),
        disables_metadata_tags: metadata_tags
            == Some(&ec2::LaunchTemplateInstanceMetadataTagsState::Disabled),
        security_group_ids: groups.into(),
        user_data: data.user_data().and_then(UserData::from_base64),
        instance_tags: tags
            .find(|it| it.resource_type() == Some(&ec2::ResourceType::Instance))
            .map(|it| tag_map(it.tags()))
            .unwrap_or_default(),
        detailed_monitoring: data.monitoring().and_then(|it| it.enabled) == Some(true),
        cpu_options: data
            .cpu_options()
            .map(|cpu| CpuOptions { core_count: cpu.core_count, threads_per_core: cpu.threads_per_core }),
        enclaves: data.enclave_options().and_then(|it| it.enabled) == Some(true),
        reservation_id: reserved.and_then(|target| target.capacity_reservation_id.clone()),
        capacity_block: market(data) == Some(&ec2::MarketType::CapacityBlock),
        efa_cards: interfaces.iter().filter_map(efa_card).collect(),
        placement_group: data.placement().and_then(|placement| placement.group_name.clone()),
    }
}

fn disk(mapping: &ec2::LaunchTemplateBlockDeviceMapping) -> Option<Disk> {
    let ebs = mapping.ebs()?;
    Some(Disk {
        device: mapping.device_name()?.into(),
        size: ebs.volume_size,
        volume: Volume {
            kind: ebs.volume_type().and_then(|word| VolumeType::from_word(word.as_str())),
            iops: ebs.iops,
            throughput: ebs.throughput,
            encrypted: ebs.encrypted,
            kms_key_id: ebs.kms_key_id.clone(),
            snapshot_id: ebs.snapshot_id.clone(),
        },
    })
}

fn metadata(options: &ec2::LaunchTemplateInstanceMetadataOptions) -> MetadataOptions {
    MetadataOptions {
        http_tokens: options.http_tokens().and_then(|word| HttpTokens::from_word(word.as_str())),
        http_put_response_hop_limit: options.http_put_response_hop_limit,
        http_endpoint: options.http_endpoint().and_then(|word| HttpEndpoint::from_word(word.as_str())),
    }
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
