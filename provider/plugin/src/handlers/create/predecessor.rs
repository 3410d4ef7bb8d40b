//! The group that a Create replaces. The engine says nothing of it.

use eksnodes_model::change::preview::{self, Outlook};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::plan::drain::DrainStep;
use eksnodes_model::plan::drain::policy::{Trouble, Verdict};
use eksnodes_model::plan::predecessor::{Predecessor, Presence};
use eksnodes_model::plan::succession;
use eksnodes_model::resolve::Resolver;
use eksnodes_model::state::{Sighting, State};
use eksnodes_rpc::Value;

use super::Creation;
use crate::discover;
use crate::execute::Executor;
use crate::failure::Failure;
use crate::handlers::rollout;
use crate::session::Handover;

impl Creation<'_> {
    pub(super) async fn find_predecessor(&mut self) -> Result<(), Failure> {
        let (handoff, urn) = (&self.operation.session.handoff, &self.request.urn);
        let inputs = Value::reveal_all(&self.request.inputs);
        let renamed = succession::take_renamed(&inputs, &mut handoff.shared().deleted_groups);
        let (noted, ignored, is_named) = handoff.with(urn, |notes| {
            // Other deletions come after every creation, so this one went first, under the resource's old URN.
            if notes.predecessor().is_none() && renamed.is_some() {
                (notes.current, notes.is_deleted_first) = (renamed, true);
            }
            (notes.predecessor(), notes.ignored.clone(), notes.named_by_old_inputs.is_some())
        });
        let (mut state, presence, is_inferred) = match noted {
            Some(noted) => {
                match self.operation.observe(Sighting::of(noted.clone())).await {
                    Ok(now) if now.group().is_none() => (now.state, Presence::Gone, false),
                    Ok(now) => (now.state.clone(), Presence::of(&now.state), false),
                    // It is in a region or an account that the provider is leaving.
                    Err(Failure::Refused(_)) => (noted, Presence::Running, false),
                    Err(failure) => return Err(failure),
                }
            }
            // It is in the region that the provider is leaving.
            None if self.asked.is_some() => return Ok(()),
            None => match discover::predecessor::find(self.operation, urn, &self.draft).await? {
                Some(state) => (state.clone(), Presence::of(&state), !is_named),
                None => return Ok(()),
            },
        };
        handoff.account_for(&state.arn);
        self.marks.former_owner = state.owner.clone();
        self.draft = ignored.left_to_the_live_group(&self.draft);
        if let Some(adoption) = &mut state.retained.adoption {
            self.draft = adoption.complete(&self.draft);
        }
        self.predecessor = Some(Predecessor { state, presence, is_inferred });
        Ok(())
    }

    /// How the `new` group waits for its nodes, if it is to take over pods. A first group does not: it may be
    /// waiting for its network plugin, which the program installs next. Fails if the drain is bound to.
    pub(super) async fn arrival(&self, new: &GroupId) -> Result<Option<DrainStep>, Failure> {
        let Some(old) = self.predecessor.as_ref().filter(|_| self.operation.may_call_kubernetes()) else {
            return Ok(None);
        };
        let Some(state) = old.to_drain() else { return Ok(None) };
        let is_elsewhere = self.is_elsewhere(state).await;
        if !is_elsewhere && self.operation.verdict(Trouble::NoAccess) == Verdict::Stop {
            Executor::new(self.operation, Sighting::of(state.clone())).connect().await?;
        }
        // It is the old group's Delete that takes the shields off, so there must be one, and in this cluster.
        let may_stay = old.is_inferred || self.seat.is_some_and(|seat| seat.place.may_be_retained);
        let shields = !may_stay && !is_elsewhere && state.retained.cluster == new.cluster;
        let predecessor = shields.then(|| state.retained.name.clone());
        Ok(Some(DrainStep::AwaitNodes { successor: new.name.clone(), predecessor }))
    }

    /// Whether `group` is the original of an edit that has been undone.
    pub(super) fn goes_back_to(&self, group: &Sighting) -> bool {
        self.predecessor.as_ref().is_some_and(|old| old.replaces(&group.state.arn))
    }

    /// A replacement in a rollout waits for those before it. The predecessor may grow meanwhile.
    pub(super) async fn follow_the_canaries(&mut self) -> Result<(), Failure> {
        let Some(seat) = self.seat.filter(|_| self.has_live_predecessor()) else { return Ok(()) };
        self.operation = rollout::follow_the_canaries(self.operation, seat).await?;
        if let Some(old) = self.predecessor.as_mut().filter(|_| seat.place.stage > 0) {
            let now = self.operation.observe(Sighting::of(old.state.clone())).await;
            old.state.retained.size = now.map_or(old.state.retained.size, |now| now.state.retained.size);
        }
        Ok(())
    }

    /// Has the next member of the rollout drain a canary's predecessor, if Pulumi is sure to delete that.
    pub(super) async fn leave_the_drain_to_the_next(&self, new: &State) {
        if let Some(seat) = self.seat.filter(|seat| seat.place.is_canary && !seat.place.may_be_retained)
            && let Some(old) =
                self.predecessor.as_ref().filter(|old| !old.is_inferred).and_then(Predecessor::to_drain)
        {
            let handover = Handover { old: old.clone(), new: new.clone(), drain: self.operation.drain };
            seat.handovers().await.insert(seat.place.stage, handover);
        }
    }

    /// Whether the engine has a running group to delete, as soon as we return any state.
    pub(super) fn has_live_predecessor(&self) -> bool {
        match &self.predecessor {
            Some(old) => old.presence == Presence::Running,
            // A Check with old inputs shows that there is one, even where it cannot be found.
            None => {
                let handoff = &self.operation.session.handoff;
                self.asked.is_some()
                    || handoff.with(&self.request.urn, |notes| notes.named_by_old_inputs.is_some())
            }
        }
    }

    /// The group that the predecessor was to replace, if that has not been deleted yet. The engine never
    /// revives it, but accepts its id, and the Delete that is still due then spares it for its new claim.
    pub(super) async fn original(&self, cluster: &str) -> Result<Option<Sighting>, Failure> {
        match &self.predecessor {
            Some(old) if old.state.replaces.is_some() && !old.is_inferred => {
                discover::predecessor::original(self.operation, cluster, &old.state, &self.marks).await
            }
            _ => Ok(None),
        }
    }

    /// In the deployment too, since the group may be one that a kill kept out of the state.
    pub(super) async fn tell_of_a_takeover(&self, resolver: &Resolver<'_>, outlook: &Outlook) {
        if let Some(Predecessor { state, is_inferred: true, .. }) = &self.predecessor {
            self.operation.log.warn(&preview::takeover(&state.retained, resolver, outlook)).await;
        }
    }
}
