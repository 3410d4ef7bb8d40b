//! Rules for where hooks fall in the boot.

use crate::check::Rule;
use crate::eks::ami::OperatingSystem;
use crate::inputs::Hook;
use crate::resolve::Resolver;
use crate::user_data::Flavour;
use crate::user_data::boot::{
    BootOrder, EARLIER_THAN_ANY_HOOK, NODEADM_RUN, SANDBOX_IMAGE, may_be_restarted,
};
use crate::user_data::hooks::{CONTAINERD, KUBELET};
use crate::value::{Known, Problems};

pub(in crate::check) const RULES: &[Rule] =
    &[no_deadlock, every_order_holds, requirements_exist, no_slips, the_kubelet_really_waits];

fn no_deadlock(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let (hooks, os) = (resolver.active_hooks(), resolver.os()?);
    let order = BootOrder::of(os, hooks.iter().map(|(_, hook)| hook));
    for (path, hook) in &hooks {
        // Any other service starts after the early targets, and those after the local mounts.
        let is_ordinary =
            hook.short_name() != hook.unit() && hook.directive("DefaultDependencies").next().is_none();
        let is_mount = |unit: &str| [".mount", ".automount", ".swap"].iter().any(|kind| unit.ends_with(kind));
        let early =
            EARLIER_THAN_ANY_HOOK.iter().find(|early| hook.successors().any(|later| later == **early));
        if let Some(early) = early.filter(|early| is_ordinary || early.ends_with(".service")) {
            let what =
                format!("cannot run before {early}, which has started by the time that user data is read");
            problems.fail(path, what, "Order it before containerd.service or kubelet.service");
        } else if is_ordinary && hook.successors().any(is_mount) {
            let what = "is ordered before a mount, which comes before any service and would make a cycle at the next boot";
            problems.fail(
                path,
                what,
                "Mount in the script itself, or write a raw manifest with DefaultDependencies=no",
            );
        } else if order.precedes(hook.unit(), hook.unit()) {
            problems.fail(
                path,
                "is ordered both before and after itself, which would deadlock the boot",
                "A hook before the kubelet cannot wait for it, for nodeadm-run or multi-user.target, or on AL2 for \
                 cloud-final. A container cannot run before containerd",
            );
        }
    }
    Ok(())
}

/// At the first boot, what runs already can wait for a hook only by being restarted.
fn every_order_holds(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let (hooks, os) = (resolver.active_hooks(), resolver.os()?);
    let order = BootOrder::of(os, hooks.iter().map(|(_, hook)| hook));
    let (own, other) = if os == OperatingSystem::AL2023 {
        (NODEADM_RUN, SANDBOX_IMAGE)
    } else {
        (SANDBOX_IMAGE, NODEADM_RUN)
    };
    for (path, hook) in &hooks {
        let is_late = order.precedes(CONTAINERD, hook.unit());
        let mut later = order.others_after(hook);
        later.retain(|unit| {
            *unit != own && !unit.ends_with(".target") && !EARLIER_THAN_ANY_HOOK.contains(unit)
        });
        if later.contains(other) {
            problems.warn(
                path,
                format!("is ordered before {other}, which {os} does not have"),
                "Order it before kubelet.service",
            );
        } else if later.iter().any(|unit| (is_late || !may_be_restarted(unit)) && unit.ends_with(".service"))
        {
            let what = "is ordered before a service that may be running when user data is read, so the order holds only from the second boot";
            problems.warn(path, what, "Have the hook restart that service when it has finished");
        }
    }
    Ok(())
}

/// systemd does not start a unit that requires a missing one.
fn requirements_exist(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let hooks = resolver.active_hooks();
    let disabled = resolver.each_hook().flatten().filter(|(_, hook)| hook.is_disabled());
    let mut absent: Vec<String> =
        disabled.map(|(_, hook)| hook.unit().into()).chain(resolver.hooks_left_out()).collect();
    absent.retain(|unit| hooks.iter().all(|(_, hook)| hook.unit() != unit));
    for (path, hook) in &hooks {
        let required =
            || hook.requires.iter().flatten().map(String::as_str).chain(hook.directive("Requires"));
        if required().any(|unit| absent.iter().any(|missing| missing == unit)) {
            problems.fail(
                path,
                "requires a hook that is disabled, or is for another role",
                "Give the two the same roles, or drop the requirement",
            );
        }
        if hook.is_raw()
            && hook.directive("Requires").any(|unit| unit == KUBELET)
            && resolver.flavour() == Ok(Flavour::Ubuntu)
        {
            problems.fail(
                path,
                "requires kubelet.service, which Ubuntu's image does not have",
                "Require snap.kubelet-eks.daemon.service",
            );
        }
        let of_the_other_system = match resolver.os() {
            Ok(OperatingSystem::AL2023) => "sandbox-image.",
            Ok(OperatingSystem::AL2) => "nodeadm-",
            _ => continue,
        };
        if required().any(|unit| unit.starts_with(of_the_other_system)) {
            problems.fail(
                path,
                "requires a unit that only the other Amazon Linux has",
                "Drop the requirement",
            );
        }
    }
    Ok(())
}

/// systemd takes an order before a missing unit without a word.
fn no_slips(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (path, hook) in resolver.active_hooks() {
        for meant in [KUBELET, CONTAINERD] {
            let is_slip =
                |unit: &str| unit.len() < 100 && (1..=2).contains(&strsim::damerau_levenshtein(unit, meant));
            if hook.successors().chain(hook.prerequisites()).any(is_slip) {
                problems.warn(&path, "names a unit that looks misspelt", format!("Did you mean {meant}?"));
            }
        }
    }
    Ok(())
}

fn the_kubelet_really_waits(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let is_daemon_without_readiness = |hook: &Hook| {
        hook.short_name() != hook.unit()
            && !hook.runs_to_an_end()
            && !hook.directive("Type").any(|kind| matches!(kind, "notify" | "forking"))
    };
    for (path, hook) in resolver.active_hooks() {
        if hook.successors().any(|later| later == KUBELET) && is_daemon_without_readiness(&hook) {
            let what =
                "is a daemon, so the kubelet waits only for it to start, and does not learn if it fails";
            problems.warn(
                path.key("manifest"),
                what,
                "For a job with an end, use Type=oneshot and RemainAfterExit=yes",
            );
        }
    }
    Ok(())
}
