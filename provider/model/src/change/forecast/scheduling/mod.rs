//! Whether the pods that a run displaces will find nodes.
//!
//! There are two questions, and each has its own estimate. A pod *fits* if a [`packing`] finds it a place on the least
//! that the nodes will have. It is *stranded* only by a [`proof`] that the most they could have is too little. What lies
//! between needs more nodes.

mod hosts;
mod layout;
mod packing;
mod proof;
mod separation;
mod shape;

use std::collections::{BTreeMap, BTreeSet};

use self::layout::Layout;
use self::packing::Packing;
use self::proof::Prover;
pub(super) use self::separation::{Rules, Ties};
pub(super) use self::shape::Shape;
use super::{Census, Disturbance, Growth};
use crate::cloud::kubernetes::Workload;

/// The verdict on one workload, the mildest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Fits,
    /// With what speaks against those nodes ever coming, in words that follow "but".
    NeedsNodes(Option<String>),
    /// With the reason, in words that follow "since".
    Stranded(String),
}

/// The verdicts on one group's workloads.
#[derive(Clone, Debug, Default)]
pub struct Fits {
    /// Each with the number of its pods that the verdict is on.
    pub workloads: BTreeMap<Workload, (usize, Fit)>,
    /// About how many nodes those need that need any.
    pub added_nodes: usize,
    /// A proof that they will not all fit, where there is none that says which.
    pub shortfall: Option<String>,
    /// The DaemonSets that the group's nodes will no longer run, each with its number of pods there, and the reason.
    pub(super) lost_daemon_sets: BTreeMap<Workload, (usize, String)>,
    /// An unknown input has made the group's next nodes suit every pod.
    pub(super) is_assumed: bool,
}

#[derive(Debug, Default)]
pub struct Judgement {
    groups: BTreeMap<String, Fits>,
    /// What could not be read, each in a whole sentence with the fix.
    pub(super) gaps: Vec<String>,
}

impl Judgement {
    /// `disturbances` go by the name of their group.
    pub fn of(disturbances: &BTreeMap<String, Disturbance>, census: &Census, growth: &Growth) -> Self {
        let layout = Layout::new(disturbances, census, growth);
        let (packing, mut prover) = (Packing::of(&layout), Prover::new(&layout));
        let mut groups = BTreeMap::<&str, (Fits, BTreeSet<_>)>::new();
        for (&cohort, movers) in &layout.movers {
            let proof = packing.has_failed(cohort).then(|| prover.why_stranded(cohort)).flatten();
            let (orders, workload) = (packing.orders_for(cohort), &census.cohorts[cohort].workload);
            let fit = match (proof, growth.unforeseen_for(workload)) {
                (Some(reason), None) => Fit::Stranded(reason),
                (Some(reason), Some(source)) => {
                    Fit::NeedsNodes(Some(format!("only {source} could add one that will do, since {reason}")))
                }
                (None, _) if orders.is_empty() => Fit::Fits,
                (None, Some(_)) => Fit::NeedsNodes(None),
                (None, None) => Fit::NeedsNodes(packing.doubt(&orders).map(String::from)),
            };
            for (group, pods) in movers.concerned() {
                let (fits, all_orders) = groups.entry(group).or_default();
                fits.record(workload, pods, &fit);
                all_orders.extend(orders.iter().copied().filter(|_| matches!(fit, Fit::NeedsNodes(_))));
            }
        }
        let verdicts = |(name, disturbance): (&String, &Disturbance)| {
            let (mut fits, orders) = groups.remove(name.as_str()).unwrap_or_default();
            fits.added_nodes = packing.nodes(&orders);
            let is_foreseen = fits.workloads.keys().all(|workload| growth.unforeseen_for(workload).is_none());
            if !orders.is_empty() && !fits.has_strandings() && is_foreseen {
                fits.shortfall = prover.shortfall(name);
            }
            fits.lost_daemon_sets = layout.lost_daemon_sets.get(name.as_str()).cloned().unwrap_or_default();
            fits.is_assumed = disturbance.prospect.as_ref().is_some_and(|it| it.is_unforeseen());
            (name.clone(), fits)
        };
        let gaps = census.gap.iter().chain(&growth.gap).cloned().collect();
        Self { groups: disturbances.iter().map(verdicts).collect(), gaps }
    }

    pub fn of_group(&self, name: &str) -> Fits {
        self.groups.get(name).cloned().unwrap_or_default()
    }

    /// If so, it does not matter what nodes could be added.
    pub fn all_fit(&self) -> bool {
        self.groups.values().flat_map(|fits| fits.workloads.values()).all(|(_, fit)| *fit == Fit::Fits)
    }
}

impl Fit {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Fits => "Fits",
            Self::NeedsNodes(_) => "NeedsNodes",
            Self::Stranded(_) => "Stranded",
        }
    }

    fn is_worse_than(&self, other: &Self) -> bool {
        self > other && self.name() != other.name()
    }
}

impl Fits {
    /// A workload has the worst verdict of any of its pods.
    fn record(&mut self, workload: &Workload, pods: usize, fit: &Fit) {
        let (count, worst) = self.workloads.entry(workload.clone()).or_insert((0, Fit::Fits));
        if fit.is_worse_than(worst) {
            (*count, *worst) = (pods, fit.clone());
        } else if !worst.is_worse_than(fit) {
            *count += pods;
        }
    }

    /// Each with its number of pods, and the reason.
    pub fn stranded(&self) -> impl Iterator<Item = (&Workload, usize, &str)> {
        self.workloads.iter().filter_map(|(workload, (pods, fit))| match fit {
            Fit::Stranded(reason) => Some((workload, *pods, reason.as_str())),
            Fit::Fits | Fit::NeedsNodes(_) => None,
        })
    }

    pub fn has_strandings(&self) -> bool {
        self.shortfall.is_some() || self.stranded().next().is_some()
    }

    /// Only the verdicts that are worse than the `earlier` ones.
    pub(super) fn since(&self, earlier: &Self) -> Self {
        let is_worse = |(workload, (_, fit)): &(&Workload, &(usize, Fit))| {
            fit.is_worse_than(earlier.workloads.get(*workload).map_or(&Fit::Fits, |(_, fit)| fit))
        };
        Self {
            workloads: self
                .workloads
                .iter()
                .filter(is_worse)
                .map(|(key, it)| (key.clone(), it.clone()))
                .collect(),
            added_nodes: self.added_nodes,
            shortfall: self.shortfall.clone().filter(|_| !earlier.has_strandings()),
            ..Self::default()
        }
    }
}
