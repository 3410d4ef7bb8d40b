//! Where hooks fall in the boot of each system.

use std::collections::{BTreeMap, BTreeSet};

use super::hooks::{CONTAINERD, KUBELET, is_unit_name};
use crate::eks::ami::OperatingSystem;
use crate::inputs::Hook;

pub(crate) const SANDBOX_IMAGE: &str = "sandbox-image.service";
/// It starts containerd and the kubelet, and ends only once they run. So it has two places in the order.
pub(crate) const NODEADM_RUN: &str = "nodeadm-run.service";
const NODEADM_RUN_ENDS: &str = "the end of nodeadm-run";
const CLOUD_FINAL: &str = "cloud-final.service";
const MULTI_USER: &str = "multi-user.target";
const CLOUD_INIT_DONE: &str = "cloud-init.target";

/// User data has ended before the node is set up.
const AL2023: &[&[&str]] =
    &[&[CLOUD_FINAL, NODEADM_RUN, CONTAINERD, KUBELET, NODEADM_RUN_ENDS, MULTI_USER, CLOUD_INIT_DONE]];
/// User data waits for the kubelet at the first boot, and `multi-user.target` does at later ones.
const AL2: &[&[&str]] = &[
    &[CONTAINERD, SANDBOX_IMAGE, KUBELET, CLOUD_FINAL, CLOUD_INIT_DONE],
    &[KUBELET, MULTI_USER, CLOUD_INIT_DONE],
];

/// These have started by the time that user data can add a unit.
pub(crate) const EARLIER_THAN_ANY_HOOK: [&str; 12] = [
    "basic.target",
    "cloud-config.service",
    CLOUD_FINAL,
    "cloud-init-local.service",
    "cloud-init.service",
    "local-fs.target",
    "network-online.target",
    "network-pre.target",
    "network.target",
    "nodeadm-boot-hook.service",
    "nodeadm-config.service",
    "sysinit.target",
];

/// Whether `unit` is a daemon that can be made to wait for a hook by restarting it. The system's own cannot.
pub(crate) fn may_be_restarted(unit: &str) -> bool {
    unit.ends_with(".service")
        && !EARLIER_THAN_ANY_HOOK.contains(&unit)
        && !["systemd-", "dbus", "nodeadm-"].iter().any(|prefix| unit.starts_with(prefix))
}

/// Which units start before which, among the hooks and the image's own.
pub(crate) struct BootOrder<'a> {
    next: BTreeMap<&'a str, Vec<&'a str>>,
    hooks: BTreeSet<&'a str>,
}

impl<'a> BootOrder<'a> {
    pub(crate) fn of(os: OperatingSystem, hooks: impl Iterator<Item = &'a Hook>) -> Self {
        let mut order = Self { next: BTreeMap::new(), hooks: BTreeSet::new() };
        let chains = if os == OperatingSystem::AL2023 { AL2023 } else { AL2 };
        for pair in chains.iter().flat_map(|chain| chain.windows(2)) {
            order.next.entry(pair[0]).or_default().push(pair[1]);
        }
        for hook in hooks {
            order.hooks.insert(hook.unit());
            order.next.entry(hook.unit()).or_default().extend(hook.successors());
            for earlier in hook.prerequisites() {
                let earlier = if earlier == NODEADM_RUN { NODEADM_RUN_ENDS } else { earlier };
                order.next.entry(earlier).or_default().push(hook.unit());
            }
        }
        order
    }

    /// Whether `later` waits for `earlier`, directly or not. A unit that precedes itself is a deadlock.
    pub(crate) fn precedes(&self, earlier: &str, later: &str) -> bool {
        self.reachable(earlier, |_| true).contains(later)
    }

    /// The units that wait for `hook`, itself or through other hooks, apart from containerd and the kubelet.
    /// Unlike those two, they may be running or queued by the time that user data is read.
    pub(crate) fn others_after(&self, hook: &Hook) -> BTreeSet<&'a str> {
        let mut units = self.reachable(hook.unit(), |unit| self.hooks.contains(unit));
        units.retain(|unit| {
            is_unit_name(unit) && !self.hooks.contains(unit) && ![KUBELET, CONTAINERD].contains(unit)
        });
        units
    }

    fn reachable(&self, start: &str, leads_on: impl Fn(&str) -> bool) -> BTreeSet<&'a str> {
        let (mut reached, mut frontier) = (BTreeSet::<&'a str>::new(), vec![start]);
        while let Some(unit) = frontier.pop() {
            let next = self.next.get(unit).into_iter().flatten().copied();
            for to in next.filter(|to| reached.insert(*to) && leads_on(to)) {
                frontier.push(to);
            }
        }
        reached
    }
}
