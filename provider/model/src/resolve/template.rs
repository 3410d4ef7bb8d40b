//! The launch template that a group's inputs call for.

use crate::cloud::{Disk, NamedImage, Stamp, TemplateData};
use crate::eks::ami::Image;
use crate::inputs::{CapacityType, Inputs, Volume, VolumeType};
use crate::resolve::{ImageDisks, Resolver, effects};
use crate::value::Known;

impl Stamp {
    pub(crate) fn of(resolver: &Resolver) -> Known<Self> {
        let image = match resolver.image()? {
            Image::Managed(_) => None,
            Image::Pinned(ami_type) => Some(NamedImage::Stock {
                ami_type,
                version: resolver.version()?,
                release: resolver.pinned_image()?.release,
            }),
            Image::Custom => resolver.custom_os()?.map(NamedImage::Custom),
        };
        let bootstrap = resolver.source()?.map(|_| resolver.bootstrap_digest()).transpose()?;
        Ok(Self { digest: effects::digest(resolver)?, image, bootstrap })
    }
}

impl TemplateData {
    pub(crate) fn render(resolver: &Resolver, inputs: &Inputs) -> Known<Self> {
        let image_id = match resolver.image()? {
            Image::Pinned(_) => Some(resolver.pinned_image()?.id),
            Image::Managed(_) | Image::Custom => inputs.ami_id.clone(),
        };
        let instance_type = resolver.instance_types()?.into_iter().next();
        let own = Self {
            image_id,
            instance_type: if resolver.type_in_template()? { instance_type } else { None },
            key_name: inputs.remote_access.as_ref().and_then(|access| access.ec2_ssh_key.clone()),
            disks: disks(inputs, &resolver.image_disks()?),
            // What EKS does with a template that is silent on the hop limit is not documented.
            metadata: Some(resolver.metadata_options()?),
            disables_metadata_tags: true,
            security_group_ids: security_groups(resolver, inputs)?,
            user_data: resolver.user_data(resolver.cluster()?)?,
            instance_tags: inputs.instance_tags.clone().unwrap_or_default(),
            detailed_monitoring: inputs.detailed_monitoring == Some(true),
            cpu_options: resolver.cpu_options()?,
            enclaves: inputs.enable_enclaves == Some(true),
            reservation_id: inputs.capacity_reservation_id.clone(),
            capacity_block: resolver.capacity_type()? == CapacityType::CapacityBlock,
            efa_cards: resolver.efa_cards()?,
            placement_group: inputs.placement_group_name.clone(),
        };
        match resolver.base_data()? {
            Some(base) => own.laid_over(base, inputs, resolver),
            None => Ok(own),
        }
    }
}

fn disks(inputs: &Inputs, image: &ImageDisks) -> Vec<Disk> {
    let main = inputs.volume.clone().unwrap_or_default();
    let disk = |device: &str, size: Option<i32>, own: Volume| {
        let encrypted = (own.is_encrypted() || main.is_encrypted()).then_some(true);
        let Volume { kind, iops, throughput, encrypted: _, kms_key_id, snapshot_id } = own;
        Disk {
            device: device.into(),
            size,
            volume: Volume {
                // EKS has been seen to refuse a size that comes without a type.
                kind: kind.or(Some(VolumeType::Gp3)),
                iops,
                throughput,
                encrypted,
                kms_key_id: kms_key_id.or_else(|| main.kms_key_id.clone()),
                snapshot_id,
            },
        }
    };

    let mut disks = Vec::new();
    // Only an import leaves a group with encryption and no size, and the one must outlast the other.
    if inputs.disk_size.is_some() || main.is_encrypted() {
        disks.push(disk(&image.for_pods, inputs.disk_size, main.clone()));
        let others = image.all.iter().filter(|device| main.is_encrypted() && **device != image.for_pods);
        disks.extend(others.map(|device| disk(device, None, Volume::default())));
    }
    for extra in inputs.extra_volumes.iter().flatten() {
        disks.push(disk(&extra.device_name, Some(extra.size), extra.volume()));
    }
    disks.sort_by(|a, b| a.device.cmp(&b.device));
    disks
}

/// Once a template names any security group, EKS no longer adds the cluster's. An interface that
/// names none would get the VPC's default group.
fn security_groups(resolver: &Resolver, inputs: &Inputs) -> Known<Vec<String>> {
    let mut groups = inputs.security_group_ids.clone().unwrap_or_default();
    if (!groups.is_empty() || resolver.has_efa()?) && inputs.attach_cluster_security_group != Some(false) {
        groups.extend(resolver.cluster()?.security_group.clone());
    }
    Ok(groups.into_iter().collect())
}
