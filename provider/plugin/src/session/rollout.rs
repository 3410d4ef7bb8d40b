//! What the members of a set share while they take turns.
//!
//! Construct registers the canaries one by one, which orders their Creates and Updates. The rest is
//! settled here, since only a member's own calls know whether it is disturbed, and since the engine
//! deletes replaced groups last and in no order.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use eksnodes_model::inputs::{Drain, Place};
use eksnodes_model::state::State;
use eksnodes_rpc::Urn;
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore, watch};

use crate::failure::Failure;

#[derive(Default)]
pub struct Rollouts(Mutex<Register>);

#[derive(Default)]
struct Register {
    /// Every resource that this run has checked.
    places: BTreeMap<Urn, Option<Place>>,
    /// By the members' qualified type and the set's name.
    sets: BTreeMap<(String, String), Arc<Rollout>>,
    /// The turns of groups that were deleted first, which last until their successors are there.
    kept_turns: BTreeMap<Urn, OwnedSemaphorePermit>,
}

struct Rollout {
    /// For a group that leaves the set.
    last_place: Place,
    /// Closed by the first failure.
    turns: Arc<Semaphore>,
    failed_member: OnceLock<String>,
    /// How many Deletes of each stage are under way.
    deletions: watch::Sender<BTreeMap<usize, usize>>,
    /// By stage. It stays locked while one of them is drained.
    handovers: tokio::sync::Mutex<BTreeMap<usize, Handover>>,
    earlier_rolls: OnceCell<()>,
}

/// A canary that this run has replaced, and whose pods are still on the old group.
pub struct Handover {
    pub old: State,
    pub new: State,
    pub drain: Drain,
}

/// One call's part in a rollout.
pub struct Seat {
    pub place: Place,
    urn: Urn,
    rollout: Arc<Rollout>,
    turn: OnceLock<OwnedSemaphorePermit>,
    is_deletion: bool,
}

impl Register {
    fn rollout(&mut self, urn: &Urn, place: &Place) -> Arc<Rollout> {
        let begin = || {
            let turns = place.max_concurrent.unwrap_or(usize::MAX).clamp(1, Semaphore::MAX_PERMITS);
            Arc::new(Rollout {
                last_place: place.of_a_leaver(),
                turns: Semaphore::new(turns).into(),
                failed_member: OnceLock::new(),
                deletions: watch::Sender::default(),
                handovers: Default::default(),
                earlier_rolls: OnceCell::new(),
            })
        };
        self.sets.entry((urn.qualified_type().into(), place.set.clone())).or_insert_with(begin).clone()
    }

    fn seat(&mut self, urn: &Urn, place: Place, is_deletion: bool) -> Seat {
        let rollout = self.rollout(urn, &place);
        if is_deletion {
            rollout.deletions.send_modify(|stages| *stages.entry(place.stage).or_default() += 1);
        }
        let turn = self.kept_turns.remove(urn).map(OnceLock::from).unwrap_or_default();
        Seat { place, urn: urn.clone(), rollout, turn, is_deletion }
    }

    /// The program's rollout counts if the set is still in it, and the `stored` one if not. A destroy
    /// checks nothing and has no rollout: its pods would be moved from group to group until none had room.
    fn place_of_a_leaver(&self, urn: &Urn, stored: Option<Place>) -> Option<Place> {
        let holds_it = |(kind, set): &(String, String)| {
            kind == urn.qualified_type()
                && urn.name().strip_prefix(set).is_some_and(|key| key.starts_with('-'))
        };
        let current = self.sets.iter().rfind(|(set, _)| holds_it(set)).map(|(_, it)| it.last_place.clone());
        current.or(stored.filter(|_| !self.places.is_empty()).map(|place| place.of_a_leaver()))
    }
}

impl Rollouts {
    fn register(&self) -> MutexGuard<'_, Register> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn enrol(&self, urn: &Urn, place: Option<Place>) {
        let mut register = self.register();
        if let Some(place) = &place {
            register.rollout(urn, place);
        }
        register.places.insert(urn.clone(), place);
    }

    /// For a Create or an Update.
    pub fn seat(&self, urn: &Urn) -> Option<Seat> {
        let mut register = self.register();
        let place = register.places.get(urn)?.clone()?;
        Some(register.seat(urn, place, false))
    }

    pub fn seat_for_deletion(&self, urn: &Urn, stored: Option<Place>) -> Option<Seat> {
        let mut register = self.register();
        let place =
            register.places.get(urn).cloned().unwrap_or_else(|| register.place_of_a_leaver(urn, stored))?;
        Some(register.seat(urn, place, true))
    }

    /// Leaves the turn of a Delete to the Create that follows it.
    pub fn keep_turn(&self, seat: &mut Seat) {
        let mut register = self.register();
        if register.places.contains_key(&seat.urn) {
            register.kept_turns.extend(seat.turn.take().map(|turn| (seat.urn.clone(), turn)));
        }
    }

    pub fn are_in_one_set(&self, seat: &Seat, other: &Urn) -> bool {
        let set = self.register().places.get(other).cloned().flatten().map(|place| place.set);
        other.qualified_type() == seat.urn.qualified_type() && set.as_ref() == Some(&seat.place.set)
    }
}

impl Seat {
    /// Fails if a member has.
    pub fn check(&self) -> Result<(), Failure> {
        match self.rollout.failed_member.get() {
            Some(member) => Err(Failure::RolloutStopped(member.clone())),
            None => Ok(()),
        }
    }

    pub fn is_deletion(&self) -> bool {
        self.is_deletion
    }

    pub async fn earlier_deletions(&self) {
        let are_over =
            |stages: &BTreeMap<usize, usize>| stages.range(..self.place.stage).all(|(_, n)| *n == 0);
        let _cannot_close = self.rollout.deletions.subscribe().wait_for(are_over).await.map(drop);
    }

    pub async fn handovers(&self) -> tokio::sync::MutexGuard<'_, BTreeMap<usize, Handover>> {
        self.rollout.handovers.lock().await
    }

    pub fn earlier_rolls(&self) -> &OnceCell<()> {
        &self.rollout.earlier_rolls
    }

    /// It is held until the call ends.
    pub async fn turn(&self) -> Result<(), Failure> {
        if self.turn.get().is_none()
            && let Ok(turn) = self.rollout.turns.clone().acquire_owned().await
        {
            self.turn.get_or_init(|| turn);
        }
        self.check()
    }

    /// Stops the rollout. A failure must do so before it lets go of anything that others wait for.
    pub fn stop(&self, member: &str) {
        self.rollout.failed_member.get_or_init(|| member.into());
        self.rollout.turns.close();
    }

    /// Ends the call with this `outcome`.
    pub fn leave<T, E>(seat: Option<Self>, outcome: Result<T, E>) -> Result<T, E> {
        if let (Some(seat), Err(_)) = (&seat, &outcome) {
            seat.stop(seat.urn.name());
        }
        outcome
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if self.is_deletion {
            let ended = |stages: &mut BTreeMap<_, usize>| stages.get_mut(&self.place.stage).map(|n| *n -= 1);
            self.rollout.deletions.send_if_modified(|stages| ended(stages).is_some());
        }
    }
}
