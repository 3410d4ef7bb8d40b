//! Hooks as systemd sees them: their units, and what those wait for.

use std::collections::BTreeSet;

use super::text;
use crate::inputs::Hook;

pub(crate) const KUBELET: &str = "kubelet.service";
pub(crate) const CONTAINERD: &str = "containerd.service";
/// The kubelet of Canonical's image. A hook may call it by either name.
pub(crate) const SNAP_KUBELET: &str = "snap.kubelet-eks.daemon.service";

const UNIT_KINDS: [&str; 11] = [
    "service",
    "timer",
    "socket",
    "mount",
    "automount",
    "path",
    "target",
    "slice",
    "scope",
    "swap",
    "device",
];

pub(crate) fn unit_name(name: &str) -> String {
    match name.rsplit_once('.') {
        Some((_, kind)) if UNIT_KINDS.contains(&kind) => name.into(),
        _ => format!("{name}.service"),
    }
}

/// systemd writes odd characters in a name as `\x2d`.
pub(crate) fn is_unit_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.replace("\\x", "x").chars().all(|c| c.is_ascii_alphanumeric() || "-_.@:".contains(c))
}

fn under_its_usual_name(unit: &str) -> &str {
    if unit == SNAP_KUBELET { KUBELET } else { unit }
}

impl Hook {
    /// In the one form that all its equals share. It is the `position`th hook that applies.
    pub(crate) fn normalised(self, position: usize) -> Self {
        let name = Some(unit_name(&self.name.unwrap_or_else(|| format!("eksnodes-hook-{position}"))));
        if self.disabled == Some(true) {
            return Self { name, disabled: Some(true), ..Self::default() };
        }
        let units = |names: Option<BTreeSet<String>>| {
            names.map(|names| names.iter().map(|name| unit_name(name)).collect())
        };
        Self {
            name,
            roles: None,
            before: units(self.before),
            requires: units(self.requires),
            script: self.script.as_deref().map(text::tidy),
            manifest: self.manifest.as_deref().map(text::tidy),
            ..self
        }
    }

    pub(crate) fn unit(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// Its name without `.service`.
    pub(crate) fn short_name(&self) -> &str {
        self.unit().strip_suffix(".service").unwrap_or(self.unit())
    }

    pub(crate) fn is_disabled(&self) -> bool {
        self.disabled == Some(true)
    }

    pub(crate) fn is_essential(&self) -> bool {
        self.essential == Some(true)
            || self.directive("RequiredBy").any(|unit| under_its_usual_name(unit) == KUBELET)
    }

    pub(crate) fn is_raw(&self) -> bool {
        self.use_raw_manifest == Some(true)
    }

    /// Whether it is a job with an end, for units after it to wait for. systemd will not load a
    /// `oneshot` that restarts, so a manifest which does is a daemon.
    pub(crate) fn runs_to_an_end(&self) -> bool {
        match self.directive("Type").last() {
            Some(chosen) => chosen == "oneshot",
            None => {
                !self.is_raw()
                    && !self.directive("Restart").any(|when| matches!(when, "always" | "on-success"))
            }
        }
    }

    /// Such a unit runs only as an instance, which something else names.
    pub(crate) fn is_template(&self) -> bool {
        self.unit().contains("@.")
    }

    /// The manifest's lines, each with those that a backslash continues it on.
    pub(crate) fn lines(&self) -> impl Iterator<Item = &str> {
        let mut rest = self.manifest.as_deref().unwrap_or_default();
        std::iter::from_fn(move || {
            let is_comment = rest.trim_start_matches([' ', '\t']).starts_with(['#', ';']);
            let (end, _) = rest
                .match_indices('\n')
                .find(|(at, _)| is_comment || !rest[..*at].ends_with('\\'))
                .unwrap_or((rest.len(), ""));
            let line = (!rest.is_empty()).then(|| rest[..end].trim());
            rest = rest.get(end + 1..).unwrap_or_default();
            line
        })
    }

    /// The words of each `key=` line of the manifest.
    pub(crate) fn directive(&self, key: &'static str) -> impl Iterator<Item = &str> {
        let assignments = self.lines().filter_map(|line| line.split_once('='));
        let words = assignments
            .filter(move |(name, _)| name.trim() == key)
            .flat_map(|(_, words)| words.split_whitespace());
        words.map(|word| word.trim_end_matches('\\')).filter(|word| !word.is_empty())
    }

    /// The units that wait for it.
    pub(crate) fn successors(&self) -> impl Iterator<Item = &str> {
        let given = self.before.iter().flatten().map(String::as_str);
        given
            .chain(self.directive("Before"))
            .map(under_its_usual_name)
            .chain(self.is_essential().then_some(KUBELET))
    }

    /// The units that it waits for, or pulls in.
    pub(crate) fn prerequisites(&self) -> impl Iterator<Item = &str> {
        let given = self.requires.iter().flatten().map(String::as_str);
        let runtime = self.exec_container.as_ref().map(|_| CONTAINERD);
        given
            .chain(self.directive("After"))
            .chain(self.directive("Requires"))
            .map(under_its_usual_name)
            .chain(runtime)
    }
}
