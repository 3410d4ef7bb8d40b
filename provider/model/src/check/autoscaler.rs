//! Rules for the autoscaler's hints. It skips whatever it cannot parse, without a word.

use std::collections::BTreeSet;

use super::Rule;
use crate::cloud::TemplateRef;
use crate::inputs::Taint;
use crate::resolve::Resolver;
use crate::resolve::hints::{
    AutoScaling, MAX_ASG_TAGS, MISREAD_LABELS, NodeProfile, OptionKind, TAGS_OF_EKS, option_kind,
};
use crate::value::words::{listed, nearest};
use crate::value::{Known, Path, Problems, quantity};

pub(super) const RULES: &[Rule] =
    &[resources, options, labels, taints, keys_from_the_bootstrap, unread_overrides, room, same_shape];

fn resources(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let longest = AutoScaling::longest_name("resources");
    for (name, quantity) in resolver.draft.entries("autoscalerHints.resources") {
        let path = Path::from("autoscalerHints.resources").key(name);
        if !super::kubernetes::is_qualified_name(name) || name.len() > longest {
            problems.fail(
                &path,
                "is not a resource name that fits in a tag",
                format!("Use up to {longest} characters, as in example.com/device"),
            );
        }
        if let Some(quantity) = quantity.filter(|text| quantity::parse(text).is_none()) {
            problems.fail(
                path,
                format!("\"{quantity}\" is not a Kubernetes quantity"),
                "Write it like 4, 500m or 80Gi",
            );
        }
    }
    Ok(())
}

fn options(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (name, value) in resolver.draft.entries("autoscalerHints.options") {
        let path = Path::from("autoscalerHints.options").key(name);
        let expected = match (option_kind(name), value) {
            (Err(names), _) => {
                let fix = nearest(name, names.into_iter()).map(|meant| format!("Did you mean {meant}?"));
                problems.fail(
                    path,
                    "is not an option of the autoscaler",
                    fix.unwrap_or_else(|| format!("Use {}", listed(names, "or"))),
                );
                continue;
            }
            (Ok(OptionKind::Fraction), Some(text))
                if !text.parse().is_ok_and(|n: f64| (0.0..=1.0).contains(&n)) =>
            {
                "a number from 0 to 1"
            }
            (Ok(OptionKind::Duration), Some(text)) if !is_duration(text) => "a duration like 10m or 1h30m",
            (Ok(OptionKind::Flag), Some(text)) if !matches!(text, "true" | "false") => "true or false",
            _ => continue,
        };
        problems.fail(path, "has a value that the autoscaler would ignore", format!("Use {expected}"));
    }
    Ok(())
}

fn labels(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (key, _) in resolver.draft.entries("labels").filter(|(key, _)| MISREAD_LABELS.contains(key)) {
        if resolver.hints_are_on()? {
            let what = "is left out of the hints, since the autoscaler would take it for the name of another cluster or group";
            problems.warn(
                Path::from("labels").key(key),
                what,
                "If pods select it, give it a prefix, such as example.com/",
            );
        }
    }
    Ok(())
}

fn taints(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if !resolver.hints_are_on()? {
        return Ok(());
    }
    let mut keys = BTreeSet::new();
    for (path, taint) in resolver.draft.items::<Taint>("taints") {
        if !keys.insert(taint.key) {
            let what =
                "shares its key with an earlier taint, and the autoscaler's hints hold only the stricter one";
            problems.warn(path, what, "Have pods tolerate the key, whatever the effect");
        }
    }
    Ok(())
}

fn keys_from_the_bootstrap(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if !resolver.hints_are_on()? {
        return Ok(());
    }
    let (node, own) = (NodeProfile::of(resolver)?, resolver.draft.get_or_default("taints")?);
    let longest = AutoScaling::longest_name("label");
    if node
        .taints
        .difference(&own)
        .map(|taint| &taint.key)
        .chain(node.bootstrap_labels.keys())
        .any(|key| key.len() > longest)
    {
        let what = format!(
            "a label or taint in the bootstrap inputs has a key longer than the {longest} characters that fit in a hint"
        );
        problems.warn("autoscalerHints", what, "Shorten it, so that the autoscaler learns of it");
    }
    Ok(())
}

/// What may change the kubelet's settings in ways that only running it would tell.
fn unread_overrides(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    const SIGNS: [&str; 6] = [
        "nodeadm.d",
        "kubelet-config.json",
        "kubelet/config.json",
        "kubelet.service.d",
        "nr_hugepages",
        "max-pods-calculator",
    ];
    if !resolver.hints_are_on()? || !resolver.draft.is_unset("autoscalerHints.resources") {
        return Ok(());
    }
    let mut warn = |path: Path, cause: String| {
        let what = format!("{cause}, so the autoscaler's hints may not match the nodes");
        problems.warn(path, what, "Put a node's allocatable amounts in autoscalerHints.resources");
    };
    for (path, config) in resolver.node_configs() {
        if config.is_ok_and(|config| config["spec"]["kubelet"]["maxPodsExpression"].is_string())
            && resolver.kubelet_settings()?.max_pods.is_none()
        {
            warn(path, "has a maxPodsExpression, whose result is known only on the node".into());
        }
    }
    for path in resolver.bootstrap_parts() {
        let text = resolver.draft.json(&path).map(ToString::to_string).unwrap_or_default();
        if let Some(sign) = SIGNS.into_iter().find(|sign| text.contains(sign)) {
            warn(path, format!("mentions {sign}, and may change what the kubelet offers to pods"));
        }
    }
    if resolver.facts.user_template.as_ref().is_some_and(|found| found.data.user_data.is_some()) {
        warn("launchTemplate".into(), "has user data, which eksnodes does not read".into());
    } else if resolver.base_template()?.is_some() && resolver.keeps_user_data()? {
        warn("baseLaunchTemplate".into(), "has user data, which eksnodes does not read".into());
    }
    Ok(())
}

fn room(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    const ROOM: usize = MAX_ASG_TAGS - TAGS_OF_EKS;
    // Before the machines and subnets are known, what the user states can be counted all the same.
    let stated_only = |_| {
        let (own_labels, taints) =
            (resolver.draft.get_or_default("labels")?, resolver.draft.get_or_default("taints")?);
        Ok(NodeProfile { own_labels, taints, ..NodeProfile::default() })
    };
    let (path, node) = match resolver.hints_are_on()? {
        true => ("autoscalerHints", NodeProfile::of(resolver).or_else(stated_only)?),
        false => ("tags", NodeProfile::default()),
    };
    let has_template =
        || resolver.builds_template().unwrap_or(true) || resolver.draft.is_set("launchTemplate");
    let template = (!node.built_in_labels.is_empty() && has_template()).then(TemplateRef::default);

    let wanted = AutoScaling::of(resolver)?.tags(&node, template.as_ref(), ROOM);
    if wanted.tags.len() > ROOM {
        let what = format!(
            "the Auto Scaling group would get {} tags from tags, labels and taints, and has room for {ROOM}",
            wanted.tags.len()
        );
        problems.fail(path, what, "Remove some, or turn off propagateTags or autoscalerHints");
    } else if !wanted.left_out.is_empty() {
        let what = format!(
            "the Auto Scaling group's {MAX_ASG_TAGS} tags leave no room for the hints {}",
            listed(&wanted.left_out, "and")
        );
        problems.warn(path, what, "Remove some tags or labels, or turn off propagateTags");
    }
    Ok(())
}

fn same_shape(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let machines = resolver.machines()?;
    let shapes: BTreeSet<_> =
        machines.iter().map(|(_, machine)| (machine.vcpus, machine.memory_mib)).collect();
    if shapes.len() > 1 && resolver.draft.is_set("instanceTypes") {
        let each = machines.iter().map(|(name, machine)| {
            format!("{name} has {} vCPUs and {} MiB", machine.vcpus, machine.memory_mib)
        });
        let what = format!(
            "the cluster autoscaler models only the first type, and these differ: {}",
            listed(each, "and")
        );
        problems.warn("instanceTypes", what, "If it manages this group, list types of one size");
    }
    Ok(())
}

/// As Go writes it.
fn is_duration(text: &str) -> bool {
    let after_unit =
        |rest| ["ms", "us", "ns", "h", "m", "s"].into_iter().find_map(|unit| str::strip_prefix(rest, unit));
    text.len() <= 64
        && quantity::split_number(text)
            .and_then(|(_, rest)| after_unit(rest))
            .is_some_and(|rest| rest.is_empty() || is_duration(rest))
}
