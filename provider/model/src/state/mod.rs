//! What the stack's state remembers of a group between runs.
//!
//! Every field may be missing when it is read back, and fields from later releases are ignored.
//! [`FORMAT`] goes up only when that is not enough.

mod adoption;
mod live_group;
mod retained;
mod shared;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub(crate) use self::adoption::NO_BASELINE;
pub use self::adoption::{Adoption, ImportedUserData, SourceVersion};
pub use self::live_group::{LiveGroup, TemplateOwner};
pub use self::retained::{Retained, TemplateInUse};
pub use self::shared::Shared;
use crate::cloud::kubernetes::Tally;
use crate::cloud::{Group, HealthIssue, NewWords, Observed, Status, TemplateRef};
use crate::eks::Minor;
use crate::eks::ownership::{self, Owner};
use crate::inputs::{CapacityType, Draft, Taint, hidden};
use crate::value::{Object, TextMap, json};

pub const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    pub arn: String,
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "NewWords::is_empty")]
    pub new_words: NewWords,
    pub health_issues: Vec<HealthIssue>,
    pub auto_scaling_group: Option<String>,
    pub image_id: Option<String>,
    pub placement_group: Option<String>,
    pub capacity_type: Option<CapacityType>,
    /// The newest release that AWS had published of the group's AMI type and version.
    pub latest_release: Option<String>,
    #[serde(rename = "shape")]
    pub retained: Retained,
    /// An imported group has no owner until its first update, and never a claim.
    pub owner: Option<Owner>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked_roll: Option<UncheckedRoll>,
    /// It had set out to change the sizes.
    pub resizing: bool,
    /// Create could not take the pending tag off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub still_pending: bool,
    /// It is a canary's new group, and the pods of those that it replaces have yet to move to it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub taking_over: bool,
    /// The ARN of the predecessor, which an undone edit goes back to for as long as it is there.
    pub replaces: Option<String>,
    /// What going back takes if the predecessor was imported, and that AWS cannot tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_import: Option<Box<Retained>>,
    /// The value of [`crate::eks::ownership::ADDED`] that `owned` and `auto_scaling` account for.
    pub additions: Option<String>,
    /// A run that stored nothing has written to the group, and its inputs may have been secret.
    #[serde(skip)]
    pub has_unseen_inputs: bool,
}

/// A roll after which the workloads have not yet been found to be back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UncheckedRoll {
    /// `None` if the run that counted them was killed.
    pub headcounts: Option<Tally>,
    /// What the nodes ran before.
    pub version: Option<Minor>,
    pub release: Option<String>,
}

impl UncheckedRoll {
    pub fn of(group: &Retained) -> Self {
        Self { headcounts: None, version: group.version, release: group.release.clone() }
    }

    /// A roll that follows a failed one answers for both.
    pub fn raise(&mut self, counts: Tally) {
        let headcounts = self.headcounts.get_or_insert_default();
        for (workload, count) in counts {
            let headcount = headcounts.entry(workload).or_default();
            *headcount = count.max(*headcount);
        }
    }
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
    pub fn decode(stored: &str) -> Result<Self, StateError> {
        #[derive(Deserialize)]
        struct Header {
            format: u64,
        }
        match serde_json::from_str(stored).map(|Header { format }| format) {
            Ok(FORMAT) => serde_json::from_str(stored).map_err(|_| StateError::Damaged),
            Ok(newer) if newer > FORMAT => Err(StateError::TooNew(newer)),
            _ => Err(StateError::Damaged),
        }
    }

    pub fn encode(&self) -> Json {
        let mut stored = json::to_object(self);
        stored.insert("format".into(), FORMAT.into());
        stored.into()
    }

    /// Takes in what was just seen in AWS. `built` says whether the launch template is ours.
    fn record(&mut self, observed: &Observed, built: bool) {
        let Some(group) = &observed.group else { return };
        self.status = Some(group.status);
        self.new_words = group.new_words.clone();
        if group.new_words.is_illegible && self.arn == group.arn {
            return;
        }
        // A run that was killed has begun a roll, and EKS may still be at it.
        if group.tags.contains_key(ownership::UNCHECKED) && self.unchecked_roll.is_none() {
            self.unchecked_roll = Some(UncheckedRoll::of(&self.retained));
            self.rolling |= group.status == Status::Updating;
        }
        let retained = self.retained.updated(group, observed, built);
        let named_image = observed.version_in_use.as_ref().and_then(|version| version.data.image_id.clone());
        let same_release =
            (retained.version, &retained.release) == (self.retained.version, &self.retained.release);
        self.image_id = named_image.or(self.image_id.take().filter(|_| same_release));
        if let Some(version) = &observed.version_in_use {
            self.placement_group = version.data.placement_group.clone();
        }
        self.latest_release.take_if(|_| retained.version != self.retained.version);
        self.capacity_type = Some(group.capacity_type);
        self.retained = retained;
        self.arn = group.arn.clone();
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

    /// What an update is needed for even if no input has changed, in words for the user.
    pub fn reason_to_update(&self, current: &Owner) -> Option<&'static str> {
        if self.unfinished {
            Some("finishes the group's last deployment, which failed or was interrupted")
        } else if self.unchecked_roll.is_some() {
            Some("checks that the workloads are back after the group's last roll, whose run was killed")
        } else if self.still_pending {
            Some("removes the tag eksnodes:pending, which could not be removed when the group was created")
        } else {
            self.owner.as_ref().is_some_and(|owner| owner.is_outdated_by(current)).then_some(
                "updates the group's tag eksnodes:owner, since the resource has a new name, provider or plugin version. That disturbs no node",
            )
        }
    }

    /// Whether it is the very group that was imported, and not one that has replaced that.
    pub fn is_an_import(&self) -> bool {
        self.retained.adoption.is_some() && self.claim.as_deref().is_none_or(ownership::is_claim_on_an_import)
    }

    pub fn of_the_replaced_import(&self) -> Option<Self> {
        Some(Self {
            arn: self.replaces.clone()?,
            retained: *self.replaced_import.clone()?,
            ..Self::default()
        })
    }

    /// The values that the group keeps, and that its owner tag says were secret.
    pub fn secret_inputs(&self) -> Object {
        let mut kept = self.retained.as_inputs();
        kept.retain(|input, _| self.owner.as_ref().is_some_and(|owner| owner.secret_inputs.contains(input)));
        kept
    }

    /// The labels that every node of the group has.
    pub fn node_labels(&self) -> TextMap {
        let in_use = self
            .retained
            .template
            .as_ref()
            .map(|in_use| TemplateRef { id: in_use.id.clone(), version: in_use.version });
        let of_template =
            in_use.iter().flat_map(TemplateRef::node_labels).map(|(key, value)| (key.into(), value));
        self.derived_labels.clone().into_iter().chain(self.labels.clone()).chain(of_template).collect()
    }
}

pub fn region_and_account(arn: &str) -> Option<(&str, &str)> {
    let mut parts = arn.split(':').skip(3);
    parts.next().zip(parts.next())
}

impl Owned {
    /// What the group's settings in `draft` make it own.
    pub fn set_by(draft: &Draft) -> Self {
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
