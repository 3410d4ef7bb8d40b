//! Everything that would make AWS refuse a group, or make its nodes fail to join, found before
//! anything is written.
//!
//! A rule reads only what it needs, and ends quietly at the first unknown. Check runs again with
//! real values before any write.

mod autoscaler;
mod bootstrap;
mod capacity;
mod disks;
mod hardware;
mod identity;
mod image;
mod kubernetes;
mod placement;
mod tags;
mod template;
mod updates;

pub(crate) use self::identity::{ROLE_ARN_FIX, is_role_arn};
pub(crate) use self::image::custom_image_has_no_type;
pub(crate) use self::tags::tag;
use crate::{Known, Problems, Subject};

type Rule = fn(&Subject, &mut Problems) -> Known<()>;

const RULES: &[&[Rule]] = &[
    identity::RULES,
    capacity::RULES,
    image::RULES,
    updates::RULES,
    kubernetes::RULES,
    disks::RULES,
    hardware::RULES,
    placement::RULES,
    template::RULES,
    bootstrap::RULES,
    bootstrap::flags::RULES,
    bootstrap::hooks::RULES,
    bootstrap::order::RULES,
    bootstrap::files::RULES,
    bootstrap::documents::RULES,
    tags::RULES,
    autoscaler::RULES,
];

/// All that is wrong with `subject`, as far as it is known.
pub fn check(subject: &Subject) -> Problems {
    let mut problems = Problems::default();
    for rule in RULES.iter().copied().flatten() {
        let _skipped_if_unknown = rule(subject, &mut problems);
    }
    problems.located_in(subject.draft)
}

/// [`check`], and what a preview must let pass because the same deployment may yet make it true.
pub fn before_updating(subject: &Subject) -> Problems {
    let mut problems = check(subject);
    let _skipped_if_unknown = image::version_is_available_now(subject, &mut problems);
    placement::placement_group_exists_now(subject, &mut problems);
    if subject.draft.is_set("launchTemplate") && subject.borrowed_template().is_err() {
        problems.fail(
            "launchTemplate",
            "there is no such template",
            "Check the name, the version and the region",
        );
    }
    problems.located_in(subject.draft)
}

/// [`before_updating`], and that the cluster can take a new group.
pub fn before_creating(subject: &Subject) -> Problems {
    let mut problems = before_updating(subject);
    let name = subject.cluster_name().unwrap_or_default();
    match subject.cluster() {
        Ok(cluster) if cluster.status == "ACTIVE" || cluster.is_busy() => {}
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
fn exclusive(subject: &Subject, problems: &mut Problems, first: &str, second: &str) {
    if subject.draft.is_set(first) && subject.draft.is_set(second) {
        problems.fail(second, format!("cannot be set together with {first}"), "Keep one of them");
    }
}

/// Reports each entry of the list at `path` that is not an id with that `prefix`.
fn ids(subject: &Subject, problems: &mut Problems, path: &str, prefix: &str) {
    for (path, id) in subject.draft.items::<String>(path) {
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
