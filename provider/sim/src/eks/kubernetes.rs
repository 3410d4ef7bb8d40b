//! What the EKS API allows in labels and taints. The kubelet has rules of its own.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::NodeTaint;
use crate::error::code::INVALID_PARAMETER;
use crate::error::{Result, ensure};

const MAX_LENGTH: usize = 63;
const MAX_TAINTS: usize = 50;
const RESERVED_PREFIXES: [&str; 3] = ["kubernetes.io/", "k8s.io/", "eks.amazonaws.com/"];
const EFFECTS: [(&str, &str); 3] =
    [("NO_SCHEDULE", "NoSchedule"), ("NO_EXECUTE", "NoExecute"), ("PREFER_NO_SCHEDULE", "PreferNoSchedule")];

/// A taint as the EKS API spells it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taint {
    pub key: String,
    pub value: Option<String>,
    /// `NO_SCHEDULE`, `NO_EXECUTE` or `PREFER_NO_SCHEDULE`.
    pub effect: String,
}

impl Taint {
    pub(super) fn identity(&self) -> (&str, &str) {
        (&self.key, &self.effect)
    }

    fn kubernetes_effect(&self) -> Option<&'static str> {
        EFFECTS.iter().find(|(api, _)| *api == self.effect).map(|(_, kubernetes)| *kubernetes)
    }

    pub(crate) fn on_node(&self) -> NodeTaint {
        NodeTaint {
            key: self.key.clone(),
            value: self.value.clone().unwrap_or_default(),
            effect: self.kubernetes_effect().unwrap_or_default().to_owned(),
        }
    }
}

pub(super) fn check_labels(labels: &BTreeMap<String, String>) -> Result<()> {
    for (key, value) in labels {
        ensure!(is_key(key), INVALID_PARAMETER, "'{key}' is not a label key of at most 63 characters");
        ensure!(is_name(value), INVALID_PARAMETER, "Label {key} needs a valid value of 1 to 63 characters");
        let is_reserved = RESERVED_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
        ensure!(!is_reserved, INVALID_PARAMETER, "Label {key} starts with one of {RESERVED_PREFIXES:?}");
    }
    Ok(())
}

pub(super) fn check_taints(taints: &[Taint]) -> Result<()> {
    ensure!(
        taints.len() <= MAX_TAINTS,
        INVALID_PARAMETER,
        "A node group can have at most {MAX_TAINTS} taints"
    );
    let mut seen = BTreeSet::new();
    for taint in taints {
        let Taint { key, value, effect } = taint;
        let value = value.as_deref().unwrap_or_default();
        ensure!(is_key(key), INVALID_PARAMETER, "'{key}' is not a taint key of at most 63 characters");
        ensure!(value.is_empty() || is_name(value), INVALID_PARAMETER, "Taint {key} has an invalid value");
        ensure!(taint.kubernetes_effect().is_some(), INVALID_PARAMETER, "'{effect}' is not a taint effect");
        ensure!(seen.insert(taint.identity()), INVALID_PARAMETER, "Taint {key}:{effect} is given twice");
    }
    Ok(())
}

fn is_key(key: &str) -> bool {
    let is_dns_label =
        |text: &str| is_name(text) && !text.contains(|c: char| c == '_' || c.is_ascii_uppercase());
    key.len() <= MAX_LENGTH
        && match key.split_once('/') {
            Some((prefix, name)) => prefix.split('.').all(is_dns_label) && is_name(name),
            None => is_name(key),
        }
}

fn is_name(text: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= MAX_LENGTH
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
}
