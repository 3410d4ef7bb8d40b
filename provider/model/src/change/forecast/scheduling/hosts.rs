//! What is free on each node of a layout, and which pods it would clash with.

use std::collections::BTreeSet;

use super::layout::{Layout, Pool};
use super::separation::Tie;
use super::shape::Odds;
use crate::change::forecast::census::{Cohort, Resident};
use crate::cloud::kubernetes::Resources;

#[derive(Clone, Copy)]
pub(super) enum Estimate {
    /// The least that will be free.
    Cautious,
    /// The most that a pod of this priority could get, once jobs have ended and lesser pods have been preempted.
    Generous { priority: i32 },
}

#[derive(Clone)]
pub(super) struct Host {
    pub shape: usize,
    pub free: Resources,
    /// Those of its pods, where they bind this node alone.
    ties: BTreeSet<Tie>,
}

#[derive(Clone)]
pub(super) struct Hosts<'a> {
    layout: &'a Layout<'a>,
    estimate: Estimate,
    /// The ties that bind all the nodes with this value of their label.
    shared: BTreeSet<(Tie, &'a str)>,
}

/// The nodes that a tie binds, if a pod on a certain one has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Domain<'a> {
    /// None, since the node lacks the label, or may.
    Nowhere,
    Node,
    Shared(&'a str),
}

impl<'a> Hosts<'a> {
    /// Also gives a host for each node that stays, in their order.
    pub fn new(layout: &'a Layout<'a>, estimate: Estimate) -> (Self, Vec<Host>) {
        let mut hosts = Self { layout, estimate, shared: BTreeSet::new() };
        let counts = |resident: &&&Resident| match estimate {
            Estimate::Cautious => true,
            Estimate::Generous { priority } => {
                resident.pod.needs.priority >= priority && !resident.pod.can_finish
            }
        };
        let mut stayers = Vec::new();
        for stayer in &layout.stayers {
            let mut host =
                Host { shape: stayer.shape, free: stayer.node.allocatable.clone(), ties: BTreeSet::new() };
            for resident in stayer.residents.iter().filter(counts) {
                hosts.place(&layout.census.cohorts[resident.cohort], &mut host);
            }
            stayers.push(host);
        }
        (hosts, stayers)
    }

    /// A new node of the `pool`, with the pods that DaemonSets put on it.
    pub fn newcomer(&self, pool: &Pool, shape: usize) -> Host {
        let (free, odds, priority) = match self.estimate {
            Estimate::Cautious => (&pool.least, Odds::Likely, i32::MIN),
            Estimate::Generous { priority } => (&pool.most, Odds::Certain, priority),
        };
        let (census, mut host) =
            (self.layout.census, Host { shape, free: free.clone(), ties: BTreeSet::new() });
        let mut cohorts = Vec::from_iter(census.daemon_sets.values().map(|&cohort| &census.cohorts[cohort]));
        cohorts.retain(|it| {
            self.layout.shapes[shape].objection(it, odds).is_none() && pool.most.holds(&it.needs.requests) > 0
        });
        let mut share = Resources::default();
        cohorts.iter().for_each(|cohort| share.add(&cohort.needs.requests));
        // Where they may not all fit, there is no telling which will.
        if odds == Odds::Certain && pool.least.holds(&share) == 0 {
            return host;
        }
        for cohort in cohorts.into_iter().filter(|it| it.needs.priority >= priority) {
            host.free.subtract(&cohort.needs.requests);
            host.ties.extend(cohort.ties.0.iter().filter(|tie| census.rules.topology(**tie).is_none()));
        }
        host
    }

    /// A new node of each pool in each of its zones, with the position of the pool.
    pub fn samples(&self) -> Vec<(usize, Host)> {
        let pools = self.layout.pools.iter().enumerate();
        let in_each_zone = |(position, pool): (usize, &'a Pool)| {
            pool.zones.iter().map(move |&shape| (position, self.newcomer(pool, shape)))
        };
        pools.flat_map(in_each_zone).collect()
    }

    pub fn domain(&self, tie: Tie, host: &Host) -> Domain<'a> {
        let Some(key) = self.layout.census.rules.topology(tie) else { return Domain::Node };
        let Some(label) = self.layout.shapes[host.shape].labels.get(key).filter(|label| !label.is_open)
        else {
            return Domain::Nowhere;
        };
        match (label.values.first(), label.values.len()) {
            (Some(Some(value)), 1) => Domain::Shared(value),
            (Some(Some(_)), _) => Domain::Node,
            (Some(None) | None, _) => Domain::Nowhere,
        }
    }

    pub fn place(&mut self, cohort: &Cohort, host: &mut Host) {
        host.free.subtract(&cohort.needs.requests);
        for &tie in &cohort.ties.0 {
            match self.domain(tie, host) {
                Domain::Nowhere => false,
                Domain::Node => host.ties.insert(tie),
                Domain::Shared(value) => self.shared.insert((tie, value)),
            };
        }
    }

    /// The tie by which the cohort clashes with a pod that is there already.
    pub fn clash(&self, cohort: &Cohort, host: &Host) -> Option<Tie> {
        cohort.ties.0.iter().copied().find(|tie| match self.domain(*tie, host) {
            Domain::Nowhere => false,
            Domain::Node => host.ties.contains(&tie.opposite()),
            Domain::Shared(value) => self.shared.contains(&(tie.opposite(), value)),
        })
    }

    /// How many pods of the cohort a host that suits it can take.
    pub fn room(&self, cohort: &Cohort, host: &Host) -> usize {
        match host.free.holds(&cohort.needs.requests) {
            0 => 0,
            _ if self.clash(cohort, host).is_some() => 0,
            _ if cohort.ties.mutual().any(|tie| self.domain(tie, host) != Domain::Nowhere) => 1,
            pods => pods,
        }
    }
}
