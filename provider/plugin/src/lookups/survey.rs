//! A listing that every resource of a run searches. Unindexed, that would be quadratic.

use std::collections::BTreeMap;

use eksnodes_model::observed::{Group, Template};
use eksnodes_model::{TextMap, ownership};

pub trait Surveyed {
    fn key(&self) -> &str;
    fn tags(&self) -> &TextMap;
}

impl Surveyed for Group {
    fn key(&self) -> &str {
        &self.name
    }

    fn tags(&self) -> &TextMap {
        &self.tags
    }
}

impl Surveyed for Template {
    fn key(&self) -> &str {
        &self.id
    }

    fn tags(&self) -> &TextMap {
        &self.tags
    }
}

pub struct Survey<T> {
    items: Vec<T>,
    by_key: BTreeMap<String, usize>,
    by_owner: BTreeMap<String, Vec<usize>>,
}

impl<T: Surveyed> FromIterator<T> for Survey<T> {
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

impl<T> Survey<T> {
    /// A group by its name, or a template by its id.
    pub fn get(&self, key: &str) -> Option<&T> {
        self.by_key.get(key).map(|&position| &self.items[position])
    }

    pub fn owned_by(&self, owner: &str) -> Vec<&T> {
        self.by_owner.get(owner).into_iter().flatten().map(|&position| &self.items[position]).collect()
    }
}
