//! Everything that would make AWS refuse a group, or make its nodes fail to join, found before
//! anything is written.
//!
//! A rule reads only what it needs, and ends quietly at the first unknown. Check runs again with
//! real values before any write.

mod autoscaler;
mod base;
mod bootstrap;
mod capacity;
mod disks;
mod hardware;
mod held;
mod identity;
mod image;
mod kubernetes;
mod missing;
mod placement;
mod tags;
mod template;
mod updates;

pub(crate) use self::identity::{ROLE_ARN_FIX, is_role_arn};
pub(crate) use self::image::custom_image_has_no_type;
pub(crate) use self::tags::tag;
use crate::cloud::Facts;
use crate::inputs::Draft;
use crate::resolve::effects::Trait;
use crate::resolve::{Prior, Resolver};
use crate::value::{Known, Problems};

type Rule = fn(&Resolver, &mut Problems) -> Known<()>;

const RULES: &[&[Rule]] = &[
    identity::RULES,
    missing::RULES,
    capacity::RULES,
    image::RULES,
    updates::RULES,
    kubernetes::RULES,
    disks::RULES,
    hardware::RULES,
    placement::RULES,
    template::RULES,
    base::RULES,
    held::RULES,
    tags::RULES,
    autoscaler::RULES,
];

/// These hold for the inputs that we make user data from.
const RULES_FOR_BOOTSTRAP: &[&[Rule]] =
    &[bootstrap::RULES, bootstrap::hooks::RULES, bootstrap::order::RULES, bootstrap::files::RULES];

/// These hold for those inputs too, and [`held`] applies them to the user data of a template.
const RULES_FOR_DOCUMENTS: &[&[Rule]] = &[
    bootstrap::pasted::RULES,
    bootstrap::flags::RULES,
    bootstrap::documents::RULES,
    bootstrap::joining::RULES,
    bootstrap::node_config::RULES,
    bootstrap::bottlerocket::RULES,
    bootstrap::kubelet::RULES,
    bootstrap::kubelet_values::RULES,
];

/// All that is wrong with `resolver`, as far as it is known.
pub fn check(resolver: &Resolver) -> Problems {
    let mut problems = resolver.draft.misfits();
    apply(RULES, resolver, &mut problems);
    if Trait::Bootstrap.may_be_in(resolver.draft) {
        apply(RULES_FOR_BOOTSTRAP, resolver, &mut problems);
        apply(RULES_FOR_DOCUMENTS, resolver, &mut problems);
    }
    problems.located_in(resolver.draft)
}

fn apply(rules: &[&[Rule]], resolver: &Resolver, problems: &mut Problems) {
    for rule in rules.iter().copied().flatten() {
        let _skipped_if_unknown = rule(resolver, problems);
    }
}

/// Makes warnings of the failures that the `old` inputs had too. An earlier release let those pass.
pub fn excuse(mut problems: Problems, old: &Draft, prior: Prior) -> Problems {
    if !problems.failures.is_empty() && !old.is_imported() {
        let earlier = check(&Resolver { draft: old, facts: &Facts::default(), prior }).failures;
        let earlier = std::collections::BTreeSet::from_iter(earlier.iter().map(ToString::to_string));
        problems
            .warnings
            .extend(problems.failures.extract_if(.., |failure| earlier.contains(&failure.to_string())));
    }
    problems
}

/// [`check`], and what a preview must let pass because the same deployment may yet make it true.
pub fn before_updating(resolver: &Resolver) -> Problems {
    let mut problems = check(resolver);
    let _skipped_if_unknown = image::version_is_available_now(resolver, &mut problems);
    placement::placement_group_exists_now(resolver, &mut problems);
    for (input, found) in
        [("launchTemplate", resolver.user_template()), ("baseLaunchTemplate", resolver.base_template())]
    {
        if resolver.draft.is_set(input) && found.is_err() {
            problems.fail(input, "there is no such template", "Check the name, the version and the region");
        }
    }
    problems.located_in(resolver.draft)
}

/// [`check`], with a warning of a cluster that the same deployment has yet to make.
pub fn before_previewing_a_creation(resolver: &Resolver) -> Problems {
    let mut problems = check(resolver);
    if let (Ok(name), None) = (resolver.cluster_name(), &resolver.facts.cluster) {
        let what = format!("there is no cluster named {name} in {}", resolver.facts.region);
        problems.warn("clusterName", what, "The deployment will fail unless it creates the cluster first");
    }
    problems
}

/// [`before_updating`], and that the cluster can take a new group.
pub fn before_creating(resolver: &Resolver) -> Problems {
    let mut problems = before_updating(resolver);
    let name = resolver.cluster_name().unwrap_or_default();
    match resolver.cluster() {
        Ok(cluster) if !cluster.refuses_groups() => {}
        Ok(cluster) => problems.fail(
            "clusterName",
            format!("cluster {name} is {}", cluster.status),
            "Use an ACTIVE cluster",
        ),
        Err(_) => {
            let fix = "Check the name, and the provider's region and account";
            problems.fail("clusterName", format!("there is no cluster named {name}"), fix);
        }
    }
    problems
}

/// Reports `second` if it is set beside `first`.
fn exclusive(resolver: &Resolver, problems: &mut Problems, first: &str, second: &str) {
    if resolver.draft.is_set(first) && resolver.draft.is_set(second) {
        problems.fail(second, format!("cannot be set together with {first}"), "Keep one of them");
    }
}

/// Reports each entry of the list at `path` that is not an id with that `prefix`.
fn ids(resolver: &Resolver, problems: &mut Problems, path: &str, prefix: &str) {
    for (path, id) in resolver.draft.items::<String>(path) {
        if !is_id(&id, prefix) {
            problems.fail(
                path,
                format!("\"{id}\" is not an id"),
                format!("Pass the id, which starts with {prefix}"),
            );
        }
    }
}

pub fn is_id(text: &str, prefix: &str) -> bool {
    text.strip_prefix(prefix)
        .is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| c.is_ascii_alphanumeric()))
}
