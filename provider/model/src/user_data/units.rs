//! The systemd units of hooks, and what makes each run when it says.
//!
//! `Before=` only orders jobs that are there. So every unit that a hook comes before pulls it in through
//! a drop-in, and a hook is started at once where such a unit may have its job already.

use std::collections::{BTreeMap, BTreeSet};

use super::boot::{BootOrder, may_be_restarted};
use super::hooks::{CONTAINERD, KUBELET, SNAP_KUBELET};
use super::{Bootstrap, Flavour};
use crate::eks::ami::OperatingSystem;
use crate::inputs::Hook;

const PROGRAMS: &str = "/opt/eksnodes/hooks";
/// EKS gives a node fifteen minutes to join.
const SECONDS_FOR_A_HOOK: u32 = 600;

pub(super) struct Units<'a> {
    node: &'a Bootstrap<'a>,
    order: BootOrder<'a>,
}

pub(super) fn program_path(hook: &Hook) -> String {
    format!("{PROGRAMS}/{}", hook.short_name())
}

impl<'a> Units<'a> {
    pub fn of(node: &'a Bootstrap) -> Self {
        Self { node, order: BootOrder::of(node.os, node.active_hooks()) }
    }

    /// The names that `unit` may have on this image. A drop-in for one that is missing does no harm.
    pub fn names_of(&self, unit: &'a str) -> Vec<&'a str> {
        let may_be_a_snap = self.node.os == OperatingSystem::AL2 && self.node.flavour != Flavour::Stock;
        [unit].into_iter().chain((unit == KUBELET && may_be_a_snap).then_some(SNAP_KUBELET)).collect()
    }

    fn hooks(&self) -> impl Iterator<Item = &'a Hook> + use<'a> {
        self.node.active_hooks().filter(|hook| !hook.is_template())
    }

    /// Started now, such a hook would bring up containerd or the kubelet before they are configured.
    fn follows_containerd(&self, hook: &Hook) -> bool {
        self.order.precedes(CONTAINERD, hook.unit())
    }

    /// For each unit of the image, the lines by which it pulls hooks in. They hold at every boot.
    pub fn ties(&self) -> BTreeMap<&'a str, String> {
        let mut ties = BTreeMap::<_, String>::new();
        for hook in self.hooks() {
            let name = hook.unit();
            let mut tie = |unit, lines: String| {
                self.names_of(unit)
                    .into_iter()
                    .for_each(|unit| ties.entry(unit).or_default().push_str(&lines));
            };
            let vital = [KUBELET, CONTAINERD].into_iter().filter(|unit| self.order.precedes(name, unit));
            // A target such as `shutdown.target` is reached without wanting all that comes before it.
            let named = BTreeSet::from_iter(hook.successors());
            let others = self
                .order
                .others_after(hook)
                .into_iter()
                .filter(|unit| named.contains(unit) && !unit.ends_with(".target"));
            for unit in vital.chain(others) {
                let strength = if hook.is_essential() && unit == KUBELET { "Requires" } else { "Wants" };
                tie(unit, format!("{strength}={name}\nAfter={name}\n"));
            }
            if self.order.precedes(KUBELET, name) {
                tie(KUBELET, format!("Wants={name}\nBefore={name}\n"));
            } else if self.follows_containerd(hook) && !self.order.precedes(name, KUBELET) {
                tie(KUBELET, format!("Wants={name}\n"));
            }
        }
        ties
    }

    /// The hooks that the kubelet's start would not pull in, or not soon enough.
    pub fn due_now(&self) -> Vec<&'a Hook> {
        let is_due = |hook: &&Hook| {
            !self.order.precedes(hook.unit(), KUBELET) || !self.order.others_after(hook).is_empty()
        };
        self.hooks().filter(|hook| !self.follows_containerd(hook)).filter(is_due).collect()
    }

    /// On AL2, `bootstrap.sh` reads its settings before it starts the kubelet, and a hook may be there to change them.
    pub fn due_before_bootstrap(&self) -> Vec<&'a Hook> {
        let is_due =
            |hook: &&Hook| self.order.precedes(hook.unit(), KUBELET) && !self.follows_containerd(hook);
        self.hooks().filter(|_| self.node.os == OperatingSystem::AL2).filter(is_due).collect()
    }

    /// The daemons that may be running already, and that a hook is to come before.
    pub fn to_restart(&self) -> BTreeSet<&'a str> {
        let mut units =
            BTreeSet::from_iter(self.due_now().into_iter().flat_map(|hook| self.order.others_after(hook)));
        units.retain(|unit| may_be_restarted(unit));
        // Only on AL2023 does containerd wait for the bootstrap.
        let is_overtaken = self.node.proxy.is_some()
            || self.hooks().any(|hook| self.order.precedes(hook.unit(), CONTAINERD));
        units.extend((self.node.os == OperatingSystem::AL2 && is_overtaken).then_some(CONTAINERD));
        units
    }

    pub fn file(&self, hook: &'a Hook) -> String {
        if let Some(whole) = hook.manifest.as_ref().filter(|_| hook.is_raw()) {
            return whole.clone();
        }
        let mut lines = vec!["[Unit]".into(), format!("Description=eksnodes hook {}", hook.short_name())];
        let required = hook
            .requires
            .iter()
            .flatten()
            .map(String::as_str)
            .chain(hook.exec_container.as_ref().map(|_| CONTAINERD));
        for earlier in ["network-online.target"].into_iter().chain(required) {
            let names = self.names_of(if earlier == SNAP_KUBELET { KUBELET } else { earlier });
            // Restarts travel along `Requires=`, and both bootstraps restart containerd.
            let is_loose = names.len() > 1 || earlier == CONTAINERD || earlier == "network-online.target";
            let strength = if is_loose { "Wants" } else { "Requires" };
            lines.extend(
                names.into_iter().flat_map(|name| [format!("{strength}={name}"), format!("After={name}")]),
            );
        }
        lines.extend(hook.before.iter().flatten().map(|later| format!("Before={later}")));
        lines.push("[Service]".into());
        let precedes_kubelet = self.order.precedes(hook.unit(), KUBELET);
        let holds_up_the_node = hook.successors().next().is_some() && precedes_kubelet;
        if hook.directive("ExecStart").next().is_none() || (holds_up_the_node && hook.runs_to_an_end()) {
            // Otherwise the kubelet waits only for the fork, and each restart of it runs the hook again.
            lines.extend(["Type=oneshot".into(), "RemainAfterExit=yes".into()]);
            lines.extend(precedes_kubelet.then(|| format!("TimeoutStartSec={SECONDS_FOR_A_HOOK}")));
        }
        // The blank line ends a manifest whose last line is continued.
        let body = hook.manifest.clone().unwrap_or_else(|| format!("ExecStart={}\n", program_path(hook)));
        format!("{}\n{body}\n[Install]\nWantedBy=multi-user.target\n", lines.join("\n"))
    }
}
