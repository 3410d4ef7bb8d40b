//! Rules for launch templates, ours or the user's, and for what goes in them.

use super::{Rule, ids, is_id};
use crate::cloud::TemplateVersion;
use crate::inputs::{HttpEndpoint, HttpTokens, LaunchTemplate};
use crate::resolve::Resolver;
use crate::resolve::effects::{HeldIn, inputs_held_in};
use crate::value::words::listed;
use crate::value::{Known, Path, Problems};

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

fn reference(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    for input in ["launchTemplate", "baseLaunchTemplate"].map(Path::from) {
        let Some(given) = resolver.draft.known_part::<LaunchTemplate>(&input) else { continue };
        if ["id", "name"].into_iter().all(|field| resolver.draft.is_unset(input.key(field))) {
            problems.fail(&input, "does not say which template", "Set its id or its name");
        }
        if let Some(id) = given.id.as_ref().filter(|id| !is_id(id, "lt-")) {
            problems.fail(
                input.key("id"),
                format!("\"{id}\" is not an id"),
                "Pass the id, which starts with lt-",
            );
        }
        if !given.is_well_formed() {
            let fix = "Use a version number, $Latest or $Default";
            problems.fail(input.key("version"), format!("\"{}\" is not a version", given.version()), fix);
        }
    }
    Ok(())
}

fn nothing_to_build(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if !resolver.draft.is_set("launchTemplate") {
        return Ok(());
    }
    for input in resolver.certain_template_needs().into_iter().chain(inputs_held_in(HeldIn::Either)) {
        // A group that has a template is what the policy asks for.
        if resolver.draft.is_set(input) && input != "launchTemplatePolicy" {
            let what = "belongs in a launch template, and the one in launchTemplate is never changed";
            let fix = match input {
                "rollTrigger" => "To roll the nodes, make a new version of that template and name it here",
                "baseLaunchTemplate" => "Keep one of the two",
                _ => "Put the setting in that template, or name it in baseLaunchTemplate instead",
            };
            problems.fail(input, what, fix);
        }
    }
    Ok(())
}

pub(super) fn refuse_contents(input: &str, found: &TemplateVersion, problems: &mut Problems) {
    if !found.refused_by_eks.is_empty() {
        let what = format!(
            "version {} sets {}, which EKS refuses",
            found.number,
            listed(&found.refused_by_eks, "and")
        );
        problems.fail(input, what, "Make a version without that");
    }
}

fn contents_suit_eks(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    resolver.facts.user_template.iter().for_each(|found| refuse_contents("launchTemplate", found, problems));
    if let Some(single) = resolver.user_template()?.and_then(|template| template.instance_type)
        && resolver.given_instance_types()?.is_some()
    {
        let what = format!("is set, but the launch template names {single}, and EKS refuses both at once");
        problems.fail(resolver.instance_types_input(), what, "Keep one of them");
    }
    Ok(())
}

/// Deleting the old group would take the template from under its replacement.
fn not_our_own(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some(users) = resolver.user_template()?
        && resolver
            .retained()?
            .filter(|retained| retained.foreign_template().is_none())
            .and_then(|retained| retained.built_template())
            .is_some_and(|built| built.id == users.id)
    {
        problems.fail(
            "launchTemplate",
            "names the template that was built for this group",
            "Make one of your own",
        );
    }
    Ok(())
}

fn remote_access(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    const SOURCES: &str = "remoteAccess.sourceSecurityGroupIds";
    if !resolver.draft.is_set("remoteAccess") || !resolver.draft.is_unset("launchTemplate") {
        return Ok(());
    }
    ids(resolver, problems, SOURCES, "sg-");
    if resolver.draft.is_unset("remoteAccess.ec2SshKey") {
        problems.fail(
            "remoteAccess.ec2SshKey",
            "is required",
            "Name an EC2 key pair, or remove remoteAccess",
        );
    }
    match resolver.builds_template()? {
        true if resolver.draft.is_set(SOURCES) => problems.fail(
            SOURCES,
            "cannot be used, because this group has a launch template",
            "Allow those groups into a security group of your own, and put that in securityGroupIds",
        ),
        false if resolver.draft.is_unset(SOURCES) => {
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

fn metadata_inputs_agree(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if let Some(required) = resolver.draft.get::<bool>("enableIMDSv2")?
        && let Some(tokens) = resolver.draft.get::<HttpTokens>("metadataOptions.httpTokens")?
        && required != (tokens == HttpTokens::Required)
    {
        let what = format!("is {tokens}, but enableIMDSv2 is {required}");
        problems.fail("metadataOptions.httpTokens", what, "Remove one of the two");
    }
    Ok(())
}

fn metadata_is_reachable(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    if resolver.draft.get("metadataOptions.httpEndpoint")? == Some(HttpEndpoint::Disabled) {
        problems.fail(
            "metadataOptions.httpEndpoint",
            "is disabled, but a node gets its user data and credentials there, and would never join",
            "To keep pods out, require tokens and set httpPutResponseHopLimit to 1",
        );
    }
    Ok(())
}

fn security_groups(resolver: &Resolver, problems: &mut Problems) -> Known<()> {
    ids(resolver, problems, "securityGroupIds", "sg-");
    if resolver.draft.get("attachClusterSecurityGroup")? == Some(false)
        && ["securityGroupIds", "baseLaunchTemplate"].into_iter().all(|input| resolver.draft.is_unset(input))
    {
        let what = "is false, but EKS attaches that group to nodes that have no other";
        problems.fail("attachClusterSecurityGroup", what, "Set securityGroupIds as well");
    }
    Ok(())
}
