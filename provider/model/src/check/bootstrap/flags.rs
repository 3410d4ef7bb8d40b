//! Rules for `kubeletExtraArgs` and `bootstrapExtraArgs`.

use crate::ami::OperatingSystem;
use crate::bootstrap::flags::{self, TAINTS};
use crate::check::{Rule, kubernetes};
use crate::inputs::TaintEffect;
use crate::{Known, Problems, Subject};

pub(in crate::check) const RULES: &[Rule] =
    &[quotes_are_closed, kubelet_words, kubelet_values, bootstrap_words];

const KUBELET: &str = "kubeletExtraArgs";
const BOOTSTRAP: &str = "bootstrapExtraArgs";

fn quotes_are_closed(subject: &Subject, problems: &mut Problems) -> Known<()> {
    for input in [KUBELET, BOOTSTRAP] {
        if let Some(line) = subject.draft.known_part::<String>(input)
            && flags::split(&line, subject.backslash_escapes(&line)?).is_none()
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

fn kubelet_words(subject: &Subject, problems: &mut Problems) -> Known<()> {
    let words = subject.arguments(KUBELET)?;
    if words.first().is_some_and(|first| !first.starts_with('-')) {
        problems.fail(
            KUBELET,
            "does not start with a flag",
            "Write flags like --max-pods=50, with two plain hyphens",
        );
    }
    for (word, number) in words.iter().zip(1..) {
        let has_backslash = word.contains('\\') && subject.os()? != OperatingSystem::Windows;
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

fn kubelet_values(subject: &Subject, problems: &mut Problems) -> Known<()> {
    let words = subject.arguments(KUBELET)?;
    let listed = |flag| flags::values(&words, flag).into_iter().flat_map(|list| list.split(',')).zip(1..);
    for (label, number) in listed("--node-labels") {
        if !label.split_once('=').is_some_and(|(key, value)| kubernetes::kubelet_accepts(key, value)) {
            let what = format!(
                "a kubelet may not give itself label {number} of --node-labels, so the nodes would never join"
            );
            problems.fail(KUBELET, what, "Use the input labels, which explains what is allowed");
        }
    }
    for (taint, number) in listed(TAINTS) {
        let effect = taint.rsplit_once(':').map(|(_, effect)| effect);
        if !TaintEffect::ALL.iter().any(|known| Some(known.in_kubernetes()) == effect) {
            let what = format!(
                "taint {number} of {TAINTS} does not end in :NoSchedule, :NoExecute or :PreferNoSchedule"
            );
            problems.fail(KUBELET, what, "Mend it, or use the input taints");
        }
    }
    for pods in flags::values(&words, "--max-pods") {
        if subject.draft.is_set("maxPods") {
            problems.fail("maxPods", "is set, and so is --max-pods in kubeletExtraArgs", "Keep one of them");
        } else if pods.parse::<u16>().is_err() {
            problems.fail(
                KUBELET,
                "--max-pods is not given a number",
                "Give it one, or use the input maxPods",
            );
        }
    }
    Ok(())
}

fn bootstrap_words(subject: &Subject, problems: &mut Problems) -> Known<()> {
    let words = subject.arguments(BOOTSTRAP)?;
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
