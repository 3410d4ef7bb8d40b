//! A component's inputs, with the resources that each part of them came from.

use std::collections::BTreeSet;

use crate::value::{Properties, Value};

/// URNs.
pub type Dependencies = BTreeSet<String>;

/// A place in the inputs: the keys, and the indexes in decimal, that lead to it.
pub type Steps = [String];

#[derive(Default)]
pub struct Traced {
    pub properties: Properties,
    pub(crate) dependencies: Vec<(Vec<String>, Dependencies)>,
    /// The places that held a null, which decoding leaves out.
    pub(crate) nulls: Vec<Vec<String>>,
}

impl Traced {
    /// The value at `place`, which is secret if anything above it is.
    pub fn value_at(&self, place: &Steps) -> Option<Value> {
        fn descend(value: &Value, place: &Steps) -> Option<Value> {
            match (value, place) {
                (_, []) => Some(value.clone()),
                (Value::Secret(inner), _) => descend(inner, place).map(Value::concealed),
                (Value::Map(entries), [key, rest @ ..]) => descend(entries.get(key)?, rest),
                (Value::List(items), [index, rest @ ..]) => {
                    descend(items.get(index.parse::<usize>().ok()?)?, rest)
                }
                _ => None,
            }
        }
        let (property, rest) = place.split_first()?;
        descend(self.properties.get(property)?, rest)
    }

    /// The keys of the map at `place` that were there, but null.
    pub fn null_keys_in(&self, place: &Steps) -> Vec<&str> {
        let within = self.nulls.iter().filter_map(|null| null.split_last()).filter(|(_, map)| *map == place);
        within.map(|(key, _)| key.as_str()).collect()
    }

    /// Whether the value at `place` came from a resource as a whole, so that a preview may not know its shape.
    pub fn is_computed(&self, place: &Steps) -> bool {
        self.dependencies.iter().any(|(own, urns)| place.starts_with(own) && !urns.is_empty())
    }

    /// What the value at `place`, any part of it, or anything that it is a part of came from.
    pub fn dependencies_at(&self, place: &Steps) -> Dependencies {
        let overlapping =
            self.dependencies.iter().filter(|(own, _)| own.starts_with(place) || place.starts_with(own));
        overlapping.flat_map(|(_, urns)| urns.clone()).collect()
    }
}
