//! Deriving a version from an imported one or a base: a three-way merge, field by field.
//!
//! `found` is what the imported inputs come to, and `wanted` what today's do. Where the two agree,
//! the source has its way, be that silence or a setting that no input can express.

use aws_sdk_ec2::types as ec2;
use eksnodes_model::cloud::{Disk, Inheritance, TemplateData};
use eksnodes_model::inputs::{CpuOptions, MetadataOptions, Volume};
use eksnodes_model::value::TextMap;

use super::write;
use crate::ec2::{tag_list, tag_map};
use crate::unless_empty;

type Data = ec2::RequestLaunchTemplateData;
type Mapping = ec2::LaunchTemplateBlockDeviceMappingRequest;

/// Takes each of these fields of `$wanted` that differs from `$found`'s into `$source`.
macro_rules! follow {
    ($source:expr, $found:expr, $wanted:expr; $($field:ident),+) => {$(
        if $found.$field != $wanted.$field {
            $source.$field = $wanted.$field.clone();
        }
    )+};
}

/// [`follow!`] within an optional part, which is added only if something in it changes.
macro_rules! follow_within {
    ($source:expr, $found:expr, $wanted:expr; $part:ident: $kind:ident { $($field:ident),+ }) => {
        let blank = ec2::$kind::builder().build();
        let (found, wanted) = ($found.$part.as_ref().unwrap_or(&blank), $wanted.$part.as_ref().unwrap_or(&blank));
        let mut part = $source.$part.take().unwrap_or_else(|| blank.clone());
        follow!(part, found, wanted; $($field),+);
        $source.$part = (part != blank).then_some(part);
    };
}

pub(super) fn derive(mut source: Data, inheritance: &Inheritance, data: &TemplateData) -> Data {
    let Inheritance { source: _, as_found, keeps_user_data } = inheritance;
    let (found, wanted) = (write::request(as_found), write::request(data));
    // Most fields are merged in the form that EC2 takes. They are named here all the same, so that a
    // new one does not compile until somebody has come to give it a line below.
    let TemplateData {
        image_id: _,
        instance_type: _,
        key_name: _,
        disks: all_disks,
        metadata,
        disables_metadata_tags: _,
        security_group_ids,
        user_data: _,
        instance_tags,
        detailed_monitoring: _,
        cpu_options,
        enclaves: _,
        reservation_id: _,
        capacity_block: _,
        efa_cards,
        placement_group: _,
    } = data;
    let (None | Some(CpuOptions { core_count: _, threads_per_core: _ })) = cpu_options;
    let (None | Some(MetadataOptions { http_tokens: _, http_put_response_hop_limit: _, http_endpoint: _ })) =
        metadata;
    for Disk { device: _, size: _, volume } in all_disks {
        let Volume { kind: _, iops: _, throughput: _, encrypted: _, kms_key_id: _, snapshot_id: _ } = volume;
    }

    follow!(source, found, wanted; key_name, enclave_options, capacity_reservation_specification);
    follow_within!(source, found, wanted; monitoring: LaunchTemplatesMonitoringRequest { enabled });
    follow_within!(source, found, wanted; placement: LaunchTemplatePlacementRequest { group_name });
    follow_within!(source, found, wanted; cpu_options: LaunchTemplateCpuOptionsRequest { core_count, threads_per_core });
    follow_within!(source, found, wanted; metadata_options: LaunchTemplateInstanceMetadataOptionsRequest {
        http_endpoint, http_put_response_hop_limit, http_tokens, instance_metadata_tags
    });
    source.block_device_mappings = unless_empty(disks(&source, &found, &wanted));
    source.tag_specifications = unless_empty(launch_tags(&source, &as_found.instance_tags, instance_tags));
    if as_found.efa_cards != *efa_cards {
        (source.network_interfaces, source.security_group_ids) =
            (wanted.network_interfaces, wanted.security_group_ids);
    } else if as_found.security_group_ids != *security_group_ids {
        set_security_groups(&mut source, security_group_ids);
    }

    // These follow from the group, of which a replacement may have other ideas.
    (source.image_id, source.instance_type) = (wanted.image_id, wanted.instance_type);
    source.instance_market_options = wanted.instance_market_options;
    if !keeps_user_data {
        // Terraform writes an empty text for none.
        source.user_data = wanted.user_data.or(source.user_data.filter(String::is_empty));
    }
    source
}

fn disks(source: &Data, found: &Data, wanted: &Data) -> Vec<Mapping> {
    let on = |data: &Data, disk: &Mapping| {
        data.block_device_mappings().iter().find(|other| other.device_name == disk.device_name).cloned()
    };
    let kept =
        source.block_device_mappings().iter().filter_map(|disk| match (on(found, disk), on(wanted, disk)) {
            (Some(_), None) => None,
            (found, Some(wanted)) => Some(merged(disk.clone(), found, wanted)),
            (None, None) => Some(disk.clone()),
        });
    let is_new = |disk: &&Mapping| {
        let is_sized = disk.ebs().is_some_and(|ebs| ebs.volume_size.is_some());
        on(source, disk).is_none() && (is_sized || on(found, disk).as_ref() != Some(disk))
    };
    kept.chain(wanted.block_device_mappings().iter().filter(is_new).cloned()).collect()
}

fn merged(mut disk: Mapping, found: Option<Mapping>, wanted: Mapping) -> Mapping {
    let (Some(ebs), Some(wanted_ebs)) = (&mut disk.ebs, wanted.ebs()) else { return wanted };
    let mut found = found.and_then(|found| found.ebs).unwrap_or_else(|| {
        // The source has this disk, though no input described it: its type is not ours to default.
        let blank = ec2::LaunchTemplateEbsBlockDeviceRequest::builder();
        blank.set_volume_type(wanted_ebs.volume_type.clone().filter(|_| ebs.volume_type.is_some())).build()
    });
    // One type's speeds may be refused for another.
    if found.volume_type != wanted_ebs.volume_type {
        (found.iops, found.throughput) = (ebs.iops, ebs.throughput);
    }
    follow!(ebs, found, wanted_ebs; volume_size, volume_type, iops, throughput, encrypted, kms_key_id, snapshot_id);
    disk
}

/// A change reaches instances, volumes and interfaces alike. Other tags stay where they are.
fn launch_tags(
    source: &Data,
    found: &TextMap,
    wanted: &TextMap,
) -> Vec<ec2::LaunchTemplateTagSpecificationRequest> {
    let mut changed = wanted.clone();
    changed.retain(|key, value| found.get(key) != Some(value));
    let mut all = source.tag_specifications().to_vec();
    let new_kinds = write::launch_tags(&changed).filter(|new| {
        source.tag_specifications().iter().all(|known| known.resource_type != new.resource_type)
    });
    all.extend(new_kinds);
    for of_kind in all.iter_mut().filter(|_| found != wanted) {
        let mut tags = tag_map(of_kind.tags());
        tags.retain(|key, _| wanted.contains_key(key) || !found.contains_key(key));
        tags.extend(changed.clone());
        of_kind.tags = tag_list(&tags);
    }
    all.retain(|of_kind| !of_kind.tags().is_empty());
    all
}

/// EC2 takes them on the instance or on its interfaces, and never on both.
fn set_security_groups(data: &mut Data, groups: &[String]) {
    let groups = unless_empty(groups.iter().cloned());
    match data.network_interfaces.as_deref_mut() {
        Some(interfaces @ [_, ..]) => interfaces.iter_mut().for_each(|it| it.groups = groups.clone()),
        _ => data.security_group_ids = groups,
    }
}
