//! Rules for the cluster, the role, the subnets and the name.

use super::{Rule, exclusive, ids};
use crate::eks::ami::OperatingSystem;
use crate::eks::naming::{self, MAX_CLUSTER_NAME, MAX_NAME, MAX_PREFIX};
use crate::inputs::hidden;
use crate::resolve::Resolver;
use crate::value::{Known, Problems};

pub(super) const RULES: &[Rule] = &[names, role, windows_access, subnets, zone];

pub(crate) const ROLE_ARN_FIX: &str = "Pass the role's ARN, as in arn:aws:iam::123456789012:role/nodes";

fn names(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    exclusive(resolver, problems, "nodeGroupName", "nodeGroupNamePrefix");
    for (input, max) in
        [("clusterName", MAX_CLUSTER_NAME), ("nodeGroupName", MAX_NAME), ("nodeGroupNamePrefix", MAX_PREFIX)]
    {
        if let Some(name) = resolver.draft.known_part::<String>(input)
            && !naming::is_valid(&name, max)
        {
            let fix = format!("Use up to {max} letters, digits, - and _, and start with a letter or a digit");
            problems.fail(input, format!("\"{name}\" is not a valid name"), fix);
        }
    }
    Ok(())
}

fn role(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some(arn) = resolver.draft.get::<String>("nodeRoleArn")?.filter(|arn| !is_role_arn(arn)) {
        problems.fail("nodeRoleArn", format!("\"{arn}\" is not the ARN of an IAM role"), ROLE_ARN_FIX);
    }
    Ok(())
}

fn windows_access(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.os()? == OperatingSystem::Windows
        && resolver.existing()?.is_none()
        && resolver.names_image()?
    {
        let what = "EKS cannot tell that the nodes run Windows when their launch template names the image";
        problems.warn("nodeRoleArn", what, "Give the role an access entry of type EC2_WINDOWS first");
    }
    Ok(())
}

fn subnets(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    ids(resolver, problems, "subnetIds", "subnet-");
    Ok(())
}

/// A set writes it, and so it has no place in the schema that the other inputs are held against.
fn zone(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.draft.json(hidden::ZONE).is_some_and(|zone| !zone.is_string() && !zone.is_null()) {
        problems.fail(hidden::ZONE, "is not the name of a zone", "Remove it, and use a set's zones");
    }
    Ok(())
}

pub(crate) fn is_role_arn(text: &str) -> bool {
    let parts: Vec<&str> = text.splitn(6, ':').collect();
    matches!(parts[..], ["arn", _, "iam", "", _, resource] if resource.strip_prefix("role/").is_some_and(|name| !name.is_empty()))
}
