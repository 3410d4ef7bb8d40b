//! Whether a pod will find a node. Whatever cannot be foreseen counts in its favour.

use std::collections::{BTreeMap, BTreeSet};

use super::{Census, Disturbance, Prospect, Prospects};
use crate::cloud::kubernetes::{Pod, Requirement, Selector, Toleration};
use crate::inputs::{Taint, TaintEffect};
use crate::value::TextMap;
use crate::value::words::listed;

/// The nodes that there will be, with the group's own first.
pub(super) struct Hosts<'a> {
    all: Vec<Host<'a>>,
    has_own: bool,
    own_labels: &'a BTreeSet<String>,
    /// Most pods ask for the same as many others.
    verdicts: BTreeMap<Wishes<'a>, Option<String>>,
}

/// A pod's node selector, node affinity and tolerations.
type Wishes<'a> = (&'a TextMap, &'a [Selector], &'a [Toleration]);

struct Host<'a> {
    labels: Labels<'a>,
    taints: Vec<&'a Taint>,
}

enum Labels<'a> {
    Seen(&'a TextMap),
    Foreseen(&'a Prospect),
}

/// Why a node will not do. The later ones come nearer to a fit.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Objection<'a> {
    /// With the position of the pair in the selector.
    Selector(usize, &'a String, &'a String),
    Affinity(&'a Requirement),
    Taint(&'a Taint),
}

impl<'a> Hosts<'a> {
    pub fn after(disturbance: &'a Disturbance, census: &'a Census, others: &'a Prospects) -> Self {
        let own = &disturbance.group.name;
        let foreseen = |(group, prospect): (&String, &'a Option<Prospect>)| {
            prospect.as_ref().map(|prospect| Host::foreseen(prospect, group, census))
        };
        let changing = others.iter().filter(|(group, _)| *group != own);
        let mut all: Vec<_> =
            [(own, &disturbance.prospect)].into_iter().chain(changing).filter_map(foreseen).collect();
        for (group, shapes) in &census.shapes {
            if group.as_ref().is_none_or(|group| group != own && !others.contains_key(group)) {
                all.extend(shapes.iter().map(|shape| Host {
                    labels: Labels::Seen(&shape.labels),
                    taints: shape.taints.iter().collect(),
                }));
            }
        }
        let has_own = disturbance.prospect.is_some();
        Self { all, has_own, own_labels: &disturbance.own_labels, verdicts: BTreeMap::new() }
    }

    /// In words that follow "since".
    pub fn why_none_fits(&mut self, pod: &'a Pod) -> Option<String> {
        let judge = || {
            let objections = self.all.iter().map(|host| host.objection(pod, self.own_labels));
            let objections: Vec<_> = objections.collect::<Option<_>>()?;
            // The group's own new nodes are what the user has just edited.
            let telling = if self.has_own { objections.first() } else { objections.iter().max() };
            Some(telling.map_or("no other node takes pods".into(), Objection::in_words))
        };
        let wishes = (&pod.node_selector, &pod.node_affinity[..], &pod.tolerations[..]);
        self.verdicts.entry(wishes).or_insert_with(judge).clone()
    }
}

impl<'a> Host<'a> {
    fn foreseen(prospect: &'a Prospect, group: &str, census: &Census) -> Self {
        // The group has been asking for it and yet a node lacks it, so some agent lifts it.
        let is_lifted = |taint: &Taint| {
            let lacks = |taints: &[Taint]| taints.iter().all(|it| it.identity() != taint.identity());
            prospect.former_taints.contains(&taint.identity())
                && census.of_group(group).any(|(node, _)| lacks(&node.taints))
        };
        let taints = prospect.taints.iter().filter(|taint| !is_passing(taint) && !is_lifted(taint));
        Self { labels: Labels::Foreseen(prospect), taints: taints.collect() }
    }

    fn objection(&self, pod: &'a Pod, own_labels: &BTreeSet<String>) -> Option<Objection<'a>> {
        let may = |key: &String, suits: &dyn Fn(Option<&String>) -> bool| match self.labels {
            Labels::Seen(labels) => suits(labels.get(key)),
            Labels::Foreseen(prospect) => match prospect.labels.get(key) {
                Some(values) => values.iter().any(|value| suits(Some(value))),
                None => suits(None) || !(prospect.has_all_own_labels && own_labels.contains(key)),
            },
        };
        let unselected = || {
            let mut pairs = pod.node_selector.iter().enumerate();
            let (position, (key, value)) =
                pairs.find(|(_, (key, value))| !may(key, &|own| own == Some(value)))?;
            Some(Objection::Selector(position, key, value))
        };
        let unmet = |term: &'a Selector| term.0.iter().find(|it| !may(&it.key, &|own| it.is_met_by(own)));
        let unmet_in_each = || pod.node_affinity.iter().map(unmet).collect::<Option<Vec<_>>>();
        unselected().or_else(|| unmet_in_each()?.first().copied().map(Objection::Affinity)).or_else(|| {
            self.taints.iter().copied().find(|taint| !tolerates(pod, taint)).map(Objection::Taint)
        })
    }
}

impl Objection<'_> {
    fn in_words(&self) -> String {
        match self {
            Self::Selector(_, key, value) => format!("it selects {key}={value}"),
            Self::Affinity(Requirement { key, operator, values }) => {
                let values = listed(values, "or");
                let demand = match operator.as_str() {
                    "Exists" => format!("the label {key}"),
                    "DoesNotExist" => format!("that there is no label {key}"),
                    "NotIn" => format!("that {key} is not {values}"),
                    "Gt" => format!("that {key} is above {values}"),
                    "Lt" => format!("that {key} is below {values}"),
                    _ => format!("that {key} is {values}"),
                };
                format!("its node affinity requires {demand}")
            }
            // Its value may be a secret of a group that this run has not come to yet.
            Self::Taint(taint) => {
                format!("it does not tolerate {}:{}", taint.key, taint.effect.in_kubernetes())
            }
        }
    }
}

pub(super) fn tolerates(pod: &Pod, taint: &Taint) -> bool {
    taint.effect == TaintEffect::PreferNoSchedule
        || pod.tolerates(&taint.key, taint.value.as_deref().unwrap_or_default(), taint.effect.in_kubernetes())
}

/// Whether it tells of a node's condition, or comes off once the node has started.
pub(super) fn is_passing(taint: &Taint) -> bool {
    taint.key.starts_with("node.kubernetes.io/") || taint.is_of_startup()
}
