//! Rules for the kubelet's flags, wherever they are written, and for `bootstrapExtraArgs`.

use crate::check::{Rule, kubernetes};
use crate::eks::ami::OperatingSystem;
use crate::resolve::Resolver;
use crate::resolve::kubelet::{Kind, Source, pairs};
use crate::user_data::flags::{self, Flag, LISTED_VERSION, TAINTS};
use crate::value::words::slip_for;
use crate::value::{Known, Problems};

pub(in crate::check) const RULES: &[Rule] = &[quotes_are_closed, kubelet_words, kubelet_flags];

const KUBELET: &str = "kubeletExtraArgs";
const BOOTSTRAP: &str = "bootstrapExtraArgs";

/// Still to be found in guides, and gone from every kubelet that EKS runs.
const REMOVED: [&str; 14] = [
    "allow-privileged",
    "alsologtostderr",
    "cni-bin-dir",
    "cni-conf-dir",
    "container-runtime",
    "docker-endpoint",
    "dynamic-config-dir",
    "image-pull-progress-deadline",
    "log-dir",
    "log-file",
    "logtostderr",
    "network-plugin",
    "network-plugin-mtu",
    "non-masquerade-cidr",
];

fn quotes_are_closed(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for input in [KUBELET, BOOTSTRAP] {
        if let Some(line) = resolver.draft.known_part::<String>(input)
            && flags::split(&line, resolver.backslash_escapes(&line)?).is_none()
        {
            problems.fail(
                input,
                "has a quote that is never closed",
                "Close it: the text is split as a shell would",
            );
        }
    }
    Ok(())
}

fn kubelet_words(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let [(path, words), _] = resolver.arguments_by_program()?;
    for (word, number) in words.iter().zip(1..) {
        let has_backslash = word.contains('\\') && resolver.os()? != OperatingSystem::Windows;
        if has_backslash || !word.chars().all(|c| c.is_ascii_graphic() && c != '\'' && c != '"') {
            problems.fail(
                &path,
                format!("word {number} holds a space, a quote, a backslash or a character outside ASCII"),
                "The node passes flags to the kubelet unquoted, so put such a value in a kubelet configuration file",
            );
        }
    }
    Ok(())
}

fn kubelet_flags(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    // Bottlerocket has settings in place of flags, and rules for those.
    for source in
        resolver.kubelet_sources().iter().filter(|_| resolver.os() != Ok(OperatingSystem::Bottlerocket))
    {
        let mut found = Problems::default();
        for flag in flags::parse(&source.flags) {
            name(source, &flag, &mut found);
        }
        values(source, &mut found);
        if source.kind == Kind::Script {
            found.warnings.append(&mut found.failures);
        }
        problems.append(found);
    }
    Ok(())
}

fn name(Source { path, .. }: &Source, flag: &Flag, problems: &mut Problems) {
    let word = flag.position;
    let Some(name) = flag.name.as_deref() else {
        let fix = "Write flags like --max-pods=50 or --fail-swap-on=false, with two plain hyphens and an equals sign";
        return problems.fail(path, format!("word {word} is neither a flag nor a flag's value"), fix);
    };
    if let Some((known, is_switch)) = flags::known().find(|(known, _)| *known == name) {
        if !is_switch && flag.value.is_none() {
            problems.fail(path, format!("--{known} is given no value"), "Give it one, or remove it");
        }
    } else if let Some(removed) = REMOVED.iter().find(|removed| **removed == name) {
        problems.fail(
            path,
            format!("the kubelet no longer has --{removed}, and would not start"),
            "Remove it",
        );
    } else if let Some(meant) = slip_for(name, flags::known().map(|(known, _)| known)) {
        problems.fail(path, format!("word {word} is a misspelt flag"), format!("Did you mean --{meant}?"));
    } else {
        let what = format!("word {word} is not a flag of the kubelet of Kubernetes {LISTED_VERSION}");
        problems.warn(
            path,
            what,
            "Check that the group's version has it, since a kubelet does not start with an unknown flag",
        );
    }
}

fn values(source: &Source, problems: &mut Problems) {
    let (path, given) = (&source.path, |name| flags::values(&source.flags, name));
    for ((key, value), number) in given("node-labels").into_iter().flat_map(pairs).zip(1..) {
        if !kubernetes::kubelet_accepts(&key, &value) {
            let what = format!(
                "a kubelet may not give itself label {number} of --node-labels, so the nodes would never join"
            );
            problems.fail(path, what, "Use the input labels, which explains what is allowed");
        }
    }
    let lists = source.taint_lists();
    // Ours are written out afresh, without the empty entries at which a kubelet stops.
    let taints = lists.iter().filter(|list| !list.is_empty()).flat_map(|list| list.split(','));
    for (taint, number) in
        taints.zip(1..).filter(|(taint, _)| !taint.is_empty() || source.kind == Kind::Document)
    {
        if !kubernetes::kubelet_accepts_taint(taint) {
            let what = format!("taint {number} of --{TAINTS} is not valid");
            problems.fail(path, what, "Write it like key=value:NoSchedule, or use the input taints");
        }
    }
    if source.kind != Kind::Script
        && given("max-pods").into_iter().any(|pods| flags::number(pods).is_none_or(|pods| pods < 0))
    {
        problems.fail(path, "--max-pods is not given a number", "Give it one, or use the input maxPods");
    }
}
