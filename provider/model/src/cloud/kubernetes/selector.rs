//! Selecting by labels.

use std::collections::BTreeMap;

use super::Pod;
use crate::value::TextMap;

/// Labels meet it if they meet every requirement. A pair of `matchLabels` is an `In` of one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selector(pub Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

impl Selector {
    pub fn matches(&self, labels: &TextMap) -> bool {
        self.0.iter().all(|requirement| requirement.is_met_by(labels.get(&requirement.key)))
    }
}

impl Requirement {
    /// An operator that we do not know is taken to be met.
    pub fn is_met_by(&self, value: Option<&String>) -> bool {
        let numbers = || value?.parse::<i64>().ok().zip(self.values.first()?.parse::<i64>().ok());
        match &*self.operator {
            "In" => value.is_some_and(|value| self.values.contains(value)),
            "NotIn" => value.is_none_or(|value| !self.values.contains(value)),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(own, bound)| own > bound),
            "Lt" => numbers().is_some_and(|(own, bound)| own < bound),
            _ => true,
        }
    }
}

/// The positions of some selectors, by a label that their pods must have. Trying each on each pod would be quadratic.
///
/// They go by namespace and then by `key=value`. The empty text stands for any namespace, and for no such pair.
#[derive(Debug, Default)]
pub(crate) struct SelectorIndex(BTreeMap<String, BTreeMap<String, Vec<usize>>>);

impl SelectorIndex {
    pub fn add(&mut self, namespace: &str, Selector(requirements): &Selector, position: usize) {
        let in_namespace = self.0.entry(namespace.into()).or_default();
        let pairs = requirements.iter().filter(|it| it.operator == "In" && it.values.len() == 1);
        let pairs = pairs.map(|it| format!("{}={}", it.key, it.values.concat()));
        let rarest = pairs.min_by_key(|pair| in_namespace.get(pair).map_or(0, Vec::len));
        in_namespace.entry(rarest.unwrap_or_default()).or_default().push(position);
    }

    /// Those that may match the `pod`.
    pub fn candidates<'a>(&'a self, pod: &'a Pod) -> impl Iterator<Item = usize> {
        let namespaces = [&*pod.namespace, ""].into_iter().filter_map(|name| self.0.get(name));
        namespaces.flat_map(|in_namespace| {
            let keys = pod.labels.iter().map(|(key, value)| format!("{key}={value}")).chain([String::new()]);
            keys.filter_map(|key| in_namespace.get(&key)).flatten().copied()
        })
    }
}
