//! Hooks as systemd sees them: their units, and where those fall in a node's boot.

use std::collections::BTreeSet;

use super::text;
use crate::inputs::Hook;

pub(crate) const KUBELET: &str = "kubelet.service";
pub(crate) const CONTAINERD: &str = "containerd.service";
const SANDBOX_IMAGE: &str = "sandbox-image.service";
/// It starts containerd and the kubelet on AL2023, and ends only once they run.
const NODEADM_RUN: &str = "nodeadm-run.service";

/// The images' own order, as pairs of earlier and later.
const BOOT_ORDER: [(&str, &str); 7] = [
    (CONTAINERD, KUBELET),
    (CONTAINERD, SANDBOX_IMAGE),
    (SANDBOX_IMAGE, KUBELET),
    (KUBELET, NODEADM_RUN),
    (KUBELET, "cloud-final.service"),
    (KUBELET, "cloud-init.target"),
    (KUBELET, "multi-user.target"),
];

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
        self.essential == Some(true) || self.directive("RequiredBy").any(|unit| unit == KUBELET)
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

    /// The words of each `key=` line of the manifest.
    pub(crate) fn directive(&self, key: &'static str) -> impl Iterator<Item = &str> {
        let assignments = self
            .manifest
            .iter()
            .flat_map(|manifest| manifest.lines())
            .filter_map(|line| line.split_once('='));
        assignments
            .filter(move |(name, _)| name.trim() == key)
            .flat_map(|(_, words)| words.split_whitespace())
    }

    /// The units that wait for it.
    pub(crate) fn successors(&self) -> impl Iterator<Item = &str> {
        let given = self.before.iter().flatten().map(String::as_str);
        given.chain(self.directive("Before")).chain(self.is_essential().then_some(KUBELET))
    }

    /// The units that it waits for, or pulls in.
    pub(crate) fn prerequisites(&self) -> impl Iterator<Item = &str> {
        let given = self.requires.iter().flatten().map(String::as_str);
        let runtime = self.exec_container.as_ref().map(|_| CONTAINERD);
        given.chain(self.directive("After")).chain(self.directive("Requires")).chain(runtime)
    }
}

/// Which units start before which, among the hooks and the image's own.
pub(crate) struct BootOrder<'a>(Vec<(&'a str, &'a str)>);

impl<'a> BootOrder<'a> {
    pub(crate) fn of(hooks: impl Iterator<Item = &'a Hook>) -> Self {
        let mut edges = BOOT_ORDER.to_vec();
        for hook in hooks {
            // Whatever precedes the start of nodeadm-run precedes all that it starts.
            let successors =
                hook.successors().map(|later| if later == NODEADM_RUN { CONTAINERD } else { later });
            edges.extend(successors.map(|later| (hook.unit(), later)));
            edges.extend(hook.prerequisites().map(|earlier| (earlier, hook.unit())));
        }
        Self(edges)
    }

    /// Whether `later` waits for `earlier`, directly or not. A unit that precedes itself is a deadlock.
    pub(crate) fn precedes(&self, earlier: &str, later: &str) -> bool {
        let (mut reached, mut frontier) = (BTreeSet::new(), vec![earlier]);
        while let Some(unit) = frontier.pop() {
            let next = self.0.iter().filter(|(from, _)| *from == unit).map(|(_, to)| *to);
            frontier.extend(next.filter(|to| reached.insert(*to)));
        }
        reached.contains(later)
    }
}
