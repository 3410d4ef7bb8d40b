//! Disruption budgets.

use std::fmt;

use super::{Pod, Selector, SelectorIndex};

/// A PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Budget {
    pub namespace: String,
    pub name: String,
    /// Its `resourceVersion`, which changes with every eviction that it allows.
    pub revision: String,
    /// An absent selector matches no pod, and an empty one every pod of the namespace.
    pub selector: Option<Selector>,
    /// `None` until it has been worked out for the present spec.
    pub status: Option<BudgetStatus>,
    /// `unhealthyPodEvictionPolicy` is `AlwaysAllow`.
    pub lets_unready_pods_go: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BudgetStatus {
    pub expected_pods: i32,
    pub desired_healthy: i32,
    pub current_healthy: i32,
    pub disruptions_allowed: i32,
}

/// What a budget says to the eviction of a Ready pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowance {
    Now(i32),
    /// Once other pods are Ready, or its status has been worked out.
    Later,
    /// Not until the budget or the number of replicas changes.
    Never,
}

impl Budget {
    pub fn allowance(&self) -> Allowance {
        match self.status {
            Some(status) if status.disruptions_allowed > 0 => Allowance::Now(status.disruptions_allowed),
            Some(status) if status.desired_healthy >= status.expected_pods => Allowance::Never,
            _ => Allowance::Later,
        }
    }
}

/// A cluster's budgets.
#[derive(Debug, Default)]
pub struct Budgets {
    /// In order of namespace and name.
    all: Vec<Budget>,
    index: SelectorIndex,
}

impl FromIterator<Budget> for Budgets {
    fn from_iter<I: IntoIterator<Item = Budget>>(budgets: I) -> Self {
        let (mut all, mut index) = (Vec::from_iter(budgets), SelectorIndex::default());
        all.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        for (position, budget) in all.iter().enumerate() {
            budget.selector.iter().for_each(|selector| index.add(&budget.namespace, selector, position));
        }
        Self { all, index }
    }
}

impl Budgets {
    /// Takes in one budget as it is `now`, and says whether it has changed.
    pub fn replace(&mut self, namespace: &str, name: &str, now: Option<Budget>) -> bool {
        let found = self.all.binary_search_by(|it| (&*it.namespace, &*it.name).cmp(&(namespace, name))).ok();
        match (found.and_then(|position| self.all.get_mut(position)), now) {
            (Some(known), Some(now)) if known.selector == now.selector => {
                std::mem::replace(known, now.clone()) != now
            }
            (None, None) => false,
            (_, now) => {
                found.map(|position| self.all.remove(position));
                *self = self.all.drain(..).chain(now).collect();
                true
            }
        }
    }

    pub fn covering(&self, pod: &Pod) -> Vec<&Budget> {
        let candidates = self.index.candidates(pod).map(|position| &self.all[position]);
        candidates
            .filter(|budget| budget.selector.as_ref().is_some_and(|it| it.matches(&pod.labels)))
            .collect()
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
