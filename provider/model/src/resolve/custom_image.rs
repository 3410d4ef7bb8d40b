//! An image of the user's own, and the disks of whichever image a group runs.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::cloud::MachineImage;
use crate::eks::ami::{Architecture, OperatingSystem};
use crate::inputs::hidden;
use crate::resolve::{Prior, Resolver};
use crate::user_data::Flavour;
use crate::value::{Known, Unknown, json};

/// What Check found out about `amiId`. An image never changes, so this is kept with the inputs,
/// and outlives the image's deregistration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CustomImage {
    /// `None` where the image does not say.
    pub os: Option<OperatingSystem>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_ubuntu: bool,
    pub architecture: Option<Architecture>,
    pub root_device: String,
    /// GiB by device.
    pub disks: std::collections::BTreeMap<String, i32>,
}

impl CustomImage {
    /// The value of [`hidden::IMAGE`].
    pub fn summarise(image: &MachineImage) -> Json {
        let name = image.name.to_lowercase();
        let known_names = [
            ("amazon-eks-node-al2023-", OperatingSystem::AL2023),
            ("amazon-eks-node-1.", OperatingSystem::AL2),
            ("amazon-eks-gpu-node-", OperatingSystem::AL2),
            ("amazon-eks-arm64-node-", OperatingSystem::AL2),
            ("bottlerocket-aws-k8s-", OperatingSystem::Bottlerocket),
        ];
        let by_name = known_names.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, os)| os);
        json::to_json(&Self {
            os: image.is_windows.then_some(OperatingSystem::Windows).or(by_name),
            is_ubuntu: name.starts_with("ubuntu-eks"),
            architecture: image.architecture,
            root_device: image.root_device.clone(),
            disks: image.disks.clone(),
        })
    }
}

/// The volumes that an image brings with it.
pub(crate) struct ImageDisks {
    pub root: String,
    /// The device that holds container images and pods' ephemeral storage.
    pub for_pods: String,
    /// The size of that one in GiB. No volume can be smaller than its snapshot.
    pub size: i32,
    pub all: Vec<String>,
}

impl Resolver<'_> {
    pub(crate) fn custom_image(&self) -> Known<Option<CustomImage>> {
        match self.draft.get::<String>("amiId")? {
            Some(_) => self.required(hidden::IMAGE).map(Some),
            None => Ok(None),
        }
    }

    pub(crate) fn flavour(&self) -> Known<Flavour> {
        Ok(match self.custom_image()? {
            None => Flavour::Stock,
            Some(image) if image.is_ubuntu => Flavour::Ubuntu,
            Some(_) => Flavour::Custom,
        })
    }

    /// The image that a roll or a replacement would start nodes from, and that so must still exist.
    pub fn image_to_launch(&self) -> Option<String> {
        let id = self.draft.known_part("amiId")?;
        (matches!(self.prior, Prior::Replacing(_)) || self.needs_new_version()).then_some(id)
    }

    /// For `amiId`: the system that was named, that the image shows, or that the group has kept.
    /// None is assumed, since user data for the wrong one gives nodes that never join.
    pub(crate) fn custom_os(&self) -> Known<Option<OperatingSystem>> {
        if let Some(given) = self.draft.get("operatingSystem")? {
            return Ok(Some(given));
        }
        match self.custom_image()?.ok_or(Unknown)?.os {
            Some(shown) => Ok(Some(shown)),
            None => Ok(self.retained()?.and_then(|retained| retained.custom_os)),
        }
    }

    pub(crate) fn image_disks(&self) -> Known<ImageDisks> {
        let Some(image) = self.custom_image()? else {
            let os = self.os()?;
            let (root, for_pods) = (os.root_device().to_owned(), os.pod_device().to_owned());
            return Ok(ImageDisks {
                all: vec![root.clone(), for_pods.clone()],
                root,
                for_pods,
                size: os.stock_disk_size(),
            });
        };
        let for_pods = match self.custom_os()? {
            Some(os @ OperatingSystem::Bottlerocket) => os.pod_device().into(),
            _ => image.root_device.clone(),
        };
        let size = image.disks.get(&for_pods).copied().unwrap_or_default();
        Ok(ImageDisks { root: image.root_device, for_pods, size, all: image.disks.into_keys().collect() })
    }
}
