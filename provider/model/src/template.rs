//! The launch template that a group's inputs call for.

use crate::ami::{AmiType, Image, OperatingSystem};
use crate::bootstrap::UserData;
use crate::inputs::{CapacityType, CpuOptions, Inputs, MetadataOptions, Volume, VolumeType};
use crate::resolve::ImageDisks;
use crate::{Known, Minor, Subject, TextMap, effects};

/// The contents of one launch template version, as far as inputs can shape them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TemplateData {
    pub image_id: Option<String>,
    pub instance_type: Option<String>,
    pub key_name: Option<String>,
    /// Empty, and so not sent, unless the inputs define a disk size or an import found encryption.
    pub disks: Vec<Disk>,
    pub metadata: Option<MetadataOptions>,
    pub security_group_ids: Vec<String>,
    pub user_data: Option<UserData>,
    /// For instances, volumes and network interfaces alike.
    pub instance_tags: TextMap,
    pub detailed_monitoring: bool,
    pub cpu_options: Option<CpuOptions>,
    pub enclaves: bool,
    pub reservation_id: Option<String>,
    pub capacity_block: bool,
    /// One on each of the first network cards. They then hold the security groups.
    pub efa_interfaces: i32,
    pub placement_group: Option<String>,
}

/// A block device mapping.
#[derive(Clone, Debug, PartialEq)]
pub struct Disk {
    pub device: String,
    /// `None` keeps the size of the image's snapshot.
    pub size: Option<i32>,
    pub volume: Volume,
}

/// A version's description: which inputs it was made from.
///
/// Nodes roll when the digest differs, never because a later release renders other bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    pub digest: String,
    /// EKS reports a named image only as `CUSTOM`, so what it is must be written down here.
    pub image: Option<NamedImage>,
    /// Set if the version is derived from an imported one: the digest of its bootstrap inputs alone.
    pub bootstrap: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NamedImage {
    Stock { ami_type: AmiType, version: Minor, release: String },
    Custom(OperatingSystem),
}

impl Stamp {
    const PREFIX: &str = "eksnodes:v1:";
    const INHERITS: &str = " inherits:";

    pub(crate) fn of(subject: &Subject) -> Known<Self> {
        let image = match subject.image()? {
            Image::Managed(_) => None,
            Image::Pinned(ami_type) => Some(NamedImage::Stock {
                ami_type,
                version: subject.version()?,
                release: subject.pinned_image()?.release,
            }),
            Image::Custom => subject.custom_os()?.map(NamedImage::Custom),
        };
        let bootstrap = subject.source()?.map(|_| subject.bootstrap_digest()).transpose()?;
        Ok(Self { digest: effects::digest(subject)?, image, bootstrap })
    }

    pub fn parse(description: &str) -> Option<Self> {
        let text = description.strip_prefix(Self::PREFIX)?;
        let (text, bootstrap) =
            text.split_once(Self::INHERITS).map_or((text, None), |(text, tail)| (text, Some(tail.into())));
        let words: Vec<&str> = text.split(' ').collect();
        let image = match words[1..] {
            [] => None,
            [os] => Some(NamedImage::Custom(OperatingSystem::from_word(os)?)),
            [ami_type, version, release] => Some(NamedImage::Stock {
                ami_type: AmiType::from_word(ami_type)?,
                version: Minor::parse(version)?,
                release: release.into(),
            }),
            _ => return None,
        };
        Some(Self { digest: words[0].into(), image, bootstrap })
    }
}

impl std::fmt::Display for Stamp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", Self::PREFIX, self.digest)?;
        match &self.image {
            Some(NamedImage::Stock { ami_type, version, release }) => {
                write!(f, " {ami_type} {version} {release}")?
            }
            Some(NamedImage::Custom(os)) => write!(f, " {os}")?,
            None => {}
        }
        self.bootstrap.iter().try_for_each(|digest| write!(f, "{}{digest}", Self::INHERITS))
    }
}

impl TemplateData {
    pub(crate) fn render(subject: &Subject, inputs: &Inputs) -> Known<Self> {
        let image_id = match subject.image()? {
            Image::Pinned(_) => Some(subject.pinned_image()?.id),
            Image::Managed(_) | Image::Custom => inputs.ami_id.clone(),
        };
        let instance_type = subject.instance_types()?.into_iter().next();
        Ok(Self {
            image_id,
            instance_type: if subject.type_in_template()? { instance_type } else { None },
            key_name: inputs.remote_access.as_ref().and_then(|access| access.ec2_ssh_key.clone()),
            disks: disks(inputs, &subject.image_disks()?),
            // What EKS does with a template that is silent on the hop limit is not documented.
            metadata: Some(subject.metadata_options()?),
            security_group_ids: security_groups(subject, inputs)?,
            user_data: subject.user_data(subject.cluster()?)?,
            instance_tags: inputs.instance_tags.clone().unwrap_or_default(),
            detailed_monitoring: inputs.detailed_monitoring == Some(true),
            cpu_options: subject.cpu_options()?,
            enclaves: inputs.enable_enclaves == Some(true),
            reservation_id: inputs.capacity_reservation_id.clone(),
            capacity_block: subject.capacity_type()? == CapacityType::CapacityBlock,
            efa_interfaces: subject.efa_interfaces()?,
            placement_group: inputs.placement_group_name.clone(),
        })
    }
}

fn disks(inputs: &Inputs, image: &ImageDisks) -> Vec<Disk> {
    let main = inputs.volume.clone().unwrap_or_default();
    let disk = |device: &str, size: Option<i32>, own: Volume| Disk {
        device: device.into(),
        size,
        volume: Volume {
            // EKS has been seen to refuse a size that comes without a type.
            kind: own.kind.or(Some(VolumeType::Gp3)),
            encrypted: (own.is_encrypted() || main.is_encrypted()).then_some(true),
            kms_key_id: own.kms_key_id.or_else(|| main.kms_key_id.clone()),
            ..own
        },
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
fn security_groups(subject: &Subject, inputs: &Inputs) -> Known<Vec<String>> {
    let mut groups = inputs.security_group_ids.clone().unwrap_or_default();
    if (!groups.is_empty() || subject.has_efa()?) && inputs.attach_cluster_security_group != Some(false) {
        groups.extend(subject.cluster()?.security_group.clone());
    }
    Ok(groups.into_iter().collect())
}
