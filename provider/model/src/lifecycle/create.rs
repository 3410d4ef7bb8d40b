//! What a Create does, from the resource's progress and from what is in AWS.

use super::leftovers::{self, Leftovers};
use super::predecessor::{Evidence, Predecessor, Presence};
use super::rollout::Rollout;
use super::{Former, Program, Succession};
use crate::adoption;
use crate::change::limit;
use crate::cloud::Group;
use crate::eks::ownership::{self, OwnerTags, Relation};
use crate::inputs::{Disruption, Draft, Drain};
use crate::plan::drain::policy::{self, Trouble, Verdict};
use crate::plan::drain::{DrainStep, Headcounts, hold};
use crate::plan::{Desired, Step, Task, removal};
use crate::resolve::Resolver;
use crate::state::{Adoption, LiveGroup, TemplateOwner};
use crate::value::Known;

/// What a Create knows before it looks at the cluster.
pub struct Creation {
    pub program: Program,
    pub former: Former,
    pub predecessor: Option<Predecessor>,
    pub owner_tags: OwnerTags,
    pub rollout: Option<Rollout>,
    /// As the program and the provider give them. The environment's mode reaches each Delete by itself.
    pub drain: Drain,
    /// With the environment's mode.
    pub drain_now: Drain,
}

/// The cluster's groups that have a bearing on it.
#[derive(Default)]
pub struct Neighbours {
    /// The group that an undone edit goes back to, with what is wanted of it.
    pub original: Option<(LiveGroup, Desired)>,
    /// Those that earlier Creates of the resource began, and that this one answers for.
    pub unfinished: Vec<LiveGroup>,
    /// Those that the predecessor has replaced in its turn, and that Pulumi has yet to delete.
    pub replaced: Vec<LiveGroup>,
    /// The one that has the name which the new group is to get.
    pub namesake: Option<Group>,
}

pub struct Plan {
    /// What the preview says of the leftovers.
    pub news: Vec<String>,
    /// Comes before the new group is touched.
    pub preparation: Vec<Task>,
    /// The group to resume, or else a blank.
    pub group: LiveGroup,
    pub desired: Desired,
    /// These follow once the new group is up, in this order.
    pub announcements: Vec<Task>,
    pub obsolete: Vec<Task>,
    pub takeovers: Vec<Task>,
}

impl Neighbours {
    /// Whether the new group starts from nothing, with nothing in its way.
    pub fn leave_a_blank(&self) -> bool {
        self.original.is_none() && self.unfinished.is_empty() && self.namesake.is_none()
    }
}

impl Plan {
    /// Puts into the new group's state what follows from its inputs, of which some may be secret.
    pub fn note_the_inputs(&mut self, resolver: &Resolver, has_secrets: bool) -> Known<()> {
        let state = &mut self.group.state;
        state.hint_basis = resolver.hint_basis()?;
        // An import that an undone edit goes back to keeps its own record.
        if self.desired.owner_tags.imported.is_none() {
            let had_secrets =
                state.replaced_import.iter().flat_map(|old| &old.adoption).any(|old| old.has_secrets);
            state.retained.adoption = Adoption::of_successor(resolver, has_secrets || had_secrets)?;
        }
        Ok(())
    }
}

impl Creation {
    pub fn is_the_predecessor(&self, group: &Group) -> bool {
        self.predecessor.as_ref().is_some_and(|old| old.group.state.arn == group.arn)
    }

    /// Whether the engine has a running group to delete, as soon as we return any state.
    pub fn has_live_predecessor(&self) -> bool {
        match &self.predecessor {
            Some(old) => !matches!(old.presence, Presence::Gone | Presence::BeyondRepair),
            None => matches!(self.former, Former::Named(_)),
        }
    }

    /// If Pulumi will delete it, and the `new` inputs are known to have another role or cluster.
    pub fn predecessor_with_another_role(&self, new: &Draft) -> Option<&Group> {
        let old = self.predecessor.as_ref().filter(|old| old.is_surely_ours_and_here())?.group.group()?;
        let differs = |input, old: &String| new.known_part::<String>(input).is_some_and(|new| new != *old);
        let loses_it = differs("nodeRoleArn", &old.role) || differs("clusterName", &old.cluster);
        (loses_it && !self.program.retains_the_old_group()).then_some(old)
    }

    /// Refuses a `successor` that would lose something of its predecessor's with no word from the program.
    pub fn check_the_inheritance(&self, successor: &Resolver) -> Result<(), String> {
        let Some(LiveGroup { observed, .. }) = self.predecessor.as_ref().map(|old| &old.group) else {
            return Ok(());
        };
        if let Some(word) = observed.group.as_ref().and_then(|old| old.new_words.capacity_type.as_ref())
            && successor.draft.is_unset("capacityType")
        {
            return Err(format!(
                "capacityType: the old group has {word}, which this version of eksnodes cannot give to its \
                 replacement. Upgrade the plugin and the SDK, or set the capacity type that the new group is to have."
            ));
        }
        let in_use = observed.version_in_use.as_ref().filter(|_| !self.former.is_compared());
        in_use.map_or(Ok(()), |in_use| adoption::check_an_unseen_replacement(in_use, successor))
    }

    /// The plan that leads to the `desired` group, or why nothing may be written.
    pub fn plan(
        &self,
        resolver: &Resolver,
        desired: Desired,
        limit: Disruption,
        neighbours: Neighbours,
    ) -> Result<Plan, String> {
        let Neighbours { original, unfinished, mut replaced, namesake } = neighbours;
        let (original, mut desired) =
            original.map_or((None, desired), |(group, wanted)| (Some(group), wanted));
        let goes_back = original.is_some();
        if !goes_back {
            self.check_the_inheritance(resolver)?;
        }
        if let Some(old) =
            self.predecessor.as_ref().filter(|_| self.former.is_left_by_blue_green() && !goes_back)
        {
            desired.keep_what_others_have_set(&old.group);
        }
        let mut leftovers =
            Leftovers::sort(original.into_iter().chain(unfinished), resolver, &mut desired, limit)?;
        if let Some(request) = self.former.request().filter(|_| self.has_live_predecessor() && !goes_back) {
            limit::refusal(&request.changes, request.changes.disruption(), limit).map_or(Ok(()), Err)?;
        }
        if let Some(holder) =
            namesake.filter(|holder| holder.id() == desired.group.id && !leftovers.hold(&holder.id()))
        {
            return Err(self.name_is_taken(&holder));
        }

        let news = leftovers.preview();
        let blank = || LiveGroup::at(desired.group.id.clone(), TemplateOwner::Provider);
        let mut group = leftovers.resumed.take().unwrap_or_else(blank);
        self.note_the_predecessor(&mut group);
        let to_drain =
            self.predecessor.as_ref().filter(|old| old.has_pods_to_move() && self.calls_kubernetes());
        desired.arrival = to_drain.map(|old| self.arrival(old, &group));

        let must_drain = policy::on(self.drain_now.mode(), Trouble::NoAccess) == Verdict::Stop;
        let to_reach = to_drain.filter(|old| must_drain && old.presence == Presence::Running);
        let connection = to_reach.map(|old| Task::on(&old.group, [Step::Drain(DrainStep::Connect)]));
        // A drain that was killed may have had no right to leave its note.
        let release =
            (goes_back && !hold::is_on(&group.observed)).then_some(DrainStep::Release(Headcounts::Keep));
        let preparation = (connection.into_iter())
            .chain([Task::on(&group, leftovers::warning(&leftovers.kept, &[]).map(Step::Warn))])
            .chain(leftovers.removed_first.iter().map(|left| removal::group(left, None)))
            .chain([Task::on(&group, release.map(Step::Drain))]);

        let old = self.predecessor.as_ref().filter(|old| old.is_surely_ours_and_here());
        // Unless the predecessor failed to take their pods, they have none, or Pulumi is keeping them.
        let inherits_pods = old.is_some_and(|old| old.group.state.taking_over);
        replaced.retain(|it| it.id != group.id);
        let predecessor = Vec::from_iter(old.map(|old| old.group.clone()));
        let all = [&predecessor[..], &replaced].concat();
        let with_pods = if inherits_pods { &all } else { &predecessor };
        let succession =
            Succession::new(group.id.clone(), &self.owner_tags.owner, self.rollout.clone(), self.drain);
        Ok(Plan {
            news,
            preparation: preparation.filter(|task| !task.steps.is_empty()).collect(),
            announcements: succession.announcements(&all),
            obsolete: leftovers.removed_last.iter().map(|left| removal::group(left, Some(&group))).collect(),
            takeovers: if self.takes_over() { Succession::takeovers(with_pods, &group) } else { vec![] },
            group,
            desired,
        })
    }

    fn calls_kubernetes(&self) -> bool {
        policy::calls_kubernetes(self.drain_now.mode())
    }

    fn takes_over(&self) -> bool {
        let is_canary = self.program.place.as_ref().is_some_and(|place| place.is_canary);
        is_canary && self.calls_kubernetes() && !self.program.retains_the_old_group()
    }

    fn note_the_predecessor(&self, new: &mut LiveGroup) {
        let old = self.predecessor.as_ref();
        new.state.replaces = old.map(|old| old.group.state.arn.clone());
        let is_an_import = |old: &&Predecessor| old.group.state.is_an_import();
        let import = old.filter(|old| old.presence == Presence::Running).filter(is_an_import);
        new.state.replaced_import = import.map(|old| old.group.state.retained.clone().into());
    }

    /// How the `new` group waits for its nodes. A first group does not: it may be waiting for its network plugin,
    /// which the program installs next.
    fn arrival(&self, old: &Predecessor, new: &LiveGroup) -> DrainStep {
        // It is the old group's Delete that takes the shields off, so there must be one, and in this cluster.
        let shields = old.evidence == Evidence::Shown
            && old.presence == Presence::Running
            && old.group.id.cluster == new.id.cluster
            && !self.program.retains_the_old_group();
        DrainStep::AwaitNodes {
            successor: new.id.name.clone(),
            predecessor: shields.then(|| old.group.id.name.clone()),
        }
    }

    /// Why the new group cannot have the name of `holder`, and what to do.
    pub fn name_is_taken(&self, holder: &Group) -> String {
        let old = self.predecessor.as_ref().map(|old| &old.group);
        let is_replaced = |old: &&LiveGroup| {
            old.state.replaces.as_ref() == Some(&holder.arn) || Succession::leads_to(holder, &old.id)
        };
        let fix = match (old.filter(is_replaced), self.owner_tags.relation(&holder.tags)) {
            (Some(old), _) => &format!(
                "{0} has replaced that group, and Pulumi has yet to delete it. To go back to it, give the resource \
                 the inputs that it had then. Otherwise first run `pulumi up` with the inputs of {0}, which deletes \
                 it and frees the name.",
                old.id.name
            ),
            (None, Relation::Finished) if old.is_none_or(|old| old.state.arn == holder.arn) => {
                "That is the group which this one is to replace, or one from another stack of the same name. Use \
                 nodeGroupNamePrefix to run both side by side, or the option deleteBeforeReplace to accept an outage. \
                 If it belongs to no stack, a killed run left it, and you can import it or delete it."
            }
            _ if holder.tags.contains_key(ownership::OWNER) => {
                "Another eksnodes resource owns it, or an interrupted run left it. If this resource was renamed, give it \
                 an alias. Otherwise choose another name, or delete that group if it belongs to no stack."
            }
            _ => "Choose another name, or import that group.",
        };
        format!("nodeGroupName: cluster {} already has a group named {}. {fix}", holder.cluster, holder.name)
    }
}
