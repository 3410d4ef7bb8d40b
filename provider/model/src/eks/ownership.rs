//! The tags by which a later run recognises what an earlier one made.

use crate::value::{TextMap, json};

/// A hash of the resource's URN. A group and its replacement share it.
pub const OWNER: &str = "eksnodes:owner";
/// A random value that the stack's state also holds. No two groups share it.
pub const CLAIM: &str = "eksnodes:claim";
/// Present until Create hands the group to the engine.
pub const PENDING: &str = "eksnodes:pending";
/// In place of the claim, on a group that was imported: a digest of the inputs that its user data
/// stands for. A replacement that is shown no state goes by it.
pub const IMPORTED: &str = "eksnodes:imported";
/// On a launch template: the id of its group.
pub const GROUP: &str = "eksnodes:group";
/// On a launch template: the name of the placement group that was made with it, and goes with it.
pub const PLACEMENT_GROUP: &str = "eksnodes:placement-group";
/// How many of an object's 50 tags the others take.
pub const RESERVED_TAGS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks {
    pub owner: String,
    /// An imported group has none.
    pub claim: Option<String>,
    pub pending: Option<String>,
    pub imported: Option<String>,
}

impl Marks {
    /// The marks of a Create. Two stacks can share a URN, but not a provider's id.
    pub fn for_create(urn: &str, provider_id: Option<&str>, claim: String) -> Self {
        let pending = provider_id.filter(|id| !id.is_empty()).map_or_else(|| "true".into(), json::short_hash);
        Self { owner: owner(urn), claim: Some(claim), pending: Some(pending), imported: None }
    }

    pub fn tags(&self) -> TextMap {
        let marks = [
            (OWNER, Some(&self.owner)),
            (CLAIM, self.claim.as_ref()),
            (PENDING, self.pending.as_ref()),
            (IMPORTED, self.imported.as_ref()),
        ];
        marks.into_iter().filter_map(|(key, value)| Some((key.into(), value?.clone()))).collect()
    }

    /// How an object with these `tags` stands to a Create with these marks.
    pub fn relation(&self, tags: &TextMap) -> Relation {
        match tags.get(PENDING) {
            _ if tags.get(OWNER) != Some(&self.owner) => Relation::Foreign,
            None => Relation::Finished,
            pending if pending == self.pending.as_ref() => Relation::Unfinished,
            Some(_) => Relation::Foreign,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    /// An earlier Create of this resource made it, and did not live to report it.
    Unfinished,
    /// An earlier Create of this resource made it and reported it.
    Finished,
    Foreign,
}

/// The prefix that puts a tag key out of users' reach. EKS's service role may change or delete
/// any launch template that carries its `eks:` tags.
pub fn reserved_prefix(key: &str) -> Option<&'static str> {
    ["aws:", "eks:", "eksnodes:"].into_iter().find(|prefix| key.to_lowercase().starts_with(prefix))
}

pub fn owner(urn: &str) -> String {
    json::short_hash(urn)
}

/// Whether another Create has taken the object over since `claim` was stored. A claim that was
/// merely stripped off proves nothing.
pub fn claimed_by_another(tags: &TextMap, claim: Option<&str>) -> bool {
    matches!((tags.get(CLAIM), claim), (Some(live), Some(stored)) if live != stored)
}
