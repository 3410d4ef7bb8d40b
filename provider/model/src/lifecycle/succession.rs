//! What a replacement leaves on the old group for its Delete.
//!
//! That Delete may come days later. It also goes to the provider that last deployed the old group, which after an
//! upgrade is another process, and one that has seen nothing of the program.

use std::fmt;

use super::rollout::{Lane, Rollout};
use crate::cloud::{Group, MapChange};
use crate::eks::naming::GroupId;
use crate::eks::ownership::{Owner, SUCCESSOR};
use crate::inputs::Drain;
use crate::plan::drain::{self, DrainStep, Headcounts};
use crate::plan::{Step, Task};
use crate::state::LiveGroup;

/// Stands for a word that has no value.
const NONE: &str = "-";

/// The value of [`SUCCESSOR`]: `CLUSTER:GROUP PROVIDER SET LANE LIMIT MODE STALL SOAK JOB`. The words have no names,
/// since the id alone may take 164 of a tag's 256 characters.
#[derive(Clone, Debug, PartialEq)]
pub struct Succession {
    pub successor: GroupId,
    /// The one that deployed the successor.
    pub provider: Option<String>,
    pub rollout: Option<Rollout>,
    /// As the edit chose them.
    pub drain: Drain,
}

impl Succession {
    pub fn new(successor: GroupId, owner: &Owner, rollout: Option<Rollout>, drain: Drain) -> Self {
        Self { successor, provider: owner.provider().map(String::from), rollout, drain: drain.spelt_out() }
    }

    pub fn of(group: &Group) -> Option<Self> {
        let words = Vec::from_iter(group.tags.get(SUCCESSOR)?.split(' '));
        let word = |index: usize| words.get(index).copied().filter(|word| *word != NONE);
        let number = |index| word(index)?.parse::<u32>().ok();
        let lane = word(3).zip(number(4)).map(|(id, limit)| Lane { id: id.into(), limit: limit as usize });
        Some(Self {
            successor: GroupId::parse(word(0)?)?,
            provider: word(1).map(String::from),
            rollout: word(2).map(|set| Rollout { set: set.into(), lane }),
            drain: Drain {
                mode: word(5).and_then(Drain::mode_named),
                stall_timeout_seconds: number(6),
                soak_seconds: number(7),
                job_timeout_seconds: number(8),
                fail_preview_on: None,
            },
        })
    }

    /// Whether `group` is waiting to be deleted in favour of the group `id`.
    pub fn leads_to(group: &Group, id: &GroupId) -> bool {
        Self::of(group).is_some_and(|succession| succession.successor == *id && group.id() != *id)
    }

    /// Writes it on each of the `replaced` groups that may still have pods.
    pub fn announcements(&self, replaced: &[LiveGroup]) -> Vec<Task> {
        let is_unaware = |old: &&LiveGroup| old.group().and_then(Self::of).as_ref() != Some(self);
        let tagging = Step::TagGroup(MapChange::setting(SUCCESSOR, self.to_string()));
        let unaware = replaced.iter().filter(|old| !old.observed.is_expendable()).filter(is_unaware);
        unaware.map(|old| Task::on(old, [tagging.clone()])).collect()
    }

    /// For a successor that is itself being removed. Those that it has `replaced` are then removed like any other.
    pub(super) fn withdrawals(replaced: &[LiveGroup]) -> Vec<Task> {
        let tagged = replaced.iter().filter(|old| !old.observed.is_expendable());
        tagged.map(|old| Task::on(old, [Step::TagGroup(MapChange::removing(SUCCESSOR))])).collect()
    }

    /// Moves the pods of the `replaced` groups to a canary's `new` one. Their own Deletes come at the end of the run,
    /// which is too late to stop the others.
    ///
    /// The old nodes are opened again afterwards, since an option that we are not told of may keep them for good.
    pub fn takeovers(replaced: &[LiveGroup], new: &LiveGroup) -> Vec<Task> {
        let takeover = |old: &LiveGroup| {
            let steps = drain::before_deleting(old, Some(new)).into_iter();
            Task::on(old, steps.chain([DrainStep::Release(Headcounts::Drop)]).map(Step::Drain))
        };
        let nearby = replaced.iter().filter(|old| old.shares_a_cluster_with(new));
        nearby.map(takeover).filter(Task::moves_pods).collect()
    }
}

impl fmt::Display for Succession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Drain { mode, stall_timeout_seconds, soak_seconds, job_timeout_seconds, .. } = self.drain;
        let lane = self.rollout.as_ref().and_then(|rollout| rollout.lane.as_ref());
        let words = [
            self.provider.clone(),
            self.rollout.as_ref().map(|rollout| rollout.set.clone()),
            lane.map(|lane| lane.id.clone()),
            lane.map(|lane| lane.limit.to_string()),
            mode.map(|mode| mode.to_string()),
            stall_timeout_seconds.map(|seconds| seconds.to_string()),
            soak_seconds.map(|seconds| seconds.to_string()),
            job_timeout_seconds.map(|seconds| seconds.to_string()),
        ];
        write!(f, "{}", self.successor)?;
        words.iter().try_for_each(|word| write!(f, " {}", word.as_deref().unwrap_or(NONE)))
    }
}
