//! Amounts of what nodes have and pods ask for.

use std::collections::BTreeMap;

use crate::value::quantity;

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const STORAGE: &str = "ephemeral-storage";
pub const PODS: &str = "pods";

/// By name, as the scheduler counts them: thousandths of a core, and whole units of the rest. What is absent is 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resources(BTreeMap<String, i64>);

impl<N: Into<String>> FromIterator<(N, i64)> for Resources {
    fn from_iter<I: IntoIterator<Item = (N, i64)>>(amounts: I) -> Self {
        Self(amounts.into_iter().map(|(name, amount)| (name.into(), amount)).collect())
    }
}

impl Resources {
    /// More than any pods ask for, and still so after they have taken theirs.
    pub const UNLIMITED: i64 = i64::MAX;

    /// What is no quantity is left out.
    pub fn parse<N: Into<String>>(quantities: impl IntoIterator<Item = (N, String)>) -> Self {
        let amount = |(name, text): (N, String)| {
            let name = name.into();
            quantity::rounded_up(&text, if name == CPU { 1000 } else { 1 }).map(|amount| (name, amount))
        };
        quantities.into_iter().filter_map(amount).collect()
    }

    pub fn get(&self, name: &str) -> Option<i64> {
        self.0.get(name).copied()
    }

    pub fn of(&self, name: &str) -> i64 {
        self.get(name).unwrap_or_default()
    }

    /// Those that are above 0.
    pub fn iter(&self) -> impl Iterator<Item = (&str, i64)> {
        self.0.iter().filter(|(_, amount)| **amount > 0).map(|(name, amount)| (name.as_str(), *amount))
    }

    pub fn set(&mut self, name: &str, amount: i64) {
        self.0.insert(name.into(), amount);
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, i64::saturating_add);
    }

    pub fn subtract(&mut self, other: &Self) {
        self.combine(other, i64::saturating_sub);
    }

    /// Takes the larger of each.
    pub fn raise_to(&mut self, other: &Self) {
        self.combine(other, i64::max);
    }

    fn combine(&mut self, other: &Self, operation: fn(i64, i64) -> i64) {
        for (name, amount) in other.iter() {
            match self.0.get_mut(name) {
                Some(own) => *own = operation(*own, amount),
                None => self.set(name, operation(0, amount)),
            }
        }
    }

    /// How many times it holds the `requests`.
    pub fn holds(&self, requests: &Self) -> usize {
        let times = requests.iter().map(|(name, amount)| self.of(name).max(0) / amount);
        times.min().and_then(|times| times.try_into().ok()).unwrap_or(usize::MAX)
    }
}
