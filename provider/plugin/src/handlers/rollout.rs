//! Waiting for a member's turn in the rollout of its set.

use std::time::Duration;

use eksnodes_model::cloud::Status;
use eksnodes_model::state::Sighting;
use futures::FutureExt;
use tokio::time::{sleep, timeout};

use crate::execute::Executor;
use crate::failure::{Failure, Trying};
use crate::lookups::LOOKING_UP;
use crate::session::{Handover, LONG_TIMEOUT, Operation, Seat};

const WAITING: &str = "waiting for its turn in the rollout";
/// For calls that the engine starts together with this one.
const TIME_TO_ARRIVE: Duration = Duration::from_secs(1);
/// A wait that is shorter is not worth a status.
const A_MOMENT: Duration = Duration::from_millis(200);
const UNLIMITED: Duration = LONG_TIMEOUT.saturating_mul(1000);

/// Before a roll or a drain in `cluster`. Gives the `operation` with its whole time still ahead.
pub(super) async fn await_turn<'a>(
    operation: Operation<'a>,
    seat: &Seat,
    cluster: &str,
) -> Result<Operation<'a>, Failure> {
    if seat.is_deletion() && seat.place.stage > 0 {
        let earlier = sleep(TIME_TO_ARRIVE).then(|()| seat.earlier_deletions());
        wait(operation, earlier.map(Ok)).await?;
    }
    follow_the_canaries(operation, seat).await?;
    if seat.place.max_concurrent.is_some() {
        let outwait = || outwait_earlier_rolls(untimed(operation), seat, cluster);
        wait(operation, seat.earlier_rolls().get_or_try_init(outwait)).await?;
    }
    wait(operation, seat.turn()).await?;
    Ok(restarted(operation))
}

/// Moves the pods of the canaries before this member that have been replaced. Their own Deletes come
/// only at the end of the run, when it would be too late to stop the others.
pub(super) async fn follow_the_canaries<'a>(
    operation: Operation<'a>,
    seat: &Seat,
) -> Result<Operation<'a>, Failure> {
    let mut handovers = wait(operation, seat.handovers().map(Ok)).await?;
    seat.check()?;
    while let Some(next) = handovers.first_entry().filter(|next| *next.key() < seat.place.stage) {
        let handover = next.remove();
        if let Err(failure) = drain(operation, &handover).await {
            let canary = handover.old.retained.id();
            seat.stop(&canary.name);
            let stopped = "This group is left as it is, since that one goes before it in the rollout.";
            return Err(Failure::Refused(format!("{}\n{stopped}", failure.about(canary))));
        }
    }
    if seat.is_deletion() {
        handovers.remove(&seat.place.stage);
    }
    Ok(restarted(operation))
}

async fn drain(operation: Operation<'_>, Handover { old, new, drain }: &Handover) -> Result<(), Failure> {
    let operation = Operation { drain: *drain, clock: operation.clock.restarted(LONG_TIMEOUT), ..operation };
    operation
        .log
        .status(&format!("draining {}, which goes before it in the rollout", old.retained.name))
        .await;
    let old = operation.observe(Sighting::of(old.clone())).await?;
    Executor::new(operation, old).drain_ahead(&Sighting::of(new.clone())).await
}

/// The rolls that an interrupted run has left going hold no turn, and count all the same.
async fn outwait_earlier_rolls(operation: Operation<'_>, seat: &Seat, cluster: &str) -> Result<(), Failure> {
    let Operation { session, lookups, .. } = operation;
    let groups = lookups.groups(cluster).await.trying(LOOKING_UP)?;
    let busy = Vec::from_iter(groups.all().iter().filter(|group| group.status == Status::Updating));
    if !busy.is_empty() {
        // Only its Diff shows which resource a group belongs to.
        sleep(TIME_TO_ARRIVE * 2).await;
    }
    for group in busy {
        let urn = session.handoff.shared().urns.get(&group.arn).cloned();
        if urn.is_some_and(|urn| session.rollouts.are_in_one_set(seat, &urn)) {
            Executor::new(operation, Sighting::at(group.id(), false)).outwait_update(WAITING).await?;
        }
    }
    Ok(())
}

/// Only Cancel ends it: `customTimeouts` is for the member's own work.
async fn wait<T>(
    operation: Operation<'_>,
    others: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let mut others = Box::pin(others);
    if let Ok(over) = timeout(A_MOMENT, &mut others).await {
        return over;
    }
    operation.log.status(WAITING).await;
    untimed(operation).clock.race(WAITING, others).await
}

fn untimed(operation: Operation<'_>) -> Operation<'_> {
    Operation { clock: operation.clock.restarted(UNLIMITED), ..operation }
}

fn restarted(operation: Operation<'_>) -> Operation<'_> {
    Operation { clock: operation.clock.restarted(operation.clock.allowed()), ..operation }
}
