//! A listing that every resource of a run searches. Unindexed, that would be quadratic.

use std::collections::BTreeMap;

use eksnodes_model::cloud::{Group, Template};
use eksnodes_model::eks::ownership;
use eksnodes_model::value::TextMap;

pub trait Listed {
    fn key(&self) -> &str;
    fn tags(&self) -> &TextMap;
}

impl Listed for Group {
    fn key(&self) -> &str {
        &self.name
    }

    fn tags(&self) -> &TextMap {
        &self.tags
    }
}

impl Listed for Template {
    fn key(&self) -> &str {
        &self.id
    }

    fn tags(&self) -> &TextMap {
        &self.tags
    }
}

pub struct Listing<T> {
    items: Vec<T>,
    by_key: BTreeMap<String, usize>,
    by_owner: BTreeMap<String, Vec<usize>>,
}

impl<T: Listed> FromIterator<T> for Listing<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let items = Vec::from_iter(items);
        let (mut by_key, mut by_owner) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (position, item) in items.iter().enumerate() {
            by_key.insert(item.key().into(), position);
            if let Some(owner) = item.tags().get(ownership::OWNER) {
                by_owner.entry(owner.clone()).or_default().push(position);
            }
        }
        Self { items, by_key, by_owner }
    }
}

impl<T> Listing<T> {
    /// A group by its name, or a template by its id.
    pub fn get(&self, key: &str) -> Option<&T> {
        self.by_key.get(key).map(|&position| &self.items[position])
    }

    pub fn owned_by(&self, owner: &str) -> Vec<&T> {
        self.by_owner.get(owner).into_iter().flatten().map(|&position| &self.items[position]).collect()
    }
}
