//! Which versions of our launch template to make, and which to let go.

use super::{NewVersion, Step};
use crate::observed::{Group, Template};

/// Prunes, and then makes `wanted` unless an earlier attempt has. In that order, no run of
/// failures can grow the count.
///
/// The target of a running update needs no guard here: nothing is planned while one runs.
pub(super) fn upkeep(
    template: &Template,
    group: &Group,
    wanted: Option<NewVersion>,
    keep: usize,
) -> Vec<Step> {
    let latest = template.versions.last();
    let new = wanted.filter(|wanted| latest.is_none_or(|latest| latest.description != wanted.description));

    let protected = [
        Some(template.default_version),
        latest.map(|latest| latest.number),
        group.template.as_ref().map(|in_use| in_use.version),
    ];
    let surplus = (template.versions.len() + usize::from(new.is_some())).saturating_sub(keep);
    let oldest = template.versions.iter().take(surplus).map(|version| version.number);
    let doomed: Vec<i64> = oldest.filter(|number| !protected.contains(&Some(*number))).collect();

    let prune = (!doomed.is_empty()).then_some(Step::PruneVersions(doomed));
    prune.into_iter().chain(new.map(Step::CreateVersion)).collect()
}
