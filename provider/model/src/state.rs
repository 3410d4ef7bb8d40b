//! What the stack's state remembers of a group between runs.
//!
//! Every field may be missing when it is read back, and fields from later releases are ignored.
//! [`FORMAT`] goes up only when that is not enough.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::adoption::{Adoption, Source};
use crate::ami::{AmiType, Image, OperatingSystem};
use crate::autoscaler::template_labels;
use crate::facts::StockImage;
use crate::inputs::Taint;
use crate::naming::GroupId;
use crate::observed::{Group, HealthIssue, Observed, Status, TemplateRef};
use crate::size::Size;
use crate::template::{NamedImage, Stamp};
use crate::{Draft, Minor, TextMap, hidden, json, ownership};

pub const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    pub arn: String,
    pub status: Option<Status>,
    pub health_issues: Vec<HealthIssue>,
    pub auto_scaling_group: Option<String>,
    pub image_id: Option<String>,
    pub placement_group: Option<String>,
    pub shape: Shape,
    /// An imported group has no owner until its first update, and never a claim.
    pub owner: Option<String>,
    pub claim: Option<String>,
    pub owned: Owned,
    pub auto_scaling: AutoScalingRecord,
    /// A hash of the inputs that that record follows from, if any ask for one.
    pub hint_basis: Option<String>,
    /// The Auto Scaling group, or the tags of the built template, were last seen to be off.
    pub drifted: bool,
    /// The group's own labels, whoever set them.
    pub labels: TextMap,
    /// The nodes' other labels, but for those of the launch template.
    pub derived_labels: TextMap,
    /// The last Create or Update stopped short.
    pub unfinished: bool,
    /// It stopped while EKS was still rolling the nodes.
    pub rolling: bool,
    /// It had set out to change the sizes.
    pub resizing: bool,
}

/// What a group keeps when the program does not say otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Shape {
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

/// What this resource has set, and so may take away again. The rest belongs to others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owned {
    pub labels: BTreeSet<String>,
    /// By [`Taint::identity`].
    pub taints: BTreeSet<String>,
    pub tags: BTreeSet<String>,
    pub update_config: bool,
    pub node_repair_config: bool,
    pub warm_pool_config: bool,
    /// Whether anything in [`State::auto_scaling`] may be.
    pub auto_scaling: bool,
}

/// What we have set on the Auto Scaling group. No input mirrors it, so drift is judged from here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AutoScalingRecord {
    pub tags: TextMap,
    pub suspended: BTreeSet<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("a newer eksnodes wrote this resource's state (format {0}). Upgrade the plugin and the SDK.")]
    TooNew(u64),
    #[error("this resource's state is damaged. Run `pulumi state delete` on it, and import the group again.")]
    Damaged,
}

impl State {
    pub fn decode(stored: &Json) -> Result<Self, StateError> {
        match stored["format"].as_u64() {
            Some(FORMAT) => Self::deserialize(stored).map_err(|_| StateError::Damaged),
            Some(newer) if newer > FORMAT => Err(StateError::TooNew(newer)),
            _ => Err(StateError::Damaged),
        }
    }

    pub fn encode(&self) -> Json {
        let mut stored = json::to_object(self);
        stored.insert("format".into(), FORMAT.into());
        stored.into()
    }

    /// Takes in what was just seen in AWS. `built` says whether the launch template is ours.
    pub fn record(&mut self, observed: &Observed, built: bool) {
        let Some(group) = &observed.group else { return };
        let shape = self.shape.updated(group, observed, built);
        let named_image = observed.version_in_use.as_ref().and_then(|version| version.data.image_id.clone());
        let same_release = (shape.version, &shape.release) == (self.shape.version, &self.shape.release);
        self.image_id = named_image.or(self.image_id.take().filter(|_| same_release));
        if let Some(version) = &observed.version_in_use {
            self.placement_group = version.data.placement_group.clone();
        }
        self.shape = shape;
        self.arn = group.arn.clone();
        self.status = Some(group.status);
        self.health_issues = group.issues.clone();
        self.auto_scaling_group = group.auto_scaling_group.clone();
        self.labels = group.labels.clone();
        self.drifted = observed.auto_scaling_group.as_ref().is_some_and(|live| {
            let AutoScalingRecord { tags, suspended } = &self.auto_scaling;
            tags.iter().any(|(key, value)| live.tags.get(key) != Some(value))
                || !suspended.is_subset(&live.suspended)
        });
    }

    /// Takes in the tags of the built template, which should have ours as the group does.
    pub fn record_template_tags(&mut self, template: &TextMap, group: &Group) {
        self.drifted |= self.owned.tags.iter().any(|key| template.get(key) != group.tags.get(key));
    }

    /// Whether the resource had another URN when it was last deployed.
    pub fn is_renamed_to(&self, urn: &str) -> bool {
        self.owner.as_ref().is_some_and(|owner| *owner != ownership::owner(urn))
    }

    /// The labels that every node of the group has.
    pub fn node_labels(&self) -> TextMap {
        let in_use = self
            .shape
            .template
            .as_ref()
            .map(|in_use| TemplateRef { id: in_use.id.clone(), version: in_use.version });
        let of_template = in_use.iter().flat_map(template_labels).map(|(key, value)| (key.into(), value));
        self.derived_labels.clone().into_iter().chain(self.labels.clone()).chain(of_template).collect()
    }
}

pub fn region_and_account(arn: &str) -> Option<(&str, &str)> {
    let mut parts = arn.split(':').skip(3);
    parts.next().zip(parts.next())
}

impl Shape {
    pub fn id(&self) -> GroupId {
        GroupId::new(&self.cluster, &self.name)
    }

    pub fn os(&self) -> Option<OperatingSystem> {
        self.image.stock_type().map(AmiType::os).or(self.custom_os)
    }

    pub fn built_template(&self) -> Option<&TemplateInUse> {
        self.template.as_ref().filter(|template| template.built)
    }

    /// The version that later ones are derived from, for a group that was imported or has replaced one.
    pub(crate) fn source(&self) -> Option<&Source> {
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
    fn updated(&self, group: &Group, observed: &Observed, built: bool) -> Self {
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
            version: group.version,
            size: observed.size().unwrap_or(group.size),
            template,
            adoption: self.adoption.clone(),
            ..Self::default()
        };
        let named_image = in_use.and_then(|version| version.data.image_id.clone());
        if let (Some(ami_type), None) = (AmiType::from_word(&group.ami_type), &named_image) {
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

impl Owned {
    /// What the group's settings in `draft` make it own.
    pub(crate) fn set_by(draft: &Draft) -> Self {
        let keys = |map| draft.entries(map).map(|(key, _)| key.to_owned());
        Self {
            labels: keys("labels").collect(),
            taints: draft.items("taints").iter().map(|(_, taint)| Taint::identity(taint)).collect(),
            tags: keys("tags").chain(keys(hidden::DEFAULT_TAGS)).collect(),
            update_config: draft.is_set("updateConfig"),
            node_repair_config: draft.is_set("nodeRepairConfig"),
            warm_pool_config: draft.is_set("warmPoolConfig"),
            auto_scaling: false,
        }
    }

    /// What is owned while an update from `self` to `other` is under way.
    pub fn union(&self, other: &Self) -> Self {
        Self {
            labels: &self.labels | &other.labels,
            taints: &self.taints | &other.taints,
            tags: &self.tags | &other.tags,
            update_config: self.update_config || other.update_config,
            node_repair_config: self.node_repair_config || other.node_repair_config,
            warm_pool_config: self.warm_pool_config || other.warm_pool_config,
            auto_scaling: self.auto_scaling || other.auto_scaling,
        }
    }
}
