//! A group's stored inputs against its program, worked out the same way for Diff and for Update.

use super::{Cause, Changes, refresh};
use crate::cloud::{Facts, TemplateRef, TemplateVersion};
use crate::eks::ownership::Owner;
use crate::inputs::{Disruption, Draft, Ignored, Taint, TaintEffect};
use crate::resolve::effects::Trait;
use crate::resolve::{Prior, Resolver};
use crate::state::{LiveGroup, Shared, State};
use crate::value::Problems;
use crate::{adoption, check};

#[derive(Clone)]
pub struct Comparison {
    pub state: Shared<State>,
    pub ignored: Ignored,
    pub new: Draft,
    pub facts: Facts,
    pub changes: Changes,
    pub old: Draft,
}

impl Comparison {
    /// What would take a look-up to tell comes out as an unknown change.
    pub fn of(mut state: Shared<State>, old: Draft, new: Draft, ignored: Ignored) -> Self {
        let (old, new) = adoption::reconcile(&mut state, old, new);
        let new = ignored.frozen(&new, &old);
        let old = ignored.left_to_the_live_group(old);
        let facts = Facts::default();
        let changes = Changes::between(&old, &new, &state, &facts);
        Self { state, ignored, new, facts, changes, old }
    }

    /// Compares again, knowing what the new inputs refer to.
    pub fn learn(&mut self, facts: Facts) {
        self.changes = Changes::between(&self.old, &self.new, &self.state, &facts);
        self.facts = facts;
    }

    /// Whether the state says something of the group that is too weighty to go by without a fresh look:
    /// a busy group may have failed since, and a template that seemed deleted may be there.
    pub fn needs_a_fresh_look(&self) -> bool {
        self.state.unfinished || self.changes.list.iter().any(|change| change.cause == Cause::MissingTemplate)
    }

    /// Takes in that look. [`Comparison::learn`] then compares again.
    pub fn catch_up(&mut self, live: &State) {
        self.state.status = live.status;
        if let Some((stored, now)) =
            self.state.retained.template.as_mut().zip(live.retained.template.as_ref())
        {
            stored.missing = now.missing;
        }
    }

    /// The new inputs, as they apply to the existing group.
    pub fn resolver(&self) -> Resolver<'_> {
        Resolver { draft: &self.new, facts: &self.facts, prior: Prior::Updating(&self.state.retained) }
    }

    /// Whether an update has anything to write, for a group that is to have this `owner` tag.
    pub fn needs_aws(&self, owner: &Owner) -> bool {
        let has_new_secrets = |stored: &Owner| !owner.secret_inputs.is_subset(&stored.secret_inputs);
        self.changes.reach_aws()
            || self.state.reason_to_update(owner).is_some()
            || self.state.owner.as_ref().is_some_and(has_new_secrets)
            // The group that it has replaced may still be waiting for its drain.
            || (self.changes.touches("drain") && self.state.replaces.is_some())
    }

    /// Whether it takes a look at the live group to tell that no pod moves.
    pub fn may_move_pods(&self) -> bool {
        self.rolls() || self.sets_the_size() || !self.new_evicting_taints().is_empty()
    }

    /// The same, or that pods may still run wherever they could.
    pub fn may_concern_pods(&self) -> bool {
        self.may_move_pods() || self.changes.touches("labels") || self.changes.touches("taints")
    }

    /// The new inputs, with those that are ignored as the `live` group has them.
    pub fn inputs_for(&self, live: &LiveGroup) -> Draft {
        let drifted = refresh::drifted(self.new.as_object(), &live.state.retained, &live.observed);
        self.ignored.frozen(&self.new, &Draft::checked(&drifted))
    }

    pub fn rolls(&self) -> bool {
        self.changes.rolls()
    }

    /// Whether the roll goes before a shrink to any size but 0. That rolls more nodes, but fewer of the old
    /// kind might not hold the pods that fewer of the new kind will.
    pub fn rolls_first(&self) -> bool {
        let has_new_type =
            self.resolver().instance_types().as_ref() != Ok(&self.state.retained.instance_types);
        self.rolls() && (has_new_type || self.changes.touches("maxPods"))
    }

    /// The `NO_EXECUTE` taints that the program has gained.
    pub fn new_evicting_taints(&self) -> Vec<Taint> {
        let taints = |draft: &Draft| draft.items::<Taint>("taints").into_iter().map(|(_, taint)| taint);
        let old: Vec<_> = taints(&self.old).collect();
        taints(&self.new)
            .filter(|taint| taint.effect == TaintEffect::NoExecute && !old.contains(taint))
            .collect()
    }

    /// Sizes that drifted are put right only once a refresh has shown them, since that takes
    /// nodes away.
    pub fn sets_the_size(&self) -> bool {
        self.changes.touches("scalingConfig") || self.state.resizing
    }

    /// Unless new nodes start, a fault that the group has lived with is no reason to stop.
    pub fn excuse(&self, problems: Problems) -> Problems {
        match self.changes.disruption() {
            Disruption::InPlace => check::excuse(problems, &self.old, self.resolver().prior),
            _ => problems,
        }
    }

    /// The imported template version, if this is the first program and it claims to describe that.
    pub fn described_version(&self) -> Option<TemplateRef> {
        let is_described = self.old.is_imported() && Trait::Bootstrap.inputs().any(|it| self.old.is_set(it));
        self.state.retained.source_version().filter(|_| is_described)
    }

    /// What the change means for that which an import found, given the [`Self::described_version`].
    pub fn cautions(&self, described: Option<&TemplateVersion>) -> Problems {
        let (existing, retained) = (self.resolver(), &self.state.retained);
        let prior = if self.changes.replaces() { Prior::Replacing(retained) } else { existing.prior };
        adoption::cautions(
            &Resolver { draft: &self.old, ..existing },
            &Resolver { prior, ..existing },
            described,
        )
        .located_in(&self.new)
    }
}
