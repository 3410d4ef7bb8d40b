//! Taking turns in the rollout of a set.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use eksnodes_model::lifecycle::rollout::{self, Lane, Rollout};
use eksnodes_rpc::Urn;
use eksnodes_wait::{Pace, retry};
use futures::future::try_join_all;
use tokio::time::Instant;

use super::locks::{self, Lock};
use super::{Operation, locked};
use crate::failure::{Failure, Trying};
use crate::lookups::LOOKING_UP;

const WAITING: &str = "waiting for its turn in the rollout";
pub(super) const FOR_A_TURN: Pace = Pace::growing(Duration::from_millis(20), 0.1, Duration::from_millis(500));
/// The engine goes straight from a Delete to its Create. If another resource fails in between, it drops the Create
/// and tells nobody.
const TIME_FOR_A_CREATE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Rollouts {
    /// Those that hold a turn or wait for one. A ticket leaves with its call.
    tickets: Mutex<Vec<Weak<Ticket>>>,
    /// The turns of groups that were deleted first, and since when they have been waiting for their Creates.
    kept: Mutex<BTreeMap<Urn, (Arc<Ticket>, Instant)>>,
    /// By set: the member that has failed, and the lock that tells other processes of it.
    failures: Mutex<BTreeMap<String, (Urn, Option<Lock>)>>,
}

struct Ticket {
    member: Urn,
    set: String,
    lane: Lane,
    turn: Mutex<Option<Lock>>,
}

/// One call's part in a rollout. A resource that takes no turns has one too, which never makes it wait.
pub struct RolloutPermit<'a> {
    rollouts: &'a Rollouts,
    member: Urn,
    rollout: Option<Rollout>,
    ticket: Option<Arc<Ticket>>,
}

impl Rollouts {
    pub fn permit(&self, member: &Urn, rollout: Option<Rollout>) -> RolloutPermit<'_> {
        RolloutPermit { rollouts: self, member: member.clone(), rollout, ticket: None }
    }

    /// For a Create or an Update. It goes on with the member's kept turn, or after its failure if a hook asks for that.
    pub fn resume(&self, member: &Urn, rollout: Option<Rollout>) -> RolloutPermit<'_> {
        locked(&self.failures).retain(|_, (failed, _)| failed != member);
        RolloutPermit {
            ticket: locked(&self.kept).remove(member).map(|(it, _)| it),
            ..self.permit(member, rollout)
        }
    }

    fn check(&self, set: &str) -> Result<(), Failure> {
        let is_overdue = |(ticket, since): &&(Arc<Ticket>, Instant)| {
            ticket.set == set && since.elapsed() > TIME_FOR_A_CREATE
        };
        if let Some((member, _)) = locked(&self.failures).get(set) {
            Err(Failure::RolloutStopped(member.name().into()))
        } else if let Some((ticket, _)) = locked(&self.kept).values().find(is_overdue) {
            Err(Failure::RolloutAbandoned(ticket.member.name().into()))
        } else if locks::is_taken(set)? {
            Err(Failure::RolloutStopped("another group of the set".into()))
        } else {
            Ok(())
        }
    }

    /// Says whether the `ticket` has its turn now.
    fn offer_a_turn(&self, ticket: &Ticket) -> Result<bool, Failure> {
        let Lane { id, limit } = &ticket.lane;
        let turn =
            (0..*limit).find_map(|slot| locks::take(&format!("{id}-{slot}")).transpose()).transpose()?;
        // Only now, since a member that fails says so before it lets go of its turn.
        self.check(&ticket.set)?;
        let mut held = locked(&ticket.turn);
        *held = turn;
        Ok(held.is_some())
    }

    fn standing(&self, lane: &Lane) -> String {
        let tickets = Vec::from_iter(locked(&self.tickets).iter().filter_map(Weak::upgrade));
        let names = |has_its_turn| {
            let fitting = tickets
                .iter()
                .filter(|it| it.lane.id == lane.id && locked(&it.turn).is_some() == has_its_turn);
            Vec::from_iter(fitting.map(|ticket| ticket.member.name()))
        };
        rollout::standing(&names(true), &names(false))
    }
}

impl RolloutPermit<'_> {
    /// For a Delete, which may learn of its rollout only from AWS.
    pub fn join(&mut self, rollout: Option<Rollout>) {
        self.rollout = rollout;
    }

    /// Fails if the rollout has stopped.
    pub fn check(&self) -> Result<(), Failure> {
        self.rollout.iter().try_for_each(|rollout| self.rollouts.check(&rollout.set))
    }

    /// Before pods are moved in `cluster`. The turn is held until the call ends. Says whether there was one to wait
    /// for, in which case the `operation` has its whole time ahead again.
    pub async fn await_turn(
        &mut self,
        operation: &mut Operation<'_>,
        cluster: &str,
    ) -> Result<bool, Failure> {
        let Some(rollout) = self.rollout.as_ref().filter(|_| self.ticket.is_none()) else { return Ok(false) };
        self.check()?;
        let Some(lane) = &rollout.lane else { return Ok(false) };
        let (rollouts, waiting) = (self.rollouts, operation.untimed());
        let ticket = Ticket {
            member: self.member.clone(),
            set: rollout.set.clone(),
            lane: lane.clone(),
            turn: None.into(),
        };
        let ticket = self.ticket.insert(Arc::new(ticket));
        locked(&rollouts.tickets).push(Arc::downgrade(ticket));

        outwait_earlier_runs(waiting, rollout, cluster).await.map_err(undisturbed)?;
        if !rollouts.offer_a_turn(ticket)? {
            let offer = || async { rollouts.offer_a_turn(ticket) };
            let turn = retry(FOR_A_TURN, offer, |offer| matches!(offer, Ok(false)));
            waiting
                .wait(WAITING, || async { Some(rollouts.standing(lane)) }, turn)
                .await
                .map_err(undisturbed)?;
        }
        operation.log.status(&format!("in the rollout, {}", rollouts.standing(lane))).await;
        *operation = operation.restarted();
        Ok(true)
    }

    /// Leaves the turn of a Delete to the Create that follows it.
    pub fn keep_turn(&mut self) {
        let kept = self.ticket.take().map(|ticket| (self.member.clone(), (ticket, Instant::now())));
        locked(&self.rollouts.kept).extend(kept);
    }

    /// Ends the call. A failure stops the rollout.
    pub fn finish<T, E>(self, outcome: Result<T, E>) -> Result<T, E> {
        if let (Some(Rollout { set, .. }), Err(_)) = (&self.rollout, &outcome) {
            let failure = || (self.member.clone(), locks::take(set).ok().flatten());
            locked(&self.rollouts.failures).entry(set.clone()).or_insert_with(failure);
        }
        outcome
    }
}

fn undisturbed(failure: Failure) -> Failure {
    if let Failure::Cancelled(_) = failure { Failure::RolloutCancelled } else { failure }
}

async fn outwait_earlier_runs(
    operation: Operation<'_>,
    rollout: &Rollout,
    cluster: &str,
) -> Result<(), Failure> {
    let groups = async { operation.lookups.groups(cluster).await.trying(LOOKING_UP) };
    let groups = operation.clock.race(WAITING, groups).await?;
    let busy = rollout.left_busy(groups.all());
    let Some(first) = busy.first() else { return Ok(()) };
    let rests = try_join_all(Vec::from_iter(busy.iter().map(|group| operation.lookups.rest(group.id()))));
    let why = || async { Some(format!("an earlier run has left EKS at work on {}", first.name)) };
    operation.wait(WAITING, why, async { rests.await.map(drop).trying(LOOKING_UP) }).await
}
