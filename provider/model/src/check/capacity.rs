//! Rules for instance types, sizes and warm pools.

use std::collections::BTreeSet;

use super::{Rule, exclusive};
use crate::eks::ami::OperatingSystem;
use crate::inputs::{CapacityType, ScalingConfig, WarmPoolConfig, WarmPoolState};
use crate::resolve::{Prior, Resolver};
use crate::value::words::listed;
use crate::value::{Known, Path, Problems};

pub(super) const RULES: &[Rule] =
    &[one_list_of_types, types_are_usable, one_architecture, bounds, desired_size, warm_pool];

fn one_list_of_types(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    exclusive(resolver, problems, "instanceTypes", "instanceType");
    if !resolver.draft.is_unset("instanceType") {
        problems.warn("instanceType", "is deprecated", "Use instanceTypes, with a list of one");
    }
    Ok(())
}

fn types_are_usable(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let single = resolver.draft.known_part("instanceType").map(|name| (Path::from("instanceType"), name));
    let mut seen = BTreeSet::new();
    for (path, name) in resolver.draft.items::<String>("instanceTypes").into_iter().chain(single) {
        match resolver.facts.instance_types.get(&name) {
            Some(Some(machine)) if machine.architecture.is_none() => {
                problems.fail(
                    path,
                    format!("EKS has no image that runs on {name}"),
                    "Use an x86_64 or arm64 type",
                );
            }
            _ if path.property() == "instanceTypes" && !seen.insert(name.clone()) => {
                problems.fail(path, format!("repeats {name}"), "List each type once");
            }
            _ => {}
        }
    }
    Ok(())
}

fn one_architecture(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let names = resolver.instance_types()?;
    let architecture = |name: &String| resolver.facts.instance_types.get(name)?.as_ref()?.architecture;
    let known: Vec<_> = names.iter().filter_map(|name| Some((name, architecture(name)?))).collect();
    if known.windows(2).any(|pair| pair[0].1 != pair[1].1) {
        let each = known.iter().map(|(name, architecture)| format!("{name} is {architecture}"));
        let what = format!("mixes architectures: {}", listed(each, "and"));
        problems.fail("instanceTypes", what, "A group has one image, so make a group for each architecture");
    }
    Ok(())
}

fn bounds(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some(ScalingConfig { min_size: Some(min), max_size: Some(max), .. }) =
        resolver.draft.known_part("scalingConfig")
        && min > max
    {
        problems.fail(
            "scalingConfig.minSize",
            format!("is {min}, above maxSize {max}"),
            "Lower it, or raise maxSize",
        );
    }
    Ok(())
}

fn desired_size(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    // Under `ignoreChanges` the engine passes an old size, and only Diff is told of that.
    if matches!(resolver.prior, Prior::Unseen) || resolver.draft.get_or_default("ignoreScalingChanges")? {
        return Ok(());
    }
    let sizes: ScalingConfig = resolver.draft.known_part("scalingConfig").unwrap_or_default();
    let beyond = match (sizes.desired_size, sizes.min_size, sizes.max_size) {
        (Some(desired), Some(min), _) if desired < min => format!("is {desired}, below minSize {min}"),
        (Some(desired), _, Some(max)) if desired > max => format!("is {desired}, above maxSize {max}"),
        _ => return Ok(()),
    };
    problems.fail(
        "scalingConfig.desiredSize",
        beyond,
        "Bring it within the bounds, or leave it to an autoscaler",
    );
    Ok(())
}

fn warm_pool(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let Some(pool) = resolver.draft.get::<WarmPoolConfig>("warmPoolConfig")? else { return Ok(()) };
    if pool.enabled.is_none() {
        problems.fail(
            "warmPoolConfig.enabled",
            "is not set, so the other settings would do nothing",
            "Set it",
        );
    }
    if pool.enabled != Some(true) {
        return Ok(());
    }
    if pool.pool_state == Some(WarmPoolState::Hibernated)
        && resolver.draft.get_or_default("enableEnclaves")?
    {
        problems.fail(
            "warmPoolConfig.poolState",
            "an instance with enclaves cannot hibernate",
            "Use STOPPED or RUNNING",
        );
    }
    if resolver.capacity_type() == Ok(CapacityType::Spot) {
        problems.fail(
            "warmPoolConfig",
            "Auto Scaling has no warm pools for Spot instances",
            "Remove the pool, or use ON_DEMAND",
        );
    } else if resolver.names_image() == Ok(true) {
        let what = "EKS has no warm pools for a launch template that names an image";
        problems.fail("warmPoolConfig", what, "Remove the pool, or let EKS choose the image");
    } else if resolver.os()? == OperatingSystem::Bottlerocket {
        if pool.pool_state == Some(WarmPoolState::Hibernated) {
            problems.fail(
                "warmPoolConfig.poolState",
                "Bottlerocket cannot hibernate",
                "Use STOPPED or RUNNING",
            );
        }
        if pool.reuse_on_scale_in == Some(true) {
            problems.fail("warmPoolConfig.reuseOnScaleIn", "is not supported on Bottlerocket", "Remove it");
        }
    }
    Ok(())
}
