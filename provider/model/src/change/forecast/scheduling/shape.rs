//! Which pods a node lets in, by its labels and taints.

use std::collections::{BTreeMap, BTreeSet};

use crate::change::forecast::census::Cohort;
use crate::cloud::kubernetes::{Node, Requirement, Selector};
use crate::inputs::Taint;
use crate::value::words::listed;

/// What some pod cares about in a node. A cluster has far fewer shapes than nodes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    pub(super) labels: BTreeMap<String, Label>,
    pub(super) taints: Vec<Taint>,
    pub(super) is_cordoned: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Label {
    /// Those that it is expected to have, with `None` for its absence. If there are none, whatever a pod asks for is.
    pub values: BTreeSet<Option<String>>,
    /// Whether it may have another after all.
    pub is_open: bool,
}

/// How sure it must be that a label has a value which suits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Odds {
    Possible,
    Likely,
    Certain,
}

/// Why a node will not do. The later ones come nearer to a fit.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Objection<'a> {
    Cordon,
    /// With the position of the pair in the selector.
    Selector(usize, &'a String, &'a String),
    Affinity(&'a Requirement),
    Taint(&'a Taint),
    Volume(&'a Requirement),
}

impl Label {
    pub fn one_of(values: impl IntoIterator<Item = Option<String>>) -> Self {
        Self { values: values.into_iter().collect(), is_open: false }
    }

    fn suits(&self, odds: Odds, is_right: impl Fn(Option<&String>) -> bool) -> bool {
        let mut values = self.values.iter().map(Option::as_ref);
        match odds {
            Odds::Possible => self.is_open || values.any(is_right),
            Odds::Likely => values.all(is_right),
            Odds::Certain => !self.is_open && values.all(is_right),
        }
    }
}

impl Shape {
    /// As far as the labels with these `keys` go.
    pub fn of(node: &Node, keys: &BTreeSet<String>) -> Self {
        Self {
            labels: keys
                .iter()
                .map(|key| (key.clone(), Label::one_of([node.labels.get(key).cloned()])))
                .collect(),
            taints: node.taints.iter().filter(|taint| !taint.is_passing()).cloned().collect(),
            is_cordoned: node.is_cordoned,
        }
    }

    pub fn uncordoned(self) -> Self {
        Self { is_cordoned: false, ..self }
    }

    pub(in crate::change::forecast) fn may_suit(&self, cohort: &Cohort) -> bool {
        self.objection(cohort, Odds::Possible).is_none()
    }

    pub(super) fn objection<'a>(&'a self, cohort: &'a Cohort, odds: Odds) -> Option<Objection<'a>> {
        let needs = &cohort.needs;
        let suits = |key: &String, is_right: &dyn Fn(Option<&String>) -> bool| {
            self.labels.get(key).is_none_or(|label| label.suits(odds, is_right))
        };
        let unselected = || {
            let mut pairs = needs.node_selector.iter().enumerate();
            let (position, (key, value)) =
                pairs.find(|(_, (key, value))| !suits(key, &|own| own == Some(value)))?;
            Some(Objection::Selector(position, key, value))
        };
        let unmet = |term: &'a Selector| term.0.iter().find(|it| !suits(&it.key, &|own| it.is_met_by(own)));
        let unmet_in_each =
            |terms: &'a [Selector]| terms.iter().map(unmet).reduce(|first, next| next.and(first))?;
        (self.is_cordoned && !needs.tolerates_cordons())
            .then_some(Objection::Cordon)
            .or_else(unselected)
            .or_else(|| unmet_in_each(&needs.node_affinity).map(Objection::Affinity))
            .or_else(|| self.taints.iter().find(|taint| !needs.tolerates(taint)).map(Objection::Taint))
            .or_else(|| cohort.volumes.iter().find_map(|terms| unmet_in_each(terms)).map(Objection::Volume))
    }
}

impl Objection<'_> {
    /// They follow "since".
    pub fn in_words(&self) -> String {
        match self {
            Self::Cordon => "no other node takes pods".into(),
            Self::Selector(_, key, value) => format!("it selects {key}={value}"),
            Self::Affinity(requirement) => format!("its node affinity requires {}", demand(requirement)),
            // Its value may be a secret of a group that this run has not come to yet.
            Self::Taint(taint) => {
                format!("it does not tolerate {}:{}", taint.key, taint.effect.in_kubernetes())
            }
            Self::Volume(Requirement { key, operator, values })
                if key.ends_with("/zone") && operator == "In" =>
            {
                format!("its volume is in {}, where no node that suits it will be", listed(values, "or"))
            }
            Self::Volume(requirement) => format!("its volume requires {}", demand(requirement)),
        }
    }
}

fn demand(Requirement { key, operator, values }: &Requirement) -> String {
    let values = listed(values, "or");
    match operator.as_str() {
        "Exists" => format!("the label {key}"),
        "DoesNotExist" => format!("that there is no label {key}"),
        "NotIn" => format!("that {key} is not {values}"),
        "Gt" => format!("that {key} is above {values}"),
        "Lt" => format!("that {key} is below {values}"),
        _ => format!("that {key} is {values}"),
    }
}
