//! The filters and paging that Describe calls share.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::Tags;
use crate::error::code::INVALID_VALUE;
use crate::error::{Result, refuse};
use crate::paging::Paging;
use crate::region::Region;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Filter {
    name: String,
    #[serde(default, alias = "Value")]
    values: Vec<String>,
}

/// Whether something with these attributes and tags passes every filter.
pub(crate) fn passes(
    filters: &[Filter],
    attributes: &[(&str, String)],
    tags: &Tags,
    code: &str,
) -> Result<bool> {
    let mut passes = true;
    for Filter { name, values } in filters {
        let candidates: Vec<&String> = match (name.as_str(), name.strip_prefix("tag:")) {
            (_, Some(key)) => tags.get(key).into_iter().collect(),
            ("tag-key", _) => tags.keys().collect(),
            ("tag-value", _) => tags.values().collect(),
            _ if !attributes.iter().any(|(known, _)| known == name) => {
                refuse!(code, "The filter '{name}' is invalid, or the simulator does not have it")
            }
            _ => attributes.iter().filter(|(known, _)| known == name).map(|(_, value)| value).collect(),
        };
        passes &= candidates.iter().any(|text| values.iter().any(|pattern| is_match(pattern, text)));
    }
    Ok(passes)
}

/// Matches with the wildcards `*` and `?`.
fn is_match(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // `reached[n]`: the pattern so far can match the first `n` characters.
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    for symbol in pattern.chars() {
        if symbol == '*' {
            (1..=text.len()).for_each(|n| reached[n] |= reached[n - 1]);
        } else {
            for n in (1..=text.len()).rev() {
                reached[n] = reached[n - 1] && (symbol == '?' || symbol == text[n - 1]);
            }
            reached[0] = false;
        }
    }
    reached[text.len()]
}

/// One thing that a Describe call could list.
pub(super) struct Entry {
    /// Values by filter name. A name may repeat.
    pub attributes: Vec<(&'static str, String)>,
    pub tags: Tags,
    pub description: Value,
}

impl Entry {
    pub fn new(description: Value, attributes: &[(&'static str, &str)]) -> Self {
        let attributes = attributes.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        Self { attributes, tags: Tags::new(), description }
    }
}

/// The parameters with which a Describe call narrows its list.
#[derive(Deserialize)]
pub(super) struct Listing {
    #[serde(default, rename = "Filter")]
    filters: Vec<Filter>,
    #[serde(flatten)]
    paging: Paging,
}

impl Listing {
    /// The reply that holds the requested page under the name `set`.
    pub fn reply(
        &self,
        region: &Region,
        set: &str,
        page_sizes: RangeInclusive<usize>,
        entries: impl IntoIterator<Item = Entry>,
    ) -> Result<Value> {
        let mut descriptions = Vec::new();
        for entry in entries {
            if passes(&self.filters, &entry.attributes, &entry.tags, INVALID_VALUE)? {
                descriptions.push(entry.description);
            }
        }
        let (page, token) =
            self.paging.cut(descriptions, region.options.page_size, page_sizes, INVALID_VALUE)?;
        Ok(json!({ set: page, "nextToken": token }))
    }
}

/// The items that `ids` name, or all of them if it is empty. One unknown id fails the whole call.
pub(super) fn select<'a, T>(
    items: impl IntoIterator<Item = &'a T>,
    ids: &[String],
    id_of: impl Fn(&T) -> &str,
    not_found: &str,
) -> Result<Vec<&'a T>> {
    let is_named = |item: &&T| ids.is_empty() || ids.iter().any(|id| id == id_of(item));
    let found: Vec<&T> = items.into_iter().filter(is_named).collect();
    let missing: Vec<&str> =
        ids.iter().map(String::as_str).filter(|id| !found.iter().any(|item| id_of(item) == *id)).collect();
    if !missing.is_empty() {
        refuse!(not_found, "The following do not exist: [{}]", missing.join(", "));
    }
    Ok(found)
}
