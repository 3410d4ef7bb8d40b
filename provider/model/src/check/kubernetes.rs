//! Rules for labels and taints. EKS accepts some labels that then stop the kubelet.

use std::collections::BTreeSet;

use super::Rule;
use crate::inputs::Taint;
use crate::resolve::Resolver;
use crate::value::{Known, Path, Problems};

pub(super) const RULES: &[Rule] = &[labels, taints];

const NAME_FIX: &str = "Use up to 63 letters, digits, -, _ and ., with a letter or a digit at both ends";
const KEY_FIX: &str =
    "Use a name of up to 63 letters, digits, -, _ and ., after an optional prefix like example.com/";

/// Unlike Kubernetes, EKS counts the prefix too.
const MAX_KEY: usize = 63;
const RESERVED_BY_EKS: [&str; 3] = ["kubernetes.io", "k8s.io", "eks.amazonaws.com"];
const KUBERNETES_DOMAINS: [&str; 2] = ["kubernetes.io", "k8s.io"];
const KUBELET_DOMAINS: [&str; 2] = ["node.kubernetes.io", "kubelet.kubernetes.io"];
const KUBELET_KEYS: [&str; 10] = [
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

fn labels(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (key, value) in resolver.draft.entries("labels") {
        let path = Path::from("labels").key(key);
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let other_prefix = "Use a prefix of your own, such as example.com/, or node.kubernetes.io/";
        if !is_qualified_name(key) {
            problems.fail(&path, "is not a valid label key", KEY_FIX);
        } else if key.len() > MAX_KEY {
            problems.fail(
                &path,
                "is longer than the 63 characters that EKS allows with the prefix",
                "Shorten it",
            );
        } else if RESERVED_BY_EKS.contains(&domain) {
            problems.fail(&path, format!("EKS reserves the prefix {domain}/"), other_prefix);
        } else if !kubelet_accepts(key, "") {
            problems.fail(
                &path,
                "a kubelet may not give itself this label, so the nodes would never join",
                other_prefix,
            );
        }
        match value {
            Some("") => {
                problems.fail(path, "is empty, which EKS does not allow", "Give it a value, such as \"true\"")
            }
            Some(value) if !is_name(value) => {
                problems.fail(path, format!("\"{value}\" is not a valid value"), NAME_FIX)
            }
            _ => {}
        }
    }
    Ok(())
}

fn taints(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let mut seen = BTreeSet::new();
    for (path, taint) in resolver.draft.items::<Taint>("taints") {
        if !is_qualified_name(&taint.key) {
            problems.fail(path.key("key"), format!("\"{}\" is not a valid taint key", taint.key), KEY_FIX);
        } else if taint.key.len() > MAX_KEY {
            problems.fail(
                path.key("key"),
                "is longer than the 63 characters that EKS allows with the prefix",
                "Shorten it",
            );
        }
        if let Some(value) = taint.value.as_deref().filter(|value| !is_name(value)) {
            problems.fail(path.key("value"), format!("\"{value}\" is not a valid value"), NAME_FIX);
        }
        if !seen.insert(taint.identity()) {
            problems.fail(path, "has the same key and effect as an earlier taint", "Keep one of them");
        }
    }
    Ok(())
}

/// Whether a kubelet starts when it is told to give its node this label.
pub(super) fn kubelet_accepts(key: &str, value: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_allowed = !is_under(domain, KUBERNETES_DOMAINS)
        || is_under(domain, KUBELET_DOMAINS)
        || KUBELET_KEYS.contains(&key);
    is_allowed && is_qualified_name(key) && (value.is_empty() || is_name(value))
}

/// Whether a kubelet starts when it is told to give its node this taint.
pub(super) fn kubelet_accepts_taint(text: &str) -> bool {
    Taint::from_kubelet_form(text)
        .is_some_and(|taint| is_qualified_name(&taint.key) && taint.value.as_deref().is_none_or(is_name))
}

fn is_under(domain: &str, parents: [&str; 2]) -> bool {
    parents
        .iter()
        .any(|parent| domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')))
}

pub(super) fn is_qualified_name(key: &str) -> bool {
    let is_dns_label =
        |label: &str| is_name(label) && !label.contains(|c: char| c == '_' || c.is_ascii_uppercase());
    match key.split_once('/') {
        Some((domain, name)) => domain.len() <= 253 && domain.split('.').all(is_dns_label) && is_name(name),
        None => is_name(key),
    }
}

fn is_name(text: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
}
