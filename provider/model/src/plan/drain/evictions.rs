//! Which pods to evict now, and what holds the others back.
//!
//! At most `batch` nodes have pods terminating at a time. A node whose pods are all held back has none, and so
//! holds back no other.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::agenda::{Beat, Interest, Interests};
use super::obstacles::Obstacle;
use super::view::{Leaving, Resident, View};
use super::{Topic, seconds};
use crate::cloud::kubernetes::{Allowance, Budget, Pod, PodRef, Replicas, Workload};

pub(super) const TIME_BETWEEN_TRIES: Duration = Duration::from_secs(5);
/// A pod that tolerates the cordon may land on an old node again. Its workload gets this many more chances
/// for each of its pods.
const CHANCES_PER_POD: usize = 2;

#[derive(Debug)]
pub(super) struct Refusal {
    pub time: Duration,
    /// The server's, unless it was for a budget.
    pub message: Option<String>,
    pub is_repeated: bool,
}

/// What has come of a drain's writes so far.
#[derive(Debug, Default)]
pub(super) struct Attempts {
    /// By the pod's UID.
    pub evictions: BTreeMap<String, Refusal>,
    /// By node.
    pub patches: BTreeMap<String, Refusal>,
    /// How many latecomers have been evicted.
    pub returns: BTreeMap<Workload, usize>,
}

/// A pod that may go, unless a fresh read says otherwise.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub pod: PodRef,
    pub node: String,
    /// Unless the pod is of a kind that does not come back.
    pub workload: Option<Workload>,
    pub budget: Option<Topic>,
    /// Only we keep its peers from going with it. That holds for one that is not Ready too, as it may be by then.
    pub is_paced: bool,
}

/// The moment of a [`Walk`].
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub now: Duration,
    /// What has been read since is fresh.
    pub round: Beat,
    /// Whether there is still time to repeat what was refused.
    pub may_retry: bool,
    /// Whether a patch may be tried again, or the lock be asked for.
    pub may_patch_again: bool,
    pub may_lock: bool,
    /// A pod that is younger and not Ready may be starting. An older one was broken before we came.
    pub time_to_start: Duration,
}

/// One pass over the nodes, in order.
pub(super) struct Walk<'a> {
    view: &'a View,
    attempts: &'a Attempts,
    moment: Moment,
    /// How many of each budget's pods have been chosen or tried.
    spent: BTreeMap<Topic, i32>,
    /// For each workload with no budget that has been met, what holds its next pod back.
    paces: BTreeMap<&'a Workload, Obstacle<'a>>,
    pub candidates: Vec<Candidate>,
    pub held: Vec<(&'a Resident, Obstacle<'a>)>,
    pub interests: Interests,
}

impl Attempts {
    pub fn may_patch(&self, node: &str, moment: Moment) -> bool {
        let is_due = |refusal: &Refusal| moment.now >= refusal.time + TIME_BETWEEN_TRIES;
        self.patches.get(node).is_none_or(|refusal| moment.may_patch_again && is_due(refusal))
    }
}

impl<'a> Walk<'a> {
    pub fn over(view: &'a View, attempts: &'a Attempts, moment: Moment) -> Self {
        let mut walk = Self {
            view,
            attempts,
            moment,
            spent: BTreeMap::new(),
            paces: BTreeMap::new(),
            candidates: vec![],
            held: vec![],
            interests: Interests::default(),
        };
        let busy = view.leaving.values().filter(|node| node.is_busy(moment.now)).count();
        let mut room = view.departure.batch.max(1).saturating_sub(busy);
        for node in view.leaving.values() {
            let (is_busy, chosen) = (node.is_busy(moment.now), walk.candidates.len());
            let topic = || Topic::PodsOn(node.node.name.clone());
            if node.residents(moment.now).any(Resident::is_terminating) {
                walk.interests.add(topic(), Interest::Awaited);
            } else if node.is_unmounting(moment.now) {
                walk.interests.add(Topic::Node(node.node.name.clone()), Interest::Awaited);
            }
            if (is_busy || room > 0) && node.residents(moment.now).next().is_some() {
                walk.interests.add(topic(), Interest::Background);
                walk.visit(node);
                room -= usize::from(!is_busy && walk.candidates.len() > chosen);
            }
        }
        walk
    }

    fn visit(&mut self, node: &'a Leaving) {
        let (now, chosen) = (self.moment.now, self.candidates.len());
        let (critical, ordinary): (Vec<_>, Vec<_>) = node.residents(now).partition(|it| it.pod.is_critical);
        ordinary.iter().for_each(|resident| self.consider(node, resident));
        // The others may need a critical pod, such as a storage driver's, in order to leave.
        if self.candidates.len() == chosen && !ordinary.iter().any(|it| it.is_within_its_grace(now)) {
            critical.iter().for_each(|resident| self.consider(node, resident));
        }
    }

    fn consider(&mut self, node: &'a Leaving, resident: &'a Resident) {
        let (pod, node) = (&resident.pod, &node.node.name);
        let budgets = self.view.budgets.covering(pod);
        match self.obstacle(node, resident, &budgets) {
            Some(obstacle) => self.held.push((resident, obstacle)),
            None => self.candidates.push(Candidate {
                pod: PodRef {
                    namespace: pod.namespace.clone(),
                    name: pod.name.clone(),
                    uid: pod.uid.clone(),
                },
                node: node.clone(),
                workload: pod.keeps_running().then(|| resident.workload.clone()),
                budget: budgets.first().map(|budget| Topic::of(budget)),
                is_paced: budgets.is_empty() && pod.keeps_running(),
            }),
        }
    }

    fn obstacle(
        &mut self,
        node: &str,
        resident: &'a Resident,
        budgets: &[&'a Budget],
    ) -> Option<Obstacle<'a>> {
        let Resident { pod, workload, .. } = resident;
        if resident.is_terminating() {
            return Some(Obstacle::Terminating);
        }
        if pod.asks_to_finish() {
            self.interests.add(Topic::PodsOn(node.into()), Interest::Awaited);
            return Some(Obstacle::Finishing);
        }
        let chances = CHANCES_PER_POD * self.view.workloads.headcount(workload).max(1);
        if resident.is_latecomer && self.attempts.returns.get(workload).is_some_and(|used| *used >= chances) {
            return Some(Obstacle::Returning(workload));
        }
        if !self.attempts.may_patch(node, self.moment) {
            let message = self.attempts.patches.get(node).and_then(|refusal| refusal.message.as_deref());
            return Some(Obstacle::Unmarkable(message.unwrap_or_default()));
        }
        match budgets {
            [] if pod.keeps_running() => {
                let refused = self.refusal(pod, self.view.workloads.topic(workload));
                refused.or_else(|| if pod.is_ready { self.pace(workload) } else { self.rival() })
            }
            [] => self.refusal(pod, Topic::PodsOn(node.into())),
            [budget] => self.budget(pod, budget),
            several => {
                several.iter().for_each(|budget| self.interests.add(Topic::of(budget), Interest::Awaited));
                // Kubernetes asks no budget about a pod that has not started.
                let is_worth_a_try = !pod.is_ready && !self.attempts.evictions.contains_key(&pod.uid);
                (!is_worth_a_try).then(|| Obstacle::SeveralBudgets(several.to_vec()))
            }
        }
    }

    /// An eviction that was refused is tried again when `topic` has had its turn, which keeps the tries few.
    fn must_wait(&mut self, pod: &Pod, topic: Topic) -> bool {
        let Some(refusal) = self.attempts.evictions.get(&pod.uid) else { return false };
        let Moment { now, round, may_retry, .. } = self.moment;
        let is_due =
            now >= refusal.time + TIME_BETWEEN_TRIES && self.view.agenda.has_read_since(&topic, round);
        self.interests.add(topic, Interest::Awaited);
        !(may_retry && is_due)
    }

    fn refusal(&mut self, pod: &Pod, topic: Topic) -> Option<Obstacle<'a>> {
        let message = self.attempts.evictions.get(&pod.uid)?.message.as_deref()?;
        self.must_wait(pod, topic).then_some(Obstacle::Refused(message))
    }

    fn budget(&mut self, pod: &Pod, budget: &'a Budget) -> Option<Obstacle<'a>> {
        let (topic, refusal) = (Topic::of(budget), self.attempts.evictions.get(&pod.uid));
        let allowance = match self.view.agenda.knows(&topic) {
            true => budget.allowance(),
            // Our last eviction has changed it, and the read that comes before the next will tell how.
            false => Allowance::Now(1),
        };
        let blocked = match (refusal.and_then(|it| it.message.as_deref()), allowance) {
            (Some(message), _) => Obstacle::Refused(message),
            _ if !pod.is_ready && !budget.lets_unready_pods_go => Obstacle::UnreadyPod(budget),
            (None, Allowance::Never) => Obstacle::ShutBudget(budget),
            (None, Allowance::Now(_) | Allowance::Later) => Obstacle::SpentBudget(budget),
        };
        let spent = self.spent.get(&topic).copied().unwrap_or_default();
        let (may_go, spends) = match allowance {
            _ if !pod.is_ready => (!self.must_wait(pod, topic.clone()), false),
            Allowance::Now(allowed) => {
                // Somebody else's eviction came between our read and ours.
                let lost_a_race = refusal.is_some_and(|it| it.message.is_none() && !it.is_repeated);
                let may_go = spent < allowed && (lost_a_race || !self.must_wait(pod, topic.clone()));
                (may_go, may_go)
            }
            Allowance::Later => (false, false),
            // An operator may open its budget only once it has seen an eviction refused, so one pod is tried.
            Allowance::Never => (spent == 0 && !self.must_wait(pod, topic.clone()), true),
        };
        self.spent.insert(topic.clone(), spent + i32::from(spends));
        if !may_go {
            self.interests.add(topic, Interest::Awaited);
        }
        (!may_go).then_some(blocked)
    }

    /// A workload with no budget has one pod on the move at a time.
    fn pace(&mut self, workload: &'a Workload) -> Option<Obstacle<'a>> {
        if let Some(obstacle) = self.paces.get(workload) {
            return Some(obstacle.clone());
        }
        let obstacle = match self.view.is_current(workload) && self.is_on_the_move(workload) {
            true => Some(Obstacle::Pace(workload)),
            false => self.rival(),
        };
        if obstacle.is_some() {
            await_workload(self.view, workload, &mut self.interests);
        }
        self.paces.insert(workload, obstacle.clone().unwrap_or(Obstacle::Pace(workload)));
        obstacle
    }

    fn rival(&self) -> Option<Obstacle<'a>> {
        (!self.moment.may_lock).then_some(Obstacle::Rival)
    }

    /// Whoever moved a pod before us may have written no headcount, so its pods are asked too.
    fn is_on_the_move(&self, workload: &Workload) -> bool {
        let (Moment { now, time_to_start, .. }, workloads) = (self.moment, &self.view.workloads);
        let is_moving = |pod: &Pod| match pod.deletion_time {
            Some(end) => end >= seconds(now) && workloads.headcount(workload) == 0,
            None => !pod.is_ready && pod.creation_time > seconds(now.saturating_sub(time_to_start)),
        };
        let has_time = now < self.view.last_progress + time_to_start;
        !workloads.is_whole(workload)
            || (has_time && workloads.get(workload).is_some_and(|peers| peers.pods.iter().any(is_moving)))
    }
}

/// What to read while a workload is short of pods.
pub(super) fn await_workload(view: &View, workload: &Workload, interests: &mut Interests) {
    interests.add(view.workloads.topic(workload), Interest::Awaited);
    let Some(peers) = view.workloads.get(workload).filter(|_| view.is_current(workload)) else { return };
    // Its next pod may have other labels.
    interests.add(Topic::Namespace(workload.namespace.clone()), Interest::Background);
    // If none of its pods is still starting, the missing ones may not be wanted any more.
    if peers.replicas != Some(Replicas::Unknown) && peers.live().all(|pod| pod.is_ready) {
        interests.add(Topic::Controller(workload.clone()), Interest::Awaited);
    }
}

impl Candidate {
    /// What must be fresh before it is evicted. A budget that has been deleted paces nothing.
    pub fn topics(&self, view: &View) -> BTreeSet<Topic> {
        let is_needed = |workload: &&Workload| {
            self.budget.is_none() || view.workloads.get(workload).is_none_or(|peers| !peers.is_counted)
        };
        let peers = self.workload.as_ref().filter(is_needed).map(|workload| view.workloads.topic(workload));
        self.budget.clone().into_iter().chain(peers).collect()
    }
}
