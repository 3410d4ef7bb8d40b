//! What comes just before and after an eviction: the lock, a last look, the headcounts, and the answer.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use super::{Action, Rounds};
use crate::cloud::kubernetes::{Eviction, PodRef};
use crate::plan::drain::agenda::Beat;
use crate::plan::drain::evictions::{Candidate, Refusal};
use crate::plan::drain::{Fault, Topic, marks, seconds};

/// How long the lock of a drain that was killed keeps the others waiting. Its holder relies on it for half of
/// that, since an eviction may be under way for the other half.
const LEASE: Duration = Duration::from_secs(60);

/// The right to evict pods that have no budget.
///
/// Two drains that both found a workload whole would each take a pod from it, and they may be in different
/// processes. So each first marks a node of its own, and then looks for the marks of the others. At least one
/// of the two sees the other, and gives way.
#[derive(Debug)]
pub(super) struct Lock {
    pub node: String,
    pub taken_at: Duration,
    pub beat: Beat,
}

impl Rounds {
    pub(super) fn evict(&mut self, candidates: Vec<Candidate>, now: Duration) -> Option<Action> {
        let (paced, free): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|it| it.is_paced);
        if !free.is_empty() {
            return Some(self.evict_if_fresh(free, self.round, now));
        }
        let Some(first) = paced.first() else {
            return self.lock.take().map(|lock| Action::Patch(vec![marks::unlock(&lock.node)]));
        };
        let Some(lock) = self.lock.as_ref().filter(|lock| now < lock.taken_at + LEASE / 2) else {
            // There is no need to lock for a workload that turns out not to be whole.
            let topics = paced.iter().flat_map(|candidate| candidate.topics(&self.view));
            return Some(match self.unread(topics, Beat::default()) {
                Some(topics) => self.read(topics, now),
                None => {
                    Action::Patch(vec![marks::lock(&self.view.leaving.get(&first.node)?.node, now + LEASE)])
                }
            });
        };
        let Some(looked) = self.view.agenda.beat_of(&Topic::Rivals).filter(|beat| *beat > lock.beat) else {
            return Some(self.read(vec![Topic::Rivals], now));
        };
        // One that lasts longer than any lease comes from a wrong clock.
        let mut others = self.view.rival_locks.iter().filter(|(node, _)| **node != lock.node);
        if others.any(|(_, until)| (now..now + LEASE * 2).contains(until)) {
            let unlock = marks::unlock(&lock.node);
            self.give_way(now);
            return Some(Action::Patch(vec![unlock]));
        }
        self.locks_again_at = None;
        Some(self.evict_if_fresh(paced, if looked > self.round { looked } else { self.round }, now))
    }

    /// Two drains that gave way to each other must not come back together.
    fn give_way(&mut self, now: Duration) {
        let mut hasher = DefaultHasher::new();
        (&self.view.departure.members.group, now).hash(&mut hasher);
        (self.lock, self.locks_again_at) = (None, Some(now + Duration::from_millis(hasher.finish() % 1500)));
    }

    /// Reads what their leave rests on unless that was done `since`, writes their headcounts down, and evicts.
    fn evict_if_fresh(&mut self, chosen: Vec<Candidate>, since: Beat, now: Duration) -> Action {
        if let Some(topics) = self.unread(chosen.iter().flat_map(|it| it.topics(&self.view)), since) {
            return self.read(topics, now);
        }
        let mut counts = BTreeMap::<_, Vec<_>>::new();
        for candidate in &chosen {
            let Some(workload) = &candidate.workload else { continue };
            let workloads = &mut self.view.workloads;
            if candidate.is_paced || workloads.get(workload).is_some_and(|peers| !peers.is_counted) {
                workloads.count(workload, now);
            }
            workloads.moved.insert(workload.clone());
            counts
                .entry(&candidate.node)
                .or_default()
                .push((workload.clone(), workloads.headcount(workload)));
        }
        let write_down = |(node, counts)| marks::write_down(&self.view.leaving.get(node)?.node, counts);
        let patches = Vec::from_iter(counts.into_iter().filter_map(write_down));
        // On the way back, the old nodes have them already.
        if !patches.is_empty() && self.view.departure.ends_nodes() {
            return Action::Patch(patches);
        }
        self.asked = chosen.iter().map(|candidate| (candidate.pod.uid.clone(), candidate.clone())).collect();
        Action::Evict(chosen.into_iter().map(|candidate| candidate.pod).collect())
    }

    pub fn hear_eviction(&mut self, pod: &PodRef, answer: Result<Eviction, Fault>, now: Duration) {
        let Some(candidate) = self.asked.remove(&pod.uid) else { return };
        let message = match answer {
            Ok(Eviction::BlockedByBudget) if candidate.budget.is_some() => None,
            Ok(Eviction::BlockedByBudget) => {
                self.view.agenda.forget(&Topic::Budgets);
                Some("a new budget covers the pod".into())
            }
            Ok(Eviction::Refused(message)) => Some(message),
            Ok(Eviction::Begun | Eviction::Gone) => return self.see_off(candidate, now),
            // It may have gone through all the same.
            Err(fault) => {
                self.forget_what_it_changes(&candidate);
                return self.fail(fault, now);
            }
        };
        let is_repeated = self.attempts.evictions.contains_key(&pod.uid);
        self.attempts.evictions.insert(pod.uid.clone(), Refusal { time: now, message, is_repeated });
    }

    fn see_off(&mut self, candidate: Candidate, now: Duration) {
        self.forget_what_it_changes(&candidate);
        self.view.agenda.hear_news(now);
        let pods = self.view.leaving.get_mut(&candidate.node).and_then(|node| node.pods.as_mut());
        let Some(resident) = pods.and_then(|pods| pods.get_mut(&candidate.pod.uid)) else { return };
        resident.is_evicted = true;
        // The node is read next, which gives the true end of the grace period.
        resident.pod.deletion_time.get_or_insert(seconds(now) + 1);
        match resident.is_latecomer {
            true => *self.attempts.returns.entry(resident.workload.clone()).or_default() += 1,
            false => self.view.progress(now),
        }
    }

    fn forget_what_it_changes(&mut self, Candidate { node, workload, budget, .. }: &Candidate) {
        let topics = [Some(Topic::PodsOn(node.clone())), workload.clone().map(Topic::Peers), budget.clone()];
        topics.iter().flatten().for_each(|topic| self.view.agenda.forget(topic));
    }
}
