//! A change to one group, as far as pods are concerned.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::Prospect;
use super::census::{Census, Home, Resident};
use super::scheduling::Shape;
use crate::change::surplus;
use crate::cloud::kubernetes::Node;
use crate::cloud::{Group, Instance, MapChange};
use crate::eks::naming::GroupId;
use crate::inputs::{Taint, TaintEffect};
use crate::state::{Owned, State};
use crate::value::TextMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Disturbance {
    pub group: GroupId,
    pub has_nodes: bool,
    pub extent: Extent,
    pub node_loss: NodeLoss,
    /// Whether the group itself is to have fewer nodes.
    pub shrinks: bool,
    /// Whether it is deleted before its successor is made.
    pub goes_first: bool,
    pub edit: NodeEdit,
    /// The nodes that the group or its successor can start afterwards.
    pub prospect: Option<Prospect>,
    /// The keys of the labels that its nodes have now because the group asks for them.
    pub(super) own_labels: BTreeSet<String>,
}

/// Which of the group's nodes are drained.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Extent {
    NoNode,
    /// As many of the `instances` as it takes for so many to be `kept`.
    SomeNodes {
        instances: Vec<Instance>,
        kept: usize,
    },
    #[default]
    EveryNode,
}

/// Whether nodes end other than by a roll, so that it is for us to drain them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeLoss {
    No,
    Perhaps,
    Surely,
}

/// What EKS changes on the nodes that are running.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeEdit {
    pub labels: Option<MapChange>,
    pub taints_to_set: Vec<Taint>,
    pub taints_to_remove: Vec<Taint>,
}

/// One of the group's nodes, before and after.
pub(super) struct Site<'a> {
    pub home: &'a Home,
    /// `None` if it ends.
    pub afterwards: Option<Cow<'a, Node>>,
    edit: &'a NodeEdit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fate {
    Stays,
    /// It goes on running, but the next pod like it cannot come to its node.
    Unsuited,
    Drained,
    /// A new taint evicts it, whatever its budget says.
    Tainted,
}

impl Disturbance {
    /// All the nodes go, and none comes.
    pub fn removal(group: GroupId) -> Self {
        let (extent, shrinks, goes_first, edit, prospect, own_labels) = Default::default();
        Self {
            group,
            has_nodes: true,
            extent,
            node_loss: NodeLoss::Surely,
            shrinks,
            goes_first,
            edit,
            prospect,
            own_labels,
        }
    }

    pub fn creation(group: GroupId, prospect: Prospect) -> Self {
        Self { has_nodes: false, node_loss: NodeLoss::No, prospect: Some(prospect), ..Self::removal(group) }
    }

    /// The nodes of `old` give way to those of `prospect`.
    pub fn of(old: &State, prospect: Option<Prospect>) -> Self {
        let own_labels = old.labels.keys().chain(old.derived_labels.keys()).cloned().collect();
        Self {
            has_nodes: old.retained.size.desired > 0,
            prospect,
            own_labels,
            ..Self::removal(old.retained.id())
        }
    }

    /// Whether it takes a look at Kubernetes to tell that every pod is safe.
    pub fn concerns_pods(&self) -> bool {
        let repels =
            self.edit.taints_to_set.iter().any(|taint| taint.effect != TaintEffect::PreferNoSchedule);
        self.has_nodes
            && (self.extent != Extent::NoNode
                || self.node_loss != NodeLoss::No
                || self.edit.labels.is_some()
                || repels)
    }

    pub(super) fn sites<'a>(&'a self, census: &'a Census) -> impl Iterator<Item = Site<'a>> {
        let chosen = self.surplus(census);
        census.of_group(&self.group.name).map(move |home| {
            let ends = self.extent == Extent::EveryNode || home.node.is_among(&chosen);
            Site { home, afterwards: (!ends).then(|| self.edit.applied_to(&home.node)), edit: &self.edit }
        })
    }

    /// Those of the `cohorts` whose pods could have started on a node that stays, and no longer can.
    pub(super) fn turns_away(&self, cohorts: impl Iterator<Item = usize>, census: &Census) -> Vec<usize> {
        if self.edit == NodeEdit::default() {
            return vec![];
        }
        let edited = BTreeSet::from_iter(self.sites(census).filter_map(|site| site.shapes(census)));
        let is_turned_away =
            |cohort| edited.iter().any(|[old, new]| old.may_suit(cohort) && !new.may_suit(cohort));
        cohorts.filter(|&it| is_turned_away(&census.cohorts[it])).collect()
    }

    /// Only instances with a node count, so that the choice still holds while the shrink is ending them.
    fn surplus(&self, census: &Census) -> BTreeSet<String> {
        let Extent::SomeNodes { instances, kept } = &self.extent else { return BTreeSet::new() };
        let homes = || census.of_group(&self.group.name);
        let joined = BTreeSet::from_iter(homes().filter_map(|home| home.node.instance_id.as_ref()));
        let instances = Vec::from_iter(instances.iter().filter(|it| joined.contains(&it.id)).cloned());
        let nodes = homes().map(|home| (&home.node, home.movable_pods().collect()));
        surplus::choose(instances.len().saturating_sub(*kept), &instances, nodes, &census.budgets)
    }
}

impl NodeEdit {
    /// Gives the `live` group these `labels` and `taints`. Only what is `owned` is ever taken away.
    pub(crate) fn between(live: &Group, labels: &TextMap, taints: &[Taint], owned: &Owned) -> Self {
        let is_wanted = |taint: &Taint| taints.iter().any(|wanted| wanted.identity() == taint.identity());
        let is_obsolete = |taint: &&Taint| owned.taints.contains(&taint.identity()) && !is_wanted(taint);
        Self {
            labels: MapChange::between(&live.labels, labels, &owned.labels),
            taints_to_set: taints.iter().filter(|taint| !live.taints.contains(taint)).cloned().collect(),
            taints_to_remove: live.taints.iter().filter(is_obsolete).cloned().collect(),
        }
    }

    pub fn evicting_taints(&self) -> impl Iterator<Item = &Taint> {
        self.taints_to_set.iter().filter(|taint| taint.effect == TaintEffect::NoExecute)
    }

    pub(super) fn apply(&self, labels: &mut TextMap, taints: &mut Vec<Taint>) {
        self.labels.iter().for_each(|change| change.apply_to(labels));
        let edited = || self.taints_to_remove.iter().chain(&self.taints_to_set);
        taints.retain(|taint| edited().all(|it| it.identity() != taint.identity()));
        taints.extend_from_slice(&self.taints_to_set);
    }

    fn applied_to<'a>(&self, node: &'a Node) -> Cow<'a, Node> {
        let mut node = Cow::Borrowed(node);
        if *self != Self::default() {
            let Node { labels, taints, .. } = node.to_mut();
            self.apply(labels, taints);
        }
        node
    }
}

impl<'a> Site<'a> {
    /// Before and after, if it stays.
    fn shapes(&self, census: &Census) -> Option<[Shape; 2]> {
        let open = |node: &Node| Shape::of(node, &census.keys).uncordoned();
        self.afterwards.as_ref().map(|node| [open(&self.home.node), open(node)])
    }

    pub fn fates(&self, census: &'a Census) -> impl Iterator<Item = (&'a Resident, Fate)> {
        let shapes = self.shapes(census);
        self.home.residents.iter().map(move |resident| {
            // The pod of a DaemonSet has lost its template's node affinity, and names its node instead.
            let of_template =
                resident.pod.is_of_a_daemon_set().then(|| census.daemon_sets.get(&resident.pod.workload()));
            let cohort = &census.cohorts[*of_template.flatten().unwrap_or(&resident.cohort)];
            let fate = match &shapes {
                _ if self.edit.evicting_taints().any(|taint| resident.pod.needs.is_evicted_by(taint)) => {
                    Fate::Tainted
                }
                None => Fate::Drained,
                Some([before, after]) if before.may_suit(cohort) && !after.may_suit(cohort) => Fate::Unsuited,
                Some(_) => Fate::Stays,
            };
            (resident, fate)
        })
    }
}
