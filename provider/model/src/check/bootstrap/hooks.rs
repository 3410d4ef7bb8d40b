//! Rules for hooks.

use std::collections::BTreeSet;

use crate::check::Rule;
use crate::eks::ami::OperatingSystem;
use crate::inputs::{ExecContainer, Hook};
use crate::resolve::Resolver;
use crate::user_data::boot::{EARLIER_THAN_ANY_HOOK, NODEADM_RUN, SANDBOX_IMAGE};
use crate::user_data::hooks::{CONTAINERD, KUBELET, SNAP_KUBELET, is_unit_name};
use crate::value::{Known, Path, Problems};

pub(in crate::check) const RULES: &[Rule] = &[names, one_thing_to_run, suits_the_system, no_docker];

/// Without these, a node does not join.
const VITAL_UNITS: [&str; 5] = [KUBELET, CONTAINERD, SNAP_KUBELET, SANDBOX_IMAGE, NODEADM_RUN];
/// The first release known to run a bootstrap container's script without an image.
const FIRST_BOTTLEROCKET_WITH_SCRIPTS: [u32; 3] = [1, 35, 0];
const FIRST_BOTTLEROCKET_WITH_COMMANDS: [u32; 3] = [1, 47, 0];
const LONGEST_NAME: usize = 76;

fn names(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let mut seen = BTreeSet::new();
    for (path, hook) in resolver.each_hook().flatten() {
        let unit = hook.unit();
        if !is_unit_name(unit)
            || hook.short_name().len() > LONGEST_NAME
            || (hook.is_template() && !hook.is_raw())
        {
            let fix = format!(
                "Use up to {LONGEST_NAME} letters, digits, -, _ and ., and start with a letter or a digit"
            );
            problems.fail(path.key("name"), "is not a valid name", fix);
        } else if VITAL_UNITS.contains(&unit) || EARLIER_THAN_ANY_HOOK.contains(&unit) {
            problems.fail(
                path.key("name"),
                "is the name of a systemd unit that the node needs in order to join",
                "Use another",
            );
        } else if !seen.insert(unit.to_lowercase()) {
            problems.fail(
                path.key("name"),
                "is already the name of an earlier hook for this group",
                "Use another",
            );
        }
        for (field, units) in [("before", &hook.before), ("requires", &hook.requires)] {
            if units.iter().flatten().any(|unit| !is_unit_name(unit)) {
                problems.fail(
                    path.key(field),
                    "has an entry that is not a unit's name",
                    "Give each unit its own entry",
                );
            }
        }
    }
    Ok(())
}

fn one_thing_to_run(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (path, hook) in resolver.active_hooks() {
        match [hook.script.is_some(), hook.manifest.is_some(), hook.exec_container.is_some()]
            .iter()
            .filter(|set| **set)
            .count()
        {
            0 => problems.fail(&path, "has nothing to run", "Set script, execContainer or manifest"),
            1 => {}
            _ => problems.fail(
                &path,
                "has more than one of script, execContainer and manifest",
                "Make a hook for each",
            ),
        }
        manifest(&path, &hook, problems);
        hook.exec_container.iter().for_each(|run| container(&path.key("execContainer"), run, problems));
    }
    Ok(())
}

fn manifest(path: &Path, hook: &Hook, problems: &mut Problems) {
    let has_sections = hook.lines().any(|line| line.starts_with('[') && line.ends_with(']'));
    let has_any = |keys: &[&'static str]| keys.iter().any(|key| hook.directive(key).next().is_some());
    if !hook.is_raw() {
        if hook.manifest.is_some() && !has_any(&["ExecStart", "ExecStop"]) {
            problems.fail(
                path.key("manifest"),
                "has no ExecStart",
                "Add one, or use script for a shell script",
            );
        }
        if !has_sections && has_any(&["After", "Before", "Requires", "Wants", "WantedBy", "RequiredBy"]) {
            let what = "orders the unit, which systemd ignores under [Service]";
            problems.fail(path.key("manifest"), what, "Use before and requires, or useRawManifest");
        }
        if hook.short_name() == hook.unit() {
            problems.fail(
                path.key("name"),
                "is not the name of a systemd service",
                "Write the whole unit, with useRawManifest",
            );
        }
        return;
    }
    if !has_sections {
        problems.fail(
            path.key("useRawManifest"),
            "is set, but manifest is not a whole unit",
            "Write its sections out",
        );
    }
    for (field, _) in [("before", &hook.before), ("requires", &hook.requires)]
        .into_iter()
        .filter(|(_, units)| units.is_some())
    {
        problems.fail(
            path.key(field),
            "cannot be added to a raw manifest",
            "Write it in the manifest's [Unit] section",
        );
    }
}

fn container(path: &Path, run: &ExecContainer, problems: &mut Problems) {
    let is_reference = run.image.starts_with(|c: char| c.is_ascii_alphanumeric())
        && run.image.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c));
    if !is_reference || run.image.contains("://") {
        problems.fail(
            path.key("image"),
            "is not an image reference",
            "Write it like registry.example.com/tools:1.2",
        );
    }
    let environment = run.environment.iter().flatten();
    if environment.clone().any(|(name, _)| name.is_empty() || name.contains('=')) {
        problems.fail(path.key("environment"), "has a name that is empty or holds =", "Rename the variable");
    }
    if environment.flat_map(|(name, value)| [name, value]).any(|word| word.contains('\0')) {
        problems.fail(
            path.key("environment"),
            "has a NUL character, which a variable cannot hold",
            "Remove it",
        );
    }
}

fn suits_the_system(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (path, hook) in resolver.active_hooks() {
        let os = resolver.os()?;
        if !matches!(os, OperatingSystem::Bottlerocket | OperatingSystem::Windows) {
            break;
        }
        let no_systemd = format!("{os} cannot run your own systemd units");
        if hook.manifest.is_some() {
            problems.fail(path.key("manifest"), &no_systemd, "Use script");
        }
        if hook.requires.is_some() {
            problems.fail(path.key("requires"), &no_systemd, "Remove it");
        }
        if hook.before.iter().flatten().any(|later| later != KUBELET) {
            problems.fail(
                path.key("before"),
                format!("on {os}, before can name only kubelet.service"),
                "Remove the others",
            );
        }
        if os == OperatingSystem::Bottlerocket {
            let _skipped_if_unknown = bootstrap_container(resolver, &path, &hook, problems);
        } else if hook.exec_container.is_some() {
            problems.fail(path.key("execContainer"), "Windows has no container hooks", "Use script");
        } else if hook
            .script
            .as_ref()
            .is_some_and(|script| script.trim_start().starts_with("#!") && !script.contains("pwsh"))
        {
            problems.fail(
                path.key("script"),
                "is a Unix script, and Windows runs PowerShell",
                "Give it roles that leave this group out",
            );
        }
    }
    Ok(())
}

fn bootstrap_container(resolver: &Resolver, path: &Path, hook: &Hook, problems: &mut Problems) -> Known<()> {
    if !hook.short_name().chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        problems.fail(
            path.key("name"),
            "is not a valid name on Bottlerocket",
            "Use only letters, digits and -",
        );
    }
    if let Some(run) = &hook.exec_container {
        let path = path.key("execContainer");
        if run.environment.is_some() {
            problems.fail(
                path.key("environment"),
                "Bottlerocket's bootstrap containers take no environment",
                "Build it into the image, or use script",
            );
        }
        if run.command.is_some() && resolver.release_is_older_than(&FIRST_BOTTLEROCKET_WITH_COMMANDS)? {
            problems.fail(
                path.key("command"),
                "needs Bottlerocket 1.47.0 or later, and the group's release is older",
                "Set a newer releaseVersion, or build it into the image",
            );
        }
    }
    if hook.script.is_some() && resolver.release_is_older_than(&FIRST_BOTTLEROCKET_WITH_SCRIPTS)? {
        let fix = "Set a newer releaseVersion or followLatestRelease, or use execContainer";
        problems.fail(
            path.key("script"),
            "needs Bottlerocket 1.35.0 or later, and the group's release is older",
            fix,
        );
    }
    Ok(())
}

fn no_docker(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let is_docker = |word: &str| {
        ["docker", "docker.service", "docker.socket"].contains(&word.rsplit('/').next().unwrap_or(word))
    };
    let (what, fix) =
        ("needs Docker, which EKS's images do not have", "Use execContainer, which runs on containerd");
    let installs = |line: &str| line.contains("install") && line.contains("docker");
    let mut texts = resolver
        .bootstrap_parts()
        .into_iter()
        .filter_map(|path| resolver.draft.json(path).map(ToString::to_string));
    let may_have_it = !resolver.draft.is_unset("amiId") || texts.any(|text| installs(&text));
    for (path, hook) in resolver.active_hooks() {
        let commands = ["ExecStart", "ExecStartPre"].into_iter().filter_map(|key| hook.directive(key).next());
        let mut units_and_programs =
            hook.prerequisites().chain(commands.map(|word| word.trim_start_matches('-')));
        let needs_it = units_and_programs.any(is_docker);
        let mut first_words = hook
            .script
            .iter()
            .flat_map(|script| script.lines())
            .filter_map(|line| line.split_whitespace().find(|word| *word != "sudo"));
        if needs_it && !may_have_it {
            problems.fail(&path, what, fix);
        } else if needs_it || hook.successors().any(is_docker) || first_words.any(is_docker) {
            problems.warn(&path, what, fix);
        }
    }
    Ok(())
}
