//! Rules for what AWS does not have, or no longer has. A group that is running can do without it,
//! until it has to launch nodes from it.

use super::{Rule, is_id};
use crate::resolve::Resolver;
use crate::value::{Known, Path, Problems};

pub(super) const RULES: &[Rule] = &[cluster, subnets, instance_types, image, security_groups];

fn cluster(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    let name = resolver.cluster_name()?;
    if resolver.facts.cluster_is_missing && resolver.existing()?.is_some_and(|group| group.cluster == name) {
        problems.fail(
            "clusterName",
            format!("there is no cluster named {name} any more, so the group no longer exists"),
            "Run `pulumi refresh`, and then `pulumi up` to create it again",
        );
    }
    Ok(())
}

fn subnets(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    const INPUT: &str = "subnetIds";
    let is_given = !resolver.draft.is_unset(INPUT);
    let subnets = match is_given {
        true => resolver.draft.items::<String>(INPUT),
        false => resolver.subnets()?.into_iter().map(|id| (INPUT.into(), id)).collect(),
    };
    for (path, id) in
        subnets.into_iter().filter(|(_, id)| resolver.is_missing_subnet(id) && is_id(id, "subnet-"))
    {
        if resolver.existing()?.is_some_and(|group| group.subnets.contains(&id)) {
            let what = format!("the group's subnet {id} has been deleted, so no node can start there");
            problems.warn(path, what, "Set subnetIds to subnets that exist, which replaces the group");
        } else if is_given {
            let what = format!("there is no subnet {id} in this region");
            problems.fail(path, what, "Use one from the cluster's VPC");
        } else {
            let what = format!("is not set, so the new group would get subnet {id}, which has been deleted");
            problems.fail(path, what, "Set it to subnets that exist");
        }
    }
    Ok(())
}

fn instance_types(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    const INPUT: &str = "instanceTypes";
    let single = resolver.draft.known_part("instanceType").map(|name| (Path::from("instanceType"), name));
    let is_given = !resolver.draft.is_unset(resolver.instance_types_input());
    let types: Vec<(Path, String)> = match is_given {
        true => resolver.draft.items(INPUT).into_iter().chain(single).collect(),
        false => resolver.instance_types()?.into_iter().map(|name| (INPUT.into(), name)).collect(),
    };
    for (path, name) in types {
        if !matches!(resolver.facts.instance_types.get(&name), Some(None)) {
            continue;
        }
        let what = format!("EC2 has no instance type \"{name}\" in this region");
        if !resolver.existing()?.is_some_and(|group| group.instance_types.contains(&name)) {
            match is_given {
                true => {
                    problems.fail(path, what, "Check the spelling against `aws ec2 describe-instance-types`")
                }
                false => problems.fail(path, format!("is not set, and {what}"), "Set it to types that exist"),
            }
        } else if resolver.machines().is_ok_and(|left| left.is_empty()) && resolver.needs_new_version() {
            let what = format!("{what} any more, so the roll could start no node");
            problems.fail(path, what, "Set instanceTypes to types that exist");
        } else {
            let what = format!("{what} any more, so no new node can be of that type");
            problems.warn(path, what, "Set instanceTypes to types that exist");
        }
    }
    Ok(())
}

fn image(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some(id) = resolver.image_to_launch().filter(|_| resolver.facts.image_is_missing) {
        let what = format!("image {id} is no longer available to this account, so no new node could start");
        problems.fail("amiId", what, "Set it to an image that exists");
    }
    Ok(())
}

fn security_groups(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for (path, id) in resolver.references("sg-") {
        if resolver.facts.security_groups.get(&id) == Some(&None) && is_id(&id, "sg-") {
            problems.fail(
                path,
                format!("there is no security group {id} in this region"),
                "Use one from the cluster's VPC",
            );
        }
    }
    Ok(())
}
