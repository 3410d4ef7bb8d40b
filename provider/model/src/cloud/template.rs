//! What a launch template version holds, and the description that says which inputs it was made from.

use crate::cloud::{EfaCard, UserData};
use crate::eks::Minor;
use crate::eks::ami::{AmiType, OperatingSystem};
use crate::inputs::{CpuOptions, MetadataOptions, Volume};
use crate::value::TextMap;

/// The contents of one launch template version, as far as inputs can shape them.
///
/// Code that renders, writes, merges or reads it names every field, with no `..`, here and in its
/// parts. The compiler then points at each place that a new field must reach.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TemplateData {
    pub image_id: Option<String>,
    pub instance_type: Option<String>,
    pub key_name: Option<String>,
    /// Empty, and so not sent, unless the inputs or the base define a disk size, or an import found encryption.
    pub disks: Vec<Disk>,
    pub metadata: Option<MetadataOptions>,
    /// An account can turn them on by default, and no instance then launches with EKS's tags.
    pub disables_metadata_tags: bool,
    pub security_group_ids: Vec<String>,
    pub user_data: Option<UserData>,
    /// For instances, volumes and network interfaces alike.
    pub instance_tags: TextMap,
    pub detailed_monitoring: bool,
    pub cpu_options: Option<CpuOptions>,
    pub enclaves: bool,
    pub reservation_id: Option<String>,
    pub capacity_block: bool,
    /// Each gets an adapter. The interfaces then hold the security groups.
    pub efa_cards: Vec<EfaCard>,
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
