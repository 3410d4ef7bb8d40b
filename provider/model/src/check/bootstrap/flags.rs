//! Rules for `kubeletExtraArgs` and `bootstrapExtraArgs`.

use crate::check::{Rule, kubernetes};
use crate::eks::ami::OperatingSystem;
use crate::resolve::Resolver;
use crate::user_data::flags::{self, TAINTS};
use crate::value::{Known, Path, Problems};

pub(in crate::check) const RULES: &[Rule] =
    &[quotes_are_closed, kubelet_words, kubelet_values, bootstrap_words];

const KUBELET: &str = "kubeletExtraArgs";
const BOOTSTRAP: &str = "bootstrapExtraArgs";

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
    let words = resolver.arguments(KUBELET)?;
    for (word, number) in words.iter().zip(1..) {
        let has_backslash = word.contains('\\') && resolver.os()? != OperatingSystem::Windows;
        if has_backslash
            || word.is_empty()
            || !word.chars().all(|c| c.is_ascii_graphic() && c != '\'' && c != '"')
        {
            problems.fail(
                KUBELET,
                format!("word {number} is empty, or holds a space, a quote, a backslash or a character outside ASCII"),
                "The node passes flags to the kubelet unquoted, so put such a value in a kubelet configuration file",
            );
        }
    }
    Ok(())
}

fn kubelet_values(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let given = resolver.arguments(KUBELET).ok().map(|words| (Path::from(KUBELET), words));
    for (path, words) in given.into_iter().chain(resolver.node_config_flags()) {
        what_the_kubelet_refuses(&path, &words, problems);
        if resolver.draft.is_set("maxPods") && !flags::values(&words, "--max-pods").is_empty() {
            problems.fail("maxPods", format!("is set, and so is --max-pods in {path}"), "Keep one of them");
        }
    }
    for (path, _) in resolver
        .bottlerocket_taints()
        .into_iter()
        .filter(|(_, text)| !kubernetes::kubelet_accepts_taint(text))
    {
        problems.fail(
            path,
            "is not a valid taint",
            "Write each like value:NoSchedule, or use the input taints",
        );
    }
    Ok(())
}

fn what_the_kubelet_refuses(path: &Path, words: &[String], problems: &mut Problems) {
    let takes_a_value = |flag: &str| flag.starts_with('-') && !flag.contains('=');
    let before = std::iter::once("").chain(words.iter().map(String::as_str));
    if let Some(index) =
        words.iter().zip(before).position(|(word, before)| !word.starts_with('-') && !takes_a_value(before))
    {
        let what = format!("word {} is neither a flag nor a flag's value", index + 1);
        problems.fail(path, what, "Write flags like --max-pods=50, with two plain hyphens");
    }
    let listed = |flag| flags::values(words, flag).into_iter().flat_map(|list| list.split(',')).zip(1..);
    for (label, number) in listed("--node-labels") {
        if !label.split_once('=').is_some_and(|(key, value)| kubernetes::kubelet_accepts(key, value)) {
            let what = format!(
                "a kubelet may not give itself label {number} of --node-labels, so the nodes would never join"
            );
            problems.fail(path, what, "Use the input labels, which explains what is allowed");
        }
    }
    for (_, number) in listed(TAINTS).filter(|(taint, _)| !kubernetes::kubelet_accepts_taint(taint)) {
        let what = format!("taint {number} of {TAINTS} is not valid");
        problems.fail(path, what, "Write it like key=value:NoSchedule, or use the input taints");
    }
    if flags::values(words, "--max-pods").iter().any(|pods| pods.parse::<u16>().is_err()) {
        problems.fail(path, "--max-pods is not given a number", "Give it one, or use the input maxPods");
    }
}

fn bootstrap_words(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let words = resolver.arguments(BOOTSTRAP)?;
    if words.iter().any(|word| ["--kubelet-extra-args", "-kubeletextraargs"].contains(&&*word.to_lowercase()))
    {
        problems.fail(
            BOOTSTRAP,
            "sets the kubelet's flags, which would replace ours",
            "Move them to kubeletExtraArgs",
        );
    }
    if words.iter().any(|word| word.contains('\0')) {
        problems.fail(BOOTSTRAP, "holds a NUL character, which no argument can", "Remove it");
    }
    Ok(())
}
