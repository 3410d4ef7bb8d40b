//! Which pods to evict now.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Rounds, View, seconds};
use crate::cloud::kubernetes::{Allowance, Eviction, Pod, PodRef, Workload};
use crate::plan::Step;

/// An operator may open its budget only once it has seen an eviction refused, so a shut one is tried too.
const TIME_BETWEEN_TRIES: Duration = Duration::from_secs(5);
/// For a controller to make the pod that takes an evicted one's place.
const TIME_TO_REPLACE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(super) struct Refusal {
    time: Duration,
    /// The server's, unless it was for a budget.
    pub message: Option<String>,
}

/// Keeps a workload with no budget to one pod on the move. All the drains of a cluster share it.
#[derive(Debug, Default)]
pub struct Pacing(BTreeMap<Workload, Move>);

#[derive(Debug)]
struct Move {
    uid: String,
    time: Duration,
    /// How many of the workload's pods were Ready before it.
    ready: usize,
}

impl Pacing {
    /// Whether the Ready `pod` may go now, given all the pods of its workload. If so, it counts as moving.
    fn admit(&mut self, pod: &Pod, peers: &[&Pod], now: Duration) -> bool {
        let is_up = |peer: &&&Pod| peer.is_ready && peer.deletion_time.is_none();
        let ready_but = |uid: &str| peers.iter().filter(is_up).filter(|peer| peer.uid != uid).count();
        let may_go = match self.0.get(&pod.workload()) {
            // The last attempt got no answer.
            Some(last) if last.uid == pod.uid => true,
            Some(last) => {
                let was_scaled_down = now > last.time + TIME_TO_REPLACE
                    && peers.iter().all(|peer| is_up(&peer) && peer.uid != last.uid);
                ready_but(&last.uid) >= last.ready || was_scaled_down
            }
            // A run that was killed may have one on the move.
            None => !peers.iter().any(|peer| peer.deletion_time.is_some_and(|end| end > seconds(now))),
        };
        if may_go {
            self.0.insert(
                pod.workload(),
                Move { uid: pod.uid.clone(), time: now, ready: ready_but(&pod.uid) + 1 },
            );
        }
        may_go
    }
}

impl View {
    pub(super) fn workloads(&self) -> BTreeMap<Workload, Vec<&Pod>> {
        let mut workloads = BTreeMap::<_, Vec<_>>::new();
        for pod in self.neighbours.iter().filter(|pod| !pod.is_finished) {
            workloads.entry(pod.workload()).or_default().push(pod);
        }
        workloads
    }
}

impl Rounds {
    /// Where the other pods of a workload matter: to pace one with no budget, or to explain a stall.
    pub fn namespaces(&self, view: &View, now: Duration) -> BTreeSet<String> {
        let is_paced = |pod: &Pod| pod.deletion_time.is_none() && view.budgets.covering(pod).is_empty();
        let due = self.due(&view.pods, now).into_iter();
        due.filter(|pod| self.is_stalled(now) || is_paced(pod)).map(|pod| pod.namespace.clone()).collect()
    }

    /// `listed` are the nodes whose pods the `view` has.
    pub fn evictions(
        &mut self,
        listed: &[String],
        view: &View,
        pacing: &mut Pacing,
        now: Duration,
    ) -> Option<Step> {
        self.count_pods(listed, &view.pods, now);
        let (due, workloads) = (self.due(&view.pods, now), view.workloads());
        // The others may need a critical pod, such as a storage driver's, in order to leave.
        let with_ordinary_pods: BTreeSet<_> =
            due.iter().filter(|pod| !pod.is_critical).map(|pod| &pod.node).collect();
        let mut spent = BTreeMap::<String, i32>::new();

        let mut chosen = Vec::new();
        for pod in due.iter().filter(|pod| pod.deletion_time.is_none() && !self.evicted.contains(&pod.uid)) {
            let refusal = self.refusals.get(&pod.uid);
            let may_try = refusal.is_none_or(|refusal| now >= refusal.time + TIME_BETWEEN_TRIES);
            let may_go = match view.budgets.covering(pod)[..] {
                _ if pod.is_critical && with_ordinary_pods.contains(&pod.node) => false,
                [] if pod.is_ready => {
                    may_try
                        && pacing.admit(pod, workloads.get(&pod.workload()).map_or(&[], Vec::as_slice), now)
                }
                [budget]
                    if pod.is_ready
                        && let Allowance::Now(allowed) = budget.allowance() =>
                {
                    let spent = spent.entry(budget.to_string()).or_default();
                    let may_go =
                        *spent < allowed && (may_try || refusal.is_some_and(|it| it.message.is_none()));
                    *spent += i32::from(may_go);
                    may_go
                }
                _ => may_try,
            };
            if may_go {
                chosen.push(PodRef {
                    namespace: pod.namespace.clone(),
                    name: pod.name.clone(),
                    uid: pod.uid.clone(),
                });
            }
        }
        (!chosen.is_empty()).then_some(Step::Evict(chosen))
    }

    pub fn hear(&mut self, answers: Vec<(PodRef, Eviction)>, pacing: &mut Pacing, now: Duration) {
        for (PodRef { uid, .. }, answer) in answers {
            let message = match answer {
                Eviction::Begun | Eviction::Gone => {
                    self.last_progress = self.last_progress.max(now);
                    self.evicted.insert(uid);
                    continue;
                }
                Eviction::BlockedByBudget => None,
                Eviction::Refused(message) => Some(message),
            };
            pacing.0.retain(|_, moving| moving.uid != uid);
            self.refusals.insert(uid, Refusal { time: now, message });
        }
    }
}
