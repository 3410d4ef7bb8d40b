//! Rules for launch templates, ours or the user's, and for what goes in them.

use super::{Rule, exclusive, ids, is_id};
use crate::inputs::{HttpEndpoint, HttpTokens, LaunchTemplate};
use crate::words::listed;
use crate::{Known, Problems, Subject};

pub(super) const RULES: &[Rule] = &[
    reference,
    nothing_to_build,
    contents_suit_eks,
    not_our_own,
    remote_access,
    metadata_inputs_agree,
    metadata_is_reachable,
    security_groups,
];

fn reference(subject: &Subject, problems: &mut Problems) -> Known<()> {
    let draft = subject.draft;
    exclusive(subject, problems, "launchTemplate.id", "launchTemplate.name");
    if draft.is_set("launchTemplate")
        && draft.is_unset("launchTemplate.id")
        && draft.is_unset("launchTemplate.name")
    {
        problems.fail("launchTemplate", "does not say which template", "Set its id or its name");
    }
    if let Some(id) = draft.known_part::<String>("launchTemplate.id").filter(|id| !is_id(id, "lt-")) {
        problems.fail(
            "launchTemplate.id",
            format!("\"{id}\" is not an id"),
            "Pass the id, which starts with lt-",
        );
    }
    if let Some(given) =
        draft.known_part::<LaunchTemplate>("launchTemplate").filter(|given| !given.is_well_formed())
    {
        let fix = "Use a version number, $Latest or $Default";
        problems.fail("launchTemplate.version", format!("\"{}\" is not a version", given.version()), fix);
    }
    Ok(())
}

fn nothing_to_build(subject: &Subject, problems: &mut Problems) -> Known<()> {
    if !subject.draft.is_set("launchTemplate") {
        return Ok(());
    }
    for input in subject.certain_template_needs().into_iter().chain(["diskSize", "remoteAccess"]) {
        // A group that has a template is what the policy asks for.
        if subject.draft.is_set(input) && input != "launchTemplatePolicy" {
            let what = "belongs in a launch template, and the one in launchTemplate is never changed";
            problems.fail(input, what, "Put the setting in that template, or remove launchTemplate");
        }
    }
    Ok(())
}

fn contents_suit_eks(subject: &Subject, problems: &mut Problems) -> Known<()> {
    if let Some(found) =
        subject.facts.borrowed_template.as_ref().filter(|found| !found.refused_by_eks.is_empty())
    {
        let settings = listed(&found.refused_by_eks, "and");
        let what = format!("version {} sets {settings}, which EKS refuses", found.number);
        problems.fail("launchTemplate", what, "Make a version without that");
    }
    if let Some(single) = subject.borrowed_template()?.and_then(|template| template.instance_type)
        && subject.given_instance_types()?.is_some()
    {
        let what = format!("is set, but the launch template names {single}, and EKS refuses both at once");
        problems.fail(subject.instance_types_input(), what, "Keep one of them");
    }
    Ok(())
}

/// Deleting the old group would take the template from under its replacement.
fn not_our_own(subject: &Subject, problems: &mut Problems) -> Known<()> {
    if let Some(borrowed) = subject.borrowed_template()?
        && subject
            .forebear()?
            .filter(|shape| shape.foreign_template().is_none())
            .and_then(|shape| shape.built_template())
            .is_some_and(|built| built.id == borrowed.id)
    {
        problems.fail(
            "launchTemplate",
            "names the template that was built for this group",
            "Make one of your own",
        );
    }
    Ok(())
}

fn remote_access(subject: &Subject, problems: &mut Problems) -> Known<()> {
    const SOURCES: &str = "remoteAccess.sourceSecurityGroupIds";
    if !subject.draft.is_set("remoteAccess") || !subject.draft.is_unset("launchTemplate") {
        return Ok(());
    }
    ids(subject, problems, SOURCES, "sg-");
    if subject.draft.is_unset("remoteAccess.ec2SshKey") {
        problems.fail(
            "remoteAccess.ec2SshKey",
            "is required",
            "Name an EC2 key pair, or remove remoteAccess",
        );
    }
    match subject.builds_template()? {
        true if subject.draft.is_set(SOURCES) => problems.fail(
            SOURCES,
            "has no place in a launch template, which this group has",
            "Allow those groups into a security group of your own, and put that in securityGroupIds",
        ),
        false if subject.draft.is_unset(SOURCES) => {
            problems.warn(
                "remoteAccess",
                "makes EKS open the port to every address",
                "Set sourceSecurityGroupIds",
            );
        }
        _ => {}
    }
    Ok(())
}

fn metadata_inputs_agree(subject: &Subject, problems: &mut Problems) -> Known<()> {
    if let Some(required) = subject.draft.get::<bool>("enableIMDSv2")?
        && let Some(tokens) = subject.draft.get::<HttpTokens>("metadataOptions.httpTokens")?
        && required != (tokens == HttpTokens::Required)
    {
        let what = format!("is {tokens}, but enableIMDSv2 is {required}");
        problems.fail("metadataOptions.httpTokens", what, "Remove one of the two");
    }
    Ok(())
}

fn metadata_is_reachable(subject: &Subject, problems: &mut Problems) -> Known<()> {
    if subject.draft.get("metadataOptions.httpEndpoint")? == Some(HttpEndpoint::Disabled) {
        problems.fail(
            "metadataOptions.httpEndpoint",
            "is disabled, but a node gets its user data and credentials there, and would never join",
            "To keep pods out, require tokens and set httpPutResponseHopLimit to 1",
        );
    }
    Ok(())
}

fn security_groups(subject: &Subject, problems: &mut Problems) -> Known<()> {
    ids(subject, problems, "securityGroupIds", "sg-");
    if subject.draft.get("attachClusterSecurityGroup")? == Some(false)
        && subject.draft.is_unset("securityGroupIds")
    {
        let what = "is false, but EKS attaches that group to nodes that have no other";
        problems.fail("attachClusterSecurityGroup", what, "Set securityGroupIds as well");
    }
    Ok(())
}
