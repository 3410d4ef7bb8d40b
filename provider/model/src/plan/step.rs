//! One thing for the executor to do.

use super::AutoScalingGoal;
use super::drain::DrainStep;
use crate::cloud::{ConfigChange, GroupSpec, ManagedImage, MapChange, NewVersion, TemplateRef, Update};
use crate::value::TextMap;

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
    DeletePlacementGroup(String),
    DeleteTemplate(String),
    /// Tell the user of something that is left as it is.
    Warn(String),
}

impl Step {
    /// Whether it deletes a part of our template that other groups could be using.
    pub fn needs_other_users(&self) -> bool {
        matches!(self, Self::PruneVersions(_) | Self::DeletePlacementGroup(_))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    /// For the new group's nodes to join.
    Active,
    /// For this many nodes to be in service.
    Nodes(i32),
    /// For an update that an earlier run, or somebody else, started.
    Update(Update),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TemplateChoice {
    /// The newest version of our template, which an earlier step may be about to make.
    Latest,
    Exactly(TemplateRef),
}
