//! One drain, as a machine that says what to do next and is told what came of it.

mod evicting;
mod jobs;
mod telling;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use self::evicting::Lock;
use super::agenda::{Beat, Due, Interest, Interests};
use super::evictions::{Attempts, Candidate, Moment, Refusal, Walk, await_workload};
use super::policy::Trouble;
use super::setback::Setback;
use super::view::{Leaving, View};
use super::{Departure, Fault, Reading, Topic, marks};
use crate::cloud::kubernetes::{NodePatch, PodRef, Replicas, Tally, Workload};
use crate::inputs::Drain;
use crate::value::TextMap;

const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// How far to go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// Only cordon, and watch until this time whether these are the cluster's last nodes.
    Idle(Duration),
    /// Until no pod is left on the nodes.
    Empty,
    /// And the workloads have been back for the soak.
    Back,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Read(Vec<Topic>),
    Patch(Vec<NodePatch>),
    Evict(Vec<PodRef>),
    Pause(Duration),
    Finish(Outcome),
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Reached,
    /// No node is left in the cluster, and none can come.
    LastNodes,
    /// With its report.
    Trouble(Trouble, String),
}

#[derive(Debug)]
pub struct Rounds {
    view: View,
    settings: Drain,
    attempts: Attempts,
    /// The present action, and the first of those that have followed one another with no wait or eviction.
    beat: Beat,
    round: Beat,
    /// The evictions that are under way, by UID.
    asked: BTreeMap<String, Candidate>,
    lock: Option<Lock>,
    /// Set after giving way to another drain.
    locks_again_at: Option<Duration>,
    /// The last failure, unless a read has succeeded since.
    fault: Option<Fault>,
    paused_until: Duration,
    /// Since when all has been well, and whether it ever was.
    soaks_since: Option<Duration>,
    has_soaked: bool,
    /// When the reading of everything began, on which alone a drain ends.
    survey: Option<Beat>,
}

impl Rounds {
    pub fn new(departure: Departure, settings: Drain, now: Duration) -> Self {
        Self {
            view: View::new(departure, now),
            settings,
            attempts: Attempts::default(),
            beat: Beat::default(),
            round: Beat::default(),
            asked: BTreeMap::new(),
            lock: None,
            locks_again_at: None,
            fault: None,
            paused_until: now,
            soaks_since: None,
            has_soaked: false,
            survey: None,
        }
    }

    /// Makes it answer for workloads that were moved before it began.
    pub fn owing(mut self, headcounts: Tally) -> Self {
        self.view.workloads.owe(headcounts);
        self
    }

    /// The time that was spent waiting for room is no stall.
    pub fn restart_the_clock(&mut self, now: Duration) {
        self.view.last_progress = now;
    }

    pub fn next(&mut self, goal: Goal, now: Duration) -> Action {
        self.beat = self.view.agenda.tick();
        self.view.let_time_pass(now);
        self.give_jobs_their_time(now);
        let action = self.decide(goal, now);
        match &action {
            Action::Patch(patches) => self.view.agenda.spend(patches.len(), now),
            Action::Evict(pods) => {
                self.view.agenda.spend(pods.len(), now);
                self.round = self.beat;
            }
            Action::Pause(_) => self.round = self.beat,
            Action::Read(_) | Action::Finish(_) => {}
        }
        action
    }

    fn decide(&mut self, goal: Goal, now: Duration) -> Action {
        if self.fault.is_some() && matches!(goal, Goal::Idle(until) if now >= until) {
            return Action::Finish(Outcome::Reached);
        } else if self.fault.is_some() && self.is_overdue(now) {
            return self.give_up(now);
        } else if now < self.paused_until {
            return Action::Pause((self.paused_until - now).min(LONGEST_PAUSE));
        } else if self.fault.is_some() {
            // One small request finds out whether the outage is over.
            return Action::Read(vec![Topic::Rivals]);
        }
        if let Some(action) =
            self.mark(goal, now).or_else(|| self.list(now)).or_else(|| self.judge_last_nodes(now))
        {
            return action;
        } else if let Goal::Idle(until) = goal {
            return if now < until { self.poll(Interests::default(), now) } else { self.stop_idling() };
        }

        let Walk { candidates, mut interests, held, .. } = self.walk(now);
        let first_held = held.iter().find(|(it, _)| it.pod.keeps_running() && !it.is_terminating());
        if let Some((resident, _)) = first_held {
            interests.add(self.view.workloads.topic(&resident.workload), Interest::Background);
        }
        if let Some(action) = self.evict(candidates, now).or_else(|| self.conclude(goal, now)) {
            return action;
        }

        interests.add(Topic::Budgets, Interest::Background);
        if self.are_nodes_empty(now) || self.are_only_jobs_left(now) {
            self.view.not_back().for_each(|workload| await_workload(&self.view, workload, &mut interests));
        }
        if self.soaks_since.is_some() || self.are_only_jobs_left(now) {
            let interest = if self.soaks_since.is_some() { Interest::Awaited } else { Interest::Background };
            let moved = self.view.workloads.moved.iter();
            moved.for_each(|it| interests.add(Topic::Namespace(it.namespace.clone()), interest));
        }
        self.poll(interests, now)
    }

    /// Only after a fresh look, since the groups that go with this one may just have shown themselves.
    fn stop_idling(&mut self) -> Action {
        let since = *self.survey.get_or_insert(self.beat);
        self.unread([Topic::Nodes], since).map(Action::Read).unwrap_or_else(|| {
            self.survey = None;
            Action::Finish(Outcome::Reached)
        })
    }

    fn poll(&mut self, mut interests: Interests, now: Duration) -> Action {
        interests.add(Topic::Nodes, Interest::Awaited);
        match self.view.agenda.due(&interests, now) {
            Due::Now(topics) => {
                self.round = self.beat;
                Action::Read(topics)
            }
            Due::At(time) => {
                let timers = self.view.leaving.values().filter_map(Leaving::settles_at);
                let time = timers.chain(self.soaks_until()).fold(time, Duration::min);
                Action::Pause(time.saturating_sub(now).clamp(Duration::from_millis(1), LONGEST_PAUSE))
            }
        }
    }

    fn moment(&self, now: Duration) -> Moment {
        let may_retry = !self.is_overdue(now);
        let may_patch_again = may_retry && (self.lock.is_some() || self.view.agenda.is_rested(now));
        Moment {
            now,
            round: self.round,
            may_retry,
            may_patch_again,
            may_lock: self.locks_again_at.is_none_or(|time| now >= time && may_patch_again),
            time_to_start: self.settings.stall_timeout() / 2,
        }
    }

    fn walk(&self, now: Duration) -> Walk<'_> {
        Walk::over(&self.view, &self.attempts, self.moment(now))
    }

    /// The patch that a node which is to end lacks. Load balancers would cut off a pod that is held back on it.
    fn due_patch(&self, leaving: &Leaving, now: Duration) -> Option<NodePatch> {
        if !self.view.departure.ends_nodes() {
            return marks::avoid(&leaving.node, &self.view.departure.members.group);
        }
        let may_leave = || !leaving.keeps_its_traffic && leaving.holds_nothing_back(now);
        marks::cordon(&leaving.node).or_else(|| marks::exclude(&leaving.node).filter(|_| may_leave()))
    }

    fn mark(&self, goal: Goal, now: Duration) -> Option<Action> {
        if !self.view.agenda.knows(&Topic::Nodes) {
            return Some(Action::Read(vec![Topic::Nodes]));
        }
        let own = self.view.leaving.values().filter_map(|leaving| match goal {
            Goal::Idle(_) => marks::cordon(&leaving.node),
            Goal::Empty | Goal::Back => self.due_patch(leaving, now),
        });
        let may_patch = |patch: &NodePatch| self.attempts.may_patch(&patch.node, self.moment(now));
        let mut patches = Vec::from_iter(own.chain(self.view.chores.values().cloned()).filter(may_patch));
        if let (Some(exodus), Some(first), []) =
            (&self.view.exodus, self.view.leaving.values().next(), &patches[..])
        {
            patches.extend(exodus.pulse(&first.node, now).filter(may_patch));
        }
        (!patches.is_empty()).then_some(Action::Patch(patches))
    }

    /// The first look at the pods of the nodes that are cordoned. The nodes are read again with them, for the
    /// cordons of the drains that began with this one.
    fn list(&self, now: Duration) -> Option<Action> {
        let is_due = |node: &&Leaving| node.settles_at().is_some_and(|time| now >= time);
        let due = self.view.leaving.values().filter(is_due).map(|it| Topic::PodsOn(it.node.name.clone()));
        let mut topics = Vec::from_iter(due);
        (!topics.is_empty()).then(|| {
            topics.extend([Topic::Budgets, Topic::Nodes]);
            Action::Read(topics)
        })
    }

    fn judge_last_nodes(&mut self, now: Duration) -> Option<Action> {
        let View { exodus, agenda, leaving, neighbours, karpenter, .. } = &self.view;
        let is_listed = leaving.values().all(|node| node.pods.is_some());
        let exodus = exodus.as_ref().filter(|_| is_listed && !self.is_all_well(now))?;
        match self.unread([Topic::Neighbours, Topic::Karpenter], agenda.beat_of(&Topic::Nodes)?) {
            None => {
                exodus.is_final(neighbours.as_ref()?, karpenter).then_some(Action::Finish(Outcome::LastNodes))
            }
            Some(topics) => Some(self.read(topics, now)),
        }
    }

    fn unread(&self, topics: impl IntoIterator<Item = Topic>, since: Beat) -> Option<Vec<Topic>> {
        let unread = topics.into_iter().filter(|topic| !self.view.agenda.has_read_since(topic, since));
        Some(Vec::from_iter(BTreeSet::from_iter(unread))).filter(|topics| !topics.is_empty())
    }

    fn read(&mut self, topics: Vec<Topic>, now: Duration) -> Action {
        self.view.agenda.spend(topics.len(), now);
        Action::Read(topics)
    }

    fn are_nodes_empty(&self, now: Duration) -> bool {
        let is_ready_to_end = |node: &Leaving| node.is_empty(now) && self.due_patch(node, now).is_none();
        !self.view.awaits_a_node(now) && self.view.leaving.values().all(is_ready_to_end)
    }

    fn is_all_well(&self, now: Duration) -> bool {
        self.are_nodes_empty(now) && self.view.not_back().next().is_none()
    }

    fn soak(&self) -> Duration {
        if self.view.workloads.moved.is_empty() { Duration::ZERO } else { self.settings.soak() }
    }

    fn soaks_until(&self) -> Option<Duration> {
        self.soaks_since.map(|time| time + self.soak())
    }

    /// A soak is no stall. But a workload that keeps failing it makes no progress either.
    fn is_overdue(&self, now: Duration) -> bool {
        let soak = if self.has_soaked { self.soak() } else { Duration::ZERO };
        now > self.view.last_progress + self.settings.stall_timeout() + soak || self.have_jobs_overrun(now)
    }

    fn conclude(&mut self, goal: Goal, now: Duration) -> Option<Action> {
        if goal == Goal::Empty && self.are_nodes_empty(now) {
            return Some(Action::Finish(Outcome::Reached));
        }
        if std::mem::take(&mut self.view.newcomers.has_relapsed) {
            self.soaks_since = None;
        }
        self.soaks_since = self.is_all_well(now).then(|| self.soaks_since.unwrap_or(now));
        self.has_soaked |= self.soaks_since.is_some();
        let is_reached = self.soaks_until().is_some_and(|time| now >= time);
        if !is_reached && !self.is_overdue(now) {
            self.survey = None;
            return None;
        }
        let since = *self.survey.get_or_insert(self.beat);
        Some(match self.unread(self.everything(is_reached, now), since) {
            Some(topics) => Action::Read(topics),
            None if is_reached => Action::Finish(Outcome::Reached),
            None => self.give_up(now),
        })
    }

    fn everything(&self, is_reached: bool, now: Duration) -> Vec<Topic> {
        let View { leaving, workloads, .. } = &self.view;
        let listed = leaving.iter().filter(|(_, node)| node.pods.is_some());
        let mut topics = Vec::from_iter(listed.map(|(name, _)| Topic::PodsOn(name.clone())));
        topics.extend([Topic::Nodes].into_iter().chain((!is_reached).then_some(Topic::Budgets)));
        topics.extend((is_reached && self.view.looks_for_new_instances()).then_some(Topic::Instances));
        for workload in self.view.concerned(now) {
            topics.push(Topic::Namespace(workload.namespace.clone()));
            let is_short = workloads.get(workload).is_some_and(|peers| {
                peers.replicas != Some(Replicas::Unknown)
                    && peers.ready().count() < workloads.headcount(workload)
            });
            topics.extend(is_short.then(|| Topic::Controller(workload.clone())));
        }
        topics
    }

    /// What is to be put back, once it has given up.
    pub fn setback(&self) -> Setback {
        if self.fault.is_some() { Setback::default() } else { Setback::of(&self.view, self.has_soaked) }
    }

    /// The labels by which to read [`Topic::Peers`].
    pub fn labels(&self, workload: &Workload) -> TextMap {
        self.view.workloads.labels(workload)
    }

    pub fn learn(&mut self, readings: Result<Vec<(Topic, Reading)>, Fault>, now: Duration) {
        self.fault = None;
        match readings {
            Ok(all) => all.into_iter().for_each(|(topic, reading)| self.view.learn(topic, reading, now)),
            Err(fault) => self.fail(fault, now),
        }
    }

    fn fail(&mut self, fault: Fault, now: Duration) {
        self.paused_until = self.paused_until.max(now + fault.pause());
        (self.fault, self.survey) = (Some(fault), None);
    }

    /// Gives a warning, if the outcome is worth one.
    pub fn hear_patch(
        &mut self,
        patch: &NodePatch,
        outcome: Result<(), Fault>,
        now: Duration,
    ) -> Option<String> {
        let is_locking = marks::is_locking(patch);
        let Err(fault) = outcome else {
            self.attempts.patches.remove(&patch.node);
            self.view.apply(patch, now);
            if is_locking {
                self.lock = Some(Lock { node: patch.node.clone(), taken_at: now, beat: self.beat });
            }
            return None;
        };
        self.paused_until = self.paused_until.max(now + fault.retry_after);
        if !fault.is_passing && !patch.labels.set.is_empty() {
            let is_first = self.view.leaving.values().all(|node| !node.keeps_its_traffic);
            self.view.leaving.get_mut(&patch.node)?.keeps_its_traffic = true;
            return is_first
                .then(|| format!("the nodes stay in load balancers until they end: {}", fault.message));
        }
        let refusal = Refusal { time: now, message: Some(fault.message), is_repeated: false };
        self.attempts.patches.insert(patch.node.clone(), refusal);
        None
    }
}
