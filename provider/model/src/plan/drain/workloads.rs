//! How many Ready pods each workload had, and whether it has them again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Topic, seconds};
use crate::cloud::kubernetes::{Pod, Replicas, Tally, Workload};
use crate::value::TextMap;

/// These differ between the pods of one workload, or between its revisions.
const OWN_LABELS: [&str; 4] = [
    "pod-template-hash",
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
];

/// A pod that has restarted this often, and only just become Ready, was broken before we came.
const RESTARTS_OF_A_CRASH_LOOP: u32 = 3;
const SECONDS_BETWEEN_CRASHES: i64 = 60;

/// Whether it counts towards its workload's headcount.
pub(super) fn is_steady(pod: &Pod, now: Duration) -> bool {
    let is_looping = pod.restarts >= RESTARTS_OF_A_CRASH_LOOP
        && seconds(now) < pod.readiness_time.saturating_add(SECONDS_BETWEEN_CRASHES);
    pod.is_ready && pod.deletion_time.is_none() && !is_looping
}

#[derive(Debug, Default)]
pub(super) struct Workloads {
    peers: BTreeMap<Workload, Peers>,
    /// The highest number that we have counted, or that any drain has written on a node.
    headcounts: Tally,
    /// Those that this drain answers for: it has moved them, or carries on from one that has.
    pub moved: BTreeSet<Workload>,
}

/// All the pods of a workload, wherever they are.
#[derive(Debug)]
pub(super) struct Peers {
    pub pods: Vec<Pod>,
    /// Those that every pod has had.
    labels: TextMap,
    /// `None` until its controller has been asked.
    pub replicas: Option<Replicas>,
    /// Whether this drain has counted its Ready pods.
    pub is_counted: bool,
    /// The UIDs of those that have been on nodes which no drain was emptying, and whether they were Ready.
    settled: BTreeSet<(String, bool)>,
    /// How many pods it had when we first saw it.
    first_size: usize,
}

impl Peers {
    pub fn ready(&self) -> impl Iterator<Item = &Pod> {
        self.live().filter(|pod| pod.is_ready)
    }

    pub fn live(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(|pod| pod.deletion_time.is_none())
    }

    fn summary(&self) -> [usize; 3] {
        [self.pods.len(), self.live().count(), self.ready().count()]
    }
}

impl Workloads {
    pub fn get(&self, workload: &Workload) -> Option<&Peers> {
        self.peers.get(workload)
    }

    /// Where its pods are to be read from.
    pub fn topic(&self, workload: &Workload) -> Topic {
        match self.peers.contains_key(workload) {
            true => Topic::Peers(workload.clone()),
            false => Topic::Namespace(workload.namespace.clone()),
        }
    }

    pub fn labels(&self, workload: &Workload) -> TextMap {
        self.get(workload).map(|peers| peers.labels.clone()).unwrap_or_default()
    }

    /// Of the `pods` that have just been read, those that have stopped being Ready since the last read, if only for
    /// a moment in between. None counts if the workload has enough others.
    pub fn lapsed<'a>(&self, workload: &Workload, pods: &'a [Pod]) -> Vec<&'a Pod> {
        let ready = self.get(workload).into_iter().flat_map(Peers::ready);
        let times = BTreeMap::from_iter(ready.map(|pod| (&pod.uid, pod.readiness_time)));
        let has_lapsed =
            |pod: &&Pod| times.get(&pod.uid).is_some_and(|time| !pod.is_ready || *time != pod.readiness_time);
        let (lapsed, others): (Vec<_>, Vec<_>) =
            pods.iter().filter(|pod| pod.deletion_time.is_none()).partition(has_lapsed);
        let is_missed = others.iter().filter(|pod| pod.is_ready).count() < self.target(workload);
        if is_missed { lapsed } else { vec![] }
    }

    /// Says whether their numbers have changed.
    pub fn set_pods(&mut self, workload: &Workload, pods: Vec<Pod>) -> bool {
        let peers = self.peers.entry(workload.clone()).or_insert_with(|| Peers {
            pods: vec![],
            labels: pods.first().map(|pod| pod.labels.clone()).unwrap_or_default(),
            replicas: None,
            is_counted: false,
            settled: BTreeSet::new(),
            first_size: pods.len(),
        });
        let is_common = |key: &String, value: &mut String| {
            !OWN_LABELS.contains(&key.as_str()) && pods.iter().all(|pod| pod.labels.get(key) == Some(value))
        };
        peers.labels.retain(is_common);
        let before = peers.summary();
        peers.pods = pods;
        before != peers.summary()
    }

    /// Says whether that is news.
    pub fn set_replicas(&mut self, workload: &Workload, replicas: Replicas) -> bool {
        self.peers.get_mut(workload).is_some_and(|peers| peers.replicas.replace(replicas) != Some(replicas))
    }

    /// Says whether a pod has newly found its node or become Ready, whichever drain has moved it. That counts only as often as drains
    /// can account for, or a workload that keeps replacing its pods would hide a stall.
    pub fn add_settled(&mut self, workload: &Workload, pods: Vec<(String, bool)>) -> bool {
        let headcount = self.headcount(workload);
        self.peers.get_mut(workload).is_some_and(|peers| {
            let before = peers.settled.len();
            peers.settled.extend(pods.into_iter().filter(|_| before < 4 * peers.first_size.max(headcount)));
            peers.settled.len() > before
        })
    }

    pub fn headcount(&self, workload: &Workload) -> usize {
        self.headcounts.get(workload).copied().unwrap_or_default()
    }

    pub fn raise(&mut self, workload: Workload, count: usize) {
        let headcount = self.headcounts.entry(workload).or_default();
        *headcount = count.max(*headcount);
    }

    /// Takes over the workloads that were moved before this drain began.
    pub fn owe(&mut self, headcounts: Tally) {
        for (workload, count) in headcounts {
            self.moved.insert(workload.clone());
            self.raise(workload, count);
        }
    }

    /// Just before one of its pods is evicted.
    pub fn count(&mut self, workload: &Workload, now: Duration) {
        if let Some(peers) = self.peers.get_mut(workload) {
            peers.is_counted = true;
            let ready = peers.pods.iter().filter(|pod| is_steady(pod, now)).count();
            self.raise(workload.clone(), ready);
        }
    }

    /// How many Ready pods it must have. Only its controller can say that a missing pod is not wanted.
    pub fn target(&self, workload: &Workload) -> usize {
        let wanted = self.get(workload).and_then(|peers| match peers.replicas? {
            Replicas::Wanted(count) => Some(count),
            // Otherwise some other kind of controller goes by the same name.
            Replicas::Deleted => peers.live().next().is_none().then_some(0),
            Replicas::Unknown => None,
        });
        self.headcount(workload).min(wanted.unwrap_or(usize::MAX))
    }

    /// Whether it has all its Ready pods, on whichever nodes.
    pub fn is_whole(&self, workload: &Workload) -> bool {
        self.get(workload).is_some_and(|peers| peers.ready().count() >= self.target(workload))
    }
}
