//! The rules that tags have in every service.

use std::collections::BTreeMap;

use crate::error::{Result, ensure};

/// Tag values by key.
pub type Tags = BTreeMap<String, String>;

pub(crate) const MAX_TAGS: usize = 50;

pub(crate) fn check(key: &str, value: &str, code: &str) -> Result<()> {
    ensure!((1..=128).contains(&key.chars().count()), code, "Tag key '{key}' must have 1 to 128 characters");
    ensure!(value.chars().count() <= 256, code, "The value of tag '{key}' has more than 256 characters");
    ensure!(!key.to_lowercase().starts_with("aws:"), code, "Tag key '{key}' has the reserved prefix aws:");
    Ok(())
}

/// Adds or overwrites all of `new`, or none of it if the resource would have too many tags.
pub(crate) fn extend(tags: &mut Tags, new: Tags, code: &str) -> Result<()> {
    let added = new.keys().filter(|key| !tags.contains_key(*key)).count();
    ensure!(tags.len() + added <= MAX_TAGS, code, "A resource can have at most {MAX_TAGS} tags");
    tags.extend(new);
    Ok(())
}
