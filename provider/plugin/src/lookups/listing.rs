//! A listing that every resource of a run searches. Unindexed, that would be quadratic.

use std::collections::{BTreeMap, BTreeSet};

use eksnodes_model::cloud::{Group, Template};
use eksnodes_model::eks::ownership::{self, Owner, OwnerTags};
use eksnodes_model::value::TextMap;

pub trait Listed {
    fn key(&self) -> &str;
    fn tags(&self) -> &TextMap;

    /// The id of the template that it uses.
    fn template(&self) -> Option<&str> {
        None
    }
}

impl Listed for Group {
    fn key(&self) -> &str {
        &self.name
    }

    fn tags(&self) -> &TextMap {
        &self.tags
    }

    fn template(&self) -> Option<&str> {
        self.template.as_ref().map(|in_use| in_use.id.as_str())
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
    by_template: BTreeMap<String, Vec<usize>>,
    pending: Vec<usize>,
}

impl<T: Listed> FromIterator<T> for Listing<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let items = Vec::from_iter(items);
        let (mut by_key, mut pending) = (BTreeMap::new(), Vec::new());
        let [mut by_owner, mut by_template]: [BTreeMap<String, Vec<usize>>; 2] = Default::default();
        for (position, item) in items.iter().enumerate() {
            by_key.insert(item.key().into(), position);
            for key in Owner::of(item.tags()).iter().flat_map(Owner::keys) {
                by_owner.entry(key.into()).or_default().push(position);
            }
            if let Some(template) = item.template() {
                by_template.entry(template.into()).or_default().push(position);
            }
            pending.extend(ownership::pending(item.tags()).map(|_| position));
        }
        Self { items, by_key, by_owner, by_template, pending }
    }
}

impl<T: Listed> Default for Listing<T> {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl<T> Listing<T> {
    /// A group by its name, or a template by its id.
    pub fn get(&self, key: &str) -> Option<&T> {
        self.by_key.get(key).map(|&position| &self.items[position])
    }

    pub fn all(&self) -> &[T] {
        &self.items
    }

    /// All that may be the resource's, and all that are pending.
    pub fn concerning(&self, owner_tags: &OwnerTags) -> Vec<&T> {
        let owned =
            owner_tags.owners().flat_map(Owner::keys).filter_map(|key| self.by_owner.get(key)).flatten();
        let positions: BTreeSet<&usize> = owned.chain(&self.pending).collect();
        positions.into_iter().map(|&position| &self.items[position]).collect()
    }
}

impl Listing<Group> {
    pub fn users_of(&self, template: &str) -> impl Iterator<Item = &Group> {
        self.by_template.get(template).into_iter().flatten().map(|&position| &self.items[position])
    }
}
