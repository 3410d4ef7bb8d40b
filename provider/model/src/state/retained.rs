//! What a group keeps when the program does not say otherwise.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cloud::{Group, NamedImage, Observed, Size, Stamp, StockImage, TemplateRef};
use crate::eks::Minor;
use crate::eks::ami::{AmiType, Image, OperatingSystem};
use crate::eks::naming::GroupId;
use crate::state::{Adoption, SourceVersion};
use crate::value::Object;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Retained {
    pub cluster: String,
    pub name: String,
    pub subnets: BTreeSet<String>,
    pub instance_types: Vec<String>,
    pub type_in_template: bool,
    pub image: Image,
    /// The id of an [`Image::Pinned`].
    pub pinned_image: Option<String>,
    /// The system of an [`Image::Custom`], if we were told it.
    pub custom_os: Option<OperatingSystem>,
    pub version: Option<Minor>,
    pub release: Option<String>,
    pub size: Size,
    pub template: Option<TemplateInUse>,
    pub adoption: Option<Adoption>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateInUse {
    pub id: String,
    pub version: i64,
    /// We built it or adopted it. Otherwise it is the user's, and is only ever read.
    pub built: bool,
    /// Of the inputs behind the version, if we made it or adopted it.
    pub digest: Option<String>,
    /// Somebody deleted the template, so the nodes cannot be rolled.
    pub missing: bool,
}

impl Retained {
    pub fn id(&self) -> GroupId {
        GroupId::new(&self.cluster, &self.name)
    }

    pub fn os(&self) -> Option<OperatingSystem> {
        self.image.stock_type().map(AmiType::os).or(self.custom_os)
    }

    /// The values that outlast their inputs, under the names of those.
    pub fn as_inputs(&self) -> Object {
        let Size { min, max, desired } = self.size;
        let inputs = [
            ("scalingConfig", json!({"minSize": min, "maxSize": max, "desiredSize": desired})),
            ("operatingSystem", json!(self.os())),
            ("amiType", json!(self.image.stock_type())),
            ("instanceTypes", json!(self.instance_types)),
            ("instanceType", json!(self.instance_types.first())),
            ("subnetIds", json!(self.subnets)),
            ("version", json!(self.version)),
            ("releaseVersion", json!(self.release)),
        ];
        inputs.into_iter().map(|(input, value)| (input.into(), value)).collect()
    }

    /// The name of the group's image, if it is one that AWS takes back after about four months.
    pub fn withdrawable_image(&self) -> Option<String> {
        let ami_type = self.image.stock_type().filter(|it| it.os() == OperatingSystem::Windows)?;
        let (_, date) = self.release.as_ref()?.split_once('-')?;
        Some(format!("{}-{date}", ami_type.image_family(self.version?)))
    }

    pub fn built_template(&self) -> Option<&TemplateInUse> {
        self.template.as_ref().filter(|template| template.built)
    }

    /// The version that later ones are derived from, for a group that was imported or has replaced one.
    pub(crate) fn source(&self) -> Option<&SourceVersion> {
        self.adoption.as_ref()?.source.as_ref()
    }

    pub fn source_version(&self) -> Option<TemplateRef> {
        Some(TemplateRef { id: self.template.as_ref()?.id.clone(), version: self.source()?.version })
    }

    /// The adopted template that we did not make, and that other groups may use too.
    pub fn foreign_template(&self) -> Option<&TemplateInUse> {
        self.built_template().filter(|_| self.source().is_some_and(|source| source.is_foreign))
    }

    /// Notes that the image which the template names is one of EKS's.
    pub fn pin(&mut self, ami_type: AmiType, version: Minor, image: StockImage) {
        (self.image, self.version) = (Image::Pinned(ami_type), Some(version));
        (self.pinned_image, self.release) = (Some(image.id), Some(image.release));
    }

    /// Takes a pinned image for the user's own instead, and gives its id.
    pub(crate) fn unpin(&mut self) -> Option<String> {
        let Image::Pinned(ami_type) = self.image else { return None };
        (self.image, self.custom_os, self.release) = (Image::Custom, Some(ami_type.os()), None);
        self.pinned_image.take()
    }

    /// A template version never changes, so what is known of one outlives its deletion.
    pub(super) fn updated(&self, group: &Group, observed: &Observed, built: bool) -> Self {
        let in_use = observed.version_in_use.as_ref();
        let imported = self.source().filter(|source| {
            source.is_foreign && group.template.as_ref().is_some_and(|it| it.version == source.version)
        });
        let stamp =
            in_use.filter(|_| imported.is_none()).and_then(|version| Stamp::parse(&version.description));
        let template = group.template.as_ref().map(|reference| {
            let known = self.template.as_ref().filter(|known| known.version == reference.version);
            let digest = match (imported, in_use) {
                (Some(source), _) => source.digest.clone(),
                (None, Some(_)) => stamp.as_ref().map(|stamp| stamp.digest.clone()),
                (None, None) => known.and_then(|known| known.digest.clone()),
            };
            let missing = built && in_use.is_none() && observed.template.is_none();
            TemplateInUse { id: reference.id.clone(), version: reference.version, built, digest, missing }
        });
        let type_in_template = match in_use {
            Some(version) => version.data.instance_type.clone(),
            None => self.instance_types.first().filter(|_| self.type_in_template).cloned(),
        };
        let plain = Self {
            cluster: group.cluster.clone(),
            name: group.name.clone(),
            subnets: group.subnets.clone(),
            type_in_template: type_in_template.is_some(),
            instance_types: type_in_template
                .map_or_else(|| group.instance_types.clone(), |single| vec![single]),
            version: group.version.or(self.version.filter(|_| group.new_words.version.is_some())),
            size: observed.size().unwrap_or(group.size),
            template,
            adoption: self.adoption.clone(),
            ..Self::default()
        };
        let named_image = in_use.and_then(|version| version.data.image_id.clone());
        // A group's AMI type never changes, so a new word is another name for the one that it had.
        let renamed = self.image.stock_type().filter(|_| group.new_words.ami_type.is_some());
        if let (Some(ami_type), None) = (AmiType::from_word(&group.ami_type).or(renamed), &named_image) {
            return Self { image: Image::Managed(ami_type), release: group.release.clone(), ..plain };
        }
        match stamp.filter(|_| built).map(|stamp| stamp.image) {
            Some(Some(NamedImage::Stock { ami_type, version, release })) => Self {
                image: Image::Pinned(ami_type),
                pinned_image: named_image,
                version: Some(version),
                release: Some(release),
                ..plain
            },
            Some(Some(NamedImage::Custom(os))) => Self { custom_os: Some(os), ..plain },
            // Somebody else's version of our template says nothing of what the image is meant to be.
            None if matches!(self.image, Image::Pinned(_)) => Self {
                image: self.image,
                pinned_image: self.pinned_image.clone(),
                version: self.version,
                release: self.release.clone(),
                ..plain
            },
            _ => Self { custom_os: self.custom_os, ..plain },
        }
    }
}
