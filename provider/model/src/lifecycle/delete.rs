//! What a Delete does, from the resource's progress, the old group and its successor.

use super::rollout::{self, Rollout};
use super::unstated::{self, what_would_be_lost};
use super::{Former, Program, Progress, Resources, Succession};
use crate::cloud::Group;
use crate::eks::ownership::{self, Owner, OwnerTags, SUCCESSOR};
use crate::inputs::{Draft, Drain, DrainMode, Place};
use crate::plan::drain::policy::{self, Trouble, Verdict};
use crate::plan::{Step, Task, removal};
use crate::state::{LiveGroup, TemplateOwner};
use crate::value::words::listed;

/// Why Delete is called. The engine does not say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeleteReason {
    /// Another group has taken its place.
    Replaced,
    /// It is being replaced, and its successor is yet to be made.
    GoesFirst,
    /// The resource is leaving the stack, as far as this process and AWS can tell.
    Removed,
}

/// What a Delete goes by.
pub struct Deletion {
    /// By which the program knows the resource.
    pub urn: String,
    pub owner: Owner,
    pub progress: Progress,
    pub stored: Draft,
    /// Unset if the stored inputs may be an import's alone, while a program has said more since.
    pub stored_are_a_programs: bool,
    pub old: LiveGroup,
    /// What [`Deletion::successor_to_observe`] has led to.
    pub successor: Option<LiveGroup>,
    /// It is leaving a set that goes on under another provider, whose mode and limit this process cannot know.
    pub is_left_behind: bool,
}

impl Deletion {
    pub fn owner_tags(&self) -> OwnerTags {
        OwnerTags::of(self.owner.clone(), self.old.state.owner.clone())
    }

    /// Whether it sees to what earlier runs have left. No Create will come for that, but it must surely be ours.
    pub fn clears_up(&self) -> bool {
        self.reason() == DeleteReason::Removed && self.owner.is_unique()
    }

    fn succession(&self) -> Option<Succession> {
        Succession::of(self.old.group()?)
    }

    /// The group that may have taken the old one's place. The run's calls count before the old group's tag.
    pub fn successor_to_observe(&self) -> Option<LiveGroup> {
        match (self.progress.successor_of(&self.old.state), self.progress.former()) {
            (Some(state), _) => Some(LiveGroup::of(state.clone())),
            (None, Former::Shown(_)) if !matches!(self.progress, Progress::Refreshed(_)) => None,
            (None, _) => Some(LiveGroup::at(self.succession()?.successor, TemplateOwner::User)),
        }
    }

    pub fn reason(&self) -> DeleteReason {
        let is_in_the_program =
            self.progress.program().is_some() || matches!(self.progress, Progress::Probed { .. });
        match is_in_the_program {
            _ if self.progress.successor_of(&self.old.state).is_some() => DeleteReason::Replaced,
            _ if self.is_replaced_by_its_tag(is_in_the_program) => DeleteReason::Replaced,
            true => DeleteReason::GoesFirst,
            false => DeleteReason::Removed,
        }
    }

    fn is_replaced_by_its_tag(&self, is_in_the_program: bool) -> bool {
        let Some((succession, successor)) = self.succession().zip(self.successor.as_ref()) else {
            return false;
        };
        let provider = match successor.group() {
            // The Create that wrote the tag did not live to report its group.
            Some(group) if ownership::pending(&group.tags).is_some() => return false,
            Some(_) if is_in_the_program => return true,
            Some(group) => Owner::of(&group.tags).and_then(|owner| owner.provider().map(String::from)),
            None => succession.provider,
        };
        // Had a successor of this very provider stayed in the program, this process would have checked it.
        provider.is_none() || provider.as_deref() != self.owner.provider()
    }

    /// The drain's settings, where the `provider` has its own for what is unset.
    pub fn drain(&self, resources: &Resources, provider: Drain) -> Drain {
        let stored = Program::of(&self.stored, &Draft::default());
        if let Some(program) = self.progress.program() {
            return program.drain.or(provider);
        }
        if let Some(succession) = self.succession().filter(|_| self.reason() == DeleteReason::Replaced) {
            return succession.drain;
        }
        let own = stored.drain.or(provider);
        let of_set = stored.place.and_then(|place| resources.remaining_member(&self.urn, &place));
        // A set that has never had a mode leaves it to its groups.
        let present = of_set.and_then(|(_, set)| set.set_mode.or(stored.set_mode.map(|_| provider.mode())));
        let present = present.or(self.is_left_behind.then(|| Drain::default().mode()));
        Drain { mode: present.map(|mode| policy::stricter(own.mode(), mode)).or(own.mode), ..own }
    }

    /// Whether it takes the cluster's groups to tell a destroy from being left behind.
    pub fn may_be_left_behind(&self, resources: &Resources) -> bool {
        Place::of(&self.stored).is_some()
            && self.reason() == DeleteReason::Removed
            && !resources.has_a_program()
    }

    pub fn look_for_its_set(&mut self, groups: &[Group]) {
        let set = Place::of(&self.stored).map(|place| rollout::set_id(&self.urn, &place));
        self.is_left_behind = set.is_some_and(|set| rollout::goes_on_elsewhere(&set, groups, &self.owner));
    }

    fn stored_rollout(&self) -> Option<Rollout> {
        Rollout::of(&self.urn, &Place::of(&self.stored)?)
    }

    /// A destroy has none: its pods would be moved from group to group until none had room.
    pub fn rollout(&self, resources: &Resources) -> Option<Rollout> {
        match (self.progress.program(), self.reason()) {
            (Some(program), _) => Rollout::of(&self.urn, program.place.as_ref()?),
            (None, DeleteReason::Replaced) => {
                self.succession().map_or_else(|| self.stored_rollout(), |succession| succession.rollout)
            }
            (None, DeleteReason::Removed) if !resources.has_a_program() => {
                let stored = Place::of(&self.stored).filter(|_| self.is_left_behind)?;
                // A zone must still share a lane with the other zones of its group.
                let keeps_its_lane = stored.zone_of.is_some() && stored.max_concurrent.is_none();
                Rollout::of(&self.urn, &Place { max_concurrent: (!keeps_its_lane).then_some(1), ..stored })
            }
            (None, DeleteReason::Removed | DeleteReason::GoesFirst) => {
                let stored = Place::of(&self.stored)?;
                let remaining = resources.remaining_member(&self.urn, &stored);
                let present = remaining.and_then(|(_, program)| program.place.clone());
                let place = present.map(|present| Place { zone_of: stored.zone_of.clone(), ..present });
                Rollout::of(&self.urn, &place.unwrap_or(stored))
            }
        }
    }

    /// The tasks, or why the group must stay. A removal also sees to the groups that the old one has `replaced`, and
    /// to the resource's `unfinished` ones, since no Create will come for those.
    pub fn plan(
        &self,
        resources: &Resources,
        mode: DrainMode,
        replaced: &[LiveGroup],
        unfinished: &[LiveGroup],
    ) -> Result<Vec<Task>, String> {
        let (mut old, reason) = (self.old.clone(), self.reason());
        let successor = self.successor.as_ref().filter(|_| reason == DeleteReason::Replaced);
        let warning = match (successor, &self.progress) {
            (Some(new), _) if new.state.arn == old.state.arn => return self.leave_to_its_new_entry(),
            (Some(new), _) => self.check_the_successor(new).map(|()| None)?,
            (None, Progress::Probed { refusal: Some(refusal), .. }) => return Err(refusal.clone()),
            (None, _)
                if reason == DeleteReason::GoesFirst && self.progress.former().is_left_by_blue_green() =>
            {
                return Err(format!(
                    "kept node group {}, since rollStrategy BlueGreen needs it until its replacement is up. Remove the \
                     option deleteBeforeReplace, give the group a generated name, or use Rolling.",
                    old.id
                ));
            }
            (None, _) if reason == DeleteReason::GoesFirst => Some(format!(
                "deletes the group before its replacement exists. If this run stops before the new group is up: {}",
                what_would_be_lost(&old.state.retained)
            )),
            (None, _) => self.check_for_a_rename(resources, mode)?,
        };
        let spared = self.spare_an_imported_template(&mut old);
        let mut removal = removal::group(&old, successor);
        removal.steps.splice(..0, warning.into_iter().chain(spared).map(Step::Warn));

        let leftovers = unfinished.iter().filter(|left| left.state.arn != old.state.arn);
        let leftovers = leftovers.map(|left| removal::group(left, None));
        Ok(Succession::withdrawals(replaced).into_iter().chain([removal]).chain(leftovers).collect())
    }

    /// The state holds this very group twice, since a Create has resumed it.
    fn leave_to_its_new_entry(&self) -> Result<Vec<Task>, String> {
        match self.progress.former() {
            Former::Shown(_) | Former::Deleted(_) => {
                Ok(vec![Task::on(&self.old, [removal::put_back_in_use(&self.old)])])
            }
            Former::Unknown | Former::Named(_) => Err(format!(
                "node group {} was not replaced: it still had the tag eksnodes:pending, and so was taken for the \
                 replacement. The tag is off now. Run `pulumi up`, and then replace the group again.",
                self.old.id
            )),
        }
    }

    fn check_the_successor(&self, new: &LiveGroup) -> Result<(), String> {
        let (old, kept) = (&self.old, &self.old.state.retained);
        let keep =
            |why: String| Err(format!("kept node group {}, since its replacement {} {why}", old.id, new.id));
        if old.observed.is_expendable() || old.is_claimed_by_another() {
            return Ok(());
        }
        if !new.observed.is_serving() {
            let status = new.group().map_or("gone", Group::status_word);
            let by_hand = self.progress.program().is_none().then(|| {
                format!(
                    " If the old group is to go all the same, take its tag {SUCCESSOR} off, and run again."
                )
            });
            let by_hand = by_hand.unwrap_or_default();
            return keep(format!(
                "is {status}. Run `pulumi up --refresh` to repair or replace that one first.{by_hand}"
            ));
        }
        let was_seen = self.succession().is_some() || new.state.replaces.as_ref() == Some(&old.state.arn);
        let Some(program) = self.progress.program().filter(|_| !was_seen) else { return Ok(()) };

        // Under `--replace` the engine shows Create nothing, and no tag has led it to the old group.
        if kept.foreign_template().is_some() && new.state.retained.adoption.is_none() {
            return keep(format!(
                "was made without the launch template that the old group was imported with, and so without its user \
                 data. To make one that has them, run `pulumi up --refresh --replace '{}'`.",
                self.urn
            ));
        }
        match &program.unstated.lost(kept, &new.state.retained)[..] {
            [] => Ok(()),
            inputs => keep(format!(
                "was made without the old group's settings, and differs in what the program leaves unset. Set {} to \
                 what the nodes should have, and run again. The old group has {}.",
                listed(inputs, "and"),
                unstated::settings(kept)
            )),
        }
    }

    /// With `--replace` and an alias, the calls are just those for one resource that comes and another that goes. By the
    /// next run Pulumi has moved the old group to the new name, so that one can tell the two apart.
    fn check_for_a_rename(&self, resources: &Resources, mode: DrainMode) -> Result<Option<String>, String> {
        let (id, old) = (&self.old.id, &self.old.state.retained);
        let is_near = |program: &Program| {
            program.cluster.as_ref() == Some(&id.cluster) && !self.old.observed.is_expendable()
        };
        let newcomers = Vec::from_iter(resources.newcomers().filter(|(program, _)| is_near(program)));
        let keep = |doubt: &str| {
            Err(format!(
                "kept node group {id}, since a new group of this run {doubt}, and may be meant to take its place. If \
                 the two have nothing to do with each other, run `pulumi up` again. To rename and replace a resource, \
                 use two runs. The old group has {}.",
                unstated::settings(old)
            ))
        };
        if newcomers.iter().any(|(_, is_up)| !is_up) {
            return keep("is not up");
        }
        if !newcomers.iter().any(|(program, _)| program.unstated.falls_short_of(old)) {
            return Ok(None);
        }
        match policy::on(mode, Trouble::NotBack) {
            // The drain itself stops if the pods have no room.
            Verdict::Stop => Ok(Some(format!(
                "no group of this run takes over from node group {id}. If you renamed and replaced the resource in one \
                 run, its new group has only what the program says. The old group has {}.",
                unstated::settings(old)
            ))),
            Verdict::Warn | Verdict::Ignore => keep("has fewer nodes or another system"),
        }
    }

    /// Until its first update, little is known of whose an imported template is, or of who still needs it. Where that
    /// is so, this has the `old` group take it for the user's, and says why.
    fn spare_an_imported_template(&self, old: &mut LiveGroup) -> Option<String> {
        old.state
            .retained
            .foreign_template()
            .filter(|_| old.state.owner.is_none() && !old.is_claimed_by_another())?;
        let was_shown = self.progress.former().state().is_some_and(|shown| shown.arn == old.state.arn);
        let reason = match self.reason() {
            DeleteReason::Removed if !self.stored_are_a_programs => "it was imported and may be yours",
            DeleteReason::Replaced | DeleteReason::GoesFirst if !was_shown && self.succession().is_none() => {
                "it was imported, and the group's replacement may not have copied its settings"
            }
            _ => return None,
        };
        let template = old.state.retained.template.as_mut()?;
        template.built = false;
        Some(format!("kept launch template {}: {reason}. Delete it by hand if it is unused.", template.id))
    }
}
