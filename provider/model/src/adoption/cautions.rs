//! What the user should know before an adopted group is deployed.

use super::description;
use crate::check;
use crate::cloud::TemplateVersion;
use crate::eks::ami::Image;
use crate::resolve::Resolver;
use crate::resolve::effects::Trait;
use crate::state::Retained;
use crate::value::Problems;
use crate::value::words::listed;

/// For a group that goes from `old` to `new`. Its first program is held against the `imported` template version.
pub fn cautions(old: &Resolver, new: &Resolver, imported: Option<&TemplateVersion>) -> Problems {
    let mut problems = Problems::default();
    let Ok(Some(retained)) = old.existing() else { return problems };
    what_is_lost(old, new, &mut problems);
    for input in retained.adoption.iter().flat_map(|adoption| &adoption.withdrawn_inputs) {
        problems.warn(
            input.as_str(),
            "is removed, but the imported user data stays as it is, with whatever it holds",
            "To have it written from the inputs alone, add or edit a bootstrap input",
        );
    }
    // Check has seen the program without the image that it keeps.
    if retained.adoption.as_ref().is_some_and(|adoption| adoption.unclaimed_inputs.contains_key("amiId")) {
        let _skipped_if_unknown = check::custom_image_has_no_type(new, &mut problems);
    }
    if old.draft.is_imported() {
        imported.into_iter().for_each(|version| description::check(version, new, &mut problems));
        what_is_taken_on_trust(old, &mut problems);
        release_is_the_running_one(retained, new, &mut problems);
    }
    problems
}

fn what_is_lost(old: &Resolver, new: &Resolver, problems: &mut Problems) {
    let is_edited = |input: &&str| old.draft.json(*input) != new.draft.json(*input);
    if matches!((old.source(), new.source()), (Ok(Some(_)), Ok(None))) {
        let causes = ["launchTemplate", "baseLaunchTemplate", "clusterName", "operatingSystem", "amiType"];
        problems.warn(
            causes.into_iter().find(is_edited).unwrap_or("amiId"),
            "leaves behind the imported launch template, with its user data and the fields that have no input",
            "Check that your inputs cover everything that the new nodes need",
        );
    } else if has_imported_user_data(old) && new.keeps_user_data() != Ok(true) {
        let verb = if new.keeps_user_data().is_ok() { "replaces" } else { "may replace" };
        problems.warn(
            Trait::Bootstrap.inputs().chain(["taints"]).find(is_edited).unwrap_or("amiId"),
            format!("{verb} the imported user data with one that is written from the inputs alone"),
            "Check that your inputs cover everything that the imported user data did",
        );
    }
}

/// After a failed update the stored inputs lag behind, and only the version in use tells.
fn has_imported_user_data(old: &Resolver) -> bool {
    let runs_it = old.source().ok().flatten().is_some_and(|(retained, source)| {
        let in_use = retained.template.as_ref().map(|template| template.version);
        source.user_data.is_some() && in_use == Some(source.version)
    });
    runs_it || old.keeps_user_data() == Ok(true)
}

fn what_is_taken_on_trust(as_found: &Resolver, problems: &mut Problems) {
    let trusted: Vec<_> = Trait::Bootstrap.inputs().filter(|input| as_found.draft.is_set(*input)).collect();
    if let Some(first) = trusted.first() {
        problems.warn(
            *first,
            format!(
                "the imported user data is left as it is, and is assumed to match {}",
                listed(&trusted, "and")
            ),
            "If it does not, remove the inputs that it lacks, run `pulumi up`, and add them afterwards",
        );
    }
}

fn release_is_the_running_one(retained: &Retained, first: &Resolver, problems: &mut Problems) {
    if let (Image::Pinned(_), Some(live), Some(given)) =
        (retained.image, &retained.release, first.draft.known_part::<String>("releaseVersion"))
        && given != *live
    {
        problems.fail(
            "releaseVersion",
            format!("is {given}, but the nodes run {live}: pulumi-eks ignores that input beside user data"),
            format!("Remove it or set it to {live}, and move to another release in a later deployment"),
        );
    }
}
