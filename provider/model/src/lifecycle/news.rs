//! What a Create says of the group that it replaces.

use super::create::{Creation, Neighbours};
use super::predecessor::{Evidence, Presence};
use crate::change::forecast::{Disturbance, NodeLoss, Prospect};
use crate::change::outlook::{Notice, Outlook};
use crate::change::preview;
use crate::eks::naming::GroupId;
use crate::eks::ownership::Relation;
use crate::resolve::Resolver;

impl Creation {
    pub fn notice(&self, successor: &Resolver, outlook: &Outlook) -> Option<Notice> {
        let changes = self.former.request().map(|request| &request.changes);
        let is_routine = self
            .predecessor
            .as_ref()
            .is_none_or(|old| preview::is_routine(changes, &old.group.state.retained, successor, outlook));
        outlook.notice(self.news(successor, outlook), is_routine)
    }

    /// The damage of a replacement.
    pub fn news(&self, successor: &Resolver, outlook: &Outlook) -> Option<String> {
        let old = self.predecessor.as_ref()?;
        let retained = &old.group.state.retained;
        match (self.former.request(), old.presence, old.evidence) {
            (Some(request), Presence::InAnotherRegion, _) => {
                Some(preview::replacement_elsewhere(&request.changes, outlook))
            }
            (Some(request), ..) => Some(preview::replacement(&request.changes, retained, successor, outlook)),
            (None, Presence::Running | Presence::InAnotherAccount, Evidence::Shown) => {
                Some(preview::ordered_replacement(retained, successor, outlook))
            }
            (None, ..) => None,
        }
    }

    /// For a predecessor that only its tags show. It may be one that a kill has kept out of the state.
    pub fn warning_of_a_guess(&self, successor: &Resolver, outlook: &Outlook) -> Option<String> {
        let old = self.predecessor.as_ref().filter(|old| old.evidence != Evidence::Shown)?;
        Some(preview::takeover(&old.group.state.retained, successor, outlook))
    }

    /// What it does to the cluster of the predecessor, and to that of the new group if that is another.
    pub fn disturbances(&self, successor: &Resolver, id: Option<GroupId>) -> [Option<Disturbance>; 2] {
        let prospect = Prospect::of(successor, self.predecessor.as_ref().map(|old| &*old.group.state));
        let replacement = self.replacement(successor, &prospect);
        let is_counted = replacement.as_ref().is_some_and(|it| it.prospect.is_some());
        [replacement, id.filter(|_| !is_counted).map(|id| Disturbance::creation(id, prospect))]
    }

    fn replacement(&self, successor: &Resolver, prospect: &Prospect) -> Option<Disturbance> {
        let old = self
            .predecessor
            .as_ref()
            .filter(|old| matches!(old.presence, Presence::Running | Presence::BeyondRepair))?;
        let state = &old.group.state;
        let stays_in_the_cluster =
            successor.cluster_name().ok().is_none_or(|name| name == state.retained.cluster);
        let mut disturbance = Disturbance::of(state, stays_in_the_cluster.then(|| prospect.clone()));
        disturbance.goes_first = successor.name().is_ok_and(|name| name == state.retained.name);
        let is_uncertain =
            self.former.request().is_some_and(|request| preview::is_uncertain(&request.changes));
        // A group that is beyond repair may have no node at all.
        if is_uncertain || old.evidence != Evidence::Shown || old.presence == Presence::BeyondRepair {
            disturbance.node_loss = NodeLoss::Perhaps;
        }
        Some(disturbance)
    }

    /// A preview's verdict on the holder of the new group's name. It leaves among the `neighbours` only one that the
    /// plan may yet find a use for.
    pub fn foresee_the_name(&self, neighbours: &mut Neighbours) -> Result<Option<String>, String> {
        // It may be deleted first, by an option that we are not told of.
        if let Some(old) = neighbours.namesake.take_if(|holder| self.is_the_predecessor(holder)) {
            return Ok(self.former.request().is_none().then(|| self.name_is_taken(&old)));
        }
        let may_be_used = |holder: &&crate::cloud::Group| {
            let replaces_it =
                self.former.state().is_some_and(|old| old.replaces.as_ref() == Some(&holder.arn));
            replaces_it || self.owner_tags.relation(&holder.tags) == Relation::Unfinished
        };
        let stranger = neighbours.namesake.as_ref().filter(|holder| !may_be_used(holder));
        stranger.map_or(Ok(None), |holder| Err(self.name_is_taken(holder)))
    }
}
