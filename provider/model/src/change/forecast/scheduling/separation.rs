//! Which pods may not be together. A host port is a kind of anti-affinity: of those that use it, for one another.

use std::collections::{BTreeMap, BTreeSet};

use crate::cloud::kubernetes::{AntiAffinity, HOSTNAME_LABEL, Pod, SelectorIndex};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    HostPort(String),
    AntiAffinity(AntiAffinity),
}

/// All that the pods of a cluster have, each once.
#[derive(Debug, Default)]
pub struct Rules {
    all: Vec<Rule>,
    positions: BTreeMap<Rule, usize>,
    index: SelectorIndex,
}

/// A pod's part in the rule at a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tie {
    Imposes(usize),
    FallsUnder(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ties(pub(super) BTreeSet<Tie>);

impl Rule {
    fn of(pod: &Pod) -> impl Iterator<Item = Self> {
        let ports = pod.needs.host_ports.iter().cloned().map(Self::HostPort);
        ports.chain(pod.needs.anti_affinity.iter().cloned().map(Self::AntiAffinity))
    }
}

impl Rules {
    pub fn of<'a>(pods: impl Iterator<Item = &'a Pod>) -> Self {
        let all = Vec::from_iter(BTreeSet::from_iter(pods.flat_map(Rule::of)));
        let mut index = SelectorIndex::default();
        for (position, rule) in all.iter().enumerate() {
            if let Rule::AntiAffinity(AntiAffinity { selector, namespaces, .. }) = rule {
                namespaces.iter().for_each(|namespace| index.add(namespace, selector, position));
            }
        }
        Self { positions: all.iter().cloned().zip(0..).collect(), all, index }
    }

    pub fn ties(&self, pod: &Pod) -> Ties {
        let own = Vec::from_iter(Rule::of(pod).filter_map(|rule| self.positions.get(&rule).copied()));
        let applies = |position: &usize| match &self.all[*position] {
            Rule::HostPort(_) => true,
            Rule::AntiAffinity(term) => term.selector.matches(&pod.labels),
        };
        let ports = own.iter().copied().take(pod.needs.host_ports.len());
        let binding = ports.chain(self.index.candidates(pod)).filter(applies).map(Tie::FallsUnder);
        Ties(own.iter().copied().map(Tie::Imposes).chain(binding).collect())
    }

    /// The label whose value must differ, unless it is just the node that must.
    pub(super) fn topology(&self, tie: Tie) -> Option<&str> {
        match &self.all[tie.rule()] {
            Rule::AntiAffinity(term) if term.topology != HOSTNAME_LABEL => Some(&term.topology),
            Rule::AntiAffinity(_) | Rule::HostPort(_) => None,
        }
    }

    /// Why a pod with this `tie` cannot go just anywhere, in words that follow "since".
    pub(super) fn in_words(&self, tie: Tie) -> String {
        let place = self.topology(tie).map_or("on one node".into(), |key| format!("in one {key}"));
        match (&self.all[tie.rule()], tie) {
            (Rule::HostPort(port), _) => format!("it needs the host port {port} to itself"),
            (_, Tie::Imposes(_)) => {
                format!("its anti-affinity keeps it from being {place} with certain pods")
            }
            (_, Tie::FallsUnder(_)) => {
                format!("another pod's anti-affinity keeps it from being {place} with that pod")
            }
        }
    }
}

impl Tie {
    fn rule(self) -> usize {
        let (Self::Imposes(position) | Self::FallsUnder(position)) = self;
        position
    }

    /// The one that it clashes with.
    pub fn opposite(self) -> Self {
        match self {
            Self::Imposes(position) => Self::FallsUnder(position),
            Self::FallsUnder(position) => Self::Imposes(position),
        }
    }
}

impl Ties {
    pub fn topologies<'a>(&'a self, rules: &'a Rules) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(|tie| rules.topology(*tie))
    }

    /// Those by which pods of the same cohort clash with one another.
    pub(super) fn mutual(&self) -> impl Iterator<Item = Tie> {
        self.0
            .iter()
            .copied()
            .filter(|tie| matches!(tie, Tie::Imposes(_)) && self.0.contains(&tie.opposite()))
    }
}
