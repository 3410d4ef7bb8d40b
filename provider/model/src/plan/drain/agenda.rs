//! When to read what, so that a drain's reads grow with its pods and no faster.
//!
//! The released ClusterRole cannot watch, so a drain polls. It reads only the small things that it is waiting
//! for. One that has just changed is read a few times in quick succession. The others take turns, and each
//! request that brings no news is followed by a second of rest.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Neighbours;
use crate::cloud::kubernetes::{Budget, Node, Pod, Replicas, Workload};

/// For how long after a change the next one is expected at once.
const BRISK: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
/// So that a drain which only waits stays under one request a second, whatever window they are counted in.
const REST_PER_REQUEST: Duration = Duration::from_millis(1200);
/// So a long list is read seldom, however large the cluster.
const REST_PER_OBJECT: Duration = Duration::from_millis(40);
const REST_OF_NODES: Duration = Duration::from_secs(5);
const REST_IN_THE_BACKGROUND: Duration = Duration::from_secs(30);
/// The background gets no more of the turns than this while something is awaited.
const TIME_BETWEEN_BACKGROUND_READS: Duration = Duration::from_secs(4);

/// What one request reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Nodes,
    Node(String),
    /// The cordoned nodes of other groups.
    Rivals,
    PodsOn(String),
    Budgets,
    Budget {
        namespace: String,
        name: String,
    },
    /// All its pods, from which we learn the labels that each workload's have in common.
    Namespace(String),
    /// The pods that have those labels.
    Peers(Workload),
    Controller(Workload),
    /// The pods of Karpenter's controller.
    Karpenter,
    Neighbours,
    /// Those of the group, which an autoscaler may have grown before it noticed the hold.
    Instances,
}

impl Topic {
    pub(super) fn of(budget: &Budget) -> Self {
        Self::Budget { namespace: budget.namespace.clone(), name: budget.name.clone() }
    }
}

#[derive(Debug)]
pub enum Reading {
    Nodes(Vec<Node>),
    Pods(Vec<Pod>),
    Budgets(Vec<Budget>),
    Replicas(Replicas),
    /// `None` if AWS would not tell.
    Neighbours(Option<Neighbours>),
    Instances(BTreeSet<String>),
}

impl Reading {
    pub fn objects(&self) -> usize {
        match self {
            Self::Nodes(nodes) => nodes.len(),
            Self::Pods(pods) => pods.len(),
            Self::Budgets(budgets) => budgets.len(),
            Self::Replicas(_) | Self::Neighbours(_) | Self::Instances(_) => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Interest {
    /// It may explain a wait, or show what somebody else has done about it.
    Background,
    Awaited,
}

#[derive(Debug, Default)]
pub(super) struct Interests(BTreeMap<Topic, Interest>);

impl Interests {
    pub fn add(&mut self, topic: Topic, interest: Interest) {
        let known = self.0.entry(topic).or_insert(interest);
        *known = interest.max(*known);
    }
}

/// A position in the order of a drain's actions. Times would not do, since two actions can share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) struct Beat(u64);

#[derive(Debug)]
struct Entry {
    beat: Beat,
    read_at: Duration,
    news_at: Duration,
    objects: usize,
}

#[derive(Debug, Default)]
pub(super) struct Agenda {
    /// Only what has been read, and not been changed by us since.
    entries: BTreeMap<Topic, Entry>,
    beat: Beat,
    last_news: Duration,
    last_background_read: Duration,
    rests_until: Duration,
}

pub(super) enum Due {
    Now(Vec<Topic>),
    At(Duration),
}

impl Agenda {
    /// Begins the next action.
    pub fn tick(&mut self) -> Beat {
        self.beat.0 += 1;
        self.beat
    }

    pub fn knows(&self, topic: &Topic) -> bool {
        self.entries.contains_key(topic)
    }

    pub fn beat_of(&self, topic: &Topic) -> Option<Beat> {
        self.entries.get(topic).map(|entry| entry.beat)
    }

    pub fn has_read_since(&self, topic: &Topic, beat: Beat) -> bool {
        self.beat_of(topic).is_some_and(|read| read >= beat)
    }

    /// For what we have just changed.
    pub fn forget(&mut self, topic: &Topic) {
        self.entries.remove(topic);
    }

    pub fn note(&mut self, topic: Topic, objects: usize, has_changed: bool, now: Duration) {
        let earlier = self.entries.get(&topic).filter(|_| !has_changed).map(|entry| entry.news_at);
        if earlier.is_none() {
            self.hear_news(now);
        }
        let entry = Entry { beat: self.beat, read_at: now, news_at: earlier.unwrap_or(now), objects };
        self.entries.insert(topic, entry);
    }

    pub fn hear_news(&mut self, now: Duration) {
        (self.last_news, self.rests_until) = (now, now);
    }

    /// For requests that are not polls. They are free if they follow on news.
    pub fn spend(&mut self, requests: usize, now: Duration) {
        if now > self.last_news + BRISK {
            self.rest(requests, now);
        }
    }

    fn rest(&mut self, requests: usize, now: Duration) {
        self.rests_until = self.rests_until.max(now) + times(REST_PER_REQUEST, requests);
    }

    pub fn is_rested(&self, now: Duration) -> bool {
        now >= self.rests_until
    }

    /// The polls to make now, or else when the next is due.
    pub fn due(&mut self, Interests(interests): &Interests, now: Duration) -> Due {
        let with = |wanted| interests.iter().filter(move |(_, it)| **it == wanted).map(|(topic, _)| topic);
        let brisk = with(Interest::Awaited).filter_map(|topic| Some((self.next_brisk_read(topic)?, topic)));
        let (due, later): (Vec<_>, Vec<_>) = brisk.partition(|(time, _)| *time <= now);
        let mut topics = Vec::from_iter(due.into_iter().map(|(_, topic)| topic.clone()));

        let first = |interest| with(interest).map(|topic| (self.next_read(topic, interest), topic)).min();
        let [awaited, background] = [Interest::Awaited, Interest::Background].map(first);
        let has_waited = now >= self.last_background_read + TIME_BETWEEN_BACKGROUND_READS;
        let order = if has_waited { [background, awaited] } else { [awaited, background] };
        let turn = order.into_iter().flatten().find(|(time, _)| self.rests_until.max(*time) <= now);
        if let Some((_, topic)) = turn.filter(|(_, topic)| !topics.contains(topic)) {
            if turn == background {
                self.last_background_read = now;
            }
            self.rest(1, now);
            topics.push(topic.clone());
        }
        if !topics.is_empty() {
            return Due::Now(topics);
        }
        let turns = order.into_iter().flatten().map(|(time, _)| time.max(self.rests_until));
        Due::At(turns.chain(later.into_iter().map(|(time, _)| time)).min().unwrap_or(Duration::MAX))
    }

    /// The pause doubles with each read that brings no news.
    fn next_brisk_read(&self, topic: &Topic) -> Option<Duration> {
        let Some(entry) = self.entries.get(topic) else { return Some(Duration::ZERO) };
        let next = entry.read_at + entry.read_at.saturating_sub(entry.news_at).max(SHORTEST_PAUSE);
        (next <= entry.news_at + BRISK && *topic != Topic::Nodes).then_some(next)
    }

    fn next_read(&self, topic: &Topic, interest: Interest) -> Duration {
        let least = match (topic, interest) {
            (Topic::Nodes, _) => REST_OF_NODES,
            (_, Interest::Awaited) => REST_PER_REQUEST,
            (_, Interest::Background) => REST_IN_THE_BACKGROUND,
        };
        self.entries
            .get(topic)
            .map_or(Duration::ZERO, |entry| entry.read_at + rest_after(entry.objects).max(least))
    }
}

/// How long to leave a list of so many `objects` alone.
pub fn rest_after(objects: usize) -> Duration {
    times(REST_PER_OBJECT, objects)
}

fn times(duration: Duration, factor: usize) -> Duration {
    duration * factor.try_into().unwrap_or(u32::MAX)
}
