//! The time between a call that EKS accepts and its end, and the ways in which it can end.

use std::collections::BTreeSet;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

use super::config_update::Change;
use super::surge::Evictions;
use super::{Address, version_update};
use crate::error::code::IN_USE;
use crate::error::{Result, refuse};
use crate::node::Blueprint;
use crate::region::Region;
use crate::{NodeGroup, Pace, Scaling, Status, UpdateStatus, clock};

/// Something that EKS does to a node group over time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Operation {
    Create,
    ConfigUpdate,
    /// A roll.
    VersionUpdate,
    Delete,
}

/// A health issue of a group, or the error of an update. A bare code converts into one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub code: String,
    pub message: String,
    /// If an update is made to fail with none, it names the group's first node.
    pub resource_ids: Vec<String>,
}

impl Failure {
    pub fn new(code: impl Into<String>) -> Self {
        let message = "The simulator was told to report this".to_owned();
        Self { code: code.into(), message, resource_ids: Vec::new() }
    }

    #[must_use]
    pub fn message(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }

    #[must_use]
    pub fn resource(mut self, id: impl Into<String>) -> Self {
        self.resource_ids.push(id.into());
        self
    }
}

impl From<&str> for Failure {
    fn from(code: &str) -> Self {
        Self::new(code)
    }
}

/// What a test has arranged for operations and descriptions.
#[derive(Default)]
pub(crate) struct Script {
    pub failures: Vec<(Operation, Failure)>,
    pub held: BTreeSet<Operation>,
    /// A group's ARN, a JSON pointer into its description, and what to say there.
    pub rewordings: Vec<(String, String, Value)>,
}

#[derive(Clone, Debug)]
pub(super) enum Work {
    Create,
    Configure(Box<Change>),
    Roll(Box<Blueprint>),
    Delete,
}

impl Work {
    pub fn operation(&self) -> Operation {
        match self {
            Self::Create => Operation::Create,
            Self::Configure(_) => Operation::ConfigUpdate,
            Self::Roll(_) => Operation::VersionUpdate,
            Self::Delete => Operation::Delete,
        }
    }
}

/// An operation under way.
#[derive(Clone, Debug)]
pub(super) struct Transition {
    pub work: Work,
    pub planned_failure: Option<Failure>,
    pace: Pace,
    started: Instant,
    pub polls: u32,
    pub is_forced: bool,
    pub evictions: Evictions,
}

impl Transition {
    fn is_due(&self) -> bool {
        match self.pace {
            Pace::Polls(0) => true,
            Pace::Polls(polls) => self.polls > polls,
            Pace::Clock(duration) => self.started.elapsed() >= duration,
        }
    }
}

pub(super) fn begin(region: &mut Region, work: Work) -> Transition {
    let failures = &mut region.script.failures;
    let planned = failures.iter().position(|(operation, _)| *operation == work.operation());
    let planned_failure = planned.map(|index| failures.remove(index).1);
    let (pace, started) = (region.options.pace, Instant::now());
    Transition {
        work,
        planned_failure,
        pace,
        started,
        polls: 0,
        is_forced: false,
        evictions: Evictions::None,
    }
}

/// Counts a look at a group, which may be the one that ends its operation.
pub(super) fn poll(region: &mut Region, address: &Address) -> Result<()> {
    if let Some(transition) = &mut address.find(region)?.transition {
        transition.polls = transition.polls.saturating_add(1);
    }
    advance(region);
    Ok(())
}

/// Ends the operations whose time has come.
pub(crate) fn advance(region: &mut Region) {
    let held = region.script.held.clone();
    let is_due =
        |transition: &Transition| transition.is_due() && !held.contains(&transition.work.operation());
    for group in region.groups_mut().filter(|group| group.transition.as_ref().is_some_and(is_due)) {
        group.offer_roll();
    }
    end_where(region, |transition| is_due(transition) && transition.evictions == Evictions::None);
}

/// Ends all operations.
pub(crate) fn settle(region: &mut Region) {
    end_where(region, |_| true);
}

fn end_where(region: &mut Region, should_end: impl Fn(&Transition) -> bool) {
    for cluster in region.clusters.values_mut() {
        cluster.groups.retain(|_, group| match group.transition.take_if(|it| should_end(it)) {
            Some(transition) => end(group, transition),
            None => true,
        });
    }
}

/// Returns whether the group still exists.
fn end(group: &mut NodeGroup, Transition { work, planned_failure, .. }: Transition) -> bool {
    group.modified_at = clock::now();
    match (work, planned_failure) {
        (Work::Create, planned) => match planned.or_else(|| group.obstacle(&group.blueprint)) {
            Some(failure) => fail(group, Status::CreateFailed, failure),
            None => come_to_rest(group),
        },
        (Work::Delete, Some(failure)) => fail(group, Status::DeleteFailed, failure),
        (Work::Delete, None) if !group.asg.may("Terminate") && !group.nodes.is_empty() => {
            let message = "Couldn't terminate instances in ASG as Terminate process is suspended";
            group.status = Status::DeleteFailed;
            group.degrade(Failure::new("AutoScalingGroupInvalidConfiguration").message(message));
        }
        (Work::Delete, None) => return false,
        (Work::Configure(_) | Work::Roll(_), Some(mut failure)) => {
            if failure.resource_ids.is_empty() {
                failure.resource_ids.extend(group.nodes.first().map(|node| node.name.clone()));
            }
            end_update(group, Some(failure));
        }
        (Work::Configure(change), None) => {
            change.apply(group);
            end_update(group, None);
        }
        (Work::Roll(blueprint), None) => {
            let failure = version_update::obstacle(group, &blueprint);
            if failure.is_none() {
                version_update::move_to(group, *blueprint);
                group.nodes.clear();
            }
            end_update(group, failure);
        }
    }
    true
}

fn fail(group: &mut NodeGroup, status: Status, failure: Failure) {
    group.status = status;
    group.health_issues.push(failure);
    group.nodes.clear();
}

pub(super) fn end_update(group: &mut NodeGroup, failure: Option<Failure>) {
    if let Some(update) = group.updates.last_mut() {
        update.status = if failure.is_some() { UpdateStatus::Failed } else { UpdateStatus::Successful };
        update.error = failure;
    }
    come_to_rest(group);
}

fn come_to_rest(group: &mut NodeGroup) {
    group.status = group.resting_status();
    group.scaling = group.asg.size;
    group.scale();
}

pub(super) fn delete(region: &mut Region, address: Address) -> Result<Value> {
    match address.find(region)?.status {
        Status::Updating => {
            refuse!(IN_USE, "Node group {} has an update in progress", address.nodegroup_name)
        }
        Status::Deleting => {}
        _ => {
            let transition = begin(region, Work::Delete);
            let group = address.find(region)?;
            group.status = Status::Deleting;
            group.transition = Some(transition);
            group.asg.size = Scaling { min_size: 0, max_size: 0, desired_size: 0 };
        }
    }
    Ok(json!({ "nodegroup": address.find(region)?.description() }))
}

impl NodeGroup {
    /// Whether a roll or a deletion is under way.
    pub fn is_losing_its_nodes(&self) -> bool {
        self.transition.as_ref().is_some_and(|it| matches!(it.work, Work::Roll(_) | Work::Delete))
    }
}
