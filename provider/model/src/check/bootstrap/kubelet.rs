//! Rules for the settings that the kubelet ends up with.

use serde_json::Value as Json;

use crate::check::Rule;
use crate::check::hardware::types_failing;
use crate::eks::ami::OperatingSystem;
use crate::inputs::{WarmPoolConfig, WarmPoolState};
use crate::resolve::Resolver;
use crate::resolve::hints::Room;
use crate::resolve::kubelet::{Kind, MAPS, Source, pairs};
use crate::user_data::reading;
use crate::user_data::{Flavour, flags};
use crate::value::words::{listed, nearest};
use crate::value::{Known, Path, Problems, quantity};

pub(in crate::check) const RULES: &[Rule] =
    &[amounts, no_input_is_overridden, reserved_cores, taints_are_kept, instance_store, room_for_pods];

const RESOURCES: &[&str] = &["cpu", "memory", "ephemeral-storage", "pid"];
const SIGNALS: &[&str] = &[
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "pid.available",
    "containerfs.available",
    "containerfs.inodesFree",
    "allocatableMemory.available",
];
/// Bottlerocket's settings take only the first few of each.
const BOTTLEROCKET_RESOURCES: &[&str] = RESOURCES.split_at(3).0;
pub(super) const BOTTLEROCKET_SIGNALS: &[&str] = SIGNALS.split_at(6).0;
/// Hardly a pod fits beside the usual daemons in less.
const SCANT_MIB: i64 = 256;
const FIRST_BOTTLEROCKET_WITH_INSTANCE_STORE: [u32; 3] = [1, 22, 0];

/// What `source` gives for one of the [`MAPS`].
fn entries(source: &Source, (name, flag): (&str, &str)) -> Vec<(String, String)> {
    let configured = source.config[name].as_object().into_iter().flatten();
    let configured = configured.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into())));
    configured.chain(flags::values(&source.flags, flag).into_iter().flat_map(pairs)).collect()
}

fn amounts(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let is_bottlerocket = resolver.os() == Ok(OperatingSystem::Bottlerocket);
    let (reader, resources, signals) = match is_bottlerocket {
        true => ("Bottlerocket", BOTTLEROCKET_RESOURCES, BOTTLEROCKET_SIGNALS),
        false => ("the kubelet", RESOURCES, SIGNALS),
    };
    for source in resolver.kubelet_sources().iter().filter(|source| source.kind != Kind::Script) {
        for map @ (name, _) in MAPS {
            let is_threshold = name == "evictionHard";
            let (keys, example) =
                if is_threshold { (signals, "500Mi or 10%") } else { (resources, "250m, 1Gi or 1000") };
            for (key, value) in entries(source, map) {
                let path = if source.path.property() == "kubelet" {
                    source.path.key(name).key(&key)
                } else {
                    source.path.clone()
                };
                let amount =
                    if is_threshold { quantity::share(&value, 1.0) } else { quantity::parse(&value) };
                if !keys.contains(&key.as_str()) {
                    let fix = nearest(&key, keys.iter().copied()).map_or_else(
                        || format!("Use {}", listed(keys, "or")),
                        |meant| format!("Did you mean {meant}?"),
                    );
                    problems.fail(
                        path,
                        format!("{name} has a key that {reader} does not accept, so it would not start"),
                        fix,
                    );
                } else if amount.is_none() {
                    problems.fail(
                        path,
                        format!("the amount of {key} in {name} is not a Kubernetes quantity"),
                        format!("Write it like {example}"),
                    );
                } else if is_bottlerocket && value.ends_with('%') && amount >= Some(1.0) {
                    let what = format!("Bottlerocket takes only a share below 100% for {key} in {name}");
                    problems.fail(path, what, "To turn the threshold off, use 0%");
                }
            }
        }
    }
    Ok(())
}

fn no_input_is_overridden(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let sources = resolver.kubelet_sources();
    let max_pods = resolver.draft.known_part::<i64>("maxPods");
    let is_rival =
        |source: &&Source| !["kubelet", "bottlerocketSettings", "userData"].contains(&source.path.property());
    for source @ Source { path, .. } in sources.iter().filter(is_rival) {
        if max_pods.is_some()
            && flags::values(&source.flags, "max-pods")
                .into_iter()
                .any(|pods| flags::number(pods) != max_pods)
        {
            problems.fail("maxPods", format!("is set, and so is --max-pods in {path}"), "Keep one of them");
        }
        for map @ (name, flag) in MAPS {
            let input = Path::from("kubelet").key(name);
            let theirs = entries(source, map);
            let is_replaced = !flags::values(&source.flags, flag).is_empty();
            let is_lost =
                |(key, own): (&str, Option<&str>)| match theirs.iter().rfind(|(other, _)| other == key) {
                    Some((_, other)) => own.is_some_and(|own| own != other),
                    None => is_replaced,
                };
            if resolver.draft.entries(&input).any(is_lost) {
                problems.fail(input, format!("would be overridden by {path}"), "Set it in one place");
            }
        }
        if source.instance_store.as_ref().is_some_and(|other| other != "raid0" && !other.is_empty())
            && resolver.draft.is_set("instanceStore")
        {
            problems.fail("instanceStore", format!("would be overridden by {path}"), "Set it in one place");
        }
    }
    Ok(())
}

fn reserved_cores(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let kubelet = resolver.kubelet_settings()?;
    let reserves = |source: &Source| {
        source.config["reservedSystemCPUs"] != Json::Null
            || !flags::values(&source.flags, "reserved-cpus").is_empty()
    };
    if kubelet.reserved_cores.is_some()
        && kubelet.has_reserved_cgroup
        && resolver.os()? == OperatingSystem::AL2023
        && let Some(source) = resolver
            .kubelet_sources()
            .into_iter()
            .filter(|source| source.kind != Kind::Script)
            .rfind(reserves)
    {
        problems.fail(
            source.path,
            "reserves whole CPUs, which the kubelet refuses beside the cgroups that AL2023 names for reservations",
            "Add the flags --system-reserved-cgroup= and --kube-reserved-cgroup=, both empty",
        );
    }
    Ok(())
}

/// A script that chooses may well give the kubelet only one of its lists.
fn has_branches(resolver: &Resolver) -> bool {
    let script = resolver.own_user_data().ok().flatten().unwrap_or_default();
    let mut commands = reading::code(&script).flat_map(|line| line.split([';', '}']));
    commands.any(|command| matches!(command.split_whitespace().next(), Some("else" | "elif" | "case")))
}

/// The kubelet keeps only the last list that it is given. We unite them wherever we write them all.
fn taints_are_kept(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let sources = resolver.kubelet_sources();
    let lists =
        sources.iter().flat_map(|source| source.taint_lists().into_iter().map(move |list| (source, list)));
    let mut lists = Vec::from_iter(lists.filter(|(_, list)| !list.is_empty()));
    lists.dedup_by(|later, earlier| later.1 == earlier.1);
    match &lists[..] {
        [_, .., (last, _)] if last.path.property() == "userData" && has_branches(resolver) => {}
        [_, .., (last, _)] if last.path.property() == "userData" => {
            problems.warn(
                "userData",
                "gives the kubelet several lists of taints, and it keeps only one",
                "Put them all in one list",
            );
        }
        [(source, _), ..]
            if resolver.draft.is_set("taints")
                && !resolver.names_image()?
                && resolver.os()? == OperatingSystem::AL2023 =>
        {
            let what = "has taints, and EKS's own list for the input taints may take their place";
            problems.warn(&source.path, what, "Move them to the input taints");
        }
        _ => {}
    }
    Ok(())
}

fn instance_store(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    const INPUT: &str = "instanceStore";
    if !resolver.draft.is_set(INPUT) {
        return Ok(());
    }
    if resolver.flavour()? == Flavour::Ubuntu {
        problems.fail(
            INPUT,
            "needs a program that Canonical's Ubuntu image lacks",
            "Set the disks up in a hook",
        );
    }
    if let Some(pool) = resolver.draft.known_part::<WarmPoolConfig>("warmPoolConfig")
        && pool.enabled == Some(true)
        && pool.pool_state != Some(WarmPoolState::Running)
        && resolver.os()? == OperatingSystem::AL2
    {
        let what = "is set up only at the first boot on AL2, and an instance loses those disks when the warm pool stops it";
        problems.fail(INPUT, what, "Set warmPoolConfig.poolState to RUNNING, or use AL2023");
    }
    if let Ok(Some(types)) = types_failing(resolver, |machine| machine.instance_store_gb > 0) {
        let what = format!("has no effect on {types}: without NVMe disks, pods use the EBS volume");
        problems.warn(INPUT, what, "Use types that have such disks, such as m6id.large");
    }
    if resolver.os()? == OperatingSystem::Bottlerocket
        && resolver.release_is_older_than(&FIRST_BOTTLEROCKET_WITH_INSTANCE_STORE)?
    {
        problems.fail(
            INPUT,
            "needs Bottlerocket 1.22.0 or later, and the group's release is older",
            "Set a newer releaseVersion",
        );
    }
    Ok(())
}

fn room_for_pods(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let kubelet = resolver.kubelet_settings()?;
    let sources = resolver.kubelet_sources();
    let last = |test: &dyn Fn(&Source) -> bool| {
        sources.iter().rfind(|source| test(source)).map(|source| &source.path)
    };
    let of_pods = last(&|source| {
        !source.config["maxPods"].is_null() || !flags::values(&source.flags, "max-pods").is_empty()
    });
    let of_memory = last(&|source| MAPS.into_iter().any(|map| !entries(source, map).is_empty()));
    let Some(culprit) = of_memory.or(of_pods).filter(|_| resolver.launches_afresh()) else { return Ok(()) };

    let rooms = Room::of_each(resolver, &kubelet)?;
    let tightest = rooms.iter().zip(resolver.machines()?).min_by_key(|((_, room), _)| room.memory_mib);
    if let Some(((name, room), (_, machine))) = tightest.filter(|((_, room), _)| room.memory_mib < SCANT_MIB)
    {
        let report = if room.reserved_mib >= machine.memory_mib { Problems::fail } else { Problems::warn };
        let what = format!(
            "makes the kubelet keep back {} MiB, which leaves {name} about {} MiB for pods",
            room.reserved_mib,
            room.memory_mib.max(0)
        );
        report(problems, culprit, what, "Reserve less with kubelet.kubeReserved, or use a larger type");
    }
    if let Some((name, _)) = rooms.iter().find(|(_, room)| room.millicores < 0) {
        let what = format!("reserves more CPU than {name} has, so the kubelet would not start");
        problems.fail(culprit, what, "Reserve less. A quarter of a core is written 250m");
    }
    if rooms.iter().any(|(_, room)| room.storage_mib.is_some_and(|mib| mib <= 0)) {
        let what = "keeps back the whole disk, which leaves pods no ephemeral storage";
        problems.warn(culprit, what, "Reserve less, or raise diskSize");
    }
    if let Some(((name, room), path)) =
        rooms.iter().find(|(_, room)| room.pods > 2 * room.addressable_pods).zip(of_pods)
        && !resolver.cluster()?.ipv6
    {
        let what =
            format!("allows {} pods, but {name} has addresses for only {}", room.pods, room.addressable_pods);
        problems.warn(
            path,
            what,
            "Unless the VPC CNI has prefix delegation on, or you use another CNI, lower it",
        );
    }
    Ok(())
}
