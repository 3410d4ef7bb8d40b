//! Names for groups and launch templates, and the id that holds a group's.

use crate::value::json;

pub const MAX_CLUSTER_NAME: usize = 100;
pub const MAX_NAME: usize = 63;
/// As in pulumi-eks and Terraform, whose suffix takes the other 26.
pub const MAX_PREFIX: usize = 37;
const SUFFIX: usize = 8;
const COMPANION_PREFIX: &str = "eksnodes-";

pub fn is_valid(name: &str, max: usize) -> bool {
    name.len() <= max && name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_allowed)
}

pub fn is_cluster(name: &str) -> bool {
    is_valid(name, MAX_CLUSTER_NAME)
}

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

/// `prefix` and a suffix that follows from `seed`.
pub fn with_suffix(prefix: &str, seed: &[u8]) -> String {
    format!("{prefix}{}", &json::short_hash(seed)[..SUFFIX])
}

/// A valid name that starts like the resource's own.
pub fn generate(resource_name: &str, seed: &[u8]) -> String {
    with_suffix(&format!("{}-", adapt(resource_name, MAX_NAME - SUFFIX - 1)), seed)
}

/// The stack's proposal if EKS would take it. Cutting one short could cut off its random part.
pub fn from_proposal(proposal: &str, seed: &[u8]) -> String {
    if proposal.len() <= MAX_NAME { adapt(proposal, MAX_NAME) } else { generate(proposal, seed) }
}

fn adapt(name: &str, max: usize) -> String {
    let name = name.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
    let adapted: String = name.chars().map(|c| if is_allowed(c) { c } else { '-' }).take(max).collect();
    if adapted.is_empty() { "nodes".into() } else { adapted }
}

/// For a launch template or a placement group. Unique in the region, even where two groups have had the same name.
pub fn companion_name(group: &str, claim: &str) -> String {
    with_suffix(&format!("{COMPANION_PREFIX}{group}-"), claim.as_bytes())
}

/// EKS's copy of a template may have any of our tags, but never has such a name.
pub fn is_companion(name: &str) -> bool {
    name.starts_with(COMPANION_PREFIX)
}

/// A group's place: its resource id, taken apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupId {
    pub cluster: String,
    pub name: String,
}

impl GroupId {
    pub fn new(cluster: &str, name: &str) -> Self {
        Self { cluster: cluster.into(), name: name.into() }
    }

    pub fn parse(id: &str) -> Option<Self> {
        let (cluster, name) = id.split_once(':')?;
        (is_cluster(cluster) && is_valid(name, MAX_NAME)).then(|| Self::new(cluster, name))
    }
}

impl std::fmt::Display for GroupId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.cluster, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_resource_name_gives_a_valid_group_name() {
        for name in ["workers", "", "__", "équipe/α::b", &"x".repeat(200)] {
            assert!(is_valid(&generate(name, b"seed"), MAX_NAME), "{name}");
            assert!(is_valid(&from_proposal(name, b"seed"), MAX_NAME), "{name}");
        }
    }

    #[test]
    fn the_seed_decides_the_suffix() {
        assert_eq!(generate("web", b"a"), generate("web", b"a"));
        assert_ne!(generate("web", b"a"), generate("web", b"b"));
    }
}
