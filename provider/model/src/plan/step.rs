//! One thing for the executor to do.

use super::AutoScalingGoal;
use super::drain::DrainStep;
use crate::cloud::{ConfigChange, GroupSpec, ManagedImage, MapChange, NewVersion, TemplateRef, Update};
use crate::eks::naming::GroupId;
use crate::state::LiveGroup;
use crate::value::TextMap;

/// Steps, with the group that they are taken on.
#[derive(Clone, Debug)]
pub struct Task {
    pub group: LiveGroup,
    pub steps: Vec<Step>,
}

impl Task {
    pub fn on(group: &LiveGroup, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { group: group.clone(), steps: Vec::from_iter(steps) }
    }

    pub fn deletes_a_group(&self) -> bool {
        self.steps.contains(&Step::DeleteGroup)
    }

    pub fn moves_pods(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Drain(DrainStep::Empty { .. })))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Await(Wait),
    CreateTemplate {
        name: String,
        version: NewVersion,
        tags: TextMap,
    },
    /// Only once the template's tags name it, so that whoever deletes the template finds it.
    CreatePlacementGroup {
        name: String,
        tags: TextMap,
    },
    CreateGroup {
        group: Box<GroupSpec>,
        template: Option<TemplateChoice>,
    },
    TagGroup(MapChange),
    TagTemplate(MapChange),
    Configure(Box<ConfigChange>),
    PruneVersions(Vec<i64>),
    CreateVersion(NewVersion),
    /// Wait for the pods that ask to finish, and write down how many Ready pods each workload has.
    PrepareRoll,
    /// Wait until the workloads have those again, and have kept them for the soak.
    CheckRoll,
    /// Replace every node. `image` is `None` only when the template names the image.
    Roll {
        image: Option<ManagedImage>,
        template: Option<TemplateChoice>,
        force: bool,
    },
    /// Make the version in use the template's default.
    FollowWithDefault(TemplateChoice),
    /// Apply a [`super::AutoScalingChange`], which can be worked out only now: the Auto Scaling group may
    /// be new, and its hints name the template version that the nodes run.
    AlignAutoScaling {
        goal: Box<AutoScalingGoal>,
        template: Option<TemplateChoice>,
    },
    ResumeProcess(&'static str),
    Drain(DrainStep),
    /// Delete the group, and wait until it is gone.
    DeleteGroup,
    /// Take the steps of [`super::removal::template`]. They can be worked out only once the group has gone, so
    /// that of several groups that share a template and go together, the last one deletes it.
    RetireTemplate(Retirement),
    DeletePlacementGroup(String),
    DeleteTemplate(String),
    /// Tell the user of something that is left as it is.
    Warn(String),
}

impl Step {
    /// Whether it is one by which an update moves pods, or changes where they may run.
    pub(super) fn disturbs_pods(&self) -> bool {
        match self {
            Self::Configure(change) => change.edits_nodes(),
            _ => matches!(self, Self::Roll { .. } | Self::Drain(DrainStep::Shrink(_))),
        }
    }

    pub fn may_write(&self) -> bool {
        !matches!(self, Self::Warn(_) | Self::Drain(DrainStep::Connect | DrainStep::AwaitRoom(_)))
    }

    /// Whether it deletes a part of our template that other groups could be using.
    pub fn needs_other_users(&self) -> bool {
        matches!(self, Self::PruneVersions(_) | Self::DeletePlacementGroup(_))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    /// For the new group's nodes to join.
    Active,
    /// For an update that an earlier run, or somebody else, started.
    Update(Update),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TemplateChoice {
    /// The newest version of our template, which an earlier step may be about to make.
    Latest,
    Exactly(TemplateRef),
}

/// A template that has lost its group.
#[derive(Clone, Debug, PartialEq)]
pub struct Retirement {
    pub id: String,
    pub group: GroupId,
    /// With any other claim, a later Create has taken the template over.
    pub claim: Option<String>,
    pub is_imported: bool,
}
