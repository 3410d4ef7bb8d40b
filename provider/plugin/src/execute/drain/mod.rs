//! Draining the nodes of a group that goes or shrinks, as far as the mode asks for it.

mod lift;
mod rounds;
mod shrink;
mod writes;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use eksnodes_kube::Kube;
use eksnodes_model::cloud::kubernetes::{Eviction, GROUP_LABEL, Node, Pod, PodRef, PodScope};
use eksnodes_model::eks::naming::GroupId;
use eksnodes_model::inputs::DrainMode;
use eksnodes_model::plan::drain::{self, Departure, Rounds, hold};
use futures::{StreamExt, TryStreamExt};
use tokio::time::{Instant, sleep};

use self::rounds::Outcome;
use super::Executor;
use crate::failure::{Elapsed, Failure};
use crate::lookups::Access;
use crate::session::Operation;

const CALLS_AT_ONCE: usize = 16;
const DRAINING: &str = "draining the nodes";
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// What an executor keeps of the drain that it has begun.
#[derive(Default)]
pub(super) struct DrainNotes {
    /// Set for as long as our marks may be out.
    pub access: Option<Arc<Access>>,
    pub successor: Option<String>,
    /// Stays set if Cancel or the timeout cuts the patches off.
    pub is_patching: bool,
    pub answers: Vec<(PodRef, Eviction)>,
    pub ended: BTreeSet<String>,
}

fn now() -> Duration {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

/// Quick while pods move, slower as nothing happens, and slower for an API server that is slow to answer.
async fn pause(quiet_time: Duration, round_began: Instant) {
    sleep((quiet_time / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).max(round_began.elapsed() / 4)).await;
}

async fn pods_in(api: &Kube, scopes: Vec<PodScope<'_>>) -> Result<Vec<Pod>, eksnodes_kube::Error> {
    let lists: Vec<_> = scopes.into_iter().map(|scope| api.pods(scope)).collect();
    futures::stream::iter(lists).buffered(CALLS_AT_ONCE).try_concat().await
}

impl Operation<'_> {
    /// The way into a cluster that may be drained. `None` if the mode lets the run go on without one.
    pub async fn access_for_draining(self, cluster: &str) -> Result<Option<Arc<Access>>, Failure> {
        if self.drain.mode() == DrainMode::Off {
            return Ok(None);
        }
        let reason = match self.lookups.kubernetes(cluster).await {
            Ok(access) => match &access.cannot_drain {
                Some(reason) => reason.clone(),
                None => return Ok(Some(access)),
            },
            Err(reason) => reason,
        };
        self.go_without_a_drain(cluster, &reason).await.map(|()| None)
    }
}

impl Executor<'_> {
    /// For a group that is to take over the pods of another.
    pub async fn await_ready_nodes(&self) -> Result<(), Failure> {
        self.operation.clock.race("waiting for the new nodes to be Ready", self.watch_new_nodes()).await
    }

    async fn watch_new_nodes(&self) -> Result<(), Failure> {
        let (id, wanted) = (&self.sighting.id, self.sighting.state.retained.size.desired);
        let (handoff, arn) = (&self.operation.session.handoff, &self.sighting.state.arn);
        if wanted == 0 || handoff.shared().unready.contains(arn) {
            return Ok(());
        }
        let Some(access) = self.operation.access_for_draining(&id.cluster).await? else { return Ok(()) };
        let (mut last_progress, mut fewest, mut report) = (Instant::now(), i32::MAX, String::new());
        while last_progress.elapsed() <= self.operation.drain.stall_timeout() && !self.is_out_of_time() {
            let began = Instant::now();
            match self.nodes(&access.api).await {
                Ok(nodes) => match drain::nodes_to_come(&id.name, wanted.min(self.live_size().await), &nodes)
                {
                    0 => return Ok(()),
                    missing if missing < fewest => {
                        (last_progress, fewest) = (began, missing);
                        let look = format!("kubectl describe nodes -l {GROUP_LABEL}={}", id.name);
                        report = format!(
                            "\n  {missing} of the {wanted} nodes of {id} are not Ready. Look at them with `{look}`."
                        );
                        self.operation
                            .log
                            .status(&format!("waiting for {missing} of {wanted} new nodes to be Ready"))
                            .await;
                    }
                    _ => {}
                },
                Err(error) if error.is_denied() => return self.lose_access(error.into()).await,
                Err(error) if fewest == i32::MAX => report = format!("\n  {error}"),
                Err(_) => {}
            }
            pause(last_progress.elapsed(), began).await;
        }
        self.stall(&report, "The old nodes are drained all the same").await?;
        handoff.shared().unready.insert(arn.clone());
        Ok(())
    }

    async fn nodes(&self, api: &Kube) -> Result<Vec<Node>, eksnodes_kube::Error> {
        let mut nodes = api.nodes().await?;
        drain::recognise(&mut nodes, &self.sighting);
        Ok(nodes)
    }

    /// A drain that is not required leaves half of the timeout to the work that it comes before.
    fn is_out_of_time(&self) -> bool {
        self.operation.drain.mode() != DrainMode::Required && self.operation.clock.is_half_spent()
    }

    /// An autoscaler may have shrunk the group since it was observed.
    async fn live_size(&self) -> i32 {
        let Some(name) = &self.sighting.state.auto_scaling_group else { return i32::MAX };
        self.aws().auto_scaling_group(name).await.ok().flatten().map_or(i32::MAX, |live| live.desired)
    }

    /// Before the group is deleted.
    pub(super) async fn drain_all(&mut self, successor: Option<&GroupId>) -> Result<(), Failure> {
        let successor =
            successor.filter(|id| id.cluster == self.sighting.id.cluster).map(|id| id.name.clone());
        let Some(departure) = Departure::of(&self.sighting, successor) else { return Ok(()) };
        let Some(access) = self.operation.access_for_draining(&self.sighting.id.cluster).await? else {
            return Ok(());
        };
        self.drain.successor = departure.successor.clone();
        self.drain(access, departure).await?;
        if self.drain.successor.is_some() {
            self.lift_node_marks(|_| true).await;
        }
        Ok(())
    }

    async fn drain(&mut self, access: Arc<Access>, departure: Departure) -> Result<(), Failure> {
        self.drain.access = Some(access.clone());
        let Operation { clock, drain, .. } = self.operation;
        let draining = async {
            self.hold_the_autoscaler().await?;
            self.go_round(&access.api, &mut Rounds::new(departure, drain.stall_timeout(), now())).await
        };
        match clock.race_as_one(DRAINING, draining).await {
            Ok(Outcome::Drained) => Ok(()),
            Ok(Outcome::NowhereToGo) => {
                self.warn(
                    "no other node is left in the cluster, so these nodes end with any pods still on them",
                )
                .await;
                Ok(())
            }
            Ok(Outcome::Stalled(report)) => {
                self.stall(&report, "The nodes end all the same, with the pods that are left").await
            }
            Err(failure @ Failure::Kubernetes(_)) => self.lose_access(failure).await,
            Err(failure) => Err(failure),
        }
    }

    /// A drain is of use without the hold too, so a refusal only warns.
    async fn hold_the_autoscaler(&mut self) -> Result<(), Failure> {
        let Some(live) = &self.sighting.observed.auto_scaling_group else { return Ok(()) };
        match self.run(hold::take(live, &self.sighting.id.cluster)).await {
            Err(failure @ Failure::Aws { .. }) => {
                self.warn(&format!("an autoscaler may grow the group while it is drained: {failure}")).await;
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// `otherwise` is what happens unless the drain is required.
    async fn stall(&self, report: &str, otherwise: &str) -> Result<(), Failure> {
        let drain = self.operation.drain;
        let stalled = match self.is_out_of_time() {
            true => format!("the drain has used half of the time in customTimeouts.{report}"),
            false => {
                format!("the drain stalled: nothing moved for {}.{report}", Elapsed(drain.stall_timeout()))
            }
        };
        if drain.mode() == DrainMode::Required {
            return Err(Failure::Stalled(format!("{stalled}\n{}", drain::ways_out())));
        }
        let advice = "To stop in such a case, set drain.mode to Required";
        self.warn(&format!("{stalled}\n{otherwise}. {advice}.")).await;
        Ok(())
    }

    async fn lose_access(&self, failure: Failure) -> Result<(), Failure> {
        self.operation.go_without_a_drain(&self.sighting.id.cluster, &failure.to_string()).await
    }
}
